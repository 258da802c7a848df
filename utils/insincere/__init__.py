"""Learn to spot insincere questions."""

from importlib import import_module
from typing import TYPE_CHECKING

from insincere.errors import InputError

if TYPE_CHECKING:
    from insincere.estimator import Classifier, load
    from insincere.run import Run
    from insincere.settings import Settings

__version__ = "0.1.0"
__all__ = ["Classifier", "InputError", "Run", "Settings", "load"]

_HOMES = {"Classifier": "estimator", "load": "estimator", "Run": "run", "Settings": "settings"}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'insincere' has no attribute {name!r}")
    return getattr(import_module(f"insincere.{_HOMES[name]}"), name)
