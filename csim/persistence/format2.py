"""Format 2: an estimator's parameters, and its model as records of declared fields.

docs/saving.md lists every record and field, and a test holds the two together. A change to any of
them is a new format, with a migration from this one.
"""

import dataclasses
import inspect
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from sklearn import model_selection

from csim.blocks import Array, Work
from csim.estimators import (
    classifiers,
    dboost,
    embeddings,
    kernel_regressor,
    neighbors,
    ordinal,
    pegasos,
    ranker,
    regressor,
)
from csim.measures.alignment import Alignment
from csim.measures.base import Measure
from csim.measures.compiled import Compiled
from csim.measures.encoding import Encoding
from csim.measures.function import Function
from csim.measures.registry import MEASURES
from csim.measures.terms import Scaling, Term
from csim.model import baselines, cells, features, linear, novelty, transfer, trust
from csim.model.landmarks import Landmarks
from csim.model.noise import Noise
from csim.model.regions import Regions
from csim.persistence.own_code import absent, as_user_input, require_fitted, with_own_code
from csim.persistence.values import Decoder, Encoder, Fields, build
from csim.samples.base import Samples
from csim.samples.fingerprints import Fingerprint, as_fingerprint
from csim.samples.items import Items
from csim.samples.point_sets import PointSets
from csim.samples.records import Records
from csim.samples.schema import Column
from csim.samples.sequences import as_text
from csim.samples.tables import Table
from csim.solvers.pegasos import PegasosState
from csim.solvers.whitening import Whitening
from csim.support.state import require
from csim.tasks import TASKS, Classes, Numbers, Queries, Ranks

_LINEAR = linear.LinearModel | cells.CellModel
# Each estimator, with the classes of its model and of that model's task.
ESTIMATORS: dict[type, tuple[type | UnionType, type | UnionType]] = {
    classifiers.LandmarkClassifier: (_LINEAR, Classes),
    classifiers.PairClassifier: (linear.LinearModel, Classes),
    regressor.LandmarkRegressor: (_LINEAR, Numbers),
    ordinal.LandmarkOrdinalRegressor: (_LINEAR, Ranks),
    ranker.LandmarkRanker: (linear.LinearModel, Queries),
    embeddings.LandmarkEmbedding: (features.EmbeddingModel | cells.CellEmbedding, NoneType),
    embeddings.PairEmbedding: (features.EmbeddingModel, Classes | None),
    dboost.DBoostClassifier: (baselines.StumpModel, Classes),
    neighbors.NeighborsClassifier: (baselines.NeighborModel, Classes),
    kernel_regressor.KernelRegressor: (baselines.KernelAverage, Numbers),
    pegasos.PegasosClassifier: (linear.PegasosModel, Classes),
    pegasos.PegasosRegressor: (linear.PegasosModel, Numbers),
}
# Dataclasses, which are saved field by field. Their annotations and `check_state` check a file.
RECORDS: dict[str, type] = {
    each.__name__: each
    for group in (
        (linear.LinearModel, linear.Head, linear.Report, linear.PegasosModel, PegasosState),
        (baselines.StumpModel, baselines.NeighborModel, baselines.KernelAverage),
        (features.EmbeddingModel, features.FeatureMap, features.Singles, features.Pairs),
        (Landmarks, transfer.FittedTransfer, Whitening, Column, Table, Encoding, PointSets),
        (cells.CellModel, cells.CellEmbedding, cells.Cells, cells.Cell, Regions),
        (Term, Scaling, Fingerprint),
        (trust.Trust, trust.Conformal, Noise, novelty.Novelty, novelty.Gaps, novelty.Contrast),
        TASKS,
    )
    for each in group
}
_SPLITTERS = """KFold StratifiedKFold GroupKFold StratifiedGroupKFold ShuffleSplit
    StratifiedShuffleSplit GroupShuffleSplit TimeSeriesSplit LeaveOneOut LeaveOneGroupOut
    PredefinedSplit"""
_TRANSFERS = (transfer.Exponential, transfer.Ramp, transfer.Capped)
# Public classes, which are saved as their parameters. A measure adds its `saved_attributes`.
_PUBLIC: dict[str, type] = {
    each.__name__: each for each in (*ESTIMATORS, *MEASURES.values(), *_TRANSFERS)
} | {name: getattr(model_selection, name) for name in _SPLITTERS.split()}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def fields_of(record: type) -> list[str]:
    return [field.name for field in dataclasses.fields(record) if field.init]


