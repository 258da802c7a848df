"""Split texts into words in any script, losing nothing, so that a word can be found and replaced."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# No space marks a word's end in these scripts, so each character counts as a word. Korean has spaces,
# but joins particles to its nouns.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\x{30fc}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
WORD = rf"[\s\pZ]*(?:[^\pP\pS\pZ\pC{UNSPACED}]+|[^\s\pZ])[\s\pZ]*"
SEPARATOR = "\0"


@dataclass(frozen=True)
class Words:
    """The words and punctuation marks of many texts, end to end.

    An empty word closes each text, so that no run of words spans two texts.
    """

    spellings: pa.Array  # (words,) as written, with their spaces
    ids: np.ndarray  # (words,) into `vocabulary`
    vocabulary: list[str]  # case-folded, without spaces
    offsets: np.ndarray  # (texts + 1,) where each text starts

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """Split the texts."""
        column = pc.replace_substring(pa.array(texts, pa.large_string()), SEPARATOR, " ")
        split = pc.split_pattern(pc.replace_substring_regex(column, WORD, rf"\0{SEPARATOR}"), SEPARATOR)
        spellings = split.flatten()
        written = pc.dictionary_encode(spellings)
        folded = [word.strip().casefold() for word in written.dictionary.to_pylist()]
        distinct = pc.dictionary_encode(pa.array(folded, pa.large_string()))
        ids = distinct.indices.to_numpy()[written.indices.to_numpy()]
        return cls(spellings, ids, distinct.dictionary.to_pylist(), split.offsets.to_numpy())

    @property
    def rows(self) -> np.ndarray:
        """Each word's text, by number."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @property
    def alphabetic(self) -> np.ndarray:
        """Which words start with a letter."""
        return np.array([word[:1].isalpha() for word in self.vocabulary], bool)[self.ids]

    def folded(self, start: int, stop: int) -> tuple[str, ...]:
        """The words from `start` up to `stop`, case-folded."""
        return tuple(self.vocabulary[word] for word in self.ids[start:stop].tolist())

    def written(self, start: int, stop: int) -> str:
        """The words from `start` up to `stop`, as the text has them."""
        return "".join(self.spellings[start:stop].to_pylist())

    def replaced(self, place: int, new: str) -> str:
        """The text that holds the word at `place`, with `new` for that word."""
        row = np.searchsorted(self.offsets, place, "right") - 1
        old = self.written(place, place + 1)
        before = self.written(self.offsets[row], place)
        after = self.written(place + 1, self.offsets[row + 1])
        return before + old.replace(old.strip(), new) + after
