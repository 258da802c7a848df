"""A trained resolver, from passages to the probabilities of A, B and neither."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from insincere.errors import require
from insincere.pipeline.saved import load_model
from insincere.pronouns.blend import PronounBlend, averaged
from insincere.pronouns.extraction import Extractor
from insincere.pronouns.finetuned import TunedRun
from insincere.pronouns.frozen import Head
from insincere.pronouns.passages import CLASSES, Passage
from insincere.pronouns.reader import Reader
from insincere.pronouns.stacker import Stacker
from insincere.tables.writing import Column

CHUNK_ROWS = 2000


@dataclass
class Resolver:
    task: ClassVar[str] = "pronouns"

    recipe: str
    extractors: dict[str, Extractor]  # by encoder
    heads: list[list[Head]]  # for each frozen member, one a fold
    stacker: Stacker | None
    runs: list[list[TunedRun]]  # for each fine-tuned member
    blend: PronounBlend

    def resolve(
        self, text: str, pronoun: str, a: str, b: str, pronoun_offset: int | None = None
    ) -> dict[str, float]:
        """How likely the pronoun is to stand for A, for B and for neither."""
        probabilities = self.probabilities([Passage.of(text, pronoun, a, b, pronoun_offset)])
        return dict(zip(CLASSES, probabilities[0].tolist(), strict=True))

    def probabilities(self, passages: Sequence[Passage], reader: Reader | None = None) -> np.ndarray:
        """(rows, classes)."""
        chunks = [passages[start : start + CHUNK_ROWS] for start in range(0, len(passages), CHUNK_ROWS)]
        return np.concatenate([self._blended(rows, reader or Reader()) for rows in chunks])

    def _blended(self, passages: Sequence[Passage], reader: Reader) -> np.ndarray:
        states = {name: reader.states(name, one, passages) for name, one in self.extractors.items()}
        opinions = []
        for heads in self.heads:
            vectors = states[heads[0].spec.encoder].read_by(heads[0].spec)
            opinions.append(averaged([head.probabilities(vectors) for head in heads]))
        if self.stacker:
            opinions = [self.stacker.probabilities(passages, np.dstack(opinions))]
        opinions += [averaged([reader.opinion(run, passages) for run in runs]) for runs in self.runs]
        return self.blend(np.dstack(opinions))


def load(folder: str | Path) -> Resolver:
    """Open a saved model, or the model of a run's folder."""
    require_libraries()
    return load_model(Path(folder), Resolver)


def require_libraries() -> None:
    require("encoders", "Resolving pronouns", "torch", "transformers", "lightgbm", "hyperopt")


def answers(passages: Sequence[Passage], probabilities: np.ndarray) -> dict[str, Column]:
    """The columns of a submission."""
    return {"ID": [passage.id for passage in passages], **dict(zip(CLASSES, probabilities.T, strict=True))}
