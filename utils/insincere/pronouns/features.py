"""What the stacker knows of a passage besides the heads' opinions."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from insincere.pronouns.passages import Mention, Passage

PRONOUNS = ("he", "him", "his", "she", "her", "hers")
CATEGORY = 0  # the pronoun's column


def features(passages: Sequence[Passage]) -> np.ndarray:
    return np.array(
        [_of_passage(one) + _of_name(one, one.a) + _of_name(one, one.b) for one in passages], float
    )


def _of_passage(passage: Passage) -> list[float]:
    pronoun, words = passage.pronoun.words.lower(), passage.text.split()
    return [
        PRONOUNS.index(pronoun) if pronoun in PRONOUNS else len(PRONOUNS),
        len(words),
        len(set(words)),
        len(passage.text),
        sum(word.lower() in ENGLISH_STOP_WORDS for word in words),
        sum(word.isupper() for word in words),
    ]


def _of_name(passage: Passage, name: Mention) -> list[float]:
    """Its distance before the pronoun in characters and in words, and how much of it is in the URL."""
    distance = passage.pronoun.offset - name.offset
    between = passage.text[slice(*sorted([name.offset, passage.pronoun.offset]))]
    in_url = [word in _words(unquote(passage.url.rpartition("/")[2])) for word in _words(name.words)]
    return [distance, np.sign(distance) * len(between.split()), sum(in_url) / max(1, len(in_url))]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
