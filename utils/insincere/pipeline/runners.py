"""Where jobs run: in this process, or on Ray."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from insincere import workers

T = TypeVar("T")
Result = TypeVar("Result", covariant=True)


class Work(Protocol[Result]):
    """A pure job, whose result is a dataclass that can be packed."""

    def run(self) -> Result: ...


class Runner:
    """Runs jobs in this process."""

    slots = workers.WORKERS

    def run(self, job: Work[T]) -> T:
        return job.run()

    @contextmanager
    def started(self, tasks: Sequence[Callable[[], Any]]) -> Iterator[list[Future[Any]]]:
        """Start tasks that each run a job. One thread a job keeps sums in one order on any machine."""
        with threadpool_limits(1, "blas"), workers.started(tasks, self.slots) as futures:
            yield futures
