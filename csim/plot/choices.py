"""Pictures that help to choose a measure, a transfer or the number of landmarks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import validation_curve
from sklearn.utils.validation import check_is_fitted

from csim.diagnostics.report import WEIGHTS, Goodness
from csim.plot.common import AS_TYPED, axes_or_new, draw_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MODELS = {"balcan_blum": "Balcan & Blum", "wang": "Wang et al.", "kar_jain": "Kar & Jain"}


def margins(report: Goodness, *, ax: Axes | None = None) -> Axes:
    """Draw ε against γ for each model in a report of `csim.goodness`. Lower curves are better.

    Parameters
    ----------
    report : the result of `csim.goodness`
    ax : Matplotlib axes or None
        None makes new ones.

    Returns
    -------
    Matplotlib axes

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = csim.plot.margins(csim.goodness(X, y, "euclidean"))
    """
    ax = axes_or_new(ax)
    values = np.concatenate([each for both in report.margins.values() for each in both.values()])
    gammas = np.linspace(0, max(values.max(), 1e-3) * 1.02, 300)
    for number, model in enumerate(report.margins):
        for weights, style in zip(WEIGHTS, ("--", "-"), strict=True):
            label = f"{_MODELS.get(model, model)}, {weights}"
            shares = report.epsilon(gammas, model, weights)
            ax.plot(gammas, shares, style, color=f"C{number}", label=label)
    if "regression" in report.margins:
        ax.set(xlabel="error", ylabel="share of samples above it, ε")
    else:
        ax.set(xlabel="margin, γ", ylabel="share of samples below it, ε")
    ax.set(xlim=(0, gammas[-1]), ylim=(-0.02, 1.02))
    ax.legend(fontsize="small")
    return ax


def landmark_curve(
    model: BaseEstimator,
    X: Any,
    y: Any,
    counts: Sequence[int] = (8, 16, 32, 64, 128, 256, 512),
    *,
    ax: Axes | None = None,
    **validation: Any,
) -> Axes:
    """Draw the held-out score against `n_landmarks`, with its deviation over the folds.

    Parameters
    ----------
    model : csim estimator
    X : samples that the measure takes
    y : array of shape (n_samples,)
    counts : list of int
        The numbers of landmarks to try.
    ax : Matplotlib axes or None
        None makes new ones.
    **validation : keywords
        For scikit-learn's `validation_curve`, such as `cv` and `scoring`.

    Returns
    -------
    Matplotlib axes

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = csim.plot.landmark_curve(csim.LandmarkClassifier("euclidean"), X, y, [2, 8], cv=2)
    """
    ax, counts = axes_or_new(ax), sorted({min(count, len(y)) for count in counts})
    options = {"param_name": "n_landmarks", "param_range": counts, "error_score": "raise"}
    scores = validation_curve(model, X, y, **options | validation)[1]
    mean, spread = scores.mean(axis=1), scores.std(axis=1)
    (line,) = ax.plot(counts, mean, "o-", label=str(model.similarity))
    ax.fill_between(
        counts, mean - spread, mean + spread, color=line.get_color(), alpha=0.15, linewidth=0
    )
    ax.set(xscale="log", xlabel="landmarks", ylabel="held-out score")
    ax.set_xticks(counts, [*map(str, counts)])
    ax.set_xticks([], minor=True)
    draw_legend(ax, [each for each in ax.lines if not str(each.get_label()).startswith("_child")])
    return ax


def transfer_search(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw how each transfer did in a fitted model's search, with the chosen one in colour.

    That is its loss in `screening_`, or else its best score in `cv_results_`.

    Parameters
    ----------
    model : fitted csim estimator
    ax : Matplotlib axes or None
        None makes new ones.

    Returns
    -------
    Matplotlib axes

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = csim.LandmarkClassifier(random_state=0).fit(X, y)
    >>> ax = csim.plot.transfer_search(model)
    """
    check_is_fitted(model)
    if model.cv_results_ is None:
        raise ValueError("This model validated nothing, so it has no search to draw.")
    found: dict[str, float] = {}
    if model.screening_ is not None:
        found = {_name(transfer): loss for transfer, loss in model.screening_}
        label = "held-out loss in screening; less is better"
    else:
        label = "held-out score at the best alpha"
        for position in np.argsort(model.cv_results_["rank_test_score"], kind="stable"):
            name = _name(model.cv_results_["param_transfer"][position])
            found.setdefault(name, model.cv_results_["mean_test_score"][position])
    chosen = [
        *map(_name, model.transfer_ if isinstance(model.transfer_, list) else [model.transfer_])
    ]
    ax, places = axes_or_new(ax), np.arange(len(found))
    ax.scatter(
        [*found.values()], places, c=["C3" if name in chosen else "0.5" for name in found], zorder=2
    )
    ax.set_yticks(places, list(found), **AS_TYPED)
    ax.set(xlabel=label, ylim=(len(found) - 0.5, -0.5))
    ax.grid(axis="y", color="0.9")
    return ax


def _name(transfer: object) -> str:
    if hasattr(transfer, "get_params"):
        values = ", ".join(_name(value) for value in vars(transfer).values())
        return f"{type(transfer).__name__}({values})"
    return getattr(transfer, "__name__", str(transfer))
