"""Fitting and predicting on Dask arrays, bags and DataFrames. It needs `csim-learn[dask]`.

The landmarks go to the workers once, the samples stay there, and only sums come back. With
cells every sample is a landmark, so the finished model holds them all.
"""

import copy
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from csim import defaults
from csim.blocks import Array, DType
from csim.dask.chunks import Payload, call, check_collection, delayed_rows, shared
from csim.dask.dataset import DaskDataset, RemoteRows
from csim.dask.pairing import pair
from csim.estimators.base import model_of
from csim.estimators.classifiers import LandmarkClassifier, PairClassifier
from csim.estimators.linear import fit_linear
from csim.estimators.ordinal import LandmarkOrdinalRegressor
from csim.estimators.regressor import LandmarkRegressor
from csim.fitting.dataset import Dataset
from csim.measures.combined import Combined
from csim.measures.gower import Gower
from csim.measures.ngrams import NGrams
from csim.measures.registry import as_measure, measure_to_fit
from csim.model.cells import CellEmbedding
from csim.samples.frames import is_frame, is_series
from csim.samples.items import count_items, take_items
from csim.samples.matrices import dense_rows
from csim.support.extras import import_extra
from csim.support.parameters import is_word, make_generator
from csim.tasks import Numbers

__all__ = ["fit", "predict", "transform"]

_MODELS = (LandmarkClassifier, PairClassifier, LandmarkRegressor, LandmarkOrdinalRegressor)


def fit(model: BaseEstimator, X: Any, y: Any, sample_weight: Any = None) -> BaseEstimator:
    """Fit a model on samples that lie on Dask's workers.

    One random sample is fetched, for the landmarks and for whatever is left to choose. The exact
    solver then trains on all samples. Cells are fitted as tasks, each on its own rows.

    Parameters
    ----------
    model : LandmarkClassifier, PairClassifier, LandmarkRegressor or LandmarkOrdinalRegressor
        `max_memory` caps the features that the workers keep, all together.
    X : Dask array, bag or DataFrame
    y, sample_weight : Dask collections in any chunks, or arrays
        They are paired with X by position. After a shuffle, such as `merge` or `set_index`, they
        must come from the same frame as X.

    Returns
    -------
    estimator
        The model, fitted like any other.

    Examples
    --------
    >>> import csim
    >>> import dask.array as da
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> chunked = da.from_array(X, chunks=(50, 4))
    >>> model = csim.dask.fit(csim.LandmarkClassifier(random_state=0), chunked, y)
    >>> model.predict(X[:1])
    array([0])
    """
    _check_supported(model)
    is_weighted = sample_weight is not None
    paired = pair(X, y=y, **({"sample_weight": sample_weight} if is_weighted else {}))
    remote = RemoteRows(paired, has_classes=not isinstance(model, LandmarkRegressor))
    count = _rows_to_fetch(model) * (4 if is_weighted else 1)
    rows, samples, labels, own = remote.fetch(count, make_generator(model.random_state))
    # As an array, y has lost any order that its type declares.
    if is_frame(y) or is_series(y) or type(y).__name__ == "Categorical":
        labels = take_items(y, rows)
    elif ordered := [each for each in paired.surveys["y"].categories.values() if each.ordered]:
        labels = sys.modules["pandas"].Series(labels.ravel()).astype(ordered[0])

    def extend(data: Dataset) -> Dataset:
        weight = getattr(model, "class_weight", None)
        measure = measure_to_fit(model.similarity, samples)
        return DaskDataset(
            **vars(data), remote=remote, fetched_rows=rows, class_weight=weight, reads_as=measure
        )

    return fit_linear(model, samples, labels, own if is_weighted else None, extend=extend)


def predict(model: BaseEstimator, X: Any) -> Any:
    """Return a fitted model's predictions for a Dask collection, as a lazy Dask array.

    After a shuffle, persist X first, or its rows may come in another order each time.

    Parameters
    ----------
    model : fitted csim estimator
    X : Dask array, bag or DataFrame

    Returns
    -------
    Dask array

    Examples
    --------
    >>> import csim
    >>> import dask.array as da
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> chunked = da.from_array(X, chunks=(50, 4))
    >>> csim.dask.predict(csim.LandmarkClassifier().fit(X, y), chunked)[:2].compute()
    array([0, 0])
    """
    check_is_fitted(model)
    if not hasattr(model, "predict"):
        raise TypeError(f"{type(model).__name__} doesn't predict.")
    fitted = model_of(model)
    if isinstance(fitted.task, Numbers):
        return _apply(model, "predict", X, fitted.task.output_shape, np.dtype(np.float64))
    dtype = model.classes_.dtype if hasattr(model, "classes_") else fitted.landmarks.dtype
    return _apply(model, "predict", X, (), dtype)


