"""Run independent tasks side by side."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from insincere.progress import cancelled, using

T = TypeVar("T")

# One small network cannot keep even two cores busy, and none while Python compiles it.
WORKERS = 2


@contextmanager
def started(tasks: Sequence[Callable[[], T]], workers: int = WORKERS) -> Iterator[list[Future[T]]]:
    """Start the tasks in order. Leaving the block, as Ctrl-C does, stops them at their next step."""
    stop = threading.Event()
    pool = ThreadPoolExecutor(workers)
    try:
        with using(cancelled, stop):
            futures = [pool.submit(copy_context().run, task) for task in tasks]
        yield futures
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
