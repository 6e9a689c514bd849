"""Transfer functions, which reshape similarities before the linear model sees them."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from csim import _core
from csim.blocks import Array, Blocks, Summary
from csim.inputs.returned import check_returned
from csim.parameters import check_number, check_positive, is_word, refuse
from csim.runtime import Work
from csim.sparse_blocks import SparseBlocks

# So that one outlier among new samples doesn't overflow.
_LARGEST_EXPONENT = 20.0


class Exponential(BaseEstimator):
    """The transfer exp(rate · (K − top) / (top − mean)), for single landmarks.

    `top` and `mean` are those of the training similarities K, so the rate has no unit. The
    exponent is capped at 20.

    Parameters
    ----------
    rate : float
        Above 0. A higher one makes each landmark's influence more local.
    """

    def __init__(self, rate: float = 1.0) -> None:
        self.rate = rate


class Capped(BaseEstimator):
    """Another transfer for single landmarks, after the similarities have been cut off at a cap.

    It is for a heavy diagonal, where a sample is far more similar to itself than to any other, as
    with alignment scores. The cap is a quantile, over the landmarks, of the greatest similarity
    that each has to another training sample. It is also the `top` of an `Exponential`.

    Parameters
    ----------
    transfer : "identity", "log", Exponential or callable
    quantile : float
        From 0 to 1.
    """

    def __init__(self, transfer: Any = "identity", quantile: float = 0.5) -> None:
        self.transfer = transfer
        self.quantile = quantile


class Ramp(BaseEstimator):
    """The transfer clip(slope · t / largest, −1, 1), for the difference t within a pair.

    `largest` is the greatest size of a training similarity, so the slope has no unit.

    Parameters
    ----------
    slope : float
        Above 0. A steep ramp is close to the sign of t.
    """

    def __init__(self, slope: float = 1.0) -> None:
        self.slope = slope


@dataclass(frozen=True)
class Family:
    """The transfers that suit one embedding."""

    name: str
    parametric: type
    # What "auto" tries, and the position of the one that it takes without validation.
    candidates: tuple[Any, ...]
    default: int

    def options(self, transfer: Any) -> list[Any]:
        """The checked transfers to choose among."""
        if is_word(transfer, "auto"):
            return list(copy.deepcopy(self.candidates))
        options = list(transfer) if isinstance(transfer, list | tuple) and transfer else [transfer]
        for option in options:
            if isinstance(option, Capped) and self is FOR_SINGLES:
                if not 0 <= check_number("quantile", option.quantile) <= 1:
                    raise refuse("quantile", option.quantile, "from 0 to 1")
                option = option.transfer
            if isinstance(option, self.parametric):
                for name, value in vars(option).items():
                    check_positive(name, value)
            elif isinstance(option, type) or not (
                callable(option) or is_word(option, "identity", self.name)
            ):
                accepted = (
                    f"'auto', 'identity', '{self.name}', csim.{self.parametric.__name__}(...)"
                )
                raise refuse("transfer", option, f"{accepted}, a function", "a list of those")
        return options

    def single(self, transfer: Any) -> Any:
        """The checked transfer of a model that has nothing to validate a choice with."""
        if is_word(transfer, "auto") or isinstance(transfer, list | tuple):
            raise refuse("transfer", transfer, "one fixed transfer; the classifiers can choose")
        return self.options(transfer)[0]


FOR_SINGLES = Family(
    "log", Exponential, ("identity", "log", *map(Exponential, (1, 2, 4, 9, 20))), 2
)
# What "auto" adds where the diagonal is heavy.
CAPPED = (Capped(), *(Capped(Exponential(r), q) for q in (0.5, 0.8) for r in (1, 2, 4)))
FOR_PAIRS = Family("sign", Ramp, tuple(map(Ramp, (1, 5, 10, 50, 100, 1000))), 0)


@dataclass(frozen=True)
class FittedTransfer:
    """function(curve(min(slope · value + offset, ceiling))), on a measure's own values or
    their differences."""

    curve: str
    slope: float
    offset: float = 0.0
    ceiling: float = math.inf
    function: Callable[[Array], Any] | None = None

    def apply(self, values: Blocks, gain: float, work: Work) -> Blocks:
        if isinstance(values, SparseBlocks):
            return values.mapped(lambda entries: self.apply(entries, gain, work), work)
        if self.function is None:
            return self._apply_curve(values, gain)
        function = self.function

        def stage(block: Array, samples: Array) -> Array:
            result = function(block)
            return gain * check_returned(
                result, samples, values.n_cols, values.dtype, "The transfer", "column"
            )

        return self._apply_curve(values, 1.0).then_in_python(stage, values.n_cols, work)

    def _apply_curve(self, values: Blocks, gain: float) -> Blocks:
        if (self.curve, self.slope, self.offset, self.ceiling, gain) == (
            "linear",
            1,
            0,
            math.inf,
            1,
        ):
            return values
        ceiling = min(self.ceiling, _LARGEST_EXPONENT) if self.curve == "exp" else self.ceiling
        constants = (getattr(_core.Curve, self.curve), self.slope, self.offset, ceiling, gain)
        return values.then(
            lambda producer: _core.transferred(producer, *constants),
            values.n_cols,
            0.3 * values.n_cols,
        )


def needs_summary(transfer: Any) -> bool:
    return isinstance(transfer, Exponential | Ramp | Capped) or is_word(transfer, "log")


def fit_transfer(
    transfer: Any, sign: float, summary: Summary | None, runners_up: Array | None = None
) -> FittedTransfer:
    """`summary` is of the measure's training values, and `sign` turns those into similarities.
    `runners_up` are each landmark's greatest similarity to another sample, for `Capped`."""
    if isinstance(transfer, Capped):
        assert summary is not None
        assert runners_up is not None
        cap = sign * float(np.quantile(runners_up, transfer.quantile))
        # The Exponential needs its top above the mean.
        if sign * cap > sign * summary.mean:
            summary = replace(summary, highest=cap) if sign > 0 else replace(summary, lowest=cap)
        fitted = fit_transfer(transfer.transfer, sign, summary)
        return replace(fitted, ceiling=fitted.slope * cap + fitted.offset)
    if callable(transfer):
        return FittedTransfer("linear", sign, function=transfer)
    if summary is None or not needs_summary(transfer):
        return FittedTransfer("sign" if transfer == "sign" else "linear", sign)
    if isinstance(transfer, Exponential):
        top = summary.highest if sign > 0 else -summary.lowest
        # Equal values can have a mean that differs from them by rounding.
        width = top - sign * summary.mean if summary.highest > summary.lowest else 0.0
        rate = transfer.rate / _as_unit(width)
        return FittedTransfer("exp", sign * rate, -rate * top)
    if isinstance(transfer, Ramp):
        largest = max(summary.highest, -summary.lowest)
        return FittedTransfer("clip", sign * transfer.slope / _as_unit(largest))
    return FittedTransfer("log", sign / _as_unit(summary.mean_size))


def _as_unit(size: float) -> float:
    if not math.isfinite(size):
        raise ValueError("The sum of the similarities overflows. Rescale the data.")
    return size if size > np.finfo(np.float64).tiny else 1.0


def find_runners_up(values: Blocks, sign: float, work: Work) -> tuple[Array, Array]:
    """For some landmarks: the greatest similarity to another sample, and the greatest of all."""
    columns = np.arange(0, values.n_cols, -(-values.n_cols // 256))
    tops = np.full((2, len(columns)), -np.inf)
    step = max(1, 2**22 // values.n_cols)
    for first in range(0, values.n_rows, step):
        rows = np.arange(first, min(values.n_rows, first + step))
        some = sign * values.take_rows(rows).store(work.quietly()).take(columns, axis=1)
        tops = np.partition(np.vstack([tops, some]), -2, axis=0)[-2:]
    # Whichever sample is closest stands in for the landmark itself.
    return np.where(np.isfinite(tops[0]), tops[0], tops[1]), tops[1]
