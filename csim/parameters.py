"""Checks of single parameters. Each error names the parameter and what it accepts."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def is_word(value: Any, *words: str) -> bool:
    """Like `value in words`, for a value that may be an array."""
    return isinstance(value, str) and value in words


def refuse(name: str, value: Any, *accepted: str) -> ValueError:
    """The error for a value that is none of the accepted things."""
    return ValueError(f"{name} must be {' or '.join(accepted)}; got {value!r}.")


def check_choice(name: str, value: Any, choices: Iterable[str]) -> str:
    if not is_word(value, *choices):
        raise refuse(name, value, "one of " + ", ".join(map(repr, choices)))
    return str(value)


def check_flag(name: str, value: Any, *others: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refuse(name, value, "True", "False", *others)
    return bool(value)


def check_count(name: str, value: Any, *others: str) -> int:
    """`others` describes the values that the caller has dealt with already."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise refuse(name, value, "a positive integer", *others)
    return int(value)


def check_number(name: str, value: Any, *others: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise refuse(name, value, "a finite number", *others)
    return float(value)


def check_positive(name: str, value: Any, *others: str) -> float:
    if check_number(name, value, *others) <= 0:
        raise refuse(name, value, "a number above 0", *others)
    return float(value)


def check_not_negative(name: str, value: Any, *others: str) -> float:
    if check_number(name, value, *others) < 0:
        raise refuse(name, value, "a number of at least 0", *others)
    return float(value)


def check_shape(name: str, value: Any) -> tuple[int, ...]:
    """One number is the shape of a line."""
    lengths = list(value) if isinstance(value, tuple | list | np.ndarray) else [value]
    if not lengths or not all(isinstance(each, Integral) and int(each) > 0 for each in lengths):
        raise refuse(name, value, "a shape, such as (8, 8)")
    return tuple(map(int, lengths))


def check_dtype(value: Any) -> np.dtype[Any] | None:
    if value is None:
        return None
    for dtype in (np.dtype(np.float32), np.dtype(np.float64)):
        if is_word(value, dtype.name) or (not isinstance(value, str) and dtype == value):
            return dtype
    raise refuse("dtype", value, "float32", "float64", "None")


def make_generator(random_state: Any) -> np.random.Generator:
    """Takes what scikit-learn takes, or a Generator."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return np.random.default_rng(int(random_state))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))
    raise refuse("random_state", random_state, "None", "a seed of at least 0", "a NumPy generator")
