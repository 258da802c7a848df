import io
import re
import shutil
import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest

import insincere
from helpers import PASSAGES, ROOT, TINY_PRONOUNS, cli, record
from insincere import InputError, pronouns
from insincere.encoders.loops import encoded
from insincere.encoders.pretrained import Encoder
from insincere.ensemble.metrics import log_loss
from insincere.ensemble.splits import Fold
from insincere.pronouns.blend import PronounBlend
from insincere.pronouns.extraction import Extractor
from insincere.pronouns.frozen import HeadJob
from insincere.pronouns.passages import CLASSES, SWAPPED, Passage, labels_of
from insincere.pronouns.reading import read_passages
from insincere.pronouns.recipes import BUILT_IN, Frozen, PronounRecipe
from insincere.pronouns.stacker import StackingJob

NOTEBOOK = ROOT / "notebooks/pronouns.ipynb"
TRAIN, TEST = (read_passages([PASSAGES / f"{name}.tsv"], None, True) for name in ("train", "test"))
RNG = np.random.default_rng(0)


def new_run(out, encoders, **settings):
    values = {"output_dir": out, "encoders": encoders, "recipe": TINY_PRONOUNS} | settings
    return pronouns.PronounRun(pronouns.PronounSettings.parse(values))


@pytest.fixture(scope="module")
def finished(encoders, tmp_path_factory):
    """A run of the command on two tables, whose encoder is gone afterwards."""
    folder, table = tmp_path_factory.mktemp("pronouns"), pd.read_csv(PASSAGES / "train.tsv", sep="\t")
    table[:30].to_csv(folder / "one.csv")
    table[30:].to_csv(folder / "two.csv")
    own = shutil.copytree(encoders, folder / "encoders")
    tables = ["--train", folder / "one.csv", folder / "two.csv", "--test", PASSAGES / "test.tsv"]
    log = cli(
        "pronouns", "run", *tables, "--out", folder / "out", "--recipe", TINY_PRONOUNS, "--encoders", own
    )
    assert "Warning" not in log.stderr
    shutil.rmtree(own)
    return folder / "out"


def test_a_run_writes_a_submission_that_its_model_repeats(finished):
    submission = pd.read_csv(finished / "submission.csv")
    assert list(submission) == ["ID", *CLASSES]
    assert submission.ID.tolist() == [passage.id for passage in TEST]
    np.testing.assert_allclose(submission[list(CLASSES)].sum(axis=1), 1, atol=2e-6)
    members = record(finished)["members"]
    assert list(members) == ["tapering", "products", "attention", "stacker", "tuned"]
    assert members["stacker"]["weight"] + members["tuned"]["weight"] == pytest.approx(1)
    assert 40 < record(finished)["scores"]["rows"] < 55  # the two folds that every member held out
    predicted = pd.read_csv(io.StringIO(cli("pronouns", "predict", finished, PASSAGES / "test.tsv").stdout))
    pd.testing.assert_frame_equal(predicted, submission, atol=2e-6)
    loss = log_loss(labels_of(TEST), submission[list(CLASSES)].to_numpy())
    assert f"log loss {loss:.3f}, F1" in cli("pronouns", "evaluate", finished, PASSAGES / "test.tsv").stdout
    assert record(finished)["test_scores"]["log_loss"] == pytest.approx(loss, abs=1e-4)


def test_swapping_the_names_swaps_their_probabilities_and_a_row_scores_alike_alone(finished):
    model = pronouns.load(finished)
    given = model.probabilities(TEST)
    assert np.abs(given[:, 0] - given[:, 1]).max() > 1e-3
    np.testing.assert_allclose(
        model.probabilities([one.swapped() for one in TEST])[:, SWAPPED], given, atol=1e-6
    )
    words = TEST[0].text, *(mention.words for mention in TEST[0].mentions)
    np.testing.assert_allclose(list(model.resolve(*words).values()), given[0], atol=1e-5)
    assert cli("pronouns", "resolve", finished, *words).stdout.startswith(f"{given[0, 0]:.3f} {words[2]}\n")


