"""The earth mover's distance."""

import math
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import InputTags

from csim import _core
from csim.blocks import Array, Blocks, DType, Selection, Work, require_memory, row_numbers
from csim.measures.base import Comparer, Measure
from csim.measures.numeric import Euclidean, Manhattan, SquaredEuclidean
from csim.samples import axes
from csim.samples.frames import is_frame
from csim.samples.matrices import read_grids, read_matrix
from csim.samples.point_sets import PointSets, check_histograms, read_point_sets
from csim.samples.rows import Histograms, Rows
from csim.support.constructors import with_parameters
from csim.support.limits import MOST_BINS, check_limit
from csim.support.parameters import (
    check_choice,
    check_flag,
    check_shape,
    invalid_parameter,
    is_word,
)

_GROUNDS: dict[str, type[Euclidean | Manhattan | SquaredEuclidean]] = {
    "euclidean": Euclidean,
    "manhattan": Manhattan,
    "cityblock": Manhattan,
    "squared_euclidean": SquaredEuclidean,
    "sqeuclidean": SquaredEuclidean,
}
# Up to this many bins, a grid's costs are looked up faster than they are computed.
_TABULATED_BINS = 400
# Testing the triangle inequality takes cubic time.
_TESTED_BINS = 2048
_LARGEST_COST = 1e200
Masses: TypeAlias = Histograms | PointSets
_DOUBLE = np.dtype(np.float64)


