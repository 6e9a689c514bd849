"""Saved models: files of data alone. docs/saving.md describes the format."""

import copy
import inspect
import os
import warnings
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from csim.estimators.embeddings import LandmarkEmbedding
from csim.estimators.prepared import PreparedLandmarks
from csim.persistence.archive import Fault, read_archive, write_archive
from csim.persistence.checks import check_model
from csim.persistence.objects import ESTIMATORS, Absent, ObjectDecoder, encode_object
from csim.persistence.values import Decoder, Encoder, NotData
from csim.similarities.compiled import Compiled
from csim.similarities.function import Function
from csim.similarities.measure import Measure


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file that holds no code. A failure leaves an old file whole.

    Parameters
    ----------
    model : a fitted csim estimator
        A function of your own is left out, and is handed to `load`. Under `Function`, the landmarks
        must be data: numbers, text, arrays, DataFrames, and lists, sets and dicts of those.
    path : str or path
    """
    if type(model) not in ESTIMATORS:
        raise TypeError(f"save takes one of csim's own estimators, not a {type(model).__name__}.")
    check_is_fitted(model)
    model, encode = copy.copy(model), Encoder(encode_object)
    for name in ("cv", "scoring"):
        if not _is_data(getattr(model, name, None)):
            default = inspect.signature(type(model)).parameters[name].default
            warnings.warn(
                f"{name} is code, so it is saved as {default!r}. Predictions are not affected.",
                UserWarning,
                stacklevel=2,
            )
            setattr(model, name, default)
    functions = {id(each) for each in _transfer_functions(model) if each is not None}
    if len(functions) > 1:
        raise TypeError("The classes chose different functions as transfers, and load takes one.")
    try:
        if isinstance(getattr(model, "similarity_", None), Function):
            Encoder(_refuse_object)(model.landmarks_)
        document = encode(model)
    except NotData as error:
        raise TypeError(
            f"The model holds {error}, which is not data. Convert such samples to numbers, text, "
            "arrays, lists or dicts, or use pickle."
        ) from None
    write_archive(Path(path), document, encode.arrays)


def load(path: str | os.PathLike[str], similarity: Any = None, *, transfer: Any = None) -> Any:
    """Read an estimator that `save` wrote. Nothing in the file is run.

    Parameters
    ----------
    path : str or path
    similarity : Function, Compiled, their f, or None
        The measure of a model that used a function of your own.
    transfer : callable or None
        Likewise, its transfer.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is truncated, altered, oversized or newer than this csim. It says which.
    """
    try:
        document, arrays = read_archive(Path(path))
    except Fault as fault:
        raise ValueError(f"{path} is {fault.args[0]}: {fault.args[1]}.") from fault.__cause__
    try:
        model = Decoder(arrays, ObjectDecoder(transfer))(document)
        _check(model)
    except ImportError:
        raise
    except Exception as error:  # A wrong document can fail in any way.
        raise ValueError(f"{path} is altered: it holds no whole model ({error!r}).") from error
    _hand_in(model, similarity)
    if hasattr(model, "landmarks_"):
        model._prepared = PreparedLandmarks()
    if hasattr(model, "_parts") and not hasattr(model, "pairs_"):
        model.embedding_ = LandmarkEmbedding._of(model, model._parts[0].transfer)
    return model


def _refuse_object(value: Any, _encode: Encoder) -> Any:
    raise NotData(f"a {type(value).__name__}")


def _transfer_functions(model: Any) -> list[Any]:
    transfers = [part.transfer for part in getattr(model, "_parts", [])]
    return [getattr(each, "function", None) for each in (*transfers, vars(model).get("_transfer"))]


def _is_data(value: Any) -> bool:
    try:
        Encoder(encode_object)(value)
    except NotData:
        return False
    return not callable(value)


def _check(model: Any) -> None:
    """The landmarks of a compiled function are read once it is known."""
    measure = getattr(model, "similarity_", None)
    if isinstance(measure, Compiled):
        model.similarity_ = Function(measure.f, measure.kind, measure.symmetric)
    check_model(model)
    if isinstance(measure, Compiled):
        model.similarity_ = measure


def _hand_in(model: Any, similarity: Any) -> None:
    if any(isinstance(each, Absent) for each in _transfer_functions(model)):
        raise ValueError(
            "This model's transfer is your own function. Pass it: load(path, transfer=f)."
        )
    saved = getattr(model, "similarity_", None)
    if not isinstance(saved, Function | Compiled):
        if similarity is not None:
            raise ValueError("The file holds this model's measure, so similarity must be None.")
        return
    if similarity is None:
        raise ValueError(
            f"This model uses your own function, which is not saved. Pass it: load(path, "
            f"similarity=csim.{type(saved).__name__}(f, kind={saved.kind!r}))."
        )
    if not isinstance(similarity, Measure):
        similarity = saved.set_params(f=similarity)
    if type(similarity) is not type(saved) or similarity.kind != saved.kind:
        raise ValueError(
            f"The model was fitted with a {type(saved).__name__} of kind {saved.kind!r}; "
            f"got {similarity!r}."
        )
    similarity._check_parameters()
    model.similarity, model.similarity_ = similarity, copy.copy(similarity)
    model.landmarks_ = similarity._read(model.landmarks_, model._dtype, "landmarks_", model._work)
