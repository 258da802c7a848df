import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

import insincere
from helpers import LINEAR, assert_model_gives_the_runs_scores, new_run, read, record, run, sample, trained
from insincere import InputError, Network, Recipe
from insincere.text import tags


@pytest.mark.parametrize("drawn", [True, False])
def test_on_a_large_table_only_the_gate_trains_on_a_sample(competition, tmp_path, capsys, drawn):
    gating = {"most_rows": 600, "sample": drawn}
    recipe = {"gate": {"body": "linear"}, "gating": gating, "members": [{"body": "linear"}]}
    out = run(competition, tmp_path, recipe, fairness=False)
    rows = dict(re.findall(r"Trained (\w+) on ([\d,]+) rows", capsys.readouterr().err))
    assert int(rows["gate"]) == pytest.approx(600, rel=0.1)
    assert rows["linear"] == "1,233"
    assert record(out)["scores"]["f1"] > 0.7


def test_the_published_gate_trains_on_every_row():
    assert Recipe.load({"extends": "classic"}).gating.most_rows is None


def test_a_run_writes_results_that_agree_with_each_other(tiny_run, competition):
    submission, scored, held_out = (
        read(tiny_run / f"{n}.csv") for n in ("submission", "probabilities", "validation")
    )
    facts = record(tiny_run)
    assert list(scored) == ["qid", "probability", "prediction", "convolutions", "tagged_gru"]
    assert list(held_out) == [*scored, "fold", "label", "group"]
    assert submission.equals(scored[["qid", "prediction"]])
    assert submission.qid.equals(read(competition / "test.csv").qid)
    assert scored.prediction.tolist() == (scored.probability > facts["threshold"]).tolist()
    assert held_out.label.tolist() == sample().set_index("qid").target[held_out.qid].tolist()
    assert facts["scores"]["f1"] == pytest.approx(f1_score(held_out.label, held_out.prediction))
    assert facts["scores"]["f1"] > 0.6
    assert facts["stages"]["members"]["peak_megabytes"] > 0


