"""The leave-one-out loss of a small kernel ridge regression, and its gradient by the kernel."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from csim.blocks import Array
from csim.solvers.cholesky import Cholesky, symmetric_product

_SINGLE = np.dtype(np.float32)


class Gradient(NamedTuple):
    # Symmetric.
    by_kernel: Array
    by_ridge: float
    # By the logarithm of the scores' factor, and by their shift.
    by_link: Array


@dataclass(frozen=True)
class LeaveOneOut:
    """For numbers the loss is half the logarithm of the squared error. For classes it is the log
    loss of a factor times the scores, plus a shift.
    """

    # ±1 for classes.
    y: Array
    # The inverse of the kernel plus its ridge, and the residuals.
    inverse: Array
    residuals: Array
    # The factor's logarithm and the shift, or None for numbers.
    link: Array | None
    # Whether a sample has one class among the columns.
    is_exclusive: bool

    @staticmethod
    def of(
        kernel: Array, ridge: float, y: Array, link: Array | None, is_exclusive: bool
    ) -> "LeaveOneOut":
        # Rounding can leave a kernel of near twins short of definite.
        while (factor := Cholesky.of(kernel, ridge, _SINGLE)) is None:
            if (ridge := 10 * ridge) > len(y):
                raise ValueError("The distances between the rows are not finite. Rescale the data.")
        inverse = factor.inverse()
        residuals = inverse @ (y - y.mean(axis=0)) / inverse.diagonal()[:, None]
        return LeaveOneOut(y, inverse, residuals, link, is_exclusive)

    def losses(self) -> Array:
        """Return each sample's squared error or log loss."""
        if self.link is None:
            return np.asarray(np.square(self.residuals).mean(axis=1))
        shares = self._probabilities()
        right = np.where(self.y > 0, shares, 1 if self.is_exclusive else 1 - shares)
        return np.asarray(-np.log(right + 1e-6).sum(axis=1))

    def gradient(self, weights: Array) -> Gradient:
        """Return that of the loss, with these weights on the samples. They sum to 1."""
        residuals, by_link = self.residuals, np.zeros(2)
        if self.link is None:
            slopes = weights[:, None] * residuals
            slopes /= (slopes * residuals).sum() + 1e-12
        else:
            errors = weights[:, None] * (self._probabilities() - (self.y > 0))
            slopes = -np.exp(self.link[0]) * errors
            by_link = np.array([-(slopes * (self.y - residuals)).sum(), errors.sum()])
        # A residual is a dual weight over the inverse's diagonal, and both depend on the kernel.
        diagonal = self.inverse.diagonal()[:, None]
        scaled, dual = (slopes / diagonal).astype(_SINGLE), residuals * diagonal
        through_dual = self.inverse @ scaled / 2
        weighted = self.inverse * (scaled * residuals).sum(axis=1, keepdims=True)
        left, right = [weighted, -through_dual.T, -dual.T], [self.inverse, dual.T, through_dual.T]
        by_kernel = symmetric_product(*(np.vstack(each, dtype=_SINGLE) for each in (left, right)))
        return Gradient(by_kernel, float(by_kernel.trace()), by_link)

    def _probabilities(self) -> Array:
        assert self.link is not None
        logits = np.exp(self.link[0]) * (self.y - self.residuals) + self.link[1]
        return np.asarray(softmax(logits, axis=1) if self.is_exclusive else expit(logits))
