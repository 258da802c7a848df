"""Time each feature through each interface, started cold, on tables of the given sizes.

    python benchmarks/interfaces.py questions INPUT kernel:500 fast:100000 fast:10000:classes
    python benchmarks/interfaces.py pronouns gap-development.tsv frozen:500

A case is RECIPE:ROWS, and for questions perhaps :KIND, which is classes, labels, shares or long. INPUT is
laid out like the competition's, with its vector files. Its questions are drawn at random and each given a
made-up word, so that no cache of texts can help. A kind leaves out the notebook, the bundle and `Classifier`.
"""

import argparse
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from huggingface_hub import hf_hub_download
from timing import HERE, Cost, cost, insincere

from insincere import Recipe

Timings = Iterator[tuple[str, object]]

QUESTION = "Why do those people never tell the truth about anything?"  # one that should pass the gate
SENTENCE = "Jo thanked Meg, for she had mended the kite.", "she", "Jo", "Meg"
WORDS = "why", "how", "what", "people", "are"
REQUESTS = 1000
QUIET = "--log-level", "ERROR", "--no-progress-bar"


def questions(source: Path, recipe: str, rows: int, kind: str = "") -> Timings:
    labels = [word for name in lay_out_questions(source, rows, kind) for word in ("--label-column", name)]
    yield from run_twice("run", "input", "--out", "run", "--recipe", recipe, *labels)
    yield "predict, one row", insincere("predict", "run", "one.csv")
    yield "predict", insincere("predict", "run", "input/train.csv")
    yield "evaluate", insincere("evaluate", "run", "new.csv")
    yield "suggest", insincere("suggest", "run", "input/test.csv")
    yield "explain", insincere("explain", "run", QUESTION)
    yield from shipped()
    if not kind:
        yield from in_python_and_notebooks(recipe)


def shipped() -> Timings:
    yield "export", (exported := insincere("export", "run", "--out", "dist", "--name", "shipped"))
    shutil.unpack_archive(exported.printed.strip(), format="zip")
    yield "wheel, one text", cost("-c", f"import shipped; shipped.predict([{QUESTION!r}])")
    texts = "[row['question_text'] for row in csv.DictReader(open('input/train.csv', encoding='utf-8'))]"
    yield "wheel, all rows", cost("-c", f"import csv, shipped; shipped.predict({texts})")
    yield "serve", cost(HERE / "service.py", "run", "input/test.csv", REQUESTS).printed.strip()


def in_python_and_notebooks(recipe: str) -> Timings:
    yield from printed("estimator", cost(HERE / "estimator.py", recipe, QUESTION))
    yield "notebook", papermill("kernel.ipynb", input_dir="input", output_dir="notebook", recipe=recipe)
    yield "compare", insincere("compare", "run", "notebook")
    yield from bundled(recipe)


def bundled(recipe: str) -> Timings:
    """A bundle cannot download, so it is given the encoders that an earlier run fetched."""
    encoders = Path("encoders").resolve()
    for learner in Recipe.load(recipe).learners:
        if name := learner.needs.encoder:
            config = Path(hf_hub_download(name, "config.json", local_files_only=True))
            link_files(config.parent, encoders / Path(name).name)
    options = ["--encoders", encoders] if encoders.exists() else []
    yield (
        "bundle, writing",
        insincere("bundle", "--out", "bundle", "--recipe", recipe, "--no-refit", *options),
    )
    with chdir("bundle"):
        yield "bundle, running", papermill(Path("kernel.ipynb").resolve())


