"""The sum of shapelet and elastic similarities, laid out for the series at hand."""

import copy
import math
from typing import Any, ClassVar, Self

import numpy as np

from csim import defaults
from csim.blocks import Array, DType, Work
from csim.measures.adtw import ADTW
from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.measures.parts import Part
from csim.measures.plan import Plan
from csim.measures.series import SeriesMeasure
from csim.measures.shapelets import Shapelets
from csim.measures.terms import Term
from csim.samples.base import Samples
from csim.samples.ragged import typical_length
from csim.samples.series import Series
from csim.support.parameters import check_choice, make_generator
from csim.support.state import require

_VIEWS = {"": False, " on slopes": True}


class TimeSeries(Combined):
    """A `Combined` of `Shapelets` and `ADTW`, on values and on slopes, that needs no settings.

    It shortens the series for the elastic parts as they grow in number, and leaves those parts out
    if they would cost too much or add too little. Series are given as for `DTW`, in any unit.

    Parameters
    ----------
    weights : "learn" or "equal"
        "equal" is the same for all parts of a family, and is where "learn" starts. The fewer the
        series, the nearer it stays.
    channels
        As in `DTW`.
    random_state : int, Generator, RandomState or None
        Draws the shapelets.

    Attributes
    ----------
    weights_, parts_
        As in `Combined`.

    Examples
    --------
    >>> import csim
    >>> import numpy as np
    >>> X = np.sin(np.outer([0.2, 0.9, 0.25, 1.0], np.arange(40)))
    >>> csim.LandmarkClassifier(csim.TimeSeries()).fit(X, [0, 1, 0, 1]).predict(X)
    array([0, 1, 0, 1])
    """

    first_rate: ClassVar[float] = defaults.SERIES_RATE
    weight_deviation: ClassVar[float] = defaults.SERIES_WEIGHT_DEVIATION
    has_known_parts: ClassVar[bool] = True

    def __init__(
        self, weights: str = "learn", channels: str = "last", random_state: Any = 0
    ) -> None:
        self.weights, self.channels, self.random_state = weights, channels, random_state

    @property
    def parts(self) -> list[tuple[str, Measure]]:
        """Those for a few long series."""
        return [*(self._shapelets(0) | self._elastic(defaults.SERIES_STEPS[1])).items()]

    def check_parameters(self) -> None:
        check_choice("weights", self.weights, ("learn", "equal"))
        Shapelets(channels=self.channels, random_state=self.random_state).check_parameters()

    def for_input(self, X: Any) -> Self:
        return self

    def for_samples(self, samples: Samples) -> Self:
        assert isinstance(samples, Series)
        parts = self._shapelets(int(make_generator(self.random_state).integers(2**31)))
        if len(samples) and (steps := _affordable_steps(samples)):
            parts |= self._elastic(steps)
        planned = copy.copy(self)
        planned.first_plan = Plan(tuple(Term(name, each, None) for name, each in parts.items()))
        return planned

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Samples:
        # All the parts share one copy of the series.
        return Shapelets(channels=self.channels).read(X, dtype, name, work)

    def read_landmarks(
        self, X: Any, width: int | None, dtype: DType, name: str, work: Work
    ) -> Samples:
        landmarks: Samples = self.terms_[0].measure.read_landmarks(X, width, dtype, name, work)
        return landmarks

    def restore(self, width: int | None) -> None:
        self.check_parameters()
        for term in self.terms_:
            is_sound = isinstance(term.measure, SeriesMeasure) and term.columns is None
            require(is_sound, "a part is not one on series")
        super().restore(width)

    @property
    def suits_least_squares(self) -> bool:
        """The elastic parts need no more than a small ridge to be definite."""
        return True

    @property
    def given_weights(self) -> Array:
        is_elastic = np.array([isinstance(term.measure, ADTW) for term in self.plan.terms])
        share = defaults.ELASTIC_SHARE
        weights = np.where(is_elastic, share, 1 - share) / np.bincount(is_elastic)[1 * is_elastic]
        shares: Array = weights / weights.sum()
        return shares

    def _settable(self) -> list[Part]:
        return []

    def _shapelets(self, seed: int) -> dict[str, Measure]:
        count, lengths = defaults.SERIES_SHAPELETS, defaults.SERIES_SHAPELET_LENGTHS
        return {
            f"{size} shapelets{view}": Shapelets(
                count, length, self.channels, derivative, seed + 2 * length + derivative
            )
            for view, derivative in _VIEWS.items()
            for size, length in lengths.items()
        }

    def _elastic(self, steps: int) -> dict[str, Measure]:
        return {
            f"ADTW{view}": ADTW(
                power=1,
                radius=math.ceil(defaults.SERIES_BAND * steps),
                channels=self.channels,
                derivative=derivative,
                max_length=steps,
                scale_channels=True,
                stiffness=defaults.SERIES_STIFFNESS,
            )
            for view, derivative in _VIEWS.items()
        }


def _affordable_steps(samples: Series) -> int:
    """Return the length that the elastic parts may compare, or 0 if it would be too short."""
    fewest, most = defaults.SERIES_STEPS
    length = min(math.ceil(typical_length(samples)), most)
    # A cell costs one unit, and one more for each channel.
    cells = defaults.ELASTIC_WORK / (len(samples) * (1 + samples.n_channels))
    steps = int(math.sqrt(cells / (2 * defaults.SERIES_BAND)))
    return min(steps, length) if steps >= min(fewest, length) else 0
