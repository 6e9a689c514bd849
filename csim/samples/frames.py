"""Reads the frames and series of pandas, polars and Arrow, through narwhals."""

import sys
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    is_into_dataframe,
    is_into_series,
    is_pandas_dataframe,
    is_pandas_like_dataframe,
    is_pandas_like_series,
)

from csim.blocks import Array

Frame: TypeAlias = nw.DataFrame[Any]
Names: TypeAlias = list[Hashable]


@dataclass(frozen=True)
class Cells:
    """One column of a table, whichever library held it."""

    name: Hashable
    values: Array
    # A mask. The values under it mean nothing.
    gaps: Array
    # The levels that a categorical type declares, and whether it declares their order too.
    levels: Names | None = None
    is_ordered: bool = False


def is_frame(X: Any) -> bool:
    if isinstance(X, np.ndarray | list):
        return False
    return is_pandas_dataframe(X) or is_into_dataframe(chunked(X))


def is_series(X: Any) -> bool:
    if isinstance(X, np.ndarray | list) or is_pandas_dataframe(X):
        return False
    return bool(is_into_series(chunked(X)))


def chunked(X: Any) -> Any:
    """Return Arrow's single chunks in the forms that narwhals and scikit-learn know."""
    if (arrow := sys.modules.get("pyarrow")) and isinstance(X, arrow.Array | arrow.RecordBatch):
        return arrow.chunked_array([X]) if isinstance(X, arrow.Array) else arrow.table(X)
    return X


def as_frame(X: Any) -> Frame:
    # narwhals refuses repeated names, which pandas allows.
    if is_pandas_like_dataframe(X) and not X.columns.is_unique:
        X = X.set_axis(range(X.shape[1]), axis=1)
    frame: Frame = nw.from_native(chunked(X), eager_only=True)
    return frame


def as_series(X: Any) -> nw.Series[Any]:
    series: nw.Series[Any] = nw.from_native(chunked(X), series_only=True)
    return series


def column_names(X: Any) -> Names | None:
    """Return the names of X's columns, or None if it is no frame."""
    if not is_frame(X):
        return None
    if not is_pandas_like_dataframe(X):
        return list(as_frame(X).columns)
    names: Names = X.columns.tolist()
    # NaN would not equal itself.
    return [n if n == n else None for n in names] if X.columns.dtype.kind in "fmM" else names


def column_name(X: Any, position: int) -> str:
    names = column_names(X)
    return str(position) if names is None else repr(names[position])


def are_default(names: Names) -> bool:
    """Whether columns are just numbered from 0, which tells nothing about them."""
    return names == [*range(len(names))]


def column_order(
    expected: Names, found: Names, name: str = "X", other: str = "fit"
) -> list[int] | None:
    """Return where the expected columns are, or None if they go by position."""
    if expected == found or are_default(expected) or are_default(found):
        return None
    places = {label: position for position, label in enumerate(found)}
    if places.keys() != {*expected} or not len(places) == len(found) == len(expected):
        raise _other_columns(expected, found, name, other)
    return [places[label] for label in expected]


def in_order(expected: Iterable[Hashable] | None, X: Any, name: str, other: str) -> Any:
    """Return a frame with its columns in the order that `other` has, and anything else as it is."""
    if expected is None or (names := column_names(X)) is None:
        return X
    if (order := column_order([*expected], names, name, other)) is None:
        return X
    return X.iloc[:, order] if is_pandas_like_dataframe(X) else as_frame(X)[:, order].to_native()


def check_same_columns(expected: Iterable[Hashable] | None, X: Any, name: str, other: str) -> None:
    """Compare X's column names, if it has any, with those expected from `other`."""
    if expected is None or (names := column_names(X)) is None:
        return
    if any(wanted != found for wanted, found in zip(expected, names, strict=False)):
        raise _other_columns([*expected], names, name, other)


def _other_columns(expected: Names, found: Names, name: str, other: str) -> ValueError:
    wanted, given = {*expected}, {*found}
    extra = [
        f"Column {k} of {name} is {n!r}, which is not in {other}."
        for k, n in enumerate(found)
        if n not in wanted
    ]
    missing = [f"{name} lacks {n!r}, a column in {other}." for n in expected if n not in given]
    moved = [
        f"Column {k} of {name} is {b!r}, but {a!r} in {other}."
        for k, (a, b) in enumerate(zip(expected, found, strict=False))
        if a != b
    ]
    faults = extra[:1] + missing[:1] or moved[:1]
    return ValueError(" ".join(faults) or f"{name} and {other} repeat their columns differently.")


def pandas_dtypes(X: Any) -> set[Any] | None:
    """Return the types of a pandas frame's columns, or None for anything else."""
    is_pandas = not isinstance(X, np.ndarray) and is_pandas_like_dataframe(X)
    return set(X.dtypes.to_numpy()) if is_pandas else None


def are_plain(dtypes: set[Any]) -> bool:
    return all(isinstance(each, np.dtype) and each.kind in "biuf" for each in dtypes)


