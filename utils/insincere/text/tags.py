"""Coarse parts of speech from spaCy's small English tagger.

The tagger is held as plain arrays and rules, so that a saved model carries it along and
needs only spaCy itself, which PyPI has.
"""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from typing import Any, Self

import numpy as np

from insincere.progress import tracked
from insincere.text.tokens import Tokens

PACKAGE = "en_core_web_sm"
INSTALL = f"conda install -c conda-forge spacy-model-{PACKAGE}"
INSTALL += f" (or: python -m spacy download {PACKAGE})"
TOKENS_A_BATCH = 4000

_tagging = threading.Lock()  # threads cannot share a memory zone


def tagger_installed() -> bool:
    return find_spec(PACKAGE) is not None


@dataclass
class Tagger:
    weights: list[np.ndarray]  # the encoder's, then the output layer's matrix and bias
    fine_tags: list[str]
    rules: list[dict[str, Any]]  # from a word and its fine tag to the coarse one
    norms: dict[int, str]  # the spellings that the encoder knows, by the hash of other ones

    @classmethod
    def installed(cls) -> Self:
        import spacy

        nlp: Any = spacy.load(PACKAGE, exclude=["parser", "senter", "ner", "lemmatizer"])
        tagger = nlp.get_pipe("tagger")
        parameters = _parameters(nlp.get_pipe("tok2vec").model)
        parameters += _parameters(tagger.model.get_ref("softmax"))
        return cls(
            [np.asarray(node.get_param(name)) for node, name in parameters],
            list(tagger.labels),
            list(nlp.get_pipe("attribute_ruler").patterns),
            dict(nlp.vocab.lookups.get_table("lexeme_norm")),
        )

    def tag(self, tokens: Tokens) -> Tokens:
        from spacy.pipeline import AttributeRuler
        from spacy.tokens import Doc

        if not len(tokens.ids):
            return replace(tokens, tags=np.zeros(0, np.uint8))
        vocab, (*_, matrix, bias) = self._vocab, self.weights
        rows, count = filter(None, tokens.lists()), int(np.count_nonzero(tokens.lengths))
        size = max(1, TOKENS_A_BATCH * count // len(tokens.ids))
        fine = []
        with _tagging, vocab.memory_zone():  # or spaCy would remember every word for ever
            for _ in tracked(range(0, count, size), "tagging"):
                states = self._encoder.predict([Doc(vocab, row) for row in islice(rows, size)])
                fine.append((np.concatenate(states) @ matrix.T + bias).argmax(1).astype(np.uint8))
            # The rules look at one token at a time, so each distinct pair is asked about once.
            pairs, words = replace(tokens, tags=np.concatenate(fine)).paired()
            fine_tags = [self.fine_tags[int(pair.split()[1])] for pair in pairs.words]
            doc = Doc(vocab, [tokens.words[word] for word in words], tags=fine_tags)
            ruler = AttributeRuler(vocab)
            ruler.add_patterns(self._single_token_rules)
            coarse = ruler(doc).to_array("POS").astype(np.uint8)
        return replace(tokens, tags=coarse[pairs.ids])

    @cached_property
    def _single_token_rules(self) -> list[Any]:
        return [rule for rule in self.rules if all(len(one) == 1 for one in rule["patterns"])]

    @cached_property
    def _vocab(self) -> Any:
        import spacy
        from spacy.lookups import Lookups

        vocab, lookups = spacy.blank("en").vocab, Lookups()
        lookups.add_table("lexeme_norm", self.norms)
        vocab.lookups = lookups  # only assignment makes the vocabulary use the table
        return vocab

    @cached_property
    def _encoder(self) -> Any:
        """The architecture of en_core_web_sm 3.x, written here so that no file can name code."""
        from spacy.ml.models import tok2vec

        features: list[Any] = ["NORM", "PREFIX", "SUFFIX", "SHAPE", "SPACY", "IS_SPACE"]
        encoder = tok2vec.build_Tok2Vec_model(
            tok2vec.MultiHashEmbed(96, features, [5000, 1000, 2500, 2500, 50, 50], False),
            tok2vec.MaxoutWindowEncoder(width=96, window_size=1, maxout_pieces=3, depth=4),
        )
        encoder.initialize()
        for (node, name), weight in zip(_parameters(encoder), self.weights[:-2], strict=True):
            node.set_param(name, weight.reshape(node.get_param(name).shape))
        return encoder


def _parameters(model: Any) -> list[tuple[Any, str]]:
    return [(node, name) for node in model.walk() for name in sorted(node.param_names)]
