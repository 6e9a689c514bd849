"""The base of the elastic distances, which pair up the steps of two series along a path."""

import math
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np

from csim import _core, defaults
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Comparer, sequence_blocks
from csim.measures.series import SeriesMeasure, check_channels, deviations, spread_out
from csim.samples.ragged import typical_length
from csim.samples.resampling import original_steps, require_in_range, resampled
from csim.samples.series import Series
from csim.support.limits import check_limit
from csim.support.parameters import check_count, check_flag, invalid_parameter
from csim.support.state import require, require_array

_WIDEST_BAND = 2**60
# A path takes a byte for each cell of the band.
_MOST_PATH_CELLS = 10**9


class Recurrence(NamedTuple):
    """The costs along a path. warping.hpp says what they mean."""

    power: float
    penalty: float
    is_msm: bool = False


class ElasticMeasure(SeriesMeasure):
    """A distance by the core's warping kernel."""

    kind = "distance"
    saved_attributes: ClassVar[tuple[str, ...]] = ("channel_names_", "channel_scales_")
    # The time for a cell, over DTW's.
    cell_cost: ClassVar[float] = 1.0

    radius: int | None
    max_length: int | None
    scale_channels: bool

    def recurrence(self) -> Recurrence:
        raise NotImplementedError

    def check_parameters(self) -> None:
        is_count = isinstance(self.radius, Integral) and not isinstance(self.radius, bool)
        if self.radius is not None and not (is_count and self.radius >= 0):
            raise invalid_parameter("radius", self.radius, "a number of steps, from 0 up", "None")
        super().check_parameters()
        if self.max_length is not None:
            check_count("max_length", self.max_length, "None")
        check_flag("scale_channels", self.scale_channels)

    def learn(self, samples: Series, work: Work) -> None:
        super().learn(samples, work)
        self.channel_scales_: Array | None = None
        if self.scale_channels and len(samples):
            some = spread_out(samples, defaults.SERIES_FOR_SCALES)
            spreads = deviations(self._steps(some, samples.items[0].dtype, work)[1])
            self.channel_scales_ = np.where(spreads > 0, spreads, 1.0)

    def restore(self, width: int | None) -> None:
        super().restore(width)
        scales = self.channel_scales_ = getattr(self, "channel_scales_", None)  # Format 1 lacks it.
        require((scales is not None) == self.scale_channels, "channel_scales_ is out of place")
        if scales is not None:
            require_array(scales, "channel_scales_", (None,))
            require((scales > 0).all(), "channel_scales_ is not positive")

    def pair_cost(self, samples: Series) -> float:
        if len(samples) == 0:
            return 1.0
        length, size = typical_length(samples), samples.items[0].itemsize
        if self.max_length is not None:
            length = min(length, 4 + self.max_length)
        across = length if self.radius is None else min(length, 2 * self.radius + 8)
        return float(length * across * (0.01 + 0.01 * samples.n_channels) * size * self.cell_cost)

    def prepare(self, landmarks: Series, dtype: DType, work: Work) -> Comparer[Series]:
        channels, own_cost = landmarks.n_channels, self.pair_cost(landmarks)
        others = self._steps(landmarks, dtype, work)
        packed = _core.prepare_warping(self._spec(), others, work.run(2 * others[1].size))

        def compare(samples: Series, work: Work) -> Blocks:
            check_channels(samples, channels, "landmark 0")
            ordered = samples.in_order(landmarks.names, "X")
            own = (
                self._steps(ordered, dtype, work) if len(samples) else ordered.pack(channels, dtype)
            )
            cost = math.sqrt(self.pair_cost(samples) * own_cost)
            return sequence_blocks(own, packed, len(landmarks), dtype, cost)

        return compare

    def path(self, a: Any, b: Any) -> Array:
        """Return the warping path of two series.

        A measure that is not fitted takes its constants from `b`, as `pairwise([a], [b])` does.

        Parameters
        ----------
        a, b : one series each

        Returns
        -------
        ndarray of shape (pairs, 2)
            The steps of `a` and of `b` that are paired, in order. A slope, or the mean of several
            steps, goes by the step in its middle.
        """
        self.check_parameters()
        dtype, work = np.dtype(np.float64), Work()
        first, second = self.read([a], dtype, "[a]", work), self.read([b], dtype, "[b]", work)
        fitted = self.with_constants(second, work)
        pair = second.in_order(fitted.channel_names_, "b").concatenate(first).take(np.array([1, 0]))
        steps = fitted._steps(pair, dtype, work)
        rows, cols = np.diff(steps[0]).tolist()
        band = cols if self.radius is None else 2 * int(self.radius) + 1 + abs(rows - cols)
        check_limit(rows * min(cols, band), _MOST_PATH_CELLS, "The path's table", "cells")
        path = _core.warping_path(fitted._spec(), steps, work.run(0)).reshape(-1, 2)
        if not len(path):
            raise ValueError("The distance of these series overflows float64. Scale them down.")
        for side, series in enumerate(pair.items):
            places = original_steps(len(series), self.max_length, self.derivative)
            path[:, side] = places[path[:, side]]
        return path

    def _spec(self) -> _core.WarpingSpec:
        radius = -1 if self.radius is None else min(int(self.radius), _WIDEST_BAND)
        return _core.WarpingSpec(radius, *self.recurrence())

    def _steps(self, samples: Series, dtype: DType, work: Work) -> "_core.SequenceArrays":
        """Return the series as the kernel compares them."""
        offsets, steps = resampled(samples, self.max_length, self.derivative, dtype, work)
        if self.scale_channels and (scales := self.channel_scales_) is not None:
            check_channels(samples, len(scales), "each training series")
            with np.errstate(over="ignore"):
                steps = (steps / scales).astype(dtype, copy=False)
            require_in_range(offsets, steps, np.finfo(dtype).max, "scaled values")
        return offsets, steps, None
