"""Finds the samples that are equal."""

import pickle
from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from csim import _core, defaults
from csim.blocks import CHUNK_CELLS, Array
from csim.samples.base import Samples
from csim.samples.frames import as_frame, is_frame
from csim.samples.records import Records
from csim.samples.rows import Rows
from csim.samples.schema import Column
from csim.samples.tables import Table


def number_copies(samples: Samples) -> Array | None:
    """Return a number for each sample, shared by equal ones.

    Return None if all differ, or if they repeat because few samples are possible at all.
    """
    data, hashes = _data_of(samples), _hashes(samples)
    # By first appearance, so that the hashes' own order doesn't matter.
    _, firsts, numbers = np.unique(hashes, return_index=True, return_inverse=True)
    count, n_samples = len(firsts), len(samples)
    if count == n_samples or count < max(
        defaults.FEWEST_SAMPLES, n_samples / defaults.NATURAL_COPIES
    ):
        return None
    is_dense = not (isinstance(data, csr_array) or isinstance(samples, Records))
    if (samples.width or np.inf) < np.log2(n_samples) and is_dense:
        levels = [len(np.unique(column)) for column in data[firsts].reshape(count, -1).T]
        if 2 * np.prod(levels, dtype=float) <= n_samples:
            return None
    copies: Array = np.argsort(np.argsort(firsts))[numbers]
    return copies


def keys_of(samples: Samples) -> list[Hashable]:
    """Return for each sample something that only equal samples share, in any set of them."""
    data = samples.unwrap()
    if isinstance(data, Table):  # Its codes depend on the other rows.
        data = [*zip(*map(_decoded, data.columns, data.values.T), strict=True)]
    if issparse(data):
        rows = csr_array(data)
        parts = (np.split(each, rows.indptr[1:-1]) for each in (rows.indices, rows.data))
        data = zip(*parts, strict=True)
    return [*map(_key, as_frame(data).iter_rows() if is_frame(data) else data)]


def _decoded(column: Column, codes: Array) -> list[object]:
    levels = dict(enumerate(column.levels))
    return [levels.get(code, code) for code in codes.tolist()]


def _data_of(samples: Samples) -> Any:
    return samples.values if isinstance(samples, Rows | Table) else samples.unwrap()


def _hashes(samples: Samples) -> Array:
    if isinstance(samples, Records):  # Columns that no part reads, such as ids, don't count.
        numbers = [np.unique(_hashes(p), return_inverse=True)[1] for p in samples.parts.values()]
        return _hash_rows(np.column_stack(numbers))
    data = _data_of(samples)
    if isinstance(data, csr_array) or getattr(getattr(data, "dtype", None), "kind", "O") in "biuf":
        return _hash_rows(data)
    items = as_frame(data).iter_rows() if is_frame(data) else data
    return np.fromiter(map(hash, map(_key, items)), np.int64, len(samples))


def _hash_rows(rows: Any) -> Array:
    """Sum each row's 32-bit words, times random odd factors, modulo 2⁶⁴."""
    dtype = np.dtype(np.float32 if rows.dtype == np.float32 else np.float64)

    def factors(count: int) -> Array:
        return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)

    def hashes(values: Array, width: int) -> Array:
        floats = np.require(values, dtype, ["C", "A"]).reshape(len(values), width)
        return _core.hash_rows(floats, factors(width * dtype.itemsize // 4))

    if isinstance(rows, csr_array):
        columns = np.unique(rows.indices, return_inverse=True)[1]
        terms = hashes(rows.data, 1) * factors(len(columns) + 9)[8:][columns]
        totals: Array = np.r_[np.uint64(0), np.cumsum(terms)][rows.indptr]
        return totals[1:] - totals[:-1]
    step = max(1, CHUNK_CELLS // (width := rows.size // len(rows)))
    return np.concatenate([hashes(rows[k : k + step], width) for k in range(0, len(rows), step)])


def _key(item: Any) -> Hashable:
    """Return something hashable that equal items share."""
    if isinstance(item, np.ndarray) and item.dtype.kind != "O":
        return item.shape, item.dtype.str, item.tobytes()
    if isinstance(item, list | tuple | np.ndarray):
        return tuple(map(_key, item))
    if isinstance(item, set | dict):
        return frozenset(map(_key, item.items() if isinstance(item, dict) else item))
    if isinstance(item, Hashable) and type(item).__eq__ is not object.__eq__:
        return item if item == item else None
    try:
        return pickle.dumps(item)
    except (pickle.PicklingError, TypeError, AttributeError):
        return id(item)
