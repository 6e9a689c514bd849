"""DataFrames, recognised and read without importing pandas."""

from typing import Any

import numpy as np

from csim.blocks import Array


def is_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and getattr(X, "ndim", None) == 2


def check_same_columns(expected: Any, X: Any, name: str, expected_name: str) -> None:
    """Compares X's column names, if it has any, with the expected ones."""
    if expected is None or not is_frame(X):
        return
    for position, (wanted, found) in enumerate(zip(expected, X.columns, strict=False)):
        if wanted != found:
            raise ValueError(
                f"Column {position} of {name} is {found!r}, but {wanted!r} in {expected_name}."
            )


def column_name(X: Any, position: int) -> str:
    return repr(X.columns.tolist()[position]) if is_frame(X) else str(position)


def frame_as_array(frame: Any, dtype: np.dtype[Any], name: str) -> Array:
    if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in frame.dtypes):
        values: Array = frame.to_numpy()
        return values.astype(dtype) if values.dtype.kind == "O" else values
    values = np.empty(frame.shape, np.float64)
    for position, (label, column) in enumerate(frame.items()):
        try:
            if column.dtype.kind not in "biuf":
                column = _numbers_among_objects(column)
            values[:, position] = column.to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {label!r} of {name} is not numeric: {error}. Encode it as numbers, or "
                "use csim.Gower(), which takes categories."
            ) from None
    return values


def _numbers_among_objects(column: Any) -> Any:
    if column.dtype.kind != "O" or column.dtype.name == "category":
        raise ValueError(f"its dtype is {column.dtype}")
    for row, cell in enumerate(column):
        if isinstance(cell, str | bytes):
            raise ValueError(f"row {row} holds {cell!r}")
    return column.astype(object)
