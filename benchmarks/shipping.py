"""What a trained model costs to ship and to run, beside release 0.1.0, fastText and model2vec.

    python -m venv --system-site-packages peers
    peers/bin/pip install fasttext-wheel 'model2vec[distill,train]'
    python benchmarks/shipping.py INPUT --labels TABLE --release CHECKOUT --runs RUN... --peers peers

INPUT is laid out like the competition's, and the runs were trained on it. A run that release 0.1.0 made is
scored by CHECKOUT's code. Each figure is of a whole `predict` command, started cold. This script imports
no large library, since a command's peak memory reads no lower than its caller's.
"""

import argparse
import csv
import hashlib
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from timing import HERE, Cost, cost

QUESTION = "Why do those people never tell the truth about anything?"  # one that should pass the gate


@dataclass(frozen=True)
class Contender:
    title: str
    program: list[object]  # the arguments of Python, up to `predict`
    model: Path
    python: object = sys.executable
    checkout: Path = HERE.parent
    exported: bool = False  # whether to measure its wheel

    def run(self, *arguments: object) -> Cost:
        return cost(*self.program, *arguments, python=self.python, checkout=self.checkout)

    def predict(self, table: Path, out: Path) -> Cost:
        out.unlink(missing_ok=True)
        return self.run("predict", self.model, table, "--out", out)


def of_run(run: Path, release: Path) -> Contender:
    """Of this release, a model's folder will do too."""
    manifest = json.loads(((run / "model" if (run / "model").is_dir() else run) / "model.json").read_text())
    if manifest["format"] == 1:
        recipe = json.loads((run / "run.json").read_text())["settings"]["recipe"]
        return Contender(f"`{recipe}`, release 0.1.0", ["-m", "insincere"], run, checkout=release)
    recipe = manifest["recipe"]
    return Contender(f"`{recipe}`", ["-m", "insincere"], run, exported=recipe in ("fast", "student"))


def of_peer(name: str, source: Path, environment: Path) -> Contender:
    """Trained once for each training table and recipe, and kept in its environment."""
    python, script = environment / "bin/python", HERE / "shallow.py"
    with (source / "train.csv").open("rb") as table:
        key = hashlib.file_digest(table, lambda: hashlib.sha256(script.read_bytes())).hexdigest()[:12]
    model = environment / f"trained/{name}-{key}"
    if not (model / "baseline.json").exists():
        cost(script, name, source, model, python=python, checkout=HERE.parent)
    return Contender(json.loads((model / "baseline.json").read_text())["title"], [script], model, python)


def column(table: Path, name: str) -> Iterator[str]:
    with table.open(encoding="utf-8", newline="") as file:
        yield from (row[name] for row in csv.DictReader(file))


def write_questions(table: Path, texts: Iterable[str]) -> Path:
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(["qid", "question_text"])
        csv.writer(file).writerows(enumerate(texts))
    return table


def resampled(source: Path, rows: int) -> Iterator[str]:
    """Each with a made-up word, so that no cache of texts can help."""
    texts, rng = list(column(source / "train.csv", "question_text")), random.Random(0)
    return (f"{rng.choice(texts)} w{rng.getrandbits(19):x}" for _ in range(rows))


def f1(labels: Path, answers: Path) -> float:
    pairs = Counter(zip(column(labels, "target"), column(answers, "prediction"), strict=True))
    return 2 * pairs["1", "1"] / (2 * pairs["1", "1"] + pairs["0", "1"] + pairs["1", "0"])


def installed_megabytes(contender: Contender) -> int:
    """On disk, of a new environment with pip and the model's wheel, once that has scored a text."""
    with tempfile.TemporaryDirectory() as scratch:
        wheel = contender.run(
            "export", contender.model, "--out", scratch, "--name", "shipped"
        ).printed.strip()
        python = f"{scratch}/clean/bin/python"
        subprocess.run([sys.executable, "-m", "venv", f"{scratch}/clean"], check=True)
        subprocess.run([python, "-I", "-m", "pip", "install", "--quiet", wheel], check=True)
        subprocess.run([python, "-I", "-c", f"import shipped; shipped.predict([{QUESTION!r}])"], check=True)
        return round(sum(path.lstat().st_blocks for path in Path(scratch, "clean").rglob("*")) * 512 / 1e6)


def main(
    source: Path, labels: Path, release: Path, runs: list[Path], peers: Path | None, rows: int, repeats: int
) -> None:
    contenders = [of_run(run, release) for run in runs]
    contenders += [of_peer(name, source, peers) for name in ("fasttext", "model2vec") if peers]
    print(f"| | F1 | one row, cold | rows a second, on {rows:,} | clean environment |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        one = write_questions(Path(scratch, "one.csv"), [QUESTION])
        out = Path(scratch, "answers.csv")
        many = write_questions(Path(scratch, "many.csv"), resampled(source, rows))
        for contender in contenders:
            contender.predict(labels, out)  # first, so that the timings find its files in the disk's cache
            score, cold = f1(labels, out), [contender.predict(one, out) for _ in range(repeats)]
            cells = [
                contender.title,
                f"{score:.3f}",
                f"{median(run.seconds for run in cold):.2f} s, {max(run.megabytes for run in cold):,} MB",
                f"{rows / contender.predict(many, out).seconds:,.0f}",
                f"{installed_megabytes(contender)} MB" if contender.exported else "",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", metavar="INPUT", type=Path)
    parser.add_argument("--labels", type=Path, required=True, help="has qid, question_text and target")
    parser.add_argument("--release", type=Path, required=True, help="a checkout of db18f24")
    parser.add_argument("--runs", type=Path, nargs="+", required=True)
    parser.add_argument("--peers", type=Path, help="the environment of fastText and model2vec")
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--repeats", type=int, default=5, help="of the one-row command; the median counts")
    main(**vars(parser.parse_args()))
