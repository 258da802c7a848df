"""A set of word vectors, and how any token gets its row from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, repeat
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
        rows = self._exact_rows(tokens)
        table = np.zeros((len(tokens), self.matrix.shape[1]), np.float16)
        for place in np.flatnonzero(rows < 0).tolist():
            way, found = self._find(tokens[place])
            if len(found) == 1:
                rows[place] = found[0]
            elif found:
                table[place] = self.matrix[found].mean(axis=0, dtype=np.float32) * len(found) ** 0.5
            elif way == "symbol":
                table[place] = self._mean_symbol
        table[rows >= 0] = self.matrix[rows[rows >= 0]]
        return table

    def ways(self, tokens: Sequence[str]) -> np.ndarray:
        """How each token gets its vector, as an index into WAYS."""
        ways = np.full(len(tokens), WAYS.index("exact"), np.int8)
        for place in np.flatnonzero(self._exact_rows(tokens) < 0).tolist():
            ways[place] = WAYS.index(self._find(tokens[place])[0])
        return ways

    def word_kinds(self, tokens: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Which tokens are words (they open with a letter), and which of those are unknown."""
        is_word = np.array([token[0].isalpha() for token in tokens], bool)
        return is_word, is_word & np.isin(self.ways(tokens), [WAYS.index("symbol"), WAYS.index("unknown")])

    def mostly_unknown(self, tokens: Tokens) -> np.ndarray:
        is_word, is_unknown = self.word_kinds(tokens.words)
        return 2 * tokens.row_sums(is_unknown) > tokens.row_sums(is_word)

    def trimmed(self, tokens: Sequence[str], reserve: int, most_rows: int | None = None) -> Self:
        """Only the symbols, the first `reserve` rows and those that these tokens use, in that priority."""
        if self.spelling == "pieces":
            return self  # any piece may spell a new word
        pairs = zip(tokens, self._exact_rows(tokens).tolist(), strict=True)
        used = chain.from_iterable([row] if row >= 0 else self._find(token)[1] for token, row in pairs)
        wanted = dict.fromkeys(chain(self._symbol_rows, range(min(reserve, len(self.words))), used))
        rows = sorted(islice(wanted, most_rows))
        return replace(self, words=[self.words[row] for row in rows], matrix=self.matrix[rows])

    def _exact_rows(self, tokens: Sequence[str]) -> np.ndarray:
        """Most tokens need no backfill, and are found at C's speed. The others get -1."""
        return np.fromiter(map(self._index.get, tokens, repeat(-1)), np.int64, len(tokens))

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
