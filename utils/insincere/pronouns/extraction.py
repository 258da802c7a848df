"""What a frozen encoder makes of the three mentions: their vectors, and the attention between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from insincere.encoders.pretrained import Encoder
from insincere.errors import InputError, quoted
from insincere.pronouns.passages import Passage
from insincere.pronouns.recipes import Frozen


@dataclass
class States:
    """The second axis holds the pronoun, A and B."""

    layers: list[int]
    vectors: np.ndarray  # (rows, 3, layers, width)
    attention: np.ndarray  # (rows, 3, every layer up to the highest, links)
    seconds: float = 0

    def read_by(self, spec: Frozen) -> np.ndarray:  # (rows, 3, features)
        if spec.body == "attention":
            chosen = self.attention[:, :, : self.attention.shape[2] + max(spec.layers) - max(self.layers)]
        else:
            chosen = self.vectors[:, :, [self.layers.index(layer) for layer in spec.layers]]
        return chosen.reshape(len(chosen), 3, -1)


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
        from insincere.encoders.loops import read
        from insincere.pronouns.probe import probe

        texts = [passage.text for passage in passages]
        edges = np.array([[(m.offset, m.end - 1) for m in passage.mentions] for passage in passages])
        pieces = self.encoder.split(texts, self.length, edges.reshape(len(texts), -1))
        from_top = [layer - max(self.layers) - 1 for layer in self.layers]
        look = partial(probe, self._network, from_top, half)
        vectors, attention = read(look, pieces, "reading the passages")
        return States(self.layers, vectors, attention)

    @cached_property
    def _network(self) -> Any:
        network = self.encoder.network()
        network.set_attn_implementation("eager")  # the fused kind keeps its weights to itself
        return network


@dataclass(frozen=True)
class ExtractionJob:
    alone: ClassVar[bool] = True

    extractor: Extractor
    passages: Sequence[Passage]
    half: bool

    def run(self) -> States:
        return self.extractor(self.passages, self.half)
