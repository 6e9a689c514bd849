"""Reads tables whose columns hold numbers, categories, ordered categories and gaps."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import count, repeat
from numbers import Number
from typing import Any, Self

import numpy as np

from csim.blocks import Array, DType, Selection
from csim.samples.base import Samples
from csim.samples.frames import Cells, columns_of, is_frame
from csim.samples.items import is_missing
from csim.samples.matrices import dense_rows
from csim.support.state import require


@dataclass(frozen=True)
class Column:
    name: Hashable
    # "number", "category" or "ordered".
    kind: str
    # The labels that a category's codes stand for.
    levels: tuple[Hashable, ...] = ()

    def check_state(self) -> None:
        require(self.kind in ("number", "category", "ordered"), "a column's kind is unknown")
        require(len({*self.levels}) == len(self.levels), "a column's levels repeat")


@dataclass(frozen=True, eq=False)
class Table(Samples):
    """Selection of numbers and of categories' codes, in which NaN is a gap."""

    values: Array
    columns: tuple[Column, ...]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Selection | int) -> Self:
        return replace(self, values=self.values[rows].reshape(-1, len(self.columns)))

    def take(self, indices: Array) -> Self:
        return self[indices]

    @property
    def width(self) -> int:
        return len(self.columns)

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        cells = self.values.astype(object)
        for position, column in enumerate(self.columns):
            if column.kind != "number":
                cells[:, position] = _look_up([*column.levels, None], self.values[:, position])
        return cells.astype(dtype or object)

    def check_state(self) -> None:
        is_sound = self.values.dtype == np.float64 and not np.isinf(self.values).any()
        require(is_sound and self.values.shape[1:] == (self.width,), "a table is wrong")
        for column, cells in zip(self.columns, self.values.T, strict=True):
            is_code = np.isnan(cells) | np.isin(cells, np.arange(len(column.levels)))
            require(column.kind == "number" or is_code.all(), "a category's code is out of range")

    def concatenate(self, other: "Table") -> "Table":
        other = other.recoded(self.columns)
        return Table(np.concatenate([self.values, other.values]), other.columns)

    def recoded(self, columns: Sequence[Column]) -> "Table":
        """Return the table coded by these columns. New categories are appended to their levels."""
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
        shape, given = X.shape, columns_of(X)
    else:
        X = dense_rows(X)
        cells = X if isinstance(X, np.ndarray) else np.array(X, object)
        if cells.ndim != 2:
            raise ValueError(
                f"{name} must be a table, with a row for each sample; its shape is {cells.shape}. "
                "Reshape your data."
            )
        shape = cells.shape
        given = (Cells(n, np.ma.getdata(c), np.ma.getmaskarray(c)) for n, c in enumerate(cells.T))
    if shape[1] == 0:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    values, columns = np.empty(shape), []
    for position, column in enumerate(given):
        try:
            kind, levels, values[:, position] = _read_column(column)
        except (TypeError, ValueError, OverflowError) as error:
            raise type(error)(
                f"Column {column.name!r} of {name} can't be read: {error}. A table argument must "
                "be made of strings, dates and real numbers."
            ) from None
        columns.append(Column(column.name, kind, tuple(levels)))
    if np.isinf(values).any():
        row, position = np.argwhere(np.isinf(values))[0]
        raise ValueError(f"{name} has infinity in row {row}, column {columns[position].name!r}.")
    return Table(values, tuple(columns))


def _read_column(cells: Cells) -> tuple[str, list[Hashable], Array]:
    """Return a column's kind, its levels, and its numbers or codes."""
    values, found = cells.values[~cells.gaps], np.full(len(cells.gaps), np.nan)
    kind, levels = "number", []
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if values.dtype.kind in "mM":
        values = (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s")
    elif values.dtype.kind not in "iuf":
        items = values.tolist()
        levels = cells.levels or [each for each in dict.fromkeys(items) if not is_missing(each)]
        codes = dict(zip(levels, count(), strict=False))
        values = np.fromiter(map(codes.get, items, repeat(np.nan)), np.float64, len(items))
        kind = "ordered" if cells.is_ordered else "category"
        if cells.levels is None and all(map(_is_number, levels)):
            kind, levels, values = "number", [], _look_up([*levels, np.nan], values)
    found[~cells.gaps] = values
    return kind, levels, found


def _is_number(level: object) -> bool:
    return isinstance(level, Number) and not isinstance(level, bool)


def _look_up(table: Sequence[object], codes: Array) -> Array:
    """Return the table's item for each code, and its last item for a gap."""
    items = np.fromiter(table, object, len(table))
    found: Array = items[np.nan_to_num(codes, nan=-1).astype(np.int64)]
    return found
