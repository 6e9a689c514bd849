"""Decides how a fit goes on once it has its measure: above all, whether in closed form."""

from dataclasses import replace

from csim import defaults
from csim.blocks import Blocks, Work
from csim.fitting.dataset import Dataset
from csim.fitting.folds import count_independent
from csim.fitting.least_squares import (
    allows_least_squares,
    kernel_transfers,
    needs_logistic_loss,
    prefers_least_squares,
    suits_logistic_loss,
    training_dtype,
)
from csim.fitting.pilot import Splits
from csim.fitting.placement import affordable_count, has_sparse_values
from csim.fitting.settings import LinearSettings
from csim.fitting.transfers import TransferOption, Transfers
from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.measures.table_distance import TableDistance
from csim.model.landmarks import Landmarks
from csim.model.transfer import Capped
from csim.solvers.kernel_ridge import is_definite, is_symmetric
from csim.support.parameters import is_word
from csim.tasks import Classes


def allows_closed_form(settings: LinearSettings, measure: Measure, splits: Splits) -> bool:
    """Whether it applies to these settings and labels, if every sample is a landmark."""
    data = splits.data
    return (
        allows_least_squares(data, settings)
        and prefers_least_squares(settings, measure)
        and data.is_local
        and defaults.CLOSED_FORM_BYTES * data.n_rows**2 <= settings.work.max_bytes
        and not has_sparse_values(data.samples)
        and not needs_logistic_loss(data, settings)
        and bool(splits.folds)
    )


def with_default_transfer(
    settings: LinearSettings, measure: Measure, splits: Splits
) -> LinearSettings:
    """A `Combined` has put its parts through curves, so it gets no other without validation."""
    if isinstance(measure, Combined) and settings.transfers.is_automatic and not splits.folds:
        return replace(settings, transfers=Transfers(("identity",)))
    return settings


def with_unseen_folds(splits: Splits, settings: LinearSettings, measure: Measure) -> Splits:
    if not (isinstance(measure, TableDistance) and measure.warp and settings.last is None):
        return splits
    has_folds = is_word(splits.cv, "auto") and splits.folds
    are_few = count_independent(splits.data) < defaults.WARP_ROWS_PER_COLUMN * len(
        measure.encoding_.owners
    )
    return splits.changed(is_first_only=True) if are_few and has_folds else splits


def prefers_logistic_loss(
    data: Dataset, settings: LinearSettings, measure: Measure, splits: Splits
) -> bool:
    """Whether two classes in a table get some landmarks, with all else left open."""
    return (
        suits_logistic_loss(data, settings, measure)
        and is_word(settings.n_landmarks, "auto")
        and allows_least_squares(data, settings)
        and settings.transfers.is_automatic
        and bool(splits.folds)
    )


def as_logistic(
    data: Dataset, settings: LinearSettings, measure: Measure
) -> tuple[Dataset, LinearSettings]:
    assert isinstance(data.task, Classes)
    data = replace(data, task=data.task.with_loss("logistic"))
    transfers = kernel_transfers(settings.transfers, measure)
    return data, replace(settings, whiten="kernel", transfers=transfers)


def with_all_landmarks(
    settings: LinearSettings, measure: Measure, splits: Splits
) -> LinearSettings:
    """Turn an automatic number of landmarks into all, where the closed form makes that cheap."""
    size, cost = splits.data.n_rows, measure.pair_cost(splits.data.samples)
    most = defaults.SPARSE_CLOSED_FORM_ROWS if measure.is_sparse else defaults.CLOSED_FORM_ROWS
    if not (is_word(settings.n_landmarks, "auto") and size <= most):
        return settings
    suits = measure.suits_least_squares or settings.whiten == "kernel"
    if (
        suits
        and affordable_count(size, cost, size) >= size
        and allows_closed_form(settings, measure, splits)
    ):
        return replace(settings, n_landmarks="all")
    return settings


def in_training_precision(
    values: Blocks, data: Dataset, landmarks: Landmarks, settings: LinearSettings
) -> Blocks:
    """Return the values that the kernel penalty is to train on. They have yet to be computed."""
    is_large = data.is_local and data.n_rows > defaults.SINGLE_PRECISION_ROWS
    if not is_large or (dtype := training_dtype(data, settings)) == values.dtype:
        return values
    return landmarks.measure.blocks(data.samples, landmarks.samples, dtype, settings.work)


def suits_closed_form(
    settings: LinearSettings,
    measure: Measure,
    values: Blocks,
    options: list[TransferOption],
    n_problems: int,
    work: Work,
) -> bool:
    """Whether least squares does as well on these values as epochs of a margin loss."""
    if measure.suits_least_squares or settings.whiten == "kernel":
        return True
    has_heavy_diagonal = any(isinstance(option.transfer, Capped) for option in options)
    if has_heavy_diagonal and n_problems * values.n_rows**2 < defaults.SLOW_EPOCH_WORK:
        return False
    mildest = options[0].fitted.apply(values, 1.0, work).store(work.quietly())
    return is_symmetric(mildest) if has_heavy_diagonal else is_definite(mildest, work)
