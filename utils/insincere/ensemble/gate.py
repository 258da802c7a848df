"""The gate: a first model that keeps the easy questions from the members."""

from bisect import bisect
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from insincere.learners import Predictor, Resources
from insincere.schema import Schema, Share
from insincere.text.documents import Documents

OPEN = -1.0  # a cut that every row passes
FEWEST_KEPT = 2000
LOWEST_CHANCE = 0.02
MOST_ROWS = 300_000  # on more, a gate or a baseline would take as long as a member, and gain little

RowCount = Annotated[int, Field(ge=100)]


class Gating(Schema):
    """How much the gate drops.

    Attributes:
        drop: The share of the training rows to drop, lowest scores first.
        most_lost: It drops less rather than lose more than this share of the training positives.
        sample: Whether the members get as many rows as lie above that cut, but drawn: every positive, and
            each other row with a chance that follows its score, and the less its chance the more its weight.
        most_rows: The gate itself trains on a weighted sample of about this many, if there are more. With
            None (in a recipe file, false) it trains on every row.
        folds: Above 1, the training rows are scored out of fold.
        at_prediction: Whether it also spares the members easy rows at prediction time, if most rows are easy.
    """

    drop: Share = 0.7
    most_lost: Share = 0.05
    sample: bool = True
    most_rows: Annotated[RowCount | None, BeforeValidator(lambda rows: rows or None)] = MOST_ROWS
    folds: int = Field(default=1, ge=1)
    at_prediction: bool = True


@dataclass(frozen=True)
class Gate:
    predictor: Predictor
    cut: float  # the highest score that it stops
    vectors: str | None  # the set that it reads, if any

    def passes(self, scores: np.ndarray, documents: Documents, resources: Resources) -> np.ndarray:
        """By a row's highest score. A text of mostly unknown words always passes: it is hard to judge."""
        unknown = resources.vectors[self.vectors].mostly_unknown(documents.tokens) if self.vectors else False
        return (scores.max(axis=1) > self.cut) | unknown


def prediction_cut(scores: np.ndarray, cut: float, gating: Gating) -> float:
    """The cut for new rows. Unless most rows are easy, it would lose positives to save little time."""
    return cut if gating.at_prediction and np.mean(scores <= cut) >= 0.5 else OPEN


def keep_chances(scores: np.ndarray, labels: np.ndarray, cut: float, gating: Gating) -> np.ndarray:
    """Each row's chance to reach the members. They add up to about the number of rows above the cut."""
    kept = scores > cut
    if kept.all() or not gating.sample:
        return kept.astype(np.float32)

    def chances(sure_above: float) -> np.ndarray:
        return np.maximum(labels, np.clip(scores / sure_above, LOWEST_CHANCE, 1)).astype(np.float32)

    choices = np.geomspace(1e-4, 1, 1000)
    return chances(choices[bisect(choices[:-1], -kept.sum(), key=lambda one: -chances(one).sum())])


def choose_cut(scores: np.ndarray, labels: np.ndarray, gating: Gating) -> tuple[float, str | None]:
    """The highest score to drop, and the reason if that drops less than the recipe asks."""
    order = np.argsort(scores, kind="stable")
    lost = np.cumsum(labels[order])
    positives = labels.sum()
    wanted = int(gating.drop * len(scores))
    limits = {
        "there are few rows": len(scores) - FEWEST_KEPT,
        "positives are common": len(scores) - 2 * positives,
        "a higher cut would stop too many positives": np.sum(lost <= gating.most_lost * positives),
    }
    reason = min(limits, key=limits.__getitem__)
    dropped = min(wanted, limits[reason])
    # Rows with one score share one fate, so the cut lies below the first score that is kept.
    below = scores[scores < scores[order[max(0, dropped)]]]
    return float(below.max(initial=OPEN)), reason if dropped < wanted else None
