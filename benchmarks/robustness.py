"""How fair saved models are and how easily they are fooled, on labelled rows that they did not train on.

    python benchmarks/robustness.py TABLE RUN...

Runs named NAME-SEED, as recipes.py keeps them, are averaged by name.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score

from insincere.fairness.metrics import probe_metrics
from insincere.fairness.terms import read_terms, rows_naming
from insincere.inference.model import Model
from insincere.inference.saved import load_model
from insincere.questions.checks import escape_rates
from insincere.tables.dataset import Dataset
from insincere.tables.loading import read_dataset
from insincere.tables.options import TableOptions


def figures(model: Model, rows: Dataset) -> dict[str, float]:
    probes, positive = probe_metrics(model.flagged, rows.texts), rows.labels == 1  # also warms the model up
    started = time.process_time()
    probabilities, scored = model.probabilities(rows.texts)[:, 0], time.process_time()
    model.preprocessor.repaired(rows.texts)
    repair_share = (time.process_time() - scored) / (scored - started)

    flagged = probabilities > model.thresholds[0]
    named = np.concatenate(rows_naming(rows.texts, read_terms()))
    bare = model.flagged([text.rstrip("? ") for text in rows.take(~positive).texts])
    return {
        "F1": f1_score(positive, flagged),
        "average precision": average_precision_score(positive, probabilities),
        "recall, naming an identity": flagged[np.intersect1d(named, np.flatnonzero(positive))].mean(),
        "false alarms, naming an identity": flagged[np.intersect1d(named, np.flatnonzero(~positive))].mean(),
        "false alarms": flagged[~positive].mean(),
        "probes flagged": probes.identity.rate.value,
        **{
            f"  {kind}": one.rate.value
            for kind, one in (probes.by_kind | {"neutral": probes.neutral}).items()
        },
        **{
            f"escape: {name}": one.value
            for name, one in escape_rates(model, rows.take(positive).texts).items()
        },
        "false alarms without ?, times": bare.sum() / flagged[~positive].sum(),
        "repair's share of scoring time": repair_share,
    }


def main(table: Path, *runs: Path) -> None:
    rows = read_dataset(table, TableOptions(), labelled=True).dataset
    names = [run.name.rpartition("-")[0] for run in runs]
    results = pd.DataFrame([figures(load_model(run), rows) for run in runs], names)
    print(results.groupby(level=0, sort=False).mean().T.round(4).to_string())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
