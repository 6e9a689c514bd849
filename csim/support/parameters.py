"""Checks of single parameters. Each error names the parameter and what it accepts."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def is_word(value: object, *words: str) -> bool:
    """Like `value in words`, for a value that may be an array."""
    return isinstance(value, str) and value in words


def invalid_parameter(name: str, value: object, *accepted: str) -> ValueError:
    """Return the error for a value that is none of the accepted ones."""
    return ValueError(f"{name} must be {' or '.join(accepted)}; got {value!r}.")


def check_choice(name: str, value: object, choices: Iterable[str]) -> str:
    if not is_word(value, *choices):
        raise invalid_parameter(name, value, "one of " + ", ".join(map(repr, choices)))
    return str(value)


def check_flag(name: str, value: object, *others: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise invalid_parameter(name, value, "True", "False", *others)
    return bool(value)


def check_count(name: str, value: object, *others: str) -> int:
    """`others` describes the values that the caller has dealt with already."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise invalid_parameter(name, value, "a positive integer", *others)
    return int(value)


def check_number(name: str, value: object, *others: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise invalid_parameter(name, value, "a finite number", *others)
    return float(value)


def check_positive(name: str, value: object, *others: str) -> float:
    if (number := check_number(name, value, *others)) <= 0:
        raise invalid_parameter(name, value, "a number above 0", *others)
    return number


def check_not_negative(name: str, value: object, *others: str) -> float:
    if (number := check_number(name, value, *others)) < 0:
        raise invalid_parameter(name, value, "a number of at least 0", *others)
    return number


def check_shape(name: str, value: Any) -> tuple[int, ...]:
    """Return a shape as a tuple. A single number is a shape of one axis."""
    lengths = list(value) if isinstance(value, tuple | list | np.ndarray) else [value]
    if not lengths or not all(isinstance(each, Integral) and int(each) > 0 for each in lengths):
        raise invalid_parameter(name, value, "a shape, such as (8, 8)")
    return tuple(map(int, lengths))


def check_dtype(value: object) -> np.dtype[np.floating]:
    for dtype in (np.dtype(np.float32), np.dtype(np.float64)):
        if is_word(value, dtype.name) or (not isinstance(value, str) and dtype == value):
            return dtype
    raise invalid_parameter("dtype", value, "float32", "float64", "None")


def make_generator(random_state: object) -> np.random.Generator:
    """Return a Generator for any `random_state` that scikit-learn takes, or for a Generator."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return np.random.default_rng(int(random_state))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))
    raise invalid_parameter(
        "random_state", random_state, "None", "a seed of at least 0", "a NumPy generator"
    )
