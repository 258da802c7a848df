"""Batches in which a row's padding depends on that row alone.

Each row is padded on the left to the next rung of a short ladder, and a batch holds rows of one
rung. So little work goes to padding, no mask is needed, and no score depends on a neighbour.
"""

import math

import numpy as np

from insincere.text.tokens import Tokens

LADDER = np.r_[8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 50, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 4096]
USUAL_LIMIT, LONGEST_LIMIT = 64, 1024


def rungs(lengths: np.ndarray, ladder: np.ndarray = LADDER) -> np.ndarray:
    return ladder[np.searchsorted(ladder, lengths)]


def length_limit(lengths: np.ndarray) -> int:
    """The rung that holds all but one in a thousand of these rows whole."""
    return int(rungs(np.clip(np.quantile(lengths, 0.999), USUAL_LIMIT, LONGEST_LIMIT)))


def training_batches(
    lengths: np.ndarray, size: int, rng: np.random.Generator, ladder: np.ndarray = LADDER
) -> list[np.ndarray]:
    """One epoch's rows, shuffled within each rung and then batch by batch."""
    batches = [
        batch
        for _, rows in _by_rung(lengths, ladder)
        for batch in np.array_split(rng.permutation(rows), math.ceil(len(rows) / size))
    ]
    return [batches[place] for place in rng.permutation(len(batches))]


def scoring_batches(lengths: np.ndarray, ladder: np.ndarray = LADDER, tokens: int = 8192) -> list[np.ndarray]:
    return [
        batch
        for rung, rows in _by_rung(lengths, ladder)
        for batch in np.array_split(rows, math.ceil(len(rows) * rung / max(tokens, rung)))
    ]


def padded(tokens: Tokens, rows: np.ndarray) -> np.ndarray:
    """The rows' ids, counted from 1, with zeros on the left: (rows, rung)."""
    starts, ends = tokens.offsets[rows, None], tokens.offsets[rows + 1, None]
    positions = ends + np.arange(-int(rungs((ends - starts).max())), 0)
    real = positions >= starts
    batch = np.zeros(positions.shape, np.int32)
    batch[real] = tokens.ids[positions[real]] + 1
    return batch


def _by_rung(lengths: np.ndarray, ladder: np.ndarray) -> list[tuple[int, np.ndarray]]:
    of_row = rungs(lengths, ladder)
    return [(rung, np.flatnonzero(of_row == rung)) for rung in np.unique(of_row).tolist()]
