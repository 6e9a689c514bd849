"""Dynamic time warping."""

import math
from numbers import Integral
from operator import length_hint
from typing import Any

import numpy as np
from scipy.sparse import issparse

from csim import _core
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Comparer, Measure, sequence_blocks
from csim.samples.frames import is_frame
from csim.samples.items import holds_objects, read_items
from csim.samples.matrices import read_matrix, read_numbers
from csim.samples.ragged import Ragged, sample_at, typical_length
from csim.support.constructors import with_parameters
from csim.support.limits import LONGEST_SEQUENCE, check_limit
from csim.support.parameters import invalid_parameter

_WIDEST_BAND = 2**60


@with_parameters
class DTW(Measure[Ragged]):
    """Dynamic time warping: the root of the least sum of squared differences along a path that
    pairs up the steps of two series, in order.

    A series has the shape (time,) or (time, channels), and any length.

    Parameters
    ----------
    radius : int or None
        How many steps the path may stray from the diagonal, beyond the difference in lengths.
        None sets no limit.
    """

    kind = "distance"
    symmetric = True

    radius: int | None = None

    def check_parameters(self) -> None:
        is_count = isinstance(self.radius, Integral) and not isinstance(self.radius, bool)
        if self.radius is not None and not (is_count and self.radius >= 0):
            raise invalid_parameter("radius", self.radius, "a number of steps, from 0 up", "None")

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Ragged:
        if issparse(X) or is_frame(X):
            X = np.asarray(read_matrix(X, dtype, name, work))
        series: Array | list[Array]
        if isinstance(X, np.ndarray) and X.ndim in (2, 3) and X.size and not holds_objects(X):
            check_limit(X.shape[1], LONGEST_SEQUENCE, f"Each series of {name}", "steps")
            series = read_numbers(X, dtype, name)
        else:
            items = enumerate(read_items(X, name))
            series = [_read_series(item, dtype, f"Sample {n} of {name}") for n, item in items]
            for number, item in enumerate(series):
                if _channels(item) != _channels(series[0]):
                    raise ValueError(
                        f"Sample {number} of {name} has {_channels(item)} channels, but sample 0 "
                        f"has {_channels(series[0])}. A series has the shape (time, channels)."
                    )
        if len(series):
            offsets, steps, _ = Ragged(series).pack(_channels(series[0]), dtype)
            if not _core.all_finite(steps.reshape(1, -1), work.run(0)):
                step = np.isfinite(steps).all(axis=1).argmin()
                number = sample_at(offsets, step)
                raise ValueError(
                    f"Sample {number} of {name} has a gap (NaN), or a value beyond {dtype}, at "
                    f"step {step - offsets[number]}. Series of unequal lengths go in a list, "
                    "without padding."
                )
        return Ragged(series)

    def pair_cost(self, samples: Ragged) -> float:
        if len(samples) == 0:
            return 1.0
        length, first = typical_length(samples), samples.items[0]
        across = length if self.radius is None else min(length, 2 * self.radius + 8)
        return float(length * across * (0.01 + 0.01 * _channels(first)) * first.itemsize)

    def prepare(self, landmarks: Ragged, dtype: DType, work: Work) -> Comparer[Ragged]:
        channels, own_cost = _channels(landmarks.items[0]), self.pair_cost(landmarks)
        _check_channels("Landmark", landmarks.items, channels)
        radius = -1 if self.radius is None else min(int(self.radius), _WIDEST_BAND)
        others = landmarks.pack(channels, dtype)
        packed = _core.prepare_warping(radius, others, work.run(2 * others[1].size))

        def compare(samples: Ragged, _work: Work) -> Blocks:
            _check_channels("Sample", samples.items[:1], channels)
            own, cost = samples.pack(channels, dtype), self.pair_cost(samples)
            return sequence_blocks(own, packed, len(landmarks), dtype, math.sqrt(cost * own_cost))

        return compare


def _check_channels(side: str, series: Array | list[Array], channels: int) -> None:
    for number, each in enumerate(series):
        if _channels(each) != channels:
            raise ValueError(
                f"{side} {number} has {_channels(each)} channels, but landmark 0 has {channels}. "
                "A series has the shape (time, channels)."
            )


def _channels(series: Array) -> int:
    return 1 if series.ndim == 1 else int(series.shape[1])


def _read_series(item: Any, dtype: DType, name: str) -> Array:
    check_limit(length_hint(item), LONGEST_SEQUENCE, name, "steps")
    series = read_numbers(item, dtype, name)
    if series.size == 0:
        raise ValueError(f"{name} is an empty series.")
    if series.ndim not in (1, 2):
        raise ValueError(
            f"{name} has the shape {series.shape}; a series has (time,) or (time, channels)."
        )
    return series
