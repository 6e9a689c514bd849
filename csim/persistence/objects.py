"""The objects that a saved model may hold, and which of their attributes are saved.

These names are the file format. If the code renames one, it must be mapped back here.
"""

import dataclasses
import inspect
from typing import Any

import numpy as np
from sklearn import model_selection

from csim.estimators.classifiers import LandmarkClassifier, PairClassifier
from csim.estimators.dboost import DBoostClassifier
from csim.estimators.embeddings import LandmarkEmbedding, PairEmbedding
from csim.estimators.kernel_regressor import KernelRegressor
from csim.estimators.neighbors import NeighborsClassifier
from csim.estimators.ordinal import LandmarkOrdinalRegressor
from csim.estimators.pegasos import PegasosClassifier, PegasosRegressor
from csim.estimators.ranker import LandmarkRanker
from csim.estimators.regressor import LandmarkRegressor
from csim.estimators.tuned import Part
from csim.features.embedding import Pairs, Singles
from csim.features.transfer import Capped, Exponential, FittedTransfer, Ramp
from csim.inputs.piles import PointSets
from csim.inputs.tables import Column, Table
from csim.inputs.tokens import as_text
from csim.linear.pegasos import Pegasos
from csim.linear.whitening import Whitening
from csim.persistence.values import Decoder, Encoder, NotData
from csim.similarities import numeric
from csim.similarities.alignment import Alignment
from csim.similarities.compiled import Compiled
from csim.similarities.dtw import DTW
from csim.similarities.emd import EMD
from csim.similarities.encoding import Encoding
from csim.similarities.function import Function
from csim.similarities.gower import Gower
from csim.similarities.levenshtein import Levenshtein
from csim.similarities.measure import Measure
from csim.similarities.precomputed import Precomputed
from csim.similarities.table_distance import TableDistance
from csim.similarities.tangent import TangentDistance
from csim.similarities.vector import VECTOR_MEASURES

# A name that ends in "?" may be absent.
_INPUT = "_dtype n_features_in_? feature_names_in_?"
_MEASURED = f"{_INPUT} similarity_ landmarks_ landmark_indices_ feature_importances_?"
_EMBEDDED = f"{_MEASURED} transfer_ _embedding _transfer _whitening _n_features_out"
_TUNED = f"{_MEASURED} transfer_ alpha_ coef_ intercept_ n_iter_ cv_results_ screening_ _parts"
_PEGASOS = f"{_INPUT} coef_ intercept_ n_iter_ _solver _seed"
ESTIMATORS: dict[type, str] = {
    LandmarkEmbedding: _EMBEDDED,
    PairEmbedding: f"{_EMBEDDED} pairs_ classes_?",
    LandmarkClassifier: f"{_TUNED} classes_ _sharpness",
    PairClassifier: f"{_TUNED} classes_ _sharpness pairs_",
    LandmarkRegressor: f"{_TUNED} _offset _output_shape",
    LandmarkOrdinalRegressor: f"{_TUNED} classes_ thresholds_ _declared",
    LandmarkRanker: _TUNED,
    DBoostClassifier: f"{_MEASURED} classes_ pairs_ coef_ thresholds_ _learnable",
    NeighborsClassifier: f"{_MEASURED} classes_ _labels",
    KernelRegressor: f"{_MEASURED} transfer_ _transfer _terms _offset _output_shape",
    PegasosClassifier: f"{_PEGASOS} classes_",
    PegasosRegressor: f"{_PEGASOS} _offset _output_shape",
}
_SCALED = "feature_scale_ feature_importances_?"
# What a fitted measure has. EMD's is worked out again from its parameters.
MEASURES: dict[type, str] = {
    **{
        each: " ".join(key for key in each._constants if key[-1] == "_")
        for each in VECTOR_MEASURES.values()
    },
    **dict.fromkeys((numeric.Euclidean, numeric.Manhattan), _SCALED),
    **dict.fromkeys((EMD, DTW, Levenshtein, Precomputed, Function, Compiled), ""),
    TangentDistance: "shape_",
    Alignment: "alphabet_ scores_",
    Gower: f"{_SCALED} columns_ lowest_ ranges_",
    TableDistance: f"{_SCALED} encoding_",
}
_WITH_STATE = ESTIMATORS | MEASURES | dict.fromkeys((Exponential, Ramp, Capped), "")
_RECORDS = (Singles, Pairs, Part, FittedTransfer, Whitening, Column, Table, Encoding, PointSets)
_SPLITTERS = """KFold StratifiedKFold GroupKFold StratifiedGroupKFold ShuffleSplit
    StratifiedShuffleSplit GroupShuffleSplit TimeSeriesSplit LeaveOneOut LeaveOneGroupOut
    PredefinedSplit"""
