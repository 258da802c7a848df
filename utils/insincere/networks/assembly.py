"""Whole networks: a body between its dropout and its output."""

import random
import threading

from insincere.networks.backend import keras
from insincere.networks.bodies import BODIES
from insincere.recipes import Network

layers, ops = keras.layers, keras.ops

# Keras seeds each new layer from Python's generator, which all threads share.
_seeding = threading.Lock()


def build(spec: Network, width: int, seed: int = 0, prior: float = 0) -> keras.Model:
    """From word vectors (batch, time, width) to a logit (batch, 1) that starts near `prior`."""
    with _seeding:
        callers_state = random.getstate()
        random.seed(seed)
        words = keras.Input((None, width))
        features = BODIES[spec.body](layers.SpatialDropout1D(spec.spatial_dropout)(words), spec)
        if spec.dense:
            features = layers.Dense(spec.dense, "relu")(features)
        output = layers.Dense(
            1,
            kernel_initializer="glorot_uniform" if spec.dense else "he_uniform",
            bias_initializer=keras.initializers.Constant(prior),
        )
        network = keras.Model(words, output(layers.Dropout(spec.output_dropout)(features)))
        random.setstate(callers_state)
    return network


def with_tunable_words(network: keras.Model, slots: int) -> tuple[keras.Model, keras.Layer]:
    """Freeze the network, and put before it a change to each word's vector, zero at first.

    Slot 0, for padding and for words too rare to tune, stays zero.
    """
    network.trainable = False
    width = network.input_shape[-1]
    words, slot = keras.Input((None, width)), keras.Input((None,), dtype="int32")
    changes = layers.Embedding(slots + 1, width, embeddings_initializer="zeros")
    tuned = words + changes(slot) * ops.expand_dims(ops.cast(slot > 0, "float32"), -1)
    return keras.Model([words, slot], network(tuned)), changes
