"""Fitting and predicting on Dask arrays, bags and DataFrames. It needs `csim-learn[dask]`.

The landmarks go to the workers once, the samples stay there, and only sums come back.
"""

import copy
import sys
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from csim.blocks import Array
from csim.dask.chunks import Chunks, Parcel, call, delayed_rows, shared
from csim.dask.training import RemoteSamples
from csim.estimators.classifiers import LandmarkClassifier, PairClassifier
from csim.estimators.ordinal import LandmarkOrdinalRegressor
from csim.estimators.regressor import LandmarkRegressor
from csim.extras import import_extra
from csim.parameters import is_word, make_generator
from csim.similarities.gower import Gower
from csim.similarities.names import as_measure
from csim.similarities.precomputed import Precomputed

__all__ = ["fit", "predict", "transform"]

_MODELS = (LandmarkClassifier, PairClassifier, LandmarkRegressor, LandmarkOrdinalRegressor)
_TUNING_ROWS = 4000
_FEWEST_ROWS = 64


def fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    """Fit a model on samples that lie on Dask's workers.

    One random sample is fetched, for the landmarks and for whatever is left to choose. The exact
    solver then trains on all samples.

    Parameters
    ----------
    model : LandmarkClassifier, PairClassifier, LandmarkRegressor or LandmarkOrdinalRegressor
        `max_memory` caps the features that the workers keep, all together.
    X : Dask array, bag or DataFrame
    y, sample_weight : Dask collections in any chunks, or arrays

    Returns
    -------
    estimator
        The model, fitted like any other.
    """
    _refuse_what_is_local(model)
    chunks = Chunks.of(X, "X")
    if not chunks.parts:
        raise ValueError("X has 0 samples, while a minimum of 1 is required.")
    weights = (
        [None] * len(chunks.parts)
        if sample_weight is None
        else chunks.alongside(sample_weight, "sample_weight")
    )
    remote = RemoteSamples(
        chunks, chunks.alongside(y, "y"), weights, not isinstance(model, LandmarkRegressor)
    )
    count = _rows_to_fetch(model) * (1 if sample_weight is None else 4)
    rows, labels, own = remote.draw(count, make_generator(model.random_state))
    if getattr(getattr(y, "dtype", None), "ordered", False):
        labels = sys.modules["pandas"].Series(labels).astype(y.dtype)
    fitted = copy.copy(model)
    fitted._elsewhere = remote
    fitted.fit(remote.sample, labels, None if sample_weight is None else own)
    del fitted._elsewhere
    if fitted.landmark_indices_ is not None and not isinstance(fitted.similarity_, Precomputed):
        fitted.landmark_indices_ = rows[fitted.landmark_indices_]
        if hasattr(fitted, "embedding_"):
            fitted.embedding_.landmark_indices_ = fitted.landmark_indices_
    model.__dict__ = fitted.__dict__
    return model


def predict(model: Any, X: Any) -> Any:
    """A fitted model's predictions for a Dask collection, as a lazy Dask array.

    Parameters
    ----------
    model : fitted csim estimator
    X : Dask array, bag or DataFrame

    Returns
    -------
    Dask array
    """
    check_is_fitted(model)
    if not hasattr(model, "predict"):
        raise TypeError(f"{type(model).__name__} doesn't predict.")
    dtype = model.classes_.dtype if hasattr(model, "classes_") else np.dtype(np.float64)
    if not hasattr(model, "classes_") and not hasattr(model, "_output_shape"):
        dtype = model._dtype
    return _apply(model, "predict", X, getattr(model, "_output_shape", ()), dtype)


def transform(model: Any, X: Any) -> Any:
    """The features of a fitted embedding, or of a model's `embedding_`, as a lazy Dask array.

    Parameters
    ----------
    model : fitted csim estimator
    X : Dask array, bag or DataFrame

    Returns
    -------
    Dask array
    """
    check_is_fitted(model)
    embedding = getattr(model, "embedding_", model)
    if not hasattr(embedding, "transform"):
        raise TypeError(f"{type(model).__name__} has no embedding.")
    return _apply(embedding, "transform", X, (embedding._n_features_out,), embedding._dtype)


def _apply(model: Any, method: str, X: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    array = import_extra("dask.array", "dask", "csim.dask")
    quiet = copy.copy(model).set_params(n_jobs=1, verbose=False)
    job = shared(getattr(quiet, method))
    parts = [
        array.from_delayed(call(_run, job, part, shape, dtype), (length, *shape), dtype)
        for part, length in zip(*delayed_rows(X, "X"), strict=True)
    ]
    return array.concatenate(parts, allow_unknown_chunksizes=True)


def _run(method: Parcel, chunk: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    samples = chunk if hasattr(chunk, "shape") else list(chunk)
    is_empty = samples.shape[0] == 0 if hasattr(samples, "shape") else not samples
    found: Array = np.empty((0, *shape), dtype) if is_empty else np.asarray(method.content(samples))
    return found


def _refuse_what_is_local(model: Any) -> None:
    if not isinstance(model, _MODELS):
        names = ", ".join(each.__name__ for each in _MODELS)
        raise TypeError(f"csim.dask.fit takes {names}; not {type(model).__name__}.")
    measure = as_measure(model.similarity)
    faults = {
        "solver='pegasos', whose steps follow one another": is_word(model.solver, "pegasos"),
        "loss='perceptron', whose steps follow one another": is_word(model.loss, "perceptron"),
        "n_landmarks='all', which would gather all samples": is_word(model.n_landmarks, "all"),
        "a square Precomputed matrix": isinstance(measure, Precomputed) and measure.square,
        "a cv that lists rows": isinstance(model.cv, list | tuple)
        or hasattr(model.cv, "test_fold"),
    }
    for fault, applies in faults.items():
        if applies:
            raise ValueError(f"csim.dask.fit can't take {fault}.")


def _rows_to_fetch(model: Any) -> int:
    """Just the landmarks, if nothing is left to choose."""
    count = (
        model.n_landmarks if isinstance(model.n_landmarks, int | np.integer) else _TUNING_ROWS // 4
    )
    measure = as_measure(model.similarity)
    is_open = (
        any(
            is_word(each, "auto") or isinstance(each, list | tuple | np.ndarray)
            for each in (model.similarity, model.transfer, model.alpha)
        )
        or measure._needs_labels
        or isinstance(measure, Gower)
        or is_word(model.landmarks, "dselect", "farthest")
    )
    if is_open:
        return max(_TUNING_ROWS, 4 * int(count))
    return max(int(count) if isinstance(model.landmarks, str) else 0, _FEWEST_ROWS)
