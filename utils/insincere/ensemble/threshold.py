"""Choose the probability above which a text is flagged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.metrics import precision_recall_curve

from insincere.ensemble.metrics import Quality, f1_gain, group_sizes, wilson_interval
from insincere.ensemble.splits import Fold, cross_fitted
from insincere.errors import InputError

PUBLISHED_THRESHOLD = 0.34  # half of the competition's F1
LOWEST_USUAL_THRESHOLD = 0.1  # lower, and a label that is hard to learn would be guessed far too often


@dataclass(frozen=True)
class Decision:
    threshold: float
    reason: str
    flags: np.ndarray  # of the labelled rows; by thresholds that never saw them, if one was fitted


@dataclass(frozen=True)
class Curve:
    """What each threshold that splits the rows would do, from the lowest up."""

    thresholds: np.ndarray
    precision: np.ndarray
    precision_low: np.ndarray  # the low end of its interval
    recall: np.ndarray

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-12)

    def best_f1(self) -> float:
        return float(self.thresholds[self.f1.argmax()])

    def half_best_f1(self) -> float:
        """Where the best F1 lies for calibrated probabilities. It is far steadier than the curve's top."""
        return max(round(float(self.f1.max()) / 2, 2), LOWEST_USUAL_THRESHOLD)

    def lowest_with(self, precision: float, surely: bool) -> float:
        """The threshold with the most recall at this precision, or else at the highest there is."""
        reached = self.precision_low if surely else self.precision
        return float(self.thresholds[np.argmax(reached >= min(precision, reached.max()))])


@dataclass(frozen=True)
class LabelledScores:
    """Probabilities of rows that their model never saw, from which a threshold can be chosen."""

    labels: np.ndarray
    probabilities: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.labels[rows], self.probabilities[rows], self.groups[rows])

    @property
    def is_telling(self) -> bool:
        """Whether the rows differ both in their labels and in their probabilities."""
        return bool(len(self) and np.ptp(self.labels) and np.ptp(self.probabilities))

    def quality(self, flags: np.ndarray) -> Quality:
        return Quality.of(self.labels, flags, self.groups)

    @cached_property
    def curve(self) -> Curve:
        if not np.ptp(self.probabilities):
            raise InputError("The model gives every row the same score: the texts tell it nothing.")
        precision, recall, scores = precision_recall_curve(self.labels, self.probabilities)
        precision, recall = precision[1:-1], recall[1:-1]  # the ends flag every row and none
        order = np.argsort(self.probabilities)
        passed = np.searchsorted(self.probabilities[order], scores[1:])
        sizes = np.cumsum(group_sizes(self.groups)[order][::-1])[::-1][passed]
        low, _ = wilson_interval(precision, (len(self) - passed) ** 2 / sizes)
        return Curve((scores[:-1] + scores[1:]) / 2, precision, low, recall)

    def at(self, threshold: float, reason: str = "as given") -> Decision:
        return Decision(threshold, reason, self.probabilities > threshold)

    def for_f1(self, reason: str = "the best F1 on the labelled rows") -> Decision:
        return self._fitted(Curve.best_f1, reason)

    def for_precision(self, precision: float) -> Decision:
        """By the low end of the precision's interval, so that new rows reach it too."""
        if (highest := self.curve.precision_low.max()) < precision:
            cause = (
                "there are too few labelled rows"
                if self.curve.precision.max() >= precision
                else "none is so precise"
            )
            raise InputError(
                f"No threshold is sure to reach a precision of {precision} on new rows: {cause}. "
                f"These rows support at most {np.floor(100 * highest) / 100:.2f}."
            )
        reason = f"the most recall with a precision of at least {precision} beyond noise"
        return self._fitted(lambda curve: curve.lowest_with(precision, surely=True), reason)

    def usual_unless_beaten(self, usual: float | None) -> Decision:
        """The `usual` threshold, or with None half of the best F1, unless another is clearly better."""
        reason = "the recipe's"
        if usual is None:
            usual = self.curve.half_best_f1()
            reason = "half of the best F1" if usual > LOWEST_USUAL_THRESHOLD else "the lowest usual one"
        kept = self.at(usual, f"{reason}; no other is better beyond noise")
        if kept.flags.all() or not kept.flags.any():
            return self.for_f1(f"{usual} would give every row one answer")
        moved = self.for_f1(f"better than the usual {usual} beyond noise")
        return moved if f1_gain(self.labels, moved.flags, kept.flags, self.groups).low > 0 else kept

    def _fitted(self, rule: Callable[[Curve], float], reason: str) -> Decision:
        threshold = rule(self.curve)

        def flags(fold: Fold) -> np.ndarray:
            rest = self.take(fold.train)
            telling = np.ptp(rest.probabilities) and rest.labels.any()
            return self.probabilities[fold.held_out] > (rule(rest.curve) if telling else threshold)

        return Decision(round(threshold, 7), reason, cross_fitted(flags, self.labels, self.groups))
