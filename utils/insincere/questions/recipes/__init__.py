"""Recipes: what to train, as data. The built-in ones are the TOML files beside this one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, InstanceOf, ValidationError, model_validator

from insincere.ensemble.gate import Gating
from insincere.errors import InputError, listed, quoted
from insincere.learners import Learner, classes_of, kinds
from insincere.learners.network import Network
from insincere.networks.architectures import ARCHITECTURES, AS_STACKED
from insincere.runs.recipes import Table, built_in, read_recipe
from insincere.schema import Probability, Schema, Share

BUILT_IN = built_in(Path(__file__).parent)
RESERVED_NAMES = {"qid", "probability", "prediction", "fold", "label", "group", "gate"}


class Recipe(Schema):
    """What to train, as in `Recipe(gate=Linear(), members=[Network("gru_lstm"), Network("dpcnn")])`.

    Attributes:
        members: The learners to blend.
        gate: A learner that keeps the easy rows from the members, if any.
        gating: How much the gate drops.
        fairness: Whether the members also train on harmless rows that name an identity.
        repair: Whether disguised spellings are undone, in training and at prediction.
        length: The most tokens that a learner reads at once. With None it follows the texts.
        windows: Whether a longer text is scored whole, in windows, or loses its middle.
        vocabulary: How many of the training texts' commonest words get vectors. With None, all.
        reserve: How many of the vector files' first words do too, shared out among the sets. With None,
            180,000 of each, or 400,000 in all.
        holdout: The share of the rows to validate on.
        train_on_holdout: Whether the members go on to learn from those rows, once they are validated.
        fit_blend: Whether to fit the blend, its calibration and threshold, or use each member's `weight`.
        threshold: The threshold, unless validation shows a better one. With None, half of the best
            held-out F1, and at least 0.1.
        published_parts_only: Whether to refuse stand-ins for missing vectors or a missing tagger.
    """

    members: tuple[InstanceOf[Learner], ...] = Field(min_length=1)
    gate: InstanceOf[Learner] | None = None
    gating: Gating = Gating()
    fairness: bool = True
    repair: bool = True
    length: int | None = Field(default=None, ge=1, le=4096)
    windows: bool = True
    vocabulary: int | None = Field(default=None, ge=1)
    reserve: int | None = Field(default=None, ge=0)
    holdout: Annotated[Share, Field(le=0.5)] = 0.1
    train_on_holdout: bool = True
    fit_blend: bool = True
    threshold: Probability | None = None
    published_parts_only: bool = False

    def __init__(self, **settings: Any) -> None:
        if isinstance(gate := settings.get("gate"), Learner):
            settings["gate"] = gate.replace(name="gate")
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise self._explained(error, "recipe:") from None

    @model_validator(mode="after")
    def _members_can_be_saved(self) -> Self:
        names = [member.name for member in self.members]
        if len(set(names) - RESERVED_NAMES) < len(names):
            raise ValueError(f"members need distinct names, none of {listed(sorted(RESERVED_NAMES))}")
        for learner in self.learners:
            if not type(learner).__module__.startswith("insincere.learners."):
                raise ValueError(f"{learner.name} is of a kind that is no module of insincere.learners")
        return self

    @classmethod
    def load(cls, recipe: "str | Path | Mapping[str, Any] | Recipe") -> "Recipe":
        """A built-in recipe by its name, or the recipe in a TOML file or in a dict with such contents."""
        if isinstance(recipe, Recipe):
            return recipe
        values = read_recipe(recipe, BUILT_IN, _merged)
        try:
            shared = values.pop("every_network", {})
            gate = values.get("gate")
            members = values.get("members", [])
            if not isinstance(shared, Mapping) or not isinstance(members, list | tuple):
                raise InputError("every_network and each member must be tables.")
            known = set().union(*map(Network.settings_of, ARCHITECTURES.values()))
            if unknown := shared.keys() - known:
                raise InputError(f"every_network: {min(unknown)} does not exist for any network.")
            learners = {"members": [_learner(member, shared) for member in members]}
            return cls(**values | learners | {"gate": gate and _learner(gate, {})})
        except InputError as error:
            name = "" if isinstance(recipe, Mapping) else f" {Path(recipe).name}"
            raise InputError(f"recipe{name}: {str(error).removeprefix('recipe: ')}") from None

    def with_member(self, name: str, /, **changes: Any) -> Self:
        """A copy in which the member of this name has other settings, as in `units=(32,)`."""
        if name not in (names := [member.name for member in self.members]):
            raise InputError(f"The recipe has no member {quoted(name)}; its members are {listed(names)}.")
        return self.replace(
            members=[one.replace(**changes) if one.name == name else one for one in self.members]
        )

    def with_seeds(self, seeds: int) -> Self:
        """A copy with each member once a seed. A member's name is part of its seed."""
        copies = [
            one.replace(name=f"{one.name}_seed{n}") for n in range(2, seeds + 1) for one in self.members
        ]
        return self.replace(members=[*self.members, *copies])

    @property
    def learners(self) -> list[Learner]:
        """The gate, if any, and the members."""
        return [*filter(None, [self.gate]), *self.members]

    def to_table(self) -> Table:
        """Its settings, as a recipe file would give them."""
        learners = {
            "gate": self.gate and self.gate.to_table(),
            "members": [m.to_table() for m in self.members],
        }
        return learners | self.model_dump(mode="json", exclude=set(learners))


def _learner(table: object, every_network: Mapping[str, Any]) -> Learner:
    if isinstance(table, Learner):
        return table
    if not isinstance(table, Mapping):
        raise InputError("gate and each member must be tables.")
    settings = dict(table)
    bodies = [*ARCHITECTURES, *(kind for kind in kinds() if kind != "network")]
    if not callable(body := settings.get("body")) and body not in bodies:
        raise InputError(f"a member's body is {quoted(body)}; expected {listed(bodies)}.")
    if not _is_network(settings):
        return classes_of(settings.pop("body"))[0](**settings)
    if "bidirectional" in every_network:
        settings = _as_stacked(_with_shared(settings, every_network))
    return Network(**_with_shared(settings, every_network))


def _merged(key: str, inherited: Table, own: Table) -> Table:
    """A gate inherits only the settings that fit its own body."""
    if key != "gate":
        return inherited | own
    if own.keys() & {"body", "cells", "bidirectional", "dropout"}:
        inherited = _as_stacked(inherited)
    own = {"body": inherited["body"]} | own
    return _with_shared(own, inherited) if _is_network(own) else own


def _is_network(table: Table) -> bool:
    return callable(table["body"]) or table["body"] in list(ARCHITECTURES)


def _with_shared(network: Table, shared: Mapping[str, Any]) -> Table:
    body = network["body"]
    fitting = Network.settings_of(body if callable(body) else ARCHITECTURES[body])
    return {name: value for name, value in shared.items() if name in fitting} | network


def _as_stacked(table: Table) -> Table:
    return AS_STACKED[table["body"]] | table | {"body": "stacked"} if table["body"] in AS_STACKED else table
