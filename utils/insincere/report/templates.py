"""The page templates. Everything that goes into them is escaped."""

import base64
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
FILTERS: dict[str, Callable[..., str]] = {
    "number": "{:,}".format,
    "percent": lambda share, digits=0: f"{share:.{digits}%}",
    "fixed": lambda value, sign="": "" if value is None else f"{value:{sign}.3f}",
    "base64": lambda content: base64.b64encode(content).decode(),
}
TEMPLATES.filters.update(FILTERS)
