"""A memory-mapped array in the working precision, without a copy of all of it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks


@dataclass(frozen=True, eq=False)
class Converting:
    """Its rows are converted as they are taken."""

    original: Array
    dtype: np.dtype[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.original.shape

    @property
    def size(self) -> int:
        return self.original.size

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def __len__(self) -> int:
        return len(self.original)

    def __getitem__(self, rows: Any) -> Array:
        with np.errstate(over="ignore"):
            return np.array(self.original[rows], self.dtype, order="C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def min(self) -> Any:
        return self.original.min()

    def reshape(self, *shape: int) -> "Converting":
        return Converting(self.original.reshape(shape), self.dtype)

    def blocks(self) -> Blocks:
        width = math.prod(self.shape[1:])
        return Blocks(
            lambda rows: _core.stored(self[rows], None, None),
            len(self),
            width,
            self.dtype,
            0.5 * width,
            max(1, CHUNK_CELLS // width),
        )
