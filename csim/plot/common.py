"""What all the pictures share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from csim.estimators.series_evidence import series_parts
from csim.samples.items import count_items, take_items
from csim.samples.series import case_numbers
from csim.support.extras import import_extra

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# For a user's text, which Matplotlib would read as mathematics or TeX.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot", "csim.plot")
    axes: Axes = pyplot.subplots(layout="constrained")[1]
    return axes


def one_sample(model: BaseEstimator, X: Any, sample: int) -> Any:
    measure = getattr(model, "similarity_", None)
    is_on_series = measure is not None and measure.rearranges and any(series_parts(measure))
    if is_on_series and (cases := case_numbers(X)) is not None and np.ndim(X.values.flat[0]) == 0:
        return X[cases == range(cases.max() + 1)[sample]]
    return take_items(X.tocsr() if issparse(X) else X, np.arange(count_items(X))[[sample]])


def draw_prediction(ax: Axes, model: BaseEstimator, one: Any) -> None:
    prediction = np.round(p, 3) if (p := model.predict(one)).dtype.kind == "f" else p
    ax.set_title(f"predicted: {prediction[0]}", **AS_TYPED)


def draw_legend(ax: Axes, own: Sequence[Artist], **place: Any) -> None:
    """Draw a legend. Matplotlib alone would leave out labels that start with an underscore."""
    handles = [each for each in ax.get_legend_handles_labels()[0] if each not in own] + [*own]
    legend = ax.legend(handles, ["-"] * len(handles), fontsize="small", **place)
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        text.set(text=handle.get_label(), **AS_TYPED)
