"""Shortens series by averaging, and takes their slopes."""

import numpy as np

from csim import _core
from csim.blocks import Array, DType, Work
from csim.samples.ragged import sample_at
from csim.samples.series import Series
from csim.support.limits import LONGEST_SEQUENCE


def resampled(
    series: Series,
    max_length: int | None,
    derivative: bool,
    dtype: DType,
    work: Work,
    numbers: Array | None = None,
) -> tuple[Array, Array]:
    """Return each series' offset, and all steps one after another.

    `numbers` are those by which errors name the series.
    """
    packed = series.pack(series.n_channels, dtype)
    given, longest = np.diff(packed[0]), _longest(max_length)
    if not derivative and given.max() <= longest:
        return packed[:2]
    lengths = np.maximum(np.minimum(given, longest) - (2 if derivative else 0), 1)
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    steps = np.empty((offsets[-1], series.n_channels), packed[1].dtype)
    run = work.run(5 * packed[1].size)
    _core.resample_series(packed, longest, bool(derivative), (offsets, steps, None), run)
    require_in_range(offsets, steps, np.finfo(steps.dtype).max, "slopes or means", numbers)
    return offsets, steps


def original_steps(length: int, max_length: int | None, derivative: bool) -> Array:
    """Return the step of a series that lies in the middle of each resampled one."""
    spans = min(length, _longest(max_length))
    middles = (2 * np.arange(spans) + 1) * length // (2 * spans)
    if not derivative:
        return middles
    return middles[1:-1] if spans > 2 else middles[:1]


def require_in_range(
    offsets: Array,
    steps: Array,
    limit: float | np.floating,
    what: str,
    numbers: Array | None = None,
) -> None:
    if not (steps.min() >= -limit and steps.max() <= limit):
        sample = sample_at(offsets, (np.abs(steps) <= limit).all(axis=1).argmin())
        number = sample if numbers is None else numbers[sample]
        raise ValueError(f"Series {number} has {what} beyond ±{limit:.3g}. Look for wild values.")


def _longest(max_length: int | None) -> int:
    return LONGEST_SEQUENCE if max_length is None else min(int(max_length), LONGEST_SEQUENCE)
