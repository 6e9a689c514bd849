"""The distances that have a factor for each feature."""

import copy
from typing import Any, ClassVar, Self

import numpy as np

from csim.blocks import Array
from csim.measures.base import Measure, S
from csim.measures.coordinates import Coordinates
from csim.support.parameters import invalid_parameter, is_word
from csim.support.state import require, require_array


class ScaledMeasure(Measure[S]):
    """With `feature_scale="learn"`, `learn` sets the factors that a fit then starts from."""

    kind = "distance"
    saved_attributes: ClassVar[tuple[str, ...]] = ("feature_scale_", "feature_importances_")
    feature_scale: Any
    feature_scale_: Array | None
    feature_importances_: Array

    def coordinates(self, samples: S) -> tuple[Coordinates, Array]:
        """Return the samples under the present factors, and the positions of those factors."""
        raise NotImplementedError

    def importances(self, samples: S) -> Array:
        """Return how much each of the input's columns spreads the samples."""
        raise NotImplementedError

    def restore(self, width: int | None) -> None:
        super().restore(width)
        if self.feature_scale_ is not None:
            require_array(self.feature_scale_, "feature_scale_", (width,))
            require((self.feature_scale_ >= 0).all(), "feature_scale_ is negative")

    def check_parameters(self) -> None:
        if self.feature_scale is None or is_word(self.feature_scale, "standardize", "learn"):
            return
        scale = np.asarray(self.feature_scale)
        is_vector = scale.ndim == 1 and scale.dtype.kind in "biuf"
        if not (is_vector and np.isfinite(scale).all() and (scale >= 0).all()):
            accepted = "'standardize'", "'learn'", "a finite number of at least 0 for each feature"
            raise invalid_parameter("feature_scale", self.feature_scale, "None", *accepted)

    @property
    def needs_labels(self) -> bool:
        return is_word(self.feature_scale, "learn")

    @property
    def _factors(self) -> Array:
        assert self.feature_scale_ is not None
        return self.feature_scale_

    def rescaled(self, positions: Array, factors: Array) -> Self:
        """Return a copy whose factors at these positions are multiplied by the given ones."""
        measure, scale = copy.copy(self), self._factors.copy()
        scale[positions] *= factors
        measure.feature_scale, measure.feature_scale_ = "learn", scale
        return measure


def check_scale_length(scale: Array, n_features: int) -> None:
    if len(scale) != n_features:
        raise ValueError(
            f"feature_scale has {len(scale)} values, but the samples have {n_features} features."
        )
