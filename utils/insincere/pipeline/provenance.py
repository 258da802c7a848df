"""What, besides data and settings, a result depends on."""

import os
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import insincere
from insincere.storage.store import digest
from insincere.vectors.finding import Origin

LIBRARIES = """
    keras tensorflow torch transformers lightgbm hyperopt numpy scipy scikit-learn nltk gensim spacy
    en_core_web_sm en_core_web_lg
"""


@cache
def versions() -> dict[str, str]:
    found = {"insincere": insincere.__version__, "python": platform.python_version()}
    for name in LIBRARIES.split():
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found | {"backend": os.environ.get("KERAS_BACKEND", "tensorflow")}


@cache
def code_key() -> str:
    """Changes with this package's source and its libraries, so that no stale result is reused."""
    sources = sorted(Path(insincere.__file__).parent.rglob("*.py"))
    return digest(versions(), *(path.read_bytes() for path in sources))


def stamp(origin: Origin) -> object:
    """Tells one vector file from another without reading its gigabytes."""
    if isinstance(origin, str):
        return origin
    status = origin.path.stat()
    return str(origin.path.resolve()), origin.member, status.st_size, status.st_mtime_ns, status.st_ctime_ns
