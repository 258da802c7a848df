"""Find the tables of an input folder, in a plain layout or any of Kaggle's."""

from pathlib import Path

from insincere.errors import InputError, listed
from insincere.storage.archives import PACKED_SUFFIXES
from insincere.tables.formats import SUFFIXES

COMPETITION = "quora-insincere-questions-classification"


def data_folder(root: Path) -> Path:
    """`root` or the folder beneath it that holds the training table."""
    for pattern in (".", COMPETITION, f"competitions/{COMPETITION}", "*", "competitions/*"):
        folders = sorted(root.glob(pattern)) if "*" in pattern else [root / pattern]
        found = [folder for folder in folders if folder.is_dir() and find_table(folder, "train")]
        if len(found) > 1:
            names = listed(folder.name for folder in found)
            raise InputError(f"{root} has a training table in each of {names}; name one folder.")
        if found:
            return found[0]
    raise InputError(f"{root} holds no train.csv; add one, or name your labelled table itself.")


def find_table(folder: Path, stem: str) -> Path | None:
    """`stem`.csv, or the same name in another format or letter case."""
    names = {f"{stem}{kind}{packed}" for kind in SUFFIXES for packed in ("", *PACKED_SUFFIXES)}
    found = sorted(path for path in folder.iterdir() if path.name.lower() in {*names, f"{stem}.zip"})
    # An archive beside what was unpacked from it is the same table.
    found = [path for path in found if path.with_suffix("") not in found]
    found = [path for path in found if path.suffix.lower() != ".zip"] or found
    if len(found) > 1:
        raise InputError(f"{folder} holds {listed(path.name for path in found)}; keep one of them.")
    return found[0] if found else None
