"""Shrinks the features' leading principal components before their products are summed.

A few of them hold nearly all the variance. In float32 their rounding would bury the faintest.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs

from csim.blocks import Array
from csim.solvers.quadratic import Quadratic
from csim.solvers.risk import Risk

_ROWS = 512
_COMPONENTS = 64
# No component is shrunk further, since the sample may have missed directions as large.
_LEAST_FACTOR = 1e-3


class Deflation(NamedTuple):
    """The symmetric map T = (I − removedᵀ · removed) / unit."""

    removed: Array
    # It keeps the products within float32's range.
    unit: float

    @staticmethod
    def none(size: int) -> "Deflation":
        return Deflation(np.zeros((0, size)), 1.0)

    @staticmethod
    def fitted(risk: Risk, unit: float) -> "Deflation":
        rows = (risk.source.some_rows(_ROWS).astype(np.float64) - risk.centre) / unit
        squares, axes = np.linalg.eigh(rows @ rows.T)
        count = min(_COMPONENTS, len(rows) // 2)
        level = max(squares[-1 - count], _LEAST_FACTOR**2 * squares[-1], 1e-200)
        squares, axes = squares[squares > level], axes[:, squares > level]
        lengths = np.sqrt((1 - np.sqrt(level / squares)) / squares)
        return Deflation((axes * lengths).T @ rows, unit)

    def apply(self, rows: Array) -> None:
        """Map contiguous rows in place. Columns that follow the features' stay as they are."""
        size = self.removed.shape[1]
        rows[:, :size] /= self.unit
        if len(self.removed):
            removed = np.zeros((len(self.removed), rows.shape[1]), rows.dtype)
            removed[:, :size] = self.removed
            gemm = get_blas_funcs("gemm", dtype=rows.dtype)
            parts = gemm(1.0, removed.T, rows.T, trans_a=True)
            gemm(-1.0, removed.T, parts, 1.0, rows.T, overwrite_c=True)

    def correct(self, system: Array, penalty: Quadratic, alpha: float) -> None:
        """Turn the alpha · P / unit² in a system's lower triangle into alpha · T P T."""
        if len(self.removed) == 0:
            return
        image = alpha / self.unit**2 * penalty.times(self.removed)
        image -= image @ self.removed.T @ self.removed / 2
        left, right = (np.pad(each, ((0, 0), (0, 1))).T for each in (self.removed, image))
        syr2k = get_blas_funcs("syr2k", dtype=system.dtype)
        syr2k(-1.0, left, right, 1.0, system, lower=True, overwrite_c=True)
