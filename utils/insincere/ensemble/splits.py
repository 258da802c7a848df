"""Which rows train and which are held out. Copies of a text always stay on one side."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from insincere.errors import InputError
from insincere.text.tokens import Tokens

SPLIT_SEED = 2019  # not the run's seed, so that runs can be compared row by row
MOST_HELD_OUT = 50_000
FEWEST_HELD_OUT = 30  # of the rarer class; with fewer, folds validate on every row instead
AUTOMATIC_FOLDS = 3
FEWEST_TO_LEARN = 10


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    held_out: np.ndarray


def copy_groups(tokens: Tokens) -> np.ndarray:
    """For each row, the first row with the same tokens, whatever their case."""
    hashes = _hashes([word.casefold() for word in tokens.words])[tokens.ids]
    places = np.arange(len(hashes)) - np.repeat(tokens.offsets[:-1], tokens.lengths)
    hashes *= _hashes([str(place) for place in range(tokens.lengths.max())])[places] | np.uint64(1)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])  # wraps around, as it may
    _, firsts, groups = np.unique(np.diff(totals[tokens.offsets]), return_index=True, return_inverse=True)
    return firsts[groups]


def distinct_by_class(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How many distinct texts each class has."""
    return np.bincount(labels[np.unique(groups)], minlength=2)


def check_enough(labels: np.ndarray, groups: np.ndarray, folds: int | None = None) -> None:
    negatives, positives = distinct_by_class(labels, groups)
    if min(negatives, positives) < (needed := max(FEWEST_TO_LEARN, folds or 0)):
        raise InputError(
            f"The training rows hold {positives:,} distinct positive texts and {negatives:,} negative "
            f"ones; learning and validating need at least {needed} of each. Label more rows."
        )


def split(labels: np.ndarray, groups: np.ndarray, holdout: float, folds: int | None) -> list[Fold]:
    """A stratified hold-out, or folds if they are asked for or the hold-out would be too small."""
    firsts = np.unique(groups)
    if not folds and distinct_by_class(labels, groups).min() * holdout < FEWEST_HELD_OUT:
        folds = AUTOMATIC_FOLDS if holdout else None
    if folds:
        splitter = StratifiedKFold(folds, shuffle=True, random_state=SPLIT_SEED)
        # It would warn of a class that is rarer than the folds.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            parts = [firsts[part] for _, part in splitter.split(firsts, labels[firsts])]
    elif holdout:
        size = min(round(holdout * len(firsts)), MOST_HELD_OUT)
        _, part = train_test_split(firsts, test_size=size, stratify=labels[firsts], random_state=SPLIT_SEED)
        parts = [part]
    else:
        parts = [firsts[:0]]
    masks = [np.isin(groups, part) for part in parts]
    return [Fold(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]


def split_at(boundary: int, groups: np.ndarray) -> Fold:
    """Hold out the rows from `boundary` on, and leave their copies out of training."""
    copies = np.isin(groups[:boundary], groups[boundary:])
    return Fold(np.flatnonzero(~copies), np.arange(boundary, len(groups)))


def inner_folds(labels: np.ndarray, count: int = 5) -> list[Fold]:
    """Parts of the held-out rows, each to be judged by what was fitted on the others."""
    parts = np.empty(len(labels), int)
    parts[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % count
    return [Fold(np.flatnonzero(parts != n), np.flatnonzero(parts == n)) for n in np.unique(parts)]


def _hashes(words: Sequence[str]) -> np.ndarray:
    digests = (hashlib.blake2b(word.encode(), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(digests), "<u8")
