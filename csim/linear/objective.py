"""What a linear model minimises.

Σ wᵢ lossᵢ / Σ wᵢ + (alpha / 2) ‖coef‖², subject to ‖coef‖ ≤ radius. The intercept is free. The L1
penalty is alpha ‖coef‖₁.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import Array
from csim.parameters import check_choice, check_flag, check_not_negative, check_positive, is_word

CLASSIFICATION_LOSSES = ("squared_hinge", "hinge", "logistic", "perceptron", "squared")
REGRESSION_LOSSES = ("squared", "epsilon_insensitive", "huber")
_SCIKIT_LEARN_NAMES = {"log_loss": "logistic", "squared_error": "squared"}


def loss_name(loss: Any) -> Any:
    return _SCIKIT_LEARN_NAMES[loss] if is_word(loss, *_SCIKIT_LEARN_NAMES) else loss


@dataclass(frozen=True)
class Objective:
    """All but alpha, which may differ among problems that are solved together."""

    loss: str
    epsilon: float
    radius: float
    fit_intercept: bool
    penalty: str = "l2"

    @staticmethod
    def checked(
        loss: Any,
        losses: tuple[str, ...],
        epsilon: Any,
        radius: Any,
        fit_intercept: Any,
        penalty: Any = "l2",
    ) -> "Objective":
        if is_word(loss, "huber"):
            check_positive("epsilon", epsilon)
        return Objective(
            check_choice("loss", loss_name(loss), losses),
            check_not_negative("epsilon", epsilon),
            np.inf if radius is None else check_positive("radius", radius, "None"),
            check_flag("fit_intercept", fit_intercept),
            check_choice("penalty", penalty, ("l2", "l1")),
        )

    @property
    def has_corners(self) -> bool:
        return self.loss in ("hinge", "epsilon_insensitive")

    def typical_slope(self, spread: Any) -> Any:
        """Of the loss, on targets of this spread."""
        if self.loss == "huber":
            return np.minimum(spread, self.epsilon)
        return spread if self.loss == "squared" else 1.0

    def penalties(self, coef: Array, alphas: Array) -> Array:
        sizes = np.abs(coef) if self.penalty == "l1" else np.square(coef) / 2
        values: Array = alphas * sizes.sum(axis=1)
        return values

    @property
    def native_loss(self) -> _core.Loss:
        return _core.Loss(self.loss, self.epsilon)
