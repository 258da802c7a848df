"""Finished runs side by side, and whether their differences are beyond noise."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import pandas as pd

from insincere.ensemble.metrics import Estimate, f1_gain
from insincere.errors import InputError

UNTELLING = {"output_dir", "hide_text", "identity_terms"}


@dataclass(frozen=True)
class Finished:
    name: str
    settings: dict[str, Any]
    results: dict[str, str]
    held_out_from: str  # the digest of the table whose rows were held out
    held_out: pd.DataFrame | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / "run.json").is_file():
            raise InputError(f"{folder} is not a finished run: it has no run.json.")
        try:
            record = json.loads((folder / "run.json").read_text("utf-8"))
            if "task" in record:
                raise InputError(f"{folder} is a run on pronouns; `insincere pronouns evaluate` scores it.")
            scores, inputs, path = record["scores"], record["inputs"], folder / "validation.csv"
            results = {
                "F1 (95% interval)": str(Estimate(scores["f1"], *scores["f1_interval"])) if scores else "-",
                "avg. precision": f"{scores['average_precision']:.3f}" if scores else "-",
                "threshold used": f"{record['threshold']:.3g}",
                "seconds": f"{record['seconds']:.0f}",
            }
            held_out = None
            if scores and path.exists():
                types: Any = {"qid": str, "label": int, "prediction": int}
                held_out = pd.read_csv(path, usecols=list(types), dtype=types, keep_default_na=False)
            source = inputs.get("validation", inputs["train"])["digest"]
            return cls(str(folder), record["settings"], results, source, held_out)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder} has a damaged run.json or validation.csv.") from error


def compare(folders: Sequence[Path]) -> str:
    runs = [Finished.read(folder) for folder in folders]
    names = dict.fromkeys(name for run in runs for name in run.settings if name not in UNTELLING)
    columns = {name: [_shown(run.settings.get(name)) for run in runs] for name in names}
    differing = {name: values for name, values in columns.items() if len(set(values)) > 1}
    table = pd.DataFrame(differing, index=[run.name for run in runs])
    table = table.assign(**{name: [run.results[name] for run in runs] for name in runs[0].results})
    verdicts = [f"{b.name} against {a.name}: {_verdict(a, b)}." for a, b in combinations(runs, 2)]
    return "\n".join([table.to_string(), "", *verdicts]).rstrip()


def _verdict(first: Finished, second: Finished) -> str:
    if first.held_out is None or second.held_out is None:
        return f"{(first if first.held_out is None else second).name} has no validation rows"
    rows = second.held_out.merge(first.held_out, on=["qid", "label"], suffixes=("", "_first"))
    if first.held_out_from != second.held_out_from or not rows.label.any():
        return "they were validated on different rows"
    gain = f1_gain(*(rows[name].to_numpy() for name in ("label", "prediction", "prediction_first")))
    verdict = (
        "better beyond noise" if gain.low > 0 else "worse beyond noise" if gain.high < 0 else "within noise"
    )
    return (
        f"F1 {gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}) on {len(rows):,} shared rows, {verdict}"
    )


def _shown(value: object) -> str:
    text = ",".join(value) if isinstance(value, list) else str(value)
    return "-" if value is None or not text else text
