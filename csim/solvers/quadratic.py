"""The matrix of a penalty wᵀPw, for solvers that take it as it is, without whitening by it."""

from dataclasses import dataclass

import numpy as np

from csim.blocks import Array


@dataclass(frozen=True)
class Quadratic:
    """P = ridge · I + `matrix` + the features' covariance, which is never formed."""

    ridge: float = 1.0
    # Symmetric, in the features' precision.
    matrix: Array | None = None
    has_covariance: bool = False

    def times(self, coef: Array) -> Array:
        """Return coef @ P, without the covariance's part. The passes over the rows add that."""
        if self.matrix is None:
            return self.ridge * coef
        product: Array = self.ridge * coef + coef.astype(self.matrix.dtype) @ self.matrix
        return product

    @property
    def mean_diagonal(self) -> float:
        """Likewise without the covariance's part."""
        if self.matrix is None:
            return self.ridge
        return self.ridge + float(self.matrix.diagonal().mean(dtype=np.float64))
