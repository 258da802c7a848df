"""A run's tables, read and checked."""

import hashlib
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from insincere.errors import InputError, quoted
from insincere.inference.model import TextFilter
from insincere.progress import say, silent, using
from insincere.runs.folder import RunFolder
from insincere.runs.runner import Runner
from insincere.settings import SAMPLE, Settings
from insincere.storage.packing import digest
from insincere.tables.dataset import Dataset
from insincere.tables.label_schema import LabelSchema
from insincere.tables.layout import data_folder, find_table
from insincere.tables.loading import Roles, read_dataset
from insincere.tables.options import TableOptions
from insincere.tables.reader import Origin, Remembered
from insincere.vectors.word_vectors import WordVectors

NO_ROWS = Dataset.of([])


@dataclass(frozen=True)
class Teacher:
    """What a run takes over from the model whose probabilities are its targets."""

    recipe: str
    vectors: WordVectors | None
    trained_on: TextFilter | None  # a student has learnt from those rows too, at second hand
    thresholds: list[float]
    validation_outputs: np.ndarray | None  # its probabilities, if the validation labels are only its answers


@dataclass(frozen=True, eq=False)
class Data:
    """The rows of a run, and what their labels mean."""

    labels: LabelSchema
    train: Dataset
    validation: Dataset = NO_ROWS
    test: Dataset = NO_ROWS
    columns: Remembered = field(default_factory=Remembered)  # of the training table
    origins: dict[str, Origin] = field(default_factory=dict)  # of each table that was read
    folder: Path | None = None  # the input folder, which may hold word vectors too
    teacher: Teacher | None = None

    @property
    def measures_agreement(self) -> bool:
        return bool(self.teacher and self.teacher.validation_outputs is not None)

    def to_calibrate_on(self, held_out: Dataset) -> Dataset:
        """These rows. Without labels they get the teacher's probabilities, so that its thresholds suit."""
        outputs = self.teacher.validation_outputs if self.teacher else None
        return held_out if outputs is None else replace(held_out, targets=outputs)

    @cached_property
    def labelled(self) -> Dataset:
        """The training table's rows, then the validation table's. Folds number these."""
        return Dataset.concatenate([self.train, self.validation]) if len(self.validation) else self.train

    @cached_property
    def record(self) -> dict[str, Any]:
        """For `run.json`. A digest is of what was read, so a table saved another way keeps it."""
        record: dict[str, Any] = {role: asdict(origin) for role, origin in self.origins.items()}
        for role in record.keys() & {"train", "validation", "test"}:  # `train` holds the later tables too
            record[role] |= {"rows": len(rows := getattr(self, role)), "digest": _digest(rows)}
        return record


def read_data(settings: Settings, runner: Runner) -> Data:
    """Read the tables that the settings name, and check that the output folder can take the results."""
    with runner.meter.measuring("tables"):
        folder, train_path, test_path = _find_tables(settings)
        data = _read_training_tables([train_path, *settings.later_tables], settings)
        read_later, tables = partial(read_dataset, options=settings, remembered=data.columns), {}
        if path := settings.validation:
            roles = Roles(group=settings.group_column)
            tables["validation"] = read_later(path, labelled=True, schema=data.labels, roles=roles)
            data = replace(data, validation=tables["validation"].labelled_rows())
        if test_path:
            is_submission = settings.competition or bool(folder and find_table(folder, "sample_submission"))
            tables["test"] = read_later(test_path, labelled=False, unique_ids=is_submission)
            data = replace(data, test=tables["test"].dataset)
        data = replace(
            data, origins=data.origins | {role: one.origin for role, one in tables.items()}, folder=folder
        )
    if fault := difference_from_sample(folder, data.test.ids):
        if settings.competition:
            raise InputError(fault)
        say(fault)
    inputs = [train_path, *settings.later_tables, settings.validation, test_path]
    RunFolder(settings.output_dir, filter(None, inputs))
    files = {role: origin.file for role, origin in data.origins.items()}
    files["train"] += "".join(f" and {file}" for role, file in files.items() if role.startswith("later"))
    sizes = (f"{len(getattr(data, role)):,} rows of {files[role]}" for role in ("train", *tables))
    say(f"Read {', '.join(sizes)}; {_describe_labels(data)}.")
    if settings.input_dir == SAMPLE:
        say("These are the built-in, model-labelled questions: their scores mean little.")
    return data


def difference_from_sample(folder: Path | None, ids: list[str]) -> str | None:
    """How a submission of these ids would differ from the folder's sample submission, if it has one."""
    if not (path := folder and find_table(folder, "sample_submission")):
        return None
    try:
        with using(silent, True):
            expected = read_dataset(path, TableOptions(text_column="prediction"), labelled=False).dataset.ids
    except InputError as error:
        return str(error)
    if odd := sorted(set(expected).symmetric_difference(ids)):
        return f"{path.name} and the test table differ in {len(odd):,} ids, such as {quoted(odd[0])}."
    return None


def _read_training_tables(paths: list[Path], settings: Settings) -> Data:
    """A later table's label for a text replaces an earlier table's."""
    roles = Roles(settings.weight_column, settings.group_column, settings.fold_column)
    first = read_dataset(paths[0], settings, labelled=True, roles=roles)
    columns = Remembered(text_column=first.origin.text_column, id_column=first.origin.id_column)
    schema, rows, origins = first.schema, first.labelled_rows(), {"train": first.origin}
    for number, path in enumerate(paths[1:], 1):
        table = read_dataset(
            path, settings, labelled=True, remembered=columns, schema=schema, roles=roles, to_train=True
        )
        later, schema, origins[f"later_{number}"] = table.labelled_rows(), table.schema, table.origin
        if replaced := np.isin(rows.hashes, later.hashes).sum():
            say(f"The labels of {table.origin.file} replace those of {replaced:,} earlier rows.")
        rows = rows.updated_by(later)
    assert schema
    return Data(schema, rows.without_weightless(), columns=columns, origins=origins)


def _describe_labels(data: Data) -> str:
    share, first = f"{data.train.labels.mean():.1%}", quoted(data.labels.names[0])
    if data.labels.is_multiclass:
        return f"{share} have another class than {first}"
    if data.labels.is_multilabel:
        return f"{share} have at least one label"
    return f"{share} have the positive label, {first}"


def _find_tables(settings: Settings) -> tuple[Path | None, Path, Path | None]:
    """The input folder, the training table and the test table."""
    folder, train, test = None, settings.input_dir, settings.test
    if not train.exists():
        raise InputError(f"{train} does not exist; expected a folder with train.csv, or a table.")
    if train.is_dir():
        folder = data_folder(train)
        train, test = find_table(folder, "train") or train, test or find_table(folder, "test")
    if settings.competition and not test:
        raise InputError(f"{settings.input_dir} holds no test.csv, so there is nothing to submit.")
    return folder, train, test


def _digest(rows: Dataset) -> str:
    def of_texts(texts: list[str]) -> bytes:
        total = hashlib.sha256()
        for text in texts:
            total.update(text.encode() + b"\xff")  # a byte that UTF-8 never uses
        return total.digest()

    return digest(of_texts(rows.ids), of_texts(rows.texts), rows.labels if rows.targets.size else b"")
