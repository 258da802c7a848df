"""The stages in order, and their results in a folder. The notebook calls the same functions, cell by cell."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from insincere.ensemble.scored_rows import Decisions
from insincere.inference.saved import model_contents
from insincere.progress import say
from insincere.questions import files
from insincere.questions.baseline import fit_baseline
from insincere.questions.checks import Checks
from insincere.questions.data import Data, read_data
from insincere.questions.gating import add_fairness_rows, fit_gates
from insincere.questions.preparation import make_plan, prepare
from insincere.questions.recipes import Recipe
from insincere.questions.result import Result
from insincere.questions.training import TrainedSplit, fit_members, fit_on_all_rows
from insincere.questions.validation import (
    Validation,
    blend_members,
    choose_threshold,
    fit_blend,
    usual_thresholds,
)
from insincere.runs.folder import RunFolder, write_record, write_tables
from insincere.runs.runner import Runner
from insincere.settings import Settings
from insincere.storage.model_folder import write_folder
from insincere.tables.writing import write_csv


class Run:
    """`insincere run` from Python. Making one reads and checks the tables; it trains when first asked.

    Args:
        settings: The command's options.

    Raises:
        InputError: Here or later, for any fault in the data or the settings.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self._recipe = settings, Recipe.load(settings.recipe)
        self._runner = Runner(settings.output_dir, settings.ray, settings.time_budget)
        self._data = read_data(settings, self._runner)

    def decide(self, threshold: float | None = None, min_precision: float | None = None) -> Decisions:
        """Choose the threshold as given here, or else as the settings say. Nothing is trained twice."""
        settings = self.settings
        if threshold is not None or min_precision is not None:
            settings = settings.replace(threshold=threshold, min_precision=min_precision)
        decision = choose_threshold(self._validation, settings.threshold, settings.min_precision)
        self.settings = settings
        return decision

    def result(self) -> Result:
        """Train, validate and return all that the run finds, without writing it."""
        return Result(self.settings, self._validation, self.decide(), self._final)

    def save(self) -> Path:
        """Write the submission, the model and the report, and return their folder."""
        return save(self.result(), self._runner)

    @cached_property
    def _validation(self) -> Validation:
        return train(self._recipe, self.settings, self._data, self._runner, draft_submission)

    @cached_property
    def _final(self) -> list[TrainedSplit]:
        return fit_on_all_rows(self._validation.trained, self._runner)


def train(
    recipe: Recipe,
    settings: Settings,
    data: Data,
    runner: Runner,
    after_each: Callable[[list[TrainedSplit]], None] | None = None,
) -> Validation:
    """The method, from rows to a validated blend."""
    splits = prepare(make_plan(recipe, settings, data), runner)
    gates = add_fairness_rows(fit_gates(splits, runner), runner)
    members = fit_members(gates, runner, after_each)
    return fit_blend(members)


def draft_submission(trained: list[TrainedSplit]) -> None:
    """Under a time budget, keep a valid submission on disk, unless that would replace a finished run's."""
    plan = trained[0].gated.split.plan
    if not plan.settings.time_budget or not len(plan.data.test):
        return
    validation = blend_members(trained)
    decisions = validation.held_out.decide(plan.settings.threshold, None) or usual_thresholds(validation)
    columns = files.test_columns(trained, validation.blends, decisions.thresholds)
    folder = RunFolder(plan.settings.output_dir)
    with folder.publishing() as drafts:
        if not folder.finished:
            write_csv(drafts / "submission.csv", files.submission_columns(columns, plan.data.labels))


def save(result: Result, runner: Runner) -> Path:
    """Write a result's files into the output folder, and return that."""
    from insincere.questions.report import render

    folder = RunFolder(result.settings.output_dir)
    with_mistakes = not (result.settings.hide_text or result.data.teacher)
    baseline = fit_baseline(result.validation, runner, with_mistakes)
    if baseline.scores:
        say(f"On those rows, the TF-IDF baseline has an F1 of {baseline.scores['f1']:.3f}.")
    with runner.meter.measuring("checks"):
        checks = Checks.of(result)
    for name, sentence in checks.sentences().items():
        say(f"{name}: {sentence}")
    model = replace(result.model, scores=result.model.scores | {"checks": checks.sentences()})
    with folder.publishing() as drafts:
        with runner.meter.measuring("results"):
            write_folder(drafts / "model", *model_contents(model))
            write_tables(drafts, files.tables(result, baseline.never_held_out))
            record = result.record | {"checks": checks.record(), "baseline": baseline.scores}
        with runner.meter.measuring("report"):
            page = render(result, checks, record | runner.meter.record())
            (drafts / "report.html").write_text(page, "utf-8")
        write_record(drafts, record | runner.meter.record())
    runner.cache.prune()
    if not len(result.data.test) and not result.data.teacher:
        say("There was no test table, so there is no submission; `insincere predict` scores new rows.")
    return folder.path
