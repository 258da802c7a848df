import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from sklearn.metrics import roc_auc_score

import insincere
from helpers import TINY_ENCODER, assert_model_gives_the_runs_scores, cli, read, record, run, sample, snapshot
from insincere import Encoder, InputError, Recipe
from insincere.encoders import backend, training
from insincere.encoders.pretrained import PretrainedEncoder
from insincere.learners import Examples, Resources
from insincere.text.documents import Documents

TEXTS, LABELS = sample().question_text.tolist(), sample().target.to_numpy()
NOTHING = Resources()


def fitted(encoder, rows, **settings):
    examples = Examples(
        Documents.of(TEXTS[:rows]), np.float32(LABELS[:rows, None]), np.ones(rows, np.float32)
    )
    learner = Encoder(encoder="any", length=32, **settings)
    return learner.fit(examples, examples, Resources(encoders={"any": encoder}), 0)


@pytest.fixture(scope="module")
def tiny(encoders):
    return PretrainedEncoder.load("tiny", encoders)


def test_an_encoder_is_a_member_like_any_other(competition, encoders, tmp_path):
    own = shutil.copytree(encoders, tmp_path / "encoders")
    arguments = ["run", competition, "--out", tmp_path, "--recipe", TINY_ENCODER, "--encoders", own]
    log = cli(*arguments, cwd=tmp_path).stderr
    assert "Warning" not in log
    assert "Some members (linear) have now learnt from the held-out rows" in log
    assert record(tmp_path)["members"]["encoder"]["average_precision"] > 0.7

    shutil.rmtree(own)
    test, model = read(competition / "test.csv"), insincere.load(tmp_path)
    expected = read(tmp_path / "probabilities.csv").probability
    np.testing.assert_allclose(model.predict_proba(test)[:, 1], expected, atol=2e-6)
    question = test.question_text[expected.idxmax()]
    alike = model.predict_proba([f"{question} Don't", f"{question}  Don’t", "", "why " * 9000])[:, 1]
    assert alike[0] == alike[1] == pytest.approx(model.predict_proba([f"{question} Don't"])[0, 1], abs=2e-6)
    assert (
        f"Probability {expected.max():.3f}" in cli("explain", tmp_path, question).stdout
    )  # TensorFlow first
    assert not any(str(own).encode() in content for content in snapshot(tmp_path / "model").values())


def test_a_real_encoder_from_the_hub_learns_from_a_few_rows():
    encoder = PretrainedEncoder.load("sentence-transformers/all-MiniLM-L6-v2")
    tuned = fitted(encoder, 160, rate=3e-4, epochs=1, batch=16, depth=5, tuned_layers=2)
    scores = tuned.predict(Documents.of(TEXTS[160:360]), NOTHING)[:, 0]
    assert tuned.history[1].loss < tuned.history[0].loss
    assert roc_auc_score(LABELS[160:360], scores) > 0.9
    moved = {name for name, new in tuned.encoder.weights.items() if (new != encoder.weights[name]).any()}
    assert {name.split(".")[2] for name in moved} == {"3", "4"}
    assert tuned.encoder.depth == 5


def test_int8_keeps_a_real_encoders_scores_and_no_row_affects_another():
    name, rows = "sentence-transformers/all-MiniLM-L6-v2", sample().groupby("target").head(60)
    targets, resources = (
        np.float32(rows[["target"]]),
        Resources(encoders={name: PretrainedEncoder.load(name)}),
    )
    train = Examples(Documents.of(rows.question_text.tolist()), targets, np.ones_like(targets))
    learner = insincere.Encoder(encoder=name, depth=2, tuned_layers=1, epochs=1, rate=1e-3, int8=True)
    int8 = learner.fit(train, train, resources, 0)
    scores = int8.predict(train.documents, resources)
    assert b"MatMulIntegerToFloat" in int8.onnx
    assert scores.std() > 0.2
    assert 0 < np.abs(scores - replace(int8, onnx=None).predict(train.documents, resources)).mean() < 0.01
    alone = [int8.predict(train.documents.take(np.array([row])), resources)[0] for row in range(20)]
    np.testing.assert_allclose(alone, scores[:20], atol=1e-6)


