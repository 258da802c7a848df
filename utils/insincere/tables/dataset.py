"""Rows of text with their targets: what is trained on, validated on and scored."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from hashlib import blake2b
from itertools import chain
from numbers import Number
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from insincere.errors import InputError
from insincere.tables.cells import LONGEST_CELL, TOO_LONG, as_cell, is_missing

# Saved models hold hashes, so these are spelt out and must never change.
BLANK_BYTES = bytes([*range(33), 127])
LOWER = bytes(range(256)).lower()
BLANK = re.compile(
    "[\x80-\xa0\xad\u034f\u061c\u1680\u180e\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3000\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e007f]"
)
APOSTROPHE = re.compile("[\u2018\u2019\u02bc]")


@dataclass(frozen=True)
class Dataset:
    """One split's rows. Rows of one group are never parted by a split or a bootstrap."""

    ids: list[str]
    texts: list[str]
    targets: np.ndarray  # (n, k) float32, from 0 to 1, or NaN where a label is missing; k may be 0
    weights: np.ndarray  # (n,)
    hashes: np.ndarray  # (n,) uint64, equal for the copies of a text
    groups: np.ndarray  # (n,) uint64
    folds: np.ndarray  # (n,) the name of the fold that the user gave each row, or ""

    @classmethod
    def of(
        cls, texts: Iterable[str], targets: ArrayLike | None = None, ids: Iterable[str] | None = None
    ) -> Self:
        """Rows of weight 1, in which the copies of a text form a group.

        Args:
            texts: One for each row.
            targets: Of shape (n,) or (n, k); none for unlabelled rows.
            ids: By default "1", "2" and so on.

        Raises:
            InputError: If the lengths differ.
        """
        texts = list(texts)
        ids = list(map(str, range(1, len(texts) + 1)) if ids is None else ids)
        matrix = np.asarray(np.zeros((len(texts), 0)) if targets is None else targets, np.float32)
        for name, count in ("labels", len(matrix)), ("ids", len(ids)):
            if count != len(texts):
                raise InputError(f"There are {len(texts):,} texts and {count:,} {name}.")
        matrix = matrix[:, None] if matrix.ndim == 1 else matrix
        hashes = text_hashes(texts)
        return cls(
            ids, texts, matrix, np.ones(len(texts), np.float32), hashes, hashes, np.full(len(texts), "")
        )

    @classmethod
    def concatenate(cls, parts: Iterable["Dataset"]) -> Self:
        """The rows of all parts, in order. Those that have rows must have the same number of targets."""
        parts = list(parts)
        parts = [part for part in parts if len(part)] or parts[:1] or [cls.of([])]
        return cls(
            list(chain.from_iterable(part.ids for part in parts)),
            list(chain.from_iterable(part.texts for part in parts)),
            *(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(cls)[2:]),
        )

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: np.ndarray | Sequence[int] | slice) -> Self:
        """The rows that these positions, this mask or this slice select."""
        chosen = np.arange(len(self))[rows if isinstance(rows, np.ndarray | slice) else list(rows)]
        positions = chosen.tolist()
        ids, texts = [self.ids[row] for row in positions], [self.texts[row] for row in positions]
        return type(self)(ids, texts, *(getattr(self, one.name)[chosen] for one in fields(self)[2:]))

    def grouped_by(self, names: Sequence[str]) -> Self:
        """With a group for each name, such as an author's. A row with no name keeps its own."""
        named = np.fromiter(map(bool, names), bool, len(names))
        # In hexadecimal, since names that differ only in case or spacing are not the same.
        return replace(
            self, groups=np.where(named, text_hashes(name.encode().hex() for name in names), self.groups)
        )

    def updated_by(self, later: "Dataset") -> "Dataset":
        """These rows and later ones, whose labels replace those of the same texts here."""
        new_classes = later.targets.shape[1] - self.targets.shape[1]
        targets = np.pad(self.targets, [(0, 0), (0, new_classes)])
        order = np.argsort(self.hashes, kind="stable")
        earlier = order[np.minimum(np.searchsorted(self.hashes[order], later.hashes), len(self) - 1)]
        still_holds = np.isnan(later.targets) & (self.hashes[earlier] == later.hashes)[:, None]
        later = replace(later, targets=np.where(still_holds, targets[earlier], later.targets))
        kept = replace(self, targets=targets).take(~np.isin(self.hashes, later.hashes))
        return self.concatenate([kept, later])

    def without_weightless(self) -> Self:
        """A row of weight 0 is as good as absent."""
        return self if self.weights.all() else self.take(self.weights > 0)

    def drawn_by_weight(self) -> np.ndarray:
        """As many positions as there are rows, each about as often as its weight says.

        A fit to those rows heeds the weights. Their groups keep repeats from passing for evidence.
        """
        if not len(self) or not np.ptp(self.weights):
            return np.arange(len(self))
        order = np.random.default_rng(0).permutation(len(self))  # a pattern in the rows could bias the draw
        ends = np.cumsum(self.weights[order] / self.weights.mean())
        return np.sort(order[np.searchsorted(ends, np.arange(len(self)) + 0.5)])

    @property
    def has_shares(self) -> bool:
        """Whether some target lies between 0 and 1."""
        return bool(np.any((self.targets > 0) & (self.targets < 1)))

    @property
    def labels(self) -> np.ndarray:
        """1 for each row that has any positive target, and else 0: (n,) int8."""
        return np.array((self.targets >= 0.5).any(axis=1), np.int8)

    @property
    def is_labelled(self) -> np.ndarray:
        return ~np.isnan(self.targets).all(axis=1)

    @property
    def strata(self) -> np.ndarray:
        """For splits: each row's rarest positive target, counted from the commonest's 1, or else 0."""
        positive = self.targets >= 0.5
        ranks = 1 + np.argsort(np.argsort(-positive.sum(axis=0), kind="stable"))
        return (positive * ranks).max(axis=1, initial=0)


def text_hashes(texts: Iterable[str]) -> np.ndarray:
    """Hash texts so that copies are equal, in every process and release.

    Args:
        texts: Letter case, white space, Unicode composition, curly apostrophes and invisible
            characters make no difference.

    Returns:
        An array of (n,) uint64.
    """
    digests, fresh = bytearray(), blake2b(digest_size=8).copy  # a copy is made faster than a new one
    for text in texts:
        digest = fresh()
        digest.update((text.encode() if text.isascii() else _folded(text)).translate(LOWER, BLANK_BYTES))
        digests += digest.digest()
    return np.frombuffer(digests, "<u8").astype(np.uint64)


def _folded(text: str) -> bytes:
    visible = unicodedata.normalize("NFD", BLANK.sub("", text))
    return APOSTROPHE.sub("'", unicodedata.normalize("NFD", visible.casefold())).encode(errors="replace")


def as_texts(values: Iterable[Any]) -> list[str]:
    """A Python caller's values as texts.

    Args:
        values: Strings. None and NaN count as empty, and numbers as a CSV file would hold them.

    Raises:
        InputError: Naming the row, from 1, of any other value or of a text that is too long.
    """
    if isinstance(values, str | bytes):
        raise InputError("Expected a list, series or column of texts; put a lone text in a list.")
    texts = []
    for row, value in enumerate(values, 1):
        if not isinstance(value, str | bytes | Number | np.bool_) and not is_missing(value):
            raise InputError(f"Row {row:,} is of type {type(value).__name__}; expected a text.")
        texts.append(str(as_cell(value)))
        if len(texts[-1]) > LONGEST_CELL:
            raise InputError(f"Row {row:,}: {TOO_LONG}.")
    return texts
