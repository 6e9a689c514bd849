"""The penalty wᵀ|W|w, where W holds the landmarks' own similarities.

|W| is W's symmetric part with the signs of its eigenvalues dropped, so any measure has one.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from csim.blocks import Array, DType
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
