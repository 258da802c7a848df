"""The three mentions' vectors, from inner layers of a frozen encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from insincere.encoders.pieces import Pieces
from insincere.encoders.pretrained import Encoder
from insincere.errors import InputError, quoted
from insincere.pronouns.passages import Passage, pieces_of


@dataclass
class States:
    layers: list[int]
    vectors: np.ndarray  # (rows, 3, layers, width): the pronoun's, A's and B's
    seconds: float = 0

    def at(self, layers: Sequence[int]) -> np.ndarray:
        return self.vectors[:, :, [self.layers.index(layer) for layer in layers]]


@dataclass
class Extractor:
    encoder: Encoder  # up to the highest layer that is read
    layers: list[int]  # counted from the top of the whole encoder
    length: int

    @classmethod
    def of(cls, name: str, encoder: Encoder, layers: list[int], length: int) -> Self:
        if -min(layers) > encoder.depth:
            raise InputError(
                f"The encoder {quoted(name)} has {encoder.depth} layers, so none is {min(layers)}."
            )
        return cls(encoder.shortened(encoder.depth + max(layers) + 1), layers, length)

    def __call__(self, passages: Sequence[Passage], half: bool = False) -> States:
        from insincere.encoders.backend import Tensor, tensor, torch
        from insincere.encoders.heads import at_marks
        from insincere.encoders.loops import encoded, read

        def vectors(batch: Pieces) -> Tensor:
            states = encoded(self._network, batch, half, every_layer=True)[0].hidden_states
            chosen = (states[layer - max(self.layers) - 1] for layer in self.layers)
            return torch.stack([at_marks(layer, tensor(batch.marks)) for layer in chosen], 2).float()

        pieces = pieces_of(passages, self.encoder, self.length, whole_sentences=False)
        return States(self.layers, read(vectors, pieces, "reading the passages"))

    @cached_property
    def _network(self) -> Any:
        return self.encoder.network()


@dataclass(frozen=True)
class ExtractionJob:
    alone: ClassVar[bool] = True

    extractor: Extractor
    passages: Sequence[Passage]
    half: bool

    def run(self) -> States:
        return self.extractor(self.passages, self.half)
