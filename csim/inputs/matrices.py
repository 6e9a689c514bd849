"""Turns what people hold as rows of numbers into finite matrices that the core can read."""

import math
import mmap
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, has_native_layout
from csim.converting import Converting
from csim.inputs.frames import column_name, frame_as_array, is_frame
from csim.inputs.items import holds_objects, read_items
from csim.runtime import Work, require_memory
from csim.sparse_blocks import native_rows

OTHER_SAMPLES = (
    "Other samples need a measure for their kind, such as csim.Gower() for mixed tables, "
    "csim.Levenshtein() or csim.Alignment() for text, csim.DTW() for series, or csim.Function."
)


def natural_dtype(*inputs: Any) -> np.dtype[Any]:
    """float32 if all the input is, else float64."""

    def is_single(dtype: Any) -> bool:
        dtype = getattr(dtype, "numpy_dtype", dtype)
        return isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize == 4

    def all_single(X: Any) -> bool:
        if is_frame(X):
            return all(map(is_single, X.dtypes))
        if isinstance(X, list | tuple) or (holds_objects(X) and X.ndim == 1):
            return len(X) > 0 and all(map(all_single, X))
        return is_single(getattr(X, "dtype", None))

    single = all(map(all_single, inputs))
    return np.dtype(np.float32 if single else np.float64)


def read_matrix(
    X: Any, dtype: np.dtype[Any], name: str, work: Work, gaps: bool = False, lazily: bool = False
) -> Any:
    """The result is X itself if that will do, so it must not be changed. With `lazily` it is a
    `Converting` in place of a memory map's copy."""
    values = _as_array(X, dtype, name)
    _check_table_shape(values.shape, name)
    matrix: Any = values
    if values.dtype != dtype or not has_native_layout(values):
        matrix = Converting(values, dtype)
        matrix = matrix if lazily and _is_mapped(values) else matrix[:]
    step = max(1, 4 * CHUNK_CELLS // values.shape[1])
    for first in range(0, len(matrix), step):
        some = matrix[first : first + step]
        if not _core.all_finite(some, work.run(0.1 * some.nbytes)):
            for row, col in np.argwhere(np.isinf(some) if gaps else ~np.isfinite(some)):
                value = values[first + row, col]
                raise _not_finite(value, dtype, name, first + row, column_name(X, col))
    return matrix


def read_rows(X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Any:
    """Like `read_matrix`, but sparse input gives a csr_array with sorted rows and no duplicates."""
    if not issparse(X):
        return read_matrix(X, dtype, name, work, lazily=True)
    _check_table_shape(X.shape, name)
    if X.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, and {name} is complex.")
    given = X if X.format == "csr" else X.tocoo()
    # Cast first, or the sum of duplicate integers could wrap.
    with np.errstate(over="ignore"):
        values = given.data.astype(dtype, copy=False)
    if X.format == "csr":
        matrix = csr_array((values, X.indices, X.indptr), X.shape)
        matrix.check_format(full_check=True)
    else:
        matrix = csr_array((values, (given.row, given.col)), X.shape)
    if not matrix.has_canonical_format:
        _sort_rows(matrix, work)
    if not np.isfinite(matrix.data).all():
        row, col = first_place(matrix, lambda values: ~np.isfinite(values))
        raise _not_finite(matrix[row, col], dtype, name, row, str(col))
    return matrix


def dense_rows(X: Any) -> Any:
    """For the measures that have no use for sparsity."""
    if not issparse(X):
        return X
    require_memory(X.shape[0], X.shape[-1], 8, "This measure makes sparse rows dense.")
    return read_rows(X, natural_dtype(X), "X", Work(1)).toarray()


def first_place(matrix: Any, is_wrong: Callable[[Array], Array]) -> tuple[int, int]:
    if not issparse(matrix):
        row, col = np.argwhere(is_wrong(np.asarray(matrix)))[0]
        return int(row), int(col)
    entry = is_wrong(matrix.data).argmax()
    return int(np.searchsorted(matrix.indptr, entry, side="right")) - 1, int(matrix.indices[entry])


def read_numbers(given: Any, dtype: np.dtype[Any], name: str) -> Array:
    """An array of any shape, in which a gap is NaN. Integers are never rounded or wrapped."""
    values = _as_array(given, np.dtype(np.float64), name)
    with np.errstate(over="ignore", invalid="ignore"):
        converted = values.astype(dtype, order="C", copy=False)
    if dtype.kind != "f" and (converted != values).any():
        raise ValueError(f"{name} has {values[converted != values][0]}, which is no {dtype}.")
    return converted


def read_grids(
    X: Any,
    shape: tuple[int, ...] | None,
    dtype: np.dtype[Any],
    name: str,
    work: Work,
    lazily: bool = False,
) -> tuple[Array, tuple[int, ...]]:
    """Samples that are flat, or arrays of the shape, as flat rows; and their shape."""
    X = dense_rows(X)
    if holds_objects(X) and X.ndim == 1:
        X = read_items(X, name)
    if isinstance(X, list | tuple):
        for number, item in enumerate(read_items(X, name)):
            if np.shape(item) != np.shape(X[0]):
                raise ValueError(
                    f"Sample {number} of {name} has shape {np.shape(item)}, but sample 0 has "
                    f"{np.shape(X[0])}."
                )
        X = np.asarray(X) if len(X) or shape is None else np.empty((0, *shape))
    found: tuple[int, ...] = tuple(np.shape(X)[1:])
    if len(found) > 1:
        X = np.asanyarray(X).reshape(len(X), math.prod(found))
    rows = read_matrix(X, dtype, name, work, lazily=lazily)
    if shape is not None and found not in (shape, (math.prod(shape),)):
        raise ValueError(
            f"The samples of {name} have shape {found}; they must have shape {shape}, or be flat "
            f"rows of {math.prod(shape)}."
        )
    return rows, shape or found


def holds_numbers(X: Any) -> bool:
    """Whether its types say so, without a look at single cells."""
    if is_frame(X):
        return all(dtype.kind in "biufc" for dtype in X.dtypes)
    try:
        return bool((X if issparse(X) else np.asarray(X)).dtype.kind in "biufc")
    except ValueError:
        return False


def _is_mapped(values: Any) -> bool:
    while isinstance(values, np.ndarray):
        values = values.base
    return isinstance(values, mmap.mmap)


def _sort_rows(matrix: Any, work: Work) -> None:
    """Gives the matrix new arrays, since it shares its own with the user's."""
    rows = native_rows(matrix)
    columns, values = np.empty_like(rows[1]), np.empty_like(rows[2])
    if _core.sort_rows(rows, columns, values, work.run(10 * len(values))):
        matrix.indptr, matrix.indices, matrix.data = rows[0], columns, values
        matrix.has_canonical_format = True
    else:
        matrix.indptr, matrix.indices, matrix.data = (part.copy() for part in rows[:3])
        matrix.sum_duplicates()


def _check_table_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{name} must have a row of numbers for each sample; its shape is {shape}. "
            "Reshape your data: reshape(-1, 1) for one feature, reshape(1, -1) for one sample, or "
            "reshape(len(X), -1) for images."
        )
    if shape[1] == 0:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )


