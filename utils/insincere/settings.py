"""All that a user can set on a run. The command, the notebook and the estimator fill this in."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, StrictBool, model_validator

from insincere.schema import Probability, Schema
from insincere.tables.options import TableOptions, Word

SAMPLE = Path(__file__).parent / "questions/sample"
MOST_VARIANTS = 20_000  # of texts, for a teacher to score
OWN_RECIPE = "custom"  # the name of a recipe that was given as an object or a dict


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, Path) else value


def _one_or_many(value: object) -> object:
    values = [value] if isinstance(value, str | Path) else value or []
    if not isinstance(values, list | tuple):
        raise ValueError("expected a name, a path or a list of them")
    return values


def _a_recipe(value: object) -> object:
    if not isinstance(value, str | Path | Mapping | Schema):
        raise ValueError("expected a name, a TOML file, a dict or a recipe")
    return _as_text(value)


Seed = Annotated[int, Field(ge=0, strict=True)]
Minutes = Annotated[float, Field(gt=0, strict=True)]
AnyRecipe = Annotated[
    Any,
    BeforeValidator(_a_recipe),
    PlainSerializer(lambda recipe: recipe if isinstance(recipe, str) else OWN_RECIPE, when_used="json"),
]


def recipe_name(recipe: object) -> str:
    return Path(recipe).stem if isinstance(recipe, str) else OWN_RECIPE


class Settings(TableOptions):
    """The options of `insincere run`, with `_` for `-`; its input is `input_dir` and its output `output_dir`.

    `input_dir` may be a list of tables, of which all but the first become `later_tables`.
    `recipe` may also be a `Recipe`, or a dict with the contents of a recipe file.
    """

    input_dir: Path = SAMPLE
    later_tables: Annotated[tuple[Path, ...], BeforeValidator(_one_or_many)] = ()
    output_dir: Path = Path("output")
    test: Path | None = None
    competition: StrictBool = False
    weight_column: Word | None = None
    group_column: Word | None = None
    fold_column: Word | None = None

    recipe: AnyRecipe = "kernel"
    vectors: Annotated[
        tuple[Annotated[str, BeforeValidator(_as_text)], ...], BeforeValidator(_one_or_many)
    ] = ()
    encoders: Path | None = None
    seed: Seed = 0
    seeds: Annotated[int, Field(ge=1, le=100, strict=True)] = 1
    time_budget: Minutes | None = None
    ray: str | None = None

    folds: Annotated[int, Field(ge=2, le=100, strict=True)] | None = None
    validation: Path | None = None
    refit: StrictBool = False
    threshold: Probability | None = None
    min_precision: Probability | None = None

    fairness: StrictBool = True
    identity_terms: Path | None = None
    hide_text: StrictBool = False

    @model_validator(mode="before")
    @classmethod
    def _first_table_apart(cls, values: Any) -> Any:
        if isinstance(tables := values.get("input_dir"), list | tuple) and tables:
            later = [*tables[1:], *values.get("later_tables", ())]
            return {**values, "input_dir": tables[0], "later_tables": later}
        return values

    @model_validator(mode="after")
    def _no_conflicts(self) -> Self:
        ways_to_split = combinations(["folds", "validation", "fold_column"], 2)
        for first, second in *ways_to_split, ("threshold", "min_precision"):
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f"give {first} or {second}, not both")
        return self


class PronounSettings(Schema):
    """The options of `insincere pronouns run`, with `_` for `-`."""

    train: Annotated[tuple[Path, ...], BeforeValidator(_one_or_many)] = ()  # none: the built-in sample
    test: Path | None = None
    corrections: Path | None = None
    encoding: str | None = None
    output_dir: Path = Path("output")

    recipe: AnyRecipe = "frozen"
    encoders: Path | None = None
    seed: Seed = 0
    time_budget: Minutes | None = None
    ray: str | None = None
