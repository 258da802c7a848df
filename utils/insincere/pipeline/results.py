"""What a run writes, as columns and as the record in `run.json`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from insincere.ensemble.blend import Blend, Scores
from insincere.pipeline.stages import Stages
from insincere.pipeline.summaries import GateSummary, summarise_members
from insincere.pipeline.trainer import Trained
from insincere.tables.writing import Column


def scored_test_rows(
    ids: list[str], trained: Sequence[Trained], blend: Blend, threshold: float
) -> dict[str, Column]:
    teams = [fold.scores.take(slice(len(fold.gated.fold.held_out), None)) for fold in trained]
    probabilities = blend(*teams)
    answers: dict[str, Column] = {
        "qid": ids,
        "probability": probabilities,
        "prediction": probabilities > threshold,
    }
    return answers | _by_member(list(trained[0].members), teams)


def submission(columns: dict[str, Column]) -> dict[str, Column]:
    return {name: columns[name] for name in ("qid", "prediction")}


def scored_held_out_rows(run: Stages) -> dict[str, Column]:
    validation, ids = run.blend(), run.inputs.labelled_ids
    return {
        "qid": [ids[row] for row in validation.rows],
        "probability": validation.probabilities,
        "prediction": run.decision.flags,
        **_by_member(list(run.train_members()[0].members), [validation.scores]),
        "fold": validation.folds,
        "label": validation.labels,
    }


def record(run: Stages) -> dict[str, Any]:
    validation, decision, trained = run.blend(), run.decision, run.train_members()
    members = summarise_members(trained, validation, decision.threshold)
    left_out = [spec.name for spec in run.recipe.members if spec.name not in members]
    if run.settings.refit and len(validation) and run.refit() is trained:
        left_out.append("refit")
    return {
        "settings": run.settings.model_dump(mode="json"),
        "inputs": {
            role: {"file": table.name, "rows": len(table), "digest": run.inputs.digests[role]}
            for role, table in run.inputs.tables.items()
        },
        "scores": _scores(run) if len(validation) else None,
        "threshold": decision.threshold,
        "threshold_reason": decision.reason,
        "notes": run.plan.notes,
        "left_out": left_out,
        "texts": run.oddities,
        "vectors": {name: {"origin": one.origin, "known": one.known} for name, one in run.coverage.items()},
        "gate": asdict(GateSummary.of(run.train_gate(), run.inputs.labels)),
        "members": {name: asdict(summary) for name, summary in members.items()},
        "recipe": run.recipe.model_dump(mode="json"),
    }


def _scores(run: Stages) -> dict[str, Any]:
    validation, quality = run.blend(), run.quality
    scores: dict[str, Any] = {"rows": len(validation), "flagged": quality.flagged}
    for name, estimate in ("f1", quality.f1), ("precision", quality.precision), ("recall", quality.recall):
        scores |= {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}
    ranking = average_precision_score(validation.labels, validation.probabilities)
    return scores | {"average_precision": float(ranking)}


def _by_member(names: list[str], teams: Sequence[Scores]) -> dict[str, Column]:
    members = np.mean([scores.members for scores in teams], axis=0)
    return dict(zip(names, members.T, strict=True))
