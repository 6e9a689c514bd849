"""Samples of any type, held by position in a list, an array, a sparse matrix or a frame."""

from collections.abc import Iterable, Mapping, Set, Sized
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from csim.blocks import Array
from csim.samples.base import Samples
from csim.samples.frames import as_series, cells_of, is_frame, is_series, join_frames
from csim.samples.memo import Memo

_MAY_BE_NAN = (float, np.floating, Decimal, np.datetime64, np.timedelta64)


@dataclass(frozen=True, eq=False)
class Items(Samples):
    """A user's own objects, in the container that their function will get."""

    items: Any
    memo: Memo = field(default_factory=Memo, init=False, repr=False)

    def __len__(self) -> int:
        return count_items(self.items)

    def take(self, indices: Array) -> Self:
        taken = replace(self, items=take_items(self.items, indices))
        taken.memo.take_from(self.memo, indices)
        return taken

    def concatenate(self, other: Self) -> Self:
        return replace(self, items=join_items([self.items, other.items]))

    def unwrap(self) -> Any:
        return self.items


def count_items(X: Any) -> int:
    return int(X.shape[0]) if issparse(X) else len(X)


def take_items(X: Any, indices: Array) -> Any:
    if isinstance(X, list | tuple):
        return [X[index] for index in indices.tolist()]
    if is_frame(X) or is_series(X):
        # pandas may repeat a column's name, which only its own indexing keeps.
        return X.take(indices) if hasattr(X, "take") else X[indices]
    return X[indices]


def join_items(parts: list[Any]) -> Any:
    first = parts[0]
    if any(map(issparse, parts)):
        return csr_array(vstack([*map(csr_array, parts)]))
    if is_frame(first):
        return join_frames(parts)
    if isinstance(first, np.ndarray) and all(
        np.shape(p[0]) == first.shape[1:] for p in parts if len(p)
    ):
        return np.concatenate(parts)
    return [item for part in parts for item in part]


def read_items(X: Any, name: str) -> list[Any]:
    """Return the items of any sequence as a list. A missing item is an error."""
    is_scalar = isinstance(X, np.ndarray) and X.ndim == 0
    is_one = is_scalar or issparse(X) or isinstance(X, str | bytes | Mapping | Set)
    if is_one or not isinstance(X, Iterable):
        raise TypeError(f"{name} must be a sequence of samples, not a {type(X).__name__}.")
    items = as_series(X).to_list() if is_series(X) else list(X)
    for position, item in enumerate(items):
        if is_missing(item):
            raise ValueError(f"{name} has a missing value ({item}) as item {position}.")
    return items


def holds_vectors(cells: Array) -> bool:
    """Whether the first of a column's cells that is no gap is a sequence, other than text."""
    first = next((cell for cell in cells if not is_missing(cell)), None)
    return isinstance(first, Sized) and not isinstance(first, str | bytes | Mapping | Set)


def unnested(X: Any, name: str) -> Any:
    """Return a column of vectors as a list of them, and anything else as it is."""
    cells = cells_of(X).values if getattr(X, "ndim", 1) == 1 and is_series(X) else X
    is_column = holds_objects(cells) and cells.ndim == 1
    return read_items(cells, name) if is_column and holds_vectors(cells) else X


def is_missing(item: Any) -> bool:
    """Whether an object is None, NaN, NaT or pandas' NA."""
    is_nan = isinstance(item, _MAY_BE_NAN) and item != item
    return bool(item is None or is_nan or type(item).__name__ in ("NAType", "NaTType"))


def holds_objects(X: Any) -> bool:
    return isinstance(dtype := getattr(X, "dtype", None), np.dtype) and dtype.kind == "O"
