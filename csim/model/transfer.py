"""Transfer functions, which reshape similarities before the linear model sees them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from sklearn.base import BaseEstimator

from csim import _core
from csim.blocks import Array, Blocks, Work
from csim.blocks.sparse import SparseBlocks
from csim.samples.returned import check_returned
from csim.support.constructors import with_parameters
from csim.support.state import require, require_finite

# So that one outlier among new samples doesn't overflow.
_LARGEST_EXPONENT = 20.0


@with_parameters
class Exponential(BaseEstimator):
    """The transfer exp(rate · (K − top) / (top − mean)), for single landmarks.

    `top` and `mean` are those of the training similarities K, so the rate has no unit. The
    exponent is capped at 20.

    Parameters
    ----------
    rate : float
        Above 0. A higher one makes each landmark's influence more local.

    Examples
    --------
    >>> import csim
    >>> embedding = csim.LandmarkEmbedding("manhattan", transfer=csim.Exponential(1))
    >>> embedding.fit_transform([[0], [1]]).round(3)
    array([[0.707, 0.096],
           [0.096, 0.707]])
    """

    rate: float = 1.0


@with_parameters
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

    Examples
    --------
    >>> import csim
    >>> scores = [[90, 5, 1], [5, 80, 2], [1, 2, 70]]
    >>> embedding = csim.LandmarkEmbedding(csim.Precomputed("similarity"), transfer=csim.Capped())
    >>> (embedding.fit_transform(scores) * 3**0.5).round()
    array([[5., 5., 1.],
           [5., 5., 2.],
           [1., 2., 5.]])
    """

    transfer: Any = "identity"
    quantile: float = 0.5


@with_parameters
class Ramp(BaseEstimator):
    """The transfer clip(slope · t / largest, −1, 1), for the difference t within a pair.

    `largest` is the greatest size of a training similarity, so the slope has no unit.

    Parameters
    ----------
    slope : float
        Above 0. A steep ramp is close to the sign of t.

    Examples
    --------
    >>> import csim
    >>> embedding = csim.PairEmbedding("manhattan", pairs=([[4]], [[0]]), transfer=csim.Ramp(1))
    >>> embedding.fit_transform([[0], [3], [4]])
    array([[-1. ],
           [ 0.5],
           [ 1. ]])
    """

    slope: float = 1.0


# A transfer as users give it: a name, one of the classes above, or their own function.
Transfer: TypeAlias = str | Exponential | Capped | Ramp | Callable[[Array], Any]


@dataclass(frozen=True)
class FittedTransfer:
    """The map function(curve(min(slope · value + offset, ceiling))), of a measure's own values."""

    curve: str
    slope: float
    offset: float = 0.0
    ceiling: float = math.inf
    function: Callable[[Array], Any] | None = None
    # The values are first clipped to this size, if the training ones had wild ones among them.
    bound: float = math.inf

    def check_state(self) -> None:
        require(self.curve in _core.Curve.__members__, "the transfer is unknown")
        require_finite("the transfer", self.slope, self.offset, min(self.ceiling, 0))
        require(self.bound > 0, "the transfer's bound is not positive")

    def apply(self, values: Blocks, gain: float, work: Work) -> Blocks:
        if isinstance(values, SparseBlocks):
            return values.mapped(lambda entries: self.apply(entries, gain, work), work)
        values = clipped(self.bound, values)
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
        is_shifted = (self.slope, self.offset, self.ceiling, gain) != (1, 0, math.inf, 1)
        if self.curve == "linear" and not is_shifted:
            return values
        ceiling = min(self.ceiling, _LARGEST_EXPONENT) if self.curve == "exp" else self.ceiling
        curve = _core.Curve.__members__[self.curve]
        shape = {"slope": self.slope, "offset": self.offset, "ceiling": ceiling, "gain": gain}
        return values.then(lambda p: _core.transferred(p, curve, **shape), cost=0.3 * values.n_cols)


def clipped(bound: float, values: Blocks, _work: Work | None = None) -> Blocks:
    if math.isinf(bound):
        return values
    shape = {"slope": 1 / bound, "offset": 0, "ceiling": math.inf, "gain": bound}
    return values.then(lambda p: _core.transferred(p, _core.Curve.clip, **shape))