def _not_finite(value: Any, dtype: np.dtype[Any], name: str, row: int, column: str) -> ValueError:
    place = f"in row {row}, column {column}."
    if np.isnan(value):
        return ValueError(f"{name} has a missing value (NaN) {place} csim.Gower() takes gaps.")
    if np.isinf(value):
        return ValueError(f"{name} has infinity {place}")
    return ValueError(f"{name} has {value}, which is too large for {dtype}, {place}")


def _as_array(X: Any, dtype: np.dtype[Any], name: str) -> Array:
    X = dense_rows(X)
    if is_frame(X):
        return frame_as_array(X, dtype, name)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    try:
        values = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length. {OTHER_SAMPLES}") from error
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, and {name} is complex.")
    if values.dtype.kind == "O" and values.ndim == 2:
        return _objects_as_array(values, name)
    if (
        values.dtype.kind == "O"
        and values.ndim == 1
        and all(isinstance(v, Real | None) for v in values)
    ):
        return values.astype(np.float64)
    if values.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must hold rows of numbers, but its dtype is {values.dtype}. {OTHER_SAMPLES}"
        )
    return values


def _objects_as_array(values: Array, name: str) -> Array:
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        for (row, col), cell in np.ndenumerate(values):
            try:
                np.float64(cell)
            except (TypeError, ValueError):
                message = f"{name} has {cell!r} in row {row}, column {col}: {error}."
                raise type(error)(f"{message} {OTHER_SAMPLES}") from None
        raise
