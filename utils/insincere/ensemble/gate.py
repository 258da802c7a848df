"""The gate: a first model that keeps the easy questions from the members."""

import numpy as np

from insincere.recipes import Gating
from insincere.text.tokens import Tokens
from insincere.vectors.lexicon import Lexicon

OPEN = -1.0  # a cut that every row passes
FEWEST_KEPT = 2000


def choose_cut(scores: np.ndarray, labels: np.ndarray, gating: Gating) -> tuple[float, str | None]:
    """The highest score to drop, and the reason if that drops less than the recipe asks."""
    order = np.argsort(scores, kind="stable")
    lost, positives, wanted = np.cumsum(labels[order]), labels.sum(), int(gating.drop * len(scores))
    limits = {
        "there are few rows": len(scores) - FEWEST_KEPT,
        "positives are common": len(scores) - 2 * positives,
        "more would lose too many positives": np.sum(lost <= gating.most_lost * positives),
    }
    reason = min(limits, key=limits.__getitem__)
    dropped = min(wanted, limits[reason])
    # Rows with one score share one fate, so the cut lies below the first score that is kept.
    below = scores[scores < scores[order[max(0, dropped)]]]
    return float(below.max(initial=OPEN)), reason if dropped < wanted else None


def passes(scores: np.ndarray, cut: float, tokens: Tokens, lexicon: Lexicon) -> np.ndarray:
    """A text of mostly unknown words always passes: the gate had little to judge it by."""
    return (scores > cut) | lexicon.mostly_unknown(tokens)
