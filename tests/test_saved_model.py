import hashlib
import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import insincere
from helpers import LINEAR, ROOT, cli, read, run
from insincere import InputError

FORMAT_1 = ROOT / "tests/format-1"


@pytest.fixture
def model(linear_run, tmp_path):
    return shutil.copytree(linear_run / "model", tmp_path / "model")


def edit_manifest(model, **changes):
    (model / "model.json").write_text(json.dumps(json.loads((model / "model.json").read_text()) | changes))


def test_a_model_gives_the_runs_probabilities_in_a_new_process(tiny_run, competition):
    scored = read(io.StringIO(cli("predict", tiny_run / "model", competition / "test.csv").stdout))
    expected = read(tiny_run / "probabilities.csv")
    assert scored[["qid", "prediction"]].equals(expected[["qid", "prediction"]])
    np.testing.assert_allclose(scored.probability, expected.probability, atol=2e-6)


def test_a_model_knows_common_words_that_its_run_never_saw(linear_run):
    known, unknown, other = insincere.load(linear_run).predict_proba(
        ["Why zeppelin?", "Why qwzx?", "Why zxwq?"]
    )
    assert known[1] != unknown[1] == other[1]


def test_a_large_vocabulary_is_bounded_yet_the_test_rows_score_alike(competition, tmp_path, monkeypatch):
    monkeypatch.setattr("insincere.pipeline.lexicons.SAVED_FIRST", 100)
    monkeypatch.setattr("insincere.pipeline.lexicons.SAVED_BYTES", 1000 * 24)
    (tmp_path / "lean.toml").write_text("reserve = 50\n" + Path(LINEAR).read_text())
    finished = run(competition, tmp_path, tmp_path / "lean.toml")
    saved = insincere.load(tmp_path)
    assert len(saved.model_.lexicons["glove"].words) < len(finished.load_vectors()["glove"].words) / 3
    expected = read(tmp_path / "probabilities.csv").probability
    np.testing.assert_allclose(saved.predict_proba(finished.inputs.test.texts)[:, 1], expected, atol=2e-6)


def test_a_model_of_format_1_still_opens_and_scores_alike():
    expected = read(FORMAT_1 / "expected.csv")
    probabilities = insincere.load(FORMAT_1 / "model").predict_proba(expected.text)[:, 1]
    np.testing.assert_allclose(probabilities, expected.probability, atol=1e-5)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda model, arrays: edit_manifest(model, format=2, novelty=1), "newer format 2.*upgrade"),
        (lambda model, arrays: edit_manifest(model, threshold="high"), "damaged.*threshold"),
        (lambda model, arrays: edit_manifest(model, sha256="/../../secret"), "damaged.*sha256"),
        (lambda model, arrays: (model / "model.json").write_text("[1"), "damaged"),
        (lambda model, arrays: (model / "model.json").unlink(), "not a saved model"),
        (lambda model, arrays: arrays.unlink(), "damaged.*is missing"),
        (
            lambda model, arrays: arrays.write_bytes(arrays.read_bytes()[:-9] + b"123456789"),
            "damaged.*changed",
        ),
        (lambda model, arrays: arrays.symlink_to(arrays.rename(model.parent / "away")), "out of the folder"),
    ],
)
def test_a_damaged_or_newer_model_says_so(model, harm, message):
    harm(model, next(model.glob("*.safetensors")))
    with pytest.raises(InputError, match=message):
        insincere.load(model)


def test_a_pickle_in_place_of_the_arrays_is_never_run(model, tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    content = pickle.dumps(Marker())
    digest = hashlib.sha256(content).hexdigest()
    (model / f"arrays-{digest[:16]}.safetensors").write_bytes(content)
    edit_manifest(model, sha256=digest)
    with pytest.raises(InputError, match="holds no model"):
        insincere.load(model)
    assert not (tmp_path / "ran").exists()
