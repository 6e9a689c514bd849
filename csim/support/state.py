"""Checks of the state that a file gives a model or a measure."""

from numbers import Real

import numpy as np


class InvalidState(ValueError):
    """A saved value that no fit could have left."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise InvalidState(fault)


def require_finite(name: str, *values: object) -> None:
    # An integer beyond a float's range is compared, not converted.
    are_finite = all(isinstance(each, Real) and abs(each) < 2**1023 for each in values)  # type: ignore[operator]
    require(are_finite, f"{name} is not finite")


def require_array(
    values: object, name: str, shape: tuple[int | None, ...], kind: str = "f"
) -> None:
    """Check the kind of dtype and the shape, in which None is any length above 0."""
    if not isinstance(values, np.ndarray) or values.dtype.kind != kind:
        raise InvalidState(f"{name} has the wrong type")
    lengths = zip(values.shape, shape, strict=False)
    fits = all(found > 0 if wanted is None else found == wanted for found, wanted in lengths)
    require(values.ndim == len(shape) and fits, f"{name} has the wrong shape")
    require(kind not in "fi" or values.itemsize == 8, f"{name} has the wrong precision")
    require(kind != "f" or np.isfinite(values).all(), f"{name} is not finite")


def require_indices(values: object, name: str, shape: tuple[int | None, ...], limit: int) -> None:
    require_array(values, name, shape, "i")
    indices = np.asarray(values)
    require(((indices >= 0) & (indices < limit)).all(), f"{name} is out of range")
