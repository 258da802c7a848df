"""Judge a saved model on a labelled table: alone, against an older model, or by the values of a column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from insincere.ensemble.metrics import Estimate
from insincere.ensemble.scored_rows import Decisions, ScoredRows
from insincere.errors import InputError, quoted
from insincere.inference.model import Model
from insincere.progress import say
from insincere.runs.compare import significance
from insincere.tables.formats import TableSource
from insincere.tables.labels import meaning
from insincere.tables.loading import Roles, read_dataset
from insincere.tables.options import TableOptions

MOST_PARTS = 100  # of a breakdown: the largest
CHANGES_SHOWN = 20


@dataclass(frozen=True)
class Evaluation:
    """A model's answers for the rows of a table that neither it nor its rival trained on."""

    scored: ScoredRows
    own: Decisions
    left_out: int
    notes: list[str]
    rival: tuple[ScoredRows, Decisions] | None = None  # its labels are in the same order
    parts: np.ndarray | None = None  # each row's cell in the column of the breakdown
    new: Decisions | None = None  # other thresholds, to judge too

    def record(self) -> dict[str, Any]:
        """What `--json` prints."""
        record = self.scored.scores(self.own) | {"left_out": self.left_out, "notes": self.notes}
        if self.new:
            record["at_new_threshold"] = self.scored.scores(self.new)
        if self.rival:
            gain = self._gain()
            record["against"] = self.rival[0].scores(self.rival[1]) | {
                "f1_gain": gain.value,
                "f1_gain_interval": [gain.low, gain.high],
                "verdict": significance(gain.low, gain.high),
                "changed": self._changes(),
            }
        if self.parts is not None:
            parts = record["by"] = {name: part.record() for name, part in self._by_part()}
            for one in parts.values():
                del one["left_out"], one["notes"]
                one.get("against", {}).pop("changed", None)
        return record

    def lines(self) -> Iterator[str]:
        scores, one_label = self.scored.scores(self.own), len(self.own.thresholds) == 1
        yield from self.notes
        at = f"threshold {self.own.threshold:.3g}" if one_label else "thresholds"
        yield f"At the model's {at}: {self.scored.describe(self.own)}"
        if scores["auc"] is not None:
            title = "Average precision" if one_label else "Mean average precision"
            yield f"{title} {scores['average_precision']:.3f}, AUC {scores['auc']:.3f}"
        if new := self.new:
            at = f"threshold {new.threshold:.3g}" if one_label else "new thresholds"
            yield f"At {at} ({new.reasons[0]}): {self.scored.describe(new)}"
        if self.rival:
            yield from self._lines_on_rival()
        for name, part in self._by_part():
            flagged = part.scored.schema.flagged(part.own.flags).mean()
            summary = (
                part.scored.describe(part.own).partition("\n")[0]
                if part.scored.rows.labels.any()
                else "no positives"
            )
            gain = f"; change in F1 {part._gain().signed()}" if part.rival else ""
            yield f"{quoted(name)}: {len(part.scored):,} rows, {flagged:.1%} flagged, {summary}{gain}"

    def _lines_on_rival(self) -> Iterator[str]:
        gain, changes = self._gain(), self._changes()
        yield f"Against the old model: F1 {gain.signed()}, {significance(gain.low, gain.high)}."
        mended, broken = (sum(one[side] == one["label"] for one in changes) for side in ("new", "old"))
        more = f" These are the first {CHANGES_SHOWN}; --json lists all." * (len(changes) > CHANGES_SHOWN)
        yield f"{len(changes):,} rows changed sides: {mended:,} are now right and {broken:,} wrong.{more}"
        for one in changes[:CHANGES_SHOWN]:
            old, new, label = (quoted(one[side]) for side in ("old", "new", "label"))
            yield f"  {quoted(one['id'])}: {old} to {new}, labelled {label}: {quoted(one['text'])}"

    def _gain(self) -> Estimate:
        assert self.rival
        return self.scored.f1_gain(self.own.flags, self.rival[1].flags)

    def _changes(self) -> list[dict[str, Any]]:
        """The rows whose answer differs, the furthest moved first. A missing label is None."""
        assert self.rival
        (rival, old), scored = self.rival, self.scored
        rows = np.flatnonzero(((self.own.flags != old.flags) & scored.known).any(axis=1))
        moved = abs(scored.probabilities - rival.probabilities).max(axis=1)
        rows = rows[np.argsort(-moved[rows], kind="stable")]
        sides = {"label": scored.truth == 1, "old": old.flags, "new": self.own.flags}
        columns = {
            "id": [scored.rows.ids[row] for row in rows],
            "text": [scored.rows.texts[row] for row in rows],
        }
        for side, flags in sides.items():
            labels = scored.schema.decode(flags[rows]).astype(object)
            if scored.schema.is_multilabel:
                labels[~scored.known[rows]] = None
            columns[side] = labels.tolist()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _by_part(self) -> Iterator[tuple[str, "Evaluation"]]:
        if self.parts is None:
            return
        names, sizes = np.unique(self.parts, return_counts=True)
        for name in names[np.argsort(-sizes, kind="stable")][:MOST_PARTS]:
            rows = np.flatnonzero(self.parts == name)
            rival = self.rival and (self.rival[0].take(rows), self.rival[1].take(rows))
            yield name, Evaluation(self.scored.take(rows), self.own.take(rows), 0, [], rival)


