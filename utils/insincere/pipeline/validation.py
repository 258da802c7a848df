"""What the held-out rows say: the blend to use, and how well it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import roc_auc_score

from insincere.ensemble import threshold
from insincere.ensemble.blend import Blend, Scores, cross_blended
from insincere.errors import InputError
from insincere.pipeline.plan import NEEDS_VALIDATION
from insincere.pipeline.trainer import Trained
from insincere.recipes import Recipe
from insincere.settings import Settings

CHANCE = 0.55  # area under the ROC curve


@dataclass(frozen=True)
class Validation:
    """Has no rows when nothing was held out."""

    rows: np.ndarray
    folds: np.ndarray
    labels: np.ndarray
    scores: Scores
    blend: Blend
    probabilities: np.ndarray  # cross-fitted, where the blend is fitted
    fitted: bool

    @classmethod
    def of(cls, trained: Sequence[Trained], all_labels: np.ndarray, recipe: Recipe) -> Self:
        parts = [fold.gated.fold.held_out for fold in trained]
        order = np.argsort(np.concatenate(parts))
        rows = np.concatenate(parts)[order]
        folds = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[order]
        held_out = [fold.scores.take(slice(len(part))) for fold, part in zip(trained, parts, strict=True)]
        scores, labels = Scores.stacked(held_out).take(order), all_labels[rows]
        if recipe.fit_blend and len(rows):
            blend = Blend.fit(scores, labels)
            return cls(rows, folds, labels, scores, blend, cross_blended(scores, labels), True)
        weights = [spec.weight for spec in recipe.members if spec.name in trained[0].members]
        blend = Blend([weight / sum(weights) for weight in weights])
        return cls(rows, folds, labels, scores, blend, blend(scores), False)

    def __len__(self) -> int:
        return len(self.rows)

    def decide(self, settings: Settings, recipe: Recipe) -> threshold.Decision:
        if settings.min_precision and not len(self):
            raise InputError(NEEDS_VALIDATION)
        if asked := threshold.as_asked(settings, self.labels, self.probabilities):
            return asked
        if self.fitted:
            return threshold.usual_unless_beaten(recipe.threshold, self.labels, self.probabilities)
        return threshold.fixed(recipe.threshold, "the recipe's", self.probabilities)

    def check_better_than_chance(self) -> None:
        if len(self) and roc_auc_score(self.labels, self.probabilities) < CHANCE:
            raise InputError(
                "The model ranks the held-out rows no better than chance, so it was not saved. "
                "Check that the labels belong to the texts, or label more rows."
            )
