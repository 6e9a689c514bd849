"""Matches the labels on an axis of a frame: a matrix's ids, a histogram's bins, or channels."""

from typing import Any, TypeAlias

import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from csim.blocks import Array
from csim.samples.frames import column_names
from csim.support.state import require
from csim.support.warn import warn

# As text, since a CSV file turns a header's numbers into text, and not those of its index.
Axis: TypeAlias = tuple[str, ...]


def column_labels(X: Any) -> Axis | None:
    names = column_names(X)
    return None if names is None else tuple(map(str, names))


def row_labels(X: Any) -> Axis | None:
    has_index = is_pandas_dataframe(X) or is_pandas_series(X)
    return tuple(map(str, X.index.tolist())) if has_index else None


def has_default_columns(X: Any) -> bool:
    """Whether pandas numbered the columns itself."""
    columns: Any = X.columns if is_pandas_dataframe(X) else None
    return type(columns).__name__ == "RangeIndex" and (columns.start, columns.step) == (0, 1)


def is_count(labels: Axis | None) -> bool:
    return labels is None or all(label == str(n) for n, label in enumerate(labels))


def positions_of(wanted: Axis, found: Axis, name: str, noun: str) -> Array:
    """Return where each wanted label is among those found."""
    if wanted == found:
        return np.arange(len(found))
    places = {label: n for n, label in enumerate(found)}
    repeated = {label for n, label in enumerate(found) if places[label] != n}
    for label in wanted:
        if label not in places or label in repeated:
            raise ValueError(
                f"{name} has {'more than one' if label in places else 'no'} {noun} {label!r}. "
                "Labels are matched by name; to go by position, pass arrays."
            )
    return np.array([places[label] for label in wanted], np.int64)


def reordering(wanted: Axis | None, found: Axis | None, name: str, noun: str) -> Array | None:
    """Like `positions_of` for axes of one length, with None where they go by position."""
    if wanted is None or found is None or wanted == found or not 1 < len(wanted) == len(found):
        return None
    if {*wanted} != {*found} and (is_count(wanted) or is_count(found)):
        return None
    if {*wanted}.isdisjoint(found):
        warn(
            f"{name} has the {noun} {found[0]!r} in the place of {wanted[0]!r}, and no name in "
            "common, so they go by position. Rename them, or pass arrays."
        )
        return None
    positions_of(found, wanted, f"What {name} is compared with", noun)
    return positions_of(wanted, found, name, noun)


def as_labelled_rows(items: Any) -> Any:
    """Return a list of pandas' Series as a frame, matched by label. Other lists are kept."""
    if not all(is_pandas_series(each) and each.index.is_unique for each in items):
        return items
    return type(items[0].to_frame())([*items])


def square_order(X: Any, values: Any, sign: float, name: str) -> Array | None:
    """Return the columns in the rows' order, if a frame has the same labels in two orders."""
    rows, columns = row_labels(X), column_labels(X)
    if rows is None or columns is None or rows == columns or sorted(rows) != sorted(columns):
        return None
    order = positions_of(rows, columns, name, "column")
    # 0, 1, 2… may be ids, or only pandas' default. A sample's own value is among its closest.
    if is_count(rows) or is_count(columns):
        own = np.asarray(values)
        if sign * own.trace() > sign * own[np.arange(len(order)), order].sum():
            return None
    return order


def stray_label(X: Any) -> str | None:
    """Return a label of only one axis, if both axes are labelled and share others."""
    rows, columns = row_labels(X) or (), column_labels(X) or ()
    if is_count(rows) or is_count(columns) or {*rows}.isdisjoint(columns):
        return None
    return min({*rows} ^ {*columns}, default=None)


def require_labels(labels: object, name: str, count: int | None = None) -> None:
    """Check the labels that a file gives."""
    are_text = type(labels) is tuple and all(type(each) is str for each in labels)
    fits = isinstance(labels, tuple) and count in (None, len(labels))
    require(labels is None or (are_text and fits), f"{name} is wrong")
