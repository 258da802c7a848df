"""A run: the stages, with a folder that keeps their work and takes the results."""

from pathlib import Path

from insincere.pipeline import results
from insincere.pipeline.folder import RunFolder
from insincere.pipeline.saved import draft_model
from insincere.pipeline.stages import Stages
from insincere.pipeline.trainer import Trained
from insincere.pipeline.validation import Validation
from insincere.progress import say
from insincere.report.audit import read_terms
from insincere.report.page import render
from insincere.settings import SAMPLE, Settings
from insincere.tables.writing import write_csv


class Run(Stages):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.identity_terms = read_terms(settings.identity_terms)
        self.folder = RunFolder(settings.output_dir, self.inputs.paths)
        self.store = self.folder.store
        tables = (f"{len(table):,} rows of {table.name}" for table in self.inputs.tables.values())
        say(f"Read {', '.join(tables)}; {self.inputs.train.labels.mean():.1%} are positive.")
        if settings.input_dir == SAMPLE:
            say("These are the built-in, model-labelled questions: their scores mean little.")

    def save(self) -> Path:
        """Finish whatever stages remain, and write the results."""
        model, test = self.model(), self.inputs.test
        with self.folder.finishing(self.meter) as (drafts, record):
            with self.meter.measuring("results"):
                draft_model(model, drafts / "model")
                if len(test):
                    scored = results.scored_test_rows(test.ids, self.refit(), model.blend, model.threshold)
                    write_csv(drafts / "probabilities.csv", scored)
                    write_csv(drafts / "submission.csv", results.submission(scored))
                if len(self.blend()):
                    write_csv(drafts / "validation.csv", results.scored_held_out_rows(self))
                record |= results.record(self)
            with self.meter.measuring("report"):
                page = render(self, record | self.meter.record(), self.identity_terms)
                (drafts / "report.html").write_text(page, "utf-8")
        if not len(test):
            say("There was no test table, so there is no submission; `insincere predict` scores new rows.")
        return self.folder.path

    def after_member(self, trained: list[Trained]) -> None:
        """Keep a valid submission on disk, unless that would replace a finished run's."""
        if not len(self.inputs.test):
            return
        blend = Validation.of(trained, self.inputs.labels, self.recipe).blend
        threshold = self.settings.threshold or self.recipe.threshold
        scored = results.scored_test_rows(self.inputs.test.ids, trained, blend, threshold)
        with self.folder.publishing() as drafts:
            if not self.folder.finished:
                write_csv(drafts / "submission.csv", results.submission(scored))
