"""Weigh members and calibrate their blend, for two classes or more."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from insincere.ensemble.metrics import EPSILON, by_class, log_loss
from insincere.ensemble.splits import Fold, inner_folds

CLIMBING_STEPS = 20
ROWS_FOR_HALF_TRUST = 500  # with this many outside the commonest class, climbed and equal weights count alike


@dataclass(frozen=True)
class Calibration:
    """Scales the log-probabilities, and shifts the last class's. With two classes it is Platt's sigmoid."""

    slope: float = 1
    shift: float = 0

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray) -> Self:
        """Drawn towards no change, so that a handful of rows cannot bend it."""
        logs = _logs(scores)
        truth = np.eye(logs.shape[1])[labels]

        def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
            given, change = log_softmax(cls(*line)._logits(logs), axis=1), line - [1, 0]
            loss, errors = -np.sum(truth * given), np.exp(given) - truth
            return loss + change @ change / 2, np.array([np.sum(errors * logs), errors[:, -1].sum()]) + change

        best = minimize(loss_and_gradient, [1, 0], jac=True, bounds=[(0.05, None), (None, None)])
        return cls(*best.x.tolist())

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        probabilities = softmax(self._logits(_logs(scores)), axis=1)
        return probabilities[:, 1] if scores.ndim == 1 else probabilities

    def _logits(self, logs: np.ndarray) -> np.ndarray:
        return self.slope * logs + self.shift * np.eye(logs.shape[1])[-1]


def hill_climb(members: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give one vote after another to the member that helps most, then shrink towards equal.

    `members` is (rows, members) or (rows, classes, members).
    """
    choices = np.eye(members.shape[-1])
    votes, equal = np.zeros(len(choices)), np.full(len(choices), 1 / len(choices))
    evidence = len(labels) - np.bincount(labels, minlength=2).max()
    if not evidence:
        return equal
    for step in range(1, CLIMBING_STEPS + 1):
        votes += min(choices, key=lambda vote: log_loss(labels, members @ (votes + vote) / step))
    trust = evidence / (evidence + ROWS_FOR_HALF_TRUST)
    return trust * votes / CLIMBING_STEPS + (1 - trust) * equal


def cross_fitted(judge: Callable[[Fold], np.ndarray], labels: np.ndarray) -> np.ndarray:
    """Each row's result from a fit that never saw its label. `judge` fits on a fold and scores its rest."""
    folds = inner_folds(labels)
    order = np.argsort(np.concatenate([fold.held_out for fold in folds]))
    return np.concatenate([judge(fold) for fold in folds])[order]


def _logs(scores: np.ndarray) -> np.ndarray:
    return np.log(np.clip(by_class(scores.astype(np.float64)), EPSILON, 1 - EPSILON))
