"""The picture of a prediction on a time series."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator

from csim.plot.common import axes_or_new, draw_legend, draw_prediction, one_sample
from csim.support.parameters import invalid_parameter

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PATH_LINES = 80
_MARKERS = "os^Dv"


def series(
    model: BaseEstimator,
    X: Any,
    sample: int = 0,
    *,
    k: int = 3,
    channel: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a series above its closest training series, joined by their warping path, and mark
    where the shapelets that moved the prediction most match it.

    Parameters
    ----------
    model : fitted linear csim estimator, with a measure on series
    X : samples that the measure takes
    sample : int
        Its position in X.
    k : int
        How many shapelets to take. Those that don't read the channel are left out.
    channel : int or None
        Its position. None is the one that most of those shapelets read.
    ax : Matplotlib axes or None
        None makes new ones.

    Returns
    -------
    Matplotlib axes

    Examples
    --------
    >>> import csim
    >>> import numpy as np
    >>> X = np.sin(np.outer([0.2, 0.9, 0.25, 1.0], np.arange(40)))
    >>> ax = csim.plot.series(csim.LandmarkClassifier(csim.TimeSeries()).fit(X, [0, 1, 0, 1]), X)
    """
    one = one_sample(model, X, sample)
    explained = model.explain(one)
    closest, matches = explained.closest(), explained.shapelets(k=k)
    if channel is None:
        channel = int(np.bincount([c for m in matches for c in m.channels] or [0]).argmax())
    elif channel not in range(count := closest.sample.shape[1]):
        raise invalid_parameter("channel", channel, f"a position below {count}", "None")
    own, other = closest.sample[:, channel], closest.series[:, channel]
    height = float(max(np.ptp(own), np.ptp(other))) or 1.0
    other = other - other.max() + own.min() - 0.25 * height

    ax = axes_or_new(ax)
    pairs = closest.path[:: -(-len(closest.path) // _MOST_PATH_LINES)]
    ax.plot(pairs.T, [own[pairs[:, 0]], other[pairs[:, 1]]], color="0.85", linewidth=0.7)
    whose = f"landmark {closest.landmark}" if closest.row is None else f"training row {closest.row}"
    lines = ax.plot(own, color="black", label="sample")
    lines += ax.plot(other, color="C0", label=f"closest: {whose}, drawn lower")
    for number, match in enumerate(each for each in matches if channel in each.channels):
        style: dict[str, Any] = {"color": f"C{number + 1}", "markersize": 5}
        style["marker"] = _MARKERS[number % len(_MARKERS)]
        ax.plot(match.steps, own[match.steps], linestyle="", **style)
        # Matches overlap, so each is repeated on a row of its own.
        level = np.full(len(match.steps), own.max() + 0.1 * (number + 1) * height)
        label = f"{match.part or 'shapelets'}, no. {match.shapelet}: {match.contribution:+.2g}"
        lines += ax.plot(match.steps, level, linewidth=1, label=label, **style)
    draw_legend(ax, lines, loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)
    ax.set(xlabel="step", ylabel=f"channel {channel}" if closest.sample.shape[1] > 1 else "value")
    draw_prediction(ax, model, one)
    return ax
