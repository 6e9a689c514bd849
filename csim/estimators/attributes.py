"""Which field of a model each fitted attribute shows."""

from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import TypeAlias, TypeVar

from scipy.sparse import issparse

from csim.blocks.sparse import exported
from csim.model.baselines import KernelAverage, NeighborModel, StumpModel
from csim.model.cells import CellEmbedding, CellModel
from csim.model.features import EmbeddingModel
from csim.model.linear import LinearModel, PegasosModel
from csim.samples.base import Samples

LandmarkModel: TypeAlias = (
    LinearModel
    | CellModel
    | EmbeddingModel
    | CellEmbedding
    | StumpModel
    | NeighborModel
    | KernelAverage
)
Model: TypeAlias = LandmarkModel | PegasosModel
M = TypeVar("M", bound=Model)

# An estimator has the attributes whose paths its model has.
_PATHS = {
    "landmarks.measure": "similarity_",
    "landmarks.measure.feature_importances_": "feature_importances_",
    "landmarks.samples": "landmarks_",
    "landmarks.indices": "landmark_indices_",
    "landmarks.pairs": "pairs_",
    "task.classes": "classes_",
    "task.thresholds": "thresholds_",
    "thresholds": "thresholds_",
    "transfer": "transfer_",
    "coef": "coef_",
    "intercept": "intercept_",
    "report.transfer": "transfer_",
    "report.alpha": "alpha_",
    "report.whiten": "whiten_",
    "report.n_iter": "n_iter_",
    "report.cv_results": "cv_results_",
    "report.screening": "screening_",
    "solver.epochs": "n_iter_",
}
_PREDICTING = ("similarity_", "landmarks_", "thresholds_", "coef_", "intercept_")


def fitted_attributes(model: Model) -> dict[str, object]:
    found = {}
    for path, name in _PATHS.items():
        with suppress(AttributeError):
            value = attrgetter(path)(model)
            if value is not None or name != "pairs_":
                found[name] = value.unwrap() if isinstance(value, Samples) else value
                if issparse(found[name]):
                    found[name] = exported(found[name])
    return found


def with_attribute(model: M, name: str, value: object) -> M:
    """Return the model with the field behind a fitted attribute replaced."""
    for path in (path for path, shown in _PATHS.items() if shown == name):
        *owners, field = path.split(".")
        owner = getattr(model, owners[0], None) if owners else model
        if len(owners) < 2 and hasattr(owner, field):
            changed = replace(owner, **{field: value})  # type: ignore[type-var]
            found = replace(model, **{owners[0]: changed}) if owners else changed  # type: ignore[arg-type]
            # The held-out results were another model's.
            is_stale = name in _PREDICTING and isinstance(found, LinearModel | CellModel)
            return replace(found, trust=None) if is_stale else found  # type: ignore[type-var, return-value]
    return model
