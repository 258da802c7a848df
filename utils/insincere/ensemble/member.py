"""What every learner is, the gate included: a dataclass of plain values that can score rows.

Being plain values, a member is saved, cached and sent elsewhere with no code of its own.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.special import logit

from insincere.text.tokens import Tokens
from insincere.vectors.lexicon import Lexicon


@dataclass(frozen=True)
class Examples:
    tokens: Tokens
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.tokens.take(rows), self.labels[rows])

    @property
    def prior(self) -> float:
        """The log-odds of a positive."""
        return float(logit((self.labels.sum() + 1) / (len(self.labels) + 2)))


@dataclass(frozen=True)
class Epoch:
    phase: str
    loss: float
    held_out_loss: float | None


class Member(Protocol):
    def score(self, tokens: Tokens, lexicon: Lexicon) -> np.ndarray:
        """Each row's probability of being insincere, whatever rows stand beside it."""
