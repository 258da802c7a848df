"""The estimator's part of interfaces.py: one process, on the tables in input/. Prints seconds as JSON."""

import json
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd

import insincere

T = TypeVar("T")

seconds: dict[str, float] = {}


def timed(feature: str, work: Callable[[], T]) -> T:
    started, result = time.perf_counter(), work()
    seconds[feature] = time.perf_counter() - started
    return result


def latency(model: "insincere.Classifier", text: str) -> float:
    started = time.perf_counter()
    model.predict_proba([text])
    return time.perf_counter() - started


def main(recipe: str, question: str) -> None:
    table = pd.read_csv("input/train.csv")
    model = timed("import", lambda: insincere.Classifier(recipe, vectors="input", verbose=False))
    timed("fit", lambda: model.fit(table.question_text, table.target))
    timed("save", lambda: model.save("saved"))
    loaded = timed("load", lambda: insincere.load("saved"))
    timed("first question", lambda: loaded.predict([question]))
    latencies = [latency(loaded, text) for text in table.question_text[:300]]
    seconds["one question, median"], seconds["nine in ten within"] = np.quantile(latencies, [0.5, 0.9])
    timed("predict", lambda: loaded.predict(table.question_text))
    timed("explain", lambda: loaded.explain(question))
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
