"""The report that `goodness` returns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from csim import defaults
from csim.blocks import Array
from csim.support.parameters import check_choice, check_positive, invalid_parameter
from csim.support.printing import format_table

WEIGHTS = ("uniform", "learned")


@dataclass(frozen=True, repr=False, eq=False)
class Goodness:
    """How good a measure is for a task. It prints a verdict, and a table in the papers' terms.

    Attributes
    ----------
    margins : dict
        `margins[model][weights]` has a number for each of `rows`. For classes the models are
        "balcan_blum", "wang" and "kar_jain". For values there is "regression", whose numbers are
        errors, in units of y's largest distance from its mean. Weights are "uniform" or "learned".
    bounds : dict
        The theorems' B, in the same form.
    rows : array
        The samples that were looked at.
    negative_share : float
        The negative eigenvalues' share of the absolute spectrum: of the symmetric part of the
        similarities, or of the double-centred −D²/2 of distances. It is 0 for a kernel.
    asymmetry : float
        ‖K − Kᵀ‖ / (2 ‖K‖), from 0 to 1.
    score, chance, score_error : float
        The cross-validated accuracy, or R², of a model on those samples; that of a constant; and
        the standard error of their difference.
    """

    margins: dict[str, dict[str, Array]]
    bounds: dict[str, dict[str, float]]
    rows: Array
    negative_share: float
    asymmetry: float
    score: float = math.nan
    chance: float = math.nan
    score_error: float = math.nan

    @property
    def verdict(self) -> str:
        """What the held-out score says about the measure, in words."""
        if math.isnan(self.score):
            return "There are too few samples to tell how well this measure predicts."
        is_values = "regression" in self.margins
        if self.score - self.chance <= defaults.VERDICT_ERRORS * self.score_error:
            words = "shows no sign of suiting"
        else:
            gain = (self.score - self.chance) / (1 - self.chance)
            words = next(said for least, said in defaults.VERDICTS if gain >= least)
        name, guess = ("R²", "the mean") if is_values else ("accuracy", "the commonest class")
        return (
            f"This measure {words} the task: a model on {len(self.rows)} samples has a held-out "
            f"{name} of {self.score:.2f}, where {guess} has {self.chance:.2f}."
        )

    def epsilon(self, gamma: Any, model: str | None = None, weights: str = "uniform") -> Any:
        """Return the share of the samples whose margin is below gamma, or whose error is above it.

        Parameters
        ----------
        gamma : float or array
        model : str or None
            A key of `margins`. None is the first.
        weights : "uniform" or "learned"

        Returns
        -------
        float or array
        """
        model = self._checked(model, weights)
        values, limits = self.margins[model][weights], np.asarray(gamma, float)[..., None]
        if np.isnan(limits).any():
            raise invalid_parameter("gamma", gamma, "a number", "an array of numbers")
        # A margin that is gamma but for rounding has reached it.
        fails = values > limits + 1e-12 if model == "regression" else values < limits - 1e-12
        return fails.mean(axis=-1)[()]

    def gamma(self, epsilon: float, model: str | None = None, weights: str = "uniform") -> float:
        """Return the margin that all but this share of the samples reach, or their error.

        Parameters
        ----------
        epsilon : float
        model : str or None
            A key of `margins`. None is the first.
        weights : "uniform" or "learned"

        Returns
        -------
        float
        """
        model = self._checked(model, weights)
        sign = -1 if model == "regression" else 1
        return sign * float(
            np.quantile(sign * self.margins[model][weights], epsilon, method="lower")
        )

    def landmarks(
        self,
        gamma: float,
        model: str | None = None,
        weights: str = "uniform",
        *,
        delta: float = 0.05,
        excess: float = 0.1,
        n_transfers: int = 1,
    ) -> int:
        """Return how many landmarks or pairs the model's theorem asks for. Far fewer usually do.

        Parameters
        ----------
        gamma : float
            The margin. It plays no part in regression.
        model, weights
            As in `epsilon`.
        delta : float
            The chance of a bad draw of landmarks.
        excess : float
            The loss allowed beyond ε, for "kar_jain" and "regression". The former's loss is the
            hinge at the margin. For the latter the result is only an order of magnitude.
        n_transfers : int
            For "kar_jain": the size of the family that the transfer is chosen from.

        Returns
        -------
        int
        """
        model = self._checked(model, weights)
        bound = self.bounds[model][weights]
        for name, value in (("gamma", gamma), ("delta", delta), ("excess", excess)):
            check_positive(name, value)
        steepness = (bound / (2 * gamma) / excess) ** 2
        counts = {
            "balcan_blum": 16 / gamma**2 * math.log(2 / delta),
            "wang": 4 * bound**2 / gamma**2 * math.log(1 / delta),
            "kar_jain": 16 * steepness * math.log(4 * bound / (delta * excess))
            if n_transfers == 1
            else 64 * steepness * math.log(16 * bound * n_transfers / (delta * excess)),
            "regression": (bound / excess) ** 2,
        }
        return max(1, math.ceil(counts[model]))

    def __repr__(self) -> str:
        rows = []
        for model in self.margins:
            for weights in WEIGHTS:
                values, gamma = self.margins[model][weights], self.gamma(0.1, model, weights)
                is_error = model == "regression"
                overall = np.sqrt(np.mean(values**2)) if is_error else np.mean(values <= 1e-12)
                count = float(self.landmarks(max(gamma, 1e-9), model, weights))
                asked = count if is_error or gamma > 1e-9 else "none do"
                rows.append(
                    [model, weights, float(overall), float(np.median(values)), gamma, asked]
                )
        header = ["ε at γ = 0", "median γ", "γ at ε = 0.1"]
        if "regression" in self.margins:
            header = ["RMS error", "median error", "error at ε = 0.1"]
        return (
            f"{self.verdict}\n\n"
            f"{format_table(['model', 'weights', *header, 'landmarks'], rows, 2)}\n"
            "The theorems ask for those landmarks in the worst case. Far fewer usually do.\n"
            f"{len(self.rows)} samples; negative share of the spectrum {self.negative_share:.3f}; "
            f"asymmetry {self.asymmetry:.3f}"
        )

    def _checked(self, model: str | None, weights: str) -> str:
        check_choice("weights", weights, WEIGHTS)
        first = next(iter(self.margins))
        return check_choice("model", first if model is None else model, self.margins)
