"""The stages that learn from the held-out rows: the blend, and its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import mannwhitneyu

from insincere.ensemble.blend import Blend, Scores, Weigh, blended, hill_climb
from insincere.ensemble.metrics import one_of_each
from insincere.ensemble.scored_rows import Decisions, ScoredRows
from insincere.ensemble.splits import Fold, cross_fitted, first_rows
from insincere.ensemble.threshold import LabelledScores
from insincere.errors import InputError
from insincere.progress import say
from insincere.questions.preparation import NEEDS_VALIDATION, Plan
from insincere.questions.training import TrainedSplit
from insincere.tables.dataset import Dataset

LOWEST_AUC = 0.55
SIGNIFICANCE = 0.005  # of the test that the ranking beats chance


@dataclass(frozen=True, eq=False)
class Validation:
    """A blend for each label, and how they do on the held-out rows, if there are any."""

    trained: list[TrainedSplit]
    rows: np.ndarray  # among the labelled rows
    folds: np.ndarray
    scores: Scores
    blends: list[Blend]
    held_out: ScoredRows  # each by a blend that never saw its label
    is_fitted: bool  # if not, the weights are the recipe's

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def plan(self) -> Plan:
        return self.trained[0].gated.split.plan

    @property
    def weights(self) -> dict[str, float]:
        """Each member's, averaged over the labels."""
        means = np.mean([blend.weights for blend in self.blends], axis=0)
        return dict(zip(self.trained[0].members, means.tolist(), strict=True))

    def blend_of(self, members: Sequence[int]) -> ScoredRows:
        """The held-out rows as some members alone score them, calibrated on all those rows."""
        blends = [blend.only(members) for blend in self.blends]
        if self.is_fitted:
            rows = self.plan.data.to_calibrate_on(self.held_out.rows)
            blends = [one.calibrated(*_evidence(self.scores, rows, n)) for n, one in enumerate(blends)]
        return replace(self.held_out, probabilities=blended(blends, [self.scores], self.held_out.schema))


def fit_blend(trained: list[TrainedSplit], weigh: Weigh = hill_climb) -> Validation:
    """Weigh the members and calibrate their blend on the held-out rows, for each label.

    Args:
        trained: From `fit_members`.
        weigh: From the members' calibrated logits (rows, members) and the labels to weights that add up to 1.

    Raises:
        InputError: If the blend ranks the held-out rows no better than chance.
    """
    validation = blend_members(trained, weigh)
    if len(validation) and not beats_chance(validation.held_out):
        raise InputError(
            "The model ranks the held-out rows no better than chance, so it was not saved. "
            "Check that the labels belong to the texts, or label more rows."
        )
    return validation


def blend_members(trained: list[TrainedSplit], weigh: Weigh = hill_climb) -> Validation:
    """As `fit_blend`, whatever the blend is worth."""
    plan, parts = trained[0].gated.split.plan, [one.gated.split.fold.held_out for one in trained]
    order = np.argsort(np.concatenate(parts))
    rows = np.concatenate(parts)[order]
    folds = np.repeat(range(len(parts)), list(map(len, parts)))[order]
    scores = Scores.concatenate([one.held_out_scores for one in trained]).take(order)
    labelled, schema = plan.data.labelled.take(rows), plan.data.labels
    evidence = plan.data.to_calibrate_on(labelled)

    def fit(rows: np.ndarray) -> list[Blend]:
        own_scores, own_rows = scores.take(rows), evidence.take(rows)
        return [Blend.fit(*_evidence(own_scores, own_rows, output), weigh) for output in range(len(schema))]

    def out_of_fold(fold: Fold) -> np.ndarray:
        return blended(fit(fold.train), [scores.take(fold.held_out)], schema)

    if is_fitted := bool(plan.recipe.fit_blend and len(rows)):
        blends = fit(np.arange(len(rows)))
        probabilities = cross_fitted(out_of_fold, labelled.strata, labelled.groups)
    else:
        weights = [member.learner.weight for member in trained[0].members.values()]
        blends = [Blend([weight / sum(weights) for weight in weights])] * len(schema)
        probabilities = blended(blends, [scores], schema)
    held_out = ScoredRows(schema, labelled, probabilities)
    return Validation(trained, rows, folds, scores, blends, held_out, is_fitted)


def choose_threshold(
    validation: Validation, threshold: float | None = None, min_precision: float | None = None
) -> Decisions:
    """Choose, for each label, the probability above which a text gets it. It trains nothing.

    Args:
        validation: From `fit_blend`.
        threshold: The one to use.
        min_precision: Or else the precision that new rows must reach. With neither, the usual
            threshold stands unless the held-out rows show another to be better beyond noise.
    """
    plan, held_out = validation.plan, validation.held_out
    plan.settings.replace(threshold=threshold, min_precision=min_precision)  # checks them
    if min_precision and not len(held_out):
        raise InputError(NEEDS_VALIDATION)
    decisions = held_out.decide(threshold, min_precision) or usual_thresholds(validation)
    if len(held_out.schema) == 1:
        say(f"Threshold {decisions.threshold:.3g}: {decisions.reasons[0]}.")
    if len(held_out):
        against = ", against the teacher's answers" if plan.data.measures_agreement else ""
        say(f"On {len(held_out):,} held-out rows{against}: {held_out.describe(decisions)}.")
    return decisions


def usual_thresholds(validation: Validation) -> Decisions:
    """Those of a run whose user asks for none."""
    data, held_out = validation.plan.data, validation.held_out
    if data.teacher and data.measures_agreement:
        return held_out.at(data.teacher.thresholds, "the teacher's")
    favours_none = data.labels.assumed or data.labels.is_multiclass or held_out.rows.has_shares
    usual = 0.5 if favours_none else validation.plan.recipe.threshold
    if not validation.is_fitted:
        return held_out.at_usual(usual)
    if not np.ptp(held_out.rows.weights):
        return held_out.usual_unless_beaten(usual)
    weighed = held_out.take(held_out.rows.drawn_by_weight()).usual_unless_beaten(usual)
    return replace(weighed, flags=held_out.at(weighed.thresholds).flags)


def beats_chance(held_out: ScoredRows) -> bool:
    """For any label, by the AUC, in a test that allows for the number of distinct texts."""

    def beats(scores: LabelledScores) -> bool:
        positives, negatives = (scores.probabilities[scores.labels == label] for label in (1, 0))
        if not (pairs := len(positives) * len(negatives)):
            return False
        test = mannwhitneyu(positives, negatives, alternative="greater")
        return test.statistic >= LOWEST_AUC * pairs and test.pvalue < SIGNIFICANCE / len(held_out.schema)

    return any(map(beats, held_out.take(first_rows(held_out.rows.hashes)).by_label))


def _evidence(scores: Scores, rows: Dataset, output: int) -> tuple[Scores, np.ndarray]:
    """One output's scores and targets. Rows that lack the label are no evidence, nor are a row's copies."""
    known = np.flatnonzero(~np.isnan(rows.targets[:, output]))
    distinct = known[one_of_each(rows.hashes[known], np.array(rows.targets[known, output] >= 0.5, np.int8))]
    chosen = distinct[rows.take(distinct).drawn_by_weight()]
    return scores.of_output(output).take(chosen), rows.targets[chosen, output]
