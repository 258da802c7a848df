import io
import json
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from jupyter_client.manager import run_kernel
from typer.testing import CliRunner

import insincere
from helpers import PASSAGES, ROOT, TINY_PRONOUNS, cli, record
from insincere import InputError, pronouns
from insincere.cli.pronouns import app
from insincere.encoders.backend import nn, torch
from insincere.encoders.pretrained import PretrainedEncoder
from insincere.encoders.training import encoded
from insincere.ensemble.metrics import log_loss
from insincere.ensemble.splits import Fold
from insincere.progress import check_time
from insincere.pronouns import FineTuned, Frozen, PronounRecipe, architectures
from insincere.pronouns.architectures import Tapering
from insincere.pronouns.blend import PronounBlend
from insincere.pronouns.evaluation import compare, mean_with_interval
from insincere.pronouns.extraction import Extractor
from insincere.pronouns.finetuned import TunedRun
from insincere.pronouns.frozen import train_head
from insincere.pronouns.heads import Head, graph_of, training_key
from insincere.pronouns.passages import CLASSES, SWAPPED, Passage, labels_of
from insincere.pronouns.reading import read_passages
from insincere.pronouns.recipes import BUILT_IN
from insincere.pronouns.stacker import train_stacker
from insincere.pronouns.training import page_folds

NOTEBOOK = ROOT / "notebooks/pronouns.ipynb"
TRAIN, TEST = (read_passages([PASSAGES / f"{name}.tsv"], None, True) for name in ("train", "test"))
TINY = tomllib.loads(Path(TINY_PRONOUNS).read_text())
MEMBERS = ["tapering", "products", "attention", "stacker", "tuned"]
SMALL = {"encoder": "tiny", "layers": [-2], "batch": 16, "most_epochs": 2}


def new_run(out, encoders, **settings):
    values = {"output_dir": out, "encoders": encoders, "recipe": TINY_PRONOUNS} | settings
    return pronouns.PronounRun(pronouns.PronounSettings.parse(values))


def in_process(*arguments):
    """A subcommand, without the seconds that torch takes to start."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def probabilities_in(path, prefix=""):
    return pd.read_csv(path)[[prefix + name for name in CLASSES]].to_numpy()


def assert_model_repeats_submission(folder):
    expected = probabilities_in(folder / "submission.csv")
    np.testing.assert_allclose(pronouns.load(folder).probabilities(TEST), expected, atol=5e-6)


def trained_in(log):
    return set(re.findall(r"Trained (\w+)", log))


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


@pytest.fixture
def resumed(finished, tmp_path):
    """A copy of that run's folder, with its cache."""
    return shutil.copytree(finished, tmp_path / "out")


@pytest.fixture
def log(capsys):
    """Gives what was logged since it was last called."""
    return lambda: "".join(capsys.readouterr())


def test_a_run_writes_a_submission_that_its_model_repeats(finished):
    submission = pd.read_csv(finished / "submission.csv")
    assert list(submission) == ["ID", *CLASSES]
    assert submission.ID.tolist() == [passage.id for passage in TEST]
    np.testing.assert_allclose(submission[list(CLASSES)].sum(axis=1), 1, atol=2e-6)
    members = record(finished)["members"]
    assert list(members) == MEMBERS
    assert members["stacker"]["weight"] + members["tuned"]["weight"] == pytest.approx(1)
    assert 40 < record(finished)["scores"]["rows"] < 55  # the two folds that every member held out
    assert_model_repeats_submission(finished)
    loss = log_loss(labels_of(TEST), submission[list(CLASSES)].to_numpy())
    assert f"log loss {loss:.3f}, F1" in in_process("evaluate", finished, PASSAGES / "test.tsv")
    assert record(finished)["test_scores"]["log_loss"] == pytest.approx(loss, abs=1e-4)