def test_a_shortened_encoder_gives_the_inner_layer(tiny):
    pieces = tiny.split(TEXTS[:3], 32)
    whole, short = (
        training.encoded(one.network(), pieces, False, True)[0] for one in (tiny, tiny.shortened(2))
    )
    assert short.last_hidden_state.equal(whole.hidden_states[-2])
    assert len(tiny.shortened(2).weights) < len(tiny.weights)


def test_a_saved_configuration_cannot_name_code_to_fetch(tiny):
    named = dict.fromkeys(["attn_implementation", "_attn_implementation_internal"], "no-such-maker/kernel")
    network = PretrainedEncoder(tiny.config | named, tiny.tokenizer, tiny.weights).network()
    assert network.config._attn_implementation == "sdpa"


def without_a_weight(folder):
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    del weights["encoder.layer.1.output.dense.bias"]
    safetensors.numpy.save_file(weights, folder / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (shutil.rmtree, "is missing; expected it in"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "cannot be read from"),
        (lambda folder: (folder / "config.json").write_text(json.dumps({})), "cannot be read from"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "lacks its tokenizer|cannot be read from"),
        (without_a_weight, "lacks the weight encoder.layer.1"),
    ],
)
def test_a_broken_encoder_stops_the_run_before_any_training(
    competition, encoders, tmp_path, capsys, harm, message
):
    own = shutil.copytree(encoders, tmp_path / "encoders")
    harm(own / "tiny")
    with pytest.raises(InputError, match=message):
        run(competition, tmp_path, TINY_ENCODER, encoders=own)
    assert "Trained" not in "".join(capsys.readouterr())


def test_a_failed_download_says_what_to_do(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"could not be downloaded.*--encoders"):
        PretrainedEncoder.load("some-maker/tiny")


def test_without_the_extra_a_run_says_what_to_install(competition, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"best recipe needs the encoders extra.*pip install transformers$"):
        run(competition, tmp_path, "best")


def test_best_adds_encoders_to_fast_and_a_bundle_must_be_told_where_they_are(tmp_path):
    assert Recipe.load("best").members[:-1] == Recipe.load("fast").members
    assert "--encoders /kaggle/input" in cli("bundle", "--out", tmp_path, "--recipe", "best", status=1).stderr


@pytest.mark.parametrize("half", ["bfloat16", "float16"])
def test_half_precision_learns_and_scores_stay_in_full_precision(tiny, half, monkeypatch):
    documents, full = Documents.of(TEXTS[:300]), fitted(tiny, 300, rate=3e-3, epochs=2)
    before = full.predict(documents, NOTHING)
    monkeypatch.setattr(backend, "HALF", getattr(backend.torch, half))
    np.testing.assert_array_equal(full.predict(documents, NOTHING), before)
    assert (
        roc_auc_score(LABELS[:300], fitted(tiny, 300, rate=3e-3, epochs=2).predict(documents, NOTHING)) > 0.9
    )


def test_a_recipe_of_encoders_alone_needs_no_word_vectors(own_input, encoders, tmp_path, capsys):
    for path in own_input.rglob("*.txt"):
        path.write_text("damaged")
    run(
        own_input, tmp_path, Recipe(members=[Encoder(encoder="tiny", rate=3e-3, epochs=2)]), encoders=encoders
    )
    assert record(tmp_path)["scores"]["average_precision"] > 0.7
    assert not (tmp_path / "model/vectors").exists()
    assert "learnt from the held-out rows" not in capsys.readouterr().err  # an encoder does not
    assert_model_gives_the_runs_scores(tmp_path, read(own_input / "test.csv"))
