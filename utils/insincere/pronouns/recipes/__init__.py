"""Recipes for pronouns. The built-in ones are the TOML files beside this one."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from insincere.recipes import Name, Tuning, Width
from insincere.recipes.reading import built_in, read_recipe
from insincere.schema import Schema, Share

BUILT_IN = built_in(Path(__file__).parent)
STACKER = "stacker"

Length = Annotated[int, Field(ge=8)]  # in word pieces


class FineTuned(Tuning):
    body: Literal["finetuned"]
    lengths: tuple[Length, ...] = Field(default=(64,), min_length=1)  # a run each, holding out its own fold


class Frozen(Schema):
    """A head on a frozen encoder's vectors, trained once a fold."""

    name: Name
    body: Literal["tapering", "products", "attention"]
    encoder: str = Field(min_length=1)
    layers: tuple[Annotated[int, Field(lt=0)], ...] = Field(min_length=1)  # -1 is the last
    units: tuple[Width, ...] = Field(min_length=1)
    dropout: Share = 0.5
    rate: float = Field(default=1e-4, gt=0)
    batch: int = Field(default=64, ge=2)
    most_epochs: int = Field(default=100, ge=1)
    halve_after: int = Field(default=5, ge=1)  # epochs without gain
    stop_after: int = Field(default=15, ge=1)


class PronounRecipe(Schema):
    members: tuple[Annotated[FineTuned | Frozen, Field(discriminator="body")], ...] = Field(min_length=1)
    folds: int = Field(default=6, ge=2)
    frozen_length: Length = 96
    stacker_trials: int = Field(default=0, ge=0)  # 0: the frozen members are not stacked

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if len({member.name for member in self.members} - {STACKER}) < len(self.members):
            raise ValueError(f"members need distinct names, and not {STACKER}")
        if any(len(member.lengths) > self.folds for member in self.finetuned):
            raise ValueError("a member has more lengths than there are folds")
        if self.stacker_trials and not self.frozen:
            raise ValueError("the stacker needs a frozen member")
        return self

    @property
    def finetuned(self) -> list[FineTuned]:
        return [member for member in self.members if isinstance(member, FineTuned)]

    @property
    def frozen(self) -> list[Frozen]:
        return [member for member in self.members if isinstance(member, Frozen)]

    @property
    def frozen_layers(self) -> dict[str, list[int]]:
        """For each frozen encoder, the layers that any member reads."""
        return {
            encoder: sorted({n for spec in self.frozen if spec.encoder == encoder for n in spec.layers})
            for encoder in dict.fromkeys(spec.encoder for spec in self.frozen)
        }

    @classmethod
    def load(cls, name_or_path: str) -> Self:
        return cls.parse(read_recipe(name_or_path, BUILT_IN), f"recipe {Path(name_or_path).name}:")
