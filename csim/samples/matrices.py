"""Turns what people hold as rows of numbers into finite matrices that the core can read."""

import math
import mmap
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from csim import _core, defaults
from csim.blocks import CHUNK_CELLS, Array, DType, Work, require_memory
from csim.blocks.chain import has_native_layout
from csim.blocks.converting import Converting
from csim.blocks.sparse import native_rows
from csim.samples import frames
from csim.samples.items import holds_objects, holds_vectors, read_items, unnested

OTHER_SAMPLES = (
    "Other samples need a measure for their kind, such as csim.NGrams(), csim.Levenshtein() or "
    "csim.Alignment() for text, csim.TimeSeries() or csim.DTW() for series, or csim.Function."
)
ONE_COLUMN = " Pass a column of vectors alone, as a series, or give each entry a column."


class NotPlain(ValueError):
    """Rows have a gap, text or a category, as those of a mixed table may."""


def natural_dtype(*inputs: Any) -> DType:
    """Return float32 if all the input is float32, else float64."""

    def is_single(X: Any) -> bool:
        if isinstance(X, list | tuple) or (holds_objects(X) and X.ndim == 1):
            return len(X) > 0 and all(map(is_single, X))
        if frames.is_frame(X) or frames.is_series(X):
            return frames.is_float32(X)
        return isinstance(dtype := getattr(X, "dtype", None), np.dtype) and dtype.name == "float32"

    return np.dtype(np.float32 if all(map(is_single, inputs)) else np.float64)


def read_matrix(
    X: Any, dtype: DType, name: str, work: Work, gaps: bool = False, lazily: bool = False
) -> Array | Converting:
    """Return X as a finite dense matrix, which may be X itself and must not be changed.

    With `gaps` it may hold NaN. With `lazily` a memory map is converted as it is read.
    """
    values = _as_array(X, dtype, name)
    _check_table_shape(values.shape, name)
    return _checked_matrix(X, values, dtype, name, work, gaps, lazily)


