"""How long and in what batches to train, given how many rows there are."""

import math
from dataclasses import dataclass

from insincere.recipes import Network

USUAL_ROWS = (4_000, 40_000)  # a recipe's epochs hold as written between these sizes


@dataclass(frozen=True)
class Phase:
    name: str
    epochs: int
    batch: int
    rate: float
    one_cycle: bool


def phases(spec: Network, rows: int) -> tuple[Phase, Phase]:
    """First all but the word vectors, then the word vectors alone."""
    epochs, batch = spec.epochs, spec.batch
    if batch is None:
        batch = min(max(2 ** round(math.log2(rows / 2) / 2), 32), 1024)  # near the root of half the rows
        epochs = stretched(epochs, rows)
    return (
        Phase("frozen", epochs, batch, spec.rate, spec.one_cycle),
        Phase("embedding", spec.embedding_epochs, batch, spec.embedding_rate, spec.one_cycle),
    )


def stretched(epochs: int, rows: int) -> int:
    """Few rows need more passes to make enough steps; many need fewer to learn as much."""
    few, many = USUAL_ROWS
    return max(round(epochs * (min(max(rows, few), many) / rows) ** 0.25), 1)
