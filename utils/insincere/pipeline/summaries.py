"""The gate and each member in a few figures, for the log, `run.json` and the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import average_precision_score

from insincere.ensemble.blend import Blend
from insincere.ensemble.metrics import Quality
from insincere.pipeline.trainer import Gated, Trained
from insincere.pipeline.validation import Validation


@dataclass(frozen=True)
class GateSummary:
    """Counted over all folds."""

    folds: int
    dropped: float
    positives: int
    positives_lost: int
    held_out_positives: int
    held_out_positives_lost: int
    held_back_by: str | None

    @classmethod
    def of(cls, gates: Sequence[Gated], labels: np.ndarray) -> Self:
        train = labels[np.concatenate([gated.fold.train for gated in gates])]
        kept = labels[np.concatenate([gated.kept for gated in gates])]
        held_out = labels[np.concatenate([gated.fold.held_out for gated in gates])]
        passed = np.concatenate([gated.passed[: len(gated.fold.held_out)] for gated in gates])
        return cls(
            len(gates),
            1 - len(kept) / len(train),
            int(train.sum()),
            int(train.sum() - kept.sum()),
            int(held_out.sum()),
            int(held_out[~passed].sum()),
            next((gated.held_back_by for gated in gates if gated.held_back_by), None),
        )

    def __str__(self) -> str:
        text = f"The gate dropped {self.dropped:.0%} of the training rows"
        if self.held_back_by:
            text += f" (less than usual, because {self.held_back_by})"
        text += f" and lost {self.positives_lost:,} of their {self.positives:,} positives"
        if self.held_out_positives:
            text += f", and {self.held_out_positives_lost:,} of {self.held_out_positives:,} held-out ones"
        return text + (f" (summed over {self.folds} folds)." if self.folds > 1 else ".")


@dataclass(frozen=True)
class MemberSummary:
    """Scores are of all held-out rows, with the gate answering for those that it stopped."""

    weight: float
    seconds: float
    f1: float | None = None
    average_precision: float | None = None
    f1_lost_without: float | None = None
    average_precision_lost_without: float | None = None


def summarise_members(
    trained: Sequence[Trained], validation: Validation, threshold: float
) -> dict[str, MemberSummary]:
    weights, labels = validation.blend.weights, validation.labels

    def scores(members: list[int]) -> np.ndarray:
        chosen, shares = validation.scores.only(members), np.take(weights, members)
        blend = Blend.fit(chosen, labels) if validation.fitted else Blend(list(shares / shares.sum()))
        probabilities = blend(chosen)
        f1 = Quality.of(labels, probabilities > threshold).f1.value
        return np.array([f1, average_precision_score(labels, probabilities)])

    everyone = list(range(len(weights)))
    together = scores(everyone) if len(validation) else None
    summaries = {}
    for member, name in enumerate(trained[0].members):
        figures = []
        if together is not None:
            rest = [other for other in everyone if other != member]
            figures = scores([member]).tolist() + ((together - scores(rest)).tolist() if rest else [])
        seconds = round(sum(fold.members[name].seconds for fold in trained), 1)
        summaries[name] = MemberSummary(weights[member], seconds, *figures)
    return summaries
