import subprocess
import sys

import nbformat
import papermill
import pytest
from jupyter_client.manager import run_kernel
from nbclient import NotebookClient

from helpers import LINEAR, ROOT, TINY, cli, record
from insincere import Settings

NOTEBOOK = ROOT / "kernel.ipynb"


def papermill_command(out, **parameters):
    options = [str(part) for pair in parameters.items() for part in ("-p", *pair)]
    return [sys.executable, "-m", "papermill", NOTEBOOK, f"{out}.ipynb", "-p", "output_dir", out, *options]


def printed(cells):
    return "".join(output.get("text", "") for cell in cells for output in cell.get("outputs", []))


def test_the_notebook_has_no_outputs_and_every_setting_is_a_parameter():
    notebook = nbformat.read(NOTEBOOK, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    defaults = {name: eval(one["default"]) for name, one in papermill.inspect_notebook(NOTEBOOK).items()}
    assert set(defaults) == set(Settings.model_fields)
    assert Settings.parse(defaults | {"input_dir": Settings().input_dir}) == Settings()


def test_a_sweep_side_by_side_matches_the_command_and_feeds_compare(
    competition, tiny_run, linear_run, tmp_path
):
    runs = {tmp_path / "tiny": (TINY, tiny_run), tmp_path / "linear": (LINEAR, linear_run)}
    processes = [
        subprocess.Popen(papermill_command(out, input_dir=competition, recipe=recipe), cwd=tmp_path)
        for out, (recipe, _) in runs.items()
    ]
    assert [process.wait() for process in processes] == [0, 0]
    for out, (_, by_command) in runs.items():
        assert (out / "probabilities.csv").read_bytes() == (by_command / "probabilities.csv").read_bytes()
    outputs = [
        out for cell in nbformat.read(tmp_path / "tiny.ipynb", 4).cells for out in cell.get("outputs", [])
    ]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 6
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert "137 shared rows" in cli("compare", *runs).stdout


@pytest.mark.parametrize(
    ("parameter", "message"), [({"sed": 1}, "sed does not exist"), ({"seed": "one"}, 'seed is "one"')]
)
def test_a_misspelt_or_ill_typed_parameter_fails_by_name(tmp_path, parameter, message):
    done = subprocess.run(papermill_command(tmp_path / "out", **parameter), capture_output=True, text=True)
    assert done.returncode != 0
    assert f"parameter {message}" in done.stderr


def test_cells_run_again_and_a_new_threshold_trains_nothing(own_input, tmp_path):
    notebook = nbformat.read(NOTEBOOK, 4)
    cells = {cell.id: cell for cell in notebook.cells if cell.cell_type == "code"}
    cells["parameters"].source += f"\nrecipe = {LINEAR!r}"  # input_dir is left to find input/
    again = ["gate", "members", "read", "blend", "threshold", "submission"]
    later = [nbformat.v4.new_code_cell(source) for source in (cells[name].source for name in again)]
    later.insert(4, nbformat.v4.new_code_cell("threshold = 0.6"))
    notebook.cells += later
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert printed(notebook.cells).count("Trained") == 3
    assert "Threshold 0.6" in printed(notebook.cells[-2:])
    settings = record(tmp_path / "output")["settings"]
    assert (settings["input_dir"], settings["threshold"]) == ("input", 0.6)


def test_a_live_notebook_gets_a_bar_and_a_batch_job_does_not():
    code = """
import time
from insincere import progress
from insincere.workers import started
with started([lambda: [time.sleep(0.1) for _ in progress.tracked(range(15), "work")]]) as (task,):
    task.result()
"""
    with run_kernel() as kernel:
        for live in True, False:
            messages = []
            kernel.execute_interactive(code, allow_stdin=live, output_hook=messages.append, timeout=60)
            assert any(" left" in message["content"].get("text", "") for message in messages) == live
