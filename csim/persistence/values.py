"""Python's values, arrays and tables as JSON and back. All but the simplest become {tag: ...}."""

import math
import os
import sys
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix, issparse

from csim.blocks import Array
from csim.extras import import_extra
from csim.persistence.archive import PLAIN_KINDS

_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_TIMES: dict[str, Any] = {"date": date, "datetime": datetime}
_SPARSE: dict[str, Any] = {"csr_array": csr_array, "csr_matrix": csr_matrix}


class NotData(TypeError):
    """A value that only code could rebuild."""


class Encoder:
    def __init__(self, encode_object: Callable[[Any, "Encoder"], Any]) -> None:
        self.arrays: list[Array] = []
        self._encode_object = encode_object

    def __call__(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return [*map(self, value)]
        if kind in _COLLECTIONS.values():
            return {kind.__name__: [*map(self, value)]}
        if kind is dict:
            return {"dict": [[self(key), self(item)] for key, item in value.items()]}
        if kind is float:
            return {"float": str(value)}
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is range:
            return {"range": [value.start, value.stop, value.step]}
        if kind in _TIMES.values():
            return {kind.__name__: value.isoformat()}
        if isinstance(value, Path):
            return {"path": os.fspath(value)}
        return self._numpy(value) or self._pandas(value) or self._encode_object(value, self)

    def _numpy(self, value: Any) -> Any:
        if any(value is each for each in (float, np.float32, np.float64)):
            return {"type": np.dtype(value).name}
        if isinstance(value, np.dtype) and value.kind in "f":
            return {"dtype": value.name}
        if isinstance(value, np.generic) and value.dtype.kind in PLAIN_KINDS:
            return {"scalar": self(np.array(value))}
        if type(value) in (np.ndarray, np.memmap):
            if value.dtype.kind in "OT":
                return {"objects": [list(value.shape), [*map(self, value.ravel())]]}
            if value.dtype.kind in PLAIN_KINDS:
                self.arrays.append(np.asarray(value))
                return {"array": len(self.arrays) - 1}
        if issparse(value):
            rows = value.tocsr()
            parts = (rows.data, rows.indices, rows.indptr)
            return {type(rows).__name__: [list(map(int, rows.shape)), *map(self, parts)]}
        return None

    def _pandas(self, value: Any) -> Any:
        if (pandas := sys.modules.get("pandas")) is None:
            return None
        if type(value) is pandas.DataFrame:
            columns = [self._column(column) for _name, column in value.items()]
            return {"frame": [self(value.columns.tolist()), self(value.index.tolist()), columns]}
        if type(value) is pandas.Series:
            return {"series": [self(value.name), self(value.index.tolist()), self._column(value)]}
        if type(value) is pandas.Timestamp:
            return {"timestamp": value.isoformat()}
        if type(value) is pandas.Interval:
            return {"interval": self([value.left, value.right, value.closed])}
        if value is pandas.NA or value is pandas.NaT:
            return {"missing": str(value)}
        return None

    def _column(self, column: Any) -> list[Any]:
        if isinstance(column.dtype, np.dtype):
            return [None, self(column.to_numpy())]
        if column.dtype.name == "category":
            levels, codes = column.cat.categories.tolist(), column.cat.codes.to_numpy()
            return ["category", self([codes, levels, column.cat.ordered])]
        return [str(column.dtype), self(column.tolist())]


class Decoder:
    """Whatever it raises means that the document is not one that `Encoder` wrote."""

    def __init__(
        self, arrays: list[Array], decode_object: Callable[[str, Any, "Decoder"], Any]
    ) -> None:
        self._arrays = dict(enumerate(arrays))
        self._decode_object = decode_object

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            return [*map(self, value)]
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self(content))
        if tag in _TIMES:
            return _TIMES[tag].fromisoformat(content)
        if tag in _SPARSE:
            shape, *parts = self(content)
            matrix = _SPARSE[tag](tuple(parts), tuple(shape))
            matrix.check_format(full_check=True)
            return matrix
        if (method := getattr(self, f"_read_{tag}", None)) is not None:
            return method(content)
        return self._decode_object(tag, content, self)

    def _read_array(self, number: int) -> Array:
        return self._arrays.pop(number)  # Once each, so a small file can't ask for much work.

    def _read_dict(self, content: Any) -> dict[Any, Any]:
        return dict(self(content))

    def _read_float(self, content: str) -> float:
        return float(content)

    def _read_bytes(self, content: str) -> bytes:
        return bytes.fromhex(content)

    def _read_range(self, content: list[int]) -> range:
        if len(found := range(*content)) > 2**24:
            raise ValueError("a range is too long")
        return found

    def _read_path(self, content: str) -> Path:
        return Path(content)

    def _read_type(self, content: str) -> type:
        return {"float32": np.float32, "float64": np.float64}[content]

    def _read_dtype(self, content: str) -> np.dtype[Any]:
        return np.dtype(self._read_type(content))

    def _read_scalar(self, content: Any) -> Any:
        return self(content).reshape(())[()]

    def _read_objects(self, content: Any) -> Array:
        shape, items = self(content)
        return np.fromiter(items, object, len(items)).reshape(shape)

    def _read_frame(self, content: Any) -> Any:
        names, index, columns = content
        frame = _pandas().DataFrame(dict(enumerate(map(self._column, columns))))
        return frame.set_axis(self(names), axis=1).set_axis(self(index), axis=0)

    def _read_series(self, content: Any) -> Any:
        name, index, column = content
        series = self._column(column).set_axis(self(index))
        series.name = self(name)
        return series

    def _read_timestamp(self, content: str) -> Any:
        return _pandas().Timestamp(content)

    def _read_interval(self, content: Any) -> Any:
        return _pandas().Interval(*self(content))

    def _read_missing(self, content: str) -> Any:
        return _pandas().NaT if content == "NaT" else _pandas().NA

    def _column(self, content: Any) -> Any:
        dtype, cells = self(content)
        if dtype == "category":
            return _pandas().Series(_pandas().Categorical.from_codes(*cells))
        series = _pandas().Series(cells, dtype=cells.dtype if dtype is None else object)
        if dtype is not None and isinstance(
            wanted := _pandas().api.types.pandas_dtype(dtype), np.dtype
        ):
            wanted = object  # What an older pandas makes of a newer one's text.
        return series if dtype is None else series.astype(wanted)


def _pandas() -> Any:
    return import_extra("pandas", "tables", "This saved model")
