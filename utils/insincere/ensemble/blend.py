"""From the gate's and the members' scores to one calibrated probability."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np

from insincere.ensemble.calibration import Calibration
from insincere.ensemble.metrics import EPSILON, logit_loss
from insincere.learners import sigmoid
from insincere.tables.label_schema import LabelSchema

# From the members' calibrated logits (rows, members) and the labels to weights that add up to 1.
Weigh = Callable[[np.ndarray, np.ndarray], np.ndarray]

DECIMALS = 6  # as files hold probabilities, so that a file's predictions follow from them


def hill_climb(members: np.ndarray, labels: np.ndarray, loss: Callable = logit_loss) -> np.ndarray:
    def cost(votes: np.ndarray) -> float:
        weights = votes / votes.sum()
        unevenness = -np.log(weights + 0.05).sum()  # a prior: it counts for less the more rows there are
        return len(labels) * loss(labels, members @ weights) + unevenness

    choices = np.eye(members.shape[-1])  # one vote for each member
    votes = np.zeros(len(choices))
    for _ in range(60):
        votes += min(choices, key=lambda vote: cost(votes + vote))
    return votes / votes.sum()


@dataclass(frozen=True)
class Scores:
    """What one fold's gate and members make of some rows. A blend reads those of one output."""

    gate: np.ndarray  # (rows, outputs)
    passed: np.ndarray  # (rows,)
    members: np.ndarray  # (rows, outputs, members); the gate's score where the row did not pass
    empty: np.ndarray  # (rows,) texts that get the lowest probability, whatever the scores

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def of_output(self, output: int) -> Self:
        """Without the axis of outputs."""
        return replace(self, gate=self.gate[:, output], members=self.members[:, output])


@dataclass(frozen=True)
class Blend:
    """Of one output.

    Attributes:
        on_logits: Whether it averages the members' logits, or, as published, their probabilities.
    """

    weights: list[float]
    calibration: Calibration = Calibration()
    gate_calibration: Calibration = Calibration()
    on_logits: bool = False

    @classmethod
    def fit(cls, scores: Scores, labels: np.ndarray, weigh: Weigh = hill_climb) -> Self:
        members, passed_labels = scores.members[scores.passed], labels[scores.passed]
        # Calibrated first, or a member would lose weight for being too sure, and not for ranking badly.
        slopes, shifts = np.transpose([astuple(Calibration.fit(one, passed_labels)) for one in members.T])
        weights = slopes * weigh(slopes * _logits(members) + shifts, passed_labels)
        of_gate = Calibration.fit(scores.gate, labels)
        blend = cls((weights / weights.sum()).tolist(), gate_calibration=of_gate, on_logits=True)
        return blend.calibrated(scores, labels)

    def calibrated(self, scores: Scores, labels: np.ndarray) -> Self:
        mean = self._mean(scores.members[scores.passed])
        return replace(self, calibration=Calibration.fit(mean, labels[scores.passed]))

    def only(self, members: Sequence[int]) -> Self:
        """With all its weight on these members."""
        weights = (np.array(self.weights) + EPSILON) * np.isin(np.arange(len(self.weights)), members)
        return replace(self, weights=(weights / weights.sum()).tolist())

    def __call__(self, scores: Scores) -> np.ndarray:
        """Each row's probability."""
        blended = self.calibration(self._mean(scores.members))
        return np.where(scores.passed, blended, self.gate_calibration(scores.gate)) * ~scores.empty

    def _mean(self, members: np.ndarray) -> np.ndarray:
        weights = np.array(self.weights)
        return sigmoid((_logits(members) * weights).sum(axis=1)) if self.on_logits else members @ weights


def blended(
    blends: Sequence[Blend], folds: Sequence[Scores], labels: LabelSchema, decimals: int = DECIMALS
) -> np.ndarray:
    """Each label's probability (rows, labels), averaged over the folds that scored the rows."""
    outputs = [
        np.mean([blend(scores.of_output(output)) for scores in folds], axis=0)
        for output, blend in enumerate(blends)
    ]
    return finished(np.column_stack(outputs), labels, decimals)


def finished(outputs: np.ndarray, labels: LabelSchema, decimals: int = DECIMALS) -> np.ndarray:
    """From blended outputs to probabilities as users get them."""
    return np.clip(labels.by_label(outputs), 10.0**-decimals, 1 - 10.0**-decimals).round(decimals)


def _logits(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities.astype(np.float64), EPSILON, 1 - EPSILON)
    return np.log(clipped / (1 - clipped))
