"""Saved models: files of data alone. docs/saving.md describes the format."""

import inspect
import os
from numbers import Integral
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from csim.blocks import Work
from csim.blocks.memory import read_max_memory
from csim.estimators.base import model_of, set_model
from csim.estimators.contract import describe_inputs
from csim.persistence import format1
from csim.persistence.archive import Fault, read_archive, write_archive
from csim.persistence.format2 import ESTIMATORS, StateDecoder, StateEncoder
from csim.persistence.own_code import as_user_input
from csim.persistence.values import NotData
from csim.support.state import InvalidState, require, require_array
from csim.support.warn import warn

_INPUTS = ("n_features_in_", "feature_names_in_", "column_labels_in_")


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file that holds no code. A failure leaves an old file whole.

    Parameters
    ----------
    model : a fitted csim estimator
        A function of your own is left out, and is handed to `load`. Under `Function`, the landmarks
        must be data: numbers, text, arrays, DataFrames, and lists, sets and dicts of those.
    path : str or path

    Examples
    --------
    >>> import csim
    >>> import tempfile
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> model = csim.LandmarkClassifier().fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     csim.save(model, f"{folder}/model.csim")
    """
    if type(model) not in ESTIMATORS:
        raise TypeError(f"save takes one of csim's own estimators, not a {type(model).__name__}.")
    state, parameters = model_of(model), model.get_params(deep=False)
    for name in ("cv", "scoring"):
        if not _is_data(parameters.get(name)):
            parameters[name] = default = inspect.signature(type(model)).parameters[name].default
            warn(f"{name} is code, so it is saved as {default!r}. Predictions are not affected.")
    inputs = {name: getattr(model, name) for name in _INPUTS if hasattr(model, name)}
    whole = {"estimator": type(model)(**parameters), **inputs, "model": state}
    encode = StateEncoder()
    try:
        document = {name: encode(part) for name, part in whole.items()}
    except NotData as error:
        raise TypeError(
            f"The model holds {error}, which is not data. Convert such samples to numbers, text, "
            "arrays, lists or dicts, or use pickle."
        ) from None
    if len(encode.functions) > 1:
        raise TypeError("The classes chose different functions as transfers, and load takes one.")
    write_archive(Path(path), document, encode.arrays)


def load(path: str | os.PathLike[str], similarity: Any = None, *, transfer: Any = None) -> Any:
    """Read an estimator that `save` wrote. Nothing in the file is run.

    Parameters
    ----------
    path : str or path
    similarity : Function, Compiled, their f, your own Measure, or None
        The measure of a model that used a function of your own. For parts of a `Combined`, pass
        that, or a dict of those parts by name.
    transfer : callable or None
        Likewise, its transfer.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is truncated, altered, oversized or newer than this csim. It says which.

    Examples
    --------
    >>> import csim
    >>> import tempfile
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     csim.save(csim.LandmarkClassifier().fit(X, y), f"{folder}/model.csim")
    ...     model = csim.load(f"{folder}/model.csim")
    >>> model.predict([[5]])
    array([1])
    """
    try:
        version, document, arrays = read_archive(Path(path))
        document = format1.migrate(document) if version == 1 else document
        return _rebuild(document, StateDecoder(arrays, similarity, transfer))
    except Fault as fault:
        raise ValueError(f"{path} is {fault.args[0]}: {fault.args[1]}.") from fault.__cause__
    except (InvalidState, RecursionError) as error:
        raise ValueError(f"{path} is altered: it holds no whole model ({error}).") from error


def _rebuild(document: object, decode: StateDecoder) -> BaseEstimator:
    parts = document if isinstance(document, dict) else {}
    estimator, width, names, labels = (decode(parts.get(name)) for name in ("estimator", *_INPUTS))
    require(type(estimator) in ESTIMATORS, "it names no estimator")
    require(width is None or (isinstance(width, Integral) and int(width) > 0), "its width is wrong")
    for name, columns in (("feature_names_in_", names), ("column_labels_in_", labels)):
        if columns is not None:
            # A frame's one column may hold whole fingerprints.
            is_single = getattr(columns, "shape", None) == (1,)
            require_array(columns, name, (1 if is_single else width,), "O")
    with as_user_input():
        hash(None if labels is None else tuple(labels))
        Work(estimator.n_jobs, estimator.verbose)
        read_max_memory(getattr(estimator, "max_memory", None))
    decode.width = width
    model, (kind, task) = decode(parts.get("model")), ESTIMATORS[type(estimator)]
    require(isinstance(model, kind), "its model is of another kind")
    require(isinstance(model.task, task), "its task is of another kind")
    if not hasattr(model, "landmarks"):
        require(model.coef.shape[-1] == width, "its width is wrong")
        if decode.similarity is not None:
            raise ValueError("This model has no measure, so similarity must be None.")
    elif decode.similarity is not None:
        estimator.similarity = decode.similarity
    set_model(estimator, model, describe_inputs(width, names, labels))
    return estimator


def _is_data(value: object) -> bool:
    try:
        StateEncoder()(value)
    except NotData:
        return False
    return not callable(value)
