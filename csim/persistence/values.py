"""Users' values, arrays and tables as JSON and back. All but the simplest become {tag: ...}."""

import hashlib
import math
import os
import sys
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import csr_array, csr_matrix, issparse

from csim.blocks import Array
from csim.persistence.archive import PLAIN_KINDS
from csim.samples import frames
from csim.support.extras import import_extra
from csim.support.state import InvalidState, require

# Narrowest first. An array is stored in the first that holds its values exactly.
_NARROW_TYPES = [*map(np.dtype, ("bool", "uint8", "int8", "int16", "int32", "float32"))]
# A smaller array takes less room than the member's own headers.
_SMALL_BYTES = 256
# Equal arrays share a member, so often at most. A small file then can't ask for much work.
_MOST_USES = 4


class NotData(TypeError):
    """A value that only code could rebuild."""


class Fields(dict[str, object]):
    """An object's fields, which are written under their names."""


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._members: dict[object, list[int]] = {}

    def __call__(self, value: Any) -> object:
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is list and not _is_ragged(value):
            return [*map(self, value)]
        if kind in (np.ndarray, np.memmap) and value.dtype.kind in PLAIN_KINDS:
            return self._array(np.asarray(value))
        known = _describe(value) or _describe_pandas(value) or _describe_columnar(value)
        tag, content = known or self.describe_object(value)
        if isinstance(content, Fields):
            return {tag: {name: self(field) for name, field in content.items()}}
        return {tag: [*map(self, content)] if isinstance(content, list) else self(content)}

    def describe_object(self, value: object) -> tuple[str, object]:
        """Return the tag and the content of a value that is not plain data."""
        raise NotData(f"a {type(value).__name__}")

    def _array(self, values: Array) -> object:
        if values.nbytes > _SMALL_BYTES and (narrow := _narrowed(values)) is not None:
            is_bits = narrow.dtype == bool
            stored = self._member(np.packbits(narrow) if is_bits else narrow.ravel())
            return {"packed": [stored, is_bits, values.dtype.name, list(values.shape)]}
        return self._member(values)

    def _member(self, values: Array) -> object:
        key = values.dtype, values.shape, hashlib.sha256(values.tobytes()).digest()
        if not self._members.get(key):
            self._members[key] = [len(self.arrays)] * _MOST_USES
            self.arrays.append(values)
        return {"array": self._members[key].pop()}


def _narrowed(values: Array) -> Array | None:
    def survives(some: Array, dtype: np.dtype[np.generic]) -> bool:
        with np.errstate(all="ignore"):
            return some.astype(dtype).astype(some.dtype).tobytes() == some.tobytes()

    for dtype in _NARROW_TYPES if values.dtype.kind in "biuf" else ():
        is_narrower = dtype.kind == "b" or dtype.itemsize < values.itemsize
        if is_narrower and survives(values.flat[:256], dtype) and survives(values, dtype):
            return values.astype(dtype)
    return None


def _is_ragged(items: list[Any]) -> bool:
    """Whether a list holds arrays that differ only in length, which are then stored as one."""
    if len(items) < 2 or not all(type(each) is np.ndarray and each.ndim for each in items):
        return False
    return len({(each.dtype, each.shape[1:]) for each in items}) == 1


def _describe(value: Any) -> tuple[str, object] | None:
    kind = type(value)
    if kind is list:
        return "ragged", [np.concatenate(value), np.array([*map(len, value)])]
    if kind in (tuple, set, frozenset):
        return kind.__name__, list(value)
    if kind is dict:
        return "dict", [list(pair) for pair in value.items()]
    if kind in (range, slice):
        return kind.__name__, [value.start, value.stop, value.step]
    if kind is timedelta:
        return "timedelta", [value.days, value.seconds, value.microseconds]
    if kind in (float, bytes, date, datetime, time, Decimal):
        return kind.__name__, value.hex() if kind is bytes else str(value)
    if isinstance(value, Path):
        return "path", os.fspath(value)
    if any(value is each for each in (float, np.float32, np.float64)):
        return "type", np.dtype(value).name
    if isinstance(value, np.dtype) and value.kind == "f":
        return "dtype", value.name
    if isinstance(value, np.generic) and value.dtype.kind in PLAIN_KINDS:
        return "scalar", np.array(value)
    if kind is np.ndarray and value.dtype.kind in "OT":
        return "objects", [list(value.shape), list(value.ravel())]
    if issparse(value):
        rows = value.tocsr()
        return type(rows).__name__, [[*map(int, rows.shape)], rows.data, rows.indices, rows.indptr]
    return None


