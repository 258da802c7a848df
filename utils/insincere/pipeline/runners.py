"""Run jobs in this process, and keep what each gives."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from typing import Any, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from insincere import workers
from insincere.progress import check_time, say
from insincere.storage.store import Store


class Timed(Protocol):
    """A job's result: a dataclass that can be packed."""

    seconds: float


T = TypeVar("T", bound=Timed)
Result = TypeVar("Result", bound=Timed, covariant=True)


class Work(Protocol[Result]):
    """A pure job: it reads no file, so it can run anywhere."""

    @property
    def alone(self) -> bool:
        """Whether it keeps every core busy by itself."""

    def run(self) -> Result: ...


class Runner:
    slots = workers.WORKERS

    def run(self, job: Work[T]) -> T:
        with workers.whole_machine if job.alone else nullcontext():
            check_time()
            started, result = time.monotonic(), job.run()
        result.seconds = time.monotonic() - started
        return result

    def keep(
        self, store: Store, kind: type[T], key: str, job: Callable[[], Work[T]], name: str, done: str
    ) -> T:
        """What the job gave in an earlier run, or gives now."""
        if result := store.get(kind, key):
            say(f"Reused {name} from an earlier run.")
            return result
        check_time()
        result = self.run(job())
        store.put(key, result)
        say(f"{done} in {result.seconds:.0f} s.")
        return result

    @contextmanager
    def started(self, tasks: Sequence[Callable[[], Any]]) -> Iterator[list[Future[Any]]]:
        """Start tasks that each run a job. One thread a job keeps sums in one order on any machine."""
        with threadpool_limits(1, "blas"), workers.started(tasks, self.slots) as futures:
            yield futures

    def results(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        with self.started(tasks) as futures:
            return [future.result() for future in futures]
