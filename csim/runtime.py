"""How the work runs: threads, progress bars, vector instructions and memory."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from time import monotonic
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from csim import _core
from csim.parameters import refuse

__version__ = "0.1.0"

# Shorter work ends before a second thread has woken up.
_PARALLEL_NANOSECONDS = 2e5
_SMALL_BYTES = 2**28


@dataclass(frozen=True)
class Work:
    """One call's wishes about threads, progress bars and memory."""

    n_jobs: int | None = None
    verbose: bool = False
    # What is left of `max_memory`.
    max_bytes: float = np.inf

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise refuse("n_jobs", self.n_jobs, "None", "an integer other than 0")
        if not isinstance(self.verbose, Integral | np.bool_):
            raise refuse("verbose", self.verbose, "True", "False")

    def quietly(self) -> "Work":
        return Work(self.n_jobs, False, self.max_bytes) if self.verbose else self

    def threads(self, nanoseconds: float = np.inf) -> int:
        """Worked out at each call, because affinity and threadpoolctl's limits can change."""
        if nanoseconds < _PARALLEL_NANOSECONDS or self.n_jobs == 1 or not _core.has_openmp():
            return 1
        affinity = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        cores = _usable_cores(len(affinity), os.environ.get("LOKY_MAX_CPU_COUNT"), int(monotonic()))
        if self.n_jobs is not None and self.n_jobs > 0:
            return min(int(self.n_jobs), cores)
        spare = 0 if self.n_jobs is None else -1 - int(self.n_jobs)
        return max(1, min(_core.max_threads(), cores) - spare)

    def processes(self) -> int:
        """For Python code, which goes to other processes only on request."""
        if self.n_jobs is None:
            return 1
        # n_jobs can come from a file, and each process costs memory.
        return min(int(joblib.effective_n_jobs(self.n_jobs)), 2 * int(joblib.cpu_count()))

    def run(self, nanoseconds: float) -> _core.Run:
        return _core.Run(self.threads(nanoseconds))

    @contextmanager
    def progress(self, label: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
        """Gives a function that takes the amount done so far."""
        if not self.verbose:
            yield lambda _done: None
            return
        with tqdm(desc=label, total=total, unit=unit, unit_scale=total >= 10_000) as bar:
            yield lambda done: bar.update(done - bar.n)


@lru_cache(1)
def _usable_cores(*_what_it_depends_on: object) -> int:
    """Reading the cgroup's quota takes longer than a small call, so it serves for a second."""
    return int(joblib.cpu_count())


def allocate(rows: int, cols: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    advice = "Use fewer landmarks, fewer samples at a time, or float32."
    require_memory(rows, cols, dtype.itemsize, advice)
    return np.empty((rows, cols), dtype)


def require_memory(rows: int, cols: int, cell_bytes: int, advice: str) -> None:
    """Refuses at once what the system would grant, and later kill the process for."""
    size = rows * cols * cell_bytes
    if size > _SMALL_BYTES and size > (limit := _memory_limit()):
        raise MemoryError(
            f"Holding {rows} x {cols} values takes {size / 1e9:.1f} GB, and this process can "
            f"have {limit / 1e9:.1f} GB. {advice}"
        )


def _memory_limit() -> int:
    limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit


def show_config() -> None:
    """Print the vector instructions, threads and library versions in use."""
    facts = {
        "csim": __version__,
        "SIMD": f"{_core.active_level()} (this CPU has {', '.join(_core.available_levels())})",
        "threads": Work().threads(),
        "OpenMP": "yes" if _core.has_openmp() else "no: this build uses one core",
        "compiler": _core.compiler,
    } | {name: version(name) for name in ("numpy", "scipy", "scikit-learn")}
    for name, fact in facts.items():
        print(f"{name}: {fact}")


def _use_requested_level() -> None:
    if level := os.environ.get("CSIM_SIMD"):
        if level not in _core.available_levels():
            raise ImportError(
                f"CSIM_SIMD={level} is not a level that this CPU has. "
                f"Unset it, or choose from {', '.join(_core.available_levels())}."
            )
        _core.use_level(level)


_use_requested_level()
