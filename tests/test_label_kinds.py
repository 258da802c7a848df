"""Classes, several labels, shares, weights, groups and folds, from the command and from Python."""

import io
import json

import numpy as np
import pandas as pd
import papermill
import pytest
from fastapi.testclient import TestClient
from sklearn.metrics import f1_score

import insincere
from helpers import NGRAMS, ROOT, cli, posts, read, record, run
from insincere import Classifier, InputError
from insincere.export.scorer import Scorer
from insincere.inference.saved import load_model
from insincere.service import scorer as service
from insincere.service.app import create_app

TRAIN, NEW = posts(600), posts(200, seed=1)
LABELS = ["rude", "spam"]


def saved(table, folder, name="train.csv"):
    table.to_csv(folder / name, index=False)
    return folder / name


@pytest.fixture(scope="module")
def classes_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    test = saved(NEW, folder, "new.csv")
    cli(
        "run",
        saved(TRAIN, folder),
        "--out",
        folder / "out",
        "--recipe",
        NGRAMS,
        "--label-column",
        "kind",
        "--test",
        test,
    )
    return folder / "out"


@pytest.fixture(scope="module")
def labels_run(tmp_path_factory):
    """Half of the spam labels are missing, and must not be learnt as no."""
    folder = tmp_path_factory.mktemp("labels")
    table = TRAIN.assign(spam=TRAIN.spam.astype("Int64").where(TRAIN.index % 2 == 0))
    options = ["--label-column", "rude", "--label-column", "spam", "--test", saved(NEW, folder, "new.csv")]
    cli("run", saved(table, folder), "--out", folder / "out", "--recipe", NGRAMS, *options)
    return folder / "out"


def test_classes_have_a_probability_each_and_one_prediction(classes_run):
    answers = read(io.StringIO(cli("predict", classes_run, classes_run.parent / "new.csv").stdout))
    columns = ["probability_fine", "probability_rude", "probability_spam"]
    assert sorted(answers.columns) == sorted(["id", "prediction", *columns])
    np.testing.assert_allclose(answers[columns].sum(axis=1), 1, atol=1e-5)
    assert (answers.prediction == NEW.kind).mean() > 0.95
    assert read(classes_run / "submission.csv").prediction.equals(answers.prediction)
    model = insincere.load(classes_run)
    assert model.classes_.tolist() == ["fine", "rude", "spam"]
    np.testing.assert_allclose(model.predict_proba(NEW.text), answers[columns], atol=2e-6)
    assert model.predict([""]).tolist() == ["fine"]


def test_several_labels_have_a_probability_and_a_prediction_each(labels_run):
    answers = read(io.StringIO(cli("predict", labels_run, labels_run.parent / "new.csv").stdout))
    assert list(answers) == [
        "id",
        "probability_rude",
        "probability_spam",
        "prediction_rude",
        "prediction_spam",
    ]
    assert f1_score(NEW[LABELS], answers[["prediction_rude", "prediction_spam"]], average="macro") > 0.95
    assert answers.probability_spam[NEW.spam == 1].mean() > 0.85
    assert list(read(labels_run / "submission.csv")) == ["qid", "prediction_rude", "prediction_spam"]
    held_out = read(labels_run / "validation.csv")
    assert (held_out.label_spam == "").tolist() == (TRAIN.index % 2 == 1).tolist()
    assert record(labels_run)["scores"]["labels"]["spam"]["rows"] == 300


@pytest.mark.parametrize("kind", ["classes", "labels"])
def test_every_interface_takes_each_kind(kind, request):
    out = request.getfixturevalue(f"{kind}_run")
    model, texts = insincere.load(out), NEW.text.tolist()
    scores = json.loads(cli("evaluate", out, out.parent / "new.csv", "--json").stdout)
    truth = NEW.kind if kind == "classes" else NEW[LABELS]
    assert scores["f1"] == pytest.approx(f1_score(truth, model.predict(texts), average="macro"))
    assert "within noise" in cli("compare", out, out).stdout
    assert "Each label" in (out / "report.html").read_text()

    mixed = "the garden idiot and a discount"
    for label, word in ("rude", "idiot"), ("spam", "discount"):
        assert max(model.explain(mixed, label).effects, key=lambda pair: pair[1])[0] == word
    assert ': "rude" at threshold' in cli("explain", out, "the garden idiot").stdout

    exported = Scorer(out)
    assert (exported.predict_proba(texts) == model.predict_proba(texts)).all()
    with (
        service.Scorer(load_model(out), joins=True) as scorer,
        TestClient(create_app(scorer, ["*"])) as client,
    ):
        answer = client.post("/predict", json={"texts": texts[:3]}).json()
        assert answer["probabilities"] == model.predict_proba(texts[:3]).tolist()
        assert answer["predictions"] == model.predict(texts[:3]).tolist()
        assert client.get("/health").json()["labels"] == model.classes_.tolist()
        assert client.post("/explain", json={"text": mixed, "label": "spam"}).json()["classes"][1] == '"spam"'
    assert cli("export", out, "--out", out.parent, "--name", "kinds").stdout.strip().endswith(".whl")