def test_the_files_hold_each_members_probabilities(finished):
    held_out = pd.read_csv(finished / "validation.csv")
    labels = held_out.label.map(CLASSES.index).to_numpy()
    for name, scores in record(finished)["members"].items():
        out_of_fold = probabilities_in(finished / "validation.csv", f"{name}_")
        assert log_loss(labels, out_of_fold) == pytest.approx(scores["log_loss"], abs=1e-3)
    folds = {TRAIN[row].id: n for n, fold in enumerate(page_folds(TRAIN, 3), 1) for row in fold.held_out}
    assert held_out.fold.tolist() == held_out.ID.map(folds).tolist()
    blended = [probabilities_in(finished / "probabilities.csv", f"{name}_") for name in MEMBERS[-2:]]
    expected = probabilities_in(finished / "submission.csv")
    np.testing.assert_allclose(pronouns.load(finished).blend(np.dstack(blended)), expected, atol=1e-3)


def test_the_report_holds_the_scores_and_none_of_the_text(finished):
    page = re.sub(r"base64,[^\"]+", "", (finished / "report.html").read_text())
    assert f"{record(finished)['scores']['log_loss']:.3f}" in page
    assert all(f"<td>{name}</td>" in page for name in MEMBERS)
    assert not [one for one in TRAIN + TEST if one.id in page or one.text[:20] in page or one.a.words in page]


def test_predict_guards_its_output_and_gives_a_header_for_no_rows(finished, tmp_path):
    out, empty = tmp_path / "mine.csv", tmp_path / "empty.tsv"
    out.write_text("my,notes\n1,2\n")
    with pytest.raises(InputError, match="--force"):
        in_process("predict", finished, PASSAGES / "test.tsv", "--out", out)
    in_process("predict", finished, PASSAGES / "test.tsv", "--out", out, "--force")
    pd.testing.assert_frame_equal(pd.read_csv(out), pd.read_csv(finished / "submission.csv"), atol=5e-6)
    empty.write_text((PASSAGES / "test.tsv").read_text().splitlines()[0])
    in_process("predict", finished, empty, "--out", out)
    assert out.read_text() == "ID,A,B,NEITHER\n"


def test_swapping_the_names_swaps_their_probabilities_and_a_row_scores_alike_alone(finished):
    model = pronouns.load(finished)
    given = model.probabilities(TEST)
    assert np.abs(given[:, 0] - given[:, 1]).max() > 1e-3
    swapped = model.probabilities([one.swapped() for one in TEST])
    np.testing.assert_allclose(swapped[:, SWAPPED], given, atol=1e-6)
    words = TEST[0].text, *(mention.words for mention in TEST[0].mentions)
    np.testing.assert_allclose(list(model.resolve(*words).values()), given[0], atol=1e-5)
    assert in_process("resolve", finished, *words).startswith(f"{given[0, 0]:.3f} {words[2]}\n")


def test_a_model_of_the_other_task_says_so(finished, linear_run):
    with pytest.raises(InputError, match="is for pronouns"):
        insincere.load(finished)
    with pytest.raises(InputError, match="is for questions"):
        pronouns.load(linear_run)


