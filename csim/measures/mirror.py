"""Compares samples with themselves in half the calls, under a slow symmetric measure."""

from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np

from csim.blocks import Array, Blocks, DType, Work, allocate
from csim.measures.base import Comparer, Measure
from csim.measures.callbacks import Callback
from csim.samples.base import Samples

# A batched or compiled function fills whole strips of rows, so 1/64 of the matrix is done twice.
_STRIPS = 32
# Each strip prepares the landmarks anew, so rows that take under a millisecond get fewer.
_FEW_STRIPS = 6
_SLOW_ROW_NANOSECONDS = 1e6
_SLOW_PAIR_NANOSECONDS = 150


def store_mirrored(
    measure: Measure, samples: Samples, out: Array, dtype: DType, work: Work
) -> Array:
    """Compute the lower triangle into `out`, and copy it to the upper one."""
    count, quiet = len(samples), work.quietly()
    is_slow = measure.is_mirrored or measure.pair_cost(samples) * count > _SLOW_ROW_NANOSECONDS
    height = max(work.processes(), count // (_STRIPS if is_slow else _FEW_STRIPS))
    with work.progress("comparing", count**2, " values") as report:
        for first in range(0, count, height):
            last = min(count, first + height)
            compare = measure.prepare(samples.take(np.arange(last)), dtype, quiet)
            if isinstance(compare, Callback):
                compare = cast(Comparer[Samples], replace(compare, stops_at_diagonal=True))
            strip, corner = out[first:last, :last], out[first:last, first:last]
            compare(samples, quiet).take_rows(np.arange(first, last)).store(quiet, out=strip)
            out[:first, first:last] = strip[:, :first].T
            corner[:] = np.where(np.tri(last - first, dtype=bool), corner, corner.T)
            report(last**2)
    return out


def _is_slow(measure: Measure, samples: Samples) -> bool:
    """Whether the pairs outweigh preparing the landmarks anew for each strip."""
    cost = measure.pair_cost(samples)
    # Slow pairs pay for the few strips of a shorter row.
    share = _FEW_STRIPS / _STRIPS if cost > _SLOW_PAIR_NANOSECONDS else 1
    return cost * len(samples) > share * _SLOW_ROW_NANOSECONDS


def blocks_among(
    measure: Measure, samples: Samples, landmarks: Samples, dtype: DType, work: Work
) -> Blocks:
    """Like `measure.blocks`, for landmarks that are some of the samples, in their order."""
    count = len(samples)
    # A fit may hold a copy beside this matrix.
    fits = 2 * count**2 * dtype.itemsize <= work.max_bytes
    gains = measure.is_mirrored or (measure.symmetric and _is_slow(measure, samples))
    if not (gains and fits and len(landmarks) == count):
        return measure.blocks(samples, landmarks, dtype, work)

    @cache  # Not at once, since some fits never ask for the values.
    def whole() -> Blocks:
        return Blocks.of(
            store_mirrored(measure, samples, allocate(count, count, dtype), dtype, work)
        )

    return Blocks(lambda rows: whole().produce(rows), count, count, dtype, 0.5 * count)
