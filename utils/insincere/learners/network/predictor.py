"""A trained network: how it scores, and its files."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from insincere.errors import InputError, installed
from insincere.learners import Examples, Predictor, Resources, sigmoid
from insincere.networks import Scorer
from insincere.progress import tracked
from insincere.storage.model_folder import Files
from insincere.text.batches import BUCKETS, padded, scoring_batches
from insincere.text.documents import Documents
from insincere.text.tokens import Tokens


@dataclass(eq=False)
class NetworkPredictor(Predictor):
    graph: dict[str, Any]
    weights: list[np.ndarray]
    vectors: str
    tagged: bool
    tuned_words: list[str]  # if tagged, each is a word, a space and a tag
    changes: np.ndarray  # (1 + tuned words, width), added to their vectors; row 0 is zero
    buckets: tuple[int, ...] = tuple(BUCKETS.tolist())  # padding is not masked, so they affect scores
    onnx: bytes | None = None  # the same network as an ONNX graph; without it, Keras scores

    def predict(self, documents: Documents, resources: Resources, scorer: Scorer | None = None) -> np.ndarray:
        if not len(documents):
            return np.zeros((0, len(self.weights[-1])), np.float32)
        tokens, table = self.embed(documents, resources)
        buckets = np.array(self.buckets)
        batches = scoring_batches(tokens.lengths, buckets)
        ids = (padded(tokens, rows, buckets) for rows in tracked(batches, "scoring"))
        logits = np.concatenate([*(scorer or self.scorer)(table, ids)])
        return sigmoid(logits)[np.argsort(np.concatenate(batches))]

    def loss(self, examples: Examples, resources: Resources, scorer: Scorer) -> float | None:
        """The mean log loss, if there are rows."""
        if not examples.weights.any():
            return None
        errors = np.abs(self.predict(examples.documents, resources, scorer) - examples.targets)
        return float(-np.log(np.maximum(1 - errors, 1e-6))[examples.weights > 0].mean())

    def embed(self, documents: Documents, resources: Resources) -> tuple[Tokens, np.ndarray]:
        """The tokens that it reads, and their vectors after one of zeros for padding."""
        tokens, words = documents.tokens, documents.tokens.words
        if self.tagged:
            assert resources.tagger
            tokens, word_of_pair = resources.tagger.tag(tokens).paired()
            words = [words[word] for word in word_of_pair.tolist()]  # a word's pairs start from its vector
        table, slots = resources.vectors[self.vectors].embedding_matrix(words), self.slots(tokens)
        table[slots > 0] += self.changes[slots[slots > 0]]
        return tokens, table

    def slots(self, tokens: Tokens) -> np.ndarray:
        """The row of `changes` for padding, and then for each word."""
        return np.array([0, *(self._slots.get(word, 0) for word in tokens.words)], np.int32)

    def for_serving(self) -> Self:
        if not (onnx := self.onnx or converted(self.network())):
            raise InputError("one of its layers has no ONNX form")
        last_bias = self.weights[-1:]  # it tells the number of outputs
        return replace(self, onnx=onnx, weights=last_bias)

    def to_files(self) -> Files:
        about = {"vectors": self.vectors, "tagged": self.tagged, "length_buckets": self.buckets}
        return {
            "member.json": about | {"tuned_words": self.tuned_words},
            "graph.json": self.graph,
            "weights.safetensors": {str(place): weight for place, weight in enumerate(self.weights)},
            "changes.npy": self.changes,
        } | ({"network.onnx": self.onnx} if self.onnx else {})

    @classmethod
    def from_files(cls, files: Files) -> Self:
        about, weights = files["member.json"], files["weights.safetensors"]
        return cls(
            files["graph.json"],
            [weights[str(place)] for place in range(len(weights))],
            about["vectors"],
            about["tagged"],
            about["tuned_words"],
            files["changes.npy"],
            tuple(about["length_buckets"]),
            files.get("network.onnx"),
        )

    @cached_property
    def _slots(self) -> dict[str, int]:
        return {word: slot for slot, word in enumerate(self.tuned_words, 1)}

    @cached_property
    def scorer(self) -> Scorer:
        if self.onnx and installed("onnxruntime"):
            from insincere.onnx_runtime import NetworkRunner

            return NetworkRunner(self.onnx)
        from insincere.networks import training

        return training.scorer(self.network())

    def network(self, seed: int = 0) -> Any:
        """A new Keras model with its weights."""
        from insincere.networks import graphs

        try:
            network = graphs.build(self.graph, seed)
            network.set_weights(self.weights)
        except (ValueError, TypeError, LookupError, ImportError, AttributeError) as error:
            raise InputError(f"A network of this model cannot be built: {error}.") from error
        return network


def converted(network: Any) -> bytes | None:
    """Its ONNX graph, unless a layer has none or the libraries are missing, as they may be on Kaggle."""
    if not installed("onnx", "onnxruntime"):
        return None
    from insincere.networks.onnx_export import network_to_onnx

    return network_to_onnx(network)
