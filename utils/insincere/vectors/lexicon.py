"""A set of word vectors, and how any token gets its row from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from insincere.text.symbols import SYMBOLS
from insincere.text.tokens import Tokens
from insincere.vectors.backfill import WAYS, candidates, is_symbol, word_pieces

Spelling = Literal["words", "hashed digits", "pieces"]

MOST_PIECES = 2  # a word in more pieces than this has a vector, but little meaning in it


@dataclass
class Lexicon:
    origin: str
    spelling: Spelling
    words: list[str]
    matrix: np.ndarray  # (words, width), float16

    def lookup(self, tokens: Sequence[str]) -> np.ndarray:  # (tokens, width), float16
        table = np.zeros((len(tokens), self.matrix.shape[1]), np.float16)
        places, rows = [], []
        for place, token in enumerate(tokens):
            way, found = self._find(token)
            if len(found) == 1:
                places.append(place)
                rows.append(found[0])
            elif found:
                table[place] = self.matrix[found].mean(axis=0, dtype=np.float32) * len(found) ** 0.5
            elif way == "symbol":
                table[place] = self._mean_symbol
        table[places] = self.matrix[rows]
        return table

    def ways(self, tokens: Sequence[str]) -> np.ndarray:
        """How each token gets its vector, as an index into WAYS."""
        return np.array([WAYS.index(self._find(token)[0]) for token in tokens], np.int8)

    def word_kinds(self, tokens: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Which tokens are words (they open with a letter), and which of those are unknown."""
        is_word = np.array([token[0].isalpha() for token in tokens], bool)
        return is_word, is_word & np.isin(self.ways(tokens), [WAYS.index("symbol"), WAYS.index("unknown")])

    def mostly_unknown(self, tokens: Tokens) -> np.ndarray:
        is_word, is_unknown = self.word_kinds(tokens.words)
        return 2 * tokens.row_sums(is_unknown) > tokens.row_sums(is_word)

    def trimmed(self, tokens: Sequence[str], reserve: int) -> Self:
        """Only the first `reserve` rows, the symbols, and the rows that these tokens use."""
        if self.spelling == "pieces":
            return self  # any piece may spell a new word
        used = {row for token in tokens for row in self._find(token)[1]}
        rows = sorted({*range(min(reserve, len(self.words))), *self._symbol_rows, *used})
        return replace(self, words=[self.words[row] for row in rows], matrix=self.matrix[rows])

    def _find(self, token: str) -> tuple[str, list[int]]:
        for way, spelling in candidates(token, self.spelling == "hashed digits"):
            if (row := self._index.get(spelling)) is not None:
                return way, [row]
        if is_symbol(token):
            return "symbol", []
        pieces = word_pieces(token, self._index) if self.spelling == "pieces" else []
        way = "pieces" if 0 < len(pieces) <= MOST_PIECES else "unknown"
        return way, [self._index[piece] for piece in pieces]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _symbol_rows(self) -> list[int]:
        return [self._index[symbol] for symbol in SYMBOLS if symbol in self._index]

    @cached_property
    def _mean_symbol(self) -> np.ndarray:
        rows = self.matrix[self._symbol_rows]
        return rows.sum(axis=0, dtype=np.float32) / max(1, len(rows))