def test_a_damaged_model_says_so(resumed):
    manifest = json.loads((resumed / "model/model.json").read_text())
    manifest["frozen"][0]["folds"] += 1
    (resumed / "model/model.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="is damaged"):
        pronouns.load(resumed)


def test_a_format_1_run_scores_alike_compares_and_is_set_aside(encoders, finished, tmp_path):
    shutil.unpack_archive(ROOT / "tests/format-1/pronouns.tar.xz", old := tmp_path / "old")
    assert_model_repeats_submission(old)
    change = record(finished)["scores"]["log_loss"] - record(old)["scores"]["log_loss"]
    assert re.search(
        re.escape(f"log loss {change:+z.3f} (") + ".* on 50 shared rows", compare([old, finished])
    )
    new_run(old, encoders, recipe=TINY | {"members": TINY["members"][:1], "stacker_trials": 0}).save()
    assert (record(old)["format"], record(old / "earlier")["format"]) == (2, 1)
    assert_model_repeats_submission(old)
    assert_model_repeats_submission(old / "earlier")


def test_compare_finds_a_better_run_and_matches_only_the_same_rows(finished, resumed):
    table = pd.read_csv(finished / "validation.csv")
    table[list(CLASSES)] = np.eye(3)[table.label.map(CLASSES.index)] * 0.7 + 0.1
    table[:30].to_csv(resumed / "validation.csv")
    assert "on 30 shared rows, better beyond noise" in compare([finished, resumed])
    assert "worse beyond noise" in compare([resumed, finished])
    table.assign(group=table.group + 1).to_csv(resumed / "validation.csv")
    assert "validated on different rows" in compare([finished, resumed])


def test_copies_on_one_page_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=50)
    once, often = (mean_with_interval(values.repeat(n), np.arange(50).repeat(n)) for n in (1, 9))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 50**0.5, rel=0.1)


def test_a_new_test_table_trains_nothing_and_corrections_extract_nothing(encoders, finished, resumed, log):
    new_run(resumed, encoders).save()
    assert not re.search("Trained|Extracted|Scored", log())
    assert (resumed / "submission.csv").read_bytes() == (finished / "submission.csv").read_bytes()

    unlabelled = pd.read_csv(PASSAGES / "test.tsv", sep="\t").drop(columns=["A-coref", "B-coref"])
    unlabelled[3:].to_csv(resumed / "new.csv")
    new_run(resumed, encoders, test=resumed / "new.csv").save()
    assert not trained_in(log())
    assert record(resumed)["test_scores"] is None
    expected = probabilities_in(finished / "submission.csv")[3:]
    np.testing.assert_allclose(probabilities_in(resumed / "submission.csv"), expected, atol=5e-6)

    (resumed / "fixes.csv").write_text("".join(f"{one.id},N\n" for one in TRAIN[:20] + TEST))
    new_run(resumed, encoders, corrections=resumed / "fixes.csv").save()
    assert trained_in(text := log()) == set(MEMBERS)
    assert "Extracted" not in text
    labels = [pd.read_csv(folder / "validation.csv").label for folder in (resumed, finished)]
    assert labels[0].equals(labels[1])


def test_a_changed_member_retrains_only_itself_and_the_stacker(encoders, resumed, log):
    first, *rest = TINY["members"]
    new_run(resumed, encoders, recipe=TINY | {"members": [first | {"dropout": 0.2}, *rest]}).result()
    assert trained_in(log()) == {"tapering", "stacker"}


class Probe(nn.Module):
    """Its settings change nothing at prediction time."""

    def __init__(self, width, dropout=0.5, momentum=0.1, gain=1.0, noise=0.1, learns=True):
        super().__init__()
        self.norm, self.output = nn.BatchNorm1d(3 * width, momentum=momentum), nn.Linear(3 * width, 3)
        self.norm.requires_grad_(learns)
        self.dropout, self.noise = dropout, torch.tensor([noise])
        nn.init.xavier_normal_(self.output.weight, gain)

    def forward(self, vectors):
        vectors = vectors + self.noise * torch.randn_like(vectors) if self.training else vectors
        return self.output(nn.functional.dropout(self.norm(vectors.flatten(1)), self.dropout, self.training))


def test_a_heads_key_sees_what_happens_only_in_training():
    edits = [{}, {"dropout": 0.4}, {"momentum": 0.2}, {"gain": 2.0}, {"noise": 0.2}, {"learns": False}]
    keys = [training_key(lambda width, edit=edit: Probe(width, **edit), 4) for edit in edits]
    assert len(set(keys)) == len(edits)
    assert training_key(Probe, 4) == keys[0]


