"""A memory-mapped array, or one of bytes, in the working precision, without a copy of all of it."""

import math
from dataclasses import dataclass

import numpy as np

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, DType, Selection


@dataclass(frozen=True, eq=False)
class Converting:
    """An array whose rows are converted to `dtype` as they are read."""

    original: Array
    dtype: DType
    # Those of the original that it consists of; None for all.
    rows: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.original.shape[1:]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return len(self.original if self.rows is None else self.rows)

    def __getitem__(self, rows: Selection | list[int]) -> Array:
        with np.errstate(over="ignore"):
            return np.array(self.unconverted(rows), self.dtype, order="C")

    def unconverted(self, rows: Selection | list[int]) -> Array:
        found: Array = self.original[rows if self.rows is None else self.rows[rows]]
        return found

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def min(self) -> float:
        return float(self.original.min())

    def reshape(self, *shape: int) -> "Converting":
        return Converting(self.original.reshape(-1, *shape[1:]), self.dtype, self.rows)

    def blocks(self) -> Blocks:
        width = math.prod(self.shape[1:])
        at_once = max(1, CHUNK_CELLS // width)

        def produce(rows: Selection) -> _core.Producer:
            return _core.stored(self[rows], None, None)

        return Blocks(produce, len(self), width, self.dtype, 0.5 * width, at_once)
