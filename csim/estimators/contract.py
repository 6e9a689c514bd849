"""What scikit-learn expects of every estimator's input and copies."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from csim.blocks import Array
from csim.samples.frames import (
    are_default,
    check_same_columns,
    chunked,
    column_names,
    in_order,
    is_frame,
)


def feature_names_of(X: Any) -> Array | None:
    """Return what scikit-learn would record as `feature_names_in_`."""
    recorder = BaseEstimator()
    if is_frame(X):
        validate_data(recorder, chunked(X), skip_check_array=True, ensure_2d=False)
    return getattr(recorder, "feature_names_in_", None)


def describe_inputs(
    width: int | None, names: Array | None, labels: Array | None
) -> dict[str, object]:
    inputs = {"n_features_in_": width, "feature_names_in_": names, "column_labels_in_": labels}
    return {name: value for name, value in inputs.items() if value is not None}


def column_labels_of(X: Any, feature_names: Array | None) -> Array | None:
    """Return the names that scikit-learn doesn't record, such as years, unless they are 0, 1, …"""
    names = column_names(X) if feature_names is None else None
    return None if names is None or are_default(names) else np.fromiter(names, object)


def fitted_names(estimator: BaseEstimator) -> Array | None:
    return getattr(estimator, "feature_names_in_", getattr(estimator, "column_labels_in_", None))


def match_columns(estimator: BaseEstimator, X: Any) -> Any:
    """Return X with named columns in the order that they had at fit."""
    names = getattr(estimator, "feature_names_in_", None)
    if names is not None and column_names(X) == names.tolist():
        return X  # scikit-learn's check takes longer than predicting a row.
    try:
        X = in_order(fitted_names(estimator), X, "X", "fit")
    except ValueError:
        if hasattr(estimator, "n_features_in_"):  # Series may be of any length.
            check_feature_names(estimator, X)  # Its error has the words that scikit-learn expects.
            raise
    check_feature_names(estimator, X)
    return X


def check_feature_names(estimator: BaseEstimator, X: Any) -> None:
    names = getattr(estimator, "feature_names_in_", None)
    if names is None and type(X) is np.ndarray:
        return
    try:
        validate_data(estimator, chunked(X), reset=False, skip_check_array=True, ensure_2d=False)
    except ValueError as error:
        try:
            check_same_columns(names, X, "X", "fit")
        except ValueError as difference:
            raise ValueError(f"{error}{difference}") from None
        raise


def check_n_features(estimator: BaseEstimator, found: int | None, advice: str = ".") -> None:
    if found is not None and found != estimator.n_features_in_:
        raise ValueError(
            f"X has {found} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input{advice}"
        )


def require_samples(n_samples: int) -> None:
    if n_samples == 0:
        raise ValueError("X has 0 samples, while a minimum of 1 is required.")


def realign(holder: object, copies: dict[int, tuple[Array, Array]]) -> None:
    """Copy the arrays that the core can't read where they lie. Dask packs a pickle's end to end."""
    for name, value in vars(holder).items():
        if isinstance(value, np.ndarray) and not value.flags.aligned:
            vars(holder)[name] = copies.setdefault(id(value), (value, value.copy()))[1]
        for part in value if type(value) is tuple else [value]:
            if type(part).__module__.startswith("csim."):
                realign(part, copies)
