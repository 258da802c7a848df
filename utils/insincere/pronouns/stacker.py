"""The 33rd place's second step: LightGBM, tuned by hyperopt, on the heads' opinions and a few features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from insincere.ensemble.metrics import EPSILON, log_loss
from insincere.ensemble.splits import Fold
from insincere.progress import check_time
from insincere.pronouns.features import CATEGORY, features
from insincere.pronouns.passages import SWAPPED, Passage, labels_of

FIXED = {"objective": "multiclass", "num_class": 3, "bagging_freq": 1, "learning_rate": 0.05}
REPEATABLE = {"deterministic": True, "force_row_wise": True, "num_threads": 1, "verbosity": -1}


@dataclass(frozen=True)
class Rows:
    """Each passage with its names in both orders."""

    table: np.ndarray  # (2, rows, features)
    start: np.ndarray  # (2, rows, classes): the heads' mean logits, which the trees only correct

    @classmethod
    def of(cls, passages: Sequence[Passage], opinions: np.ndarray) -> "Rows":  # (rows, classes, heads)
        logs = np.log(np.maximum(opinions, EPSILON), dtype=float)
        orders = (passages, logs), ([passage.swapped() for passage in passages], logs[:, SWAPPED])
        # Rounded, so that a last digit which depends on the batch seldom sends a row down another branch.
        tables = [np.hstack([features(rows), said.reshape(len(rows), -1).round(1)]) for rows, said in orders]
        return cls(np.stack(tables), np.stack([said.mean(2) for _, said in orders]))

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.table[:, rows], self.start[:, rows])

    def probabilities(self, boosters: Sequence[Any]) -> np.ndarray:
        table = np.vstack(list(self.table))
        changes = np.mean([one.predict(table, raw_score=True, num_threads=1) for one in boosters], axis=0)
        given, other = self.start + changes.reshape(self.start.shape)
        return softmax((given + other[:, SWAPPED]) / 2, axis=1)


@dataclass
class Stacker:
    trees: list[str]  # a LightGBM model for each fold

    def probabilities(self, passages: Sequence[Passage], opinions: np.ndarray) -> np.ndarray:
        return Rows.of(passages, opinions).probabilities(self._boosters)

    @cached_property
    def _boosters(self) -> list[Any]:
        import lightgbm

        return [lightgbm.Booster(model_str=text) for text in self.trees]


@dataclass
class StackingOutcome:
    stacker: Stacker
    held_out: np.ndarray  # (rows, classes), each from the fold that held it out
    chosen: dict[str, float]
    seconds: float = 0


@dataclass(frozen=True)
class StackingJob:
    alone: ClassVar[bool] = False

    passages: Sequence[Passage]
    opinions: np.ndarray  # out of fold
    folds: Sequence[Fold]
    trials: int
    seed: int

    def run(self) -> StackingOutcome:
        from hyperopt import fmin, hp, tpe

        rows, labels = Rows.of(self.passages, self.opinions), labels_of(self.passages)
        space = {
            "num_iterations": hp.qloguniform("num_iterations", np.log(10), np.log(200), 1),
            "num_leaves": hp.qloguniform("num_leaves", np.log(2), np.log(16), 1),
            "min_data_in_leaf": hp.qloguniform("min_data_in_leaf", np.log(10), np.log(200), 1),
            "lambda_l2": hp.loguniform("lambda_l2", np.log(1), np.log(100)),
            "feature_fraction": hp.uniform("feature_fraction", 0.3, 1),
            "bagging_fraction": hp.uniform("bagging_fraction", 0.5, 1),
        }

        def cross_validated(choice: dict[str, float]) -> tuple[list[Any], np.ndarray]:
            boosters = [self._boost(rows.take(fold.train), labels[fold.train], choice) for fold in self.folds]
            held_out = np.empty((len(labels), 3))
            for fold, booster in zip(self.folds, boosters, strict=True):
                held_out[fold.held_out] = rows.take(fold.held_out).probabilities([booster])
            return boosters, held_out

        def loss(choice: dict[str, float]) -> float:
            return log_loss(labels, cross_validated(choice)[1])

        rng = np.random.default_rng(self.seed)
        best = fmin(loss, space, tpe.suggest, self.trials, rstate=rng, verbose=False)
        chosen = {name: float(value) for name, value in best.items()}
        boosters, held_out = cross_validated(chosen)
        return StackingOutcome(Stacker([one.model_to_string() for one in boosters]), held_out, chosen)

    def _boost(self, rows: Rows, labels: np.ndarray, choice: dict[str, float]) -> Any:
        import lightgbm

        check_time()
        settings: dict[str, Any] = FIXED | REPEATABLE | {"seed": self.seed, "feature_pre_filter": False}
        settings |= {name: int(value) if value.is_integer() else value for name, value in choice.items()}
        data = lightgbm.Dataset(
            np.vstack(list(rows.table)),
            np.r_[labels, np.take(SWAPPED, labels)],
            init_score=np.vstack(list(rows.start)),
            categorical_feature=[CATEGORY],
        )
        return lightgbm.train(settings, data)
