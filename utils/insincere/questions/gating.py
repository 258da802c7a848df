"""The stages that choose the members' rows: the gate drops the easy ones, and fairness adds harmless ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from insincere.ensemble.gate import OPEN, Gate, choose_cut, keep_chances, prediction_cut
from insincere.ensemble.splits import Fold, in_row_order, k_folds
from insincere.fairness.augmentation import AddedRows, fairness_rows
from insincere.inference.preprocessing import GatedWindows, Windows
from insincere.learners import Examples, Learner
from insincere.progress import say
from insincere.questions.fitting import Fitted, fit_and_score
from insincere.questions.preparation import Split
from insincere.runs.runner import Runner
from insincere.text.documents import Documents


@dataclass(frozen=True, eq=False)
class GatedSplit:
    """A fold whose gate is trained, if the recipe has one."""

    split: Split
    gate: Gate | None
    train_scores: np.ndarray  # the gate's, of the training rows: (rows, outputs)
    cut: float  # the highest of those that counts as easy
    limited_by: str | None  # why less was dropped than the recipe asks
    held_out: GatedWindows
    test: GatedWindows
    added: AddedRows | None = None  # by `add_fairness_rows`

    @cached_property
    def factors(self) -> np.ndarray:
        """For each training row, 0 if it is dropped, and else a factor on its weight."""
        return self.draw(self.split.fold.train, self.train_scores)

    def draw(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The `factors` of any labelled rows, given the gate's scores of them."""
        plan = self.split.plan
        chances = keep_chances(
            scores.max(axis=1), plan.data.labelled.labels[rows], self.cut, plan.recipe.gating
        )
        is_kept = np.random.default_rng(plan.settings.seed).random(len(chances)) < chances
        # The root: by 1 / chance, a few easy rows would swamp their batches.
        return np.divide(1, np.sqrt(chances), where=is_kept, out=np.zeros_like(chances))

    @property
    def kept(self) -> np.ndarray:
        """The labelled rows that are left for the members to train on."""
        return self.split.fold.train[self.factors > 0]

    @property
    def held_out_passed(self) -> np.ndarray:
        return np.maximum.reduceat(self.held_out.passed, self.held_out.windows.firsts)

    @cached_property
    def train(self) -> Examples:
        """What the members learn from: the kept rows, then the added ones."""
        every_row, kept, added = self.split.train, np.flatnonzero(self.factors), self.added
        examples, factors = every_row.take(kept), self.factors[kept]
        if added and added.texts:
            texts = examples.documents.texts + added.texts
            documents = Documents.of(texts).cut(self.split.preprocessor.length)
            sources = np.r_[kept, added.sources]
            examples = Examples(documents, every_row.targets[sources], every_row.weights[sources])
            factors = np.r_[factors * added.weights[kept], added.weights[len(every_row) :]]
        return replace(examples, weights=examples.weights * factors[:, None].astype(np.float32))

    @cached_property
    def eval_set(self) -> Examples:
        return self.split.eval_set(self.split.fold.held_out[self.held_out_passed])

    def with_fairness_rows(self) -> "GatedSplit":
        train, plan = self.split.train, self.split.plan
        positive = train.targets.max(axis=1) >= 0.5
        return replace(
            self, added=fairness_rows(train.documents.texts, positive, plan.terms, plan.settings.seed)
        )


def fit_gates(splits: Sequence[Split], runner: Runner) -> list[GatedSplit]:
    """Train the recipe's gate on each fold, and choose the score below which rows are dropped."""
    with runner.meter.measuring("gate"):
        gates = gated_splits(splits, runner)
    if gates[0].gate:
        say(describe_gate(gate_summary(gates)))
    return gates


def add_fairness_rows(gates: Sequence[GatedSplit], runner: Runner) -> list[GatedSplit]:
    """Give each fold's members harmless copies of its own training rows, with an identity term put in.

    It adds none where the recipe or the settings turn fairness off, or nobody has said which label to flag.
    """
    plan = gates[0].split.plan
    if not (plan.recipe.fairness and plan.settings.fairness) or plan.data.labels.assumed:
        return list(gates)
    with runner.meter.measuring("fairness"):
        fair = [gated.with_fairness_rows() for gated in gates]
    if count := sum(len(gated.added.texts) for gated in fair if gated.added):
        say(f"Added {count:,} harmless rows that name an identity{', over all folds' if fair[1:] else ''}.")
    else:
        say("Added no rows for fairness: no identity term leans positive in the training rows.")
    return fair


