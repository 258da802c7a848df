from contextlib import suppress

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score, precision_recall_curve

from insincere import InputError
from insincere.ensemble import splits
from insincere.ensemble.blend import Blend, Scores, hill_climb
from insincere.ensemble.calibration import Calibration
from insincere.ensemble.gate import OPEN, Gating, choose_cut, keep_chances
from insincere.ensemble.metrics import Quality, f1_gain, proportion
from insincere.ensemble.scored_rows import ScoredRows
from insincere.ensemble.threshold import LabelledScores
from insincere.questions.validation import beats_chance
from insincere.tables.dataset import Dataset
from insincere.tables.label_schema import LabelSchema


def world(rows=20_000, centre=-5.0, spread=3.0, seed=0):
    """True log-odds, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    odds = rng.normal(centre, spread, rows)
    return odds, (rng.random(rows) < expit(odds)).astype(np.int8), rng


def scored(labels, probabilities, copies=1):
    return LabelledScores(*(np.tile(one, copies) for one in (labels, probabilities, np.arange(len(labels)))))


labelled_scores = st.lists(st.tuples(st.integers(0, 1), st.integers(1, 19)), min_size=2, max_size=60)


@given(labelled_scores, st.floats(0.1, 0.9))
def test_the_threshold_search_agrees_with_scikit_learn(rows, wanted):
    labels, scores = np.array(rows)[:, 0], np.array(rows)[:, 1] / 20
    assume(labels.any() and np.ptp(scores) > 0)
    # The first point flags every row and the last none: neither is a choice.
    precision, recall = (part[1:-1] for part in precision_recall_curve(labels, scores)[:2])
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    assert f1_score(labels, scores > scored(labels, scores).curve.best_f1()) == pytest.approx(best)
    if precision.max() >= wanted:
        flags = scores > scored(labels, scores).curve.lowest_with(wanted, surely=False)
        assert labels[flags].mean() >= wanted
        assert flags[labels == 1].mean() == pytest.approx(recall[precision >= wanted].max())


def test_the_usual_threshold_moves_only_when_beaten_beyond_noise():
    odds, labels, _ = world(5000)
    assert scored(labels, expit(odds)).usual_unless_beaten(0.34).threshold == 0.34
    assert scored(labels, expit(odds - 3)).usual_unless_beaten(0.34).threshold < 0.1
    assert "one answer" in scored(labels, expit(odds) / 4).usual_unless_beaten(0.34).reason


def test_the_usual_threshold_follows_a_low_f1_down_and_gains_by_it():
    gains = []
    for seed in range(10):
        (odds, labels, _), (new_odds, new_labels, _) = (world(n, -4, 2, seed) for n in (2000, 50_000))
        threshold = scored(labels, expit(odds)).usual_unless_beaten(None).threshold
        gains.append(np.diff([f1_score(new_labels, expit(new_odds) > one) for one in (0.34, threshold)]))
    assert np.mean(gains) > 0.01


def test_the_usual_threshold_follows_a_high_f1_up():
    odds, labels, _ = world(500, centre=1)
    assert 0.4 < scored(labels, expit(odds)).usual_unless_beaten(None).threshold <= 0.5


def test_copies_of_rows_do_not_make_noise_look_like_a_better_threshold():
    worlds = (world(1000, centre=-3.5, seed=seed) for seed in range(20))
    kept = [scored(labels, expit(odds), copies=10).usual_unless_beaten(0.34) for odds, labels, _ in worlds]
    assert sum(decision.threshold == 0.34 for decision in kept) >= 18


@pytest.mark.parametrize(("rows", "copies"), [(4500, 1), (4500, 4), (15_000, 1)])
def test_a_minimum_precision_holds_on_new_rows_or_is_refused(rows, copies):
    new_odds, outcomes = world(200_000, seed=999)[0], []
    for seed in range(40):
        odds, labels, _ = world(rows, seed=seed)
        with suppress(InputError):
            threshold = scored(labels, expit(odds), copies).for_precision(0.8).threshold
            outcomes.append(expit(new_odds[expit(new_odds) > threshold]).mean() >= 0.8)
    assert len(outcomes) > 30
    assert np.mean(outcomes) >= 0.9


@pytest.mark.parametrize(
    ("labels", "cause"), [([0, 1, 0, 0], "none is so precise"), ([1, 1, 0, 0], "too few")]
)
def test_a_precision_that_is_out_of_reach_is_refused(labels, cause):
    with pytest.raises(InputError, match=cause):
        scored(np.array(labels), np.array([0.9, 0.8, 0.2, 0.1])).for_precision(0.9)


@pytest.mark.parametrize("copies", [1, 10])
def test_random_scores_seldom_pass_for_better_than_chance(copies):
    rng, labels = np.random.default_rng(0), np.int8(np.arange(300) < 30)
    rows = Dataset.of([str(row) for row in range(300)] * copies, np.tile(labels, copies))

    def beats(scores):
        return beats_chance(ScoredRows(LabelSchema(), rows, np.tile(scores, copies)[:, None]))

    assert sum(beats(rng.random(300)) for _ in range(200)) <= 3
    assert beats(rng.normal(labels, 1))


def test_the_f1_interval_matches_a_bootstrap_of_rows():
    odds, labels, rng = world(2000)
    flags = odds > -0.6
    draws = rng.integers(2000, size=(1000, 2000))
    resampled = 2 * (labels & flags)[draws].sum(1) / (labels + flags)[draws].sum(1)
    f1 = Quality.of(labels, flags, np.arange(2000)).f1
    assert f1.value == pytest.approx(f1_score(labels, flags))
    assert (f1.low, f1.high) == pytest.approx(np.quantile(resampled, [0.025, 0.975]), abs=0.01)
    none = proportion(np.zeros(10), np.arange(10))
    assert (none.low, none.high) == pytest.approx((0, 0.2775), abs=1e-4)


def test_the_gate_drops_seventy_percent_when_that_loses_little():
    odds, labels, _ = world(spread=3.5, centre=-6)
    cut, reason = choose_cut(expit(odds), labels, Gating())
    assert (np.mean(expit(odds) <= cut), reason) == (0.7, None)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [({"rows": 1000}, "few rows"), ({"centre": 0.3}, "common"), ({"centre": -3, "spread": 1}, "too many")],
)
def test_the_gate_cuts_less_and_says_why(shape, cause):
    odds, labels, _ = world(**shape)
    cut, reason = choose_cut(expit(odds), labels, Gating())
    assert cause in reason
    assert labels[expit(odds) <= cut].sum() <= 0.05 * labels.sum()


def test_a_gate_with_one_score_for_all_stays_open():
    assert choose_cut(np.full(20_000, 0.1), world()[1], Gating())[0] == OPEN


def test_the_gate_keeps_every_positive_and_as_many_rows_as_its_cut_would():
    odds, labels, _ = world(spread=3.5, centre=-6)
    cut, _ = choose_cut(expit(odds), labels, Gating())
    chances = keep_chances(expit(odds), labels, cut, Gating())
    assert (chances[labels == 1] == 1).all()
    assert chances.min() > 0
    assert chances.mean() == pytest.approx(0.3, abs=0.005)
    assert (keep_chances(expit(odds), labels, cut, Gating(sample=False)) == (expit(odds) > cut)).all()


def test_weights_follow_the_evidence_only_as_far_as_it_goes():
    odds, labels, rng = world(60_000)
    members = np.column_stack([odds, odds + rng.normal(0, 1, len(odds))])
    assert hill_climb(members, labels)[0] > 0.85
    assert 0.4 < hill_climb(members[:200], labels[:200])[0] < 0.7


@pytest.mark.parametrize("seed", range(3))
def test_many_alike_members_do_not_outvote_a_better_one(seed):
    odds, labels, rng = world(21_500, centre=-2.5, spread=2.5, seed=seed)
    weak = odds + rng.normal(0, 1.8, len(odds))
    logits = [
        3 * odds + rng.normal(0, 1, len(odds)),
        *(weak + rng.normal(0, 0.3, len(odds)) for _ in range(4)),
    ]
    passed = np.ones(len(odds), bool)
    scores = Scores(expit(weak), passed, expit(np.column_stack(logits)), ~passed)
    blend, rest = Blend.fit(scores.take(np.arange(1500)), labels[:1500]), np.arange(1500, len(odds))
    best, blended = (
        average_precision_score(labels[rest], one) for one in (logits[0][rest], blend(scores.take(rest)))
    )
    assert blended > best - 0.005


def test_macro_f1_skips_missing_labels_and_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels, flags = np.float64(rng.random((500, 3)) < 0.3), rng.random((500, 3)) < 0.4
    labels[:100, 1] = np.nan
    each = [f1_score(labels[start:, n], flags[start:, n]) for n, start in enumerate([0, 100, 0])]
    macro = f1_gain(labels, flags, np.zeros_like(flags), np.arange(500) // 2)
    assert macro.low < macro.value == pytest.approx(np.mean(each))


def test_calibration_undoes_overconfidence():
    odds, labels, _ = world(centre=-2, spread=1.5)
    calibration = Calibration.fit(expit(2 * odds + 1), labels)
    assert (calibration.slope, calibration.shift) == pytest.approx((0.5, -0.5), abs=0.06)


def test_rows_that_the_gate_stops_get_its_calibrated_probability():
    odds, labels, _ = world(3000)
    passed = odds > -3
    scores = Scores(expit(odds + 2), passed, expit(odds)[:, None], np.zeros(3000, bool))
    probabilities = Blend.fit(scores, labels)(scores)
    assert probabilities.min() > 0
    assert probabilities[~passed].mean() == pytest.approx(expit(odds[~passed]).mean(), rel=0.3)


def test_cross_fitting_never_shows_a_row_its_own_group():
    groups = np.random.default_rng(0).integers(50, size=300)

    def unless_seen(fold):
        return np.where(np.isin(groups[fold.held_out], groups[fold.train]), -1, fold.held_out)

    assert splits.cross_fitted(unless_seen, groups % 2, groups).tolist() == list(range(300))


@pytest.mark.parametrize(("distinct", "folds", "expected"), [(4000, None, 1), (400, None, 3), (4000, 4, 4)])
def test_splits_are_stratified_and_keep_copies_together(distinct, folds, expected):
    groups = np.r_[np.arange(distinct), np.arange(0, distinct, 3)]
    labels = (groups < distinct / 10).astype(np.int8)  # sorted by label
    made = splits.split(labels, groups, 0.1, folds)
    assert len(made) == expected
    for fold in made:
        assert sorted([*fold.train, *fold.held_out]) == list(range(len(labels)))
        assert not set(groups[fold.train]) & set(groups[fold.held_out])
        assert labels[fold.held_out].mean() == pytest.approx(0.1, abs=0.03)
