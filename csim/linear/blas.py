"""Limits NumPy's BLAS threads, which spin against OpenMP's when both are awake."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    # The limit is the whole process's, so overlapping calls would restore each other's.
    with _lock, _thread_pools().limit(limits=count, user_api="blas"):
        yield