def _describe_pandas(value: Any) -> tuple[str, object] | None:
    def column(series: Any) -> list[object]:
        if isinstance(series.dtype, np.dtype):
            return [None, series.to_numpy()]
        if series.dtype.name == "category":
            levels, codes = series.cat.categories.tolist(), series.cat.codes.to_numpy()
            return ["category", [codes, levels, series.cat.ordered]]
        if type(series.dtype).__name__ == "ArrowDtype":  # pandas can't read all of their names.
            return ["arrow", series.array.__arrow_array__()]
        return [str(series.dtype), series.tolist()]

    if (pandas := sys.modules.get("pandas")) is None:
        return None
    if type(value) is pandas.DataFrame:
        columns = [column(series) for _name, series in value.items()]
        return "frame", [value.columns.tolist(), value.index.tolist(), columns]
    if type(value) is pandas.Series:
        return "series", [value.name, value.index.tolist(), column(value)]
    if isinstance(value, pandas.Index):
        return "tuple", value.tolist()
    if type(value) is pandas.Timestamp:
        return "timestamp", value.isoformat()
    if type(value) is pandas.Timedelta:
        return "duration", value.to_timedelta64()
    if type(value) is pandas.Period:
        return "period", [value.ordinal, value.freqstr]
    if type(value) is pandas.Interval:
        return "interval", [value.left, value.right, value.closed]
    return ("missing", str(value)) if value is pandas.NA or value is pandas.NaT else None


def _describe_columnar(value: Any) -> tuple[str, object] | None:
    """Describe a frame or a series of polars or Arrow."""
    if (library := type(value).__module__.partition(".")[0]) not in _COLUMNAR:
        return None
    if frames.is_frame(value):
        frame = frames.as_frame(value)
        return "columns", [library, {name: frame[name].to_native() for name in frame.columns}]
    if not frames.is_series(value):
        return None
    series, cells = frames.as_series(value), frames.cells_of(value)
    kind, detail = type(series.dtype).__name__, getattr(series.dtype, "time_zone", None)
    if cells.levels is not None:
        kind, detail = "Enum" if cells.is_ordered else "Categorical", cells.levels
    is_exact = cells.values.dtype.kind in ("mM" if cells.gaps.any() else "mMbiuf")
    return "column", [
        library,
        series.name,
        kind,
        detail,
        cells.values if is_exact else series.to_list(),
    ]


class Decoder:
    def __init__(self, arrays: list[Array]) -> None:
        self._arrays, self._uses = arrays, Counter[int]()

    def __call__(self, value: object) -> Any:
        if isinstance(value, list):
            return [*map(self, value)]
        if not isinstance(value, dict):
            return value
        require(len(value) == 1, "a value has no single tag")
        ((tag, content),) = value.items()
        if tag == "array":
            require(type(content) is int and 0 <= content < len(self._arrays), "no such array")
            self._uses[content] += 1
            require(self._uses[content] <= _MOST_USES, "an array is used too often")
            array = self._arrays[content]
            return array if self._uses[content] == 1 else array.copy()
        if tag in _BUILDERS:
            return build(tag, _BUILDERS[tag], self(content))
        return self.decode_object(tag, content)

    def decode_object(self, tag: str, content: object) -> object:
        raise InvalidState(f"the tag {tag!r} is unknown")


def build(tag: str, builder: Callable[[Any], object], content: object) -> object:
    """Call a library's constructor on a value's content. If it refuses, the content is wrong."""
    try:
        return builder(content)
    except (
        TypeError,
        ValueError,
        LookupError,
        AttributeError,
        ArithmeticError,
        nw.exceptions.NarwhalsError,
    ) as error:
        raise InvalidState(f"a {tag} is malformed ({error!r})") from error


def _unpack(stored: Array, is_bits: bool, dtype: str, shape: list[int]) -> Array:
    require(np.dtype(dtype).kind in "biuf" and stored.dtype.kind in "iuf", "it holds no numbers")
    values = np.unpackbits(stored)[: math.prod(shape)] if is_bits else stored
    return values.reshape(shape).astype(dtype)


def _split(steps: Array, lengths: Array) -> list[Array]:
    require(lengths.min() >= 0 and lengths.sum() == len(steps), "its lengths are wrong")
    return np.split(steps, np.cumsum(lengths)[:-1])


