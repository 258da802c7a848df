"""From the gate's and the members' scores to one calibrated probability."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from insincere.ensemble.metrics import EPSILON
from insincere.ensemble.weighing import Calibration, cross_fitted, hill_climb
from insincere.tables.writing import DECIMALS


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


def cross_blended(scores: Scores, labels: np.ndarray) -> np.ndarray:
    """Each row's probability from a blend that never saw its label."""
    return cross_fitted(
        lambda fold: Blend.fit(scores.take(fold.train), labels[fold.train])(scores.take(fold.held_out)),
        labels,
    )
