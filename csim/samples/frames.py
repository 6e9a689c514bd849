"""Reads the frames and series of pandas, polars and Arrow, through narwhals."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series, is_pandas_like_dataframe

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
    return not isinstance(X, np.ndarray | list) and is_into_dataframe(X)


def is_series(X: Any) -> bool:
    return not isinstance(X, np.ndarray | list) and is_into_series(X)


def as_frame(X: Any) -> Frame:
    # narwhals refuses repeated names, which pandas allows.
    if is_pandas_like_dataframe(X) and not X.columns.is_unique:
        X = X.set_axis(range(X.shape[1]), axis=1)
    frame: Frame = nw.from_native(X, eager_only=True)
    return frame


def as_series(X: Any) -> nw.Series[Any]:
    series: nw.Series[Any] = nw.from_native(X, series_only=True)
    return series


def column_names(X: Any) -> Names | None:
    """Return the names of X's columns, or None if it is no frame."""
    if not is_frame(X):
        return None
    return list(X.columns.tolist() if is_pandas_like_dataframe(X) else as_frame(X).columns)


def column_name(X: Any, position: int) -> str:
    names = column_names(X)
    return str(position) if names is None else repr(names[position])


def check_same_columns(expected: Iterable[Hashable] | None, X: Any, name: str, other: str) -> None:
    """Compare X's column names, if it has any, with those expected from `other`."""
    if expected is None or (names := column_names(X)) is None:
        return
    for position, (wanted, found) in enumerate(zip(expected, names, strict=False)):
        if wanted != found:
            raise ValueError(
                f"Column {position} of {name} is {found!r}, but {wanted!r} in {other}."
            )


def numpy_dtypes(X: Any) -> set[np.dtype[np.generic]] | None:
    """Return a frame's dtypes if all are NumPy's real ones. Such a frame is read in one step."""
    dtypes = set(X.dtypes) if is_pandas_like_dataframe(X) else {None}
    are_plain = all(isinstance(each, np.dtype) and each.kind in "biuf" for each in dtypes)
    return dtypes if are_plain else None  # type: ignore[return-value]


def is_float32(X: Any) -> bool:
    """Whether all of a frame's columns, or a series, hold float32."""
    if is_series(X):
        return bool(as_series(X).dtype == nw.Float32)
    if (dtypes := numpy_dtypes(X)) is not None:
        return all(each.name == "float32" for each in dtypes)
    return all(each == nw.Float32 for each in as_frame(X).schema.dtypes())


def holds_only_numbers(X: Any) -> bool:
    """Whether the types of all of a frame's columns are numbers or booleans."""
    return numpy_dtypes(X) is not None or all(
        each.is_numeric() or each == nw.Boolean for each in as_frame(X).schema.dtypes()
    )


def columns_of(X: Any) -> Iterator[Cells]:
    for name, column in zip(column_names(X) or [], as_frame(X).iter_columns(), strict=True):
        yield cells_of(column, name)


def cells_of(series: Any, name: Hashable = None) -> Cells:
    column = as_series(series)
    gaps, dtype = column.is_null().to_numpy().astype(bool), column.dtype
    if dtype not in (nw.Categorical, nw.Enum):
        return Cells(name, column.to_numpy(), gaps)
    values = np.fromiter(column.to_list(), object, len(column))
    try:
        levels = column.cat.get_categories().to_list()
    except AttributeError:  # narwhals takes an Arrow dictionary in pandas for pandas' own kind.
        return cells_of(column.to_frame().to_arrow()[0], name)
    return Cells(name, values, gaps, levels, nw.is_ordered_categorical(column))
