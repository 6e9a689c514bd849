"""Picks columns out of frames, arrays, sparse matrices and lists of records."""

from collections.abc import Mapping, Sized
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe
from scipy.sparse import issparse

from csim.blocks import Array
from csim.samples.cells import sort_of
from csim.samples.frames import Names, as_frame, cells_of, column_names, is_frame, is_series
from csim.samples.items import holds_objects, is_missing

# One position stands for that column's cells, and several for a narrower table.
Positions: TypeAlias = int | Array


def record_names(X: Any) -> Names | None:
    """Return the names of a frame's columns, or the keys of a list of dicts."""
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return [*dict.fromkeys(key for row in X if isinstance(row, Mapping) for key in row)]
    return column_names(X)


def as_columns(X: Any, names: Names | None, width: int | None, name: str) -> Any:
    """Return X as something that has columns. `names` are the keys to take from dicts."""
    if not (isinstance(X, list) or (holds_objects(X) and X.ndim == 1)):
        if len(X.shape) < 2:
            raise ValueError(f"A part names columns, but {name} has none: its shape is {X.shape}.")
        return X
    rows = [_as_row(row, names, f"Sample {number} of {name}") for number, row in enumerate(X)]
    if len(lengths := {*map(len, rows)} or {width or 0}) > 1:
        raise ValueError(f"The rows of {name} have from {min(lengths)} to {max(lengths)} columns.")
    cells = np.fromiter((cell for row in rows for cell in row), object)
    are_numbers = all(issubclass(kind, Real) for kind in {*map(type, cells)})
    return cells.astype(np.float64 if are_numbers else object).reshape(len(rows), lengths.pop())


def _as_row(row: Any, names: Names | None, subject: str) -> Any:
    if isinstance(row, Mapping) and names is not None:
        return [row.get(key) for key in names]
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Sized):
        raise ValueError(
            f"A part names columns, but {subject.lower()} is a {type(row).__name__}, not a row. "
            "Leave the columns out for a part that sees the whole sample."
        )
    return row


def find_columns(columns: Any, names: Names | None, width: int) -> Positions:
    """Return the positions of a name, a position, or a list, slice or mask of those."""

    def find(column: Any) -> int:
        if isinstance(column, Integral) and not isinstance(column, bool):
            if not -width <= int(column) < width:
                raise ValueError(f"There is no column {column}: the samples have {width}.")
            return int(column) % width
        if names is None:
            raise ValueError(f"Column {column!r} is asked for, but the columns have no names.")
        if (count := names.count(column)) != 1:
            raise ValueError(f"{count or 'No'} columns are named {column!r}, among {names[:8]}.")
        return names.index(column)

    if isinstance(columns, slice):
        first, last = columns.start, columns.stop
        # As in pandas, a slice of names includes its end.
        first = find(first) if isinstance(first, str) else first
        last = find(last) + 1 if isinstance(last, str) else last
        return np.arange(width)[first : last : columns.step]
    if isinstance(columns, str) or not isinstance(columns, Sized):
        return find(columns)
    if len(given := list(columns)) and all(isinstance(each, bool | np.bool_) for each in given):  # type: ignore[call-overload]
        if len(given) != width:
            raise ValueError(f"The mask has {len(given)} entries, for {width} columns.")
        return np.flatnonzero(given)
    return np.array([*map(find, given)], np.int64)


def take_columns(X: Any, positions: Positions) -> Any:
    where: Any = positions
    if isinstance(positions, np.ndarray):
        # A run of an array's columns needs no copy.
        is_run = (np.diff(positions) == 1).all()
        where = slice(int(positions[0]), int(positions[-1]) + 1) if is_run else positions.tolist()
    if is_pandas_like_dataframe(X):
        return X.iloc[:, where]
    return as_frame(X)[:, where].to_native() if is_frame(X) else X[:, where]


def cells_with_gaps(column: Any) -> list[Any]:
    """Return the cells of a series or a sequence, with None for each gap."""
    if is_series(column):
        cells = cells_of(column)
        column = cells.values.astype(object)
        column[cells.gaps] = None
    return [None if is_missing(cell) else cell for cell in column]


def holds_scalars(X: Any, position: int) -> bool:
    """Whether a column's cells are single numbers, words or times, as a table's are."""
    if issparse(X):
        return True
    cells = cells_with_gaps(take_columns(X, position))
    first = next((cell for cell in cells if cell is not None), 0)
    return isinstance(first, bool | np.bool_) or sort_of(first) != "objects"
