"""Training one member is a pure job: it reads no file, and all that it needs is in the Job."""

from dataclasses import dataclass

import numpy as np

from insincere.encoders.pretrained import Encoder
from insincere.ensemble.encoded import EncoderMember
from insincere.ensemble.linear import LinearMember
from insincere.ensemble.member import Epoch, Examples, Member
from insincere.ensemble.neural import NeuralMember
from insincere.recipes import FineTuned, Linear, Spec
from insincere.text.tokens import Tokens
from insincere.vectors.lexicon import Lexicon

ROWS_A_SCORING = 100_000

AnyMember = NeuralMember | LinearMember | EncoderMember  # every Member, spelt out so that one can be unpacked


@dataclass
class Outcome:
    member: AnyMember
    scores: np.ndarray  # of the job's other rows
    own_scores: np.ndarray  # of its training rows, if asked for
    history: list[Epoch]
    seconds: float = 0


@dataclass(frozen=True)
class Job:
    spec: Spec
    seed: int
    lexicon: Lexicon
    examples: Examples
    watched: Examples  # held-out rows, for the learning curve alone
    others: Tokens
    own_folds: int = 0  # score the training rows too: 1 as they are, more out of fold
    encoder: Encoder | None = None

    @property
    def alone(self) -> bool:
        return self.encoder is not None

    def run(self) -> Outcome:
        member, history = self._fit(self.examples)
        tokens = self.examples.tokens
        own_scores = np.zeros(len(tokens) if self.own_folds else 0, np.float32)
        for fold in range(self.own_folds):
            inside = np.arange(len(tokens)) % self.own_folds == fold
            rest = np.flatnonzero(~inside)
            judge = member if self.own_folds == 1 else self._fit(self.examples.take(rest))[0]
            own_scores[inside] = self._scores(judge, tokens, np.flatnonzero(inside))
        scores = self._scores(member, self.others, np.arange(len(self.others)))
        return Outcome(member, scores, own_scores, history)

    def _scores(self, member: Member, tokens: Tokens, rows: np.ndarray) -> np.ndarray:
        """In parts, so that no table of all their words' vectors is ever held."""
        parts = np.array_split(rows, 1 + len(rows) // ROWS_A_SCORING)
        return np.concatenate([member.score(tokens.take(part), self.lexicon) for part in parts])

    def _fit(self, examples: Examples) -> tuple[AnyMember, list[Epoch]]:
        if isinstance(self.spec, Linear):
            return LinearMember.fit(self.spec, examples, self.lexicon), []
        if isinstance(self.spec, FineTuned):
            assert self.encoder
            return EncoderMember.fit(self.spec, examples, self.encoder, self.seed)
        return NeuralMember.fit(self.spec, examples, self.watched, self.lexicon, self.seed)