def pronouns(source: Path, recipe: str, rows: int) -> Timings:
    header, *lines = source.read_text("utf-8").splitlines(keepends=True)
    Path("train.tsv").write_text("".join([header, *lines[:rows]]), "utf-8")
    Path("test.tsv").write_text("".join([header, *lines[-rows // 5 :]]), "utf-8")
    tables = ["--train", "train.tsv", "--test", "test.tsv"]
    yield from run_twice("pronouns", "run", *tables, "--out", "run", "--recipe", recipe)
    yield "resolve", insincere("pronouns", "resolve", "run", *SENTENCE)
    yield "predict, a fifth as many rows", insincere("pronouns", "predict", "run", "test.tsv")
    yield "evaluate, the same", insincere("pronouns", "evaluate", "run", "test.tsv")
    parameters = {"train": "train.tsv", "test": "test.tsv", "output_dir": "run", "recipe": recipe}
    yield "notebook, resumed", papermill("notebooks/pronouns.ipynb", **parameters)


def lay_out_questions(source: Path, rows: int, kind: str) -> list[str]:
    """A training table, a test table a third as long, new labelled rows, and a table of one question.

    Returns:
        The names of the label columns.
    """
    real, rng = pd.read_csv(source / "train.csv", keep_default_na=False), np.random.default_rng(0)
    table = real.sample(rows + rows // 3, replace=True, random_state=rng, ignore_index=True)
    table["qid"] = table.index
    table["question_text"] += [f" w{word:x}" for word in rng.integers(1 << 19, size=len(table))]
    table = of_kind(table, kind, rng)
    labels = [name for name in table if name.startswith("target")]
    link_files(source / "embeddings", Path("input/embeddings"))
    table[:rows].to_csv("input/train.csv", index=False)
    table[rows:].drop(columns=labels).to_csv("input/test.csv", index=False)
    table[:rows].assign(question_text=table.question_text + " w").to_csv("new.csv", index=False)
    Path("one.csv").write_text(f"question_text\n{QUESTION}\n")
    return labels


def link_files(source: Path, target: Path) -> None:
    shutil.copytree(source, target, copy_function=lambda a, b: Path(b).symlink_to(a), dirs_exist_ok=True)


def of_kind(table: pd.DataFrame, kind: str, rng: np.random.Generator) -> pd.DataFrame:
    """Classes and labels part the positives by a word that they hold. A long text is ten questions."""
    holds = {word: table.question_text.str.contains(word, case=False) * table.target for word in WORDS}
    sincere = table.question_text[table.target == 0].to_numpy()
    match kind:
        case "classes":
            return table.assign(
                target=np.select([one == 1 for one in holds.values()], range(2, 7), table.target)
            )
        case "labels":
            return table.assign(**{f"target_{word}": labels for word, labels in holds.items()})
        case "shares":
            return table.assign(target=rng.binomial(5, 0.03 + 0.8 * table.target) / 5)
        case "long":
            return table.assign(
                question_text=[" ".join([*rng.choice(sincere, 9), one]) for one in table.question_text]
            )
        case "":
            return table
    raise SystemExit(f"{kind} is no kind; expected classes, labels, shares or long.")


def run_twice(*arguments: str) -> Timings:
    yield "run", insincere(*arguments, cache=Path("cache").resolve())
    for stage, spent in json.loads(Path("run/run.json").read_text())["stages"].items():
        yield f"  {stage}", f"{spent['seconds']:.1f} s"
    yield "run, resumed", insincere(*arguments, cache=Path("cache").resolve())


def papermill(notebook: str | Path, **parameters: str) -> Cost:
    options = [word for pair in parameters.items() for word in ("-p", *pair)]
    return cost("-m", "papermill", HERE.parent / notebook, "done.ipynb", *QUIET, *options)


def printed(interface: str, spent: Cost) -> Timings:
    for feature, seconds in json.loads(spent.printed).items():
        yield f"{interface}, {feature}", f"{seconds:.3g} s"


def main(task: str, source: Path, cases: list[str]) -> None:
    timings, source = {"questions": questions, "pronouns": pronouns}[task], source.resolve()
    for case in cases:
        recipe, rows, *kind = case.split(":")
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            for feature, spent in timings(source, recipe, int(rows), *kind):
                print(f"{case:<22}{feature:<36}{spent}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["questions", "pronouns"])
    parser.add_argument("source", type=Path)
    parser.add_argument("cases", nargs="+")
    main(**vars(parser.parse_args()))
