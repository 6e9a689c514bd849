"""Reads tables whose columns hold numbers, categories, ordered categories and gaps."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count, repeat
from typing import Any, Self

import numpy as np
from scipy.special import bdtrc

from csim import defaults
from csim.blocks import Array, DType, Selection
from csim.samples.base import Samples
from csim.samples.cells import TIMES, is_marker, number_of, seconds_of, sort_of, text_of
from csim.samples.frames import Cells, Names, chunked, column_order, columns_of, is_frame
from csim.samples.items import holds_vectors, is_missing, unnested
from csim.samples.matrices import ONE_COLUMN, dense_rows
from csim.samples.schema import FORMATTED, Column, decide_columns
from csim.support.state import require
from csim.support.warn import warn


@dataclass(frozen=True, eq=False)
class Table(Samples):
    """Rows of numbers and of categories' codes, in which NaN is a gap."""

    values: Array
    columns: tuple[Column, ...]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Selection | int) -> Self:
        return replace(self, values=self.values[rows].reshape(-1, len(self.columns)))

    def take(self, indices: Array) -> Self:
        return self[indices]

    def as_landmarks(self, indices: Array) -> "Table":
        # Without the other rows' levels, of which text and dates have one for each.
        bare = [replace(each, levels=()) if each.is_undeclared else each for each in self.columns]
        return self[indices].recoded(bare)

    @cached_property
    def schema(self) -> tuple[Column, ...]:
        """The columns for a fit to keep. Several candidates share them, and their warnings."""
        return decide_columns(self.columns, self.values)

    @property
    def width(self) -> int:
        return len(self.columns)

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        cells = self.values.astype(object)
        for position, column in enumerate(self.columns):
            if column.has_levels:
                cells[:, position] = _look_up([*column.levels, None], self.values[:, position])
        return cells.astype(dtype or object)

    def check_state(self) -> None:
        is_sound = self.values.dtype == np.float64 and not np.isinf(self.values).any()
        require(is_sound and self.values.shape[1:] == (self.width,), "a table is wrong")
        for column, cells in zip(self.columns, self.values.T, strict=True):
            is_code = np.isnan(cells) | np.isin(cells, np.arange(len(column.levels)))
            require(not column.has_levels or is_code.all(), "a category's code is out of range")

    def concatenate(self, other: "Table") -> "Table":
        other = other.recoded(self.columns)
        return Table(np.concatenate([self.values, other.values]), other.columns)

    def recoded(self, columns: Sequence[Column]) -> "Table":
        """Return the table coded by these columns. New categories are appended to their levels."""
        if len(columns) != self.width:
            raise ValueError(f"X has {self.width} features, but had {len(columns)} at fit.")
        order = column_order(names_of(columns), names_of(self.columns)) or range(self.width)
        values, found = self.values.take(order, axis=1), []
        for cells, position, wanted in zip(values.T, order, columns, strict=True):
            own = self.columns[position]
            if wanted.kind == "empty":
                cells[:] = np.nan
            elif own.has_levels or wanted.has_levels:
                known = ~np.isnan(cells)
                levels, places = _used_levels(own, cells[known])
                if wanted.has_levels:
                    codes, wanted = _match(levels, wanted)
                    cells[known] = codes[places]
                else:
                    cells[known] = _numbers(levels, wanted)[places]
            found.append(wanted)
        return Table(values, tuple(found))

    def warn_of_unseen(self, fitted: Sequence[Column]) -> None:
        """Name the categories that have hardly any of the fitted levels. They are recoded."""
        for cells, own, column in zip(self.values.T, self.columns, fitted, strict=True):
            if len(own.levels) == len(column.levels):
                continue
            unseen, total = cells[cells >= len(column.levels)], np.count_nonzero(cells >= 0)
            usual = min(max(column.rare_share, defaults.USUAL_UNSEEN_SHARE), 1)
            is_most = len(unseen) >= max(defaults.UNSEEN_SHARE * total, 1)
            if is_most and bdtrc(len(unseen) - 1, total, usual) < defaults.UNSEEN_CHANCE:
                warn(
                    f"In column {column.name!r}, {len(unseen)} of {total} cells have levels that "
                    f"were unseen or rare at fit, such as {own.levels[int(unseen[0])]!r}. Check "
                    f"that they are spelled as they were: {list(column.levels[:3])}."
                )


def names_of(columns: Sequence[Column]) -> Names:
    return [column.name for column in columns]


