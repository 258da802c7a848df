"""Fuzz the vector readers, outside CI. What breaks them goes into test_vector_files.py.

pip install atheris && python tests/fuzz_vectors.py -max_total_time=120
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

from helpers import binary_vectors, text_vectors
from insincere import InputError
from insincere.storage.archives import Source

with atheris.instrument_imports(include=["insincere.vectors.files"]):
    from insincere.vectors.files import read_vectors


def read_or_refuse(content):
    for suffix in "txt", "bin":
        path = folder / f"vectors.{suffix}"
        path.write_bytes(content)
        with suppress(InputError):
            words, matrix = read_vectors(Source(path), ["cat", ". . ."], reserve=len(content) % 4)
            assert len(set(words)) == len(words) == len(matrix)
            assert np.isfinite(matrix).all()


with tempfile.TemporaryDirectory() as scratch:
    folder, seeds = Path(scratch), Path(scratch, "seeds")
    seeds.mkdir()
    example = ["the", "cat", ". . ."], np.arange(9).reshape(3, 3) / 4
    for number, seed in enumerate(
        [text_vectors(*example), text_vectors(*example, True), binary_vectors(*example)]
    ):
        (seeds / str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, str(seeds)], read_or_refuse)
    atheris.Fuzz()
