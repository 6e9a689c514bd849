"""Decides at fit what each column of a table is, and says so where that is in doubt."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from csim import defaults
from csim.blocks import Array
from csim.samples.cells import TIMES, is_marker, number_of, sort_of, text_of
from csim.support.printing import format_table
from csim.support.state import require, require_finite
from csim.support.warn import warn

# Numbers whose meaning depends on the country or on a unit.
FORMATTED = re.compile(r"[-+(<>]? ?[$€£¥₹]? ?-?[.,]?\d[\d.,'’\s]*[%$€£¥₹)]?-?")
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d|(19|20)\d\d-[01]\d$|(\d\d?[- ])?"
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-., ]+\d+)",
    re.IGNORECASE,
)
_PADDED = re.compile(r"0\d")
_ID = re.compile(r"(?i:(.*[_ .])?id|index|unnamed: 0)|.*[a-z]I[dD]")
_DECLARE = "If it is a category, give it a categorical type."


@dataclass(frozen=True)
class Column:
    name: Hashable
    # "number", "category", "ordered", or "empty" if it had only gaps at fit.
    kind: str
    # The labels that a category's codes stand for.
    levels: tuple[Hashable, ...] = ()
    # For numbers, "text" or one of `TIMES` if they came from that. For levels that no type
    # declares, "objects", or "strings" if their array could hold nothing else.
    source: str = ""
    # The words that stood for gaps among numbers.
    markers: tuple[Hashable, ...] = ()
    # The share of a category's cells whose level was seen only once, or was not kept.
    rare_share: float = 0.0
    # If there are any, numbers beyond these two count as the nearer one.
    limits: tuple[float, ...] = ()

    @property
    def has_levels(self) -> bool:
        return self.kind in ("category", "ordered")

    @property
    def is_undeclared(self) -> bool:
        return self.source in ("objects", "strings")

    def limited(self, low: float, high: float, margin: float) -> "Column":
        """Return the column with limits that lie `margin` times this range outside of it."""
        reach = margin * (float(high) - float(low))
        limits = float(low) - reach, float(high) + reach
        return replace(self, limits=limits) if np.isfinite(limits).all() else self

    def check_state(self) -> None:
        require(self.has_levels or self.kind in ("number", "empty"), "a column's kind is unknown")
        require(len({*self.levels}) == len(self.levels), "a column's levels repeat")
        require(len(self.limits) in (0, 2), "a column's limits are wrong")
        require_finite("a column's constant", self.rare_share, *self.limits)


class Schema(tuple[Column, ...]):
    """The columns as a measure reads them. It prints as a table."""

    def __repr__(self) -> str:
        rows = [(repr(each.name), each.kind, _details(each)) for each in self]
        return format_table(("column", "kind", "details"), rows, 3)


def _details(column: Column) -> str:
    if column.has_levels:
        levels = _some(column.levels, " < " if column.kind == "ordered" else ", ")
        return f"{len(column.levels)} levels: {levels}"
    source = f"{column.source}, in seconds" if column.source in TIMES else "read from text"
    parts = [source] if column.source in (*TIMES, "text") else []
    parts += [f"gaps: {_some(column.markers)}"] if column.markers else []
    parts += ["limited to [{:.4g}, {:.4g}]".format(*column.limits)] if column.limits else []
    return "ignored" if column.kind == "empty" else "; ".join(parts)


def _some(cells: tuple[Hashable, ...], between: str = ", ") -> str:
    return between.join([*(f"{cell!r:.30}" for cell in cells[:4]), *["…"][: len(cells) > 4]])


def decide_columns(columns: tuple[Column, ...], values: Array) -> tuple[Column, ...]:
    """Return the columns that a fit keeps, given those that were read."""
    are_empty = np.asarray(np.isnan(values).all(axis=0))
    return tuple(
        Column(column.name, "empty")
        if is_empty and column.kind != "ordered"
        else _decide(column, cells)
        for column, cells, is_empty in zip(columns, values.T, are_empty, strict=True)
    )


def _decide(column: Column, cells: Array) -> Column:
    if not column.has_levels:
        if _names_ids(column) and _are_serial(cells):
            warn(f"Column {column.name!r} looks like ids, but is read as amounts. Drop it.")
        return column
    counts = np.bincount(cells[~np.isnan(cells)].astype(np.int64), minlength=len(column.levels))
    if column.is_undeclared:
        used = tuple(column.levels[code] for code in np.flatnonzero(counts))
        if (found := _as_numbers(column, used, counts[counts > 0])) is not None:
            return found
        if doubt := _doubt(used, counts[counts > 0], _names_ids(column)):
            warn(f"Column {column.name!r} is read as a category of {len(used)} levels, {doubt}")
        # A reader that works in chunks may give both 10 and "10".
        twins = {str(level) for level in used if not isinstance(level, str)}
        column = replace(column, levels=tuple(level for level in used if level not in twins))
    return replace(column, rare_share=float(np.sum(counts == 1) / max(counts.sum(), 1)))


def _names_ids(column: Column) -> bool:
    return isinstance(column.name, str) and bool(_ID.fullmatch(column.name))


def _are_serial(cells: Array) -> bool:
    return len(np.unique(cells)) == len(cells) > defaults.FEW_LEVELS and not (cells % 1).any()


def _as_numbers(column: Column, levels: tuple[Hashable, ...], counts: Array) -> Column | None:
    """Return the column as one of numbers or times, if that is what its cells are."""
    if all(text_of(level) == "" for level in levels):
        return Column(column.name, "empty")
    sorts = {*map(sort_of, levels)}
    if len(others := sorts - {"text"}) > 1 or "objects" in others:
        return None
    sort = others.pop() if others else "numbers"
    numbers = np.array([number_of(level, sort) for level in levels])
    if not (known := ~np.isnan(numbers)).any():
        return None
    markers = tuple(levels[code] for code in np.flatnonzero(~known))
    if sort == "numbers":
        is_meant_as_text = sorts == {"text"} and column.source == "objects"
        if _names_ids(column) or not _are_amounts(levels, numbers, counts, is_meant_as_text):
            return None
    elif counts[~known & [not is_marker(level) for level in levels]].sum() > counts[known].sum():
        return None
    if "text" in sorts:
        gaps = f", with gaps for {_some(markers)}" if markers else ""
        warn(f"Column {column.name!r} holds text, and is read as {sort}{gaps}. {_DECLARE}")
    source = "text" if sort == "numbers" and "text" in sorts else sort
    return Column(column.name, "number", source=source, markers=markers)


def _are_amounts(
    levels: tuple[Hashable, ...], numbers: Array, counts: Array, may_be_codes: bool
) -> bool:
    """Whether levels are numbers and gaps. NaN stands for those that are no plain numbers."""
    texts, known = [text_of(level) or "" for level in levels], ~np.isnan(numbers)
    words = {texts[k]: counts[k] for k in np.flatnonzero(~known) if not is_marker(levels[k])}
    are_labels = any(_PADDED.match(text) or text.lower() in ("true", "false") for text in texts)
    if are_labels or any(map(FORMATTED.fullmatch, words)):
        return False
    has_fractions, are_many = bool((numbers[known] % 1).any()), known.sum() > defaults.FEW_LEVELS
    are_varied = has_fractions or len(levels) > defaults.DISTINCT_SHARE * counts.sum()
    if re.search(r"\d", "".join(words)):
        most = max(defaults.SLIP_SHARE * counts.sum(), has_fractions and are_many)
        return bool(are_varied and sum(words.values()) <= most)
    if words:
        return bool((are_varied or are_many) and sum(words.values()) < counts[known].sum())
    return bool(are_varied or not may_be_codes or not known.all())


def _doubt(levels: tuple[Hashable, ...], counts: Array, names_ids: bool) -> str | None:
    """Return why these levels may be no category's, and the remedy."""
    texts = [text_of(level) or "" for level in levels]
    are_numbers = ~np.isnan([number_of(level, "numbers") for level in levels])
    are_dates, are_formatted = (
        np.array([bool(matches(text)) for text in texts]) & ~are_numbers
        for matches in (_DATE.match, FORMATTED.fullmatch)
    )
    filled = counts * [not is_marker(level) for level in levels]
    if filled[are_dates].sum() > filled.sum() / 2:
        return (
            f"but holds dates or times as text, such as {levels[are_dates.argmax()]!r}. Convert "
            f"them, as with pandas.to_datetime(column, format=...). {_DECLARE}"
        )
    are_mostly_numbers = filled[are_numbers | are_formatted].sum() > filled.sum() / 2
    if are_mostly_numbers and are_formatted.any():
        return (
            f"but holds formatted numbers, such as {levels[are_formatted.argmax()]!r}. Convert "
            f"them, as with read_csv's thousands= and decimal=, or strip their units. {_DECLARE}"
        )
    if len(levels) <= defaults.FEW_LEVELS:
        return None
    if are_mostly_numbers and not names_ids:
        return (
            "since its numbers are text that repeats, is padded with zeros or is mixed with "
            "codes. If they are amounts, "
            f"convert them, as with pandas.to_numeric(column, errors='coerce'). {_DECLARE}"
        )
    are_long = np.mean([len(text.split()) for text in texts]) >= defaults.FREE_TEXT_WORDS
    if are_long or len(levels) > defaults.DISTINCT_SHARE * filled.sum():
        return (
            f"but looks like free text or ids, such as {levels[0]!r:.40}, and only equal cells "
            "count as alike. Drop it, or give it a part of its own in a csim.Combined, with a "
            f"measure such as csim.NGrams(). {_DECLARE}"
        )
    return None