_CLASSES: dict[str, Any] = {each.__name__: each for each in (*_WITH_STATE, *_RECORDS, Pegasos)} | {
    name: getattr(model_selection, name) for name in _SPLITTERS.split()
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class Absent:
    """Stands for a user's function, which a file can't hold."""

    def __call__(self, *_arguments: Any) -> Any:
        raise ValueError("This function was not saved. Hand it to csim.load.")


def fields_of(names: str) -> tuple[set[str], set[str]]:
    """Those that must be there, and those that may."""
    return {n for n in names.split() if n[-1] != "?"}, {n.rstrip("?") for n in names.split()}


def encode_object(value: Any, encode: Encoder) -> Any:
    kind = type(value)
    if kind is np.random.RandomState:
        return {"RandomState": encode(value.get_state(legacy=False))}
    if kind is np.random.Generator:
        return {"Generator": encode(value.bit_generator.state)}
    if _CLASSES.get(kind.__name__) is not kind:
        if callable(value):
            return {"function": None}
        raise NotData(f"a {kind.__name__}")
    if kind in _RECORDS or kind is Pegasos:
        fields = vars(value)
    else:
        fields = {name: getattr(value, name) for name in inspect.signature(kind).parameters}
        if kind in (Function, Compiled):
            fields["f"] = Absent()
        if kind is Alignment and hasattr(value.matrix, "keys"):
            fields["matrix"] = {
                key: dict(v) if hasattr(v, "keys") else v for key, v in value.matrix.items()
            }
        if kind in ESTIMATORS and isinstance(fields.get("similarity"), Alignment | Levenshtein):
            fields |= {
                name: _as_texts(fields[name]) for name in ("landmarks", "pairs") if name in fields
            }
        state = sorted(fields_of(_WITH_STATE.get(kind, ""))[1] & vars(value).keys())
        fields |= {name: vars(value)[name] for name in state}
    return {kind.__name__: {name: encode(field) for name, field in fields.items()}}


class ObjectDecoder:
    def __init__(self, transfer: Any) -> None:
        self._function = Absent() if transfer is None else transfer

    def __call__(self, tag: str, content: Any, decode: Decoder) -> Any:
        if tag == "function":
            return self._function
        if tag in ("RandomState", "Generator"):
            return _random_generator(tag, decode(content))
        kind, fields = _CLASSES[tag], {name: decode(field) for name, field in content.items()}
        if dataclasses.is_dataclass(kind):
            return kind(**fields)  # type: ignore[operator]
        if kind is Pegasos:
            value = Pegasos(0, 0)
            allowed = set(vars(value))
        else:
            names = inspect.signature(kind).parameters
            value = kind(**{name: fields.pop(name) for name in names if name in fields})
            allowed = fields_of(_WITH_STATE.get(kind, ""))[1]
        if fields.keys() - allowed:
            raise ValueError(f"{tag} has no {min(fields.keys() - allowed)}")
        vars(value).update(fields)
        if isinstance(value, Measure) and hasattr(value, "f"):
            value.f = Absent()  # A name here would be imported and run.
        return value


def _random_generator(tag: str, state: dict[str, Any]) -> Any:
    name = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    # NumPy trusts these positions in its buffers.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a random generator's position is out of range")
    generator = getattr(np.random, tag)(getattr(np.random, name)())
    if tag == "RandomState":
        generator.set_state(state)
    else:
        generator.bit_generator.state = state
    return generator


def _as_texts(given: Any) -> Any:
    """Biopython's sequences among a parameter's samples, as their letters."""
    if isinstance(given, list | tuple):
        return type(given)(map(_as_texts, given))
    return as_text(given) if type(given).__module__.startswith("Bio.") else given
