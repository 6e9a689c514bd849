"""Keeps a fit's similarities within `max_memory`: in memory, on disk, or not at all."""

import math
import os
import re
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from numbers import Real
from typing import IO, Any

import numpy as np

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, Rows
from csim.parameters import refuse
from csim.runtime import Work, allocate

_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_BINARY_UNITS = {f"{prefix}i": 1024.0**power for power, prefix in enumerate("kmgt", 1)}


def read_max_memory(max_memory: Any) -> float:
    """In bytes."""
    size: Any = math.inf if max_memory is None else max_memory
    if isinstance(size, str):
        size = _parse_size(size)
    if isinstance(size, bool) or not isinstance(size, Real) or not float(size) > 0:
        raise refuse("max_memory", max_memory, "a size such as '2GB'", "a number of bytes", "None")
    return float(size)


@lru_cache(16)
def _parse_size(text: str) -> float | None:
    parts = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt]i?|)b?\s*", text.lower())
    return None if parts is None else float(parts[1]) * (_UNITS | _BINARY_UNITS)[parts[2]]


def keep_values(
    values: Blocks, is_costly: bool, files: ExitStack, work: Work
) -> tuple[Blocks, Work]:
    """Prepares values that will be read again and again. The result's work has the memory left."""
    if values.is_kept:
        return values, work
    # Cheap values leave room for the features, which are read more often.
    if values.nbytes * (1 if is_costly else 2) <= work.max_bytes:
        return values.kept(work), replace(work, max_bytes=work.max_bytes - values.nbytes)
    return (
        _spill(values, _temporary_file(values.nbytes, files), work) if is_costly else values
    ), work


def allocate_or_map(
    rows: int, cols: int, dtype: np.dtype[Any], files: ExitStack, work: Work
) -> Array:
    if (size := rows * cols * dtype.itemsize) <= work.max_bytes:
        return allocate(rows, cols, dtype)
    return np.memmap(_temporary_file(size, files), dtype, "r+", shape=(rows, cols))


def _temporary_file(size: int, files: ExitStack) -> IO[bytes]:
    """It has no name, so it goes when it is closed or the process ends, however that comes."""
    file = files.enter_context(tempfile.TemporaryFile(prefix="csim-"))  # noqa: SIM115
    try:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        file.truncate(size)
    except OSError as error:
        error.add_note(
            f"The fit needs {size / 1e9:.3g} GB in {tempfile.gettempdir()}. Raise max_memory, use "
            "fewer landmarks, or set TMPDIR to a larger disk."
        )
        raise
    return file


def _spill(values: Blocks, file: IO[bytes], work: Work) -> Blocks:
    shape = (values.n_rows, values.n_cols)
    at_once = max(1, int(min(CHUNK_CELLS, work.max_bytes / values.dtype.itemsize)) // values.n_cols)

    def write(producer: _core.Producer, chunk: slice, run: _core.Run) -> None:
        block = np.empty((chunk.stop - chunk.start, values.n_cols), values.dtype)
        _core.store(producer, block, run)
        file.write(block.data)

    def read(rows: Rows) -> _core.Producer:
        # A map that lasted would count all that it has touched as this process's memory.
        mapped = np.memmap(file, values.dtype, "r", shape=shape)
        return _core.stored(np.array(mapped[rows]), None, None)

    replace(values, chunk_rows=min(values.chunk_rows, at_once)).consume(write, work, "comparing")
    file.flush()
    return Blocks(read, *shape, values.dtype, 0.5 * values.n_cols, at_once)
