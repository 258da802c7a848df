"""What a run has found: one immutable value, from which the model, the files and the report are made."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from insincere.ensemble.splits import Fold, cross_fitted, in_row_order
from insincere.progress import say
from insincere.pronouns.blend import PronounBlend
from insincere.pronouns.evaluation import Score, mean_with_interval, row_losses
from insincere.pronouns.model import Resolver
from insincere.pronouns.passages import (
    CLASSES,
    Passage,
    class_columns,
    labels_of,
    pages_of,
    submission_columns,
)
from insincere.pronouns.saved import TASK
from insincere.pronouns.stacker import STACKER
from insincere.pronouns.training import Ensemble
from insincere.settings import recipe_name
from insincere.storage.packing import digest
from insincere.tables.writing import Column


@dataclass(frozen=True, eq=False)
class PronounResult:
    """From `fit_blend`.

    Attributes:
        rows: The training rows that every member held out.
        probabilities: Theirs, each from a blend that never saw its page.
    """

    ensemble: Ensemble
    blend: PronounBlend
    rows: np.ndarray
    probabilities: np.ndarray

    @cached_property
    def held_out(self) -> list[Passage]:
        return [self.ensemble.plan.data.train[row] for row in self.rows]

    @property
    def score(self) -> Score:
        return Score.of(self.held_out, self.probabilities)

    @cached_property
    def test_probabilities(self) -> np.ndarray:
        return self.blend(np.dstack([member.test for member in self.ensemble.blended.values()]))

    @property
    def test_score(self) -> Score | None:
        """None unless the test table has labels."""
        test = self.ensemble.plan.data.test
        labelled = test and all(passage.label is not None for passage in test)
        return Score.of(test, self.test_probabilities) if labelled else None

    @cached_property
    def model(self) -> Resolver:
        ensemble, plan = self.ensemble, self.ensemble.plan
        frozen = {name: member.predictor for name, member in ensemble.frozen.items()}
        return Resolver(
            recipe_name(plan.settings.recipe),
            {member.encoder: plan.extractors[member.encoder] for member in frozen.values()},
            frozen,
            ensemble.stacker.predictor if ensemble.stacker else None,
            {name: member.predictor for name, member in ensemble.finetuned.items()},
            self.blend,
        )

    def tables(self) -> dict[str, dict[str, Column]]:
        """The columns of each CSV file, by its name."""
        plan = self.ensemble.plan
        held_out = submission_columns(self.held_out, self.probabilities)
        held_out["label"] = [CLASSES[label] for label in labels_of(self.held_out)]
        by_member: dict[str, Column] = {}
        for name, member in self.ensemble.members.items():
            held_out |= class_columns(member.out_of_fold[self.rows], f"{name}_")
            by_member |= class_columns(member.test, f"{name}_")
        numbers = [np.full(len(fold.held_out), number) for number, fold in enumerate(plan.folds, 1)]
        held_out |= {"fold": in_row_order(numbers, plan.folds)[self.rows], "group": pages_of(self.held_out)}
        if not plan.data.test:
            return {"validation.csv": held_out}
        test = submission_columns(plan.data.test, self.test_probabilities)
        return {"validation.csv": held_out, "submission.csv": test, "probabilities.csv": test | by_member}

    @cached_property
    def record(self) -> dict[str, Any]:
        """The entries of `run.json`."""
        ensemble, plan = self.ensemble, self.ensemble.plan
        weights = dict(zip(ensemble.blended, self.blend.weights, strict=True))
        wanted = [member.name for member in plan.recipe.members]
        wanted += [STACKER] if plan.recipe.stacker_trials else []
        tables = {"train": plan.data.train, "test": plan.data.test}
        return {
            "task": TASK,
            "settings": plan.settings.model_dump(mode="json"),
            "inputs": {role: {"rows": len(rows), "digest": digest(rows)} for role, rows in tables.items()},
            "scores": _scores(self.held_out, self.probabilities),
            "test_scores": self.test_score and _scores(plan.data.test, self.test_probabilities),
            "left_out": [name for name in wanted if name not in ensemble.members],
            "members": {
                name: {"weight": weights.get(name), "seconds": round(member.seconds, 1)}
                | asdict(Score.of(self.held_out, member.out_of_fold[self.rows]))
                for name, member in ensemble.members.items()
            },
            "stacker": ensemble.stacker and ensemble.stacker.predictor.settings,
            "recipe": plan.recipe.to_table(),
        }


def fit_blend(ensemble: Ensemble) -> PronounResult:
    """Calibrate and weigh the members on the rows that all of them held out, and validate that."""
    members = np.dstack([member.out_of_fold for member in ensemble.blended.values()])
    rows = np.flatnonzero(np.isfinite(members).all(axis=(1, 2)))
    passages = [ensemble.plan.data.train[row] for row in rows]  # uncorrected, as new rows will be
    members, labels = members[rows], labels_of(passages)

    def on_fold(fold: Fold) -> np.ndarray:
        return PronounBlend.fit(members[fold.train], labels[fold.train])(members[fold.held_out])

    probabilities = cross_fitted(on_fold, labels, pages_of(passages))
    result = PronounResult(ensemble, PronounBlend.fit(members, labels), rows, probabilities)
    say(f"On {len(rows):,} held-out passages: {result.score}.")
    return result


def _scores(passages: list[Passage], probabilities: np.ndarray) -> dict[str, Any]:
    loss = mean_with_interval(row_losses(labels_of(passages), probabilities), pages_of(passages))
    return asdict(Score.of(passages, probabilities)) | {"log_loss_interval": [loss.low, loss.high]}
