"""From the gate's and the members' scores to one calibrated probability."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from insincere.ensemble.metrics import EPSILON, log_loss
from insincere.ensemble.splits import inner_folds
from insincere.tables.writing import DECIMALS

CLIMBING_STEPS = 20
POSITIVES_FOR_HALF_TRUST = 500  # with this many, climbed and equal weights count alike


@dataclass(frozen=True)
class Scores:
    gate: np.ndarray  # (rows,)
    passed: np.ndarray  # (rows,)
    members: np.ndarray  # (rows, members); the gate's score where the row did not pass

    @classmethod
    def of(cls, gate: np.ndarray, passed: np.ndarray, members: Sequence[np.ndarray]) -> Self:
        """From each member's scores of the rows that passed."""
        table = np.repeat(gate[:, None], len(members), axis=1)
        table[passed] = np.column_stack(members)
        return cls(gate, passed, table)

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*((p.gate, p.passed, p.members) for p in parts), strict=True)))

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.gate[rows], self.passed[rows], self.members[rows])

    def only(self, members: Sequence[int]) -> Self:
        return replace(self, members=self.members[:, members])


@dataclass(frozen=True)
class Calibration:
    slope: float = 1
    shift: float = 0

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray) -> Self:
        """Platt's sigmoid, drawn towards no change so that a handful of rows cannot bend it."""
        odds = _log_odds(scores)

        def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
            logits, change = line[0] * odds + line[1], line - [1, 0]
            loss, errors = np.sum(np.logaddexp(0, logits) - labels * logits), expit(logits) - labels
            return loss + change @ change / 2, np.array([np.sum(errors * odds), errors.sum()]) + change

        best = minimize(loss_and_gradient, [1, 0], jac=True, bounds=[(0.05, None), (None, None)])
        return cls(*best.x.tolist())

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * _log_odds(scores) + self.shift)


@dataclass(frozen=True)
class Blend:
    weights: list[float]
    calibration: Calibration = Calibration()
    gate_calibration: Calibration = Calibration()

    @classmethod
    def fit(cls, scores: Scores, labels: np.ndarray) -> Self:
        members, passed_labels = scores.members[scores.passed], labels[scores.passed]
        weights = hill_climb(members, passed_labels)
        calibration = Calibration.fit(members @ weights, passed_labels)
        return cls(weights.tolist(), calibration, Calibration.fit(scores.gate, labels))

    def __call__(self, *teams: Scores) -> np.ndarray:
        """Each row's probability, averaged over the teams that scored it."""
        probabilities = [
            np.where(
                scores.passed,
                self.calibration(scores.members @ np.array(self.weights)),
                self.gate_calibration(scores.gate),
            )
            for scores in teams
        ]
        # Rounded as files hold it, so that a file's predictions follow from its probabilities.
        return np.clip(np.mean(probabilities, axis=0), EPSILON, 1 - EPSILON).round(DECIMALS)


def hill_climb(members: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give one vote after another to the member that helps most, then shrink towards equal."""
    choices = np.eye(members.shape[1])
    votes, equal = np.zeros(len(choices)), np.full(len(choices), 1 / len(choices))
    evidence = np.bincount(labels, minlength=2).min()
    if not evidence:
        return equal
    for step in range(1, CLIMBING_STEPS + 1):
        votes += min(choices, key=lambda vote: log_loss(labels, members @ (votes + vote) / step))
    trust = evidence / (evidence + POSITIVES_FOR_HALF_TRUST)
    return trust * votes / CLIMBING_STEPS + (1 - trust) * equal


def cross_fitted(scores: Scores, labels: np.ndarray) -> np.ndarray:
    """Each row's probability from a blend that never saw its label."""
    probabilities = np.empty(len(labels))
    for fold in inner_folds(labels):
        blend = Blend.fit(scores.take(fold.train), labels[fold.train])
        probabilities[fold.held_out] = blend(scores.take(fold.held_out))
    return probabilities


def _log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(np.clip(scores.astype(np.float64), EPSILON, 1 - EPSILON))