@pytest.mark.parametrize(
    ("forward", "fault"),
    [
        (lambda logits: logits[:, :2], "expected logits of shape"),
        (lambda logits: logits - logits.mean(0), "that row alone"),
        (lambda logits: logits if logits.sum() > 0 else -logits, ""),
        (lambda logits: logits @ torch.ones(5, 3), "shapes"),
    ],
)
def test_a_head_that_no_graph_can_hold_is_refused_before_any_work(encoders, tmp_path, log, forward, fault):
    class Faulty(Tapering):
        def forward(self, vectors):
            return forward(super().forward(vectors))

    members = [Frozen("tapering", units=[4], **SMALL), Frozen(Faulty, units=[4], **SMALL)]
    with pytest.raises(InputError, match=f"member faulty cannot be built: .*{fault}"):
        new_run(tmp_path, encoders, recipe=PronounRecipe(members=members)).save()
    assert "Extracted" not in log()


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"lengths": [16]}, "lengths does not exist"),
        ({"body": "attention", "layers": [-3, -2]}, "only the highest"),
        ({"body": "finetuned"}, "layers does not exist"),
        ({"body": "tapered"}, 'body is "tapered"'),
        ({"units": []}, "units is"),
        ({"dropout": 1.5}, "dropout is"),
        ({"rate": 0}, "rate is"),
    ],
)
def test_a_setting_that_is_wrong_or_would_be_ignored_is_refused(changes, fault):
    with pytest.raises(InputError, match=fault):
        PronounRecipe.load({"members": [TINY["members"][0] | changes]})


