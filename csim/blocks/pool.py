"""Runs many small fits side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from csim.blocks.blas import blas_threads
from csim.blocks.work import Work

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Threads:
    """So many fits run at once, and share `work`'s threads and memory."""

    count: int
    work: Work
    # BLAS's threads spin against OpenMP's, so fits that take turns with both give it one.
    is_blas_serial: bool = False

    @property
    def own_work(self) -> Work:
        """What one fit may use."""
        if self.count == 1:
            return self.work.quietly()
        return Work(
            max(1, self.work.threads() // self.count), False, self.work.max_bytes / self.count
        )

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        label: str | None = None,
        unit: str = " cells",
    ) -> list[Result]:
        """Return the results in order. With a label, `verbose` shows a bar."""
        work = self.work if label else self.work.quietly()
        blas = 1 if self.is_blas_serial else self.own_work.threads()
        with blas_threads(blas), ThreadPoolExecutor(self.count) as pool:
            results = (map if self.count == 1 else pool.map)(function, items)
            try:
                return [next(results) for _ in work.each(items, label or "", unit)]
            finally:  # After an error or Ctrl-C, no further fit starts.
                pool.shutdown(cancel_futures=True)
