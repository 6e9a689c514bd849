"""Keeps a fit's similarities within `max_memory`: in memory, on disk, or not at all."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from typing import IO

import numpy as np

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, DType, Selection, Work, allocate


def cache_values(
    values: Blocks, is_costly: bool, files: ExitStack, work: Work
) -> tuple[Blocks, Work]:
    """Store values that will be read many times, if that pays. Also return the budget left."""
    if values.is_stored:
        return values, work
    # Cheap values leave room for the features, which are read more often.
    if values.nbytes * (1 if is_costly else 2) <= work.max_bytes:
        return values.stored(work), replace(work, max_bytes=work.max_bytes - values.nbytes)
    return (
        _spill(values, _temporary_file(values.nbytes, files), work) if is_costly else values
    ), work


def allocate_or_map(rows: int, cols: int, dtype: DType, files: ExitStack, work: Work) -> Array:
    if (size := rows * cols * dtype.itemsize) <= work.max_bytes:
        return allocate(rows, cols, dtype)
    return np.memmap(_temporary_file(size, files), dtype, "r+", shape=(rows, cols))


def _temporary_file(size: int, files: ExitStack) -> IO[bytes]:
    """Open a file without a name, which vanishes when it is closed or the process ends."""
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

    def read(rows: Selection) -> _core.Producer:
        # A map that lasted would count all that it has touched as this process's memory.
        mapped = np.memmap(file, values.dtype, "r", shape=shape)
        return _core.stored(np.array(mapped[rows]), None, None)

    replace(values, chunk_rows=min(values.chunk_rows, at_once)).consume(write, work, "comparing")
    file.flush()
    return Blocks(read, *shape, values.dtype, 0.5 * values.n_cols, at_once)
