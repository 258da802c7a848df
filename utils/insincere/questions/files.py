"""The tables that a run writes."""

import numpy as np

from insincere.ensemble.blend import DECIMALS, Blend, Scores, blended
from insincere.ensemble.scored_rows import ScoredRows
from insincere.questions.result import Result
from insincere.questions.training import TrainedSplit
from insincere.tables.label_schema import LabelSchema
from insincere.tables.writing import Column

Columns = dict[str, Column]


def tables(result: Result, never_held_out: ScoredRows | None) -> dict[str, Columns]:
    """The columns of each file, by its name."""
    found = {}
    if len(result.data.test):
        test = test_columns(result.final, result.validation.blends, result.decision.thresholds)
        found = {"probabilities.csv": test, "submission.csv": submission_columns(test, result.data.labels)}
    if len(result.validation):
        found["validation.csv"] = held_out_columns(result)
        if not result.settings.hide_text:
            found["mistakes.csv"] = mistake_columns(result, never_held_out)
    return found


def test_columns(trained: list[TrainedSplit], blends: list[Blend], thresholds: list[float]) -> Columns:
    """`probabilities.csv`."""
    data, by_fold = trained[0].gated.split.plan.data, [one.test_scores for one in trained]
    probabilities = blended(blends, by_fold, data.labels)
    answers = data.labels.answers(probabilities, data.labels.flags(probabilities, thresholds))
    return {"qid": data.test.ids, **answers, **_by_member(trained, by_fold)}


def submission_columns(test: Columns, labels: LabelSchema) -> Columns:
    """`submission.csv`, from `probabilities.csv`."""
    names = labels.column_names("prediction") if labels.is_multilabel else ["prediction"]
    return {name: test[name] for name in ("qid", *names)}


def held_out_columns(result: Result) -> Columns:
    """`validation.csv`."""
    validation, held_out = result.validation, result.validation.held_out
    return {
        "qid": held_out.rows.ids,
        **held_out.schema.answers(held_out.probabilities, result.decision.flags),
        **_by_member(validation.trained, [validation.scores]),
        "fold": validation.folds,
        **label_columns(held_out),
        # Enough bits to tell groups apart, and too few to recover a text from.
        "group": (held_out.rows.groups >> np.uint64(24)).astype(np.int64),
    }


def mistake_columns(result: Result, never_held_out: ScoredRows | None) -> Columns:
    """`mistakes.csv`: the rows that got a wrong answer, first those whose labels are least probable."""
    scored, flags = result.validation.held_out, result.decision.flags
    judges = ["model"] * len(scored)
    if rest := never_held_out:
        flags = np.vstack([flags, rest.at(result.decision.thresholds).flags])
        judges += ["linear"] * len(rest)
        rows = scored.rows.concatenate([scored.rows, rest.rows])
        scored = ScoredRows(scored.schema, rows, np.vstack([scored.probabilities, rest.probabilities]))
    wrong = np.flatnonzero(((flags != scored.truth) & scored.known).any(axis=1))
    doubts = np.nanmax(abs(scored.probabilities - scored.truth)[wrong], axis=1)
    wrong = wrong[np.argsort(-doubts, kind="stable")]
    scored = scored.take(wrong)
    return {
        "qid": scored.rows.ids,
        **scored.schema.answers(scored.probabilities, flags[wrong]),
        **label_columns(scored),
        "text": scored.rows.texts,
        "scored_by": [judges[row] for row in wrong],
    }


def label_columns(scored: ScoredRows) -> Columns:
    """`label`, or `label_NAME` for each of several, which is empty where a row lacks it."""
    columns = scored.schema.cells("label", scored.truth == 1)
    return {
        name: [cell if is_known else "" for cell, is_known in zip(cells, known, strict=True)]
        for (name, cells), known in zip(columns.items(), scored.known.T, strict=False)
    }


def _by_member(trained: list[TrainedSplit], by_fold: list[Scores]) -> Columns:
    labels, means = trained[0].gated.split.plan.data.labels, np.mean([one.members for one in by_fold], axis=0)
    return {
        name: column.round(DECIMALS)
        for member, outputs in zip(trained[0].members, np.moveaxis(means, 2, 0), strict=True)
        for name, column in zip(labels.column_names(member), labels.by_label(outputs).T, strict=True)
    }
