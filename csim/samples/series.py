"""Reads time series: arrays, lists, padded tables, and sktime's nested and long frames."""

from collections.abc import Sized
from dataclasses import dataclass, replace
from operator import length_hint
from typing import Any, Self

import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series
from scipy.sparse import issparse

from csim import _core
from csim.blocks import Array, DType, Work
from csim.samples.axes import Axis, column_labels, is_count, reordering, row_labels
from csim.samples.frames import as_frame, is_frame
from csim.samples.items import holds_objects, read_items
from csim.samples.matrices import read_numbers
from csim.samples.ragged import Ragged
from csim.support.limits import LONGEST_SEQUENCE, check_limit

SHAPES = "A series has the shape (time, channels), or (channels, time) with channels='first'."


@dataclass(frozen=True, eq=False)
class Series(Ragged):
    """Finite series with time on the first axis, and all with the same channels."""

    items: list[Array] | Array
    names: Axis | None = None
    # Whether users hold them as (channels, time).
    is_turned: bool = False

    @property
    def n_channels(self) -> int:
        return _channels(self.items[0])

    def unwrap(self) -> list[Array] | Array:
        items = self.items
        if self.is_turned:
            items = _turned(items) if isinstance(items, np.ndarray) else [each.T for each in items]
        return items

    def concatenate(self, other: Self) -> Self:
        if len(self) and len(other) and self.n_channels != other.n_channels:
            raise ValueError(
                f"Series of {self.n_channels} and {other.n_channels} channels are mixed. {SHAPES}"
            )
        return super().concatenate(other.in_order(self.names, "A series"))

    def in_order(self, names: Axis | None, name: str) -> Self:
        """Return the series with their channels in this order, if they have names too."""
        if (order := reordering(names, self.names, name, "channel")) is None:
            fits = names is not None and len(self) and len(names) == self.n_channels
            return replace(self, names=names) if fits else self
        return replace(self, items=[each[:, order] for each in self.items], names=names)


def read_series(X: Any, is_turned: bool, dtype: DType, name: str, work: Work) -> Series:
    names: Axis | None = None
    items: list[Array] | Array
    is_stack = _is_stack(X)
    if not is_stack and (cases := _nested_cases(X, dtype, name) or _long_cases(X, dtype, name)):
        items, names = cases, column_labels(X)
    elif is_stack or issparse(X) or is_frame(X):
        check_limit(max(X.shape[1:]), LONGEST_SEQUENCE, f"Each series of {name}", "steps")
        stack = _read_stack(X, dtype, name)
        items = np.ascontiguousarray(_turned(stack)) if is_turned else stack
    else:
        items, names = _listed_cases(read_items(X, name), is_turned, dtype, name)
    series = Series(items, names, is_turned)
    if len(series):
        steps = series.pack(series.n_channels, dtype)[1]
        if not steps.size or not _core.all_finite(steps.reshape(1, -1), work.run(0)):
            items = [_unpadded(each, f"Sample {n} of {name}") for n, each in enumerate(items)]
            return replace(series, items=items)
    return series


