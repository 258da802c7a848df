"""Whole networks: a body between its dropout and its output."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from insincere.networks.backend import keras
from insincere.networks.bodies import BODIES
from insincere.recipes import Network

layers, ops = keras.layers, keras.ops

_building = threading.Lock()


@contextmanager
def _settings(seed: int, policy: str) -> Iterator[None]:
    """Keras gives a new layer its seed and its precision from state that all threads share."""
    with _building:
        callers_state, callers_policy = random.getstate(), keras.config.dtype_policy()
        random.seed(seed)
        keras.config.set_dtype_policy(policy)
        try:
            yield
        finally:
            random.setstate(callers_state)
            keras.config.set_dtype_policy(callers_policy)


def build(spec: Network, width: int, seed: int = 0, prior: float = 0, mixed: bool = False) -> keras.Model:
    """From word vectors (batch, time, width) to a logit (batch, 1) that starts near `prior`."""
    with _settings(seed, "mixed_float16" if mixed else "float32"):
        words = keras.Input((None, width))
        features = BODIES[spec.body](layers.SpatialDropout1D(spec.spatial_dropout)(words), spec)
        if spec.dense:
            features = layers.Dense(spec.dense, "relu")(features)
        output = layers.Dense(
            1,
            kernel_initializer="glorot_uniform" if spec.dense else "he_uniform",
            bias_initializer=keras.initializers.Constant(prior),
            dtype="float32",
        )
        return keras.Model(words, output(layers.Dropout(spec.output_dropout)(features)))


def with_tunable_words(network: keras.Model, slots: int) -> tuple[keras.Model, keras.Layer]:
    """Freeze the network, and put before it a change to each word's vector, zero at first.

    Slot 0, for padding and for words too rare to tune, stays zero.
    """
    network.trainable = False
    width = network.input_shape[-1]
    with _settings(0, network.dtype_policy.name):
        words, slot = keras.Input((None, width)), keras.Input((None,), dtype="int32")
        changes = layers.Embedding(slots + 1, width, embeddings_initializer="zeros", dtype="float32")
        tuned = words + changes(slot) * ops.expand_dims(ops.cast(slot > 0, "float32"), -1)
        return keras.Model([words, slot], network(tuned)), changes