def test_python_takes_numbered_classes_and_tables_of_labels():
    numbers = TRAIN.kind.map({"fine": 7, "rude": 2, "spam": 10})
    model = Classifier(NGRAMS).fit(TRAIN.text, numbers)
    assert model.classes_.tolist() == [2, 7, 10]
    assert model.predict(["you idiot", "a discount", "the garden"]).tolist() == [2, 10, 7]
    assert model.predict_proba(["a discount"]).argmax() == 2

    model = Classifier(NGRAMS).fit(TRAIN.text, TRAIN[LABELS].mask(TRAIN[LABELS].cumsum() % 3 == 0))
    assert model.classes_.tolist() == LABELS
    assert model.predict(["idiot discount", "the garden"]).tolist() == [[1, 1], [0, 0]]


def test_a_network_learns_classes_behind_a_gate():
    table = posts(5000, rate=0.04)
    members = [insincere.Network("convolutions", units=(8,), epochs=3, rate=0.03, embedding_epochs=0)]
    recipe = insincere.Recipe(gate=insincere.Linear(), members=members)
    model = Classifier(recipe, vectors="corpus").fit(table.text, table.kind)
    assert model.model_.folds[0].gate.cut > 0
    assert f1_score(NEW.kind, model.predict(NEW.text), average="macro") > 0.9


def test_shares_of_raters_are_learnt_as_they_are(tmp_path):
    """Rounded, the rows with "discount" would be as plain as the rest."""
    table = TRAIN.assign(label=np.where(TRAIN.rude, 0.9, 0.4 * TRAIN.spam))
    out = run(saved(table, tmp_path), tmp_path / "out", NGRAMS, label_column="label")
    for model in insincere.load(out), Classifier(NGRAMS).fit(table.text, table.label):
        means = pd.Series(model.predict_proba(NEW.text)[:, 1]).groupby(NEW.kind).mean()
        assert means.to_dict() == pytest.approx({"fine": 0, "rude": 0.9, "spam": 0.4}, abs=0.1)
        assert (model.predict(NEW.text) == NEW.rude).mean() > 0.9


def test_weights_settle_a_dispute(tmp_path):
    """The rows with "discount" are labelled both ways."""
    table = TRAIN.assign(label=TRAIN.rude | (TRAIN.spam & (TRAIN.index % 2)))
    disputed = NEW.text[NEW.kind == "spam"]
    for side in 0, 1:
        table["trust"] = np.where(table.spam & (table.label != side), 0.02, 1)
        out = run(
            saved(table, tmp_path), tmp_path / "out", NGRAMS, weight_column="trust", label_column="label"
        )
        in_python = Classifier(NGRAMS).fit(table.text, table.label, sample_weight=table.trust)
        assert insincere.load(out).predict(disputed).mean() == pytest.approx(side, abs=0.1)
        assert (in_python.predict_proba(disputed) == insincere.load(out).predict_proba(disputed)).all()


def test_a_row_of_weight_0_is_as_good_as_absent():
    table = pd.concat([TRAIN.assign(weight=1), NEW.assign(rude=1 - NEW.rude, weight=0)])
    weighed = Classifier(NGRAMS).fit(table.text, table.rude, sample_weight=table.weight)
    without = Classifier(NGRAMS).fit(TRAIN.text, TRAIN.rude)
    assert (weighed.predict_proba(NEW.text) == without.predict_proba(NEW.text)).all()


def test_the_notebook_takes_several_tables_and_labels(labels_run, tmp_path):
    tables = [str(labels_run.parent / "train.csv"), str(saved(NEW, tmp_path))]
    given = {"input_dir": tables, "label_column": LABELS, "test": tables[1], "recipe": NGRAMS}
    papermill.execute_notebook(ROOT / "kernel.ipynb", tmp_path / "done.ipynb", given, cwd=tmp_path)
    assert record(tmp_path / "output")["scores"]["rows"] == len(TRAIN) + len(NEW)
    assert (read(tmp_path / "output/submission.csv").prediction_spam == NEW.spam).mean() > 0.95


