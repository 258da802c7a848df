"""Train and score a network on token ids. Needs only Keras and a back end."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from insincere.errors import InputError
from insincere.networks.backend import compiled, keras
from insincere.progress import tracked
from insincere.text.tokens import Tokens
from insincere.training.batches import padded, scoring_batches, training_batches
from insincere.training.schedule import Phase

WARM_UP = 0.15  # of a one-cycle phase's steps


class Scorer:
    def __init__(self, network: keras.Model, name: str) -> None:
        self.name = name
        self._probability = compiled(lambda words: keras.ops.sigmoid(network(words)), learns=False)

    def __call__(self, tokens: Tokens, table: np.ndarray) -> np.ndarray:
        """Each row's probability, given a vector for each of the words."""
        scores = np.zeros(len(tokens), np.float32)
        for rows in tracked(scoring_batches(tokens.lengths), f"{self.name}: scoring"):
            batch = self._probability(padded(tokens, rows, table))
            scores[rows] = keras.ops.convert_to_numpy(batch)[:, 0]
        return scores


def train(
    network: keras.Model,
    name: str,
    phase: Phase,
    tokens: Tokens,
    tables: Sequence[np.ndarray],  # for each of the network's inputs, an entry a word
    labels: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[float]:
    """Train through one phase, yielding the mean loss after each epoch."""
    epochs = [training_batches(tokens.lengths, phase.batch, rng) for _ in range(phase.epochs)]
    batches = [rows for epoch in epochs for rows in epoch]
    network.compile(
        keras.optimizers.Adam(_rate(phase, len(batches))),
        keras.losses.BinaryCrossentropy(from_logits=True),
        jit_compile=False,
    )
    network.optimizer.build(network.trainable_weights)
    step = compiled(
        lambda y, weight, *x: network.train_step((list(x) if x[1:] else x[0], y, weight))["loss"],
        learns=True,
    )
    targets, steps_an_epoch = labels.astype(np.float32)[:, None], len(epochs[0])
    for done, rows in enumerate(tracked(batches, f"{name}: {phase.name}"), 1):
        # A rung's small batch must not pull as hard as a full one.
        weight = np.full(len(rows), len(rows) * steps_an_epoch / len(labels), np.float32)
        loss = step(targets[rows], weight, *(padded(tokens, rows, table) for table in tables))
        if done % steps_an_epoch == 0:
            loss = float(keras.ops.convert_to_numpy(loss))
            if not math.isfinite(loss):
                raise InputError(f"{name}'s loss is not a number; lower the recipe's rate.")
            network.reset_metrics()
            yield loss


def _rate(phase: Phase, steps: int) -> float | keras.optimizers.schedules.LearningRateSchedule:
    if not phase.one_cycle:
        return phase.rate
    rising = math.ceil(WARM_UP * steps)
    return keras.optimizers.schedules.CosineDecay(
        phase.rate / 10, max(1, steps - rising), 0.02, warmup_target=phase.rate, warmup_steps=rising
    )
