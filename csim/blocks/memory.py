"""Allocation, and the limits on memory: the machine's and the user's `max_memory`."""

import math
import os
import re
from contextlib import suppress
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from csim.support.parameters import invalid_parameter

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
DType: TypeAlias = np.dtype[Any]

_SMALL_BYTES = 2**28
_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_BINARY_UNITS = {f"{prefix}i": 1024.0**power for power, prefix in enumerate("kmgt", 1)}


def read_max_memory(max_memory: object) -> float:
    """Return `max_memory` in bytes."""
    size = math.inf if max_memory is None else max_memory
    if isinstance(size, str):
        size = _parse_size(size)
    if isinstance(size, bool) or not isinstance(size, Real) or not float(size) > 0:
        raise invalid_parameter(
            "max_memory", max_memory, "a size such as '2GB'", "a number of bytes", "None"
        )
    return float(size)


@lru_cache(16)
def _parse_size(text: str) -> float | None:
    parts = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt]i?|)b?\s*", text.lower())
    return None if parts is None else float(parts[1]) * (_UNITS | _BINARY_UNITS)[parts[2]]


def allocate(rows: int, cols: int, dtype: DType) -> Array:
    advice = "Use fewer landmarks, fewer samples at a time, or float32."
    require_memory(rows, cols, dtype.itemsize, advice)
    return np.empty((rows, cols), dtype)


def require_memory(rows: int, cols: int, cell_bytes: int, advice: str) -> None:
    """Raise MemoryError for a matrix that the system might grant, and then kill the process for."""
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
