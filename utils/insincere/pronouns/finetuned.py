"""The 5th place's method: a whole encoder, tuned under a head on the mentions' products."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from insincere.encoders.pretrained import Encoder
from insincere.encoders.tuned import Tuned
from insincere.ensemble.member import Epoch
from insincere.pronouns.passages import Passage, labels_of, pieces_of
from insincere.pronouns.recipes import FineTuned


@dataclass
class TunedRun:
    spec: FineTuned  # with this run's length alone
    tuned: Tuned

    def probabilities(self, passages: Sequence[Passage]) -> np.ndarray:
        pieces = pieces_of(passages, self.tuned.encoder, self.spec.lengths[0])
        return self.tuned.probabilities(pieces, self.spec.name)


@dataclass
class Opinion:
    probabilities: np.ndarray  # (rows, classes)
    seconds: float = 0


@dataclass(frozen=True)
class ScoringJob:
    alone: ClassVar[bool] = True

    judge: TunedRun
    passages: Sequence[Passage]

    def run(self) -> Opinion:
        return Opinion(self.judge.probabilities(self.passages))


@dataclass
class TuningOutcome:
    run: TunedRun
    held_out: np.ndarray  # (rows, classes)
    history: list[Epoch]
    seconds: float = 0


@dataclass(frozen=True)
class TuningJob:
    alone: ClassVar[bool] = True

    spec: FineTuned  # with this run's length alone
    seed: int
    encoder: Encoder
    train: Sequence[Passage]
    held_out: Sequence[Passage]

    def run(self) -> TuningOutcome:
        pieces = pieces_of(self.train, self.encoder, self.spec.lengths[0])
        tuned, losses = Tuned.fit(
            self.spec, self.encoder, "product", pieces, labels_of(self.train), self.seed
        )
        run, history = TunedRun(self.spec, tuned), [Epoch("fine-tuning", x, None) for x in losses]
        return TuningOutcome(run, run.probabilities(self.held_out), history)
