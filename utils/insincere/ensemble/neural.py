"""A network as a member: frozen word vectors first, then the word vectors alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from insincere.ensemble.member import Epoch, Examples
from insincere.ensemble.metrics import log_loss
from insincere.recipes import Network
from insincere.text.tokens import Tokens
from insincere.training.schedule import phases
from insincere.vectors.lexicon import Lexicon

if TYPE_CHECKING:
    from insincere.networks.backend import Tensor
    from insincere.training.loops import Scorer


@dataclass
class NeuralMember:
    spec: Network
    width: int
    weights: list[np.ndarray]
    slots: dict[str, int]  # for each tuned word or (word, tag) pair, its row of `changes`
    changes: np.ndarray  # (slots + 1, width), added to the lexicon's vectors; row 0 is zero

    @classmethod
    def fit(
        cls, spec: Network, examples: Examples, watched: Examples, lexicon: Lexicon, seed: int
    ) -> tuple[Self, list[Epoch]]:
        from insincere.networks.assembly import build, with_tunable_words
        from insincere.networks.backend import ON_GPU
        from insincere.training.loops import Scorer, on_device, train

        width, labels, rng = lexicon.matrix.shape[1], examples.labels, np.random.default_rng(seed)
        network = build(spec, width, seed, examples.prior, mixed=ON_GPU)
        member = cls(spec, width, [], {}, np.zeros((1, width), np.float16))
        member._scorer = Scorer(network, spec.name)
        tokens, table = member._embed(examples.tokens, lexicon)
        frozen, embedding = phases(spec, len(labels))
        history = []

        def record(phase: str, loss: float) -> None:
            scores = member.score(watched.tokens, lexicon) if len(watched.labels) else None
            held_out = None if scores is None else log_loss(watched.labels, scores)
            history.append(Epoch(phase, loss, held_out))

        for loss in train(network, spec.name, frozen, tokens, [table], labels, rng):
            record(frozen.name, loss)
        member.weights = network.get_weights()

        if embedding.epochs:
            tuned = tokens.commonest(spec.tuned_words)
            member.slots = {tokens.words[word]: slot for slot, word in enumerate(tuned, 1)}
            tunable, changes = with_tunable_words(network, len(tuned))
            tables = [table, on_device(member._slots_of(tokens))]
            for loss in train(tunable, spec.name, embedding, tokens, tables, labels, rng):
                member.changes = changes.get_weights()[0].astype(np.float16)
                record(embedding.name, loss)
        if ON_GPU:  # in half precision, a score would depend on its batch
            del member._scorer
        return member, history

    def score(self, tokens: Tokens, lexicon: Lexicon) -> np.ndarray:
        return self._scorer(*self._embed(tokens, lexicon)) if len(tokens) else np.zeros(0, np.float32)

    def _embed(self, tokens: Tokens, lexicon: Lexicon) -> tuple[Tokens, "Tensor"]:
        from insincere.training.loops import on_device

        words = tokens.words
        if self.spec.tagged:  # the pairs of one word start from its vector
            tokens, of_pair = tokens.paired()
            words = [words[word] for word in of_pair.tolist()]
        return tokens, on_device(self._tuned(lexicon.lookup(words), tokens))

    def _tuned(self, table: np.ndarray, tokens: Tokens) -> np.ndarray:
        slots = self._slots_of(tokens)
        table[slots > 0] += self.changes[slots[slots > 0]]
        return table

    def _slots_of(self, tokens: Tokens) -> np.ndarray:
        return np.array([self.slots.get(word, 0) for word in tokens.words], np.int32)

    @cached_property
    def _scorer(self) -> "Scorer":
        from insincere.networks.assembly import build
        from insincere.training.loops import Scorer

        network = build(self.spec, self.width)
        network.set_weights(self.weights)
        return Scorer(network, self.spec.name)
