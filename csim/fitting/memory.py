"""Refuses, before any pair is compared, a fit whose matrices of landmarks can't be held."""

import math
from numbers import Integral

from csim.blocks import require_memory
from csim.fitting.dataset import Dataset
from csim.fitting.placement import has_sparse_values
from csim.fitting.settings import LinearSettings, Settings
from csim.samples.items import count_items
from csim.solvers.takeover import is_too_wide
from csim.solvers.trainer import Trainer
from csim.support.limits import MOST_LANDMARKS, check_limit
from csim.support.parameters import is_word

# A covariance, its factors or eigenvectors, and their copies: four matrices of float64.
_CELL_BYTES = 32
# A preconditioner shares one matrix with its factor, which is of float64 if float32 falls short.
_FACTOR_BYTES = 8


def require_fit_memory(data: Dataset, settings: LinearSettings, trainer: Trainer) -> None:
    width = count_features(data, settings)
    if trainer.budget is not None and trainer.budget < width:
        require_memory(trainer.budget, width, 8, "Use fewer landmarks, or a smaller n_nonzero.")
        width = trainer.budget
    is_dense = not has_sparse_values(data.samples) or settings.n_pairs is not None
    is_diagonal = trainer.solver.is_stochastic and data.targets.kind.is_separable
    if not (trainer.whiten or (is_dense and not is_diagonal and settings.penalty == "l2")):
        return
    if trainer.takeover and is_too_wide(trainer.objective, data.targets.kind, width):
        _require_preconditioner(data, settings, width)
    else:
        require_covariance(width)


def _require_preconditioner(data: Dataset, settings: LinearSettings, width: int) -> None:
    """Count the stored features too, which may be as large."""
    itemsize = data.dtype.itemsize
    stored = min(settings.work.max_bytes, len(data.samples) * width * itemsize)
    cell_bytes = _FACTOR_BYTES + itemsize * (settings.whiten == "kernel") + stored / width**2
    advice = "Use fewer landmarks, or a smaller max_memory."
    require_memory(width, width, math.ceil(cell_bytes), advice)


def require_covariance(width: int) -> None:
    require_memory(width, width, _CELL_BYTES, "Use fewer landmarks.")


def count_features(data: Dataset, settings: Settings) -> int:
    """Return the features of one problem that the settings ask for. "auto" counts as none."""
    samples, count, mask = data.samples, settings.n_landmarks, data.landmark_mask
    if settings.n_pairs is not None:
        return settings.n_pairs if settings.pairs is None else 0
    if not isinstance(settings.landmarks, str):
        return count_items(settings.landmarks) if hasattr(settings.landmarks, "__len__") else 0
    most = len(samples) if mask is None else int(mask.sum())
    most = most if samples.can_be_landmarks else samples.width or 0
    if isinstance(count, Integral):
        most = min(int(count), most)
    elif not is_word(count, "all") and mask is None and samples.can_be_landmarks:
        return 0
    check_limit(most, MOST_LANDMARKS, "The model", "landmarks")
    return most
