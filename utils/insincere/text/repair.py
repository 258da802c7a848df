"""Undo changed spellings, so that a disguised word counts as the word that a reader sees in it.

Many real words are unknown, so a lone change must be all but certain. Several suspect words mark a
text as disguised, and then every likely change is made.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import filterfalse
from math import log
from typing import Self

from insincere.storage.model_folder import Files
from insincere.storage.packing import PicklesFieldsOnly
from insincere.text.characters import plain_text, restore_characters
from insincere.text.dictionary import RARE_WORD_COST, Dictionary, fit_letter_costs
from insincere.text.respelling import CERTAIN, DISGUISED, SUSPECT, Respeller

_ALNUM = r"[^\W_]"
_SEPARATED = re.compile(  # single letters, with common separators or with any one separator throughout
    rf"(?<!{_ALNUM})(?<!\w['\u2019*@$])(?<!\d\.){_ALNUM}"
    rf"(?:(?:[-._ ]{_ALNUM})+|([^\w'\u2019]{{1,3}}){_ALNUM}(?:\1{_ALNUM})+)(?![*@$]?{_ALNUM})"
)
_MAYBE_SPACED = re.compile(r" \w\W{1,3}\w\W{1,3}\w\b")  # far quicker to search for
_STRETCHED = re.compile(r"(.)\1\1")
_PASSAGE = re.compile(r".{1,1000}(?:\s|\Z)|.{1,1000}", re.DOTALL)  # a long text is judged part by part
_OPENING, _CLOSING = "\"'(\u2018\u201c", "\"')?!.,:;\u2019\u201d"


@dataclass(frozen=True)
class Speller(PicklesFieldsOnly):
    """Repairs texts with the words that a model knows."""

    words: list[str]  # sorted, in lower case
    costs: dict[str, float]  # negative log frequencies of the training words; the others count as rare
    capitalised: list[str]  # the training words that mostly open with a capital, in lower case
    letter_costs: dict[str, float]  # of letter n-grams, which tell a rare word from a disguised one

    @classmethod
    def fit(cls, word_counts: Mapping[str, int], known: Iterable[str]) -> Self:
        """Collect the words to which texts may be repaired.

        Args:
            word_counts: Cased tokens, with the number of training texts that hold each.
            known: The words that have a vector, in any order. There may be none.

        Returns:
            The fitted speller.
        """
        counts, capitals = Counter[str](), Counter[str]()
        for word, count in word_counts.items():
            counts[word.lower()] += count
            capitals[word.lower()] += count * word[:1].isupper()
        total = counts.total()
        costs = {word: round(min(log(total / n), RARE_WORD_COST), 2) for word, n in sorted(counts.items())}
        # Vector files hold disguises too, such as "sh1t" and "stuuupid".
        rare = {w.lower() for w in known if w.isalpha() and not (len(w) > 4 and _STRETCHED.search(w))}
        words = sorted(rare.union(costs))
        capitalised = [word for word in costs if 2 * capitals[word] > counts[word]]
        # The training words get weight, as they may be in another language than the vectors.
        sample = words + [*costs] * min(10, len(words) // (2 * len(costs) + 1))
        return cls(words, costs, capitalised, fit_letter_costs(filter(str.isalpha, sample)))

    def to_files(self) -> Files:
        tables = {"costs": self.costs, "capitalised": self.capitalised, "letter_costs": self.letter_costs}
        return {"speller.json": {"words": self.words} | tables}

    @classmethod
    def from_files(cls, files: Files) -> Self:
        saved = files["speller.json"]
        return cls(saved["words"], saved["costs"], saved["capitalised"], saved["letter_costs"])

    def repair(self, texts: Sequence[str]) -> list[str]:
        """Return each text with its disguises undone. No text's result depends on another text."""
        respell, known = self._respell, self._respellers[SUSPECT].dictionary.costs
        clean, repaired = {"a", "A", "I"}, list(texts)  # each distinct chunk is examined once
        for row, text in enumerate(repaired):
            for chunk in filterfalse(clean.__contains__, text.split(" ")):
                bare = chunk.lstrip(_OPENING).rstrip(_CLOSING)
                if bare.isalnum() and bare.isascii():
                    suspect = bare.lower() not in known and respell(bare, SUSPECT) != bare
                else:
                    changed = restore_characters(chunk) != chunk or respell(chunk, SUSPECT) != chunk
                    suspect = changed or bool(_SEPARATED.search(chunk))
                if suspect or (len(bare) == 1 and _MAYBE_SPACED.search(text)):
                    repaired[row] = _PASSAGE.sub(lambda passage: self._repair_text(passage[0]), text)
                    break
                if len(bare) != 1:  # a single letter may be one of several in another text
                    clean.add(chunk)
        return repaired

    def _repair_text(self, text: str) -> str:
        text, respell = plain_text(text), self._respell
        chunks = _SEPARATED.sub(self._respellers[CERTAIN].join, text).split(" ")
        changes = [fixed for chunk in chunks if (fixed := respell(chunk, SUSPECT)) != chunk]
        # Several words in one chunk, and each four separated letters, count as further changes.
        evidence = sum(1 + fixed.count(" ") // 4 for fixed in changes)
        evidence += sum(sum(map(str.isalpha, run[0])) // 4 for run in _SEPARATED.finditer(text))
        if not evidence:
            return " ".join(chunks)
        if evidence < max(2, len(chunks) / 10):
            return " ".join(respell(chunk, CERTAIN) for chunk in chunks)
        chunks = _SEPARATED.sub(self._respellers[DISGUISED].join, text).split(" ")
        return " ".join(respell(chunk, DISGUISED) for chunk in chunks)

    @cached_property
    def _respell(self) -> Callable[[str, float], str]:
        """A chunk with the changes that gain at least so much. It remembers recent chunks."""
        return lru_cache(1 << 15)(lambda chunk, least_gain: self._respellers[least_gain].respell(chunk))

    @cached_property
    def _respellers(self) -> dict[float, Respeller]:
        costs = dict.fromkeys(self.words, RARE_WORD_COST) | self.costs
        dictionary = Dictionary(self.words, costs, self.letter_costs)
        capitalised = frozenset(self.capitalised)
        return {gain: Respeller(dictionary, capitalised, gain) for gain in (CERTAIN, SUSPECT, DISGUISED)}
