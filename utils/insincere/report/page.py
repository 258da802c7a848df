"""`report.html`: one file that opens offline."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from insincere.ensemble.metrics import Quality
from insincere.pipeline.stages import Stages
from insincere.pipeline.summaries import GateSummary
from insincere.report import figures
from insincere.report.audit import Term, audit
from insincere.report.templates import TEMPLATES
from insincere.settings import SAMPLE

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MISTAKES = 15  # of each kind


@dataclass(frozen=True)
class Mistake:
    id: str
    text: str
    probability: float


def render(run: Stages, record: dict[str, Any], terms: list[Term]) -> str:
    return TEMPLATES.get_template("page.html").render(
        run=run,
        record=record,
        figures=figures,
        on_sample=run.settings.input_dir == SAMPLE,
        gate=GateSummary.of(run.train_gate(), run.inputs.labels),
        **(_judgement(run, terms) if len(run.blend()) else {"quality": None}),
    )


def _judgement(run: Stages, terms: list[Term]) -> dict[str, Any]:
    validation, decision = run.blend(), run.decision
    labels, probabilities = validation.labels, validation.probabilities
    ids, texts = run.inputs.labelled_ids, run.inputs.texts

    def mistakes(label: int) -> list[Mistake]:
        wrong = np.flatnonzero((labels == label) & (decision.flags != label))
        surest = wrong[np.argsort(-abs(probabilities[wrong] - label), kind="stable")[:MISTAKES]]
        pairs = zip(validation.rows[surest], probabilities[surest], strict=True)
        return [Mistake(ids[row], texts[row], probability) for row, probability in pairs]

    choices = {threshold: Quality.of(labels, probabilities > threshold) for threshold in THRESHOLDS}
    return {
        "quality": run.quality,
        "choices": sorted((choices | {decision.threshold: run.quality}).items()),
        "audit": audit([texts[row] for row in validation.rows], labels, decision.flags, terms),
        "mistakes": {
            "Labelled sincere, yet flagged": mistakes(0),
            "Labelled insincere, yet passed": mistakes(1),
        },
    }