def transform(model: BaseEstimator, X: Any) -> Any:
    """Return the features of a fitted embedding, or of a model's, as a lazy Dask array.

    Parameters
    ----------
    model : fitted csim estimator
    X : Dask array, bag or DataFrame

    Returns
    -------
    Dask array

    Examples
    --------
    >>> import csim
    >>> import dask.array as da
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> chunked = da.from_array(X, chunks=(50, 4))
    >>> csim.dask.transform(csim.LandmarkEmbedding(n_landmarks=5).fit(X), chunked).shape
    (150, 5)
    """
    check_is_fitted(model)
    embedding = getattr(model, "embedding_", model)
    if not hasattr(embedding, "transform"):
        raise TypeError(f"{type(model).__name__} has no embedding.")
    fitted = model_of(embedding)
    is_sparse = isinstance(fitted, CellEmbedding)
    return _apply(embedding, "transform", X, (fitted.width,), fitted.landmarks.dtype, is_sparse)


def _apply(
    model: BaseEstimator,
    method: str,
    X: Any,
    shape: tuple[int, ...],
    dtype: DType,
    is_sparse: bool = False,
) -> Any:
    array = import_extra("dask.array", "dask", "csim.dask")
    check_collection(X, "X")
    quiet = copy.copy(model).set_params(n_jobs=1, verbose=False)
    job = shared(getattr(quiet, method))
    # Dask joins SciPy's sparse matrices, but in older releases not its sparse arrays.
    empty = csr_matrix((0, *shape), dtype=dtype) if is_sparse else np.empty((0, *shape), dtype)
    parts = [
        array.from_delayed(call(_run, job, part, Payload(empty)), (length, *shape), meta=empty)
        for part, length in zip(*delayed_rows(X), strict=True)
    ]
    return array.concatenate(parts, allow_unknown_chunksizes=True)


def _run(method: Payload[Callable[[Any], Array]], chunk: Any, empty: Payload[Array]) -> Any:
    samples = chunk if hasattr(chunk, "shape") else list(chunk)
    if count_items(samples) == 0:
        return empty.content
    found = method.content(samples)
    return csr_matrix(found) if issparse(empty.content) else np.asarray(dense_rows(found))


def _check_supported(model: BaseEstimator) -> None:
    if not isinstance(model, _MODELS):
        names = ", ".join(each.__name__ for each in _MODELS)
        raise TypeError(f"csim.dask.fit takes {names}; not {type(model).__name__}.")
    as_measure(model.similarity)
    faults = {
        "solver='pegasos', whose steps follow one another": is_word(model.solver, "pegasos"),
        "loss='perceptron', whose steps follow one another": is_word(model.loss, "perceptron"),
        "n_landmarks='all', which would gather all samples": is_word(model.n_landmarks, "all"),
        "a square Precomputed matrix": get_tags(model).input_tags.pairwise,
        "a cv that lists rows": isinstance(model.cv, list | tuple)
        or hasattr(model.cv, "test_fold"),
    }
    for fault, applies in faults.items():
        if applies:
            raise ValueError(f"csim.dask.fit can't take {fault}.")


def _rows_to_fetch(model: BaseEstimator) -> int:
    """Return enough rows for the search, or just the landmarks if nothing is left to choose."""
    given, measure = model.n_landmarks, as_measure(model.similarity)
    count = int(given) if isinstance(given, int | np.integer) else defaults.DASK_SEARCH_ROWS // 4
    choices = (model.similarity, model.transfer, model.alpha)
    is_open = any(is_word(c, "auto") or isinstance(c, list | tuple | np.ndarray) for c in choices)
    learns = measure.needs_labels or isinstance(measure, Gower | Combined | NGrams)
    if is_open or learns or is_word(model.landmarks, "dselect", "farthest"):
        return max(defaults.DASK_SEARCH_ROWS, 4 * count)
    return max(count if isinstance(model.landmarks, str) else 0, defaults.DASK_FEWEST_ROWS)
