"""A plain TF-IDF model of a run's rows: the score to beat, and a second opinion on the training labels."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from insincere.ensemble.blend import finished
from insincere.ensemble.gate import MOST_ROWS
from insincere.ensemble.scored_rows import ScoredRows
from insincere.ensemble.splits import in_row_order
from insincere.learners.linear import Linear
from insincere.progress import OutOfTimeError, deadline, say, using
from insincere.questions.fitting import Fitted, fit_and_score
from insincere.questions.gating import GatedSplit, fit_without, inner_folds, ungated
from insincere.questions.training import TrainedSplit
from insincere.questions.validation import Validation, blend_members, usual_thresholds
from insincere.runs.runner import Runner

BASELINE = Linear(name="baseline", vectors=None, characters=True, penalty=0.3)
FOLDS = 3


@dataclass(frozen=True)
class Baseline:
    """What the baseline finds. Either part is None where it is not needed, or there was no time."""

    scores: dict[str, Any] | None = None  # of the held-out rows, as `ScoredRows.scores` gives them
    never_held_out: ScoredRows | None = None  # each by a linear model that did not train on it


def fit_baseline(validation: Validation, runner: Runner, with_mistakes: bool) -> Baseline:
    """Score the held-out rows, and if `with_mistakes`, the rest out of fold."""
    if not len(validation):
        return Baseline()
    try:
        with runner.meter.measuring("baseline"), using(deadline, runner.deadline):
            is_partial = with_mistakes and len(validation.trained) == 1
            rest = _out_of_fold(validation.trained[0].gated, runner) if is_partial else None
            return Baseline(_held_out_scores(validation, runner), rest)
    except OutOfTimeError:
        say("Left out the baseline: it would not end within the time budget.")
        return Baseline()


def _held_out_scores(validation: Validation, runner: Runner) -> dict[str, Any]:
    def fit(gated: GatedSplit) -> Fitted:
        split = gated.split
        train = split.train.take_sample(np.arange(len(split.train)), MOST_ROWS)
        to_score = {"held_out": split.held_out.documents}
        return fit_and_score(BASELINE, split, train, train.take(gated.kept[:0]), to_score, runner, quiet=True)

    gates = [ungated(one.gated.split) for one in validation.trained]
    fits = runner.run_all([(BASELINE.name, partial(fit, gated)) for gated in gates])
    alone = blend_members(
        [TrainedSplit(gated, {BASELINE.name: one}) for gated, one in zip(gates, fits, strict=True)]
    )
    return alone.held_out.scores(usual_thresholds(alone))


def _out_of_fold(gated: GatedSplit, runner: Runner) -> ScoredRows:
    split, outputs = gated.split, gated.train_scores
    if not gated.gate or split.plan.recipe.gating.folds == 1:  # else the gate has done it already
        folds = inner_folds(split, FOLDS)
        fits = runner.run_all(
            [
                (BASELINE.name, partial(fit_without, BASELINE, split, fold, MOST_ROWS, runner))
                for fold in folds
            ]
        )
        outputs = in_row_order([one.scores["train"] for one in fits], folds)
    data = split.plan.data
    return ScoredRows(
        data.labels, data.labelled.take(split.fold.train), finished(outputs.astype(float), data.labels)
    )
