"""Data unlike Quora's trains well or is refused with the reason."""

import numpy as np
import pandas as pd
import pytest

import insincere
from helpers import LINEAR, TINY, read, record, run, sample
from insincere import InputError

GREEK = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοϙϟρστθωςχυζ")


def rows(negatives, positives):
    table = sample()
    return pd.concat([table[table.target == 0][:negatives], table[table.target == 1][:positives]])


def run_on(table, tmp_path, vectors, recipe=LINEAR):
    table.drop(columns="qid").to_csv(tmp_path / "table.csv", index=False)
    return run(tmp_path / "table.csv", tmp_path / "out", recipe, vectors=vectors)


def assert_trained_well(folder):
    held_out = read(folder / "validation.csv")
    right = held_out.prediction == held_out.label
    assert right.groupby(held_out.label).mean().mean() > 0.62  # either single answer scores 0.5


@pytest.mark.parametrize(
    "table",
    [rows(20, 20), rows(300, 300), rows(33, 300), rows(1000, 300)],
    ids=["40 rows", "balanced", "90% positives", "sorted by label"],
)
def test_odd_shapes_train_well(table, tmp_path, glove):
    run_on(table, tmp_path, glove)
    assert_trained_well(tmp_path / "out")


@pytest.mark.parametrize("table", [rows(500, 5), pd.concat([rows(500, 5)] * 20)], ids=["once", "copied"])
def test_five_positives_are_refused(table, tmp_path, glove):
    with pytest.raises(InputError, match="5 distinct positive texts"):
        run_on(table, tmp_path, glove)


def test_copies_cannot_make_random_labels_look_learnt(tmp_path, glove):
    table = sample().assign(target=np.random.default_rng(1).permutation(sample().target))[:900]
    shouted = table.assign(question_text=table.question_text.str.upper())
    with pytest.raises(InputError, match="no better than chance"):
        run_on(pd.concat([table, shouted, table]), tmp_path, glove)
    assert not (tmp_path / "out/model").exists()


def test_comments_of_300_words_are_read_whole(tmp_path, glove):
    table, rng = rows(120, 120), np.random.default_rng(0)
    pools = {label: part.question_text.to_numpy() for label, part in table.groupby("target")}
    comments = [" ".join(rng.choice(pools[label], 22)) for label in table.target]
    recipe = {"members": [insincere.Recipe.load(TINY).members[0].replace(batch=16, epochs=4)]}
    out = run_on(table.assign(question_text=comments), tmp_path, glove, recipe)
    assert insincere.load(out).model_.preprocessor.length >= 384
    assert_trained_well(tmp_path / "out")


def test_another_language_is_refused_with_advice_that_works(tmp_path, glove):
    table = sample().assign(question_text=sample().question_text.str.lower().str.translate(GREEK))
    with pytest.raises(InputError, match=r"know only 0% .* not English.*--vectors corpus"):
        run_on(table, tmp_path, glove)
    run_on(table, tmp_path, "corpus")
    assert_trained_well(tmp_path / "out")


def test_a_model_with_one_answer_is_not_saved(competition, tmp_path):
    with pytest.raises(InputError, match="gives every row one answer"):
        run(competition, tmp_path, threshold=0.9999999)
    assert not (tmp_path / "model").exists()


def test_ten_copies_of_each_row_leave_the_intervals_and_the_threshold_alone(tmp_path, glove):
    once = record(run_on(rows(500, 150), tmp_path, glove))
    copied = record(run_on(pd.concat([rows(500, 150)] * 10), tmp_path, glove))
    assert copied["threshold_reason"] == once["threshold_reason"]
    assert copied["threshold"] == pytest.approx(once["threshold"], abs=0.02)  # it follows the model's F1
    for name in "f1_interval", "precision_interval", "recall_interval":
        assert np.ptp(copied["scores"][name]) == pytest.approx(np.ptp(once["scores"][name]), rel=0.25)
