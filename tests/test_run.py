import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import insincere
from helpers import LINEAR, TINY, read, record, run, sample
from insincere import InputError
from insincere.text import tags


def test_a_run_writes_results_that_agree_with_each_other(tiny_run, competition):
    submission, scored, held_out = (
        read(tiny_run / f"{n}.csv") for n in ("submission", "probabilities", "validation")
    )
    facts = record(tiny_run)
    assert list(scored) == ["qid", "probability", "prediction", "convolutions", "tagged_gru"]
    assert list(held_out) == [*scored, "fold", "label"]
    assert submission.equals(scored[["qid", "prediction"]])
    assert submission.qid.equals(read(competition / "test.csv").qid)
    assert scored.prediction.tolist() == (scored.probability > facts["threshold"]).tolist()
    assert held_out.label.tolist() == sample().set_index("qid").target[held_out.qid].tolist()
    assert facts["scores"]["f1"] == pytest.approx(f1_score(held_out.label, held_out.prediction))
    assert facts["scores"]["f1"] > 0.6
    assert facts["stages"]["members"]["peak_megabytes"] > 0


def test_the_log_is_plain_lines_without_framework_noise(tiny_run):
    openings = (
        "Read ",
        "Vectors ",
        "1,520 texts",
        "Keras ",
        "Trained ",
        "The ",
        "Threshold ",
        "On ",
        "Wrote ",
    )
    lines = (tiny_run / "log.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith(openings)] == []
    assert any("less than usual, because there are few rows" in line for line in lines)


def test_another_test_table_leaves_shared_rows_alone(own_input, tiny_run, tmp_path):
    odd = pd.DataFrame({"qid": ["007", "1e5"], "question_text": ["", "A zeppelin! " * 200]})
    pd.concat([odd, read(own_input / "test.csv")[::-3]]).to_csv(own_input / "test.csv", index=False)
    run(own_input, tmp_path / "out", TINY)
    scored = read(tmp_path / "out/probabilities.csv").set_index("qid").probability
    before = read(tiny_run / "probabilities.csv").set_index("qid").probability
    assert scored.index[:2].tolist() == ["007", "1e5"]
    np.testing.assert_allclose(scored[2:], before[scored.index[2:]], atol=2e-6)
    assert list(record(tmp_path / "out")["texts"].values()) == [1, 1, 0]


def test_a_closed_gate_serves_at_prediction_time_too(own_input, tmp_path, monkeypatch):
    monkeypatch.setattr("insincere.ensemble.gate.FEWEST_KEPT", 100)
    finished = run(own_input, tmp_path / "out")
    gated, texts = finished.train_gate()[0], finished.inputs.test.texts
    assert record(tmp_path / "out")["gate"]["dropped"] > 0.3
    assert 0.2 < gated.passed.mean() < 0.8
    assert set(gated.kept) < set(gated.fold.train)
    model = insincere.load(tmp_path / "out")
    expected = read(tmp_path / "out/probabilities.csv").probability
    np.testing.assert_allclose(model.predict_proba(texts)[:, 1], expected, atol=2e-6)


def test_folds_judge_every_row_and_a_refit_keeps_their_verdict(competition, tmp_path):
    folded = run(competition, tmp_path / "folds", folds=4)
    refitted = run(competition, tmp_path / "refit", folds=4, refit=True)
    held_out = read(tmp_path / "folds/validation.csv")
    assert (held_out.qid.tolist(), set(held_out.fold)) == (sample().qid.tolist(), {0, 1, 2, 3})
    assert held_out.equals(read(tmp_path / "refit/validation.csv"))
    assert (len(folded.model().teams), len(refitted.model().teams)) == (4, 1)
    assert len(refitted.refit()[0].gated.fold.train) == len(sample())
    for finished in folded, refitted:
        scored = read(finished.folder.path / "probabilities.csv").probability
        np.testing.assert_allclose(
            finished.model().probabilities(finished.inputs.test.texts), scored, atol=2e-6
        )


def test_a_users_own_validation_rows_are_never_trained_on(glove, tmp_path):
    sample()[:1100].to_csv(tmp_path / "mine.csv", index=False)
    sample()[1000:].to_csv(tmp_path / "held.csv", index=False)
    finished = run(tmp_path / "mine.csv", tmp_path / "out", vectors=glove, validation=tmp_path / "held.csv")
    assert finished.split()[0].train.tolist() == list(range(1000))
    assert read(tmp_path / "out/validation.csv").qid.tolist() == sample().qid[1000:].tolist()
    assert not (tmp_path / "out/submission.csv").exists()


def test_a_recipe_without_validation_uses_its_own_weights(competition, tmp_path):
    recipe = tmp_path / "plain.toml"
    recipe.write_text("holdout = 0\nfit_blend = false\n" + Path(LINEAR).read_text() + "weight = 3\n")
    run(competition, tmp_path / "out", recipe)
    scored = read(tmp_path / "out/probabilities.csv")
    np.testing.assert_allclose(scored.probability, (scored.loose + 3 * scored.tight) / 4, atol=2e-6)
    assert (record(tmp_path / "out")["scores"], record(tmp_path / "out")["threshold"]) == (None, 0.34)
    with pytest.raises(InputError, match="needs held-out rows"):
        run(competition, tmp_path / "out", recipe, min_precision=0.9)


def test_a_minimum_precision_picks_the_threshold(competition, tmp_path):
    threshold = run(competition, tmp_path, min_precision=0.95).decision.threshold
    held_out = read(tmp_path / "validation.csv")
    assert held_out.label[held_out.probability > threshold].mean() >= 0.95
    assert insincere.load(tmp_path).threshold_ == threshold != 0.34


def test_without_the_tagger_kernel_goes_on_and_classic_refuses(competition, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tags, "PACKAGE", "no_such_tagger")
    planned = insincere.Run(insincere.Settings(input_dir=competition, output_dir=tmp_path))
    assert (len(planned.recipe.members), planned.recipe.tagged) == (5, False)
    assert "untagged. Install it with: conda install" in "".join(capsys.readouterr())
    with pytest.raises(InputError, match="classic recipe needs the tagger"):
        run(competition, tmp_path, "classic")


@pytest.mark.parametrize("settings", [{"recipe": "classic"}, {"recipe": "kernel", "competition": True}])
def test_exact_runs_take_no_substitute_vectors(own_input, tmp_path, settings):
    shutil.rmtree(own_input / "embeddings/paragram_300_sl999")
    with pytest.raises(InputError, match='"paragram" vectors are missing'):
        run(own_input, tmp_path / "out", **settings)


def test_a_competition_run_needs_the_sample_submissions_ids(own_input, tmp_path):
    read(own_input / "test.csv")[1:].to_csv(own_input / "test.csv", index=False)
    with pytest.raises(InputError, match=r"sample_submission\.csv and the test table differ in 1 ids"):
        run(own_input, tmp_path / "out", competition=True)


def test_a_spent_budget_keeps_one_member_and_says_what_it_left_out(competition, tmp_path):
    settings = {"input_dir": competition, "output_dir": tmp_path, "recipe": LINEAR, "refit": True}
    hurried = insincere.Run(insincere.Settings(**settings, time_budget=1e-6))
    hurried.train_members()
    assert len(read(tmp_path / "submission.csv")) == len(hurried.inputs.test)
    hurried.save()
    assert record(tmp_path)["left_out"] == ["tight", "refit"]
    run(**settings, time_budget=60, seeds=2)
    assert record(tmp_path)["left_out"] == []
    assert list(record(tmp_path)["members"]) == ["loose", "tight", "loose_seed2", "tight_seed2"]
