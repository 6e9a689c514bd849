"""Decides whether cells are worth trying, and how large they are to be."""

import math
from collections.abc import Callable

import numpy as np

from csim import defaults
from csim.blocks import require_memory
from csim.fitting.dataset import Dataset
from csim.fitting.folds import minority_of
from csim.fitting.least_squares import (
    allows_least_squares,
    needs_logistic_loss,
    prefers_least_squares,
)
from csim.fitting.partition import CellSizes
from csim.fitting.placement import has_sparse_values
from csim.fitting.settings import LinearSettings
from csim.measures.base import Measure
from csim.support.parameters import is_word


def check_cells(data: Dataset, settings: LinearSettings) -> None:
    """Refuse a given number of cells that the other settings or the samples rule out."""
    if (count := settings.n_cells or 1) == 1:
        return
    faults = {
        "your own landmarks": not isinstance(settings.landmarks, str),
        "landmark_mask": data.landmark_mask is not None,
        "Precomputed(square=False)": not data.samples.can_be_landmarks,
        "a sparse Precomputed matrix": has_sparse_values(data.samples),
    }
    for fault, applies in faults.items():
        if applies:
            raise ValueError(
                f"A cell's landmarks are its own samples, so n_cells={count} can't go with {fault}."
            )
    if count > data.n_rows:
        raise ValueError(f"n_cells={count} is more than the {data.n_rows} samples.")
    require_memory(data.n_rows, _bytes_per_landmark(data), 1, "Use n_cells=1, or fewer samples.")


def cell_sizes(
    data: Dataset, settings: LinearSettings, measure: Measure, gain: Callable[[], float]
) -> CellSizes | None:
    """Return None for a single model. gain() tells what doubling a few landmarks does."""
    n_rows, count, limit = data.n_rows, settings.n_cells, settings.work.max_bytes
    most = int(min(math.sqrt(limit / defaults.CELL_PAIR_BYTES), defaults.MOST_CELL_LANDMARKS))
    if count is not None:
        overlap = _overlap(n_rows / count)
        usual = math.ceil(min(n_rows, overlap * n_rows / count))
        return None if count == 1 else CellSizes(count, overlap, usual, max(most, 1))
    smallest, largest = defaults.CELL_ROWS
    if not (
        is_word(settings.n_landmarks, "auto")
        and n_rows > defaults.CLOSED_FORM_ROWS
        and allows_least_squares(data, settings)
        and prefers_least_squares(settings, measure)
        and data.landmark_mask is None
        and not data.samples.holds_values
        and most >= smallest
        and defaults.CELL_OVERLAPS[0] * n_rows * _bytes_per_landmark(data) <= limit
    ):
        return None
    # Then the task is to rank the few others, which local least squares does poorly.
    is_rare = needs_logistic_loss(data, settings)
    if is_rare and minority_of(data).mean() < defaults.RARE_CLASS:
        return None
    pair_cost = measure.pair_cost(data.samples)
    factoring = defaults.FACTORING_COST * (1 if measure.is_definite else defaults.SPECTRUM_COST)

    def is_affordable(size: float) -> bool:
        pairs = n_rows * min(_overlap(size) * size, n_rows)
        return (
            pairs * (pair_cost + factoring * min(size, n_rows)) <= defaults.AFFORDABLE_NANOSECONDS
        )

    is_worth_it = n_rows > defaults.COSTLY_CELL_ROWS and is_affordable(smallest)
    if pair_cost > defaults.COSTLY_PAIR and not is_worth_it:
        return None
    if not measure.is_definite or is_rare:
        return _of_size(n_rows, smallest, most)
    wanted = defaults.USUAL_LANDMARKS * 2 ** min(gain() / defaults.GAIN_PER_DOUBLING, 10)
    size = float(smallest)
    if wanted > defaults.MOST_LANDMARKS:
        wanted = max(
            defaults.LARGE_CELL_ROWS, defaults.CELL_OVERLAPS[1] * n_rows / defaults.FEW_CELLS
        )
        size = min(wanted, largest, most / defaults.UNEVEN_CELLS)
    while size > smallest and not is_affordable(size):
        size *= 0.9
    return _of_size(n_rows, max(size, smallest), most)


def _of_size(n_rows: int, size: float, most: int) -> CellSizes:
    if n_rows <= min(most, _overlap(size) * size):
        return CellSizes(1, 1.0, n_rows, most)
    count = max(3, round(_overlap(size) * n_rows / size))
    return CellSizes(count, _overlap(size), int(size), most)


def _overlap(size: float) -> float:
    """Cells are large where many dimensions matter, and there most rows lie near a border."""
    return float(np.interp(size, defaults.OVERLAP_ROWS, defaults.CELL_OVERLAPS))


def _bytes_per_landmark(data: Dataset) -> int:
    is_dense = not (data.samples.holds_values or getattr(data.samples, "is_sparse", False))
    own = (data.samples.width or 0) * data.dtype.itemsize * is_dense
    return own + 8 * (data.supervision[0].n_problems + 2)
