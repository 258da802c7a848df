"""Past a limit, input is refused quickly: within a cap on memory and on processor time."""

import gzip
import resource
import zipfile

import pytest

from helpers import LINEAR, cli

BLOCK = 1 << 20


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (40, 40))


def endless_cell(folder):
    with (folder / "train.csv").open("wb") as file:
        file.write(b"qid,question_text,target\n1,")
        file.truncate(4 << 30)  # sparse


def endless_vector(folder):
    with next(folder.rglob("glove*.txt")).open("wb") as file:
        file.write(b"word" + b" 0.5" * BLOCK)
        file.truncate(4 << 30)


def swollen_zip(folder):
    (folder / "train.csv").unlink()
    with zipfile.ZipFile(folder / "train.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("train.csv", b"\n" * 100 * BLOCK)


def swollen_gzip(folder):
    (folder / "train.csv").unlink()
    rows = gzip.compress((b"x" * 90_000 + b",0\n") * 100)
    (folder / "train.csv.gz").write_bytes(gzip.compress(b"text,label\n") + rows * 200)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (endless_cell, "line 2 is longer than the limit"),
        (endless_vector, "wider than the limit of 4,096"),
        (swollen_zip, "expands to more than 200 times"),
        (swollen_gzip, "expands to more than 200 times"),
    ],
)
def test_input_past_a_limit_is_refused(own_input, tmp_path, make, message):
    make(own_input)
    failed = cli("run", own_input, "--out", tmp_path / "out", "--recipe", LINEAR, status=1, preexec_fn=capped)
    assert message in failed.stderr.splitlines()[-1]
