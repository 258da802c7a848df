"""The stages that train the members: on each fold, and perhaps again on every row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from insincere.ensemble.blend import Scores
from insincere.ensemble.splits import Fold
from insincere.inference.model import FoldModel
from insincere.learners import Examples, Learner, Resources
from insincere.progress import OutOfTimeError, check_time, deadline, say, using
from insincere.questions.fitting import Fitted, fit_and_score, resume, scored
from insincere.questions.gating import GatedSplit, gated_splits
from insincere.runs.runner import Runner
from insincere.text.documents import Documents


@dataclass(frozen=True, eq=False)
class TrainedSplit:
    """A fold whose members are trained too."""

    gated: GatedSplit
    members: dict[str, Fitted]
    resumed: bool = False  # whether any member has gone on to learn from the held-out rows

    @property
    def held_out_scores(self) -> Scores:
        return self.gated.held_out.scores([member.scores["held_out"] for member in self.members.values()])

    @property
    def test_scores(self) -> Scores:
        """Only once `fit_on_all_rows` has scored them, or under a time budget."""
        return self.gated.test.scores([member.scores["test"] for member in self.members.values()])

    @property
    def model(self) -> FoldModel:
        split = self.gated.split
        needs = [one.needs for one in split.plan.recipe.learners if one.name in {"gate", *self.members}]
        resources = split.resources.select(needs)
        predictors = {name: member.predictor for name, member in self.members.items()}
        return FoldModel(self.gated.gate, predictors, Resources(resources.vectors, resources.tagger))


def fit_members(
    gates: Sequence[GatedSplit],
    runner: Runner,
    after_each: Callable[[list[TrainedSplit]], None] | None = None,
) -> list[TrainedSplit]:
    """Train each of the recipe's members on the rows that each fold's gate kept.

    Args:
        gates: From `fit_gates` or `add_fairness_rows`.
        runner: Members that would not end within its time budget are left out, except the first.
        after_each: Is given the members so far, whenever one more is ready.
    """
    with runner.meter.measuring("members"):
        return _fit_members(gates[0].split.plan.recipe.members, gates, runner, after_each, keep_first=True)


def fit_on_all_rows(trained: list[TrainedSplit], runner: Runner) -> list[TrainedSplit]:
    """The folds for the model, with their scores of the test rows.

    After a single hold-out, the members go on to learn from its rows. With `refit` they train again from
    scratch on every row instead. Either is left out if it would not end within the time budget.
    """
    split = trained[0].gated.split
    plan, settings = split.plan, split.plan.settings
    if len(split.fold.held_out) and settings.refit:
        trained = _refitted(trained, runner)
    users_own = len(plan.data.validation) or settings.fold_column  # they may want to judge by it again
    split = trained[0].gated.split
    if len(trained) == 1 and len(split.fold.held_out) and plan.recipe.train_on_holdout and not users_own:
        trained = [_resumed(trained[0], runner)]
    with runner.meter.measuring("test"):
        return [_with_test_scores(one, runner) for one in trained]


def _with_test_scores(trained: TrainedSplit, runner: Runner) -> TrainedSplit:
    outputs = len(trained.gated.split.plan.data.labels)
    task = partial(scored, to_score={"test": trained.gated.test.hard}, outputs=outputs, runner=runner)
    return _with_each(trained, task, runner)


def _resumed(trained: TrainedSplit, runner: Runner) -> TrainedSplit:
    gated, split, old = trained.gated, trained.gated.split, trained.gated.train
    held_out, plan = split.examples(split.fold.held_out), split.plan
    factors = gated.draw(split.fold.held_out, trained.held_out_scores.gate)
    new = replace(held_out, weights=held_out.weights * factors[:, None]).take(np.flatnonzero(factors))
    documents = Documents.of(old.documents.texts + new.documents.texts).cut(split.preprocessor.length)
    train = Examples(documents, np.vstack([old.targets, new.targets]), np.vstack([old.weights, new.weights]))
    task = partial(
        resume, train=train, is_new=np.arange(len(train)) >= len(old), seed=plan.settings.seed, runner=runner
    )
    try:
        with runner.meter.measuring("hold-out"), using(deadline, runner.deadline):
            resumed = _with_each(trained, task, runner)
    except OutOfTimeError:
        say("Left out the training on the held-out rows: it would not end within the time budget.")
        return trained
    if learnt := [name for name, one in resumed.members.items() if one is not trained.members[name]]:
        which = (
            "The members" if len(learnt) == len(trained.members) else f"Some members ({', '.join(learnt)})"
        )
        say(f"{which} have now learnt from the held-out rows too.")
    return replace(resumed, resumed=bool(learnt))


def _with_each(trained: TrainedSplit, task: Callable[[Fitted], Fitted], runner: Runner) -> TrainedSplit:
    fits = runner.run_all([(name, partial(task, fitted)) for name, fitted in trained.members.items()])
    return replace(trained, members=dict(zip(trained.members, fits, strict=True)))


def _refitted(trained: list[TrainedSplit], runner: Runner) -> list[TrainedSplit]:
    split = trained[0].gated.split
    members = [member for member in split.plan.recipe.members if member.name in trained[0].members]
    every_row = np.arange(len(split.labelled))
    spent = sum(runner.meter.stages.get(stage, {}).get("seconds", 0) for stage in ("gate", "members"))
    try:
        with runner.meter.measuring("refit"), using(deadline, runner.deadline):
            check_time(spent / len(trained))
            say("Training again on every row.")
            gates = gated_splits([replace(split, fold=Fold(every_row, every_row[:0]))], runner)
            gates = [gates[0].with_fairness_rows()] if trained[0].gated.added else gates
            refitted = _fit_members(members, gates, runner, None, keep_first=False)
        if len(refitted[0].members) == len(members):
            return refitted
    except OutOfTimeError:
        pass
    say("Left out the refit: it would not end within the time budget.")
    return trained


def _fit_members(
    members: Sequence[Learner],
    gates: Sequence[GatedSplit],
    runner: Runner,
    after_each: Callable[[list[TrainedSplit]], None] | None,
    keep_first: bool,
) -> list[TrainedSplit]:
    # Made before the threads start, so that all members share these rows and their tags.
    inputs = [(one.split, one.train, one.eval_set, _rows_to_score(one)) for one in gates]
    tasks = {
        member.name: [partial(fit_and_score, member, *fold, runner) for fold in inputs] for member in members
    }
    trained = [TrainedSplit(gated, {}) for gated in gates]
    for name, fits in runner.run_in_budget(tasks, keep_first):
        trained = [
            replace(one, members=one.members | {name: fit}) for one, fit in zip(trained, fits, strict=True)
        ]
        if after_each:
            after_each(trained)
    return trained


def _rows_to_score(gated: GatedSplit) -> dict[str, Documents]:
    """The test rows wait for the final members, unless a time budget calls for a submission early."""
    early = {"test": gated.test.hard} if gated.split.plan.settings.time_budget else {}
    return {"held_out": gated.held_out.hard} | early
