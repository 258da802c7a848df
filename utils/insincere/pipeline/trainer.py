"""Turn folds into jobs, a gate and then its members, and keep what each job gives."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import numpy as np

from insincere.encoders.pretrained import Encoder
from insincere.ensemble.blend import Scores
from insincere.ensemble.gate import OPEN, choose_cut, passes
from insincere.ensemble.jobs import Job, Outcome
from insincere.ensemble.member import Examples
from insincere.ensemble.splits import Fold
from insincere.pipeline.model import Team
from insincere.pipeline.runners import Runner
from insincere.progress import OutOfTimeError, deadline, say, using
from insincere.recipes import FineTuned, Network, Recipe, Spec
from insincere.storage.store import Store, digest
from insincere.text.tags import Tagger
from insincere.text.tokens import Tokens
from insincere.vectors.lexicon import Lexicon

MOST_WATCHED = 2000  # held-out rows scored after every epoch


@dataclass(frozen=True)
class Gated:
    """A fold whose gate is trained."""

    fold: Fold
    outcome: Outcome
    cut: float
    held_back_by: str | None  # why less was dropped than the recipe asks
    kept: np.ndarray  # the training rows left for the members
    others: np.ndarray  # the held-out rows, then the test rows
    passed: np.ndarray  # which of the others the members score


@dataclass(frozen=True)
class Trained:
    """A fold whose members are trained too."""

    gated: Gated
    members: dict[str, Outcome]

    @property
    def scores(self) -> Scores:
        members = [outcome.scores for outcome in self.members.values()]
        return Scores.of(self.gated.outcome.scores, self.gated.passed, members)


@dataclass
class Trainer:
    recipe: Recipe
    seed: int
    texts: list[str]
    tokens: Tokens
    labels: np.ndarray  # of the first rows; the rest are test rows
    lexicons: dict[str, Lexicon]
    encoders: dict[str, Encoder]
    tagger: Callable[[], Tagger]
    store: Store
    runner: Runner
    key: str  # stands for the tokens, the labels and the lexicons
    _tagged: dict[str, Tokens] = field(default_factory=dict)
    _tagging: threading.Lock = field(default_factory=threading.Lock)
    _keras_started: bool = False

    def gates(self, folds: Sequence[Fold]) -> list[Gated]:
        for fold in folds:
            self._start_keras_for(self.recipe.gate, fold.train, self._others(fold), self.recipe.gating.folds)
        return self.runner.results([partial(self._gate, fold) for fold in folds])

    def members(
        self,
        specs: Sequence[Spec],
        gates: Sequence[Gated],
        due: float = math.inf,
        after_each: Callable[[list[Trained]], None] | None = None,
    ) -> list[Trained]:
        """Members that would end after `due` are left out, except the first."""

        def task(spec: Spec, gated: Gated) -> Outcome | None:
            try:
                with using(deadline, deadline.get() if spec is specs[0] else min(due, deadline.get())):
                    return self._member(spec, gated)
            except OutOfTimeError:
                return None

        for spec, gated in product(specs, gates):
            self._start_keras_for(spec, gated.kept, gated.others[gated.passed])
        trained = [Trained(gated, {}) for gated in gates]
        tasks = [partial(task, spec, gated) for spec, gated in product(specs, gates)]
        with self.runner.started(tasks) as futures:
            results = (future.result() for future in futures)
            for spec in specs:
                outcomes = list(filter(None, [next(results) for _ in gates]))
                if len(outcomes) < len(gates):
                    say(f"Left out {spec.name}: it would not end within the time budget.")
                    continue
                for fold, outcome in zip(trained, outcomes, strict=True):
                    fold.members[spec.name] = outcome
                if after_each:
                    after_each(trained)
        return trained

    def team(self, trained: Trained) -> Team:
        gated, members = trained.gated, [outcome.member for outcome in trained.members.values()]
        return Team(gated.outcome.member, gated.cut if self.recipe.gating.at_prediction else OPEN, members)

    def _start_keras_for(self, spec: Spec, train: np.ndarray, others: np.ndarray, own_folds: int = 0) -> None:
        """Only if there is a network left to train. Not in a job's thread: its start would mute the rest."""
        if self._keras_started or not isinstance(spec, Network):
            return
        if not self.store.has(self._job_key(spec, train, others, own_folds)):
            from insincere.networks.backend import device_notice

            say(device_notice())
            self._keras_started = True

    def _others(self, fold: Fold) -> np.ndarray:
        return np.concatenate([fold.held_out, np.arange(len(self.labels), len(self.tokens))])

    def _gate(self, fold: Fold) -> Gated:
        spec, gating, others = self.recipe.gate, self.recipe.gating, self._others(fold)
        outcome = self._outcome(spec, fold.train, others, own_folds=gating.folds)
        cut, held_back_by = choose_cut(outcome.own_scores, self.labels[fold.train], gating)
        later_cut = cut if gating.at_prediction else OPEN
        passed = passes(outcome.scores, later_cut, self.tokens.take(others), self.lexicons[spec.vectors])
        return Gated(fold, outcome, cut, held_back_by, fold.train[outcome.own_scores > cut], others, passed)

    def _member(self, spec: Spec, gated: Gated) -> Outcome:
        return self._outcome(spec, gated.kept, gated.others[gated.passed])

    def _outcome(self, spec: Spec, train: np.ndarray, others: np.ndarray, own_folds: int = 0) -> Outcome:
        """Train on some rows and score others, unless just that was done before."""
        key = self._job_key(spec, train, others, own_folds)
        job = partial(self._job, spec, train, others, own_folds)
        done = f"Trained {spec.name} on {len(train):,} rows"
        return self.runner.keep(self.store, Outcome, key, job, spec.name, done)

    def _job_key(self, spec: Spec, train: np.ndarray, others: np.ndarray, own_folds: int) -> str:
        encoder = self._encoder(spec)
        return digest(self.key, self.seed, spec, encoder and encoder.key, train, others, own_folds)

    def _encoder(self, spec: Spec) -> Encoder | None:
        return self.encoders[spec.encoder] if isinstance(spec, FineTuned) else None

    def _job(self, spec: Spec, train: np.ndarray, others: np.ndarray, own_folds: int) -> Job:
        encoder = self._encoder(spec)
        take = self._take_texts if encoder else self._take_tagged if spec.tagged else self.tokens.take
        examples, other_tokens = Examples(take(train), self.labels[train]), take(others)
        labelled = np.flatnonzero(others < len(self.labels))
        sample = labelled[:: math.ceil(len(labelled) / MOST_WATCHED) or 1]
        watched = Examples(other_tokens.take(sample), self.labels[others[sample]])
        fold = len(train), int(train.sum())  # tells one fold's rows from another's
        seed = int(digest(self.seed, spec.name, *fold)[:7], 16)
        return Job(
            spec, seed, self.lexicons[spec.vectors], examples, watched, other_tokens, own_folds, encoder
        )

    def _take_texts(self, rows: np.ndarray) -> Tokens:
        return replace(self.tokens, texts=self.texts).take(rows)

    def _take_tagged(self, rows: np.ndarray) -> Tokens:
        key = digest(self.key, "tags", rows)
        with self._tagging:  # the tagged members of a fold want the same rows
            if key not in self._tagged:
                tokens = self.tokens.take(rows)
                self._tagged[key] = self.store.keep(Tokens, key, lambda: self.tagger().tag(tokens))
            return self._tagged[key]
