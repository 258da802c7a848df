"""Run jobs, here or on Ray, within a time budget, and cache what each gives."""

import ctypes
import gc
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from threadpoolctl import threadpool_limits

from insincere import workers
from insincere.progress import OutOfTimeError, check_time, deadline, job_title, say, using
from insincere.runs import cluster
from insincere.runs.cache import Cache
from insincere.runs.folder import CACHE
from insincere.runs.meter import Meter

T = TypeVar("T")

LONG_JOB_SECONDS = 60  # after which a second spent collecting garbage is little


@dataclass(frozen=True)
class Job(Generic[T]):
    """A pure function: it reads no file, so it can run anywhere, and `key` stands for all its inputs."""

    key: str
    kind: type[T]  # of its result
    function: Callable[[], T]
    exclusive: bool = False  # whether it keeps every core, or the GPU, busy by itself


class Runner:
    """Where and until when jobs run.

    Args:
        output_dir: The run's folder, which holds the cache. With None, nothing is cached.
        ray: "local" or a Ray cluster's address. With None, jobs run in this process, one a core.
        time_budget: Minutes from now.
    """

    def __init__(
        self, output_dir: Path | None = None, ray: str | None = None, time_budget: float | None = None
    ) -> None:
        self.deadline = _deadline(time_budget)
        self.cache, self.meter = Cache(output_dir / CACHE if output_dir else None), Meter()
        self.on_ray = bool(ray)
        self.slots = cluster.connect(ray) if ray else workers.WORKERS

    def run(self, job: Job[T], name: str = "", done: str = "") -> tuple[T, float]:
        """The job's result and the seconds that it took, now or in an earlier run.

        With a `name`, it logs "Reused NAME", or else the words `done` and the time.
        """
        kind = tuple[job.kind, float]  # type: ignore[name-defined]
        if cached := self.cache.get(job.key, kind):
            if name:
                say(f"Reused {name} from an earlier run.")
            return cached
        timed = partial(_timed, job.function, job.exclusive)
        result = cluster.run(timed, kind) if self.on_ray else timed()
        self.cache.put(job.key, kind, result)
        _release_free_memory(collect=result[1] > LONG_JOB_SECONDS)
        if name:
            say(f"{done} in {result[1]:.0f} s.")
        return result

    def run_all(self, tasks: Sequence[tuple[str, Callable[[], T]]]) -> list[T]:
        """The results of named tasks, which run side by side and each call `run`."""
        with self._started(tasks) as futures:
            return [workers.result_of(future) for future in futures]

    def run_in_budget(
        self, members: Mapping[str, Sequence[Callable[[], T]]], keep_first: bool = True
    ) -> Iterator[tuple[str, list[T]]]:
        """Yield each member's name and the results of its tasks, one for each fold.

        A member that would not end within the time budget is left out, except the first if `keep_first`.
        """

        def in_budget(task: Callable[[], T], required: bool) -> T | None:
            try:
                with using(deadline, math.inf if required else self.deadline):
                    return task()
            except OutOfTimeError:
                return None

        tasks = [
            (name, partial(in_budget, task, keep_first and not place))
            for place, (name, folds) in enumerate(members.items())
            for task in folds
        ]
        with self._started(tasks) as futures:
            pending = iter(futures)
            for name, folds in members.items():
                results = [workers.result_of(next(pending)) for _ in folds]
                if any(result is None for result in results):
                    say(f"Left out {name}: it would not end within the time budget.")
                else:
                    yield name, results

    @contextmanager
    def _started(self, tasks: Sequence[tuple[str, Callable[[], Any]]]) -> Iterator[list[Future[Any]]]:
        def titled(number: int, name: str, task: Callable[[], T]) -> T:
            with using(job_title, f"{name} ({number} of {len(tasks)})" if tasks[1:] else name):
                return task()

        numbered = [partial(titled, number, *named) for number, named in enumerate(tasks, 1)]
        # One thread a job keeps sums in one order on any machine.
        with threadpool_limits(1, "blas"), workers.started(numbered, self.slots) as futures:
            yield futures


def _timed(function: Callable[[], T], exclusive: bool) -> tuple[T, float]:
    with workers.machine_lock if exclusive else nullcontext():
        check_time()
        started = time.monotonic()
        return function(), time.monotonic() - started


def _release_free_memory(collect: bool) -> None:
    """glibc keeps what a thread has freed for that thread, and the next job may run on another."""
    if collect:
        gc.collect()  # a Keras model is a reference cycle
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def _deadline(minutes: float | None) -> float:
    """When training must end, so that there is time left to write the results."""
    if minutes is None:
        return math.inf
    seconds = 60 * minutes
    return time.monotonic() + seconds - min(seconds / 3, 20 + seconds / 25)
