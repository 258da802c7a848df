"""Train and score a network on token ids. Needs only Keras and a back end.

The word vectors go to the device once, and a batch is just ids, so a GPU never waits for its data.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from insincere.errors import InputError
from insincere.networks.backend import Tensor, compiled, keras
from insincere.progress import tracked
from insincere.text.tokens import Tokens
from insincere.training.batches import padded, scoring_batches, training_batches
from insincere.training.schedule import Phase
from insincere.workers import mapped

ops = keras.ops

WARM_UP = 0.15  # of a one-cycle phase's steps


class Scorer:
    def __init__(self, network: keras.Model, name: str) -> None:
        self.name = name

        def probability(table: Tensor, ids: Tensor) -> Tensor:
            return ops.sigmoid(network(_looked_up(network, ids, [table])))

        self._probability = compiled(probability, learns=False)

    def __call__(self, tokens: Tokens, table: Tensor) -> np.ndarray:
        """Each row's probability, given the words' vectors from `on_device`."""
        scores = np.zeros(len(tokens), np.float32)

        def score(rows: np.ndarray) -> None:
            scores[rows] = ops.convert_to_numpy(self._probability(table, padded(tokens, rows)))[:, 0]

        mapped(score, scoring_batches(tokens.lengths), f"{self.name}: scoring")
        return scores


def train(
    network: keras.Model,
    name: str,
    phase: Phase,
    tokens: Tokens,
    tables: Sequence[Tensor],  # from `on_device`, one for each of the network's inputs
    labels: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[float]:
    """Train through one phase, yielding the mean loss after each epoch."""
    epochs = [training_batches(tokens.lengths, phase.batch, rng) for _ in range(phase.epochs)]
    batches = [rows for epoch in epochs for rows in epoch]
    # An epoch's batches are all made before it starts.
    ahead = (ids for epoch in epochs for ids in [padded(tokens, rows) for rows in epoch])
    network.compile(
        keras.optimizers.Adam(_rate(phase, len(batches))),
        keras.losses.BinaryCrossentropy(from_logits=True),
        jit_compile=False,  # XLA would compile once a shape, and cannot call cuDNN's recurrent layers
    )
    network.optimizer.build(network.trainable_weights)

    def learn(ids: Tensor, targets: Tensor, weight: Tensor, *tables: Tensor) -> Tensor:
        return network.train_step((_looked_up(network, ids, tables), targets, weight))["loss"]

    step = compiled(learn, learns=True)
    targets, steps_an_epoch = labels.astype(np.float32)[:, None], len(epochs[0])
    for done, rows in enumerate(tracked(batches, f"{name}: {phase.name}"), 1):
        # A rung's small batch must not pull as hard as a full one.
        weight = np.full(len(rows), len(rows) * steps_an_epoch / len(labels), np.float32)
        loss = step(next(ahead), targets[rows], weight, *tables)
        if done % steps_an_epoch == 0:
            loss = float(ops.convert_to_numpy(loss))
            if not math.isfinite(loss):
                raise InputError(f"{name}'s loss is not a number; lower the recipe's rate.")
            network.reset_metrics()
            yield loss


def on_device(table: np.ndarray) -> Tensor:
    """An entry a word, after a first one of zeros for padding."""
    table = np.concatenate([np.zeros((1, *table.shape[1:]), table.dtype), table])
    return ops.convert_to_tensor(table)


def _looked_up(network: keras.Model, ids: Tensor, tables: Sequence[Tensor]) -> Tensor | list[Tensor]:
    """Tables are arguments, not constants of a compiled step, which would hold their memory for long."""
    inputs = [
        ops.take(ops.reshape(table, (-1, *expected.shape[2:])), ids, axis=0)
        for table, expected in zip(tables, network.inputs, strict=True)
    ]
    return inputs if inputs[1:] else inputs[0]


def _rate(phase: Phase, steps: int) -> float | keras.optimizers.schedules.LearningRateSchedule:
    if not phase.one_cycle:
        return phase.rate
    rising = math.ceil(WARM_UP * steps)
    return keras.optimizers.schedules.CosineDecay(
        phase.rate / 10, max(1, steps - rising), 0.02, warmup_target=phase.rate, warmup_steps=rising
    )
