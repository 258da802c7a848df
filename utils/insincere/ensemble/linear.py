"""Logistic regression on the TF-IDF of words and word pairs, and on the mean word vector."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from insincere.ensemble.member import Examples
from insincere.progress import check_time
from insincere.recipes import Linear
from insincere.text.tokens import Tokens
from insincere.vectors.lexicon import Lexicon

BUCKETS = 1 << 22
STEPS = 60


@dataclass
class LinearMember:
    spec: Linear
    buckets: np.ndarray  # the hashes of the terms that training saw more than once
    idf: np.ndarray
    weights: np.ndarray  # one a term, then one a vector dimension, then the bias

    @classmethod
    def fit(cls, spec: Linear, examples: Examples, lexicon: Lexicon) -> Self:
        tokens, labels = examples.tokens, examples.labels
        present = _terms(tokens)
        rows_with = np.bincount(present.indices, minlength=BUCKETS)
        buckets = np.flatnonzero(rows_with > 1).astype(np.int32)
        idf = (1 + np.log(len(tokens) / rows_with[buckets])).astype(np.float32)
        member = cls(spec, buckets, idf, np.zeros(0))
        terms, means = member._tfidf(present), _means(tokens)
        del present
        table = lexicon.lookup(tokens.words).astype(np.float32)

        def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
            check_time()
            logits = _logits(weights.astype(np.float32), terms, means, table)
            errors = (expit(logits) - labels).astype(np.float32)
            gradient = np.r_[errors @ terms, (errors @ means) @ table, errors.sum()]
            shrunk = np.r_[weights[:-1], 0] * spec.penalty
            loss = np.sum(np.logaddexp(0, logits) - labels * logits, dtype=np.float64)
            return float(loss + np.sum(shrunk * weights) / 2), gradient + shrunk

        start = np.r_[np.zeros(len(buckets) + table.shape[1]), examples.prior]
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
        member.weights = best.x.astype(np.float32)
        return member

    def score(self, tokens: Tokens, lexicon: Lexicon) -> np.ndarray:
        terms = self._tfidf(_terms(tokens))
        return expit(
            _logits(self.weights, terms, _means(tokens), lexicon.lookup(tokens.words).astype(np.float32))
        )

    def _tfidf(self, present: sparse.csr_array) -> sparse.csr_array:
        columns = self._columns[present.indices]
        layout = np.r_[self.idf, np.float32(0)][columns], columns, present.indptr.copy()
        terms = sparse.csr_array(layout, shape=(present.shape[0], len(self.buckets)))
        terms.eliminate_zeros()  # the unknown terms
        terms.data /= np.repeat(np.sqrt(terms.power(2).sum(axis=1)), np.diff(terms.indptr))
        return terms

    @cached_property
    def _columns(self) -> np.ndarray:
        """Each hash's place among the buckets, or -1."""
        columns = np.full(BUCKETS, -1, np.int32)
        columns[self.buckets] = np.arange(len(self.buckets))
        return columns


def _logits(
    weights: np.ndarray, terms: sparse.csr_array, means: sparse.csr_array, table: np.ndarray
) -> np.ndarray:
    """Scoring each word first spares holding a mean vector for every row."""
    split = terms.shape[1]
    return terms @ weights[:split] + means @ (table @ weights[split:-1]) + weights[-1]


def _terms(tokens: Tokens) -> sparse.csr_array:
    """Which words and pairs of words each row holds, hashed: (rows, BUCKETS)."""
    words = np.array([zlib.crc32(word.lower().encode()) for word in tokens.words], np.uint32)[tokens.ids]
    before = np.roll(words, 1)
    before[tokens.offsets[:-1][tokens.lengths > 0]] = 1  # a row's first word follows no other
    hashes = np.column_stack([words, before * np.uint32(1_000_003) + words]).ravel() % BUCKETS
    layout = np.ones(len(hashes), bool), hashes.view(np.int32), 2 * tokens.offsets.astype(np.int32)
    present = sparse.csr_array(layout, shape=(len(tokens), BUCKETS))
    present.sum_duplicates()
    return present


def _means(tokens: Tokens) -> sparse.csr_array:
    """Times a table of word vectors, this gives each row's mean vector: (rows, words)."""
    shares = 1 / np.repeat(tokens.lengths.astype(np.float32), tokens.lengths)
    return sparse.csr_array(
        (shares, tokens.ids, tokens.offsets.astype(np.int32)), (len(tokens), len(tokens.words))
    )
