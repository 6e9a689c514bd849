"""Bounds the effect of a measure's wild values, whatever kind of sample they come from."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from csim import defaults
from csim.blocks import Array, Blocks, Summary, Work
from csim.fitting.dataset import Dataset
from csim.model.landmarks import Landmarks
from csim.model.transfer import clipped
from csim.samples.outliers import scattered_rows
from csim.samples.rows import Rows
from csim.solvers.source import BlockSource, thin_rows
from csim.solvers.targets import Targets
from csim.support.warn import warn

# Above the size of every binary exponent.
_ZERO_EXPONENT = 1100


def may_have_wild_values(data: Dataset, landmarks: Landmarks, values: Blocks, work: Work) -> bool:
    """Tell at little cost whether the values need a summary for that reason alone."""
    measure, samples = landmarks.measure, data.samples
    if measure.is_bounded or not data.is_local:
        return not measure.is_bounded
    if not values.is_stored and samples.can_be_landmarks:
        is_unscaled = getattr(measure, "feature_scale", "") is None and not measure.takes_tables
        if is_unscaled and isinstance(samples, Rows) and not samples.is_sparse:
            return len(samples.suspect_columns(samples.variances(work), defaults.WILD_SHARE)) > 0
        some = landmarks.samples.take(np.arange(min(values.n_cols, defaults.PROBE_LANDMARKS)))
        values = measure.blocks(samples, some, values.dtype, work.quietly())
    return _has_peaks(thin_rows(values).summarize(work.quietly()))


def _has_peaks(summary: Summary) -> bool:
    return max(summary.highest, -summary.lowest) >= defaults.WILD_GAP / 2 * summary.mean_size


def summarize(values: BlockSource, sign: float, landmark_rows: Array | None = None) -> Summary:
    """Summarise the training values, clipped if some are wild."""
    summary, local = values.summarize(), values.local_rows
    largest = max(summary.highest, -summary.lowest)
    if not _has_peaks(summary) or (sign > 0 and landmark_rows is None):
        return summary
    some = local.take_rows(scattered_rows(local.n_rows, defaults.TYPICAL_VALUE_ROWS))
    sizes = np.abs(some.store(values.work.quietly()))
    typical = float(np.median(np.quantile(sizes, defaults.TYPICAL_QUANTILE, axis=0)))
    if sign > 0 and landmark_rows is not None:  # A similarity may rightly peak on the diagonal.
        columns = np.arange(0, local.n_cols, -(-local.n_cols // defaults.TYPICAL_VALUE_ROWS))
        own = local.take_cols(columns).take_rows(landmark_rows[columns].clip(0))
        typical = max(
            typical, float(np.median(np.abs(own.store(values.work.quietly()).diagonal())))
        )
    if not 0 < defaults.WILD_GAP * typical < largest or local.n_rows < defaults.FEWEST_SAMPLES:
        return summary
    # Heavy tails fill every power of 2 up to their largest value. Wild values leave a gap.
    counts = values.sum_blocks(_count_exponents, Targets.none(local.n_rows))
    first = np.frexp(typical)[1]
    exponents = np.r_[first, first + np.flatnonzero(counts[first + _ZERO_EXPONENT :])]
    beyond = np.cumsum(counts[::-1])[::-1][exponents[1:] + _ZERO_EXPONENT]
    # A wild sample may be a landmark too, and then spoils a row and a column.
    are_few = beyond <= 2 * defaults.WILD_SHARE * values.n_rows * values.n_cols
    gaps = np.flatnonzero((np.diff(exponents) > math.log2(defaults.WILD_GAP)) & are_few)
    if len(gaps) == 0:
        return summary
    bound = 2.0 ** int(exponents[gaps[0]])
    return replace(values.then(partial(clipped, bound)).summarize(), bound=bound)


def _count_exponents(values: Array, _targets: Targets, _work: Work) -> Array:
    entries = values.data if isinstance(values, csr_array) else values
    return np.bincount(
        np.frexp(entries[entries != 0])[1] + _ZERO_EXPONENT, minlength=2 * _ZERO_EXPONENT
    )


def without_wild_samples(data: Dataset, values: Blocks, bound: float, work: Work) -> Dataset | None:
    """Drop the samples whose values are mostly beyond the bound, if they are too few to learn from.

    Return None if none is dropped.
    """
    if math.isinf(bound) or not data.is_local:
        return None

    def share_beyond(block: Array, _rows: Array) -> Array:
        return np.asarray(np.mean(np.abs(block) > bound, axis=1, keepdims=True), block.dtype)

    wild = np.flatnonzero(values.then_in_python(share_beyond, 1, work).store(work.quietly()) > 0.5)
    strata = np.zeros(values.n_rows, np.int64) if data.strata is None else data.strata
    if not 0 < len(wild) < defaults.FOLDS or np.bincount(strata)[strata[wild]].min() <= 2 * len(
        wild
    ):
        return None
    warn(
        f"The samples in rows {data.given_rows(wild).tolist()} have values far beyond those of all "
        "others, so they were left out. Check them for a wrong value."
    )
    return data.without(wild)
