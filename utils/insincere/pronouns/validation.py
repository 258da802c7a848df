"""What the held-out passages say: the blend to use, and how well it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from insincere.ensemble.weighing import cross_fitted
from insincere.pronouns.blend import PronounBlend
from insincere.pronouns.passages import Passage, labels_of
from insincere.pronouns.scoring import Score


@dataclass(frozen=True)
class Validation:
    passages: list[Passage]  # those that every member held out
    opinions: dict[str, np.ndarray]
    blended: list[str]  # the members that the blend weighs, in its order
    blend: PronounBlend
    probabilities: np.ndarray  # cross-fitted

    @classmethod
    def of(cls, train: Sequence[Passage], opinions: dict[str, np.ndarray], blended: list[str]) -> Self:
        """An opinion is not a number in the rows that its member never held out."""
        rows = np.flatnonzero(np.isfinite(list(opinions.values())).all(axis=(0, 2)))
        opinions = {name: opinion[rows] for name, opinion in opinions.items()}
        table = np.dstack([opinions[name] for name in blended])
        passages = [train[row] for row in rows.tolist()]
        labels = labels_of(passages)
        probabilities = cross_fitted(
            lambda fold: PronounBlend.fit(table[fold.train], labels[fold.train])(table[fold.held_out]), labels
        )
        return cls(passages, opinions, blended, PronounBlend.fit(table, labels), probabilities)

    @property
    def score(self) -> Score:
        return Score.of(self.passages, self.probabilities)
