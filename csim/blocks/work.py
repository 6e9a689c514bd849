"""The threads, progress bars and memory budget of one call."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from time import monotonic
from typing import TypeVar

import joblib
import numpy as np
from tqdm import tqdm

from csim import _core
from csim.support.parameters import invalid_parameter

Item = TypeVar("Item")

# Shorter work ends before a second thread has woken up.
_PARALLEL_NANOSECONDS = 2e5


@dataclass(frozen=True)
class Work:
    """The `n_jobs`, `verbose` and `max_memory` that a computation runs under."""

    n_jobs: int | None = None
    verbose: bool = False
    # What is left of `max_memory`.
    max_bytes: float = np.inf

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise invalid_parameter("n_jobs", self.n_jobs, "None", "an integer other than 0")
        if not isinstance(self.verbose, Integral | np.bool_):
            raise invalid_parameter("verbose", self.verbose, "True", "False")

    def quietly(self) -> "Work":
        return Work(self.n_jobs, False, self.max_bytes) if self.verbose else self

    def threads(self, nanoseconds: float = np.inf) -> int:
        """Return the threads for work of this length. The limits can change between calls."""
        if nanoseconds < _PARALLEL_NANOSECONDS or self.n_jobs == 1 or not _core.has_openmp():
            return 1
        affinity = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        cores = _usable_cores(len(affinity), os.environ.get("LOKY_MAX_CPU_COUNT"), int(monotonic()))
        if self.n_jobs is not None and self.n_jobs > 0:
            return min(int(self.n_jobs), cores)
        spare = 0 if self.n_jobs is None else -1 - int(self.n_jobs)
        return max(1, min(_core.max_threads(), cores) - spare)

    def processes(self) -> int:
        """Return the processes for Python code: one, unless `n_jobs` is given."""
        if self.n_jobs is None:
            return 1
        # n_jobs can come from a file, and each process costs memory.
        return min(int(joblib.effective_n_jobs(self.n_jobs)), 2 * int(joblib.cpu_count()))

    def run(self, nanoseconds: float) -> _core.Run:
        return _core.Run(self.threads(nanoseconds))

    @contextmanager
    def progress(self, label: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
        """Yield a function that takes the amount done so far."""
        if not self.verbose:
            yield lambda _done: None
            return
        with tqdm(desc=label, total=total, unit=unit, unit_scale=total >= 10_000) as bar:
            yield lambda done: bar.update(done - bar.n)

    def each(self, items: Collection[Item], label: str, unit: str) -> Iterator[Item]:
        """Yield the items, under a progress bar."""
        with self.progress(label, len(items), unit) as report:
            for done, item in enumerate(items, 1):
                yield item
                report(done)


@lru_cache(1)
def _usable_cores(*_cache_key: object) -> int:
    """Count the cores. Reading the cgroup's quota is slow, so the count is cached for a second."""
    return int(joblib.cpu_count())
