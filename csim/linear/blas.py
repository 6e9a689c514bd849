"""Limits NumPy's BLAS threads, which spin against OpenMP's when both are awake."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is the whole process's, so it follows the least that any thread asks for."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.wishes: dict[int, int] = {}
        self.limiter: Any = None

    def wish(self, count: int | None) -> int | None:
        """Gives this thread's wish before."""
        with self.lock:
            before = self.wishes.pop(threading.get_ident(), None)
            if count is not None:
                self.wishes[threading.get_ident()] = count
            if count != before:
                self._apply()
            return before

    def after_fork(self) -> None:
        own = threading.get_ident()
        self.wishes = {thread: count for thread, count in self.wishes.items() if thread == own}
        self.lock.release()

    def _apply(self) -> None:
        if self.limiter is not None:
            self.limiter.restore_original_limits()
        least = min(self.wishes.values(), default=None)
        self.limiter = None if least is None else _blas_pools().limit(limits=least)


_limit = _SharedLimit()
os.register_at_fork(
    before=_limit.lock.acquire,
    after_in_parent=_limit.lock.release,
    after_in_child=_limit.after_fork,
)


@cache
def _blas_pools() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    before = _limit.wish(count)
    try:
        yield
    finally:
        _limit.wish(before)
