"""A recipe's TOML file, with what it extends filled in."""

import tomllib
from pathlib import Path
from typing import Any

from insincere.errors import InputError, listed, quoted


def built_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_recipe(name_or_path: str, named: dict[str, Path]) -> dict[str, Any]:
    path = named.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise InputError(f"recipe is {quoted(path)}; expected {listed(named)} or a TOML file.")
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    if (parent := values.pop("extends", None)) is None:
        return values
    if str(parent) not in named:
        raise InputError(f"{path}: extends is {quoted(parent)}; expected {listed(named)}.")
    merged = read_recipe(parent, named)
    for key, value in values.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_tables else value
    if isinstance(merged["members"], list) and isinstance(merged.get("extra_members"), list):
        merged["members"] += merged.pop("extra_members")
    return merged
