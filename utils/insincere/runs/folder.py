"""The run folder. New results replace old ones only when whole, and nothing that a user made is lost."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from insincere.errors import InputError
from insincere.progress import say
from insincere.runs.cache import folder_lock
from insincere.runs.provenance import versions
from insincere.storage.files import atomic_write, install_file, scratch_in, unused_path
from insincere.storage.model_folder import MANIFEST, install_folder, sha256_of
from insincere.tables.writing import Column, write_csv

FORMAT = 2
CACHE, RECORD = ".insincere", "run.json"
# The record comes last: a folder whose record is new holds nothing old.
RESULTS = (
    "model",
    "probabilities.csv",
    "validation.csv",
    "mistakes.csv",
    "submission.csv",
    "report.html",
    RECORD,
)


class RunFolder:
    """Refuses at once a folder in which a result would replace one of `inputs`, or a user's own file."""

    def __init__(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        self.path = path
        self._journal = path / CACHE / "digests.json"  # covers results that no record lists yet
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; expected a folder for the results.")
        for source in inputs:
            if source.resolve() in [(path / name).resolve() for name in RESULTS]:
                raise InputError(f"{source} is an input, and would be overwritten; choose another --out.")
        with folder_lock(path / CACHE):
            self._refuse_foreign_files()

    @property
    def finished(self) -> bool:
        return (self.path / RECORD).exists()

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yield a folder for drafts. When all are written, they take the old results' places."""
        with folder_lock(self.path / CACHE), scratch_in(self.path / CACHE) as drafts:
            yield drafts
            new = _digests(drafts)
            self._refuse_foreign_files()
            self._set_aside_old_results(new)
            known = {name: sorted({*self._written().get(name, []), new.get(name, "")}) for name in new}
            with atomic_write(self._journal) as draft:
                draft.write_text(json.dumps(self._written() | known))
            for name in new:
                if name == "model":
                    install_folder(drafts / name, self.path / name)
                else:
                    install_file(drafts / name, self.path / name)
            if RECORD in new:
                with atomic_write(self._journal) as draft:
                    draft.write_text(json.dumps({name: [sha256] for name, sha256 in new.items()}))
                say(f"Wrote {', '.join(new)} to {self.path.resolve()}.")

    def _written(self) -> dict[str, list[str]]:
        """For each result that a run wrote here, the digests that it may have if nobody changed it."""
        written: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = read_record(self.path)
            written = {name: [record.get("digests", {}).get(name, "")] for name in record["results"]}
            written[RECORD] = [sha256_of(self.path / RECORD)]
        with suppress(OSError, ValueError):  # a copy may lack hidden files
            written |= json.loads(self._journal.read_text())
        return written

    def _refuse_foreign_files(self) -> None:
        # Format 1 had no mistakes.csv, and listed an unfinished run's results here.
        known = set(self._written())
        with suppress(OSError, ValueError):
            known |= set(json.loads((self.path / CACHE / "written.json").read_text()))
        if foreign := [name for name in RESULTS if (self.path / name).exists() and name not in known]:
            raise InputError(
                f"{self.path / foreign[0]} was not written by a run, and would be overwritten; "
                "move it or choose another --out."
            )

    def _set_aside_old_results(self, new: dict[str, str]) -> None:
        """Those of an earlier format, those that were edited, and those that a finished run lacks."""
        written, old = self._written(), _digests(self.path)
        if self._is_of_earlier_format():
            earlier = unused_path(self.path, "earlier", "")
            earlier.mkdir()
            for name in old:
                (self.path / name).rename(earlier / name)
            say(f"Moved the results of an earlier release to {earlier}.")
            return
        for name, sha256 in old.items():
            edited, path = sha256 not in written.get(name, []), self.path / name
            if (name in new and edited) or (name not in new and RECORD in new):
                if name == "mistakes.csv" and not edited:  # its texts must not outlive --hide-text
                    path.unlink()
                    continue
                kept = path.rename(unused_path(self.path, f"{path.stem}.earlier", path.suffix))
                say(f"Kept {'the changed' if edited else 'the last'} {name} as {kept.name}.")

    def _is_of_earlier_format(self) -> bool:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return read_record(self.path)["format"] < FORMAT
        return False


def write_tables(drafts: Path, tables: Mapping[str, Mapping[str, Column]]) -> None:
    """Draft a CSV file of each name."""
    for name, columns in tables.items():
        if escaped := write_csv(drafts / name, columns):
            say(f"Escaped {escaped:,} cells of {name} that a spreadsheet could run, with ' in front.")


def write_record(drafts: Path, entries: dict[str, Any]) -> None:
    """Draft `run.json`, after every other result."""
    digests = _digests(drafts)
    record = {"format": FORMAT, "versions": versions(), **entries}
    record |= {"results": [*digests, RECORD], "digests": digests}
    (drafts / RECORD).write_text(json.dumps(record, indent=2) + "\n", "utf-8")


def read_record(folder: Path) -> dict[str, Any]:
    return json.loads((folder / RECORD).read_text("utf-8"))


def _digests(folder: Path) -> dict[str, str]:
    """Of the results in a folder. A model's manifest stands for all its files."""
    files = {name: folder / name / MANIFEST if name == "model" else folder / name for name in RESULTS}
    return {name: sha256_of(path) for name, path in files.items() if path.is_file()}
