"""A model of questions to and from its folder. Every entry is written out: docs/saved-model.md lists them."""

from functools import cache
from pathlib import Path
from typing import Any

from insincere.ensemble.blend import Blend
from insincere.ensemble.calibration import Calibration
from insincere.ensemble.gate import Gate
from insincere.inference.drift import Usual
from insincere.inference.model import FoldModel, Model, TextFilter
from insincere.inference.preprocessing import Preprocessor
from insincere.learners import Predictor, Resources, classes_of, kind_of
from insincere.storage.model_folder import Files, ModelFolder, save_folder, within
from insincere.tables.label_schema import LabelSchema
from insincere.tables.labels import BinaryLabel
from insincere.tables.reader import Remembered
from insincere.text.repair import Speller
from insincere.text.tags import Tagger
from insincere.vectors.word_vectors import WordVectors

Entry = dict[str, Any]

TASK = "questions"


def save_model(model: Model, folder: Path) -> None:
    save_folder(folder, *model_contents(model))


def load_model(path: Path) -> Model:
    """Open a saved model of any released format, or the model of a run's folder."""
    folder = ModelFolder.open(path, TASK)
    with folder.reading():
        if folder.format == 1:
            from insincere.inference.format_1 import migrated

            return migrated(folder.format_1_contents(), _checked(folder.manifest["threshold"]))
        return _read_model(folder)


def store_thresholds(path: Path, thresholds: list[float]) -> None:
    folder = ModelFolder.open(path, TASK)
    if folder.format == 1:
        folder.update(threshold=thresholds[0])
    else:
        pairs = zip(folder.manifest["outputs"], thresholds, strict=True)
        folder.update(outputs=[output | {"threshold": threshold} for output, threshold in pairs])


def model_contents(model: Model) -> tuple[Entry, Files]:
    """The entries of `model.json`, and the other files."""
    files: Files = {}
    vector_folders: dict[WordVectors, str] = {}

    def member_entry(name: str, predictor: Predictor, suffix: str) -> Entry:
        files.update(within(folder := f"members/{name}{suffix}", predictor.to_files()))
        return {"name": name, "kind": kind_of(predictor), "folder": folder}

    def fold_entry(fold: FoldModel, suffix: str) -> Entry:
        for name, vectors in fold.resources.vectors.items():
            if vectors not in vector_folders:  # names and folds may share a set
                vector_folders[vectors] = f"vectors/{name}{suffix}"
                files.update(within(vector_folders[vectors], vectors.to_files()))
        gate = fold.gate
        return {
            "vectors": {name: vector_folders[vectors] for name, vectors in fold.resources.vectors.items()},
            "gate": gate
            and member_entry("gate", gate.predictor, suffix) | {"cut": gate.cut, "vectors": gate.vectors},
            "members": [member_entry(name, predictor, suffix) for name, predictor in fold.members.items()],
        }

    if tagger := model.folds[0].resources.tagger:
        files.update(within("tagger", tagger.to_files()))
    if model.trained_on:
        files["training/hashes.npy"] = model.trained_on.hashes
    preprocessor = model.preprocessor
    if preprocessor.speller:
        files.update(within("speller", preprocessor.speller.to_files()))
    manifest = {
        "task": TASK,
        "recipe": model.recipe,
        "columns": {"text": model.columns.text_column, "id": model.columns.id_column},
        "preprocessing": {
            "length": preprocessor.length,
            "window": preprocessor.window,
            "scores_empty": preprocessor.scores_empty,
            "repairs": preprocessor.speller is not None,
        },
        "class_type": model.labels.class_type,
        "outputs": list(map(_output_entry, model.labels.labels, model.blends, model.thresholds)),
        "scores": model.scores,
        "usual": model.usual and {"unknown_words": model.usual.unknown_words, "flagged": model.usual.flagged},
        "folds": [
            fold_entry(fold, f"-fold{number}" if model.folds[1:] else "")
            for number, fold in enumerate(model.folds, 1)
        ],
        "training_hash_bits": model.trained_on and model.trained_on.bits,
    }
    return manifest, files


def _read_model(folder: ModelFolder) -> Model:
    tagger = Tagger.from_files(files) if (files := folder.files("tagger")) else None
    vectors_in = cache(lambda subfolder: WordVectors.from_files(folder.files(subfolder)))

    def predictor(entry: Entry) -> Predictor:
        return classes_of(entry["kind"])[1].from_files(folder.files(entry["folder"]))

    def fold(entry: Entry) -> FoldModel:
        gate = entry["gate"]
        return FoldModel(
            gate and Gate(predictor(gate), float(gate["cut"]), gate["vectors"]),
            {member["name"]: predictor(member) for member in entry["members"]},
            Resources({name: vectors_in(place) for name, place in entry["vectors"].items()}, tagger),
        )

    manifest = folder.manifest
    outputs, preprocessing, usual = manifest["outputs"], manifest["preprocessing"], manifest["usual"]
    speller = Speller.from_files(folder.files("speller")) if preprocessing["repairs"] else None
    bits = manifest["training_hash_bits"]
    return Model(
        manifest["recipe"],
        LabelSchema(labels=tuple(map(_label, outputs)), class_type=manifest["class_type"]),
        Remembered(text_column=manifest["columns"]["text"], id_column=manifest["columns"]["id"]),
        Preprocessor(
            preprocessing["length"], preprocessing["window"], preprocessing["scores_empty"], speller
        ),
        [fold(entry) for entry in manifest["folds"]],
        list(map(_blend, outputs)),
        [_checked(output["threshold"]) for output in outputs],
        bits and TextFilter(bits, folder.files("training")["hashes.npy"]),
        manifest["scores"],
        usual and Usual(usual["unknown_words"], usual["flagged"]),
    )


def _output_entry(label: BinaryLabel, blend: Blend, threshold: float) -> Entry:
    return {
        "column": label.column,
        "negative": label.negative,
        "positive": label.positive,
        "dtype": label.dtype,
        "rest": label.rest,
        "assumed": label.assumed,
        "threshold": threshold,
        "weights": blend.weights,
        "on_logits": blend.on_logits,
        "calibration": [blend.calibration.slope, blend.calibration.shift],
        "gate_calibration": [blend.gate_calibration.slope, blend.gate_calibration.shift],
    }


def _label(output: Entry) -> BinaryLabel:
    return BinaryLabel(
        column=output["column"],
        negative=output["negative"],
        positive=output["positive"],
        dtype=output["dtype"],
        rest=output["rest"],
        assumed=output["assumed"],
    )


def _blend(output: Entry) -> Blend:
    calibration = Calibration(*output["calibration"])
    gate_calibration = Calibration(*output["gate_calibration"])
    return Blend(output["weights"], calibration, gate_calibration, output["on_logits"])


def _checked(threshold: object) -> float:
    """People edit this one by hand."""
    if not isinstance(threshold, float) or not 0 < threshold < 1:
        raise ValueError("its threshold is no number between 0 and 1")
    return threshold
