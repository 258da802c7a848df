"""A set of word vectors, and how any token gets its row from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, islice, repeat
from typing import Literal, Self

import numpy as np

from insincere.storage.model_folder import Files
from insincere.storage.packing import PicklesFieldsOnly, digest
from insincere.text.symbols import SYMBOLS
from insincere.text.tokens import Tokens
from insincere.vectors.backfill import STEPS, candidates, is_symbol, word_pieces

ROWS_AT_ONCE = 20_000  # are widened to float32, which for a large table would take more than the table
MOST_PIECES = 2  # a word in more pieces than this has a vector, but little meaning in it


@dataclass(frozen=True)
class Coverage:
    """How much of some texts a set of vectors knows."""

    origin: str
    known: float  # of the running words, leaving out symbols and numbers
    by_step: dict[str, float]  # the share of the distinct tokens that each step of the backfill found


@dataclass(eq=False)
class WordVectors(PicklesFieldsOnly):
    origin: str
    spelling: Literal["words", "hashed digits", "pieces"]
    words: list[str]
    matrix: np.ndarray  # (words, width): float16, or int8 if there are scales
    scales: np.ndarray | None = None  # (words, 1), float32

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def key(self) -> str:
        """A digest, for the cache."""
        return digest(self.spelling, self.words, self.matrix, self.scales)

    def to_files(self) -> Files:
        about = {"origin": self.origin, "spelling": self.spelling, "words": self.words}
        files = {"words.json": about, "vectors.npy": self.matrix}
        return files if self.scales is None else files | {"scales.npy": self.scales}

    @classmethod
    def from_files(cls, files: Files) -> Self:
        about = files["words.json"]
        return cls(
            about["origin"], about["spelling"], about["words"], files["vectors.npy"], files.get("scales.npy")
        )

    def lookup(self, tokens: Sequence[str]) -> np.ndarray:
        """Each token's vector, by backfill if need be, else zeros: (tokens, width), float16."""
        return self.embedding_matrix(tokens)[1:]

    def embedding_matrix(self, tokens: Sequence[str]) -> np.ndarray:
        """As `lookup`, after a row of zeros for padding."""
        rows, matrix = self._exact_rows(tokens), np.zeros((1 + len(tokens), self.width), np.float16)
        table = matrix[1:]
        for place in np.flatnonzero(rows < 0).tolist():
            step, found = self._find(tokens[place])
            if len(found) == 1:
                rows[place] = found[0]
            elif found:
                table[place] = self._vectors(found).mean(axis=0, dtype=np.float32) * len(found) ** 0.5
            elif step == "symbol":
                table[place] = self._mean_symbol
        for places in np.array_split(np.flatnonzero(rows >= 0), 1 + len(rows) // ROWS_AT_ONCE):
            table[places] = self._vectors(rows[places])
        return matrix

    def backfill(self, token: str) -> tuple[str, str]:
        """The step of the backfill that finds a token's vector, and the spelling that it finds."""
        step, rows = self._find(token)
        return step, " ".join(self.words[row] for row in rows)

    def coverage(self, tokens: Tokens) -> Coverage:
        counts, steps = tokens.counts, self._steps(tokens.words)
        is_word, is_unknown = _word_kinds(tokens.words, steps)
        shares = np.bincount(steps, minlength=len(STEPS)) / max(1, len(steps))
        known = 1 - counts[is_unknown].sum() / max(1, counts[is_word].sum())
        return Coverage(self.origin, float(known), dict(zip(STEPS, shares.tolist(), strict=True)))

    def mostly_unknown(self, tokens: Tokens) -> np.ndarray:
        """Which rows lack a vector for more than half of their words."""
        words, unknown = self.word_counts(tokens)
        return 2 * unknown > words

    def word_counts(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """How many words each row has, and how many of them lack a vector."""
        is_word, is_unknown = _word_kinds(tokens.words, self._steps(tokens.words))
        return tokens.row_sums(is_word), tokens.row_sums(is_unknown)

    def trimmed(self, tokens: Sequence[str], reserve: int, most_rows: int | None = None) -> Self:
        """Only the symbols, the first `reserve` rows and those that these tokens use, in that priority."""
        if self.spelling == "pieces":
            return self  # any piece may spell a new word
        pairs = zip(tokens, self._exact_rows(tokens).tolist(), strict=True)
        used = chain.from_iterable([row] if row >= 0 else self._find(token)[1] for token, row in pairs)
        wanted = dict.fromkeys(chain(self._symbol_rows, range(min(reserve, len(self.words))), used))
        rows = sorted(islice(wanted, most_rows))
        return replace(self, words=[self.words[row] for row in rows], matrix=self._vectors(rows), scales=None)

    def quantised(self) -> Self:
        """In int8 with a scale for each word, which halves a model's size. Training sees these too."""
        scales = np.maximum(np.abs(self.matrix).max(axis=1, keepdims=True).astype(np.float32), 1e-9) / 127
        return replace(self, matrix=np.rint(self.matrix / scales).astype(np.int8), scales=scales)

    def _vectors(self, rows: np.ndarray | list[int]) -> np.ndarray:
        return self.matrix[rows] if self.scales is None else self.matrix[rows] * self.scales[rows]

    def _steps(self, tokens: Sequence[str]) -> np.ndarray:
        steps = np.full(len(tokens), STEPS.index("exact"), np.int8)
        for place in np.flatnonzero(self._exact_rows(tokens) < 0).tolist():
            steps[place] = STEPS.index(self._find(tokens[place])[0])
        return steps

    def _exact_rows(self, tokens: Sequence[str]) -> np.ndarray:
        """Most tokens need no backfill, and are found at C's speed. The others get -1."""
        return np.fromiter(map(self._index.get, tokens, repeat(-1)), np.int64, len(tokens))

    @cached_property
    def _find(self) -> Callable[[str], tuple[str, list[int]]]:
        """Remembers recent tokens, since the gate and every member ask about the same ones."""
        return lru_cache(1 << 16)(self._search)

    def _search(self, token: str) -> tuple[str, list[int]]:
        for step, spelling in candidates(token, self.spelling == "hashed digits"):
            if (row := self._index.get(spelling)) is not None:
                return step, [row]
        if is_symbol(token):
            return "symbol", []
        pieces = word_pieces(token, self._index) if self.spelling == "pieces" else []
        step = "pieces" if 0 < len(pieces) <= MOST_PIECES else "unknown"
        return step, [self._index[piece] for piece in pieces]

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def _symbol_rows(self) -> list[int]:
        return [self._index[symbol] for symbol in SYMBOLS if symbol in self._index]

    @cached_property
    def _mean_symbol(self) -> np.ndarray:
        rows = self._vectors(self._symbol_rows)
        return rows.sum(axis=0, dtype=np.float32) / max(1, len(rows))


def _word_kinds(tokens: Sequence[str], steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which tokens are words (they open with a letter), and which of those are unknown."""
    is_word = np.array([token[0].isalpha() for token in tokens], bool)
    return is_word, is_word & ((steps == STEPS.index("symbol")) | (steps == STEPS.index("unknown")))
