"""Scores of predictions, with 95% intervals."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

EPSILON = 1e-6
RESAMPLES = 2000
Z = 1.96


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Quality:
    f1: Estimate
    precision: Estimate
    recall: Estimate
    flagged: float

    @classmethod
    def of(cls, labels: np.ndarray, flags: np.ndarray) -> Self:
        hits = int(labels[flags].sum())
        return cls(
            f1_gain(labels, flags, np.zeros_like(flags)),  # flagging nothing has an F1 of 0
            proportion(hits, int(flags.sum())),
            proportion(hits, int(labels.sum())),
            float(flags.mean()),
        )

    def __str__(self) -> str:
        return f"F1 {self.f1}, precision {self.precision}, recall {self.recall}"


def proportion(count: int, total: int) -> Estimate:
    """With Wilson's interval, which stays honest for small counts."""
    centre = (count + Z**2 / 2) / (total + Z**2)
    reach = Z * math.sqrt(count * (total - count) / max(1, total) + Z**2 / 4) / (total + Z**2)
    return Estimate(count / max(1, total), max(0, centre - reach), min(1, centre + reach))


def f1_gain(labels: np.ndarray, flags: np.ndarray, baseline: np.ndarray) -> Estimate:
    """F1 less the baseline's, with a paired bootstrap interval.

    There are only eight kinds of row, so resampling their counts is resampling the rows.
    """
    counts = np.bincount(4 * labels.astype(int) + 2 * flags + baseline, minlength=8)
    draws = np.random.default_rng(0).multinomial(len(labels), counts / len(labels), RESAMPLES)
    samples = np.vstack([counts, draws])
    label, flag, base = np.indices((2, 2, 2)).reshape(3, 8)

    def f1(guess: np.ndarray) -> np.ndarray:
        return 2 * (samples @ (label * guess)) / np.maximum(1, samples @ (label + guess))

    gains = f1(flag) - f1(base)
    return Estimate(float(gains[0]), *np.quantile(gains[1:], [0.025, 0.975]).tolist())


def by_class(probabilities: np.ndarray) -> np.ndarray:
    """As (rows, classes). With two classes, the positive one's probability may stand for both."""
    return np.column_stack([1 - probabilities, probabilities]) if probabilities.ndim == 1 else probabilities


def log_loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    given = by_class(probabilities)[np.arange(len(labels)), labels]
    return float(-np.log(np.maximum(given, EPSILON)).mean())
