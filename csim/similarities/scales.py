"""The checks of `feature_scale`."""

from typing import Any

import numpy as np

from csim.blocks import Array
from csim.parameters import is_word, refuse


def check_feature_scale(feature_scale: Any) -> None:
    if feature_scale is None or is_word(feature_scale, "standardize"):
        return
    scale = np.asarray(feature_scale)
    is_vector = scale.ndim == 1 and scale.dtype.kind in "biuf"
    if not (is_vector and np.isfinite(scale).all() and (scale >= 0).all()):
        accepted = ("None", "'standardize'", "a finite number of at least 0 for each feature")
        raise refuse("feature_scale", feature_scale, *accepted)


def check_scale_length(scale: Array, n_features: int) -> None:
    if len(scale) != n_features:
        raise ValueError(
            f"feature_scale has {len(scale)} values, but the samples have {n_features} features."
        )
