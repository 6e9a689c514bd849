"""Pictures of how far a model can be trusted."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length

from csim.blocks import Array
from csim.estimators.base import model_of
from csim.estimators.trust import conformal_of
from csim.plot.common import AS_TYPED, axes_or_new, draw_legend
from csim.support.parameters import check_count
from csim.tasks import LabelSets, Numbers, Ranks
from csim.tasks.labels import positions_in, read_column, read_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COVERAGES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])


def intervals(
    model: BaseEstimator,
    X: Any,
    y: Any = None,
    coverage: float = 0.9,
    *,
    output: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw predictions in ascending order, with their intervals and the true values.

    Parameters
    ----------
    model : fitted LandmarkRegressor or LandmarkOrdinalRegressor
    X : samples that the measure takes
    y : array or None
    coverage : float
    output : int
        The column of y, if it has several.
    ax : Matplotlib axes or None

    Returns
    -------
    Matplotlib axes

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = csim.LandmarkRegressor(random_state=0).fit(X[:300], y[:300])
    >>> ax = csim.plot.intervals(model, X[300:], y[300:])
    """
    if not hasattr(model, "predict_interval"):
        raise ValueError(f"{type(model).__name__} has no intervals to draw.")
    ends, predicted = _as_numbers(model, model.predict_interval(X, coverage)), model.predict(X)
    count, ax = len(ends), axes_or_new(ax)
    middle = _as_numbers(model, predicted).reshape(count, -1)[:, output]
    (low, high), places = ends.reshape(count, -1, 2)[:, output].T, np.argsort(np.argsort(middle))
    bars = ax.vlines(places, low, high, color="C0", alpha=0.3, label=f"{coverage:.0%} interval")
    shown = [bars, *ax.plot(np.sort(middle), color="C0", label="prediction")]
    if y is not None:
        true = _read_y(model, y, count)[:, output]
        inside = (low <= true) & (true <= high)
        for rows, colour, name in ((inside, "k", "inside"), (~inside, "C3", "outside")):
            label = f"{name}: {rows.mean():.0%}"
            shown.append(ax.scatter(places[rows], true[rows], s=6, color=colour, label=label))
    if hasattr(model, "classes_"):
        ax.set_yticks(range(len(model.classes_)), [*map(str, model.classes_)], **AS_TYPED)
    ax.set(xlabel="samples, by prediction", ylabel="y")
    draw_legend(ax, shown)
    return ax


def calibration(
    model: BaseEstimator, X: Any, y: Any, n_bins: int = 10, *, ax: Axes | None = None
) -> Axes:
    """Draw how often what a model claims comes true, on samples that it was not fitted on.

    For a classifier that is its probabilities, over all classes. For a regressor it is the coverage
    of its intervals.

    Parameters
    ----------
    model : fitted estimator with `predict_proba` or `predict_interval`
    X : samples that the measure takes
    y : array
    n_bins : int
        Of the probabilities.
    ax : Matplotlib axes or None

    Returns
    -------
    Matplotlib axes

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = csim.LandmarkClassifier(random_state=0).fit(X[::2], y[::2])
    >>> ax = csim.plot.calibration(model, X[1::2], y[1::2])
    """
    task, count = model_of(model).task, check_count("n_bins", n_bins)
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(X)
        if isinstance(task, LabelSets):
            true = (y.toarray() if issparse(y) else np.asarray(y)) == 1
            check_consistent_length(true.ravel(), shares.ravel())
        else:
            true = read_column(y, len(shares))[:, None] == model.classes_
        bins = np.minimum(shares.ravel() * count, count - 1).astype(np.int64)
        sizes = np.bincount(bins)
        claimed, found = (
            np.bincount(bins, each.ravel())[sizes > 0] / sizes[sizes > 0] for each in (shares, true)
        )
        labels = {"xlabel": "predicted probability", "ylabel": "observed frequency"}
    elif isinstance(task, Numbers | Ranks) and hasattr(model, "predict_interval"):
        claimed = _COVERAGES[conformal_of(model, "calibration").most_coverage >= _COVERAGES]
        found = np.array([_share_inside(model, X, y, each) for each in claimed])
        labels = {"xlabel": "coverage asked for", "ylabel": "share inside the intervals"}
    else:
        raise ValueError(f"This {type(model).__name__} has neither probabilities nor intervals.")
    ax = axes_or_new(ax)
    ax.plot(claimed, found, marker="o")
    ax.plot([0, 1], [0, 1], color="grey", linestyle=":")
    ax.set(**labels)
    return ax


def _share_inside(model: BaseEstimator, X: Any, y: Any, coverage: float) -> float:
    ends = _as_numbers(model, model.predict_interval(X, coverage))
    true, ends = _read_y(model, y, len(ends)), ends.reshape(len(ends), -1, 2)
    return float(np.mean((ends[..., 0] <= true) & (true <= ends[..., 1])))


def _read_y(model: BaseEstimator, y: Any, count: int) -> Array:
    given = read_column(y, count) if hasattr(model, "classes_") else read_values(y, count)
    return _as_numbers(model, given).reshape(count, -1)


def _as_numbers(model: BaseEstimator, values: Array) -> Array:
    """Turn an ordinal model's labels into ranks."""
    if not hasattr(model, "classes_"):
        return values
    return positions_in(model.classes_, values.ravel()).reshape(values.shape)