def test_the_log_is_plain_lines_without_framework_noise(tiny_run):
    openings = (
        "Read",
        "Vectors ",
        "1,520 texts",
        "Keras ",
        "Trained ",
        "The ",
        "Threshold ",
        "Added ",
        "Fairness: ",
        "Disguises: ",
        "On ",
        "Wrote ",
    )
    lines = (tiny_run / "log.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith(openings)] == []
    assert any("less than usual, because there are few rows" in line for line in lines)


def test_a_users_own_validation_rows_are_never_trained_on(glove, tmp_path):
    sample()[:1100].to_csv(tmp_path / "mine.csv", index=False)
    sample()[1000:].to_csv(tmp_path / "held.csv", index=False)
    run(tmp_path / "mine.csv", tmp_path / "out", vectors=glove, validation=tmp_path / "held.csv")
    seen = insincere.load(tmp_path / "out").model_.trained_on.holds(sample().question_text)
    assert np.flatnonzero(seen).tolist() == list(range(1000))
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


def test_without_the_tagger_kernel_goes_on_and_classic_refuses(competition, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tags, "PACKAGE", "no_such_tagger")
    run(competition, tmp_path, Recipe(members=[Network("convolutions", units=(4,), tagged=True, epochs=2)]))
    assert not (tmp_path / "model/tagger").exists()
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


def test_a_network_gate_closes_on_easy_rows_in_training_and_at_prediction(competition, tmp_path, monkeypatch):
    monkeypatch.setattr("insincere.ensemble.gate.FEWEST_KEPT", 100)
    quick = {"epochs": 3, "batch": 64, "rate": 0.02, "embedding_epochs": 0, "spatial_dropout": 0.1}
    recipe = Recipe(
        gate=Network("gru_gru", units=(8, 4), **quick), members=[Network("convolutions", units=(4,), **quick)]
    )
    finished = new_run(competition, tmp_path, recipe)
    finished.save()
    gated = finished.result().final[0].gated
    assert record(tmp_path)["gate"]["dropped"] > 0.3
    assert len(gated.train) < 0.7 * len(gated.split.train)
    assert gated.train.targets.sum() >= 0.95 * gated.split.train.targets.sum()
    assert 0.2 < len(gated.test.hard) / len(finished.result().data.test) < 0.8
    assert_model_gives_the_runs_scores(tmp_path, read(competition / "test.csv"))


@pytest.mark.parametrize(("drop", "stops_new_rows"), [(0.4, False), (0.54, True)])
def test_the_gate_stops_new_rows_only_if_most_rows_are_easy(
    competition, tmp_path, monkeypatch, drop, stops_new_rows
):
    monkeypatch.setattr("insincere.ensemble.gate.FEWEST_KEPT", 100)
    recipe = {"gate": {"body": "linear"}, "gating": {"drop": drop}, "members": [{"body": "linear"}]}
    finished = new_run(competition, tmp_path, recipe)
    finished.save()
    gated = finished.result().final[0].gated
    assert record(tmp_path)["gate"]["dropped"] == pytest.approx(drop, abs=0.03)
    assert [rows.passed.all() for rows in (gated.held_out, gated.test)] == [not stops_new_rows] * 2
    assert_model_gives_the_runs_scores(tmp_path, read(competition / "test.csv"))


def test_folds_judge_every_row_and_a_refit_keeps_their_verdict(competition, tmp_path):
    folded = run(competition, tmp_path / "folds", folds=4)
    refitted = run(competition, tmp_path / "refit", folds=4, refit=True)
    held_out = read(folded / "validation.csv")
    assert (held_out.qid.tolist(), set(held_out.fold)) == (sample().qid.tolist(), {0, 1, 2, 3})
    assert held_out.equals(read(refitted / "validation.csv"))
    assert [len(insincere.load(folder).model_.folds) for folder in (folded, refitted)] == [4, 1]
    assert record(refitted)["trained_rows"] == len(sample())
    for folder in folded, refitted:
        assert_model_gives_the_runs_scores(folder, read(competition / "test.csv"))


def test_a_minimum_precision_picks_the_threshold(competition, tmp_path):
    run(competition, tmp_path, min_precision=0.9, folds=3)
    held_out, threshold = read(tmp_path / "validation.csv"), record(tmp_path)["threshold"]
    assert held_out.label[held_out.probability > threshold].mean() > 0.92
    assert insincere.load(tmp_path).threshold_ == threshold != 0.34


def test_deciding_keeps_the_threshold_in_the_settings_and_another_trains_nothing(
    competition, tmp_path, capsys
):
    finished = new_run(competition, tmp_path, threshold=0.6)
    assert finished.decide().threshold == 0.6
    assert len(trained(capsys)) == 3
    finished.decide(0.2)
    assert record(finished.save())["threshold"] == 0.2
    assert trained(capsys) == []


def test_a_spent_budget_keeps_one_member_and_says_what_it_left_out(competition, tmp_path):
    hurried = new_run(competition, tmp_path, refit=True, time_budget=1e-6)
    hurried.decide()
    assert len(read(tmp_path / "submission.csv")) == 150  # before anything is saved
    assert record(hurried.save())["left_out"] == ["tight", "refit"]
    run(competition, tmp_path, refit=True, time_budget=60, seeds=2)
    assert record(tmp_path)["left_out"] == []
    assert list(record(tmp_path)["members"]) == ["loose", "tight", "loose_seed2", "tight_seed2"]


@pytest.mark.parametrize("name", ["kernel", "classic", "fast"])
def test_every_member_of_a_built_in_recipe_learns(name, competition, tmp_path):
    recipe = Recipe.load(name)

    def small(member):
        if not isinstance(member, insincere.Network):
            return member
        units = {"dpcnn": (8,), "stacked": (8,), "convolutions": (8,)}.get(member.body.__name__, (8, 4))
        return member.replace(
            units=units, epochs=2, batch=32, rate=0.01, embedding_epochs=0, spatial_dropout=0.1
        )

    # The recipes share architectures, so each is tried once.
    members = {"kernel": recipe.members[:4], "classic": recipe.members[4:], "fast": recipe.members[1:]}[name]
    run(competition, tmp_path, recipe.replace(members=list(map(small, members)), gate=None, holdout=0.1))
    scores = [member["average_precision"] for member in record(tmp_path)["members"].values()]
    assert len(scores) == len(members)
    assert min(scores) > 0.6  # chance is 0.23
