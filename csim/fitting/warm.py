"""What a warm fit takes over from the model before it."""

import copy
from dataclasses import replace

from csim import defaults
from csim.fitting.dataset import Dataset
from csim.fitting.placement import has_sparse_values
from csim.fitting.settings import LinearSettings
from csim.fitting.transfers import Transfers
from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.model.cells import CellModel
from csim.support.parameters import is_word
from csim.tasks import Classes


def kept_measure(data: Dataset, settings: LinearSettings) -> Measure | None:
    if settings.last is None:
        return None
    measure = settings.last.landmarks.measure
    if not data.samples.holds_values:
        return measure
    # A single matrix leaves nothing to choose.
    return _widened(measure, data.samples.width) if isinstance(measure, Combined) else None


def _widened(measure: Measure, width: int | None) -> Measure:
    """Return a measure on precomputed layers, for another number of columns."""
    if isinstance(measure := copy.copy(measure), Combined):
        terms = [
            replace(t, measure=_widened(t.measure, width), width=width) for t in measure.terms_
        ]
        measure.terms_, measure.n_columns_ = tuple(terms), width
    return measure


def with_kept_choices(data: Dataset, settings: LinearSettings) -> tuple[Dataset, LinearSettings]:
    """Fix the transfer and alpha, with all that gives alpha its meaning."""
    if (last := settings.last) is None or not settings.keeps_choices:
        return data, settings
    report, task = last.report, data.supervision[0]
    assert not isinstance(report.transfer, list)
    if isinstance(task, Classes) and settings.is_loss_automatic:
        data = replace(data, task=task.with_loss(last.task.loss))
    whiten = settings.whiten if report.whiten is None else report.whiten
    settings = replace(
        settings,
        transfers=Transfers((report.transfer,)),
        alphas=(float(report.alpha),),
        whiten="kernel" if whiten == "kernel" else None if whiten is None else bool(whiten),
    )
    if isinstance(last, CellModel):
        return data, replace(settings, n_cells=min(len(last.cells), data.n_rows))
    count, samples = len(last.landmarks), data.samples
    if count == report.n_samples and whiten == "kernel":
        return data, settings  # The closed form, or past its size cells, take all samples again.
    is_pruned = settings.penalty == "l1" or settings.n_nonzero is not None
    is_open = is_word(settings.n_landmarks, "auto") and data.landmark_mask is None
    if is_pruned or not is_open or has_sparse_values(samples) or not samples.can_be_landmarks:
        return data, replace(settings, n_cells=1)
    if count == report.n_samples:
        count = max(count, defaults.COSTLY_LANDMARKS[1])
    return data, replace(settings, n_landmarks=count, n_cells=1)
