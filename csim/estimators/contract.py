"""What scikit-learn expects of every estimator's input and copies."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from csim.blocks import Array
from csim.samples.frames import check_same_columns, is_frame


def feature_names_of(X: Any) -> Array | None:
    """Return what scikit-learn would record as `feature_names_in_`."""
    recorder = BaseEstimator()
    if is_frame(X):
        validate_data(recorder, X, skip_check_array=True, ensure_2d=False)
    return getattr(recorder, "feature_names_in_", None)


def describe_inputs(width: int | None, names: Array | None) -> dict[str, object]:
    both = {"n_features_in_": width, "feature_names_in_": names}
    return {name: value for name, value in both.items() if value is not None}


def check_feature_names(estimator: BaseEstimator, X: Any) -> None:
    names = getattr(estimator, "feature_names_in_", None)
    if names is None and type(X) is np.ndarray:
        return
    try:
        validate_data(estimator, X, reset=False, skip_check_array=True, ensure_2d=False)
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
