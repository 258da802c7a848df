"""Dataclasses of plain values and arrays, to and from safetensors bytes. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import ConfigDict, TypeAdapter

T = TypeVar("T")

ARRAY = "$array"
DAMAGE = (ValueError, KeyError, TypeError, RecursionError, safetensors.SafetensorError)


def pack(value: Any) -> bytes:
    return safetensors.numpy.save(_arrays(value))


def unpack(kind: type[T], packed: bytes) -> T:
    """Raises one of DAMAGE unless the bytes hold a `kind`."""
    return _value(kind, safetensors.numpy.load(packed))


def write(path: Path, value: Any) -> None:
    """As `pack`, without holding the bytes."""
    try:
        safetensors.numpy.save_file(_arrays(value), path)
    except safetensors.SafetensorError as error:  # its word for a full disk
        raise OSError(str(error)) from error


def read(kind: type[T], path: Path) -> T:
    return _value(kind, safetensors.numpy.load_file(path))


def _arrays(value: Any) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(array)
        return {ARRAY: name}

    outline = json.dumps(_adapter(type(value)).dump_python([value])[0], default=set_aside)
    return {**arrays, "outline": np.frombuffer(outline.encode(), np.uint8)}


def _value(kind: type[T], arrays: dict[str, np.ndarray]) -> T:
    outline = json.loads(
        arrays["outline"].tobytes(),
        object_hook=lambda node: arrays[node[ARRAY]] if ARRAY in node else node,
    )
    return _adapter(kind).validate_python([outline])[0]


def _adapter(kind: Any) -> TypeAdapter:
    # pydantic takes a configuration for a list of dataclasses, but not for a bare one.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))
