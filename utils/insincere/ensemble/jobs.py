"""Training one member is a pure job: it reads no file, and all that it needs is in the Job."""

import time
from dataclasses import dataclass

import numpy as np

from insincere.ensemble.linear import LinearMember
from insincere.ensemble.member import Epoch, Examples, Member
from insincere.ensemble.neural import NeuralMember
from insincere.recipes import Linear, Spec
from insincere.text.tokens import Tokens
from insincere.vectors.lexicon import Lexicon

AnyMember = NeuralMember | LinearMember  # every Member, spelt out so that one can be unpacked


@dataclass(frozen=True)
class Outcome:
    member: AnyMember
    scores: np.ndarray  # of the job's other rows
    own_scores: np.ndarray  # of its training rows, if asked for
    history: list[Epoch]
    seconds: float


@dataclass(frozen=True)
class Job:
    spec: Spec
    seed: int
    lexicon: Lexicon
    examples: Examples
    watched: Examples  # held-out rows, for the learning curve alone
    others: Tokens
    own_folds: int = 0  # score the training rows too: 1 as they are, more out of fold

    def run(self) -> Outcome:
        started = time.monotonic()
        member, history = self._fit(self.examples)
        tokens = self.examples.tokens
        own_scores = np.zeros(len(tokens) if self.own_folds else 0, np.float32)
        for fold in range(self.own_folds):
            inside = np.arange(len(tokens)) % self.own_folds == fold
            rest = self.examples.take(np.flatnonzero(~inside))
            judge: Member = member if self.own_folds == 1 else self._fit(rest)[0]
            own_scores[inside] = judge.score(tokens.take(np.flatnonzero(inside)), self.lexicon)
        scores = member.score(self.others, self.lexicon)
        return Outcome(member, scores, own_scores, history, time.monotonic() - started)

    def _fit(self, examples: Examples) -> tuple[AnyMember, list[Epoch]]:
        if isinstance(self.spec, Linear):
            return LinearMember.fit(self.spec, examples, self.lexicon), []
        return NeuralMember.fit(self.spec, examples, self.watched, self.lexicon, self.seed)