def gated_splits(splits: Sequence[Split], runner: Runner) -> list[GatedSplit]:
    """As `fit_gates`, without its log line and its timing."""
    recipe = splits[0].plan.recipe
    if (learner := recipe.gate) is None:
        return list(map(ungated, splits))
    parts = [inner_folds(split, recipe.gating.folds) for split in splits]
    tasks = [partial(_fit_whole, learner, split, runner) for split in splits]
    for split, folds in zip(splits, parts, strict=True):
        tasks += [
            partial(fit_without, learner, split, fold, recipe.gating.most_rows, runner) for fold in folds
        ]
    fits = runner.run_all([("gate", task) for task in tasks])
    of_parts = (fitted.scores["train"] for fitted in fits[len(splits) :])
    train_scores = [
        in_row_order([next(of_parts) for _ in folds], folds) if folds else fitted.scores["train"]
        for fitted, folds in zip(fits, parts, strict=False)
    ]
    return list(map(partial(_gated, learner), splits, fits, train_scores))


def gate_summary(gates: Sequence[GatedSplit]) -> dict[str, Any]:
    """What the gate dropped and lost, summed over the folds."""
    labels, folds = gates[0].split.plan.data.labelled.labels, [gated.split.fold for gated in gates]
    train = labels[np.concatenate([fold.train for fold in folds])]
    kept = labels[np.concatenate([gated.kept for gated in gates])]
    held_out = labels[np.concatenate([fold.held_out for fold in folds])]
    return {
        "folds": len(gates),
        "dropped": 1 - len(kept) / len(train),
        "positives": int(train.sum()),
        "positives_lost": int(train.sum() - kept.sum()),
        "held_out_positives": int(held_out.sum()),
        "held_out_positives_lost": int(held_out[~np.concatenate([g.held_out_passed for g in gates])].sum()),
        "held_back_by": next((gated.limited_by for gated in gates if gated.limited_by), None),
    }


def describe_gate(summary: dict[str, Any]) -> str:
    text = "The gate dropped {dropped:.0%} of the training rows"
    text += " (less than usual, because {held_back_by})" if summary["held_back_by"] else ""
    if summary["positives_lost"]:
        text += " and lost {positives_lost:,} of their {positives:,} positives"
    else:
        text += " and kept all their {positives:,} positives"
    if summary["held_out_positives"]:
        text += "; it stops {held_out_positives_lost:,} of {held_out_positives:,} held-out ones"
    return (text + (" (summed over {folds} folds)." if summary["folds"] > 1 else ".")).format(**summary)


def inner_folds(split: Split, count: int) -> list[Fold]:
    """A learner that half remembers its training rows is trained again without each of these, to score it."""
    dataset, rows = split.plan.data.labelled, split.fold.train
    return k_folds(dataset.strata[rows], dataset.groups[rows], count) if count > 1 else []


def _fit_whole(learner: Learner, split: Split, runner: Runner) -> Fitted:
    to_score = {"held_out": split.held_out.documents, "test": split.test.documents}
    if split.plan.recipe.gating.folds == 1:
        to_score["train"] = split.train.documents
    train = split.train.take_sample(np.arange(len(split.train)), split.plan.recipe.gating.most_rows)
    return fit_and_score(learner, split, train, split.eval_set(split.fold.held_out), to_score, runner)


def fit_without(learner: Learner, split: Split, fold: Fold, most_rows: int | None, runner: Runner) -> Fitted:
    train = split.train.take_sample(fold.train, most_rows)
    to_score = {"train": split.train.documents.take(fold.held_out)}
    return fit_and_score(learner, split, train, train.take(fold.train[:0]), to_score, runner, quiet=True)


def _gated(learner: Learner, split: Split, fitted: Fitted, train_scores: np.ndarray) -> GatedSplit:
    gating = split.plan.recipe.gating
    labels = split.plan.data.labelled.labels[split.fold.train]
    highest = train_scores.max(axis=1)
    cut, limited_by = choose_cut(highest, labels, gating)
    gate = Gate(fitted.predictor, prediction_cut(highest, cut, gating), learner.needs.vectors)

    def through(windows: Windows, scores: np.ndarray) -> GatedWindows:
        return GatedWindows(windows, scores, gate.passes(scores, windows.documents, split.resources))

    held_out = through(split.held_out, fitted.scores["held_out"])
    test = through(split.test, fitted.scores["test"])
    return GatedSplit(split, gate, train_scores, cut, limited_by, held_out, test)


def ungated(split: Split) -> GatedSplit:
    held_out, test = (
        GatedWindows.ungated(rows, len(split.plan.data.labels)) for rows in (split.held_out, split.test)
    )
    return GatedSplit(split, None, np.zeros_like(split.train.targets), OPEN, None, held_out, test)
