import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from insincere import InputError, Network
from insincere.learners import Examples, Resources
from insincere.networks import training
from insincere.networks.backend import keras
from insincere.text.batches import bucket_of, length_limit, padded, training_batches
from insincere.text.documents import Documents
from insincere.text.treebank import tokenise
from insincere.vectors.word_vectors import WordVectors

RNG = np.random.default_rng(0)
WORDS = ["good", "bad", "lie", "the", "a", "####"]
VECTORS = WordVectors("test", "hashed digits", WORDS, RNG.normal(size=(len(WORDS), 8)).astype(np.float16))
RESOURCES = Resources({"glove": VECTORS}, vocabulary=frozenset([*WORDS, "2019"]))
LABELS = np.arange(200) % 2
DOCUMENTS = Documents.of([f"{'the a ' * (row % 7)}{WORDS[label]} 2019" for row, label in enumerate(LABELS)])
SMALL = Network("convolutions", units=(8,), rate=0.03, spatial_dropout=0.1, epochs=2)


def fitted(learner, documents=DOCUMENTS, resources=RESOURCES, seed=0):
    examples = Examples(documents, np.float32(LABELS[:, None]), np.ones((len(LABELS), 1), np.float32))
    predictor = learner.fit(examples, examples.take(np.arange(20)), resources, seed)
    return predictor, predictor.predict(documents, resources)[:, 0]


@pytest.mark.parametrize(
    "learner",
    [SMALL.replace(pooling="capsule"), SMALL.replace(body="parallel", cells=["lstm"], pooling="attention")],
    ids=lambda learner: learner.pooling,
)
def test_the_other_poolings_learn(learner):
    assert ((fitted(learner.replace(embedding_epochs=0))[1] > 0.5) == LABELS).all()


def test_the_second_phase_moves_only_word_vectors():
    (frozen, scores), (both, _) = (
        fitted(SMALL.replace(embedding_epochs=0)),
        fitted(SMALL.replace(tuned_words=4)),
    )
    assert [epoch.phase for epoch in both.history][-2:] == ["network", "embedding"]
    assert both.history[:-1] == frozen.history
    assert np.abs(both.changes).sum(axis=1).astype(bool).tolist() == [False, True, True, True, True]
    both.changes = 0 * both.changes  # its live network went through the second phase too
    np.testing.assert_allclose(both.predict(DOCUMENTS, RESOURCES)[:, 0], scores, atol=1e-7)
    assert not np.allclose(fitted(SMALL.replace(embedding_epochs=0), seed=1)[1], scores)


def test_an_architecture_is_traced_once_and_no_fit_leaves_a_mark_on_the_next(monkeypatch):
    traces, compiled = [], training.compiled
    monkeypatch.setattr(
        training, "compiled", lambda step, learns: traces.append(learns) or compiled(step, learns)
    )
    learner = SMALL.replace(units=(7,), dense=3)  # no other test has this graph
    first, _, again = (fitted(learner, seed=seed)[1] for seed in (0, 1, 0))
    assert traces.count(True) == 2  # one for each phase
    assert (first == again).all()


def test_a_resumed_network_learns_a_word_that_only_the_new_rows_have():
    learner = SMALL.replace(embedding_epochs=0, rate=0.05)
    predictor, lies = fitted(learner)[0], Documents.of(["lie 2019"] * 100)
    targets = np.float32(np.r_[LABELS, np.full(100, predictor.predict(lies, RESOURCES)[0, 0] < 0.5)][:, None])
    train = Examples(Documents.of(DOCUMENTS.texts + lies.texts), targets, np.ones_like(targets))
    resumed = learner.resume(predictor, train, np.arange(300) >= 200, RESOURCES, 0)
    assert ((resumed.predict(train.documents, RESOURCES) > 0.5) == targets).all()


class AlternatingTagger:
    def __init__(self, first=0):
        self.first = first

    def tag(self, tokens):
        return replace(tokens, tags=(self.first + tokens.rows % 2).astype(np.uint8))


