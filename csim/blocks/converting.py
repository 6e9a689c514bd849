"""A memory-mapped array in the working precision, without a copy of all of it."""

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

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.original.shape)

    @property
    def size(self) -> int:
        return self.original.size

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return len(self.original)

    def __getitem__(self, rows: Selection | list[int] | tuple[int, int]) -> Array:
        with np.errstate(over="ignore"):
            return np.array(self.original[rows], self.dtype, order="C")

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def min(self) -> float:
        return float(self.original.min())

    def reshape(self, *shape: int) -> "Converting":
        return Converting(self.original.reshape(shape), self.dtype)

    def blocks(self) -> Blocks:
        width = math.prod(self.shape[1:])
        at_once = max(1, CHUNK_CELLS // width)

        def produce(rows: Selection) -> _core.Producer:
            return _core.stored(self[rows], None, None)

        return Blocks(produce, len(self), width, self.dtype, 0.5 * width, at_once)
