"""Preconditioned conjugate gradients for several systems at once, which share each product."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from csim.blocks import Array

# What is left to gain is judged by the gains of the latest steps: one for each so many taken.
_STEPS_PER_WINDOW = 6
# If one step shrinks the residual's square this much, the preconditioner is all but exact.
_NEARLY_EXACT = 0.02


class Descent(NamedTuple):
    steps: Array
    # How far each step lowers its quadratic, and whether little more is to be had.
    gains: Array
    is_settled: Array


def descend_quadratics(
    multiply: Callable[[Array, Array], Array],
    precondition: Callable[[Array, Array], Array],
    gradients: Array,
    enough: Callable[[Array], Array],
    most: int,
) -> Descent:
    """Minimise gᵀs + sᵀHs / 2 for each row g, in at most so many products.

    `multiply` applies H, and `precondition` about its inverse, to some rows with their numbers.
    enough(gains so far) tells how much may be left to gain.
    """
    steps, residuals = np.zeros_like(gradients), -gradients
    directions = precondition(residuals, np.arange(len(steps)))
    squares = row_dots(residuals, directions)
    is_settled = squares <= 0
    active, gains = np.flatnonzero(~is_settled), np.zeros((1, len(steps)))
    while len(active) and len(gains) <= most:
        products = multiply(directions[active], active)
        curvatures = row_dots(directions[active], products)
        # Along a direction without curvature, the preconditioner's guess is all there is.
        is_flat = curvatures <= 1e-14 * squares[active]
        lengths = squares[active] / np.where(is_flat, squares[active], curvatures)
        steps[active] += lengths[:, None] * directions[active]
        residuals[active] -= lengths[:, None] * products
        gains = np.vstack([gains, gains[-1]])
        gains[-1, active] += lengths * squares[active] / 2

        preconditioned = precondition(residuals[active], active)
        ratios = row_dots(residuals[active], preconditioned) / squares[active]
        directions[active] = preconditioned + ratios[:, None] * directions[active]
        squares[active] *= ratios

        window = max(1, len(gains) // _STEPS_PER_WINDOW)
        left = (gains[-1] - gains[-1 - window])[active]
        left = np.where(ratios < _NEARLY_EXACT, 2 * lengths * squares[active], left)
        is_settled[active] = ((left <= enough(gains[-1])[active]) | (ratios <= 0)) & ~is_flat
        active = active[~is_settled[active] & ~is_flat]
    return Descent(steps, gains[-1], is_settled)


def row_dots(a: Array, b: Array) -> Array:
    dots: Array = np.einsum("ij,ij->i", a, b)
    return dots
