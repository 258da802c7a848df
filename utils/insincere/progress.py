"""Tell the user how work is going, and stop work that would end too late."""

import math
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO, TypeVar

from tqdm import tqdm

T = TypeVar("T")

warnings.filterwarnings("ignore", "IProgress not found")  # other libraries' bars do well without widgets

SECONDS_BETWEEN_LOG_LINES = 60
SECONDS_TO_JUDGE_PACE = 5

silent: ContextVar[bool] = ContextVar("silent", default=False)
deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)  # on time.monotonic()
cancelled: ContextVar[tuple[threading.Event, ...]] = ContextVar("cancelled", default=())


class OutOfTimeError(Exception):
    """The work in hand would pass its deadline, or is no longer wanted."""


@contextmanager
def using(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def say(message: str) -> None:
    if not silent.get():
        tqdm.write(f"{message}\n", file=_stream(), end="")


def check_time(seconds_needed: float = 0) -> None:
    if time.monotonic() + seconds_needed > deadline.get() or any(stop.is_set() for stop in cancelled.get()):
        raise OutOfTimeError


def tracked(steps: Sequence[T], label: str) -> Iterator[T]:
    """Yield each step under a progress bar, or with a plain line now and then in a log."""
    started = logged = time.monotonic()
    with _bar(len(steps), label) as bar:
        for done, step in enumerate(steps):
            now = time.monotonic()
            if done <= 1:
                started = now  # the first step also compiles, so it says little of the pace
            judged = now - started > SECONDS_TO_JUDGE_PACE
            left = (now - started) / (done - 1) * (len(steps) - done) if judged else 0
            check_time(left)
            if bar.disable and judged and now - logged > SECONDS_BETWEEN_LOG_LINES:
                logged = now
                say(f"{label}: {done / len(steps):.0%}, {tqdm.format_interval(left)} left")
            yield step
            bar.update()


def _kernel() -> Any:
    shell = sys.modules["IPython"].get_ipython() if "ipykernel" in sys.modules else None
    return getattr(shell, "kernel", None)


def _stream() -> TextIO:
    # Jupyter paints standard error red; elsewhere standard output is kept for results.
    return sys.stdout if _kernel() else sys.stderr


def _watched() -> bool:
    """On a terminal or in a live notebook. One that papermill runs is a log, and takes no input."""
    if kernel := _kernel():
        return kernel.get_parent().get("content", {}).get("allow_stdin", True)
    return sys.stderr.isatty()


def _bar(total: int, label: str) -> tqdm:
    return tqdm(
        total=total,
        desc=label,
        file=_stream(),
        disable=silent.get() or not _watched(),
        position=0,  # jobs side by side take turns on one line: Jupyter cannot move the cursor up
        leave=False,
        delay=1,
        mininterval=1,
        bar_format="{desc:<28}{percentage:3.0f}% {bar:30} {remaining} left",
    )
