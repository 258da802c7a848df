"""A run on pronouns: the stages, and the results that they leave in its folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from insincere.pipeline.saved import draft_model
from insincere.progress import say
from insincere.pronouns.model import Resolver, answers
from insincere.pronouns.passages import CLASSES, labels_of
from insincere.pronouns.scoring import Score
from insincere.pronouns.stages import PronounStages
from insincere.storage.store import digest
from insincere.tables.writing import write_csv


class PronounRun(PronounStages):
    def save(self) -> Path:
        """Finish whatever stages remain, and write the results."""
        model, validation = self.model(), self.blend()
        submission = answers(self.test, self.score_test()) if self.test else None
        if judged := self._test_score():
            say(f"On {judged.rows:,} test passages: {judged}.")
        with self.folder.finishing(self.meter) as (drafts, record), self.meter.measuring("results"):
            draft_model(model, drafts / "model")
            if submission:
                write_csv(drafts / "submission.csv", submission)
            labels = {"label": [CLASSES[label] for label in labels_of(validation.passages)]}
            held_out = answers(validation.passages, validation.probabilities)
            write_csv(drafts / "validation.csv", held_out | labels)
            record |= self._record()
        return self.folder.path

    def _test_score(self) -> Score | None:
        """Where the test table has labels, which spares `evaluate` a second reading of it."""
        labelled = self.test and all(passage.label is not None for passage in self.test)
        return Score.of(self.test, self.score_test()) if labelled else None

    def _record(self) -> dict[str, Any]:
        validation, stacked, judged = self.blend(), self.stack(), self._test_score()
        weights = dict(zip(validation.blended, validation.blend.weights, strict=True))
        tables = {"train": self.train, "test": self.test}
        return {
            "task": Resolver.task,
            "settings": self.settings.model_dump(mode="json"),
            "inputs": {role: {"rows": len(rows), "digest": digest(rows)} for role, rows in tables.items()},
            "scores": asdict(validation.score),
            "test_scores": asdict(judged) if judged else None,
            "members": {
                name: {"weight": weights.get(name), **asdict(Score.of(validation.passages, opinion))}
                for name, opinion in validation.opinions.items()
            },
            "stacker": stacked.chosen if stacked else None,
            "recipe": self.recipe.model_dump(mode="json"),
        }