def test_a_lightgbm_without_openmp_is_named_before_any_passage_is_read(
    encoders, finished, tmp_path, monkeypatch
):
    (tmp_path / "lightgbm.py").write_text("import ctypes; ctypes.cdll.LoadLibrary('@rpath/libomp.dylib')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(Extractor, "__call__", lambda *_: pytest.fail("a passage was read"))
    with pytest.raises(InputError, match="brew install libomp"):
        new_run(tmp_path / "out", encoders).result()
    with pytest.raises(InputError, match="brew install libomp"):
        pronouns.load(finished).resolve("Jo thanked Meg, for she had mended the kite.", "she", "Jo", "Meg")


def test_a_missing_setting_is_refused():
    with pytest.raises(InputError, match=r"member tapering: missing .*units"):
        Frozen("tapering", **SMALL)


@pytest.mark.parametrize("first", [0, 3])
def test_with_no_time_the_first_member_alone_gives_a_valid_result(encoders, tmp_path, first):
    members = TINY["members"][first:] + TINY["members"][:first]
    new_run(tmp_path, encoders, recipe=TINY | {"members": members}, time_budget=1e-6).save()
    assert list(record(tmp_path)["members"]) == [members[0]["name"]]
    assert {*record(tmp_path)["left_out"], members[0]["name"]} == set(MEMBERS)
    assert "Left out to meet the time budget" in (tmp_path / "report.html").read_text()
    assert_model_repeats_submission(tmp_path)


def test_a_member_that_is_trained_but_has_no_time_to_score_is_left_out(encoders, resumed, monkeypatch):
    (resumed / "new.tsv").write_text("\n".join((PASSAGES / "test.tsv").read_text().splitlines()[:4]))
    monkeypatch.setattr(TunedRun, "probabilities", lambda *_: check_time(3600))
    result = new_run(resumed, encoders, test=resumed / "new.tsv", time_budget=30).result()
    assert (result.record["left_out"], result.test_probabilities.shape) == (["tuned"], (3, 3))


def test_rows_from_one_page_stay_in_one_fold_and_in_one_inner_fold(encoders, tmp_path):
    table = pd.read_csv(PASSAGES / "train.tsv", sep="\t")[:20]
    copies = [table.assign(ID=table.ID + f"-{n}", URL=table.ID) for n in range(3)]
    pd.concat(copies).to_csv(tmp_path / "train.csv")
    recipe = PronounRecipe(members=[Frozen("tapering", units=[4], **SMALL)], folds=3)
    result = new_run(tmp_path / "out", encoders, train=tmp_path / "train.csv", recipe=recipe).result()
    for fold in result.ensemble.plan.folds:
        assert len(fold.held_out)
        assert not set(fold.train % 20) & set(fold.held_out % 20)
    # Copies get the same probabilities only from the same blend.
    np.testing.assert_allclose(result.probabilities, np.tile(result.probabilities[:20], (3, 1)), atol=1e-5)
    with pytest.raises(InputError, match="come from 1 pages"):
        page_folds([replace(one, url="one") for one in TRAIN], 3)


def test_extraction_reads_a_whole_name_and_its_attention_with_the_pronoun(encoders):
    encoder = PretrainedEncoder.load("tiny", encoders)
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
def test_a_head_learns_and_its_graph_scores_as_its_best_epoch(body):
    rng = np.random.default_rng(0)
    labels, vectors = rng.integers(3, size=600), rng.random((600, 3, 4), np.float32)
    named = np.flatnonzero(labels < 2)
    vectors[named, labels[named] + 1] += 3
    member = Frozen(body, encoder="-", layers=[-1], units=[16], dropout=0.1, rate=0.05, stop_after=3)
    weights, history = train_head(member, vectors, labels, Fold(np.arange(400), np.arange(400, 600)), 0)
    losses = [epoch.held_out_loss for epoch in history]
    assert np.argmin(losses) == len(losses) - 4
    held_out = Head(graph_of(member.build, 4), weights).probabilities(vectors[400:])
    assert log_loss(labels[400:], held_out) == pytest.approx(min(losses), abs=1e-3)
    assert min(losses) < 0.2


def test_the_stacker_learns_what_the_heads_cannot_see():
    def titled(one):
        return replace(one, url=[one.a.words, one.b.words, "Nobody"][one.label])

    passages = [titled(one) for one in TRAIN * 6]
    halves = np.arange(len(passages)).reshape(2, -1)
    heads = np.full((len(passages), 3, 1), 1 / 3)
    stacker, _ = train_stacker(passages, heads, [Fold(*halves), Fold(*halves[::-1])], 3, 0)
    unseen = stacker.probabilities([titled(one) for one in TEST], heads[: len(TEST)])
    assert (unseen.argmax(axis=1) == labels_of(TEST)).all()


def test_the_blend_tames_a_member_that_is_too_sure_and_ignores_a_useless_one():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=3000)
    guesses = np.where(rng.random(3000) < 0.85, labels, rng.integers(3, size=3000))
    sure, useless = np.eye(3)[guesses] * 0.9997 + 0.0001, rng.dirichlet([1, 1, 1], 3000)
    blend = PronounBlend.fit(np.dstack([sure, useless]), labels)
    assert blend.weights[0] > 0.8
    assert log_loss(labels, blend(np.dstack([sure, useless]))) < 0.42 < 0.8 < log_loss(labels, sure)


def test_the_built_in_recipes_hold_the_published_parts_and_are_the_notebooks():
    frozen, finetuned, best = (PronounRecipe.load(name) for name in ("frozen", "finetuned", "best"))
    assert [(one.layers, one.units) for one in frozen.frozen[:2]] == [
        ((-2,), (768, 384, 96)),
        ((-4,), (1024, 512, 64)),
    ]
    assert (frozen.folds, {n for one in finetuned.finetuned for n in one.lengths}) == (6, {64, 128})
    assert (best.frozen, best.finetuned) == (frozen.frozen, finetuned.finetuned)
    namespace = vars(architectures) | {
        "Frozen": Frozen,
        "FineTuned": FineTuned,
        "PronounRecipe": PronounRecipe,
    }
    exec(code_cells()["recipe"], namespace)
    assert namespace["recipes"] == {name: PronounRecipe.load(name) for name in BUILT_IN}
    assert PronounRecipe.load(best.to_table()) == best


