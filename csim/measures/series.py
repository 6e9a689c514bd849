"""The base of the measures on time series."""

from typing import Any, ClassVar

import numpy as np

from csim.blocks import Array, DType, Work
from csim.measures.base import Measure
from csim.samples.axes import require_labels
from csim.samples.series import SHAPES, Series, read_series
from csim.support.parameters import check_choice, check_flag
from csim.support.warn import warn


class SeriesMeasure(Measure[Series]):
    """Reads series, and matches their channels to those of the training series."""

    symmetric = True
    rearranges = True
    saved_attributes: ClassVar[tuple[str, ...]] = ("channel_names_",)

    channels: str
    derivative: bool

    def check_parameters(self) -> None:
        check_choice("channels", self.channels, ("last", "first"))
        check_flag("derivative", self.derivative)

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


def check_channels(samples: Series, count: int, other: str) -> None:
    if len(samples) and samples.n_channels != count:
        raise ValueError(
            f"Sample 0 has {samples.n_channels} channels, but {other} has {count}. {SHAPES}"
        )


def spread_out(samples: Series, most: int) -> Series:
    """Return at most so many of the series, evenly spaced."""
    if len(samples) <= most:
        return samples
    return samples.take(np.arange(most) * len(samples) // most)


def deviations(steps: Array) -> Array:
    """Return each channel's standard deviation, whose square need not be in range."""
    sizes = np.abs(steps).max(axis=0).astype(np.float64)
    shares = steps / np.where(sizes > 0, sizes, 1)
    spreads: Array = sizes * (shares - shares[0]).std(axis=0)
    return spreads