def _is_stack(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.ndim in (2, 3) and X.size > 0 and not holds_objects(X)


def _read_stack(X: Any, dtype: DType, name: str) -> Array:
    try:
        return read_numbers(X, dtype, name)
    except ValueError:
        if not is_frame(X):
            raise
        raise ValueError(
            f"{name} must hold only the values of series, as numbers. Drop other columns, or for a "
            "long table move the case and the time to its index."
        ) from None


def _turned(stack: Array) -> Array:
    return stack.swapaxes(1, 2) if stack.ndim == 3 else stack


def _channels(series: Array) -> int:
    return 1 if series.ndim == 1 else int(series.shape[1])


def _listed_cases(
    given: list[Any], is_turned: bool, dtype: DType, name: str
) -> tuple[list[Array], Axis | None]:
    cases: list[Array] = []
    names: Axis | None = None
    for number, item in enumerate(given):
        subject = f"Sample {number} of {name}"
        series = _read_one(item, dtype, subject)
        series = np.ascontiguousarray(series.T) if is_turned else series
        if cases and _channels(series) != _channels(cases[0]):
            raise ValueError(
                f"{subject} has {_channels(series)} channels, but sample 0 has "
                f"{_channels(cases[0])}. {SHAPES}"
            )
        if series.ndim == 2 and is_frame(item):
            own = row_labels(item) if is_turned else column_labels(item)
            if (order := reordering(names, own, subject, "channel")) is not None:
                series = series[:, order]
            elif is_count(names):
                names = own or names
        cases.append(series)
    return cases, names


def _read_one(item: Any, dtype: DType, name: str) -> Array:
    check_limit(length_hint(item), LONGEST_SEQUENCE, name, "steps")
    try:
        series = read_numbers(item, dtype, name)
    except ValueError:
        raise ValueError(f"{name} must hold real numbers, as many for each channel.") from None
    if series.size == 0:
        raise ValueError(f"{name} is an empty series.")
    if series.ndim not in (1, 2):
        raise ValueError(
            f"{name} has the shape {series.shape}; a series has (time,) or (time, channels)."
        )
    check_limit(max(series.shape), LONGEST_SEQUENCE, name, "steps")
    return series


def _nested_cases(X: Any, dtype: DType, name: str) -> list[Array] | None:
    """Read a table with a row for each case, and a whole channel in each cell."""
    if not (is_frame(X) or (holds_objects(X) and X.ndim == 2)) or 0 in X.shape:
        return None
    if is_frame(X) and not is_pandas_dataframe(X):
        table = as_frame(X)
        rows = table.rows() if table.schema.dtypes()[0].is_nested() else [[None]]
    else:
        corner = X.iloc[0, 0] if is_frame(X) else X[0, 0]
        rows = np.asarray(X).tolist() if isinstance(corner, Sized) else [[None]]
    if not isinstance(rows[0][0], Sized) or isinstance(rows[0][0], str | bytes):
        return None
    cases = []
    for number, row in enumerate(rows):
        subject = f"Sample {number} of {name}"
        channels = [_read_one(cell, dtype, subject) for cell in row]
        if len({*map(len, channels)}) > 1:
            raise ValueError(f"{subject} has channels of unequal lengths. Resample them to one.")
        cases.append(np.column_stack(channels))
    return cases


def case_numbers(X: Any) -> Array | None:
    """Return each row's case if X is indexed by (case, time). They count by their first rows."""
    has_index = is_pandas_dataframe(X) or (is_pandas_series(X) and not holds_objects(X))
    if not has_index or X.index.nlevels == 1 or len(X) == 0:
        return None
    if X.index.get_level_values(-1).inferred_type in ("string", "categorical"):
        return None
    cases: Array = X.index.droplevel(-1).factorize()[0]
    return cases


def _long_cases(X: Any, dtype: DType, name: str) -> list[Array] | None:
    if (cases := case_numbers(X)) is None:
        return None
    times = X.index.get_level_values(-1)
    if not X.index.is_unique or times.hasnans:
        raise ValueError(
            f"{name} is indexed by (case, time), but a time is repeated or missing. If each row "
            f"is a whole series, pass {name}.to_numpy()."
        )
    order = np.lexsort((times.factorize(sort=True)[0], cases))
    steps = _read_stack(X if is_frame(X) else X.to_frame(), dtype, name)[order]
    return np.split(steps, np.flatnonzero(np.diff(cases[order])) + 1)


def _unpadded(series: Array, name: str) -> Array:
    steps = series.reshape(len(series), _channels(series))
    if not len(kept := np.flatnonzero(~np.isnan(steps).all(axis=1))):
        raise ValueError(f"{name} is an empty series.")
    if not (is_finite := np.isfinite(steps[: kept[-1] + 1]).all(axis=1)).all():
        raise ValueError(
            f"{name} has a gap (NaN), or a value beyond {series.dtype}, at step "
            f"{is_finite.argmin()}. Interpolate it, or drop the step. NaN is padding only at the "
            "end of a series, in all its channels."
        )
    return series[: kept[-1] + 1]