def test_a_model_of_the_other_task_says_so(finished, linear_run):
    with pytest.raises(InputError, match="is for pronouns"):
        insincere.load(finished)
    with pytest.raises(InputError, match="is for questions"):
        pronouns.load(linear_run)


def test_a_run_resumes_and_corrections_retrain_but_extract_nothing(encoders, finished, tmp_path, capsys):
    def log():
        return "".join(capsys.readouterr())

    new_run(tmp_path, encoders).train_heads()
    log()
    new_run(tmp_path, encoders).save()
    assert log().count("Reused") == 1 + 3 * 3
    assert (tmp_path / "submission.csv").read_bytes() == (finished / "submission.csv").read_bytes()
    new_run(tmp_path, encoders).save()
    assert not re.search("Trained|Extracted|Scored", log())

    unlabelled = pd.read_csv(PASSAGES / "test.tsv", sep="\t").drop(columns=["A-coref", "B-coref"])
    unlabelled.to_csv(tmp_path / "unlabelled.csv")
    new_run(tmp_path, encoders, test=tmp_path / "unlabelled.csv").save()
    assert not re.search("Trained|Extracted|Scored", log())
    assert record(tmp_path)["test_scores"] is None
    assert (tmp_path / "submission.csv").read_bytes() == (finished / "submission.csv").read_bytes()

    (tmp_path / "fixes.csv").write_text("".join(f"{one.id},N\n" for one in TRAIN[:20] + TEST))
    new_run(tmp_path, encoders, corrections=tmp_path / "fixes.csv").save()
    assert [line for line in log().splitlines() if "Reused" in line or "Extracted" in line] == [
        "Reused the vectors of tiny from an earlier run."
    ] * 2
    assert pd.read_csv(tmp_path / "validation.csv").label.equals(
        pd.read_csv(finished / "validation.csv").label
    )
    assert (tmp_path / "submission.csv").read_bytes() != (finished / "submission.csv").read_bytes()


def test_rows_from_one_url_stay_in_one_fold(encoders, tmp_path):
    table = pd.read_csv(PASSAGES / "train.tsv", sep="\t")
    table.assign(URL=[f"page/{row % 20}" for row in table.index]).to_csv(tmp_path / "train.csv")
    for fold in new_run(tmp_path / "out", encoders, train=tmp_path / "train.csv").folds:
        assert len(fold.held_out)
        assert not set(fold.train % 20) & set(fold.held_out % 20)
    table.assign(URL="one").to_csv(tmp_path / "train.csv")
    with pytest.raises(InputError, match="come from 1 pages"):
        new_run(tmp_path / "out", encoders, train=tmp_path / "train.csv")


def test_extraction_reads_a_whole_name_and_its_attention_with_the_pronoun(encoders):
    encoder = Encoder.load("tiny", encoders)
    text = "Jane Emma met Alice, and she thanked Emma."
    passage = Passage.of(text, "she", "Jane Emma", "Alice")
    states = Extractor.of("tiny", encoder, [-2], 64)([TRAIN[0], passage])

    network = encoder.network()
    network.set_attn_implementation("eager")
    inside = encoded(network, encoder.split([text], 64), half=False, inside=True)[0]
    vectors, attention = (one[0].detach().numpy() for one in (inside.hidden_states[-2], inside.attentions[1]))
    name, pronoun, echo = [1, 2], 7, 9
    np.testing.assert_allclose(states.vectors[1, 1, 0], vectors[name].mean(0), atol=1e-5)
    links = [attention[:, pronoun, name].sum(1), attention[:, name, pronoun].sum(1)]
    links += [attention[:, pronoun, echo], attention[:, echo, pronoun]]
    np.testing.assert_allclose(states.attention[1, 1, -1], np.concatenate(links), atol=1e-5)