def _checked_matrix(
    X: Any, values: Array, dtype: DType, name: str, work: Work, gaps: bool, lazily: bool
) -> Array | Converting:
    matrix: Array | Converting = values
    if values.dtype != dtype or not has_native_layout(values):
        matrix = Converting(values, dtype)
        matrix = matrix if lazily and _is_mapped(values) else matrix[:]
    step = max(1, 4 * CHUNK_CELLS // values.shape[1])
    for first in range(0, len(matrix), step):
        some = matrix[first : first + step]
        if not _core.all_finite(some, work.run(0.1 * some.nbytes)):
            for row, col in np.argwhere(np.isinf(some) if gaps else ~np.isfinite(some)):
                value = values[first + row, col]
                raise _not_finite(value, dtype, name, first + row, frames.column_name(X, col))
    return matrix


def read_rows(X: Any, dtype: DType, name: str, work: Work) -> Array | Converting | csr_array:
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


def read_counts(X: Any, dtype: DType, name: str, work: Work) -> Array | Converting | csr_array:
    """Like `read_rows`, but dense whole numbers from 0 to 255 are held as bytes."""
    if issparse(X):
        return read_rows(X, dtype, name, work)
    values = _as_array(X, dtype, name)
    _check_table_shape(values.shape, name)
    if values.dtype in (np.bool_, np.uint8):
        return Converting(values if _is_mapped(values) else np.ascontiguousarray(values), dtype)
    is_whole = values.dtype.kind in "iu" and values.size > 0 and not _is_mapped(values)
    # A negative number has high bits too.
    if is_whole and 0 <= np.bitwise_or.reduce(values, axis=None) <= 255:
        return Converting(values.astype(np.uint8, order="C"), dtype)
    return _checked_matrix(X, values, dtype, name, work, gaps=False, lazily=True)


def refuse_negative(values: Array | Converting | csr_array, X: Any, name: str, user: str) -> None:
    """Raise an error that names the first negative value that was read from X, if there is any."""
    if values.size == 0 or (values.data if isinstance(values, csr_array) else values).min() >= 0:
        return
    row, col = first_place(values, lambda some: some < 0)
    value = values[row, col] if isinstance(values, csr_array) else values[[row]][0, col]
    raise ValueError(
        f"Negative values in data passed to {user}: {name} has "
        f"{value} in row {row}, column {frames.column_name(X, col)}."
    )


def read_features(X: Any, dtype: DType, name: str, work: Work) -> Array | Converting | csr_array:
    """Like `read_rows`, for a measure in whose place one for mixed tables could stand."""
    try:
        return read_rows(X, dtype, name, work)
    except NotPlain as error:
        if issparse(X) or unnested(X, name) is not X:
            raise
        advice = "For a table, csim.Gower() and 'auto' take gaps, categories, dates and text."
        raise ValueError(f"{error} {advice}") from None


def dense_rows(X: Any) -> Any:
    """Return sparse input as an array, and anything else as it is."""
    if not issparse(X):
        return X
    require_memory(X.shape[0], X.shape[-1], 8, "This measure makes sparse rows dense.")
    return csr_array(read_rows(X, natural_dtype(X), "X", Work(1))).toarray()


def is_crowded(matrix: csr_array) -> bool:
    """Whether a matrix has so few zeros that it takes no less memory sparse than dense."""
    return bool(matrix.size >= defaults.CROWDED_SHARE * math.prod(matrix.shape))


def first_place(
    matrix: Array | Converting | csr_array, is_wrong: Callable[[Array], Array]
) -> tuple[int, int]:
    if not isinstance(matrix, csr_array):
        row, col = np.argwhere(is_wrong(np.asarray(matrix)))[0]
        return int(row), int(col)
    entry = is_wrong(matrix.data).argmax()
    return int(np.searchsorted(matrix.indptr, entry, side="right")) - 1, int(matrix.indices[entry])


def read_numbers(given: Any, dtype: DType, name: str) -> Array:
    """Return an array of any shape, with NaN for gaps. Integers are never rounded or wrapped."""
    values = _as_array(given, np.dtype(np.float64), name)
    with np.errstate(over="ignore", invalid="ignore"):
        converted = values.astype(dtype, order="C", copy=False)
    if dtype.kind != "f" and (converted != values).any():
        raise ValueError(f"{name} has {values[converted != values][0]}, which is no {dtype}.")
    return converted


def read_grids(
    X: Any, shape: tuple[int, ...] | None, dtype: DType, name: str, work: Work, lazily: bool = False
) -> tuple[Array | Converting, tuple[int, ...]]:
    """Return images or histograms as flat rows, and the shape of one sample."""
    X = dense_rows(unnested(X, name))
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


def read_numeric(X: Any, dtype: DType, name: str, work: Work) -> Array | Converting | None:
    """Read a matrix that may have gaps, or return None unless X's types are all numeric."""
    # Asking pandas for its types takes as long as a prediction, so they are asked for once.
    if (dtypes := frames.pandas_dtypes(X)) is not None and frames.are_plain(dtypes):
        values = _plain_frame_as_array(X, dtype)
        _check_table_shape(values.shape, name)
        return _checked_matrix(X, values, dtype, name, work, True, True)
    is_numeric = frames.holds_only_numbers(X, dtypes) if frames.is_frame(X) else _holds_numbers(X)
    return read_matrix(X, dtype, name, work, gaps=True, lazily=True) if is_numeric else None


def _holds_numbers(X: Any) -> bool:
    try:
        return bool((X if issparse(X) else np.asarray(X)).dtype.kind in "biufc")
    except ValueError:
        return False


def _is_mapped(values: object) -> bool:
    while isinstance(values, np.ndarray):
        values = values.base
    return isinstance(values, mmap.mmap)


def _sort_rows(matrix: csr_array, work: Work) -> None:
    """Sort each row and add up duplicates, into new arrays, since the old ones are the user's."""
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


def _not_finite(value: float, dtype: DType, name: str, row: int, column: str) -> ValueError:
    place = f"in row {row}, column {column}."
    if np.isnan(value):
        return NotPlain(f"{name} has a missing value (NaN) {place} Fill it, or drop the sample.")
    if np.isinf(value):
        return ValueError(f"{name} has infinity {place}")
    return ValueError(f"{name} has {value}, which is too large for {dtype}, {place}")


def _as_array(X: Any, dtype: DType, name: str) -> Array:
    X = dense_rows(unnested(X, name))
    if frames.is_frame(X):
        return _frame_as_array(X, dtype, name)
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
        fault = f"{name} must hold rows of numbers, but its dtype is {values.dtype}."
        raise NotPlain(fault) if values.ndim == 2 else ValueError(f"{fault} {OTHER_SAMPLES}")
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
                is_text = isinstance(cell, str | bytes)
                raise (NotPlain if is_text else type(error))(message) from None
        raise


def _plain_frame_as_array(X: Any, dtype: DType) -> Array:
    values: Array = X.to_numpy()
    return values.astype(dtype) if values.dtype.kind == "O" else values


def _frame_as_array(X: Any, dtype: DType, name: str) -> Array:
    if frames.numpy_dtypes(X) is not None:
        return _plain_frame_as_array(X, dtype)
    values = np.full(X.shape, np.nan)
    for position, cells in enumerate(frames.columns_of(X)):
        try:
            values[~cells.gaps, position] = _numbers_of(cells)
        except (TypeError, ValueError) as error:
            fault = f"Column {cells.name!r} of {name} is not numeric"
            if holds_vectors(cells.values):
                raise ValueError(f"{fault}.{ONE_COLUMN}") from None
            raise NotPlain(f"{fault}: {error}. Convert it to numbers.") from None
    return values


def _numbers_of(cells: frames.Cells) -> Array:
    if cells.levels is not None or cells.values.dtype.kind not in "biufO":
        raise ValueError(
            f"its dtype is {cells.values.dtype if cells.levels is None else 'category'}"
        )
    for row, cell in enumerate(cells.values if cells.values.dtype.kind == "O" else ()):
        if isinstance(cell, str | bytes):
            raise ValueError(f"row {row} holds {cell!r}")
    return cells.values[~cells.gaps].astype(np.float64)
