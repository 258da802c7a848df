"""What the notebooks need beyond a run: their parameters as settings, and a last look."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from insincere.errors import InputError
from insincere.progress import say
from insincere.run import Run
from insincere.schema import Schema
from insincere.settings import SAMPLE, PronounSettings, Settings

PAPERMILL_CELL = "# Parameters"
PAPERMILLS_OWN = {"PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH"}
KAGGLE_INPUTS = [Path("../input"), Path("/kaggle/input")]


def settings_from(namespace: Mapping[str, Any]) -> Settings:
    values = _parameters(namespace, Settings)
    if values.get("input_dir") in (None, ""):
        values["input_dir"] = _default_input(bool(values.get("competition")))
    return Settings.parse(values, "parameter")


def pronoun_settings_from(namespace: Mapping[str, Any]) -> PronounSettings:
    return PronounSettings.parse(_parameters(namespace, PronounSettings), "parameter")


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


def _parameters(namespace: Mapping[str, Any], kind: type[Schema]) -> dict[str, Any]:
    """With any misspelt ones, so that they fail the run: papermill would only warn."""
    injected = [cell for cell in namespace.get("In", []) if cell.startswith(PAPERMILL_CELL)]
    assignments = [line for cell in injected for line in ast.parse(cell).body if isinstance(line, ast.Assign)]
    names = {*kind.model_fields, *(ast.unparse(line.targets[0]) for line in assignments)}
    return {name: namespace[name] for name in sorted(names - PAPERMILLS_OWN) if name in namespace}


def _default_input(competition: bool) -> Path:
    if competition:
        attached = [folder for folder in KAGGLE_INPUTS if folder.is_dir() and any(folder.iterdir())]
        if not attached:
            raise InputError("No data is attached; add the competition as an input of this notebook.")
        return attached[0]
    data = [path for path in Path("input").glob("[!.]*") if path.name != "README.md"]
    return Path("input") if data else SAMPLE
