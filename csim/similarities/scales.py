"""The distances that have a factor for each feature."""

import copy
from abc import abstractmethod
from typing import Any, Self

import numpy as np

from csim.blocks import Array
from csim.parameters import is_word, refuse
from csim.similarities.coordinates import Coordinates
from csim.similarities.measure import Measure, Samples


class ScaledMeasure(Measure):
    """With "learn", `_learn` sets the factors that an estimator starts from."""

    kind = "distance"
    feature_scale: Any
    feature_scale_: Any
    feature_importances_: Array

    @abstractmethod
    def _coordinates(self, samples: Samples) -> tuple[Coordinates, Array]:
        """The samples under the present factors, and the positions of the factors that they use."""

    @abstractmethod
    def _importances(self, samples: Samples) -> Array:
        """How much each of the input's columns spreads the samples."""

    def _check_parameters(self) -> None:
        if self.feature_scale is None or is_word(self.feature_scale, "standardize", "learn"):
            return
        scale = np.asarray(self.feature_scale)
        is_vector = scale.ndim == 1 and scale.dtype.kind in "biuf"
        if not (is_vector and np.isfinite(scale).all() and (scale >= 0).all()):
            accepted = (
                "'standardize'",
                "'learn'",
                "a finite number of at least 0 for each feature",
            )
            raise refuse("feature_scale", self.feature_scale, "None", *accepted)

    @property
    def _needs_labels(self) -> bool:
        return is_word(self.feature_scale, "learn")

    def _rescaled(self, positions: Array, factors: Array) -> Self:
        measure = copy.copy(self)
        measure.feature_scale, measure.feature_scale_ = "learn", self.feature_scale_.copy()
        measure.feature_scale_[positions] *= factors
        return measure


def check_scale_length(scale: Array, n_features: int) -> None:
    if len(scale) != n_features:
        raise ValueError(
            f"feature_scale has {len(scale)} values, but the samples have {n_features} features."
        )
