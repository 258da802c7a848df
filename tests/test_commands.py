import os
import pty
import shutil
import subprocess
import sys
import termios

import pytest
from sklearn.metrics import f1_score

import insincere
from helpers import LINEAR, TINY, cli, read, record, run, sample
from insincere.report.compare import compare


def test_help_imports_nothing_heavy():
    imports = cli("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "typer" in imports
    assert not {"numpy", "pydantic", "keras"} & set(imports.split())


def test_a_run_with_nothing_left_to_train_does_not_start_keras(competition, tmp_path):
    arguments = ["run", competition, "--out", tmp_path, "--recipe", TINY]
    assert cli(*arguments).stderr.count("Keras ") == 1
    again = cli(*arguments, "--threshold", 0.5, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert {"numpy", "keras"} & set(again.split()) == {"numpy"}


def test_demo_runs_in_an_empty_folder_with_no_vector_file(tmp_path):
    log = cli("demo", "--out", "out", "--recipe", LINEAR, "--vectors", "minilm", cwd=tmp_path).stderr
    assert "word pieces of sentence-transformers/all-MiniLM-L6-v2" in log
    assert set(read(tmp_path / "out/submission.csv").prediction) == {0, 1}


def test_predict_reads_standard_input_carries_columns_and_counts_odd_texts(linear_run):
    table = f"ID;Text;Prediction\n007;=1+1;a\n008;;b\n009;qwzx zzkq;c\n010;{'why ' * 99};d\n"
    done = cli("predict", linear_run, "-", "--keep-columns", "--threshold", "0.000002", input=table)
    header, *rows = (line.split(",") for line in done.stdout.splitlines())
    assert header == ["ID", "probability", "prediction", "Text", "Prediction"]
    assert [rows[0][0], *rows[0][2:]] == ["007", "1", "'=1+1", "a"]
    assert "1 empty, 1 cut to 64 tokens, 1 mostly unknown" in done.stderr


def test_predict_leaves_an_earlier_file_when_the_table_is_bad(linear_run, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    cli("predict", linear_run, "-", "--out", tmp_path / "out.csv", input="id,text\n1,a\n1,b\n", status=1)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "earlier")]


def test_evaluate_scores_and_stores_a_threshold_only_when_told(linear_run, competition, tmp_path):
    model, table = shutil.copytree(linear_run / "model", tmp_path / "model"), competition / "train.csv"
    cli("evaluate", model, table, "--threshold", 0.9, "--save")
    before = insincere.load(model)
    f1 = f1_score(sample().target, before.predict(sample().question_text))
    assert f"F1 {f1:.3f}" in cli("evaluate", model, table, "--choose-threshold").stdout.splitlines()[0]
    assert insincere.load(model).threshold_ == 0.9
    cli("evaluate", model, table, "--choose-threshold", "--save")
    assert f1_score(sample().target, insincere.load(model).predict(sample().question_text)) > f1


def test_a_model_remembers_how_its_table_was_read(competition, tmp_path):
    table = sample().set_axis(["Ticket", "Post", "Fine"], axis=1).assign(Fine=1 - sample().target, text="x")
    table.to_csv(tmp_path / "own.csv", index=False)
    names = {"id_column": "Ticket", "text_column": "Post", "label_column": "Fine", "positive": 0}
    run(tmp_path / "own.csv", tmp_path / "out", vectors=competition, **names)
    (tmp_path / "new.csv").write_text(f"Monday's posts\n{table.to_csv(index=False, sep=';')}")
    own, usual = (
        cli("evaluate", tmp_path / "out", path).stdout
        for path in (tmp_path / "new.csv", competition / "train.csv")
    )
    assert own == usual
    assert float(own.split()[-1]) > 0.8
    assert cli("predict", tmp_path / "out", tmp_path / "new.csv").stdout.startswith("Ticket,")


def test_explain_names_the_word_that_matters(linear_run):
    lines = cli("explain", linear_run, "Is camping stupid \x1b[2J today?").stdout.splitlines()
    effects = {line.split()[-1]: float(line.split()[0]) for line in lines[3:]}
    assert max(effects, key=effects.get) == "stupid"
    assert "?[2J" in effects


def test_compare_tells_a_real_difference_from_noise(competition, linear_run, own_input, tmp_path):
    run(competition, tmp_path / "seed", seed=1)
    run(competition, tmp_path / "lax", threshold=0.01)
    sample()[1:].to_csv(own_input / "train.csv")
    run(own_input, tmp_path / "other")
    (tmp_path / "bare").mkdir()
    shutil.copy(linear_run / "run.json", tmp_path / "bare")
    table, verdicts = compare([linear_run, *(tmp_path / n for n in ("seed", "lax", "other", "bare"))]).split(
        "\n\n"
    )
    assert table.split()[:3] == ["input_dir", "seed", "threshold"]
    assert f"{record(linear_run)['scores']['f1']:.3f}" in table
    endings = ["within noise.", "worse beyond noise.", "different rows.", "no validation rows."]
    assert all(map(str.endswith, verdicts.splitlines(), endings))
    with pytest.raises(insincere.InputError, match="not a finished run"):
        compare([tmp_path])


def test_a_terminal_gets_a_bar_with_the_time_left():
    code = "import time, insincere.progress as p\nfor _ in p.tracked(range(15), 'work'): time.sleep(0.1)"
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([sys.executable, "-c", code], stderr=theirs, check=True)
    assert b" left" in os.read(ours, 10_000)
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""
