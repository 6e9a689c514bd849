"""What a linear model minimises.

Σ wᵢ lossᵢ / Σ wᵢ + (alpha / 2) ‖coef‖², subject to ‖coef‖ ≤ radius. The intercept is free. The L1
penalty is alpha ‖coef‖₁.
"""

from dataclasses import dataclass

import numpy as np

from csim import _core
from csim.blocks import Array
from csim.support.parameters import check_choice, check_flag, check_not_negative, check_positive

CLASSIFICATION_LOSSES = ("squared_hinge", "hinge", "logistic", "perceptron", "squared")
REGRESSION_LOSSES = ("squared", "epsilon_insensitive", "huber")
_SCIKIT_LEARN_NAMES = {"log_loss": "logistic", "squared_error": "squared"}


def loss_name(loss: object) -> object:
    return _SCIKIT_LEARN_NAMES.get(loss, loss) if isinstance(loss, str) else loss


@dataclass(frozen=True)
class Objective:
    """The loss and the penalty, without alpha, which may differ among problems."""

    loss: str
    epsilon: float
    radius: float
    fit_intercept: bool
    penalty: str = "l2"

    @staticmethod
    def checked(
        loss: str, epsilon: object, radius: object, fit_intercept: object, penalty: object = "l2"
    ) -> "Objective":
        if loss == "huber":
            check_positive("epsilon", epsilon)
        return Objective(
            loss,
            check_not_negative("epsilon", epsilon),
            np.inf if radius is None else check_positive("radius", radius, "None"),
            check_flag("fit_intercept", fit_intercept),
            check_choice("penalty", penalty, ("l2", "l1")),
        )

    @property
    def has_corners(self) -> bool:
        return self.loss in ("hinge", "epsilon_insensitive")

    def typical_slope(self, spread: Array | float) -> Array | float:
        """Return the loss's typical slope, on targets of this spread."""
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
