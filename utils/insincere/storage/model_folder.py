"""The folder of a saved model, for either task: `model.json`, and the files that it lists.

Each file has its digest in its name, so replacing `model.json` is the one step that switches from
an old model to a new one. docs/saved-model.md describes the format.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np
import safetensors.numpy

import insincere
from insincere.errors import InputError, quoted
from insincere.storage import packing
from insincere.storage.files import atomic_write, flush, install_file, scratch_in

# By name. The suffix tells the value: JSON for .json, an array for .npy, arrays by name for
# .safetensors, and otherwise bytes.
Files = dict[str, Any]

FORMAT = 2
MANIFEST = "model.json"
FILE_NAME = re.compile(r"([\w-]+/)*[\w-]+\.\w+")
SHA256 = re.compile("[0-9a-f]{64}")


@dataclass(frozen=True)
class ModelFolder:
    """A saved model that has been opened, of any format up to today's."""

    path: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, path: Path, task: str | None = None) -> Self:
        """Open a model's folder, or the model of a run's folder, and refuse one for another `task`."""
        path = next((one for one in (path, path / "model") if (one / MANIFEST).exists()), path)
        if not (path / MANIFEST).exists():
            raise InputError(f"{path} is not a saved model: it has no {MANIFEST}.")
        with _damage_explained(path):
            folder = cls(path, json.loads(_inside(path, MANIFEST).read_bytes()))
            version = folder.manifest["format"]
            if isinstance(version, int) and version > FORMAT:
                raise InputError(
                    f"{path} was saved in the newer format {version}, and this release reads up to "
                    f"format {FORMAT}; upgrade insincere."
                )
            if version not in (1, FORMAT):
                raise ValueError(f"its format is {quoted(version)}")
            folder.stored_names()
        if task and (found := folder.manifest.get("task", "questions")) != task:
            commands = "`insincere pronouns`" if found == "pronouns" else "`insincere` without `pronouns`"
            raise InputError(f"The model in {path} is for {found}; use it with {commands}.")
        return folder

    @property
    def format(self) -> int:
        return self.manifest["format"]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Within this block, contents that make no sense are reported as damage."""
        with _damage_explained(self.path):
            yield

    def files(self, subfolder: str) -> Files:
        """The checked contents of the files in a subfolder, by their names within it."""
        names = map(PurePosixPath, self._digests)
        return {name.name: self._read(str(name)) for name in names if str(name.parent) == subfolder}

    def format_1_contents(self) -> dict[str, Any]:
        """The one nested value, of JSON and arrays, in which format 1 held a model."""
        return packing.with_arrays(self._read("arrays.safetensors"))

    def stored_names(self) -> list[str]:
        return [_stored_name(name, sha256) for name, sha256 in self._digests.items()]

    def update(self, **changes: Any) -> None:
        """Change entries of `model.json`."""
        with atomic_write(self.path / MANIFEST) as draft:
            _write_json(draft, self.manifest | changes)

    @property
    def _digests(self) -> dict[str, str]:
        return {"arrays.safetensors": self.manifest["sha256"]} if self.format == 1 else self.manifest["files"]

    def _read(self, name: str) -> Any:
        path = _inside(self.path, _stored_name(name, self._digests[name]))
        if sha256_of(path) != self._digests[name]:
            raise ValueError(f"{path.name} was changed or cut short")
        if path.suffix == ".npy":  # mapped, so that only the rows in use take memory
            return np.asarray(np.lib.format.open_memmap(path, "r"))
        if path.suffix == ".safetensors":
            return safetensors.numpy.load_file(path)
        return json.loads(path.read_bytes()) if path.suffix == ".json" else path.read_bytes()


def within(subfolder: str, files: Files) -> Files:
    return {f"{subfolder}/{name}": content for name, content in files.items()}


def save_folder(path: Path, manifest: Mapping[str, Any], files: Files) -> None:
    """Write a model to `path`. One that is there already stays whole until the new one is."""
    with scratch_in(path.resolve().parent) as scratch:
        write_folder(scratch / "model", manifest, files)
        install_folder(scratch / "model", path)


def write_folder(draft: Path, manifest: Mapping[str, Any], files: Files) -> None:
    """Write a model into a new folder. `manifest` has its task, and all that is no file."""
    digests = {}
    for name, content in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        _write(draft / name, content)
        flush(draft / name)
        digests[name] = sha256_of(draft / name)
        (draft / name).rename(draft / _stored_name(name, digests[name]))
    opening = {"format": FORMAT, "insincere": insincere.__version__}
    _write_json(draft / MANIFEST, {**opening, **manifest, "files": digests})
    flush(draft / MANIFEST)


def install_folder(draft: Path, path: Path) -> None:
    """Move a drafted model to `path`. Of what is there, only the old model's files are removed."""
    if not path.exists():
        draft.rename(path)
        return
    old = ModelFolder.open(path).stored_names() if (path / MANIFEST).exists() else []
    new = ModelFolder.open(draft).stored_names()
    for name in *new, MANIFEST:
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        is_there = name in old and (path / name).is_file()
        if not is_there or sha256_of(path / name) != sha256_of(draft / name):
            install_file(draft / name, path / name)
    for name in set(old) - set(new):
        with suppress(OSError, ValueError):  # Windows keeps a file that a loaded model has mapped
            _inside(path, name).unlink()
            (path / name).parent.rmdir()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stored_name(name: str, sha256: str) -> str:
    if not FILE_NAME.fullmatch(name) or not SHA256.fullmatch(sha256):
        raise ValueError(f"{MANIFEST} lists {quoted(name)} with a wrong name or sha256")
    stem, suffix = name.split(".")
    return f"{stem}-{sha256[:16]}.{suffix}"


def _write(path: Path, content: Any) -> None:
    if path.suffix == ".npy":
        np.save(path, content, allow_pickle=False)
    elif path.suffix == ".safetensors":
        path.write_bytes(safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in content.items()}))
    else:
        path.write_bytes(json.dumps(content).encode() if path.suffix == ".json" else content)


def _write_json(path: Path, values: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=2) + "\n", "utf-8")


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{name} is a link that leads out of the folder")
    if not path.is_file():
        raise ValueError(f"{name} is missing")
    return path


@contextmanager
def _damage_explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*packing.DAMAGE, AttributeError, IndexError) as error:
        cause = str(error) if type(error) is ValueError else "its files hold no model"
        raise InputError(f"The model in {folder} is damaged: {cause}.") from error
