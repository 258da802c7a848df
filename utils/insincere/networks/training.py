"""Train and score a network on token ids. Needs only Keras and a back end.

The word vectors go to the device once, and a batch is just ids, so a GPU never waits for its data.
"""

import json
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np

from insincere.networks import Scorer, backend, graphs
from insincere.networks.backend import Tensor, compiled, device_notice, keras, ops
from insincere.progress import say
from insincere.text.batches import padded
from insincere.text.tokens import Tokens

WARM_UP = 0.15  # of a one-cycle phase's steps
FEWEST_STEPS_TO_TRACE = 300  # a shorter job waits for a traced step that is in use, and traces no second one

_announced, _pool_lock = threading.Lock(), threading.Lock()


def announce_device() -> None:
    """Say where networks train, once in a process."""
    if _announced.acquire(blocking=False):
        say(device_notice())


def scorer(network: keras.Model) -> Scorer:
    """It follows the network's weights as they change."""
    logits = compiled(lambda table, ids: network(_looked_up(network, ids, [table])), learns=False)

    def score(table: np.ndarray, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        on_device = ops.convert_to_tensor(table)
        return (ops.convert_to_numpy(logits(on_device, ids)) for ids in batches)

    return score


class Trainer:
    """A network and its training step. Tracing that takes seconds, so folds and seeds take turns with one.

    Attributes:
        changes: If there are `slots`, the network is frozen and this layer learns a change to each word.
    """

    def __init__(self, graph: graphs.Graph, slots: int, mixed: bool) -> None:
        self.in_use, self.network = threading.Lock(), graphs.build(graph, mixed=mixed)
        self.scorer = scorer(self.network)
        model, changes = graphs.with_tunable_words(self.network, slots) if slots else (self.network, None)
        self.changes: keras.Layer | None = changes
        # XLA would compile once a shape, and cannot call cuDNN's recurrent layers.
        model.compile(adam := keras.optimizers.Adam(), _cross_entropy, jit_compile=False)
        model.optimizer.build(model.trainable_weights)
        self._model = model
        others = [*model.optimizer.variables, *(self.changes.weights if self.changes else [])]
        self._first_values = [(one, ops.convert_to_numpy(one)) for one in others]

        def learn(rate: Tensor, ids: Tensor, targets: Tensor, weights: Tensor, *tables: Tensor) -> Tensor:
            adam.learning_rate.assign(rate)
            return model.train_step((_looked_up(model, ids, tables), targets, weights))["loss"]

        self._step = compiled(learn, learns=True)

    def start_from(self, network: keras.Model) -> None:
        """Take the weights and random state of a network with the same graph, and forget all else."""
        for variable, value in [
            *zip(self.network.variables, network.variables, strict=True),
            *self._first_values,
        ]:
            variable.assign(value)

    def train(
        self,
        tokens: Tokens,
        targets: np.ndarray,
        weights: np.ndarray,
        tables: Sequence[Tensor],
        epochs: Sequence[Sequence[np.ndarray]],
        rates: Iterator[float],
    ) -> Iterator[float]:
        """Yield the mean loss after each epoch.

        Args:
            targets, weights: (rows, outputs).
            tables: For each of the network's inputs, an entry a word, after one of zeros for padding.
            epochs: For each epoch, the rows of each batch.
            rates: The learning rate of each batch.
        """
        on_device = [ops.convert_to_tensor(table) for table in tables]
        for batches in epochs:
            self._model.reset_metrics()
            usual_size = sum(map(len, batches)) / len(batches)
            for rows, ids in [(rows, padded(tokens, rows)) for rows in batches]:  # all made ahead
                share = np.float32(len(rows) / usual_size)  # a small batch pulls less
                loss = self._step(
                    np.float32(next(rates)), ids, targets[rows], share * weights[rows], *on_device
                )
            yield float(ops.convert_to_numpy(loss))


@contextmanager
def trainer(graph: graphs.Graph, slots: int, steps: int) -> Iterator[Trainer]:
    """A trainer of this graph for the caller alone, for a job of this many steps."""
    if slots and steps >= FEWEST_STEPS_TO_TRACE:  # not kept: with its optimizer it can hold 170 MB
        yield Trainer(graph, slots, backend.MIXED_PRECISION)
        return
    with _pool_lock:
        pool = _pool(json.dumps(graph), slots, backend.MIXED_PRECISION)
        chosen = next((one for one in pool if one.in_use.acquire(blocking=False)), None)
        if not chosen and (not pool or steps >= FEWEST_STEPS_TO_TRACE):
            pool.append(chosen := Trainer(graph, slots, backend.MIXED_PRECISION))
            chosen.in_use.acquire()
    if not chosen:
        (chosen := pool[0]).in_use.acquire()
    try:
        yield chosen
    finally:
        chosen.in_use.release()


def one_cycle(rate: float, steps: int) -> np.ndarray:
    """Each step's rate: it rises from a tenth of `rate`, and then falls along a cosine."""
    rising = math.ceil(WARM_UP * steps)
    falling = 0.02 + 0.98 * (1 + np.cos(np.linspace(0, np.pi, steps - rising, endpoint=False))) / 2
    return rate * np.r_[np.linspace(0.1, 1, rising, endpoint=False), falling]


@lru_cache(16)
def _pool(graph: str, slots: int, mixed: bool) -> list[Trainer]:
    return []


def _cross_entropy(targets: Tensor, logits: Tensor) -> Tensor:
    """For each output, so that each can have a weight."""
    return ops.binary_crossentropy(targets, logits, from_logits=True)


def _looked_up(network: keras.Model, ids: Tensor, tables: Sequence[Tensor]) -> Tensor | list[Tensor]:
    """Tables are arguments, not constants of a compiled step, which would hold their memory for long."""
    inputs = [
        ops.take(ops.reshape(table, (-1, *expected.shape[2:])), ids, axis=0)
        for table, expected in zip(tables, network.inputs, strict=True)
    ]
    return inputs if inputs[1:] else inputs[0]
