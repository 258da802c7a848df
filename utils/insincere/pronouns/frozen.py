"""The 33rd place's first step: a small head on a frozen encoder's vectors."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from insincere.ensemble.member import Epoch
from insincere.ensemble.splits import Fold
from insincere.pronouns.recipes import Frozen


@dataclass
class Head:
    spec: Frozen
    weights: dict[str, np.ndarray]

    def __post_init__(self) -> None:
        self._network: Any = None

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        from insincere.encoders.backend import as_state, seeded
        from insincere.pronouns import heads

        if self._network is None:
            with seeded(0):  # a new module draws from the generator that jobs rely on
                network = heads.build(self.spec, vectors)
            network.load_state_dict(as_state(self.weights))
            self._network = network
        return heads.probabilities(self._network, vectors)


@dataclass
class HeadOutcome:
    head: Head
    held_out: np.ndarray  # (rows, classes)
    history: list[Epoch]
    seconds: float = 0


@dataclass(frozen=True)
class HeadJob:
    alone: ClassVar[bool] = True

    spec: Frozen
    seed: int
    vectors: np.ndarray
    labels: np.ndarray
    fold: Fold

    def run(self) -> HeadOutcome:
        from insincere.encoders.backend import seeded, weights_of
        from insincere.pronouns import heads

        rows, watched = (
            (self.vectors[part], self.labels[part]) for part in (self.fold.train, self.fold.held_out)
        )
        with seeded(self.seed):
            network = heads.build(self.spec, self.vectors)
            history = heads.train(network, self.spec, rows, watched)
        head = Head(self.spec, weights_of(network))
        return HeadOutcome(head, head.probabilities(watched[0]), history)
