"""The recipe as it will run here, given the vectors and the tagger at hand."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from insincere.errors import InputError, require
from insincere.progress import say
from insincere.recipes import Recipe, load_recipe
from insincere.settings import Settings
from insincere.text import tags
from insincere.vectors.finding import Origin, assign, find_vectors

NEEDS_VALIDATION = "min_precision needs held-out rows, and this recipe has none; add --folds 5."


@dataclass(frozen=True)
class Plan:
    name: str
    recipe: Recipe
    origins: dict[str, Origin]
    notes: list[str]  # where the run departs from its recipe

    @classmethod
    def of(cls, settings: Settings, folder: Path | None) -> Self:
        recipe, name = checked_recipe(settings), Path(settings.recipe).stem
        if recipe.encoder_names:
            require("encoders", f"The {name} recipe", "torch", "transformers")
        origins = find_vectors(settings.vectors, folder)
        exactly = recipe.published_parts_only or settings.competition
        serving = assign(recipe.vector_names, origins, exactly)
        notes = []
        if absent := [wanted for wanted, used in serving.items() if wanted != used]:
            used = " and ".join(dict.fromkeys(serving[wanted] for wanted in absent))
            notes.append(f"Using the {used} vectors in place of {', '.join(absent)}.")

        tagged = tags.tagger_installed()
        if recipe.tagged and not tagged:
            how = f"Install it with: {tags.INSTALL}"
            if recipe.published_parts_only:
                raise InputError(f"The {name} recipe needs the tagger {tags.PACKAGE}. {how}")
            notes.append(f"The tagger {tags.PACKAGE} is missing, so members train untagged. {how}")
        for note in notes:
            say(note)
        return cls(name, recipe.adapted(serving, tagged, settings.seeds), origins, notes)


def checked_recipe(settings: Settings) -> Recipe:
    recipe = load_recipe(settings.recipe)
    if settings.min_precision and not (recipe.holdout or settings.folds or settings.validation):
        raise InputError(NEEDS_VALIDATION)
    return recipe
