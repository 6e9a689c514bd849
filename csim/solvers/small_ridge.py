"""Ridge regression on features that are in memory, for comparing candidates at little cost."""

import numpy as np

from csim.blocks import Array, Work
from csim.solvers.cholesky import Cholesky
from csim.solvers.moments import sum_products

# The median of so many rows is close enough to the mean that sums around it hardly cancel.
_CENTRE_ROWS = 15


def rough_centre(features: Array) -> Array:
    return np.asarray(np.median(features[:_CENTRE_ROWS], axis=0), np.float64)


class Ridge:
    """Weighted least squares with an intercept, at any ridge."""

    def __init__(self, sums: Array, centre: Array) -> None:
        """`sums` are those of `sum_products` around this centre, with the responses as extras."""
        size, means = len(centre), sums[-1, :-1] / sums[-1, -1]
        moments = sums[:size, :-1] / sums[-1, -1] - np.outer(means[:size], means)
        self._covariance, self._products = moments[:, :size].copy(), moments[:, size:]
        self._centre, self._offset = centre + means[:size], means[size:]
        self.variance = float(self._covariance.trace())

    @staticmethod
    def of(features: Array, responses: Array, weights: Array | None, work: Work) -> "Ridge":
        centre = rough_centre(features)
        return Ridge(sum_products(features, centre, responses, weights, work), centre)

    def coefficients(self, alpha: float) -> Array:
        covariance = self._covariance
        factor = self.variance > 1e-280 and Cholesky.of(covariance, alpha, covariance.dtype)
        return factor.solve(self._products) if factor else np.zeros(self._products.shape)

    def scores(self, features: Array, coef: Array) -> Array:
        return np.asarray(features @ coef + (self._offset - self._centre @ coef))

    def predict(self, features: Array, share: float) -> Array:
        """Under a ridge of this share of the features' total variance."""
        return self.scores(features, self.coefficients(share * self.variance))
