"""Checks what a user's own function or transfer has returned."""

from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse

from csim.blocks import Array, DType


def check_returned(
    values: Any, samples: Array, n_cols: int, dtype: DType, source: str, column: str
) -> Array:
    """Return the values that a user's code gave for the numbered samples, as a finite array."""
    expected = f"{source} must return real numbers of shape {(len(samples), n_cols)}"
    try:
        block = np.asarray(values.toarray() if issparse(values) else values)
    except ValueError:
        raise ValueError(
            f"{expected} for {name_samples(samples)}; its rows differ in length."
        ) from None
    if block.shape == (len(samples), n_cols) and block.dtype.kind not in "biuf":
        for (row, col), cell in np.ndenumerate(np.array(values, object)):
            if not isinstance(cell, Real):
                raise ValueError(
                    f"{expected}; it returned {cell!r} for sample {samples[row]} and "
                    f"{column} {col}."
                )
    elif block.shape != (len(samples), n_cols):
        raise ValueError(
            f"{expected} for {name_samples(samples)}; it returned the shape {block.shape}."
        )
    with np.errstate(over="ignore"):
        converted = np.array(block, dtype, order="C")
    if not np.isfinite(converted).all():
        row, col = np.argwhere(~np.isfinite(converted))[0]
        raise ValueError(
            f"{source} returned {block[row, col]} for sample {samples[row]} and {column} {col}, "
            f"which is not a finite {dtype}."
        )
    return converted


def name_samples(numbers: Array) -> str:
    return f"sample {numbers[0]}" if len(numbers) == 1 else f"samples {numbers[0]} to {numbers[-1]}"