def numpy_dtypes(X: Any) -> set[np.dtype[np.generic]] | None:
    """Return a frame's dtypes if all are NumPy's real ones. Such a frame is read in one step."""
    dtypes = pandas_dtypes(X)
    return dtypes if dtypes is not None and are_plain(dtypes) else None


def is_float32(X: Any) -> bool:
    """Whether all of a frame's columns, or a series, hold float32."""
    if is_series(X):
        dtype = as_series(X).dtype
        return bool(getattr(dtype, "inner", dtype) == nw.Float32)
    if (dtypes := numpy_dtypes(X)) is not None:
        return all(each.name == "float32" for each in dtypes)
    return all(each == nw.Float32 for each in as_frame(X).schema.dtypes())


def holds_only_numbers(X: Any, dtypes: set[Any] | None) -> bool:
    """Whether a frame's types are all numbers or booleans, given its `pandas_dtypes`."""
    if dtypes is not None and (are_plain(dtypes) or any(map(_is_text, dtypes))):
        return are_plain(dtypes)
    return all(each.is_numeric() or each == nw.Boolean for each in as_frame(X).schema.dtypes())


def text_columns(X: Any) -> list[int]:
    """Return the positions of a frame's columns whose types may hold strings, but no levels."""
    dtypes = as_frame(X).schema.dtypes()
    return [position for position, each in enumerate(dtypes) if each in (nw.String, nw.Object)]


def columns_of(X: Any) -> Iterator[Cells]:
    names = column_names(X) or []
    if not is_pandas_dataframe(X):
        yield from map(cells_of, as_frame(X).iter_columns(), names)
        return
    dtypes = X.dtypes.to_numpy() if len(X) == 1 else [None]
    if all(_is_number(each) or _is_text(each) for each in dtypes):
        # Making a series of each column would take longer than the prediction.
        for name, dtype, cell in zip(names, dtypes, X.to_numpy(object).T, strict=True):
            if _is_number(dtype):
                yield Cells(name, values := cell.astype(dtype), np.isnan(values))
            else:
                yield Cells(name, cell, np.array([not isinstance(cell[0], str)]))
        return
    for name, (_, column) in zip(names, X.items(), strict=True):
        # For the commonest types, narwhals would take most of the time of predicting a row.
        if _is_number(dtype := column.dtype):
            yield Cells(name, values := column.to_numpy(), np.isnan(values))
        elif _is_text(dtype):
            yield Cells(name, column.to_numpy(), column.array.isna())
        else:
            yield cells_of(column.rename(None), name)


def _is_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _is_text(dtype: object) -> bool:
    return type(dtype).__name__ == "StringDtype"


def cells_of(series: Any, name: Hashable = None) -> Cells:
    column = as_series(series)
    gaps, dtype = column.is_null().to_numpy().astype(bool), column.dtype
    if dtype not in (nw.Categorical, nw.Enum):
        values = column.to_numpy()
        # polars gives a matrix for vectors of one length.
        return Cells(name, values if values.ndim == 1 else np.fromiter(values, object), gaps)
    if is_pandas_like_series(native := column.to_native()) and native.dtype.name != "category":
        # narwhals takes an Arrow dictionary in pandas for pandas' own kind.
        return cells_of(native.array.__arrow_array__(), name)
    values = np.fromiter(column.to_list(), object, len(column))
    if column.implementation.is_polars() and dtype == nw.Categorical:
        # Its own list of levels may be shared with unrelated columns.
        return Cells(name, values, gaps, [*dict.fromkeys(values[~gaps])])
    levels = column.cat.get_categories().to_list()
    return Cells(name, values, gaps, levels, nw.is_ordered_categorical(column))


def join_frames(parts: list[Any]) -> Any:
    """Stack frames. A categorical column stays one, even if its levels differ among them."""
    if is_pandas_like_dataframe(parts[0]):
        parts = [as_frame(part).to_native() for part in parts]
        for name, first in parts[0].dtypes.items():
            dtypes = [part[name].dtype for part in parts]
            if all(each.name == "category" for each in dtypes) and any(
                first != each for each in dtypes
            ):
                levels = _all_levels(
                    [each.categories.tolist() for each in dtypes], first.ordered, name
                )
                parts = [part.astype({name: type(first)(levels, first.ordered)}) for part in parts]
    return nw.concat([*map(as_frame, parts)]).to_native()


def _all_levels(lists: list[list[Any]], is_ordered: bool, name: Hashable) -> Names:
    levels = [*dict.fromkeys(level for each in sorted(lists, key=len)[::-1] for level in each)]
    if not is_ordered or (
        all(each == [x for x in levels if x in each] for each in lists) and levels in lists
    ):
        return levels
    if all(each == sorted(each) for each in lists):
        return sorted(levels)
    raise ValueError(
        f"The parts of column {name!r} order their levels differently. Give them one categorical "
        "type that lists all the levels."
    )


def single_column(X: Any) -> Cells | None:
    """Return the cells of a series, or of a frame of one column."""
    if is_frame(X):
        return next(columns_of(X)) if X.shape[1] == 1 else None
    return cells_of(X) if is_series(X) else None
