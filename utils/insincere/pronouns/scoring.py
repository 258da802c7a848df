"""The competition's log loss, and GAP's own score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from insincere.ensemble.metrics import log_loss
from insincere.pronouns.passages import Passage, labels_of

MASCULINE, FEMININE = {"he", "him", "his", "himself"}, {"she", "her", "hers", "herself"}


@dataclass(frozen=True)
class Score:
    """An F1 is None where no row, or no name, gives it a meaning."""

    rows: int
    log_loss: float
    f1: float | None
    masculine_f1: float | None
    feminine_f1: float | None
    bias: float | None  # feminine over masculine

    @classmethod
    def of(cls, passages: Sequence[Passage], probabilities: np.ndarray) -> Self:
        labels, guesses = labels_of(passages), probabilities.argmax(axis=1)
        pronouns = [passage.pronoun.words.lower() for passage in passages]
        genders = ([pronoun in gender for pronoun in pronouns] for gender in (MASCULINE, FEMININE))
        masculine, feminine = (_f1(labels[rows], guesses[rows]) for rows in genders)
        bias = feminine / masculine if masculine and feminine is not None else None
        return cls(
            len(labels), log_loss(labels, probabilities), _f1(labels, guesses), masculine, feminine, bias
        )

    def __str__(self) -> str:
        f1, masculine, feminine = (
            "-" if value is None else f"{100 * value:.1f}"
            for value in (self.f1, self.masculine_f1, self.feminine_f1)
        )
        bias = "-" if self.bias is None else f"{self.bias:.2f}"
        return (
            f"log loss {self.log_loss:.3f}, F1 {f1} (masculine {masculine}, feminine {feminine}, bias {bias})"
        )


def _f1(labels: np.ndarray, guesses: np.ndarray) -> float | None:
    """A and B are separate yes-or-no decisions."""
    true, said = labels[:, None] == [0, 1], guesses[:, None] == [0, 1]
    total = true.sum() + said.sum()
    return float(2 * np.sum(true & said) / total) if total else None