def code_cells():
    return {cell.id: cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"}


def test_the_notebook_runs_on_the_sample_and_matches_the_command(encoders, finished, tmp_path):
    defaults = {name: eval(one["default"]) for name, one in papermill.inspect_notebook(NOTEBOOK).items()}
    assert set(defaults) == set(pronouns.PronounSettings.model_fields)
    assert pronouns.PronounSettings.parse(defaults) == pronouns.PronounSettings()
    options = ["-p", "recipe", TINY_PRONOUNS, "-p", "encoders", encoders]
    subprocess.run(
        [sys.executable, "-m", "papermill", NOTEBOOK, "done.ipynb", *options], cwd=tmp_path, check=True
    )
    assert (tmp_path / "output/submission.csv").read_bytes() == (finished / "submission.csv").read_bytes()
    cells = nbformat.read(tmp_path / "done.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    kinds = [kind for output in outputs for kind in output.get("data", {})]
    assert (kinds.count("image/png"), kinds.count("text/html")) == (3, 2)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []


OWN_HEAD = """
class Gated(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate, self.output = nn.Linear(width, width), nn.Linear(3 * width, 3)
        self.temperature = nn.Parameter(torch.tensor(1.0))

    def forward(self, vectors):
        return self.output((vectors * self.gate(vectors).sigmoid()).flatten(1)) / self.temperature
"""
OWN_RECIPE = f"""
own = [
    Frozen(Tapering, units=[8], **{SMALL}),
    Frozen(Products, units=[8], **{SMALL}),
    Frozen(Gated, **{SMALL}),
    FineTuned(ProductHead, name="tuned", encoder="tiny", lengths=[16], depth=1, epochs=1),
]
recipes = {{"frozen": PronounRecipe(members=own, folds=2)}}
"""


def test_heads_edited_and_added_in_cells_are_trained_saved_and_load_elsewhere(encoders, tmp_path):
    cells = code_cells()
    cells["parameters"] += f"\nencoders = {str(encoders)!r}"
    cells["attention"] += "\n" + OWN_HEAD
    cells["recipe"] = OWN_RECIPE
    del cells["confusion"]

    with run_kernel(cwd=tmp_path) as kernel:

        def run(*names):
            printed = []
            for name in names:
                reply = kernel.execute_interactive(
                    cells[name], output_hook=lambda one: printed.append(one["content"].get("text", ""))
                )["content"]
                if reply["status"] != "ok":
                    return f"{reply['ename']}: {reply['evalue']}"
            return trained_in("".join(printed))

        def edited(name, old, new):
            assert old in cells[name]
            cells[name] = cells[name].replace(old, new)
            return name

        assert run(*cells) == {"tapering", "products", "gated", "tuned"}
        before = probabilities_in(tmp_path / "output/submission.csv")
        training = ["recipe", "plan", "members"]
        assert run(edited("products", "# neither's logit", "# the last logit"), *training) == set()
        assert "out of date" in run(edited("products", "p * name, p", "p - name, p"), "members")
        assert run(*training) == {"products"}
        assert run(edited("tapering", "dropout: float = 0.5", "dropout: float = 0.1"), *training) == {
            "tapering"
        }
        assert run(edited("product-head", "p * p - a * b", "p * (a + b)"), *training) == {"tuned"}
        assert run("stacker", "blend", "submission") == set()

    submission = pd.read_csv(tmp_path / "output/submission.csv")
    assert np.abs(submission[list(CLASSES)].to_numpy() - before).max() > 1e-3
    assert record(tmp_path / "output")["members"]["gated"]["weight"] > 0
    elsewhere = cli("pronouns", "predict", tmp_path / "output", PASSAGES / "test.tsv").stdout
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(elsewhere)), submission, atol=5e-6)
