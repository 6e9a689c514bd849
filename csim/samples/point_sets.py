"""Reads the samples of the earth mover's distance: histograms, and weighted point sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from csim.blocks import Array
from csim.samples.base import Samples
from csim.samples.frames import column_name, is_frame
from csim.samples.items import holds_objects, read_items
from csim.support.limits import MOST_BINS, check_limit
from csim.support.state import require_array, require_indices

_LEAST_TOTAL, _MOST_TOTAL = 1e-280, 1e280


@dataclass(frozen=True, eq=False)
class PointSets(Samples):
    """A sequence of (points, weights), held in three arrays. Set i is rows offsets[i : i + 2]."""

    offsets: Array
    weights: Array
    points: Array

    @staticmethod
    def of(sets: Sequence[tuple[Array, Array]]) -> "PointSets":
        offsets = np.cumsum([0, *(len(weights) for _, weights in sets)], dtype=np.int64)
        if not sets:
            return PointSets(offsets, np.empty(0), np.empty((0, 0)))
        points, weights = (
            np.concatenate(side, dtype=np.float64) for side in zip(*sets, strict=True)
        )
        return PointSets(offsets, weights, np.ascontiguousarray(points))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        chosen = np.arange(len(self))[index] if isinstance(index, slice) else index
        if np.ndim(chosen):
            return self.take(chosen)
        rows = slice(self.offsets[:-1][chosen], self.offsets[1:][chosen])
        return self.points[rows], self.weights[rows]

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return (self[number] for number in range(len(self)))

    def take(self, indices: Array) -> "PointSets":
        return PointSets.of([self[number] for number in indices])

    def concatenate(self, other: "PointSets") -> "PointSets":
        self.check_dimensions(other)
        return PointSets.of([*self, *other])

    def check_state(self) -> None:
        require_array(self.weights, "the points' weights", (None,))
        require_array(self.points, "the points", (len(self.weights), None))
        require_indices(self.offsets, "the point sets' offsets", (None,), len(self.weights) + 1)
        read_point_sets(list(self), None, "the landmarks")

    def check_dimensions(self, other: "PointSets") -> None:
        if len(self) and self.points.shape[1] != other.points.shape[1]:
            raise ValueError(
                f"Points with {self.points.shape[1]} coordinates can't be compared with points "
                f"that have {other.points.shape[1]}."
            )


def check_histograms(rows: Array, X: Any, name: str) -> None:
    if rows.min(initial=0) < 0:
        row, col = np.argwhere(rows < 0)[0]
        raise ValueError(
            f"Negative values in data passed to EMD: sample {row} of {name} has the mass "
            f"{rows[row, col]} in bin {column_name(X, col)}."
        )
    with np.errstate(over="ignore"):
        _check_totals(rows.sum(axis=1), name)


def read_point_sets(X: Any, layout: str | None, name: str) -> PointSets:
    if isinstance(X, PointSets):
        return X
    if is_frame(X) or issparse(X) or (getattr(X, "ndim", 0) == 2 and not holds_objects(X)):
        raise ValueError(
            f"{name} is a table. If its rows are histograms, give EMD their grid= or cost=. Point "
            "sets go in a list, one item for each."
        )
    parts = []
    for number, item in enumerate(read_items(X, name)):
        try:
            parts.append(_read_set(item, layout))
            if (found := parts[-1][0].shape[1]) != (first := parts[0][0].shape[1]):
                raise ValueError(
                    f"its points have {found} coordinates, and sample 0's have {first}"
                )
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Sample {number} of {name} is no point set: {str(error).rstrip('.')}."
            ) from None
    sets = PointSets.of(parts)
    owners = np.repeat(np.arange(len(sets)), np.diff(sets.offsets))
    for wrong, fault in (
        (~np.isfinite(sets.points).all(axis=1), "a coordinate that is NaN or infinite"),
        (~np.isfinite(sets.weights), "a weight that is NaN or infinite"),
        (sets.weights < 0, "a negative weight"),
    ):
        if wrong.any():
            raise ValueError(f"Sample {owners[wrong.argmax()]} of {name} has {fault}.")
    _check_totals(np.bincount(owners, sets.weights, minlength=len(sets)), name)
    if sets.points.shape[1] != 1:
        return sets
    ascending = np.lexsort((sets.points[:, 0], owners))
    return PointSets(sets.offsets, sets.weights[ascending], sets.points[ascending])


def _read_set(item: Any, layout: str | None) -> tuple[Array, Array]:
    if layout is None:
        # Two nested lists of numbers could as well be two points.
        is_pair = isinstance(item, tuple | list) or holds_objects(item)
        if not (is_pair and len(item) == 2 and _is_plainly_a_pair(item)):
            raise ValueError(
                "it must be a tuple (points, weights). For bare arrays, pass layout='points', or "
                "layout='opencv' if the weight is in the first column"
            )
        points, weights = map(_as_numbers, item)
    else:
        points = _as_numbers(item)
        weights = np.ones(points.shape[:1])
        if layout == "opencv":
            if points.ndim != 2 or points.shape[1] < 2:
                raise ValueError(
                    f"its rows must be a weight and a point; its shape is {points.shape}"
                )
            weights, points = points[:, 0], points[:, 1:]
    check_limit(len(np.atleast_1d(points)), MOST_BINS, "it", "points")
    if points.ndim == 1:
        points = points[:, None]
    if points.size == 0:
        raise ValueError("it is empty")
    if points.ndim != 2 or weights.shape != points.shape[:1]:
        raise ValueError(f"its points have shape {points.shape}, and its weights {weights.shape}")
    return points, weights


def _is_plainly_a_pair(item: Any) -> bool:
    return not isinstance(item, list) or not isinstance(item[0], list) or np.ndim(item[0]) == 2


def _as_numbers(values: Any) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"it holds {array.dtype}, not real numbers")
    return array.astype(np.float64, copy=False)


def _check_totals(totals: Array, name: str) -> None:
    wrong = ~((totals >= _LEAST_TOTAL) & (totals <= _MOST_TOTAL))
    if wrong.any():
        number = wrong.argmax()
        advice = "There is nothing to move." if totals[number] == 0 else "Rescale it."
        raise ValueError(
            f"Sample {number} of {name} has a total mass of {totals[number]}. {advice}"
        )