@with_parameters
class EMD(Measure[Masses]):
    """The exact earth mover's distance: the least cost, for each unit, of moving a sample's mass
    onto a landmark's.

    With `cost` or `grid`, samples are histograms. With neither, they are weighted point sets.

    Parameters
    ----------
    cost : square matrix or None
        cost[i, j] is for moving from the sample's bin i to the landmark's bin j. It need be
        neither symmetric nor a metric. A frame's labels are matched to those of the samples' bins.
    grid : shape or None
        The bins lie on this grid, one unit apart. Samples are flat, or have its shape.
    ground : "euclidean", "manhattan" or "squared_euclidean"
        The cost of a move between points, or on a grid.
    normalize : bool
        Whether each sample's masses are scaled to sum to 1. If not, only as much moves as the
        lighter of the two has.
    layout : None, "points" or "opencv"
        How a point set is given: as a tuple (points, weights); as an array of points of weight 1;
        or as an array whose first column is the weight.

    Attributes
    ----------
    bins_ : tuple or None
        If `cost` has labels, those in the order of the training histograms.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[2, 0, 0]], [[0, 1, 1]], csim.EMD(grid=3))
    array([[1.5]])
    """

    kind = "distance"
    saved_attributes = ("bins_",)

    cost: Any = None
    grid: Any = None
    ground: str = "euclidean"
    normalize: bool = True
    layout: str | None = None

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self.cost is None or np.array_equal(costs := self._aligned()[0], costs.T)

    @property
    def takes_histograms(self) -> bool:
        return self.cost is not None or self.grid is not None

    def check_parameters(self) -> None:
        check_choice("ground", self.ground, _GROUNDS)
        check_flag("normalize", self.normalize)
        if self.layout is not None and not is_word(self.layout, "points", "opencv"):
            raise invalid_parameter("layout", self.layout, "None", "'points'", "'opencv'")
        if sum(given is not None for given in (self.cost, self.grid, self.layout)) > 1:
            raise ValueError("EMD takes only one of cost, grid and layout.")
        if self.cost is not None and self.ground != "euclidean":
            raise ValueError("EMD takes either a cost matrix or a ground, not both.")
        if self.grid is not None:
            check_limit(math.prod(check_shape("grid", self.grid)), MOST_BINS, "The grid", "bins")
        if self.cost is not None:
            self._aligned()

    def describe_input(self, tags: InputTags) -> None:
        tags.sparse, tags.positive_only = self.takes_histograms, True

    def _costs(self) -> Array:
        if np.ndim(self.cost) != 2 or len(set(np.shape(self.cost))) != 1:
            raise ValueError(f"cost must be a square matrix; its shape is {np.shape(self.cost)}.")
        costs = np.asarray(read_matrix(self.cost, _DOUBLE, "cost", Work(1)))
        if max(costs.max(), -costs.min()) > _LARGEST_COST:
            raise ValueError(f"cost has a value beyond {_LARGEST_COST}. Use a smaller one.")
        return costs

    def _aligned(self) -> tuple[Array, axes.Axis | None]:
        """Return the costs with the columns in the rows' order, and the bins' labels if any."""
        costs, rows = self._costs(), axes.row_labels(self.cost)
        if (stray := axes.stray_label(self.cost)) is not None:
            raise ValueError(f"Only one axis of cost has the label {stray!r}.")
        if (order := axes.square_order(self.cost, costs, self.sign, "cost")) is not None:
            return costs[:, order], rows
        if axes.has_default_columns(self.cost):
            return costs, None if axes.is_count(rows) else rows
        return costs, axes.column_labels(self.cost)

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Masses:
        if not self.takes_histograms:
            return read_point_sets(X, self.layout, name)
        if is_frame(self.cost) and isinstance(X, list | tuple) and X:
            X = axes.as_labelled_rows(X)
        shape = None if self.grid is None else check_shape("grid", self.grid)
        # The solver works in double precision, whatever the result's.
        rows = np.ascontiguousarray(read_grids(X, shape, _DOUBLE, name, work)[0])
        if self.cost is not None and rows.shape[1] != len(self.cost):
            raise ValueError(
                f"cost has shape {np.shape(self.cost)}, but {name} has {rows.shape[1]} bins."
            )
        check_histograms(rows, X, name)
        return Histograms(rows, None if axes.has_default_columns(X) else axes.column_labels(X))

    def read_landmarks(
        self, X: Any, width: int | None, dtype: DType, name: str, work: Work
    ) -> Masses:
        return self._in_order(super().read_landmarks(X, width, dtype, name, work), name)

    def _in_order(self, samples: Masses, name: str) -> Masses:
        return samples.in_order(self.bins_, name) if isinstance(samples, Histograms) else samples

    def learn(self, samples: Masses, work: Work) -> None:
        self.bins_ = None if self.cost is None else self._aligned()[1]
        named = samples.bins if isinstance(samples, Histograms) else None
        if axes.reordering(self.bins_, named, "X", "bin") is not None:
            self.bins_ = named
        self._tabulate_costs(work)

    def restore(self, width: int | None) -> None:
        super().restore(width)
        axes.require_labels(self.bins_, "bins_", 0 if self.cost is None else len(self.cost))
        self._tabulate_costs(Work(1))

    def _tabulate_costs(self, work: Work) -> None:
        self.cost_: Array | None = None
        # Whether mass that two histograms share can stay where it is.
        self.is_metric_ = _GROUNDS[self.ground] is not SquaredEuclidean
        if self.cost is not None:
            costs, labels = (self._costs(), None) if self.bins_ is None else self._aligned()
            if (order := axes.reordering(self.bins_, labels, "cost", "bin")) is not None:
                costs = costs[np.ix_(order, order)]
            self.cost_ = costs = np.array(costs, order="C")
            run = work.run(0.2 * len(costs) ** 3)
            self.is_metric_ = len(costs) <= _TESTED_BINS and _core.is_metric(costs, run)
        elif (places := self._places()) is not None and len(places) <= _TABULATED_BINS:
            ground, bins = _GROUNDS[self.ground](), Rows(places)
            self.cost_ = ground.blocks(bins, bins, _DOUBLE, work).store(work.quietly())

    def _lengths(self) -> list[int]:
        """Return the lengths of the grid's axes that have more than one bin."""
        if self.grid is None:
            return []
        return [length for length in check_shape("grid", self.grid) if length > 1] or [1]

    def _places(self) -> Array | None:
        if not (lengths := self._lengths()):
            return None
        return np.indices(lengths, np.float64).reshape(len(lengths), -1).T.copy()

    def pair_cost(self, samples: Masses) -> float:
        if isinstance(samples, PointSets):
            size, dimensions = len(samples.weights) / max(len(samples), 1), samples.points.shape[1]
        else:
            some = samples.unwrap()[:: max(1, len(samples) // 32)]
            size, dimensions = np.count_nonzero(some) / max(len(some), 1), len(self._lengths())
        if dimensions == 1 and self.normalize:
            return float(50 + 10 * size)
        return float(1000 + (8 + 0.15 * dimensions) * size**2)

    def prepare(self, landmarks: Masses, dtype: DType, work: Work) -> Comparer[Masses]:
        own_cost = self.pair_cost(landmarks)
        solve = partial(
            _core.earth_movers,
            landmarks=_native(self._in_order(landmarks, "Y")),
            costs=self.cost_,
            places=self._places(),
            grid=self._lengths(),
            ground=getattr(_core.Ground, _GROUNDS[self.ground].formula),
            cancels=self.is_metric_ and self.takes_histograms,
            normalize=bool(self.normalize),
            single=bool(dtype == np.float32),
        )

        def compare(samples: Masses, work: Work) -> Blocks:
            self._check_pairs(samples, landmarks, work)
            masses = _native(self._in_order(samples, "X"))
            cost = math.sqrt(self.pair_cost(samples) * own_cost)

            def produce(rows: Selection) -> _core.Producer:
                return solve(masses, row_numbers(rows), nanoseconds=cost)

            return Blocks(produce, len(samples), len(landmarks), dtype, cost * len(landmarks))

        return compare

    def _check_pairs(self, samples: Masses, landmarks: Masses, work: Work) -> None:
        """Check the dimensions, and the memory for each thread's matrix of one pair's costs."""
        if isinstance(samples, PointSets) and isinstance(landmarks, PointSets):
            samples.check_dimensions(landmarks)
            sizes = [np.diff(side.offsets) for side in (samples, landmarks)]
            needs_no_matrix = landmarks.points.shape[1] == 1
        elif self.cost_ is None:
            sizes = [(side.unwrap() > 0).sum(axis=1) for side in (samples, landmarks)]
            needs_no_matrix = len(self._lengths()) == 1 or _GROUNDS[self.ground] is Manhattan
        else:
            return
        if not (needs_no_matrix and self.normalize):
            threads = min(work.threads(), len(samples) * len(landmarks))
            rows, cols = (int(side.max(initial=0)) for side in sizes)
            require_memory(rows, cols, 8 * threads, "Use fewer points or bins in a sample.")


def _native(samples: Masses) -> tuple[Array, Array, Array | None]:
    """Return the core's form: offsets, masses and points."""
    if isinstance(samples, PointSets):
        return samples.offsets, samples.weights, samples.points
    offsets = np.arange(len(samples) + 1, dtype=np.int64) * samples.width
    return offsets, samples.unwrap().ravel(), None
