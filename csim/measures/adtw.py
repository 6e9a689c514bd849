"""Amerced dynamic time warping."""

import numpy as np

from csim import defaults
from csim.blocks import Array, Work
from csim.measures.elastic import ElasticMeasure, Recurrence
from csim.measures.series import spread_out
from csim.samples.series import Series
from csim.support.constructors import with_parameters
from csim.support.parameters import check_not_negative, check_positive, invalid_parameter, is_word
from csim.support.state import require, require_finite

# Up to this power, the core's widest type holds the cost of any two values.
_HIGHEST_POWER = 10


@with_parameters
class ADTW(ElasticMeasure):
    """Amerced dynamic time warping (Herrmann & Webb 2023): DTW with a penalty for each move off
    the diagonal.

    A pair of steps costs Σ `|difference|^power` over the channels. The distance is the power-th
    root of the least sum of costs and penalties along a path.

    Parameters
    ----------
    penalty : float or "auto"
        0 allows any warping, and a huge one forbids it. "auto" is `stiffness` times the mean cost
        of a pair of steps, between random training series that are not warped.
    power : float
        Above 0, and up to 10. 1 and 2 are the fastest.
    radius, channels, derivative, max_length, scale_channels
        As in `DTW`.
    stiffness : float
        Scales the automatic penalty.

    Attributes
    ----------
    penalty_ : float
        The penalty that is used.
    channel_names_, channel_scales_
        As in `DTW`.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[0, 1, 2]], [[0, 0, 1, 4]], csim.ADTW(penalty=5))
    array([[3.]])
    """

    saved_attributes = (*ElasticMeasure.saved_attributes, "penalty_")
    cell_cost = 1.3

    penalty: float | str = "auto"
    power: float = 2
    radius: int | None = None
    channels: str = "last"
    derivative: bool = False
    max_length: int | None = None
    scale_channels: bool = False
    stiffness: float = defaults.ADTW_STIFFNESS

    def check_parameters(self) -> None:
        if not is_word(self.penalty, "auto"):
            check_not_negative("penalty", self.penalty, "'auto'")
        if check_positive("power", self.power) > _HIGHEST_POWER:
            raise invalid_parameter("power", self.power, f"at most {_HIGHEST_POWER}")
        check_not_negative("stiffness", self.stiffness)
        super().check_parameters()

    def learn(self, samples: Series, work: Work) -> None:
        super().learn(samples, work)
        if not isinstance(self.penalty, str):
            self.penalty_ = float(self.penalty)
        elif len(samples) == 0:
            self.penalty_ = 0.0
        else:
            some = spread_out(samples, defaults.SERIES_FOR_SCALES)
            offsets, steps, _ = self._steps(some, samples.items[0].dtype, work)
            self.penalty_ = float(self.stiffness) * _mean_cost(offsets, steps, float(self.power))

    def restore(self, width: int | None) -> None:
        super().restore(width)
        require_finite("penalty_", self.penalty_)
        require(self.penalty_ >= 0, "penalty_ is negative")

    def recurrence(self) -> Recurrence:
        return Recurrence(float(self.power), self.penalty_)


def _mean_cost(offsets: Array, steps: Array, power: float) -> float:
    """Compare random series at the same share of their lengths, or a lone one with itself."""
    random, count, pairs = np.random.default_rng(0), len(offsets) - 1, defaults.ADTW_STEP_PAIRS
    first = random.integers(count, size=pairs)
    second = (first + random.integers(1, max(count, 2), size=pairs)) % count
    times = random.random((2 if count == 1 else 1, pairs))
    series = np.stack([first, second])
    a, b = steps[offsets[series] + (times * np.diff(offsets)[series]).astype(np.int64)]
    with np.errstate(over="ignore"):
        cost = float((np.abs(a.astype(np.float64) - b) ** power).sum(axis=1).mean())
    if cost == np.inf or (cost < np.finfo(np.float64).tiny and (a != b).any()):
        raise ValueError(
            f"The series' differences to the power {power:g} leave the range of float64, so "
            "penalty='auto' can't be found. Pass scale_channels=True."
        )
    return cost
