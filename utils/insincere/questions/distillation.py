"""Train a small model, the student, on the probabilities of a large one, the teacher."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from insincere.ensemble.splits import FEWEST_HELD_OUT, MOST_HELD_OUT, first_rows, split
from insincere.errors import InputError
from insincere.inference.model import Model
from insincere.inference.saved import load_model
from insincere.progress import say, silent, tracked, using
from insincere.questions.data import Data, Teacher
from insincere.questions.recipes import Recipe
from insincere.questions.result import Result
from insincere.questions.run import save, train
from insincere.questions.training import fit_on_all_rows
from insincere.questions.validation import choose_threshold
from insincere.questions.variants import variants_of
from insincere.runs.folder import RunFolder
from insincere.runs.provenance import code_key
from insincere.runs.runner import Runner
from insincere.settings import Settings
from insincere.storage.model_folder import MANIFEST, ModelFolder, sha256_of
from insincere.storage.packing import digest
from insincere.tables.dataset import Dataset
from insincere.tables.loading import read_dataset

CHUNK_ROWS = 2000  # scored and cached at a time, which is the most that a killed run loses
FEWEST_TEXTS = 200
LABEL_SHARE = 0.3  # of a labelled row's target; the rest is the teacher's probability
UNSURE_ABOVE = 0.05  # rows with such a probability get variants
HOLDOUT = 0.1


def distil(teacher_folder: Path, settings: Settings, most_variants: int) -> Path:
    """Write a student's run folder, and return it.

    Args:
        settings: `input_dir` and `later_tables` are the tables, with labels or without.
        most_variants: How many more texts to make, by changing words, for the teacher to score.
    """
    recipe = Recipe.load(settings.recipe)
    runner = Runner(settings.output_dir, settings.ray, settings.time_budget)
    teacher = load_model(teacher_folder)
    manifest = ModelFolder.open(teacher_folder).path / MANIFEST
    paths = [settings.input_dir, *settings.later_tables]
    if manifest.parent.resolve() == (settings.output_dir / "model").resolve():
        raise InputError(
            f"The student would replace its teacher in {settings.output_dir}; choose another --out."
        )
    with runner.meter.measuring("tables"):
        data = _read(teacher, paths, settings)
    RunFolder(settings.output_dir, paths)
    with runner.meter.measuring("teacher"):
        outputs_of = partial(_outputs, teacher, sha256_of(manifest), runner)
        data = _taught(data, teacher, outputs_of, most_variants, settings.seed)
    validation = train(recipe, settings, data, runner)
    decision = choose_threshold(validation, settings.threshold, settings.min_precision)
    return save(Result(settings, validation, decision, fit_on_all_rows(validation.trained, runner)), runner)


def _read(teacher: Model, paths: Sequence[Path], settings: Settings) -> Data:
    """One row for each text, with NaN for its missing labels. The last table to label a text stands."""
    schema, parts, origins = teacher.labels, [], {}
    for number, path in enumerate(paths):
        table = read_dataset(
            path, settings, labelled=None, remembered=teacher.columns, schema=schema, to_train=True
        )
        if table.schema and len(table.schema) > len(schema):
            raise InputError(
                f"{table.origin.file} has a class that the teacher lacks: it has {schema.describe()}."
            )
        missing = np.full((len(table.dataset), len(schema)), np.nan, np.float32)
        parts.append(table.dataset if table.schema else replace(table.dataset, targets=missing))
        origins[f"later_{number}" if number else "train"] = table.origin
    rows = Dataset.concatenate(reversed(parts))
    rows = rows.take(np.argsort(~rows.is_labelled, kind="stable"))
    rows = rows.take(first_rows(rows.hashes))
    if len(rows) < FEWEST_TEXTS:
        raise InputError(
            f"The tables hold {len(rows):,} distinct texts; a student needs at least {FEWEST_TEXTS}."
        )
    return Data(schema, rows, columns=teacher.columns, origins=origins)


def _taught(
    data: Data, teacher: Model, outputs_of: Callable[[list[str]], np.ndarray], most_variants: int, seed: int
) -> Data:
    """With the teacher's probabilities as targets, more texts, and rows to validate on."""
    rows, schema = data.train, teacher.labels
    is_new = ~teacher.trained_on.holds(rows.texts) if teacher.trained_on else np.zeros(len(rows), bool)
    held_out = _labelled_to_hold_out(rows, np.flatnonzero(is_new & rows.is_labelled))
    validation, rows = rows.take(held_out), rows.take(~np.isin(np.arange(len(rows)), held_out))
    say(f"The teacher scores {len(rows):,} texts.")
    outputs = outputs_of(rows.texts)
    answers = schema.as_outputs(teacher.flags(schema.by_label(outputs)).astype(np.float32))
    if min(np.sum(answers.any(axis=1)), np.sum(~answers.any(axis=1))) < FEWEST_HELD_OUT and len(schema) == 1:
        raise InputError(
            f"The teacher flags {int(answers.sum()):,} of {len(rows):,} texts; "
            f"a student needs {FEWEST_HELD_OUT} on either side."
        )
    targets = np.where(
        np.isnan(rows.targets), outputs, LABEL_SHARE * rows.targets + (1 - LABEL_SHARE) * outputs
    )
    validation_outputs = None
    if not len(validation):
        answered = replace(rows, targets=answers)
        fold = split(answered.strata, answered.groups, HOLDOUT, None)[0]
        validation, validation_outputs = answered.take(fold.held_out), outputs[fold.held_out]
        rows = rows.take(fold.train)
        targets = targets[fold.train]
        say("There are too few labelled rows that the teacher has not seen, so its own answers validate.")
    rows = replace(rows, targets=targets.astype(np.float32))

    unsure = np.flatnonzero(targets.max(axis=1) > UNSURE_ABOVE)
    texts, sources = variants_of(rows.texts, unsure, most_variants, seed)
    say(f"The teacher scores {len(texts):,} more, made by changing words.")
    # A variant counts as a copy of its source: for splits, and for which words are common enough to store.
    variants = replace(rows.take(sources), texts=texts, targets=outputs_of(texts))
    vectors = next(iter(teacher.folds[0].resources.vectors.values()), None)
    taken_over = Teacher(teacher.recipe, vectors, teacher.trained_on, teacher.thresholds, validation_outputs)
    rows = Dataset.concatenate([rows, variants])
    return replace(data, train=rows, validation=validation, teacher=taken_over)


def _labelled_to_hold_out(rows: Dataset, unseen: np.ndarray) -> np.ndarray:
    """Those labelled rows that the teacher has not seen, up to half of all; none if they are too few."""
    chosen = np.sort(np.random.default_rng(0).permutation(unseen)[: min(MOST_HELD_OUT, len(rows) // 2)])
    sizes = np.bincount(rows.strata[chosen], minlength=2)
    return chosen if sizes.sum() - sizes.max() >= FEWEST_HELD_OUT else chosen[:0]


def _outputs(teacher: Model, key: str, runner: Runner, texts: list[str]) -> np.ndarray:
    """The teacher's probabilities, as targets."""
    code, parts = code_key("inference", "learners", "text"), [np.zeros((0, len(teacher.labels)))]
    for start in tracked(range(0, len(texts), CHUNK_ROWS), "teacher"):
        chunk = texts[start : start + CHUNK_ROWS]
        score = partial(teacher.probabilities, chunk)
        with using(silent, True):
            parts.append(runner.cache.get_or_compute(digest(code, key, chunk), np.ndarray, score))
    return teacher.labels.as_outputs(np.vstack(parts)).astype(np.float32)