def test_folds_respect_groups_and_so_expose_a_model_that_only_knows_its_authors(tmp_path):
    author = TRAIN.index % 60
    recipe = {"members": [{"body": "linear", "vectors": False}]}
    table = TRAIN.assign(text=[f"{text} signed{who}" for text, who in zip(TRAIN.text, author, strict=True)])
    table = table.assign(author=author, label=np.random.default_rng(0).integers(2, size=60)[author])
    assert Classifier(recipe).fit(table.text, table.label).score(table.text, table.label) > 0.9
    with pytest.raises(InputError, match="no better than chance"):
        Classifier(recipe).fit(table.text, table.label, groups=table.author)
    options = ["--recipe", NGRAMS, "--label-column", "rude", "--group-column", "author"]
    cli("run", saved(table, tmp_path), "--out", tmp_path / "out", *options)
    assert (read(tmp_path / "out/validation.csv").groupby(author).fold.nunique() == 1).all()


def test_the_users_own_folds_are_used_and_a_copy_never_trains_its_own_fold(tmp_path, capsys):
    table = pd.concat([TRAIN.assign(part=np.resize(["b", "a", "-1"], 600)), TRAIN[:1].assign(part="a")])
    out = run(saved(table, tmp_path), tmp_path / "out", NGRAMS, label_column="rude", fold_column="part")
    assert read(out / "validation.csv").fold.tolist() == [1, 0] * 200 + [0]
    assert "1 training rows are also in the held-out rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"rude": 1.5}, {"label_column": "rude"}, r'line 6: rude is "1.5"; expected a share from 0 to 1'),
        (
            {"kind": "spma"},
            {"label_column": "kind"},
            r'class "spma" of "kind" is on only 1 distinct text, such as row "p4"',
        ),
        ({"w": -1}, {"label_column": "rude", "weight_column": "w"}, r'line 6: w is "-1"; expected a weight'),
        ({"w": ""}, {"label_column": "rude", "weight_column": "w"}, r'line 6: w is ""; expected a weight'),
        (
            {"part": 1},
            {"label_column": "rude", "group_column": "who", "fold_column": "part"},
            "line 6: part .* its group is in another fold",
        ),
        ({"spam": 2}, {"label_column": LABELS}, r'line 6: spam is "2"'),
        ({}, {"label_column": ["rude", "vile"]}, 'no column "vile"'),
        ({}, {"label_column": "id"}, "600 different labels"),
        ({}, {"label_column": "rude", "group_column": "w"}, "only one group"),
        ({}, {"label_column": "kind", "threshold": 0.5}, "these are classes"),
    ],
)
def test_bad_labels_are_refused_before_any_training(changes, options, message, tmp_path, capsys):
    table = TRAIN.assign(w=1, who=TRAIN.index % 4, part=TRAIN.index % 2).astype(object)
    for column, value in changes.items():
        table.loc[4, column] = value
    with pytest.raises(InputError, match=message):
        run(saved(table, tmp_path), tmp_path / "out", NGRAMS, **options)
    assert "Trained" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "words", ["der die und Garten Wetter heute nicht wir schön sehr", "的 我 你 天 气 花 园 今 很 好"]
)
def test_another_language_needs_no_options(words, competition, tmp_path, capsys):
    """The input folder's vectors are English."""
    chinese, rng = "的" in words, np.random.default_rng(0)
    insult, space = ("笨蛋", "") if chinese else ("Dummkopf", " ")
    texts = [space.join([*rng.choice(words.split(), 9), insult * (row % 4 == 0)]) for row in range(400)]
    (tmp_path / "embeddings").symlink_to(competition / "embeddings")
    saved(pd.DataFrame({"text": texts, "label": np.arange(400) % 4 == 0}), tmp_path)
    recipe = {
        "members": [
            {"body": "linear"},
            {"body": "convolutions", "units": [4], "tagged": True, "epochs": 1, "embedding_epochs": 0},
        ]
    }
    out, log = run(tmp_path, tmp_path / "out", recipe), capsys.readouterr().err
    assert "Training word vectors on the texts" in log
    assert "not English" in log
    assert not (out / "model/tagger").exists()
    assert record(out)["scores"]["f1"] >= record(out)["baseline"]["f1"] - 0.01 > 0.9


def test_best_takes_a_multilingual_encoder_for_other_languages():
    english = insincere.Recipe.load("best").members[-1]
    assert "xlm" in english.for_other_languages().needs.encoder
    assert "xlm" not in english.needs.encoder
