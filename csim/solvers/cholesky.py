"""Cholesky factors, which several threads can compute at once."""

from dataclasses import dataclass

import numpy as np

from csim import _core, defaults
from csim.blocks import Array, DType, Work

SERIAL = Work(1)


@dataclass(frozen=True)
class Cholesky:
    """U, with UᵀU the matrix."""

    native: _core.SingleFactor | _core.DoubleFactor
    size: int
    dtype: DType
    work: Work

    @staticmethod
    def of(matrix: Array, ridge: float, dtype: DType, work: Work = SERIAL) -> "Cholesky | None":
        """Factor a symmetric matrix plus ridge · I, or return None if that is not definite."""
        run = work.run(defaults.FACTORING_COST * len(matrix) ** 3)
        native = _core.cholesky(np.ascontiguousarray(matrix), ridge, dtype == np.float32, run)
        return None if native is None else Cholesky(native, len(matrix), dtype, work)

    def solve(self, columns: Array) -> Array:
        solution = np.array(columns, np.float64, order="C")
        self.native.solve(solution, self._run(columns.shape[1]))
        return solution

    def inverse(self) -> Array:
        inverse = np.empty((self.size, self.size), self.dtype)
        self.native.invert(inverse, self._run(self.size))
        return inverse

    def inverse_diagonal(self, rows: Array) -> Array:
        """Return the diagonal of the matrix's inverse, at some ascending rows."""
        return self.native.invert_rows(rows, None, self._run(len(rows)))

    def inverse_root(self, rows: Array) -> Array:
        """Return some ascending rows of R, such that R Rᵀ is the matrix's inverse."""
        root = np.empty((len(rows), self.size), self.dtype)
        self.native.invert_rows(rows, root, self._run(len(rows)))
        return root

    def _run(self, count: int) -> _core.Run:
        return self.work.run(defaults.FACTORING_COST * count * self.size**2)


def symmetric_product(left: Array, right: Array) -> Array:
    """Return left.T @ right, which must be symmetric, in half the time."""
    product = np.empty((left.shape[1],) * 2, left.dtype)
    _core.symmetric_product(left, right, product, SERIAL.run(0))
    return product
