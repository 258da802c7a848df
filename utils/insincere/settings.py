"""All that a user can set on a run. The command, the notebook and the estimator fill this in."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StrictBool, field_validator, model_validator

from insincere.schema import Probability, Schema

SAMPLE = Path(__file__).parent / "sample"


class Reading(Schema):
    """How to read a table, where the usual names and UTF-8 do not do."""

    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    positive: str | None = Field(default=None, coerce_numbers_to_str=True)
    encoding: str | None = None


class Settings(Reading):
    input_dir: Path = SAMPLE
    output_dir: Path = Path("output")
    test: Path | None = None
    competition: StrictBool = False

    recipe: str = "kernel"
    vectors: tuple[str, ...] = ()
    seed: Annotated[int, Field(ge=0, strict=True)] = 0
    seeds: Annotated[int, Field(ge=1, le=100, strict=True)] = 1
    time_budget: Annotated[float, Field(gt=0, strict=True)] | None = None
    ray: str | None = None

    folds: Annotated[int, Field(ge=2, le=100, strict=True)] | None = None
    validation: Path | None = None
    refit: StrictBool = False
    threshold: Probability | None = None
    min_precision: Probability | None = None

    identity_terms: Path | None = None
    hide_text: StrictBool = False

    @field_validator("vectors", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        values = [value] if isinstance(value, str | Path) else value or []
        if not isinstance(values, list | tuple):
            raise ValueError("expected a name, a path or a list of them")
        return [str(item) if isinstance(item, Path) else item for item in values]

    @field_validator("recipe", mode="before")
    @classmethod
    def _name_or_path(cls, value: object) -> object:
        return str(value) if isinstance(value, Path) else value

    @model_validator(mode="after")
    def _no_rivals(self) -> Self:
        for first, second in ("folds", "validation"), ("threshold", "min_precision"):
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f"give {first} or {second}, not both")
        return self
