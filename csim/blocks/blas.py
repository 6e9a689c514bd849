"""Limits NumPy's BLAS threads, which spin against OpenMP's when both are awake."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is the whole process's, so it follows the least that any thread asks for.

    It is never above one that was set outside.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.requests: dict[int, int] = {}
        self.restore: Callable[[], None] | None = None

    def request(self, count: int | None) -> int | None:
        """Set this thread's limit, and return its previous one."""
        with self.lock:
            before = self.requests.pop(threading.get_ident(), None)
            if count is not None:
                self.requests[threading.get_ident()] = count
            if count != before:
                self._apply()
            return before

    def after_fork(self) -> None:
        own = threading.get_ident()
        self.requests = {thread: count for thread, count in self.requests.items() if thread == own}
        self.lock.release()

    def _apply(self) -> None:
        if self.restore is not None:
            self.restore()
        self.restore = None
        if self.requests:
            # With the originals restored, these are the limits that were set outside.
            outside = [pool["num_threads"] for pool in _blas_pools().info() if pool["num_threads"]]
            limiter = _blas_pools().limit(limits=min([*self.requests.values(), *outside]))
            self.restore = limiter.restore_original_limits


_limit = _SharedLimit()
os.register_at_fork(
    before=_limit.lock.acquire,
    after_in_parent=_limit.lock.release,
    after_in_child=_limit.after_fork,
)


@cache
def _blas_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    before = _limit.request(count)
    try:
        yield
    finally:
        _limit.request(before)
