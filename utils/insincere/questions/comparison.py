"""Finished runs against each other."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from insincere.ensemble.metrics import Estimate, f1_gain
from insincere.runs.compare import Record, compare_runs, significance
from insincere.runs.folder import read_record
from insincere.tables.label_schema import LabelSchema


def compare(folders: Sequence[Path]) -> str:
    """A table of runs, and for each pair the difference in F1 on the held-out rows that they share."""
    return compare_runs(folders, _summary, _difference)


def _summary(record: Record) -> dict[str, str]:
    scores = record["scores"]
    return {
        "F1 (95% interval)": str(Estimate(scores["f1"], *scores["f1_interval"])) if scores else "-",
        "avg. precision": f"{scores['average_precision']:.3f}" if scores else "-",
        "threshold used": f"{record['threshold']:.3g}"
        if len(record.get("thresholds", ())) < 2
        else "one a label",
    }


def _difference(first: Path, second: Path) -> str:
    tables = [_held_out(first), _held_out(second)]
    records = [read_record(first), read_record(second)]
    by_text = all("group" in table for table in tables)
    if not by_text:  # format 1 names a row by its id alone, which may be just its place in the table
        sources = {
            record["inputs"].get("validation", record["inputs"]["train"])["digest"] for record in records
        }
        if len(sources) > 1 and any(table.qid.str.fullmatch(r"\d{1,8}").all() for table in tables):
            return "they were validated on different tables, whose rows cannot be matched"
    labels, theirs = ([name for name in table if name.startswith("label")] for table in tables)
    if set(labels) != set(theirs):
        return "they predict different labels"
    key = ["group" if by_text else "qid", *labels]
    flags = [name.replace("label", "prediction", 1) for name in labels]
    numbered = [table.assign(copy=table.groupby(key, dropna=False).cumcount()) for table in tables]
    rows = numbered[1].merge(numbered[0], on=[*key, "copy"], suffixes=("", " first"))
    if not (rows[labels] == 1).any(axis=None):
        return "they were validated on different rows"
    groups = rows["group"].to_numpy() if "group" in rows else np.arange(len(rows))
    baseline = rows[[f"{name} first" for name in flags]]
    gain = f1_gain(rows[labels].to_numpy(), rows[flags].to_numpy(bool), baseline.to_numpy(bool), groups)
    return f"F1 {gain.signed()} on {len(rows):,} shared rows, {significance(gain.low, gain.high)}"


def _held_out(folder: Path) -> Any:
    """A run's `validation.csv`, with a column of 1, 0 or NaN for each label, and for its prediction."""
    table = pd.read_csv(folder / "validation.csv", dtype=str, keep_default_na=False)
    record = read_record(folder)
    schema = LabelSchema.parse(record["labels"]) if record["format"] > 1 else LabelSchema()
    flags = {}
    for prefix in "label", "prediction":
        for name, label in zip(schema.column_names(prefix), schema.labels, strict=True):
            cells = table[name if schema.is_multilabel else prefix]
            flags[name] = cells.isin([label.positive, f"'{label.positive}"]).astype(float).where(cells != "")
    return table[["qid", "group"] if record["format"] > 1 else ["qid"]].assign(**flags)