def evaluate(
    model: Model,
    table: TableSource,
    options: TableOptions,
    against: Model | None = None,
    by: str | None = None,
) -> Evaluation:
    """Score a table's labelled rows, at each model's own thresholds.

    Args:
        against: An older model of the same labels.
        by: The column by whose values to break the scores down.
    """
    order = _label_order(against, model) if against else []
    loaded = read_dataset(
        table,
        options,
        labelled=True,
        remembered=model.columns,
        schema=model.labels,
        roles=Roles(breakdown=by),
    )
    rows, notes = loaded.labelled_rows(), []
    seen, subject = np.zeros(len(rows), bool), "One model or both" if against else "The model"
    for one in filter(None, [model, against]):
        if one.trained_on:
            seen |= one.trained_on.holds(rows.texts)
        else:
            notes.append(
                f"{'This' if one is model else 'The old'} model is too old to tell the rows that it "
                "trained on; any here make it look too good."
            )
    left_out = f"{subject} trained on {seen.sum():,} of these {len(rows):,} rows"
    rows = rows.take(~seen)
    if seen.any() and not len(rows):
        raise InputError(f"{left_out}. Evaluate it on new rows.")
    if len(set(rows.strata.tolist())) < 2:
        cause = f"{left_out}, and the rest lack" if seen.any() else f"The rows of {loaded.origin.file} lack"
        raise InputError(f"{cause} a class. Evaluate it on new rows.")
    if seen.any():
        notes.append(f"{left_out}; they are left out.")
    say(f"Scoring {len(rows):,} texts, with {model.labels.describe()}.")

    scored = ScoredRows(model.labels, rows, model.probabilities(rows.texts))
    evaluation = Evaluation(scored, scored.at(model.thresholds), int(seen.sum()), notes)
    if against:
        rival = replace(scored, probabilities=against.probabilities(rows.texts)[:, order])
        evaluation = replace(evaluation, rival=(rival, rival.at([against.thresholds[n] for n in order])))
    if loaded.breakdown:
        cells = np.array([cell.strip() for cell in loaded.breakdown], object)
        parts = cells[loaded.dataset.is_labelled][~seen]
        if (count := len(set(parts))) > MOST_PARTS:
            notes.append(f"{quoted(by)} has {count:,} values; only the {MOST_PARTS} commonest are shown.")
        evaluation = replace(evaluation, parts=parts)
    return evaluation


def _label_order(old: Model, new: Model) -> list[int]:
    """Where each of the new model's labels stands among the old one's."""
    ours, theirs = (
        [(meaning(name), meaning(label.positive)) for name, label in zip(one.names, one.labels, strict=True)]
        for one in (new.labels, old.labels)
    )
    if sorted(ours) != sorted(theirs):
        raise InputError(
            f"The models cannot be compared: the new one has {new.labels.describe()}, and the old one "
            f"{old.labels.describe()}."
        )
    return list(map(theirs.index, ours))
