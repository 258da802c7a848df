"""Labelled rows with a model's probabilities of every label: their thresholds, and their scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from insincere.ensemble.metrics import Estimate, Quality, f1_gain
from insincere.ensemble.splits import Fold, cross_fitted
from insincere.ensemble.threshold import PUBLISHED_THRESHOLD, Decision, LabelledScores
from insincere.errors import InputError, quoted
from insincere.tables.dataset import Dataset
from insincere.tables.label_schema import LabelSchema


@dataclass(frozen=True)
class Decisions:
    """A threshold for each label."""

    thresholds: list[float]
    reasons: list[str]
    flags: np.ndarray  # (rows, labels); by thresholds that never saw the row, if they were fitted

    @property
    def threshold(self) -> float:
        """The first label's."""
        return self.thresholds[0]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, flags=self.flags[rows])


@dataclass(frozen=True)
class ScoredRows:
    """Rows that their model never saw."""

    schema: LabelSchema
    rows: Dataset
    probabilities: np.ndarray  # (rows, labels)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, rows=self.rows.take(rows), probabilities=self.probabilities[rows])

    @cached_property
    def truth(self) -> np.ndarray:
        """(rows, labels): 1, 0, or NaN where a label is missing. Half of the raters make a yes."""
        shares = self.schema.by_label(self.rows.targets)
        if self.schema.is_multiclass:
            return np.eye(len(self.schema))[shares.argmax(axis=1)]
        return np.where(np.isnan(shares), np.nan, shares >= 0.5)

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.truth)

    @cached_property
    def by_label(self) -> list[LabelledScores]:
        """Each label's rows, without those that lack it."""
        return [
            LabelledScores(truth[known].astype(np.int8), probabilities[known], self.rows.groups[known])
            for truth, probabilities, known in zip(
                self.truth.T, self.probabilities.T, self.known.T, strict=True
            )
        ]

    @cached_property
    def of_any_label(self) -> LabelledScores:
        """As one yes-or-no problem: whether a row is anything but plain."""
        highest = self.schema.as_outputs(self.probabilities).max(axis=1)
        return LabelledScores(self.rows.labels, highest, self.rows.groups)

    def at(self, thresholds: Sequence[float], reason: str = "as given") -> Decisions:
        flags = self.schema.flags(self.probabilities, thresholds)
        return Decisions(list(thresholds), [reason] * len(thresholds), flags)

    def at_usual(self, usual: float | None) -> Decisions:
        """Where the rows can choose no threshold: the recipe's, or else the published one."""
        return self.at(self._usual(usual), "the recipe's")

    def decide(self, threshold: float | None, min_precision: float | None) -> Decisions | None:
        """For each label, the threshold that the user gave, or that for their precision, if either."""
        if threshold:
            return self.at(self.schema.at_one_threshold(threshold))
        if min_precision:
            self.schema.at_one_threshold(min_precision)
            return self._for_each(lambda scores: scores.for_precision(min_precision), None)
        return None

    def for_f1(self, otherwise: Sequence[float]) -> Decisions:
        """The thresholds with the best F1, but those of `otherwise` for labels with too few rows."""
        if self.schema.is_multiclass:
            return self._for_classes()
        return self._for_each(LabelledScores.for_f1, otherwise)

    def usual_unless_beaten(self, usual: float | None) -> Decisions:
        """As `LabelledScores` has it, for each label."""
        if self.schema.is_multiclass:
            return self._for_classes()
        return self._for_each(lambda scores: scores.usual_unless_beaten(usual), self._usual(usual))

    def qualities(self, flags: np.ndarray) -> list[Quality]:
        return [one.quality(flags[self.known[:, n], n]) for n, one in enumerate(self.by_label)]

    def f1_gain(self, flags: np.ndarray, baseline: np.ndarray) -> Estimate:
        """With several labels, in macro F1."""
        return f1_gain(self.truth, flags, baseline, self.rows.groups)

    def scores(self, decisions: Decisions) -> dict[str, Any]:
        """As `run.json` holds them. With several labels, their means, and each one's own under `labels`."""
        qualities = self.qualities(decisions.flags)
        each = list(map(_scores, self.by_label, qualities, decisions.thresholds))
        if len(each) == 1:
            return each[0]
        f1 = self.f1_gain(decisions.flags, np.zeros_like(decisions.flags))
        judged = [one for one in each if one["auc"] is not None]
        means = {
            name: float(np.mean([one[name] for one in judged])) if judged else None
            for name in ("precision", "recall", "average_precision", "auc")
        }
        return {
            "rows": len(self),
            "flagged": float(self.schema.flagged(decisions.flags).mean()),
            "f1": f1.value,
            "f1_interval": [f1.low, f1.high],
            **means,
            "labels": dict(zip(self.schema.names, each, strict=True)),
        }

    def f1_and_average_precision(self, thresholds: Sequence[float]) -> np.ndarray:
        """Their means over the labels that some row has. It is quick, since it has no intervals."""
        flags, found = self.at(thresholds).flags, []
        for label, one in enumerate(self.by_label):
            if one.labels.any():
                own = flags[self.known[:, label], label]
                f1 = 2 * one.labels[own].sum() / (one.labels.sum() + own.sum())
                found.append([f1, average_precision_score(one.labels, one.probabilities)])
        return np.mean(found, axis=0)

    def describe(self, decisions: Decisions) -> str:
        """In a line, and with several labels in one more for each."""
        qualities = self.qualities(decisions.flags)
        if len(qualities) == 1:
            return str(qualities[0])
        lines = [f"macro F1 {self.f1_gain(decisions.flags, np.zeros_like(decisions.flags))}"]
        for name, threshold, quality in zip(self.schema.names, decisions.thresholds, qualities, strict=True):
            lines.append(f"  {quoted(name)} at {threshold:.3g}: {quality}")
        return "\n".join(lines)

    def _usual(self, threshold: float | None) -> list[float]:
        return [threshold or PUBLISHED_THRESHOLD] * len(self.schema)

    def _for_each(
        self, rule: Callable[[LabelledScores], Decision], otherwise: Sequence[float] | None
    ) -> Decisions:
        decisions, flags = [], np.zeros(self.truth.shape, bool)
        for label, (name, scores) in enumerate(zip(self.schema.names, self.by_label, strict=True)):
            try:
                if otherwise and len(self.schema) > 1 and not scores.is_telling:
                    decisions.append(
                        scores.at(otherwise[label], "too few rows have this label to choose another")
                    )
                else:
                    decisions.append(rule(scores))
            except InputError as error:
                raise InputError(f"For {quoted(name)}: {error}" if len(self.schema) > 1 else error) from None
            flags[:, label] = self.probabilities[:, label] > decisions[-1].threshold
            flags[self.known[:, label], label] = decisions[-1].flags
        return Decisions([one.threshold for one in decisions], [one.reason for one in decisions], flags)

    def _for_classes(self) -> Decisions:
        def thresholds(rows: ScoredRows) -> list[float]:
            return [one.curve.half_best_f1() if one.is_telling else 0.5 for one in rows.by_label]

        def flags(fold: Fold) -> np.ndarray:
            return self.schema.flags(self.probabilities[fold.held_out], thresholds(self.take(fold.train)))

        fitted = cross_fitted(flags, self.rows.strata, self.rows.groups)
        return Decisions(thresholds(self), ["half of the class's best F1"] * len(self.schema), fitted)


def _scores(scores: LabelledScores, quality: Quality, threshold: float) -> dict[str, Any]:
    found: dict[str, Any] = {"rows": len(scores), "threshold": threshold, "flagged": quality.flagged}
    for name in "f1", "precision", "recall":
        estimate = getattr(quality, name)
        found |= {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}
    has_both = 0 < scores.labels.sum() < len(scores)
    for name, metric in ("average_precision", average_precision_score), ("auc", roc_auc_score):
        found[name] = float(metric(scores.labels, scores.probabilities)) if has_both else None
    return found | {"positives": int(scores.labels.sum())}
