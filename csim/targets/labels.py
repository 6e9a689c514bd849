"""Checks of y and the sample weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from csim.blocks import Array
from csim.linear.problem import Targets
from csim.parameters import is_word, refuse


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
    """One value for each sample, with no gaps."""
    if hasattr(y, "isna") and np.any(y.isna()):
        raise ValueError(f"y has a missing label (NaN) in row {np.argmax(np.ravel(y.isna()))}.")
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


def read_classes(
    y: Any, sample_weight: Any, class_weight: Any, n_samples: int
) -> tuple[Array, Array, Array | None]:
    """The classes, each sample's position among them, and its weight."""
    classes, labels = np.unique(read_labels(y, n_samples), return_inverse=True)
    weights = weigh_classes(
        class_weight, classes, labels, read_sample_weight(sample_weight, n_samples)
    )
    require_two_classes(classes, labels, weights)
    return classes, labels, weights


def read_values(y: Any, n_samples: int) -> Array:
    """A regressor's targets, of one or two dimensions."""
    values: Array = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    check_length("y", values, n_samples)
    return values


def guess_targets(y: Any, n_samples: int) -> tuple[Targets, Array | None]:
    """For a caller that serves any task. With classes, it also gives each sample's class number."""
    if np.ndim(y) == 1 or np.shape(y)[1:] == (1,):
        given = read_column(np.ravel(y) if np.ndim(y) > 1 else y, n_samples)
        classes, labels = np.unique(given, return_inverse=True)
        is_whole = given.dtype.kind in "iu" or (given.dtype.kind == "f" and not (given % 1).any())
        # Whole numbers are classes unless they are many and rarely repeat.
        if given.dtype.kind not in "iuf" or (is_whole and len(classes) <= max(20, n_samples**0.5)):
            require_two_classes(classes, labels, None)
            return Targets.one_against_rest(labels, len(classes), None), labels
    values = read_values(y, n_samples)
    return Targets.of_values(values, None, Targets.offset_of(values, None, True)), None


def read_sample_weight(sample_weight: Any, n_samples: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.array(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight must have shape ({n_samples},); got {weights.shape}.")
    return _checked_weights(weights, "sample_weight")


def weigh_classes(
    class_weight: Any, classes: Array, labels: Array, weights: Array | None
) -> Array | None:
    """The sample weights times their classes' weights. `labels` are positions in `classes`."""
    if class_weight is None:
        return weights
    if is_word(class_weight, "balanced"):
        sums = np.bincount(labels, weights, minlength=len(classes))
        factors = sums.sum() / np.count_nonzero(sums) / np.where(sums > 0, sums, np.inf)
    elif isinstance(class_weight, Mapping):
        factors = compute_class_weight(dict(class_weight), classes=classes, y=classes)
    else:
        raise refuse("class_weight", class_weight, "None", "'balanced'", "a dict")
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
