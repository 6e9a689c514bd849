"""Allocation, and the limits on memory: the machine's and the user's `max_memory`."""

import math
import os
import re
import resource
from contextlib import suppress
from functools import lru_cache
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from csim.support.parameters import invalid_parameter

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
DType: TypeAlias = np.dtype[Any]

_SMALL_BYTES = 2**28
_OWN_GROUPS = "proc/self/cgroup"
_GROUP_LIMITS = ("sys/fs/cgroup{}/memory.max", "sys/fs/cgroup/memory{}/memory.limit_in_bytes")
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


def _memory_limit(root: Path = Path("/")) -> int:
    """Return the least of the machine's memory, the address space and the cgroups' limits."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    groups = ["/"]
    with suppress(OSError):
        groups += re.findall(r"(?m)^\d+:(?:|.*memory.*?):(/.*)", (root / _OWN_GROUPS).read_text())
    # A group's parents bind it too, and a container may see only the top one.
    folders = {each for group in map(Path, groups) for each in (group, *group.parents)}
    for folder, pattern in product(folders, _GROUP_LIMITS):
        with suppress(OSError, ValueError):
            limits.append(int((root / pattern.format(folder)).read_text()))
    return min(limit for limit in limits if limit > 0)
