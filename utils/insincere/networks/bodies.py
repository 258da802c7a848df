"""The architectures: each takes word vectors (batch, time, width) to features (batch, n)."""

from collections.abc import Callable

from insincere.networks.backend import Tensor, keras
from insincere.networks.pooling import POOLINGS
from insincere.recipes import Network

layers, ops = keras.layers, keras.ops

# Keras's defaults and no mask: the conditions under which cuDNN runs these.
CELLS = {"gru": layers.GRU, "lstm": layers.LSTM}


def stacked(states: Tensor, spec: Network) -> Tensor:
    """One recurrent layer on top of another."""
    for depth, (cell, units) in enumerate(zip(spec.cells, spec.units, strict=True)):
        layer = CELLS[cell](units, return_sequences=True)
        states = layers.Dropout(spec.dropout)(states) if depth else states
        states = (layers.Bidirectional(layer) if spec.bidirectional else layer)(states)
    return POOLINGS[spec.pooling](states)


def parallel(states: Tensor, spec: Network) -> Tensor:
    """At each depth, every kind of cell side by side."""
    for depth, units in enumerate(spec.units):
        states = layers.Dropout(spec.dropout)(states) if depth else states
        branches = [CELLS[cell](units, return_sequences=True)(states) for cell in spec.cells]
        states = ops.concatenate(branches, -1)
    return POOLINGS[spec.pooling](states)


def dpcnn(words: Tensor, spec: Network) -> Tensor:
    """Two pyramids of convolutions, the second reading the question backwards."""

    def twice(states: Tensor, width: int) -> Tensor:
        for _ in range(2):
            states = layers.Conv1D(spec.units[0], width, padding="same", activation="relu")(states)
        return states

    def tower(words: Tensor) -> Tensor:
        states = twice(words, 1) + twice(words, 3)
        for _ in range(5):
            states = layers.MaxPooling1D(3, strides=2, padding="same")(states)
            states = states + twice(states, 3)
        return POOLINGS[spec.pooling](states)

    return ops.concatenate([tower(words), tower(ops.flip(words, axis=1))], -1)


def convolutions(words: Tensor, spec: Network) -> Tensor:
    """Filters over one, two and three words."""
    filters = [layers.Conv1D(spec.units[0], n, padding="same", activation="relu") for n in (1, 2, 3)]
    return POOLINGS[spec.pooling](ops.concatenate([layer(words) for layer in filters], -1))


BODIES: dict[str, Callable[[Tensor, Network], Tensor]] = {
    body.__name__: body for body in (stacked, parallel, dpcnn, convolutions)
}
