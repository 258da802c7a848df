import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import insincere
from insincere.settings import SAMPLE

ROOT = Path(__file__).parents[1]
LINEAR, TINY = (str(ROOT / f"tests/recipes/{name}.toml") for name in ("linear", "tiny"))
TINY_ENCODER, TINY_PRONOUNS = (
    str(ROOT / f"tests/recipes/tiny-{name}.toml") for name in ("encoder", "pronouns")
)
PASSAGES = ROOT / "utils/insincere/pronouns/sample"
COMMAND = [sys.executable, "-m", "insincere"]


def read(path):
    return pd.read_csv(path, dtype={"qid": str}, keep_default_na=False)


def sample():
    return read(SAMPLE / "train.csv")


def record(folder):
    return json.loads((folder / "run.json").read_text())


def snapshot(folder):
    """Every visible file's bytes."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {file: (folder / file).read_bytes() for file in files if not str(file).startswith(".")}


def run(input_dir, output_dir, recipe=LINEAR, **settings):
    values = {"input_dir": input_dir, "output_dir": output_dir, "recipe": recipe} | settings
    finished = insincere.Run(insincere.Settings.parse(values))
    finished.save()
    return finished


def cli(*arguments, status=0, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def text_vectors(words, matrix, header=False, end=b"\n"):
    lines = [b"%d %d\n" % np.shape(matrix)] if header else []
    for word, row in zip(words, matrix, strict=True):
        lines.append(_raw(word) + b"".join(b" %.5g" % number for number in row) + end)
    return b"".join(lines)


def binary_vectors(words, matrix, end=b""):
    rows = np.asarray(matrix, "<f4")
    entries = (_raw(word) + b" " + row.tobytes() + end for word, row in zip(words, rows, strict=True))
    return b"%d %d\n" % rows.shape + b"".join(entries)


def _raw(word):
    return word if isinstance(word, bytes) else word.encode()
