"""Checks of y and the sample weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from csim.blocks import Array
from csim.samples.frames import cells_of, columns_of, is_frame, is_series
from csim.support.parameters import invalid_parameter, is_word


def require_y(y: Any, estimator: object) -> None:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )


def check_length(name: str, values: Array, n_samples: int) -> None:
    if len(values) != n_samples:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {n_samples} and {len(values)}."
        )


def read_column(y: Any, n_samples: int) -> Array:
    """Return one value for each sample, with no gaps."""
    for cells in columns_of(y) if is_frame(y) else [cells_of(y)] if is_series(y) else []:
        if cells.gaps.any():
            raise ValueError(f"y has a missing label (NaN) in row {cells.gaps.argmax()}.")
    labels: Array = column_or_1d(y, warn=True)
    check_length("y", labels, n_samples)
    if labels.dtype.kind in "fO":
        gaps = ~np.isfinite(labels) if labels.dtype.kind == "f" else labels != labels
        if (gaps := gaps | np.equal(labels, np.array(None))).any():
            row = np.argmax(gaps)
            raise ValueError(f"y has {labels[row]} in row {row}: NaN or infinity is no label.")
    return labels


def read_labels(y: Any, n_samples: int) -> Array:
    labels = read_column(y, n_samples)
    check_classification_targets(labels)
    return labels


def read_values(y: Any, n_samples: int) -> Array:
    """Return a regressor's targets, of one or two dimensions."""
    values: Array = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    check_length("y", values, n_samples)
    return values


def positions_in(levels: Array, labels: Array) -> Array:
    positions = {level: number for number, level in enumerate(levels.tolist())}
    try:
        return np.fromiter(map(positions.__getitem__, labels.tolist()), np.int64, len(labels))
    except KeyError as error:
        raise ValueError(
            f"y has the label {error}, which is not among {levels.tolist()}."
        ) from None


def read_sample_weight(sample_weight: Any, n_samples: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.array(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight must have shape ({n_samples},); got {weights.shape}.")
    return _checked_weights(weights, "sample_weight")


def read_mask(landmark_mask: Any, n_samples: int) -> Array | None:
    mask = None if landmark_mask is None else np.asarray(landmark_mask)
    if mask is not None and (mask.dtype != bool or mask.shape != (n_samples,)):
        raise ValueError(
            f"landmark_mask must be booleans of shape ({n_samples},); got {mask.dtype} of shape "
            f"{mask.shape}."
        )
    return mask


def weigh_classes(
    class_weight: Any, classes: Array, labels: Array, weights: Array | None
) -> Array | None:
    """Multiply the sample weights by their classes'. `labels` are positions in `classes`."""
    if class_weight is None:
        return weights
    if is_word(class_weight, "balanced"):
        sums = np.bincount(labels, weights, minlength=len(classes))
        factors = sums.sum() / np.count_nonzero(sums) / np.where(sums > 0, sums, np.inf)
    elif isinstance(class_weight, Mapping):
        factors = compute_class_weight(dict(class_weight), classes=classes, y=classes)
    else:
        raise invalid_parameter("class_weight", class_weight, "None", "'balanced'", "a dict")
    return _checked_weights(factors[labels] * (1 if weights is None else weights), "class_weight")


def require_two_classes(classes: Array, labels: Array, weights: Array | None) -> None:
    present = classes[np.bincount(labels, weights, minlength=len(classes)) > 0]
    if len(present) < 2:
        among = "" if len(classes) < 2 else " with a weight above zero"
        raise ValueError(
            f"y has only one class{among} ({present.tolist()[0]!r}), and at least two are needed."
        )


def _checked_weights(weights: Array, name: str) -> Array:
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if bad.any():
        row = np.argmax(bad)
        raise ValueError(
            f"{name} gives sample {row} the weight {weights[row]}. It must be finite and >= 0."
        )
    if not weights.any():
        raise ValueError(f"{name} makes every sample's weight zero.")
    return weights
