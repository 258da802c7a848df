"""The stages in order, and their results in a folder. The notebook calls the same functions, cell by cell."""

from functools import cached_property
from pathlib import Path

from insincere.progress import say
from insincere.pronouns import figures
from insincere.pronouns.reading import read_data
from insincere.pronouns.recipes import PronounRecipe
from insincere.pronouns.result import PronounResult, fit_blend
from insincere.pronouns.saved import model_contents
from insincere.pronouns.training import fit_members, fit_stacker, make_plan
from insincere.report import render_page
from insincere.runs.folder import RunFolder, write_record, write_tables
from insincere.runs.runner import Runner
from insincere.settings import PronounSettings
from insincere.storage.model_folder import write_folder

REPORT = Path(__file__).with_name("report.html")  # people pass it on, so it holds none of the data's text


class PronounRun:
    """`insincere pronouns run` from Python. Making one checks the tables; it trains when first asked.

    Args:
        settings: The command's options.

    Raises:
        InputError: Here or later, for any fault in the data or the settings.
    """

    def __init__(self, settings: PronounSettings) -> None:
        self.settings, self._recipe = settings, PronounRecipe.load(settings.recipe)
        self._runner = Runner(settings.output_dir, settings.ray, settings.time_budget)
        self._data = read_data(settings, self._runner)

    def result(self) -> PronounResult:
        """Train, validate and return all that the run finds, without writing it."""
        return self._result

    def save(self) -> Path:
        """Write the submission, the model and the report, and return their folder."""
        return save(self._result, self._runner)

    @cached_property
    def _result(self) -> PronounResult:
        plan = make_plan(self._recipe, self.settings, self._data, self._runner)
        return fit_blend(fit_stacker(fit_members(plan, self._runner), self._runner))


def save(result: PronounResult, runner: Runner) -> Path:
    """Write a result's files into the output folder, and return that."""
    settings = result.ensemble.plan.settings
    if score := result.test_score:
        say(f"On {score.rows:,} test passages: {score}.")
    folder = RunFolder(settings.output_dir)
    with folder.publishing() as drafts:
        with runner.meter.measuring("results"):
            write_folder(drafts / "model", *model_contents(result.model))
            write_tables(drafts, result.tables())
            record = result.record
        with runner.meter.measuring("report"):
            costs = runner.meter.record()
            page = render_page(REPORT, record | costs, not settings.train, result=result, figures=figures)
            (drafts / "report.html").write_text(page, "utf-8")
        write_record(drafts, record | runner.meter.record())
    runner.cache.prune()
    return folder.path
