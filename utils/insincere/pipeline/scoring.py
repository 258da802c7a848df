"""Use a saved model on a table: stream predictions, or judge them against labels."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import TextIO

import numpy as np
from sklearn.metrics import average_precision_score

from insincere.ensemble import threshold
from insincere.ensemble.metrics import Quality
from insincere.pipeline.model import Model, describe_oddities
from insincere.pipeline.saved import load_model, store_threshold
from insincere.progress import SECONDS_BETWEEN_LOG_LINES, say
from insincere.settings import Settings
from insincere.tables.questions import Chunk, QuestionReader, read_questions
from insincere.tables.writing import Column, write_rows
from insincere.workers import streamed


class Tally:
    """Counts the texts that were scored, the flagged ones and the odd ones."""

    def __init__(self, model: Model) -> None:
        self.model, self.rows, self.flagged = model, 0, 0
        self.oddities: Counter[str] = Counter()
        self._logged = monotonic()

    def add(self, probabilities: np.ndarray) -> None:
        self.rows += len(probabilities)
        self.flagged += int(np.sum(probabilities > self.model.threshold))
        if monotonic() - self._logged > SECONDS_BETWEEN_LOG_LINES:
            self._logged = monotonic()
            say(f"{self.rows:,} rows so far.")

    def __str__(self) -> str:
        flagged = f"flagged {self.flagged:,} above {self.model.threshold:.3g}"
        return f"Scored {self.rows:,} texts and {flagged}: {describe_oddities(self.oddities)}."


def write_predictions(model: Model, reader: QuestionReader, out: TextIO, keep_columns: bool) -> None:
    header, tally = reader.table.header, Tally(model)
    kept = [n for n, name in enumerate(header) if keep_columns and name and n != reader.columns.id]
    names = [reader.id_name, "probability", "prediction"]
    for column in kept:
        name = header[column]
        while name in names:
            name = f"input_{name}"
        names.append(name)

    def score(chunk: Chunk) -> tuple[Chunk, np.ndarray]:
        return chunk, model.probabilities(chunk.texts, tally.oddities)

    for chunk, probabilities in streamed(score, reader):
        if not tally.rows:  # only now is the table known to start well
            write_rows(out, [[name] for name in names])
        tally.add(probabilities)
        answers: list[Column] = [chunk.ids, probabilities, probabilities > model.threshold]
        write_rows(out, answers + [[cells[column] for cells in chunk.cells] for column in kept])
    say(str(tally))


def evaluate(folder: Path, table: Path, settings: Settings, choose: bool, save: bool) -> Iterator[str]:
    """Lines that judge the model at its own threshold, and then at a new one if asked."""
    model = load_model(folder, Model)
    questions = read_questions(table, settings, labelled=True, earlier=model.reading)
    tally, labels = Tally(model), questions.labels
    probabilities = model.probabilities(questions.texts, tally.oddities)
    tally.add(probabilities)
    say(str(tally))
    new = threshold.as_asked(settings, labels, probabilities)
    if choose:
        new = threshold.for_f1(labels, probabilities)

    own = Quality.of(labels, probabilities > model.threshold)
    yield f"At the model's threshold {model.threshold:.3g}: {own}"
    yield f"Average precision {average_precision_score(labels, probabilities):.3f}"
    if new:
        yield f"At threshold {new.threshold:.3g} ({new.reason}): {Quality.of(labels, new.flags)}"
        if save:
            store_threshold(folder, new.threshold)
        yield "Stored it in the model." if save else "Add --save to store it in the model."
