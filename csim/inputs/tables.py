"""Reads tables whose columns hold numbers, categories, ordered categories and gaps."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from csim.blocks import Array
from csim.inputs.frames import is_frame
from csim.inputs.matrices import dense_rows


@dataclass(frozen=True)
class Column:
    name: Hashable
    # "number", "category" or "ordered".
    kind: str
    # The labels that a category's codes stand for.
    levels: tuple[Hashable, ...] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of numbers and of categories' codes, in which NaN is a gap."""

    values: Array
    columns: tuple[Column, ...]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Table":
        return replace(self, values=self.values[rows].reshape(-1, len(self.columns)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        cells = self.values.astype(object)
        for position, column in enumerate(self.columns):
            if column.kind != "number":
                cells[:, position] = _look_up([*column.levels, None], self.values[:, position])
        return cells.astype(dtype or object)

    def joined(self, other: "Table") -> "Table":
        other = other.recoded(self.columns)
        return Table(np.concatenate([self.values, other.values]), other.columns)

    def recoded(self, columns: Sequence[Column]) -> "Table":
        """In the terms of these columns. New categories are added to the end of their levels."""
        values, found = self.values.copy(), []
        for position, (own, wanted) in enumerate(zip(self.columns, columns, strict=True)):
            cells, levels = values[:, position], own.levels
            if own.kind == "number" and wanted.kind != "number":
                known = ~np.isnan(cells)
                numbers, cells[known] = np.unique(cells[known], return_inverse=True)
                levels = tuple(numbers.tolist())
            if wanted.kind != "number":
                places = {level: code for code, level in enumerate(wanted.levels)}
                codes = [places.setdefault(level, len(places)) for level in levels]
                cells[:] = _look_up([*codes, np.nan], cells)
                wanted = replace(wanted, levels=tuple(places))
            elif own.kind != "number":
                if wrong := [level for level in levels if not isinstance(level, Number)]:
                    raise ValueError(f"Column {own.name!r} held numbers, but now has {wrong[0]!r}.")
                cells[:] = _look_up([*levels, np.nan], cells)
            found.append(wanted)
        return Table(values, tuple(found))


def read_table(X: Any, name: str) -> Table:
    if isinstance(X, Table):
        return X
    if is_frame(X):
        shape, given = X.shape, list(X.items())
    else:
        X = dense_rows(X)
        cells = X if isinstance(X, np.ndarray) else np.array(X, object)
        if cells.ndim != 2:
            raise ValueError(
                f"{name} must be a table, with a row for each sample; its shape is {cells.shape}. "
                "Reshape your data."
            )
        shape, given = cells.shape, list(enumerate(cells.T))
    if shape[1] == 0:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    values, columns = np.empty(shape), []
    for position, (label, column) in enumerate(given):
        try:
            kind, levels, values[:, position] = _read_column(column)
        except (TypeError, ValueError, OverflowError) as error:
            raise type(error)(
                f"Column {label!r} of {name} can't be read: {error}. A table argument must be "
                "made of strings, dates and real numbers."
            ) from None
        columns.append(Column(label, kind, tuple(levels)))
    if np.isinf(values).any():
        row, position = np.argwhere(np.isinf(values))[0]
        raise ValueError(f"{name} has infinity in row {row}, column {columns[position].name!r}.")
    return Table(values, tuple(columns))


def _read_column(column: Any) -> tuple[str, list[Hashable], Array]:
    dtype, in_pandas = column.dtype, hasattr(column, "iloc")
    if dtype.name == "category":
        codes = column.cat.codes.to_numpy()
        kind = "ordered" if dtype.ordered else "category"
        return kind, dtype.categories.tolist(), np.where(codes < 0, np.nan, codes)
    if dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if dtype.kind in "mM":
        times = np.asarray(column.to_numpy(f"{dtype.kind}8[us]") if in_pandas else column)
        return "number", [], (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
    if dtype.kind in "iuf":
        if in_pandas:
            return "number", [], column.to_numpy(np.float64, na_value=np.nan)
        return "number", [], np.ma.filled(column.astype(np.float64), np.nan)
    levels, codes = _factorize(column)
    if all(isinstance(level, Number) and not isinstance(level, bool) for level in levels):
        return "number", [], _look_up([*map(float, levels), np.nan], codes)
    return "category", levels, codes


def _factorize(column: Any) -> tuple[list[Any], Array]:
    if pandas := sys.modules.get("pandas"):
        codes, levels = pandas.factorize(
            column if hasattr(column, "iloc") else column.astype(object)
        )
        return levels.tolist(), np.where(codes < 0, np.nan, codes)
    places: dict[Any, int] = {}
    found = [
        np.nan if cell is None or cell != cell else places.setdefault(cell, len(places))
        for cell in column.tolist()
    ]
    return list(places), np.array(found, np.float64)


def _look_up(table: list[Any], codes: Array) -> Array:
    """A gap gets the last item."""
    items = np.fromiter(table, object, len(table))
    found: Array = items[np.nan_to_num(codes, nan=-1).astype(np.int64)]
    return found
