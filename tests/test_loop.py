"""A team's week: suggest rows, train again with their labels, judge the new model, and distil it."""

import json
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import insincere
from helpers import NGRAMS, cli, posts, read, record, run, sample
from insincere import InputError
from insincere.inference.model import Model
from insincere.questions import distillation

TRAIN, NEW = (posts(rows, seed).rename(columns={"rude": "label"}) for rows, seed in [(2000, 0), (600, 1)])
STUDENT = {"members": [{"body": "linear", "vectors": False, "penalty": 0.02}]}


def saved(table, path):
    table[[name for name in table if name != "spam"]].to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    return run(saved(TRAIN, folder / "train.csv"), folder / "out", NGRAMS)


@pytest.fixture(scope="module")
def new(old):
    """The rules have changed: spam is flagged too. A later table says so, of the same texts."""
    later = TRAIN[TRAIN.spam == 1].assign(label="yes", text=TRAIN.text.str.upper())
    tables = [old.parent / "train.csv", saved(later, old.parent / "later.csv")]
    cli("run", *tables, "--out", old.parent / "new", "--recipe", NGRAMS)
    return old.parent / "new"


def test_a_later_label_replaces_an_earlier_one(old, new):
    assert record(new)["inputs"]["train"]["rows"] == len(TRAIN)
    assert [insincere.load(one).predict(["a discount"])[0] for one in (old, new)] == [0, 1]


def test_copies_in_one_table_stay_and_unlabelled_rows_replace_nothing(tmp_path, capsys):
    first = pd.concat([TRAIN[:300], TRAIN[:2]])
    later = pd.concat([TRAIN[1:2]] * 3 + [TRAIN[2:7].assign(label=["", "NA", " ", "", "null"])])
    out = run([saved(first, tmp_path / "a.csv"), saved(later, tmp_path / "b.csv")], tmp_path / "out", NGRAMS)
    sizes = read(out / "validation.csv").qid.value_counts()
    assert (sizes["p0"], sizes["p1"], sizes["p2"], sizes.sum()) == (2, 3, 1, 303)
    assert "Skipped 5 rows of b.csv that have no label" in capsys.readouterr().err


def test_a_later_table_may_bring_a_new_class_or_one_of_several_labels(tmp_path):
    table = posts(600).astype({"rude": object})
    table.to_csv(first := tmp_path / "a.csv", index=False)
    posts(40, seed=5).assign(text=lambda rows: rows.text + " knife", kind="threat").to_csv(tmp_path / "b.csv")
    out = run([first, tmp_path / "b.csv"], tmp_path / "classes", NGRAMS, label_column="kind")
    assert insincere.load(out).predict(["a knife", "a discount"]).tolist() == ["threat", "spam"]

    table[table.rude == 1].assign(rude="", spam=1).to_csv(tmp_path / "c.csv")
    out = run([first, tmp_path / "c.csv"], tmp_path / "labels", NGRAMS, label_column=["rude", "spam"])
    assert insincere.load(out).predict(["the idiot"]).tolist() == [[1, 1]]


def test_evaluate_says_whether_the_new_model_is_better_and_where(old, new, tmp_path):
    table = pd.concat([NEW.assign(label=NEW.label | NEW.spam), TRAIN[:50]])
    path = saved(table, tmp_path / "fresh.csv")
    scores = json.loads(cli("evaluate", new, path, "--against", old, "--by", "kind", "--json").stdout)
    assert scores == insincere.evaluate(insincere.load(new), table, against=old, by="kind")
    against, spam = scores["against"], NEW[(NEW.spam == 1) & (NEW.label == 0)]
    assert (scores["rows"], scores["left_out"], against["verdict"]) == (600, 50, "better beyond noise")
    assert against["f1_gain"] == pytest.approx(scores["f1"] - against["f1"])
    assert {one["id"] for one in against["changed"]} == set(spam.id)
    assert {name: part["rows"] for name, part in scores["by"].items()} == NEW.kind.value_counts().to_dict()
    assert (scores["by"]["spam"]["recall"], scores["by"]["spam"]["against"]["recall"]) == (1, 0)

    text = cli("evaluate", old, path, "--against", new, "--by", "kind").stdout
    assert "worse beyond noise" in text
    assert f"{len(spam)} rows changed sides: 0 are now right and {len(spam)} wrong" in text
    assert "no positives" in text


def test_models_of_other_labels_are_not_compared(old):
    other = insincere.Classifier(NGRAMS).fit(TRAIN.text[:400], TRAIN.kind[:400])
    with pytest.raises(InputError, match="cannot be compared"):
        insincere.evaluate(old, NEW, against=other)


def test_suggest_picks_doubtful_new_rows_without_near_copies_and_its_file_trains(old, tmp_path):
    doubtful = "the garden idiots were not at the window today with that neighbour"
    pool = pd.concat([NEW, TRAIN[:100]])[["id", "text"]]
    pool = pd.concat(
        [pool, pd.DataFrame({"id": "copy", "text": [doubtful + end for end in ("", "!", " now")]})]
    )
    out = tmp_path / "todo.csv"
    cli("suggest", old, saved(pool, tmp_path / "pool.csv"), "-n", 30, "--out", out)
    picked, model = read(out), insincere.load(old)
    assert list(picked) == ["id", "probability", "prediction", "text", "label"]
    assert picked.text.tolist() == insincere.suggest(model, pool, n=30).text.tolist()
    assert (len(picked), (picked.id == "copy").sum()) == (30, 1)
    assert not picked.text.isin(TRAIN.text).any()
    every, chosen = (
        abs(logit(one) - logit(model.threshold_))
        for one in (model.predict_proba(NEW.text)[:, 1], picked.probability)
    )
    assert chosen.max() < np.quantile(every, 0.2)

    picked.assign(label=1).to_csv(out, index=False)
    assert "exists" in cli("suggest", old, tmp_path / "pool.csv", "--out", out, status=1).stderr
    assert insincere.suggest(old, out).empty
    again = run([old.parent / "train.csv", out], tmp_path / "again", NGRAMS)
    assert record(again)["inputs"]["train"]["rows"] == len(TRAIN) + 30


