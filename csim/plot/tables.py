"""Pictures of what a table's distance has learned."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator

from csim.measures.table_distance import TableDistance
from csim.plot.common import AS_TYPED, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_USUAL_COLUMNS = 12
_MOST_LEVELS = 12


def warps(
    model: BaseEstimator, columns: Sequence[Hashable] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw what each column of a table becomes in the distance, in a panel of its own.

    A number's curve is steep where a difference counts most. A level's bar is its flag's factor.
    Both include the column's part in the learned directions.

    Parameters
    ----------
    model : fitted estimator whose `similarity_` is a `TableDistance`, or that measure
    columns : list of names or None
        An array's names are its positions. None is the twelve that matter most.
    ax : Matplotlib axes or None

    Returns
    -------
    Matplotlib axes
        The panels are its `child_axes`.

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = csim.LandmarkRegressor(csim.TableDistance(warp=True), random_state=0).fit(X, y)
    >>> ax = csim.plot.warps(model, columns=[2, 8])
    """
    measure = getattr(model, "similarity_", model)
    if not (isinstance(measure, TableDistance) and hasattr(measure, "encoding_")):
        raise ValueError(f"warps needs a fitted TableDistance; got {measure!r}.")
    names = [each.name for each in measure.schema_]
    if columns is None:
        importances = getattr(measure, "feature_importances_", np.ones(len(names)))
        columns = [names[k] for k in np.argsort(-importances, kind="stable")[:_USUAL_COLUMNS]]
    if isinstance(columns, str) or len(columns) == 0 or any(c not in names for c in columns):
        raise ValueError(f"columns must list some of {names}; got {columns!r}.")
    ax, across = axes_or_new(ax), int(np.ceil(len(columns) ** 0.5))
    down = -(-len(columns) // across)
    ax.set_axis_off()
    for number, name in enumerate(columns):
        row, place = divmod(number, across)
        corner = (place + 0.2) / across, 1 - (row + 0.72) / down
        shared = ax.child_axes[0] if ax.child_axes else None
        panel = ax.inset_axes((*corner, 0.76 / across, 0.58 / down), sharey=shared)
        _draw_column(panel, measure, names.index(name))
        panel.set_title(str(name), fontsize="small", pad=2, **AS_TYPED)
        panel.tick_params(labelsize="x-small")
    return ax


def _draw_column(ax: Axes, measure: TableDistance, position: int) -> None:
    encoding, factors = measure.encoding_, measure.whole_factors
    column, own = encoding.columns[position], np.flatnonzero(encoding.owners == position)
    if column.kind == "category":
        ax.bar(range(count := min(len(own), _MOST_LEVELS)), factors[own[:count]])
    else:
        warp = np.flatnonzero(encoding.warped == own[0])
        line = encoding.centres[own[0]] + np.array([-2, 2]) / (encoding.units[own[0]] or 1)
        values = encoding.knots[warp[0]] if len(warp) else line
        values = np.arange(len(column.levels), dtype=float) if column.has_levels else values
        rows = np.zeros((len(values), len(encoding.columns)))
        rows[:, position] = values
        images = encoding.apply(rows, factors, rows.dtype)[:, own[0]]
        ax.plot(values, images - images[0])
    if column.has_levels and (column.kind == "category" or len(column.levels) <= _MOST_LEVELS):
        labels = [str(level)[:8] for level in column.levels[:_MOST_LEVELS]]
        ax.set_xticks(range(len(labels)), labels, rotation=45, ha="right", **AS_TYPED)