def _range(bounds: list[int]) -> range:
    require(len(found := range(*bounds)) <= 2**24, "it is too long")
    return found


def _sparse(kind: type[csr_array], shape: list[int], *parts: Array) -> csr_array:
    matrix = kind(parts, tuple(shape))
    matrix.check_format(full_check=True)
    return matrix


def _pandas() -> ModuleType:
    return import_extra("pandas", "tables", "This saved model")


def _column(dtype: str | None, cells: Any) -> Any:
    if dtype == "category":
        return _pandas().Series(_pandas().Categorical.from_codes(*cells))
    if dtype == "arrow":
        return _pandas().Series(_pandas().arrays.ArrowExtensionArray(cells))
    series = _pandas().Series(cells, dtype=cells.dtype if dtype is None else object)
    # An older pandas takes the name of a newer one's text for NumPy's.
    if dtype is None or isinstance(_pandas().api.types.pandas_dtype(dtype), np.dtype):
        return series
    return series.astype(dtype)


def _frame(names: list[object], index: list[object], columns: list[Any]) -> Any:
    frame = _pandas().DataFrame({number: _column(*each) for number, each in enumerate(columns)})
    return frame.set_axis(names, axis=1).set_axis(index, axis=0)


def _columnar(library: str) -> ModuleType:
    require(library in _COLUMNAR, "its library is unknown")
    return import_module(library)


def _columnar_series(library: str, name: str, kind: str, detail: Any, cells: Any) -> Any:
    module = _columnar(library)
    if kind in ("Enum", "Categorical") and library == "pyarrow":
        codes = [*map({level: code for code, level in enumerate(detail)}.get, cells)]
        parts = module.array(codes, "int32"), module.array(detail)
        return module.chunked_array(
            [module.DictionaryArray.from_arrays(*parts, ordered=kind == "Enum")]
        )
    # Other types are told by their cells.
    dtype = nw.Enum(detail) if kind == "Enum" else _SIMPLE_TYPES.get(kind)
    series = nw.new_series(name, cells, dtype, backend=module)
    if kind == "Datetime" and detail is not None:
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(detail)
    return series.to_native()


def _columnar_frame(library: str, columns: dict[str, Any]) -> Any:
    return getattr(_columnar(library), _COLUMNAR[library])(columns)


# The libraries, with their constructors of frames.
_COLUMNAR = {"polars": "DataFrame", "pyarrow": "table"}
_SIMPLE_NAMES = """Boolean String Categorical Float32 Float64 Int8 Int16 Int32 Int64 UInt8 UInt16
    UInt32 UInt64"""
_SIMPLE_TYPES = {name: getattr(nw, name) for name in _SIMPLE_NAMES.split()}
_FLOATS = {"float32": np.float32, "float64": np.float64}
_BUILDERS: dict[str, Callable[[Any], object]] = {
    "packed": lambda parts: _unpack(*parts),
    "ragged": lambda parts: _split(*parts),
    **{each.__name__: each for each in (tuple, set, frozenset, dict, float)},
    "range": _range,
    "slice": lambda bounds: slice(*bounds),
    "bytes": bytes.fromhex,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": lambda parts: timedelta(*parts),
    "Decimal": Decimal,
    "path": Path,
    "type": _FLOATS.__getitem__,
    "dtype": lambda name: np.dtype(_FLOATS[name]),
    "scalar": lambda array: array.reshape(())[()],
    "objects": lambda parts: np.fromiter(parts[1], object, len(parts[1])).reshape(parts[0]),
    "csr_array": lambda parts: _sparse(csr_array, *parts),
    "csr_matrix": lambda parts: _sparse(csr_matrix, *parts),
    "frame": lambda parts: _frame(*parts),
    "series": lambda parts: _column(*parts[2]).set_axis(parts[1]).rename(parts[0]),
    "timestamp": lambda text: _pandas().Timestamp(text),
    "duration": lambda value: _pandas().Timedelta(value),
    "period": lambda parts: _pandas().Period(ordinal=parts[0], freq=parts[1]),
    "column": lambda parts: _columnar_series(*parts),
    "columns": lambda parts: _columnar_frame(*parts),
    "interval": lambda parts: _pandas().Interval(*parts),
    "missing": lambda text: _pandas().NaT if text == "NaT" else _pandas().NA,
}