def test_flipped_labels_head_the_mistakes_even_if_they_were_never_held_out(tmp_path):
    flipped = np.random.default_rng(0).random(len(TRAIN)) < 0.03
    out = run(saved(TRAIN.assign(label=TRAIN.label ^ flipped), tmp_path / "t.csv"), tmp_path / "out", NGRAMS)
    first = read(out / "mistakes.csv")[: flipped.sum()]
    assert first.qid.isin(TRAIN.id[flipped]).mean() > 0.9
    assert set(first.scored_by) == {"model", "linear"}


def test_the_model_learns_from_its_hold_out_only_after_it_is_validated(tmp_path):
    held_out = read(run(saved(TRAIN, tmp_path / "t.csv"), tmp_path / "out", NGRAMS) / "validation.csv")
    marked = TRAIN.id.isin(held_out.qid) & (TRAIN.label == 1)
    assert 0 < len(held_out) < len(TRAIN) / 5
    model = insincere.load(tmp_path / "out")
    assert model.model_.trained_on.holds(TRAIN.text).all()
    before = held_out.set_index("qid").linear[TRAIN.id[marked]]
    fold, documents = model.model_.folds[0], model.model_.preprocessor.documents(TRAIN.text[marked].tolist())
    assert (fold.members["linear"].predict(documents, fold.resources)[:, 0] > before).mean() > 0.9


@pytest.mark.parametrize(
    ("texts", "sign"),
    [
        (None, None),
        (lambda texts: texts + " qwzx zzyq blorf", "of its words are unknown"),
        (
            lambda texts: sample().query("target == 1").question_text[: len(texts)].tolist(),
            "of its rows are flagged",
        ),
    ],
)
def test_predict_ends_with_a_line_when_its_input_has_drifted(linear_run, competition, tmp_path, texts, sign):
    table = read(competition / "test.csv")
    table.assign(question_text=table.question_text.pipe(texts or (lambda same: same))).to_csv(
        tmp_path / "t.csv"
    )
    last = cli("predict", linear_run, tmp_path / "t.csv").stderr.splitlines()[-1]
    assert sign in last if sign else last.startswith("Scored")


def test_a_student_without_labels_reports_agreement_and_keeps_the_teachers_threshold(old, tmp_path):
    texts, out = saved(posts(3000, seed=2)[["id", "text"]], tmp_path / "texts.csv"), tmp_path / "student"
    (teacher := insincere.load(old).set_params(threshold=0.45)).save(tmp_path / "teacher")
    student = insincere.distil(tmp_path / "teacher", texts, out, recipe=STUDENT)
    assert student.threshold_ == 0.45
    assert (student.predict(NEW.text) == teacher.predict(NEW.text)).mean() > 0.98
    assert record(out)["scores"]["of_agreement"]
    assert "agreement with its teacher" in (out / "report.html").read_text()
    assert record(out)["inputs"]["train"]["rows"] > 3000, "the variants train too"
    assert student.model_.trained_on.holds(TRAIN.text).all(), "evaluate must leave out the teacher's rows"


def test_a_timid_student_is_calibrated_to_its_teacher(old, tmp_path):
    texts = saved(posts(3000, seed=2)[["text"]], tmp_path / "texts.csv")
    timid = {"members": [{"body": "linear", "vectors": False, "penalty": 30}]}
    student = insincere.distil(old, texts, tmp_path / "student", variants=0, recipe=timid)
    assert (student.predict(NEW.text) == insincere.load(old).predict(NEW.text)).mean() > 0.95


def test_a_student_is_validated_on_labelled_rows_that_neither_model_trained_on(
    linear_run, competition, tmp_path
):
    fresh = read(competition / "train.csv")[::2].assign(qid=lambda rows: "new" + rows.qid)
    fresh.assign(question_text=fresh.question_text + " Thanks.").to_csv(tmp_path / "fresh.csv", index=False)
    tables = [competition / "train.csv", competition / "test.csv", tmp_path / "fresh.csv"]
    cli("distil", linear_run, *tables, "--out", tmp_path / "student", "--variants", 100)
    held_out, student = read(tmp_path / "student/validation.csv"), insincere.load(tmp_path / "student")
    assert set(held_out.qid) == set(fresh.qid)
    assert not student.model_.trained_on.holds(fresh.question_text + " Thanks.").any()
    assert record(tmp_path / "student")["scores"]["f1"] > 0.7


def test_a_stopped_distillation_goes_on_and_never_replaces_its_teacher(old, tmp_path, monkeypatch):
    texts, scored = saved(posts(900, seed=2)[["text"]], tmp_path / "texts.csv"), []
    monkeypatch.setattr(distillation, "CHUNK_ROWS", 300)

    def stopping(model, chunk, real=Model.probabilities):
        scored.append(chunk)
        if len(scored) == 3:
            raise KeyboardInterrupt
        return real(model, chunk)

    with patch.object(Model, "probabilities", stopping):
        with pytest.raises(KeyboardInterrupt):
            insincere.distil(old, texts, tmp_path / "out", recipe=STUDENT)
        insincere.distil(old, texts, tmp_path / "out", recipe=STUDENT)
    assert (scored.count(scored[0]), scored[3]) == (1, scored[2])
    with pytest.raises(InputError, match="would replace its teacher"):
        insincere.distil(old, texts, old)
