"""Samples of any type, held by position in a list, an array, a sparse matrix or a frame."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from csim.blocks import Array
from csim.samples.base import Samples
from csim.samples.frames import as_frame, as_series, is_frame, is_series


@dataclass(frozen=True, eq=False)
class Items(Samples):
    """A user's own objects, in the container that their function will get."""

    items: Any

    def __len__(self) -> int:
        return count_items(self.items)

    def take(self, indices: Array) -> Self:
        return replace(self, items=take_items(self.items, indices))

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
        return nw.concat([*map(as_frame, parts)]).to_native()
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


def is_missing(item: Any) -> bool:
    """Whether an object is None, NaN, or pandas' NA or NaT."""
    is_nan = isinstance(item, float | np.floating) and item != item
    return bool(item is None or is_nan or type(item).__name__ in ("NAType", "NaTType"))


def holds_objects(X: Any) -> bool:
    return isinstance(dtype := getattr(X, "dtype", None), np.dtype) and dtype.kind == "O"
