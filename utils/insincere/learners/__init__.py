"""The contract between a recipe's members, its gate included, and the rest of the package.

A kind of member is one module or package here. `linear.py` holds the `Learner` named `Linear` and the
`Predictor` named `LinearPredictor`; recipes and saved models find both by those names. A module imports its
training libraries only within `fit`, so that a saved model scores without them.
"""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field, ValidationError

from insincere.encoders.pretrained import PretrainedEncoder
from insincere.errors import listed, quoted
from insincere.progress import Epoch
from insincere.schema import Name, Schema
from insincere.storage.model_folder import Files
from insincere.storage.packing import PicklesFieldsOnly, digest
from insincere.text.documents import Documents
from insincere.text.tags import Tagger
from insincere.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from insincere.runs.cache import Cache

USUAL_ROWS = (4_000, 40_000)  # a recipe's epochs hold as written between these sizes


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows."""

    documents: Documents
    targets: np.ndarray  # (rows, outputs), float32, from 0 to 1
    weights: np.ndarray  # (rows, outputs), float32; 0 where a label is missing

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def key(self) -> str:
        """A digest, for the cache."""
        return digest(self.documents.key, self.targets, self.weights)

    @property
    def prior(self) -> np.ndarray:
        """The log-odds of a positive: (outputs,)."""
        positives, negatives = (
            (self.weights * side).sum(axis=0) for side in (self.targets, 1 - self.targets)
        )
        return np.log((positives + 1) / (negatives + 1))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.documents.take(rows), self.targets[rows], self.weights[rows])

    def take_sample(self, rows: np.ndarray, most: int | None) -> Self:
        """As `take`, but of over `most` rows about that many: half for either class, or all of a smaller one.

        The rows that stay weigh more in return, so that probabilities keep their meaning.
        """
        if most is None or len(rows) <= most:
            return self.take(rows)
        positive = np.array(self.targets[rows].max(axis=1) >= 0.5, int)
        sizes = np.bincount(positive, minlength=2)
        room = np.maximum(most / 2, most - sizes[::-1])
        chances = np.minimum(room / np.maximum(sizes, 1), 1).astype(np.float32)[positive]
        is_drawn = np.random.default_rng(0).random(len(rows)) < chances
        sample = self.take(rows[is_drawn])
        return replace(sample, weights=sample.weights / chances[is_drawn, None])


@dataclass(frozen=True)
class Needs:
    """What a learner wants in its `Resources`."""

    vectors: str | None = None
    tagger: bool = False
    encoder: str | None = None


@dataclass(frozen=True, eq=False)
class Resources:
    """What learners share."""

    vectors: dict[str, WordVectors] = field(default_factory=dict)
    tagger: Tagger | None = None  # None also where it is wanted but not installed
    encoders: dict[str, PretrainedEncoder] = field(default_factory=dict)
    vocabulary: frozenset[str] = frozenset()  # the words that a predictor may store; rarer ones are private

    def select(self, needs: Iterable[Needs]) -> Self:
        """With only what these learners need."""
        needs = list(needs)
        return type(self)(
            {one.vectors: self.vectors[one.vectors] for one in needs if one.vectors},
            self.tagger if any(one.tagger for one in needs) else None,
            {one.encoder: self.encoders[one.encoder] for one in needs if one.encoder},
            self.vocabulary,
        )

    @property
    def key(self) -> str:
        """A digest, for the cache."""
        parts: list[Any] = [*self.vectors.values(), self.tagger, *self.encoders.values()]
        return digest(sorted(self.vocabulary), *(part and part.key for part in parts))


@dataclass(eq=False)
class Predictor(PicklesFieldsOnly, ABC):
    """A trained member: a dataclass of plain values and arrays, so that it can be cached and sent away."""

    history: list[Epoch] = field(default_factory=list, kw_only=True)

    @abstractmethod
    def predict(self, documents: Documents, resources: Resources) -> np.ndarray:
        """Probabilities (rows, outputs). Each row's depend on that row alone."""

    def for_serving(self) -> Self:
        """A copy that scores with no training library, and holds nothing that only those read.

        Raises:
            InputError: If it cannot be converted.
        """
        return self

    @abstractmethod
    def to_files(self) -> Files:
        """The contents of its folder in a saved model."""

    @classmethod
    @abstractmethod
    def from_files(cls, files: Files) -> Self:
        """The reverse of `to_files`. It must run no code that the files hold or name."""


class Learner(Schema, ABC):
    """How to train one member. Its fields are the settings that a recipe may give it.

    Attributes:
        name: Heads the member's column in the results.
        weight: Its share of the blend, where the recipe does not fit one.
    """

    exclusive: ClassVar[bool] = False  # whether it keeps every core, or the GPU, busy by itself

    name: Name
    weight: float = Field(default=1, gt=0)

    def __init__(self, /, **settings: Any) -> None:
        settings.setdefault("name", kind_of(self))
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise self._explained(error, f"member {settings['name']}:") from None

    @property
    @abstractmethod
    def needs(self) -> Needs: ...

    @abstractmethod
    def fit(self, train: Examples, valid: Examples, resources: Resources, seed: int) -> Predictor:
        """Train from scratch. The same arguments give the same predictor.

        Args:
            train: The rows to learn from.
            valid: Held-out rows, perhaps none. They are for the learning curve, and must change nothing else.
            resources: Holds what `needs` asks for.
            seed: Decides all that is random.
        """

    def resume(
        self, predictor: Predictor, train: Examples, is_new: np.ndarray, resources: Resources, seed: int
    ) -> Predictor:
        """Let a predictor from `fit` learn from a few more rows, cheaply. By default it stays as it is.

        Args:
            train: The rows that it has learnt from, and the new ones.
            is_new: Which are the new ones.
        """
        return predictor

    def for_other_languages(self) -> Self:
        """The learner to use where the texts are not English."""
        return self

    def fingerprint(self, resources: Resources, cache: "Cache") -> object:
        """All that `fit` depends on besides its arguments. It is asked for before any member trains."""
        return kind_of(self), self.model_dump(exclude={"name", "weight"})

    def to_table(self) -> dict[str, Any]:
        """Its settings, as a recipe file would give them."""
        return {"name": self.name, "body": kind_of(self)} | self.model_dump(mode="json")


def kinds() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def kind_of(member: Learner | Predictor) -> str:
    return type(member).__module__.removeprefix(f"{__name__}.").partition(".")[0]


def classes_of(kind: str) -> tuple[type[Learner], type[Predictor]]:
    if kind not in kinds():
        raise ValueError(f"{quoted(kind)} is no kind of member; expected {listed(kinds())}")
    module, name = import_module(f"{__name__}.{kind}"), kind.title().replace("_", "")
    return getattr(module, name), getattr(module, f"{name}Predictor")


def scaled_epochs(epochs: int, rows: int) -> int:
    """Few rows need more passes to make enough steps; many need fewer to learn as much."""
    few, many = USUAL_ROWS
    return max(round(epochs * (min(max(rows, few), many) / rows) ** 0.25), 1)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))
