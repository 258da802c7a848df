"""A network's settings and training. It learns on frozen word vectors, and then the vectors alone do."""

import inspect
import marshal
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, field_serializer

from insincere.errors import InputError, listed, quoted
from insincere.learners import Examples, Learner, Needs, Predictor, Resources, scaled_epochs
from insincere.learners.network.predictor import NetworkPredictor, converted
from insincere.networks import architectures
from insincere.networks.architectures import ARCHITECTURES, POOLINGS
from insincere.progress import Epoch, tracked
from insincere.runs.provenance import code_key
from insincere.schema import Name, Share, Width
from insincere.storage.packing import digest
from insincere.text.batches import training_batches
from insincere.text.tokens import Tokens

if TYPE_CHECKING:
    from insincere.runs.cache import Cache


REPLAYED = 2  # old rows for each new one, when a network resumes
RESUMED_RATE = 0.2  # of its first phase's
LARGEST_GPU_BATCH = 2048  # as published
FEWEST_GPU_STEPS = 200  # an epoch


class _Phase(NamedTuple):
    name: str
    epochs: int
    rate: float


class Network(Learner):
    """A network member, as in `Network(gru_lstm, vectors="glove", units=(96, 48))`.

    Any setting besides these goes to the architecture, and is refused unless it has that parameter.

    Attributes:
        body: The architecture: a function from word vectors (batch, time, width) to features
            (batch, n) that uses Keras's own layers and `keras.ops`, or the name of a built-in one.
        vectors: The set of word vectors.
        tagged: Whether each (word, part of speech) pair gets a vector of its own to tune.
        dense: The width of a ReLU layer between the features and the output, if any.
        output_dropout: The dropout before the output.
        epochs, rate: Of the first phase, in which the word vectors are frozen.
        embedding_epochs, embedding_rate: Of the second, in which only the word vectors learn.
        tuned_words: How many of the commonest words the second phase tunes.
        batch: With None, both the batch and the first phase's epochs follow the number of rows.
        one_cycle: Whether the rate rises and then falls in each phase, or stays constant.
    """

    model_config = ConfigDict(extra="allow")

    body: Callable[..., Any]
    vectors: Name = "glove"
    tagged: bool = False
    dense: Width | None = None
    output_dropout: Share = 0
    epochs: int = Field(default=5, ge=1)
    rate: float = Field(default=8e-3, gt=0)
    embedding_epochs: int = Field(default=1, ge=0)
    embedding_rate: float = Field(default=2e-3, gt=0)
    tuned_words: int = Field(default=20_000, ge=1)
    batch: int | None = Field(default=None, ge=1)
    one_cycle: bool = True

    def __init__(self, body: Callable[..., Any] | str, **settings: Any) -> None:
        body = ARCHITECTURES.get(body, body) if isinstance(body, str) else body
        if not callable(body):
            raise InputError(f"body is {quoted(body)}; expected a function or {listed(ARCHITECTURES)}.")
        super().__init__(**{"name": getattr(body, "__name__", "network"), "body": body} | settings)
        self._options()

    @classmethod
    def settings_of(cls, body: Callable[..., Any]) -> set[str]:
        """The names of all that can be set on a network with this architecture."""
        return {*cls.model_fields, *list(inspect.signature(body).parameters)[1:]}

    @property
    def needs(self) -> Needs:
        return Needs(vectors=self.vectors, tagger=self.tagged)

    def graph(self, width: int, outputs: int = 1) -> dict[str, Any]:
        """Its Keras config, for word vectors of this width."""
        from insincere.networks.graphs import graph_of

        try:
            architecture = partial(self.body, **self._options())
            return graph_of(architecture, width, outputs, self.dense, self.output_dropout)
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(f"member {self.name} cannot be built: {str(error).rstrip('.')}.") from error

    def fingerprint(self, resources: Resources, cache: "Cache") -> object:
        """The graph stands for the architecture, so an edit that changes no layer retrains nothing."""
        build = partial(self.graph, width := resources.vectors[self.vectors].width)
        settings = self.model_dump(exclude={"name", "weight"})
        functions = [one for one in (self.body, *self._options().values()) if callable(one)]
        if all(getattr(one, "__globals__", None) is vars(architectures) for one in functions):
            # Their code decides the graph, which spares a rerun the seconds that Keras takes to start.
            key = digest(code_key("networks", "learners"), _built_in_code(), settings, width)
            graph = cache.get_or_compute(key, dict[str, Any], build)
        else:
            graph = build()
        return graph, self.model_dump(include=set(Network.model_fields) - {"name", "weight", "body"})

    def phases(self, rows: int, on_gpu: bool = False) -> tuple[int, int, int]:
        """The batch size, and the epochs of the first and the second phase, on this many rows."""
        if self.batch:
            return self.batch, self.epochs, self.embedding_epochs
        batch = min(max(2 ** round(math.log2(rows) / 2), 32), 1024)  # near the root of the rows
        while on_gpu and batch < LARGEST_GPU_BATCH and 2 * batch * FEWEST_GPU_STEPS <= rows:
            batch *= 2  # there a larger batch takes no longer
        return batch, scaled_epochs(self.epochs, rows), self.embedding_epochs

    def fit(self, train: Examples, valid: Examples, resources: Resources, seed: int) -> NetworkPredictor:
        from insincere.networks import backend, graphs, training

        training.announce_device()
        width, tagged = resources.vectors[self.vectors].width, self.tagged and resources.tagger is not None
        graph = self.graph(width, train.targets.shape[1])
        network = graphs.build(graph, seed)
        network.layers[-1].bias.assign(train.prior)
        no_changes = np.zeros((1, width), np.float16)
        predictor = NetworkPredictor(graph, network.get_weights(), self.vectors, tagged, [], no_changes)
        batch, frozen_epochs, tuning_epochs = self.phases(len(train), backend.ON_GPU)
        phases = [
            _Phase("network", frozen_epochs, self.rate),
            _Phase("embedding", tuning_epochs, self.embedding_rate),
        ]
        return self._trained(predictor, network, phases, batch, train, valid, resources, seed)

    def resume(
        self, predictor: Predictor, train: Examples, is_new: np.ndarray, resources: Resources, seed: int
    ) -> NetworkPredictor:
        """Two gentle epochs of the new rows, among enough old ones that it forgets nothing."""
        from insincere.networks import backend

        assert isinstance(predictor, NetworkPredictor)
        chance = REPLAYED * is_new.sum() / np.sum(~is_new)
        rows = np.flatnonzero(is_new | (np.random.default_rng(seed).random(len(train)) < chance))
        phases = [_Phase("network", 2, RESUMED_RATE * self.rate)]
        batch, _, _ = self.phases(len(train), backend.ON_GPU)
        network, start = predictor.network(seed), replace(predictor, history=[])
        return self._trained(
            start, network, phases, batch, train.take(rows), train.take(rows[:0]), resources, seed
        )

    def for_other_languages(self) -> Self:
        return self.replace(tagged=False)

    def _trained(
        self,
        predictor: NetworkPredictor,
        network: Any,
        phases: list[_Phase],
        batch: int,
        train: Examples,
        valid: Examples,
        resources: Resources,
        seed: int,
    ) -> NetworkPredictor:
        """`predictor` after these phases. `network` has its weights, before and after."""
        from insincere.networks import backend, training

        tokens, table = predictor.embed(train.documents, resources)
        table = backend.ops.convert_to_tensor(table)  # a copy, so the array is freed
        rng, history = np.random.default_rng(seed), []
        epochs = [training_batches(tokens.lengths, batch, rng) for one in phases for _ in range(one.epochs)]
        progress = tracked(range(sum(map(len, epochs))), "training")  # one bar for all phases
        for phase in (phase for phase in phases if phase.epochs):
            own, epochs = epochs[: phase.epochs], epochs[phase.epochs :]
            slots, tables = 0, [table]
            if phase.name == "embedding":
                predictor = replace(predictor, tuned_words=self._words_to_tune(tokens, resources))
                # Rounded up, so that folds can share a trainer.
                slots = (len(predictor.tuned_words) // 512 + 1) * 512
                tables = [table, predictor.slots(tokens)]
            steps = sum(map(len, own))
            schedule = training.one_cycle(phase.rate, steps) if self.one_cycle else [phase.rate] * steps
            rates = (rate for rate, _ in zip(schedule, progress, strict=False))
            with training.trainer(predictor.graph, slots, steps) as trainer:
                trainer.start_from(network)
                for loss in trainer.train(tokens, train.targets, train.weights, tables, own, rates):
                    if not math.isfinite(loss):
                        raise InputError(f"{self.name}'s loss is not a number; lower the recipe's rate.")
                    if trainer.changes:
                        changes = trainer.changes.get_weights()[0][: len(predictor.tuned_words) + 1]
                        predictor.changes = changes.astype(np.float16)
                    history.append(Epoch(phase.name, loss, predictor.loss(valid, resources, trainer.scorer)))
                network.set_weights(trainer.network.get_weights())
        next(progress, None)

        predictor = replace(
            predictor, weights=network.get_weights(), onnx=converted(network), history=history
        )
        if backend.ON_GPU:  # it goes on scoring there, in float32: else a score would depend on its batch
            predictor.scorer = training.scorer(network)
        return predictor

    def _words_to_tune(self, tokens: Tokens, resources: Resources) -> list[str]:
        common = (tokens.words[word] for word in tokens.most_common(None))
        return [word for word in common if word.split()[0] in resources.vocabulary][: self.tuned_words]

    @field_serializer("body")
    def _body_by_name(self, body: Callable[..., Any]) -> str:
        return getattr(body, "__name__", "network")

    def to_table(self) -> dict[str, Any]:
        return self.model_dump(mode="json", fallback=lambda value: getattr(value, "__name__", str(value)))

    def _options(self) -> dict[str, Any]:
        """The settings that go to the architecture, checked against its parameters."""
        parameters, options = inspect.signature(self.body).parameters, {}
        for name, value in (self.model_extra or {}).items():
            if name not in self.settings_of(self.body):
                raise InputError(
                    f"member {self.name}: {name} does not exist for {self._body_by_name(self.body)}, "
                    f"whose own settings are {listed(list(parameters)[1:]) or 'none'}."
                )
            if name == "pooling" and isinstance(value, str):
                if value not in POOLINGS:
                    raise InputError(
                        f"member {self.name}: pooling is {quoted(value)}; expected {listed(POOLINGS)}."
                    )
                value = POOLINGS[value]
            kind = parameters[name].annotation
            try:
                checked = getattr(self.body, "__module__", "") == architectures.__name__
                options[name] = TypeAdapter(kind).validate_python(value) if checked else value
            except ValidationError:
                usual = parameters[name].default
                raise InputError(
                    f"member {self.name}: {name} is {quoted(value)}; expected a value like {quoted(usual)}."
                ) from None
        return options


def _built_in_code() -> list[object]:
    """The functions that the module of architectures holds now, which a user may have replaced."""
    functions = [one for one in vars(architectures).values() if inspect.isfunction(one)]
    defaults = [[getattr(value, "__name__", value) for value in one.__defaults__ or ()] for one in functions]
    return [defaults, *(marshal.dumps(one.__code__, 2) for one in functions)]