class StateEncoder(Encoder):
    def __init__(self) -> None:
        super().__init__()
        # The users' own transfers that predictions depend on.
        self.functions: set[int] = set()

    def describe_object(self, value: Any) -> tuple[str, object]:
        kind = type(value)
        if kind is np.random.RandomState:
            return "RandomState", value.get_state(legacy=False)
        if kind is np.random.Generator:
            return "Generator", value.bit_generator.state
        if RECORDS.get(kind.__name__) is kind:
            return kind.__name__, Fields(self._record(value))
        if _PUBLIC.get(kind.__name__) is kind:
            return kind.__name__, Fields(_public_state(value))
        if isinstance(value, Measure) and kind.prepare is Measure.prepare:
            return self.describe_object(Function(absent, value.kind, value.symmetric, True))
        if kind.__module__.startswith("Bio.") and (text := as_text(value)) is not None:
            return "str", text
        if not callable(value) and (fingerprint := as_fingerprint(value)) is not None:
            return self.describe_object(fingerprint)
        return ("function", None) if callable(value) else super().describe_object(value)

    def _record(self, record: object) -> dict[str, object]:
        fields = {name: getattr(record, name) for name in fields_of(type(record))}
        if isinstance(record, Landmarks):
            fields["samples"] = record.samples.unwrap()
            _require_data(record.samples)
        if isinstance(record, transfer.FittedTransfer) and record.function is not None:
            self.functions.add(id(record.function))
        return fields


class _CellEncoder(StateEncoder):
    def describe_object(self, value: Any) -> tuple[str, object]:
        # A function among the samples must not pass for a transfer.
        if callable(value):
            return Encoder().describe_object(value)
        return super().describe_object(value)


def _require_data(samples: Samples) -> None:
    """Refuse landmarks that a user's function would not get back as they were."""
    if type(samples) is Items:
        Encoder()(samples.unwrap())
    if type(samples) is Records:
        _CellEncoder()(samples.unwrap())
        for part in samples.parts.values():
            _require_data(part)


def _public_state(value: Any) -> dict[str, object]:
    fields = {name: getattr(value, name) for name in inspect.signature(type(value)).parameters}
    if isinstance(value, Function | Compiled):
        fields["f"] = absent
    if isinstance(value, Alignment) and hasattr(value.matrix, "keys"):
        rows = value.matrix.items()
        fields["matrix"] = {key: dict(row) if hasattr(row, "keys") else row for key, row in rows}
    saved = getattr(value, "saved_attributes", ())
    return fields | {name: getattr(value, name) for name in saved if hasattr(value, name)}


class StateDecoder(Decoder):
    """Raises InvalidState for a wrong document, and ValueError if code has to be handed in."""

    def __init__(self, arrays: list[Array], similarity: Any, own_transfer: Any) -> None:
        super().__init__(arrays)
        # The user's own code, and the number of features, which the landmarks must have too.
        self.similarity, self.transfer = similarity, own_transfer or absent
        self.width: int | None = None

    def decode_object(self, tag: str, content: object) -> object:
        if tag in ("function", "str"):
            return self.transfer if tag == "function" else str(content)
        if tag in ("RandomState", "Generator"):
            return build(tag, lambda state: _random_generator(tag, state), self(content))
        if not isinstance(content, dict) or tag not in RECORDS | _PUBLIC:
            return super().decode_object(tag, content)
        fields = {name: self(field) for name, field in content.items()}
        return self._record(RECORDS[tag], fields) if tag in RECORDS else _public_object(tag, fields)

    def _record(self, kind: type, fields: dict[str, Any]) -> object:
        with as_user_input():
            inspect.signature(kind).bind(**fields)  # A field that has a default may be absent.
        hints = get_type_hints(kind)
        for name in fields.keys() - {"samples"}:
            require(_is_a(fields[name], hints[name]), f"the {name} of a {kind.__name__} is wrong")
        if kind is Landmarks:
            self._restore_landmarks(fields)
        if fields.get("function") is absent:
            raise ValueError(
                "This model's transfer is your own function. Pass it: load(path, transfer=f)."
            )
        record = kind(**fields)
        if hasattr(record, "check_state"):
            with as_user_input():
                record.check_state()
        return record

    def _restore_landmarks(self, fields: dict[str, Any]) -> None:
        """Check the measure, and read the landmarks as a user's own would be."""
        fields["measure"], self.similarity = with_own_code(fields["measure"], self.similarity)
        require_fitted(measure := fields["measure"])
        with as_user_input():
            measure.restore(self.width)
            fields["samples"] = measure.read_landmarks(
                fields["samples"], self.width, fields["dtype"], "landmarks_", Work(1)
            )


def _public_object(tag: str, fields: dict[str, object]) -> object:
    kind = _PUBLIC[tag]
    names = inspect.signature(kind).parameters
    parameters = {name: fields.pop(name) for name in names if name in fields}
    require(
        fields.keys() <= {*getattr(kind, "saved_attributes", ())}, f"a {tag} has unknown fields"
    )
    if "f" in names:
        parameters["f"] = absent  # A name here would be imported and run.
    with as_user_input():
        value = kind(**parameters)
    vars(value).update(fields)
    return value


def _is_a(value: object, hint: Any) -> bool:
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_is_a(value, each) for each in arguments)
    if isinstance(value, tuple) and arguments[1:] == (...,):
        return all(_is_a(item, arguments[0]) for item in value)
    return isinstance(value, {int: Integral, float: Real}.get(kind, kind))


def _random_generator(tag: str, state: dict[str, Any]) -> object:
    name = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    # NumPy trusts these positions in its buffers.
    is_inside = 0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4
    require(is_inside, "its position is out of range")
    generator = getattr(np.random, tag)(getattr(np.random, name)())
    if tag == "RandomState":
        generator.set_state(state)
    else:
        generator.bit_generator.state = state
    return generator
