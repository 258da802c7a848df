"""What `kernel.ipynb` needs beyond a run: its parameters as settings, and a last look."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from insincere.errors import InputError
from insincere.progress import say
from insincere.run import Run
from insincere.settings import SAMPLE, Settings

PAPERMILL_CELL = "# Parameters"
PAPERMILLS_OWN = {"PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH"}
KAGGLE_INPUTS = [Path("../input"), Path("/kaggle/input")]


def settings_from(namespace: Mapping[str, Any]) -> Settings:
    """The notebook's parameters, checked. papermill would only warn of a misspelt one."""
    injected = [cell for cell in namespace.get("In", []) if cell.startswith(PAPERMILL_CELL)]
    assignments = [line for cell in injected for line in ast.parse(cell).body if isinstance(line, ast.Assign)]
    names = {*Settings.model_fields, *(ast.unparse(line.targets[0]) for line in assignments)}
    values = {name: namespace[name] for name in sorted(names - PAPERMILLS_OWN) if name in namespace}
    if values.get("input_dir") in (None, ""):
        values["input_dir"] = _default_input(bool(values.get("competition")))
    return Settings.parse(values, "parameter")


def checked_submission(run: Run) -> pd.DataFrame | None:
    """The submission as it lies on disk, held against the sample submission if there is one."""
    if not len(run.inputs.test):
        return None
    submission = pd.read_csv(run.folder.path / "submission.csv", dtype={"qid": str}, keep_default_na=False)
    if run.settings.competition and run.inputs.sample_submission:
        if fault := run.inputs.disagreement_with_sample(submission.qid.tolist()):
            raise InputError(fault)
        say("The submission has just the ids of sample_submission.csv.")
    say(f"{submission.prediction.sum():,} of {len(submission):,} test questions are flagged.")
    return submission.head()


def _default_input(competition: bool) -> Path:
    if competition:
        attached = [folder for folder in KAGGLE_INPUTS if folder.is_dir() and any(folder.iterdir())]
        if not attached:
            raise InputError("No data is attached; add the competition as an input of this notebook.")
        return attached[0]
    data = [path for path in Path("input").glob("[!.]*") if path.name != "README.md"]
    return Path("input") if data else SAMPLE
