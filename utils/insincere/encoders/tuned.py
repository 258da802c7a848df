"""A fine-tuned encoder and its head, as plain values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from insincere.encoders.pieces import Pieces
from insincere.encoders.pretrained import Encoder
from insincere.recipes import Tuning

if TYPE_CHECKING:
    from insincere.encoders.loops import Network

Head = Literal["mean", "product"]


@dataclass
class Tuned:
    encoder: Encoder
    head: Head
    head_weights: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls, spec: Tuning, encoder: Encoder, head: Head, pieces: Pieces, labels: np.ndarray, seed: int
    ) -> tuple[Self, list[float]]:
        from insincere.encoders.backend import seeded, weights_of
        from insincere.encoders.loops import Network, fine_tune

        encoder = encoder.shortened(min(spec.depth or encoder.depth, encoder.depth))
        with seeded(seed):
            network = Network(encoder, head)
            losses = fine_tune(network, spec, pieces, labels, seed)
        return cls(replace(encoder, weights=weights_of(network.body)), head, weights_of(network.head)), losses

    def probabilities(self, pieces: Pieces, name: str) -> np.ndarray:  # (rows, classes)
        from insincere.encoders.loops import read

        return read(lambda batch: [self._network(batch).softmax(1)], pieces, f"{name}: scoring")[0]

    @cached_property
    def _network(self) -> "Network":
        from insincere.encoders.backend import as_state
        from insincere.encoders.loops import Network

        network = Network(self.encoder, self.head)
        network.head.load_state_dict(as_state(self.head_weights))
        return network.eval()
