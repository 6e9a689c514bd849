"""Cholesky factors that several threads can compute at once.

SciPy's Python wrappers of LAPACK hold the GIL, so these call its Cython ones.
"""

import ctypes
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cython_lapack

from csim.blocks import Array, DType
from csim.support.capsules import capsule_name, capsule_pointer

# Rows of an inverse are found in so many batches, of at least so many.
_BATCHES = 16
_BATCH_ROWS = 192


def _lapack(name: str, dtype: DType, *arguments: bytes | int | Array) -> int:
    """Call a routine, and return its status."""
    capsule = cython_lapack.__pyx_capi__[("s" if dtype == np.float32 else "d") + name]
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (len(arguments) + 1))
    status = np.zeros(1, np.intc)
    held = [np.array(a, np.intc) if isinstance(a, int) else a for a in (*arguments, status)]
    pointers = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in held]
    prototype(capsule_pointer(capsule, capsule_name(capsule)))(*pointers)
    return int(status[0])


@dataclass(frozen=True)
class Cholesky:
    # U, with UᵀU the matrix. Below the diagonal it holds what the matrix did.
    upper: Array

    @staticmethod
    def of(matrix: Array, ridge: float, dtype: DType) -> "Cholesky | None":
        """Factor a symmetric matrix plus ridge · I, or return None if that is not definite."""
        upper, size = np.array(matrix, dtype, order="C"), len(matrix)
        upper.flat[:: size + 1] += ridge
        # LAPACK sees the transpose.
        return None if _lapack("potrf", dtype, b"L", size, upper, size) else Cholesky(upper)

    def solve(self, columns: Array) -> Array:
        upper, size, count = self.upper, len(columns), columns.shape[1]
        solution = np.array(columns, upper.dtype, order="F")
        _lapack("potrs", upper.dtype, b"L", size, count, upper, size, solution, size)
        return solution.astype(np.float64)

    def inverse(self) -> Array:
        root, size = np.triu(self.upper), len(self.upper)
        _lapack("trtri", root.dtype, b"L", b"N", size, root, size)
        inverse: Array = root @ root.T
        return inverse

    def inverse_root(self, rows: Array | None = None) -> Array:
        """Return R, or some ascending rows of it, such that R Rᵀ is the matrix's inverse."""
        size, dtype = len(self.upper), self.upper.dtype
        rows = np.arange(size) if rows is None else rows
        root = np.zeros((len(rows), size), dtype)
        root[np.arange(len(rows)), rows] = 1
        step = max(_BATCH_ROWS, len(rows) // _BATCHES)
        for first in range(0, len(rows), step):
            # A row is 0 before the diagonal, so only the factor's corner counts.
            start, count = int(rows[first]), min(step, len(rows) - first)
            corner, part = self.upper[start:, start:], root[first:, start:]
            _lapack("trtrs", dtype, b"L", b"N", b"N", size - start, count, corner, size, part, size)
        return root
