"""How much of the training text a lexicon knows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from insincere.text.tokens import Tokens
from insincere.vectors.backfill import WAYS
from insincere.vectors.lexicon import Lexicon


@dataclass(frozen=True)
class Coverage:
    origin: str
    known: float  # of the running words, leaving out symbols and numbers
    by_way: dict[str, float]  # shares of the distinct tokens
    unknown: list[tuple[str, int]]  # the commonest words without a vector

    @classmethod
    def of(cls, lexicon: Lexicon, tokens: Tokens) -> Self:
        is_word, is_unknown = lexicon.word_kinds(tokens.words)
        counts, commonest = tokens.counts, tokens.commonest(None)
        ways = np.bincount(lexicon.ways(tokens.words), minlength=len(WAYS)) / max(1, len(counts))
        return cls(
            lexicon.origin,
            float(1 - counts[is_unknown].sum() / max(1, counts[is_word].sum())),
            dict(zip(WAYS, ways.tolist(), strict=True)),
            [(tokens.words[word], int(counts[word])) for word in commonest[is_unknown[commonest]][:20]],
        )