def _used_levels(column: Column, cells: Array) -> tuple[list[Hashable], Array]:
    """Return the levels or numbers that occur, and each cell's place among them."""
    if not column.has_levels:
        numbers, places = np.unique(cells, return_inverse=True)
        return numbers.tolist(), places
    occur = np.bincount(codes := cells.astype(np.int64)) > 0
    return [*compress(column.levels, occur.tolist())], (occur.cumsum() - 1)[codes]


def _match(levels: list[Hashable], column: Column) -> tuple[Array, Column]:
    """Return each level's code, and the column with those levels added that it lacks."""
    places = dict(zip(column.levels, count(), strict=False))
    new = [level for level in levels if level not in places]
    twins: dict[Hashable, int] = {}
    # A level may have changed its type, as from "10" to 10. Two texts are never the same level.
    if new and {*map(type, new), *map(type, places)} != {str}:
        alike: dict[object, list[Hashable]] = {}
        for level in places:
            alike.setdefault(_meaning(level), []).append(level)
        for level in new:
            same = alike.get(_meaning(level), [])
            same = [each for each in same if not (isinstance(each, str) and isinstance(level, str))]
            if len(same) == 1:
                twins[level] = places[same[0]]
    codes = [twins[x] if x in twins else places.setdefault(x, len(places)) for x in levels]
    return np.array(codes, np.float64), replace(column, levels=tuple(places))


def _meaning(level: Hashable) -> object:
    number = number_of(level)
    number = number if number == number else number_of(level, "dates")
    return number if number == number else text_of(level) or level


def _numbers(levels: list[Hashable], column: Column) -> Array:
    """Return each level's number. Stray words among numbers are gaps."""
    sort = column.source if column.source in TIMES else "numbers"
    numbers = np.array([number_of(level, sort) for level in levels], np.float64)
    known = {*column.markers}
    new = [levels[k] for k in np.flatnonzero(~np.isfinite(numbers)) if levels[k] not in known]
    has_numbers = sort == "numbers" and not np.isnan(numbers).all()
    for level in new:
        text = text_of(level)
        if not is_marker(level) and (text is None or FORMATTED.fullmatch(text) or not has_numbers):
            raise ValueError(
                f"Column {column.name!r} held {sort}, but now has {level!r}. Convert it to {sort}, "
                "or give the column a categorical type at fit."
            )
    if new:
        warn(f"Column {column.name!r} held {sort}, so text such as {new[0]!r} is read as a gap.")
    return numbers


def read_table(X: Any, name: str) -> Table:
    if isinstance(X, Table):
        return X
    if is_frame(X):
        shape, given = chunked(X).shape, columns_of(X)
    else:
        X = dense_rows(unnested(X, name))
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
            found, values[:, position] = _read_column(column)
        except (TypeError, ValueError, OverflowError) as error:
            advice = ONE_COLUMN if holds_vectors(column.values[~column.gaps]) else ""
            raise type(error)(
                f"Column {column.name!r} of {name} can't be read: {error}. A table argument must "
                f"be made of strings, dates and real numbers.{advice}"
            ) from None
        columns.append(found)
    if np.isinf(values).any():
        row, position = np.argwhere(np.isinf(values))[0]
        raise ValueError(f"{name} has infinity in row {row}, column {columns[position].name!r}.")
    return Table(values, tuple(columns))


def _read_column(cells: Cells) -> tuple[Column, Array]:
    """Return a column as its type has it, and its numbers or codes."""
    values, found = cells.values[~cells.gaps], np.full(len(cells.gaps), np.nan)
    column = Column(cells.name, "number")
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if values.dtype.kind in "mM":
        source = "dates" if values.dtype.kind == "M" else "durations"
        column, values = replace(column, source=source), seconds_of(values)
    elif values.dtype.kind not in "iuf":
        items, source = values.tolist(), "strings" if values.dtype.kind in "SUT" else "objects"
        levels = [each for each in cells.levels or dict.fromkeys(items) if not is_missing(each)]
        codes = dict(zip(levels, count(), strict=False))
        values = np.fromiter(map(codes.get, items, repeat(np.nan)), np.float64, len(items))
        if cells.levels is not None:
            column = Column(cells.name, "ordered" if cells.is_ordered else "category", (*levels,))
        elif all(sort_of(level) == "numbers" for level in levels):
            values = _look_up([*levels, np.nan], values)
        else:
            column = Column(cells.name, "category", (*levels,), source)
    found[~cells.gaps] = values
    return column, found


def _look_up(table: Sequence[object], codes: Array) -> Array:
    """Return the table's item for each code, and its last item for a gap."""
    items = np.fromiter(table, object, len(table))
    found: Array = items[np.nan_to_num(codes, nan=-1).astype(np.int64)]
    return found
