"""Ways to turn a row's states (batch, time, width) into one vector."""

from collections.abc import Callable

from insincere.networks.backend import Tensor, keras

layers, ops = keras.layers, keras.ops


def joined(states: Tensor) -> Tensor:
    """The mean, the maximum and the last step, which left padding makes the last word."""
    return ops.concatenate([ops.mean(states, 1), ops.max(states, 1), states[:, -1]], -1)


def maximum(states: Tensor) -> Tensor:
    return ops.max(states, 1)


def attention(states: Tensor) -> Tensor:
    """A mean in which a small network decides how much each step counts."""
    energy = layers.Dense(1, use_bias=False)(layers.Dense(states.shape[-1], "tanh")(states))
    return ops.sum(ops.softmax(energy, axis=1) * states, 1)


def capsule(states: Tensor, capsules: int = 10, width: int = 16, rounds: int = 3) -> Tensor:
    """Dynamic routing: each step sends its vote to the capsules that agree with it."""
    votes = layers.Dense(capsules * width, use_bias=False)(states)  # one matrix for all steps
    votes = layers.Reshape((-1, capsules, width))(votes)  # (batch, time, capsules, width)
    agreement = 0 * votes[..., :1]
    for _ in range(rounds):
        outputs = _squash(ops.sum(ops.softmax(agreement, axis=2) * votes, 1, keepdims=True))
        agreement = agreement + ops.sum(outputs * votes, -1, keepdims=True)
    return layers.Flatten()(outputs)


def _squash(vectors: Tensor) -> Tensor:
    """Keep the direction, and bring the length below 1."""
    square = ops.sum(ops.square(vectors), -1, keepdims=True)
    return vectors * ops.sqrt(square + 1e-7) / (1 + square)


POOLINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "joined": joined,
    "max": maximum,
    "attention": attention,
    "capsule": capsule,
}