def test_the_pairs_of_a_word_start_from_its_vector_and_part_ways():
    documents = Documents.of(["lie 2019"] * 200)  # only the tag tells the classes apart
    learner = SMALL.replace(tagged=True, embedding_epochs=4, embedding_rate=0.1)
    predictor, scores = fitted(learner, documents, replace(RESOURCES, tagger=AlternatingTagger()))
    assert ((scores > 0.5) == LABELS).all()
    _, table = predictor.embed(documents.take(np.arange(1)), replace(RESOURCES, tagger=AlternatingTagger(9)))
    np.testing.assert_array_equal(table[1:], VECTORS.lookup(["####", "lie"]))


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_a_gpus_mixed_precision_trains_both_phases_and_scores_in_full_precision(cell, monkeypatch):
    monkeypatch.setattr("insincere.networks.backend.ON_GPU", True)
    monkeypatch.setattr("insincere.networks.backend.MIXED_PRECISION", True)
    policies, train = [], training.Trainer.train

    def spying(trainer, *arguments):
        policies.append(trainer.network.compute_dtype)
        return train(trainer, *arguments)

    monkeypatch.setattr(training.Trainer, "train", spying)
    predictor, scores = fitted(SMALL.replace(body="stacked", cells=[cell]))
    assert policies == ["float16", "float16"]
    assert keras.config.dtype_policy().name == "float32"
    assert ((scores > 0.5) == LABELS).all()
    assert predictor.changes.any()
    alone = type(predictor).from_files(predictor.to_files()).predict(DOCUMENTS.take(np.arange(1)), RESOURCES)
    assert alone[0, 0] == pytest.approx(scores[0], abs=1e-6)


@pytest.mark.parametrize(("positives", "kept"), [(400, 400), (5000, 1000), (9600, 1600)])
def test_downsampling_keeps_the_rarer_class_and_the_odds(positives, kept):
    targets = np.float32(np.arange(10_000)[:, None] < positives)
    rows = Examples(Documents.of(["a"] * len(targets)), targets, np.ones_like(targets))
    sample = rows.take_sample(np.arange(len(rows)), 2000)
    assert (len(sample), sample.targets.sum()) == pytest.approx((2000, kept), rel=0.08)
    assert sample.prior == pytest.approx(rows.prior, abs=0.1)
    assert rows.take_sample(np.arange(2000), 2000).key == rows.take(np.arange(2000)).key


def test_a_loss_that_is_no_number_ends_the_run():
    with pytest.raises(InputError, match="loss is not a number"):
        fitted(SMALL.replace(rate=1e30))


def test_rows_are_padded_on_the_left_and_unknown_words_keep_their_place():
    tokens = tokenise(["bad qwzx good", ""])
    assert padded(tokens, np.array([0, 1])).tolist() == [[0, 0, 0, 0, 0, 1, 3, 2], [0] * 8]


def test_an_epoch_has_each_row_once_in_shuffled_batches_of_one_bucket():
    lengths = RNG.integers(0, 70, 3000)
    batches = training_batches(lengths, 64, RNG)
    assert sorted(np.concatenate(batches)) == list(range(3000))
    assert all(len(rows) <= 64 and np.ptp(bucket_of(lengths[rows])) == 0 for rows in batches)
    order = [bucket_of(lengths[rows[0]]) for rows in batches]
    assert order != sorted(order)


def test_the_length_limit_and_the_schedule_follow_the_data():
    assert (length_limit(np.full(100, 15)), length_limit(np.full(100, 330))) == (64, 384)
    learner = SMALL.replace(epochs=5)
    batches, epochs, _ = zip(*(learner.phases(rows) for rows in (500, 12_000, 5_000_000)), strict=True)
    assert batches[0] < batches[1] < batches[2]
    assert epochs[0] > epochs[1] == 5 > epochs[2]
    assert learner.replace(batch=2048).phases(500)[:2] == (2048, 5)
    assert [learner.phases(rows, on_gpu=True)[0] for rows in (12_000, 120_000, 5_000_000)] == [128, 512, 2048]


@pytest.mark.parametrize(("steps", "is_kept"), [(10, True), (1000, False)])
def test_a_long_job_frees_the_memory_of_its_tuned_vectors(steps, is_kept):
    with training.trainer(Network("convolutions", units=(2,)).graph(4), 512, steps) as trainer:
        changes = weakref.ref(trainer.changes)
    del trainer
    gc.collect()
    assert (changes() is not None) == is_kept
