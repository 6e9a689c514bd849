"""What scikit-learn expects of every estimator's state and input."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from csim.inputs.frames import check_same_columns


def keep_parameters(arguments: dict[str, Any]) -> None:
    """Stores a constructor's `locals()` unchanged, each under its own name."""
    vars(arguments["self"]).update(
        {name: value for name, value in arguments.items() if name != "self"}
    )


@contextmanager
def all_or_nothing(model: object, forget: bool = True) -> Iterator[None]:
    """A fit that fails or is interrupted leaves the model as it was.

    Inside, attributes may be replaced but not changed in place.
    """
    attributes = vars(model)
    before = dict(attributes)
    if forget:
        for name in before:
            if name.endswith("_") and not name.startswith("_"):
                del attributes[name]
    try:
        yield
    except BaseException:
        attributes.clear()
        attributes.update(before)
        raise


def realign(holder: Any) -> None:
    """Copies the arrays in a model that the core can't read where they lie. Dask packs a pickle's
    arrays end to end."""
    for name, value in vars(holder).items():
        if isinstance(value, np.ndarray) and not value.flags.aligned:
            vars(holder)[name] = value.copy()
        for part in value if name == "_parts" else [value]:
            if type(part).__module__.startswith("csim."):
                realign(part)


def require_fitted(model: object, attribute: str) -> None:
    """scikit-learn's own check would take longer than predicting a row."""
    if not hasattr(model, attribute):
        check_is_fitted(model, attribute)


def check_feature_names(model: object, X: Any, reset: bool) -> None:
    if type(X) is np.ndarray and not hasattr(model, "feature_names_in_"):
        return
    try:
        validate_data(model, X, reset=reset, skip_check_array=True, ensure_2d=False)
    except ValueError as error:
        try:
            check_same_columns(getattr(model, "feature_names_in_", None), X, "X", "fit")
        except ValueError as difference:
            raise ValueError(f"{error}{difference}") from None
        raise


def check_n_features(model: Any, n_features: int) -> None:
    if n_features != model.n_features_in_:
        raise ValueError(
            f"X has {n_features} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_} features as input."
        )


def require_samples(n_samples: int) -> None:
    if n_samples == 0:
        raise ValueError("X has 0 samples, while a minimum of 1 is required.")
