"""Seconds and peak memory, stage by stage."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import wraps
from typing import Any, TypeVar, cast

import psutil

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass
class Cost:
    seconds: float = 0
    peak_megabytes: int = 0


@dataclass
class Meter:
    costs: dict[str, Cost] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return sum(cost.seconds for cost in self.costs.values())

    def record(self) -> dict[str, Any]:
        stages = {name: asdict(cost) for name, cost in self.costs.items()}
        return {"seconds": round(self.seconds, 1), "stages": stages}

    @contextmanager
    def measuring(self, stage: str) -> Iterator[None]:
        """A stage that runs inside another is not counted twice."""
        cost, done = Cost(), threading.Event()
        watcher = threading.Thread(target=_watch_memory, args=(cost, done), daemon=True)
        watcher.start()
        started = time.monotonic() - self.seconds
        try:
            yield
        finally:
            done.set()
            watcher.join()
        cost.seconds = round(max(0, time.monotonic() - self.seconds - started), 2)
        self.costs[stage] = cost


def stage(name: str) -> Callable[[Method], Method]:
    """Make a method run once, under its object's meter, and give the same result ever after."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def once(self: Any) -> Any:
            if name not in self.results:
                with self.meter.measuring(name):
                    self.results[name] = method(self)
            return self.results[name]

        return cast(Method, once)

    return decorate


def _watch_memory(cost: Cost, done: threading.Event) -> None:
    process = psutil.Process()
    while not done.is_set() or not cost.peak_megabytes:
        cost.peak_megabytes = max(cost.peak_megabytes, process.memory_info().rss >> 20)
        done.wait(0.05)
