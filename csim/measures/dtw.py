"""Dynamic time warping."""

import math
from numbers import Integral
from typing import Any

from csim import _core
from csim.blocks import Blocks, DType, Work
from csim.measures.base import Comparer, Measure, sequence_blocks
from csim.samples.axes import require_labels
from csim.samples.ragged import typical_length
from csim.samples.series import SHAPES, Series, read_series
from csim.support.constructors import with_parameters
from csim.support.parameters import check_choice, invalid_parameter
from csim.support.warn import warn

_WIDEST_BAND = 2**60


@with_parameters
class DTW(Measure[Series]):
    """Dynamic time warping: the root of the least sum of squared differences along a path that
    pairs up the steps of two series, in order.

    A series has the shape (time,) or (time, channels), and any length. NaN at its end is padding.

    Parameters
    ----------
    radius : int or None
        How many steps the path may stray from the diagonal, beyond the difference in lengths.
        None sets no limit.
    channels : "last" or "first"
        With "first", a series has the shape (channels, time), as in aeon and sktime.

    Attributes
    ----------
    channel_names_ : tuple or None
        Those of the training series. Later series with named channels are matched to them.
    """

    kind = "distance"
    symmetric = True
    rearranges = True
    saved_attributes = ("channel_names_",)

    radius: int | None = None
    channels: str = "last"

    def check_parameters(self) -> None:
        is_count = isinstance(self.radius, Integral) and not isinstance(self.radius, bool)
        if self.radius is not None and not (is_count and self.radius >= 0):
            raise invalid_parameter("radius", self.radius, "a number of steps, from 0 up", "None")
        check_choice("channels", self.channels, ("last", "first"))

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Series:
        return read_series(X, self.channels == "first", dtype, name, work)

    def read_landmarks(
        self, X: Any, width: int | None, dtype: DType, name: str, work: Work
    ) -> Series:
        return self.read(X, dtype, name, work).in_order(self.channel_names_, name)

    def learn(self, samples: Series, work: Work) -> None:
        self.channel_names_ = samples.names
        if len(samples) and samples.n_channels > 1 and all(len(s) == 1 for s in samples.items):
            other = "last" if self.channels == "first" else "first"
            warn(
                f"Each series has one step and {samples.n_channels} channels. If those are its "
                f'steps, pass channels="{other}". {SHAPES}'
            )

    def restore(self, width: int | None) -> None:
        super().restore(width)
        require_labels(self.channel_names_, "channel_names_")

    def pair_cost(self, samples: Series) -> float:
        if len(samples) == 0:
            return 1.0
        length, size = typical_length(samples), samples.items[0].itemsize
        across = length if self.radius is None else min(length, 2 * self.radius + 8)
        return float(length * across * (0.01 + 0.01 * samples.n_channels) * size)

    def prepare(self, landmarks: Series, dtype: DType, work: Work) -> Comparer[Series]:
        channels, own_cost = landmarks.n_channels, self.pair_cost(landmarks)
        radius = -1 if self.radius is None else min(int(self.radius), _WIDEST_BAND)
        others = landmarks.pack(channels, dtype)
        packed = _core.prepare_warping(radius, others, work.run(2 * others[1].size))

        def compare(samples: Series, _work: Work) -> Blocks:
            if len(samples) and samples.n_channels != channels:
                raise ValueError(
                    f"Sample 0 has {samples.n_channels} channels, but landmark 0 has {channels}. "
                    f"{SHAPES}"
                )
            own = samples.in_order(landmarks.names, "X").pack(channels, dtype)
            cost = math.sqrt(self.pair_cost(samples) * own_cost)
            return sequence_blocks(own, packed, len(landmarks), dtype, cost)

        return compare
