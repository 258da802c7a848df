"""Choose the probability above which a question is flagged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from insincere.ensemble.metrics import f1_gain
from insincere.ensemble.splits import inner_folds
from insincere.errors import InputError
from insincere.settings import Settings

Rule = Callable[[np.ndarray, np.ndarray], float]  # labels and probabilities to a threshold


@dataclass(frozen=True)
class Curve:
    """What each threshold that splits the rows would do, from the highest down."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    f1: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, probabilities: np.ndarray) -> Self:
        order = np.argsort(-probabilities, kind="stable")
        ranked = probabilities[order]
        lasts = np.flatnonzero(ranked[:-1] > ranked[1:])
        if not len(lasts):
            raise InputError("The model gives every row the same score: the texts tell it nothing.")
        hits, flagged, positives = np.cumsum(labels[order])[lasts], lasts + 1, int(labels.sum())
        between = (ranked[lasts] + ranked[lasts + 1]) / 2
        return cls(between, hits / flagged, hits / max(1, positives), 2 * hits / (flagged + positives))


@dataclass(frozen=True)
class Decision:
    threshold: float
    reason: str
    flags: np.ndarray  # of the held-out rows; by thresholds that never saw them, if one was fitted


def best_f1(labels: np.ndarray, probabilities: np.ndarray) -> float:
    curve = Curve.of(labels, probabilities)
    return float(curve.thresholds[curve.f1.argmax()])


def lowest_with(precision: float, labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The threshold with the most recall at this precision, or else at the highest there is."""
    curve = Curve.of(labels, probabilities)
    enough = curve.precision >= min(precision, curve.precision.max())
    return float(curve.thresholds[np.where(enough, curve.recall, -1).argmax()])


def fixed(threshold: float, reason: str, probabilities: np.ndarray) -> Decision:
    return Decision(threshold, reason, probabilities > threshold)


def as_asked(settings: Settings, labels: np.ndarray, probabilities: np.ndarray) -> Decision | None:
    if settings.threshold:
        return fixed(settings.threshold, "as given", probabilities)
    if settings.min_precision:
        return for_precision(settings.min_precision, labels, probabilities)
    return None


def for_f1(labels: np.ndarray, probabilities: np.ndarray) -> Decision:
    return _fitted(best_f1, "the best F1 on the labelled rows", labels, probabilities)


def for_precision(precision: float, labels: np.ndarray, probabilities: np.ndarray) -> Decision:
    highest = Curve.of(labels, probabilities).precision.max()
    if highest < precision:
        raise InputError(f"No threshold reaches a precision of {precision}; the highest is {highest:.2f}.")
    reason = f"the most recall at a precision of {precision}"
    return _fitted(partial(lowest_with, precision), reason, labels, probabilities)


def usual_unless_beaten(usual: float, labels: np.ndarray, probabilities: np.ndarray) -> Decision:
    kept = fixed(usual, "the recipe's; no other is better beyond noise", probabilities)
    moved = for_f1(labels, probabilities)
    if kept.flags.all() or not kept.flags.any():
        return Decision(moved.threshold, f"{usual} would give every row one answer", moved.flags)
    if f1_gain(labels, moved.flags, kept.flags).low > 0:
        return Decision(moved.threshold, f"better than the recipe's {usual} beyond noise", moved.flags)
    return kept


def _fitted(rule: Rule, reason: str, labels: np.ndarray, probabilities: np.ndarray) -> Decision:
    threshold = rule(labels, probabilities)
    flags = probabilities > threshold
    for fold in inner_folds(labels):
        if np.ptp(probabilities[fold.train]) > 0:
            unseen = rule(labels[fold.train], probabilities[fold.train])
            flags[fold.held_out] = probabilities[fold.held_out] > unseen
    return Decision(round(threshold, 7), reason, flags)
