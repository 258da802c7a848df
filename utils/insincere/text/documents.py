"""Texts with their tokens, and long ones as overlapping windows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from insincere.storage.packing import digest
from insincere.text.tokens import Tokens, offsets_of, spans
from insincere.text.treebank import tokenise

CHUNK_ROWS = 100_000
KEY_ROWS = 10_000  # digested at a time, since that copies them


@dataclass(frozen=True, eq=False)
class Documents:
    """What every learner reads: each row as a text, and as tokens."""

    texts: list[str]
    tokens: Tokens

    @classmethod
    def of(cls, texts: list[str]) -> Self:
        return cls(texts, tokenise(texts))

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def key(self) -> str:
        """A digest, for the cache."""
        parts = (self.texts[start : start + KEY_ROWS] for start in range(0, len(self), KEY_ROWS))
        return digest(*parts, self.tokens.words, self.tokens.ids, self.tokens.offsets)

    @cached_property
    def chunks(self) -> list[Self]:
        """In parts, so that no table of all their words' vectors need be held."""
        parts = np.array_split(np.arange(len(self)), 1 + len(self) // CHUNK_ROWS)
        return [type(self)(self.texts, self.tokens)] if len(parts) == 1 else list(map(self.take, parts))

    def take(self, rows: np.ndarray) -> Self:
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return type(self)([self.texts[row] for row in rows.tolist()], self.tokens.take(rows))

    def cut(self, length: int) -> Self:
        """With at most `length` tokens a row. An encoder cuts the texts in its own word pieces."""
        return type(self)(self.texts, self.tokens.cut(length))

    def windows(self, length: int, window: int) -> tuple[Self, np.ndarray]:
        """With each row of more than `length` tokens replaced by windows that overlap by half.

        Returns:
            The new rows, and the place of each old row's first.
        """
        lengths, stride = self.tokens.lengths, max(1, window // 2)
        long = lengths > length
        if not long.any():
            return self, np.arange(len(self))
        counts = np.where(long, 1 - (window - lengths) // stride, 1)
        rows = np.repeat(np.arange(len(self)), counts)
        sizes = np.where(long, window, lengths)[rows]
        starts = np.minimum(stride * spans(0 * counts, counts), lengths[rows] - sizes)
        tokens = self.tokens.slices(self.tokens.offsets[rows] + starts, sizes)
        texts, places = [self.texts[row] for row in rows.tolist()], np.flatnonzero(long[rows])
        for place, words in zip(places.tolist(), tokens.take(places).lists(), strict=True):
            texts[place] = " ".join(words)
        return type(self)(texts, tokens), offsets_of(counts)[:-1]
