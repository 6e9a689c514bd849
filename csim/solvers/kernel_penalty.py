"""The penalty wᵀ|W|w, where W holds the landmarks' own similarities.

|W| is W's symmetric part with the signs of its eigenvalues dropped, so any measure has one.
"""

import numpy as np
from scipy.linalg import eigh, get_blas_funcs
from scipy.linalg.lapack import dpotrf, dtrtri

from csim.blocks import Array, Blocks, DType, Work, require_memory
from csim.blocks.blas import blas_threads
from csim.solvers.cholesky import Cholesky
from csim.solvers.quadratic import Quadratic
from csim.solvers.triangles import fill_lower, symmetrize
from csim.solvers.whitening import Whitening


def rounding_of(among: Array, dtype: DType) -> float:
    """Return the size below which an eigenvalue can't be told from the values' rounding."""
    largest = float(max(among.max(), -among.min())) or 1.0
    return largest * max(4 * float(np.finfo(dtype).eps) * len(among) ** 0.5, 1e-14 * len(among))


def fit_kernel_whitening(among: Array, centre: Array) -> Whitening:
    """Return the map under which ‖w‖² is the penalty."""
    floor, symmetric = rounding_of(among, among.dtype), np.add(among, among.T, dtype=np.float64) / 2
    shifted = symmetric.copy()
    shifted.flat[:: len(among) + 1] += floor
    factor, is_indefinite = dpotrf(shifted.T, overwrite_a=True)
    if not is_indefinite:
        return Whitening(centre, dtrtri(factor, overwrite_c=True)[0].T)
    eigenvalues, axes = np.linalg.eigh(symmetric)
    return Whitening(centre, np.ascontiguousarray((axes / np.sqrt(abs(eigenvalues) + floor)).T))


def fit_kernel_penalty(among: Blocks, is_definite: bool, work: Work) -> Quadratic:
    """Return the same penalty as a matrix in the values' precision, which takes far less work."""
    matrix = among.store(work, "comparing landmarks")
    floor = rounding_of(matrix, matrix.dtype)
    symmetrize(matrix)
    # Rounding alone can fail the test in single precision.
    precisions = dict.fromkeys([matrix.dtype, np.dtype(np.float64)])
    if not (is_definite or any(Cholesky.of(matrix, floor, each, work) for each in precisions)):
        with blas_threads(work.threads()):
            _drop_signs(matrix)
    return Quadratic(floor, matrix)


def _drop_signs(symmetric: Array) -> None:
    size = len(symmetric)
    advice = (
        "The measure is indefinite, so whiten='kernel' needs eigenvectors. Use fewer landmarks."
    )
    require_memory(size, size, 24 + symmetric.itemsize, advice)
    wide = symmetric.astype(np.float64).T
    eigenvalues, axes = eigh(wide, overwrite_a=True, check_finite=False, driver="evd")
    negative = axes[:, : np.searchsorted(eigenvalues, 0)]
    if negative.size:
        negative *= np.sqrt(-eigenvalues[: negative.shape[1]])
        twice = get_blas_funcs("syrk", dtype=np.float64)(2.0, negative)
        fill_lower(twice, 1.0)
        symmetric += twice.T
