"""Encoders reading passages: the slow part of scoring, which a run keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from insincere.pipeline.provenance import code_key
from insincere.pipeline.runners import Runner
from insincere.pronouns.extraction import ExtractionJob, Extractor, States
from insincere.pronouns.finetuned import Opinion, ScoringJob, TunedRun
from insincere.pronouns.passages import Passage
from insincere.storage.store import Store, digest


class Reader:
    def states(self, name: str, extractor: Extractor, passages: Sequence[Passage]) -> States:
        return extractor(passages)

    def opinion(self, run: TunedRun, passages: Sequence[Passage]) -> np.ndarray:
        return run.probabilities(passages)


@dataclass
class KeepingReader(Reader):
    """Its keys owe nothing to labels, folds or the seed."""

    runner: Runner
    store: Store

    def states(
        self, name: str, extractor: Extractor, passages: Sequence[Passage], half: bool = False
    ) -> States:
        key = _key(passages, extractor.encoder.key, extractor.layers, extractor.length, half)
        job, what = partial(ExtractionJob, extractor, passages, half), f"the vectors of {name}"
        done = f"Extracted {what} for {len(passages):,} passages"
        return self.runner.keep(self.store, States, key, job, what, done)

    def opinion(self, run: TunedRun, passages: Sequence[Passage]) -> np.ndarray:
        key = _key(passages, run.spec, run.tuned.encoder.key, *run.tuned.head_weights.values())
        job, what = partial(ScoringJob, run, passages), f"the answers of {run.spec.name}"
        done = f"Scored {len(passages):,} passages with {run.spec.name}"
        return self.runner.keep(self.store, Opinion, key, job, what, done).probabilities


def _key(passages: Sequence[Passage], *parts: object) -> str:
    return digest(code_key(), [(passage.text, passage.mentions) for passage in passages], *parts)