@pytest.mark.parametrize("body", ["tapering", "products", "attention"])
def test_a_head_learns_and_ends_on_its_best_epoch(body):
    labels, vectors = RNG.integers(3, size=600), RNG.random((600, 3, 4), np.float32)
    named = np.flatnonzero(labels < 2)
    vectors[named, labels[named] + 1] += 3
    spec = Frozen(
        name="head", body=body, encoder="-", layers=[-1], units=[16], dropout=0.1, rate=0.05, stop_after=3
    )
    outcome = HeadJob(spec, 0, vectors, labels, Fold(np.arange(400), np.arange(400, 600))).run()
    losses = [epoch.held_out_loss for epoch in outcome.history]
    assert np.argmin(losses) == len(losses) - 4
    assert log_loss(labels[400:], outcome.held_out) == pytest.approx(min(losses), abs=1e-3)
    assert min(losses) < 0.2


def test_the_stacker_learns_what_the_heads_cannot_see():
    def titled(one):
        return type(one)(**vars(one) | {"url": [one.a.words, one.b.words, "Nobody"][one.label]})

    passages = [titled(one) for one in TRAIN * 6]
    halves = np.arange(len(passages)).reshape(2, -1)
    opinions = np.full((len(passages), 3, 1), 1 / 3)
    outcome = StackingJob(passages, opinions, [Fold(*halves), Fold(*halves[::-1])], 3, 0).run()
    unseen = outcome.stacker.probabilities([titled(one) for one in TEST], opinions[: len(TEST)])
    assert (unseen.argmax(axis=1) == labels_of(TEST)).all()


def test_the_blend_tames_a_member_that_is_too_sure_and_ignores_a_useless_one():
    labels = RNG.integers(3, size=3000)
    guesses = np.where(RNG.random(3000) < 0.85, labels, RNG.integers(3, size=3000))
    sure, useless = np.eye(3)[guesses] * 0.9997 + 0.0001, RNG.dirichlet([1, 1, 1], 3000)
    blend = PronounBlend.fit(np.dstack([sure, useless]), labels)
    assert blend.weights[0] > 0.8
    assert log_loss(labels, blend(np.dstack([sure, useless]))) < 0.42 < 0.8 < log_loss(labels, sure)


def test_the_built_in_recipes_hold_the_published_parts():
    frozen, finetuned, best = (PronounRecipe.load(name) for name in ("frozen", "finetuned", "best"))
    assert [(spec.layers, spec.units) for spec in frozen.frozen[:2]] == [
        ((-2,), (768, 384, 96)),
        ((-4,), (1024, 512, 64)),
    ]
    assert (frozen.folds, {n for spec in finetuned.finetuned for n in spec.lengths}) == (6, {64, 128})
    assert (best.frozen, best.finetuned, len(BUILT_IN)) == (frozen.frozen, finetuned.finetuned, 3)


def test_the_notebook_runs_on_the_sample_and_matches_the_command(encoders, finished, tmp_path):
    defaults = {name: eval(one["default"]) for name, one in papermill.inspect_notebook(NOTEBOOK).items()}
    assert set(defaults) == set(pronouns.PronounSettings.model_fields)
    assert pronouns.PronounSettings.parse(defaults) == pronouns.PronounSettings()
    options = ["-p", "recipe", TINY_PRONOUNS, "-p", "encoders", encoders]
    subprocess.run(
        [sys.executable, "-m", "papermill", NOTEBOOK, "done.ipynb", *options], cwd=tmp_path, check=True
    )
    assert (tmp_path / "output/submission.csv").read_bytes() == (finished / "submission.csv").read_bytes()
    outputs = [
        out for cell in nbformat.read(tmp_path / "done.ipynb", 4).cells for out in cell.get("outputs", [])
    ]
    assert [sum(kind in out.get("data", {}) for out in outputs) for kind in ("image/png", "text/html")] == [
        4,
        2,
    ]
    assert [out.text for out in outputs if out.get("name") == "stderr"] == []
