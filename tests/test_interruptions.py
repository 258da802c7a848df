"""No work is lost, and no result is left half written."""

import resource
import shutil
import signal
import subprocess
import time

import pytest

import insincere
from helpers import COMMAND, LINEAR, TINY, cli, read, record, run, sample, snapshot
from insincere import InputError

SAME = ["submission.csv", "probabilities.csv", "validation.csv", "model/model.json"]


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit "ignore"


def after_line(text):
    def wait(process, out):
        assert any(text in line for line in process.stderr)

    return wait


def once_there(pattern):
    def wait(process, out):
        while not any(out.glob(pattern)):
            assert process.poll() is None
            time.sleep(0.002)

    return wait


MOMENTS = {
    "after the tokens": (once_there(".insincere/*.safetensors"), signal.SIGKILL, []),
    "before the gate": (after_line("Keras"), signal.SIGKILL, []),
    "among the members": (after_line("Trained convolutions"), signal.SIGKILL, ["gate"]),
    "before the blend": (after_line("Trained tagged_gru"), signal.SIGKILL, ["gate", "tagged_gru"]),
    "while writing": (
        once_there(".insincere/.partial-*/submission.csv"),
        signal.SIGKILL,
        ["gate", "convolutions", "tagged_gru"],
    ),
    "by Ctrl-C": (after_line("The gate dropped"), signal.SIGINT, ["gate"]),
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_stopped_run_resumes_to_the_same_bytes(competition, tiny_run, tmp_path, moment):
    wait, how, finished = MOMENTS[moment]
    arguments = ["run", str(competition), "--out", str(tmp_path), "--recipe", TINY]
    with subprocess.Popen(
        [*COMMAND, *arguments], stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        wait(process, tmp_path)
        process.send_signal(how)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert snapshot(tmp_path) == {}
    log = cli(*arguments).stderr
    assert all(f"Reused {name}" in log for name in finished)
    assert all((tmp_path / name).read_bytes() == (tiny_run / name).read_bytes() for name in SAME)
    assert not any(tmp_path.rglob(".partial-*"))


@pytest.mark.parametrize(
    "short_of", ["*.safetensors", "../model/*.safetensors"], ids=["a stage", "the model"]
)
def test_a_full_disk_leaves_the_earlier_results_whole(competition, linear_run, tmp_path, short_of):
    out = shutil.copytree(linear_run, tmp_path / "out")
    room = min(path.stat().st_size for path in (out / ".insincere").glob(short_of)) // 2
    before, arguments = snapshot(out), ["run", competition, "--out", out, "--recipe", LINEAR, "--seed", 1]
    failed = cli(
        *arguments, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert failed.stderr.splitlines()[-1].startswith("error: writing failed")
    assert snapshot(out) == before
    cli(*arguments)
    assert record(out)["settings"]["seed"] == 1


def test_only_what_a_change_touches_is_trained_again(own_input, tmp_path, capsys):
    def trained(**settings):
        run(own_input, tmp_path / "out", **settings)
        return sorted(
            line.split()[1] for line in "".join(capsys.readouterr()).splitlines() if "Trained" in line
        )

    everything = ["gate", "loose", "tight"]
    assert trained() == everything
    kept = len(list((tmp_path / "out/.insincere").iterdir()))
    assert trained(threshold=0.5) == []
    assert trained(seeds=2) == ["loose_seed2", "tight_seed2"]
    assert trained(seed=1) == everything
    sample().assign(target=[1 - sample().target[0], *sample().target[1:]]).to_csv(own_input / "train.csv")
    assert trained() == everything
    glove = next(own_input.rglob("glove*.txt"))
    glove.write_bytes(glove.read_bytes().replace(b" 0.1", b" 0.2"))
    assert trained() == everything
    assert len(list((tmp_path / "out/.insincere").iterdir())) == kept  # stale work does not pile up
    for entry in (tmp_path / "out/.insincere").glob("*.safetensors"):
        entry.write_bytes(entry.read_bytes()[:-5])
    assert trained() == everything


def test_a_run_into_another_folder_finds_the_vectors_cached(own_input, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    run(own_input, tmp_path / "first")
    with monkeypatch.context() as patch:
        patch.delattr("insincere.vectors.sources.read_vectors")
        run(own_input, tmp_path / "second")
    assert record(tmp_path / "first")["scores"] == record(tmp_path / "second")["scores"]
    next(own_input.rglob("glove*.txt")).touch()
    run(own_input, tmp_path / "third")
    assert len(list((tmp_path / "cache").rglob("*.safetensors"))) == 1

    monkeypatch.setenv("XDG_CACHE_HOME", str(own_input / "train.csv"))  # no folder can be made there
    assert run(own_input, tmp_path / "fourth").folder.finished


def test_two_runs_at_one_folder_leave_one_whole_run(competition, tmp_path):
    command = [*COMMAND, "run", competition, "--out", tmp_path, "--recipe", LINEAR, "--folds"]
    processes = [subprocess.Popen([*command, folds]) for folds in "23"]
    assert [process.wait() for process in processes] == [0, 0]
    folds = record(tmp_path)["settings"]["folds"]
    assert read(tmp_path / "validation.csv").fold.nunique() == folds
    assert len(insincere.load(tmp_path).model_.teams) == folds
    assert len(list((tmp_path / "model").iterdir())) == 2


def test_a_users_own_files_are_neither_cleared_nor_overwritten(competition, glove, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "submission.csv").write_text("mine")
    with pytest.raises(InputError, match=r"submission\.csv was not written by a run"):
        run(competition, out)
    (out / "submission.csv").rename(out / "mine.csv")
    run(competition, out)
    (out / "model/notes.txt").write_text("mine")
    submission = (out / "submission.csv").read_bytes()
    run(competition / "train.csv", out, vectors=glove)
    assert (out / "mine.csv").read_text() == (out / "model/notes.txt").read_text() == "mine"
    assert not (out / "submission.csv").exists()
    assert (out / "submission.earlier.csv").read_bytes() == submission


def test_bad_input_gets_one_line_and_leaves_the_earlier_results(own_input, linear_run, tmp_path):
    out = shutil.copytree(linear_run, tmp_path / "out")
    with (own_input / "test.csv").open("a") as file:
        file.write('x,"Why\n')
    failed = cli("run", own_input, "--out", out, status=1)
    assert failed.stderr.startswith("error: test.csv, line 152: a quote is unclosed")
    assert failed.stderr.count("\n") == 1
    assert snapshot(out) == snapshot(linear_run)


def test_a_damaged_vector_file_stops_the_run_before_any_training(own_input, tmp_path, capsys):
    news = next(own_input.rglob("*.bin"))
    news.write_bytes(news.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        run(own_input, tmp_path / "out", TINY)
    assert "Trained" not in "".join(capsys.readouterr())
