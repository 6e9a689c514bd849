"""Samples of any type, in lists, arrays, Series or tables, by position."""

import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from csim.blocks import Array


def take_items(samples: Any, indices: Array) -> Any:
    """By position, from a list, an array, a sparse matrix or a DataFrame."""
    if isinstance(samples, list):
        return [samples[index] for index in indices.tolist()]
    return samples.iloc[indices] if hasattr(samples, "iloc") else samples[indices]


def join_items(parts: list[Any]) -> Any:
    """Lists, arrays, sparse matrices or DataFrames, one after another."""
    first = parts[0]
    if any(map(issparse, parts)):
        return csr_array(vstack([*map(csr_array, parts)]))
    if hasattr(first, "iloc"):
        return sys.modules["pandas"].concat(parts)
    if isinstance(first, np.ndarray) and all(
        np.shape(p[0]) == first.shape[1:] for p in parts if len(p)
    ):
        return np.concatenate(parts)
    return [item for part in parts for item in part]


def read_items(X: Any, name: str) -> list[Any]:
    """The samples of any sequence, by position."""
    is_scalar = isinstance(X, np.ndarray) and X.ndim == 0
    is_one = is_scalar or issparse(X) or isinstance(X, str | bytes | Mapping | Set)
    if is_one or not isinstance(X, Iterable):
        raise TypeError(f"{name} must be a sequence of samples, not a {type(X).__name__}.")
    items = list(X)
    for position, item in enumerate(items):
        # A gap in a pandas column of objects is NaN or NA.
        is_gap = isinstance(item, float) and np.isnan(item)
        if item is None or is_gap or type(item).__name__ == "NAType":
            raise ValueError(f"{name} has a missing value ({item}) as item {position}.")
    return items


def holds_objects(X: Any) -> bool:
    return isinstance(dtype := getattr(X, "dtype", None), np.dtype) and dtype.kind == "O"
