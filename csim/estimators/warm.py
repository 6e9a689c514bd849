"""Tells which of a fit's choices still hold under an estimator's present parameters."""

import copy
from contextlib import suppress

from sklearn.base import BaseEstimator

# A change to any of these reopens the search for the transfer and alpha.
_CHOICES = "transfer alpha loss penalty whiten radius solver n_cells n_nonzero epsilon"


def snapshot(estimator: BaseEstimator) -> tuple[object, object]:
    """Return the parameters behind the measure, and those behind the other choices."""
    choices = [getattr(estimator, name, None) for name in _CHOICES.split()]
    return _detached(estimator.similarity), _detached(choices)


def is_same(first: object, second: object) -> bool:
    with suppress(ValueError):  # Two arrays that aren't the same one.
        return [_plain(first)] == [_plain(second)]
    return False


def _detached(value: object) -> object:
    """Return a copy that `set_params` doesn't reach. A user's function stays itself."""
    if isinstance(value, BaseEstimator):
        own = copy.copy(value)
        vars(own).update({k: _detached(each) for k, each in own.get_params(deep=False).items()})
        return own
    return type(value)(map(_detached, value)) if type(value) in (list, tuple) else value  # type: ignore[call-arg, call-overload]


def _plain(value: object) -> object:
    if isinstance(value, BaseEstimator):
        return type(value), _plain([*value.get_params(deep=False).values()])
    return [*map(_plain, value)] if isinstance(value, list | tuple) else value
