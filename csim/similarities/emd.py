"""The earth mover's distance."""

import math
from typing import Any

import numpy as np
from sklearn.utils import InputTags

from csim import _core
from csim.blocks import Array, Blocks, Rows, row_numbers
from csim.inputs.matrices import read_grids, read_matrix
from csim.inputs.piles import PointSets, as_native, check_histograms, read_point_sets
from csim.limits import MOST_BINS, check_limit
from csim.parameters import check_choice, check_flag, check_shape, is_word, refuse
from csim.runtime import Work, require_memory
from csim.similarities.measure import Comparer, Measure
from csim.similarities.numeric import Euclidean, Manhattan, SquaredEuclidean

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
_DOUBLE = np.dtype(np.float64)


class EMD(Measure):
    """The exact earth mover's distance: the least cost, for each unit, of moving a sample's mass
    onto a landmark's.

    With `cost` or `grid`, samples are histograms. With neither, they are weighted point sets.

    Parameters
    ----------
    cost : square matrix or None
        cost[i, j] is for moving from the sample's bin i to the landmark's bin j. It need be
        neither symmetric nor a metric.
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
    """

    kind = "distance"

    def __init__(
        self,
        cost: Any = None,
        grid: Any = None,
        ground: str = "euclidean",
        normalize: bool = True,
        layout: str | None = None,
    ) -> None:
        self.cost = cost
        self.grid = grid
        self.ground = ground
        self.normalize = normalize
        self.layout = layout

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self.cost is None or np.array_equal(self.cost, np.transpose(self.cost))

    @property
    def _takes_histograms(self) -> bool:
        return self.cost is not None or self.grid is not None

    def _check_parameters(self) -> None:
        check_choice("ground", self.ground, _GROUNDS)
        check_flag("normalize", self.normalize)
        if self.layout is not None and not is_word(self.layout, "points", "opencv"):
            raise refuse("layout", self.layout, "None", "'points'", "'opencv'")
        if sum(given is not None for given in (self.cost, self.grid, self.layout)) > 1:
            raise ValueError("EMD takes only one of cost, grid and layout.")
        if self.cost is not None and self.ground != "euclidean":
            raise ValueError("EMD takes either a cost matrix or a ground, not both.")
        if self.grid is not None:
            check_limit(math.prod(check_shape("grid", self.grid)), MOST_BINS, "The grid", "bins")
        if self.cost is not None:
            self._costs()

    def _describe_input(self, tags: InputTags) -> None:
        tags.sparse, tags.positive_only = self._takes_histograms, True

    def _costs(self) -> Array:
        if np.ndim(self.cost) != 2 or len(set(np.shape(self.cost))) != 1:
            raise ValueError(f"cost must be a square matrix; its shape is {np.shape(self.cost)}.")
        costs: Array = read_matrix(self.cost, _DOUBLE, "cost", Work(1))
        if max(costs.max(), -costs.min()) > _LARGEST_COST:
            raise ValueError(f"cost has a value beyond {_LARGEST_COST}. Use a smaller one.")
        return costs

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Array | PointSets:
        if not self._takes_histograms:
            return read_point_sets(X, self.layout, name)
        shape = None if self.grid is None else check_shape("grid", self.grid)
        # The solver works in double precision, whatever the result's.
        rows, _ = read_grids(X, shape, _DOUBLE, name, work)
        if self.cost is not None and rows.shape[1] != len(self.cost):
            raise ValueError(
                f"cost has shape {np.shape(self.cost)}, but {name} has {rows.shape[1]} bins."
            )
        check_histograms(rows, X, name)
        return np.ascontiguousarray(rows)

    def _learn(self, samples: Array | PointSets, work: Work) -> None:
        self.cost_: Array | None = None
        # Whether mass that two histograms share can stay where it is.
        self.is_metric_ = _GROUNDS[self.ground] is not SquaredEuclidean
        if self.cost is not None:
            self.cost_ = costs = np.array(self._costs(), order="C")
            run = work.run(0.2 * len(costs) ** 3)
            self.is_metric_ = len(costs) <= _TESTED_BINS and _core.is_metric(costs, run)
        elif (places := self._places()) is not None and len(places) <= _TABULATED_BINS:
            ground = _GROUNDS[self.ground]()
            self.cost_ = ground._compare(places, places, _DOUBLE, work).store(work.quietly())

    def _lengths(self) -> list[int]:
        """The grid's axes that have more than one bin."""
        if self.grid is None:
            return []
        return [length for length in check_shape("grid", self.grid) if length > 1] or [1]

    def _places(self) -> Array | None:
        if not (lengths := self._lengths()):
            return None
        return np.indices(lengths, np.float64).reshape(len(lengths), -1).T.copy()

    def _width(self, samples: Array | PointSets) -> int | None:
        return None if isinstance(samples, PointSets) else int(samples.shape[1])

    def _pair_cost(self, samples: Array | PointSets) -> float:
        if isinstance(samples, PointSets):
            size, dimensions = len(samples.weights) / max(len(samples), 1), samples.points.shape[1]
        else:
            some = samples[:: max(1, len(samples) // 32)]
            size, dimensions = np.count_nonzero(some) / max(len(some), 1), len(self._lengths())
        if dimensions == 1 and self.normalize:
            return float(50 + 10 * size)
        return float(1000 + (8 + 0.15 * dimensions) * size**2)

    def _join_landmarks(self, first: Any, second: Any) -> Any:
        if self._takes_histograms:
            return super()._join_landmarks(first, second)
        _check_dimensions(first, second)
        return PointSets.of([*first, *second])

    def _prepare(self, landmarks: Any, dtype: np.dtype[Any], work: Work) -> Comparer:
        others, own_cost = as_native(landmarks), self._pair_cost(landmarks)
        ground = getattr(_core.Ground, _GROUNDS[self.ground]._name)
        geometry = (self.cost_, self._places(), self._lengths(), ground)
        cancels = self.is_metric_ and self._takes_histograms
        settings = (cancels, bool(self.normalize), bool(dtype == np.float32))

        def compare(samples: Any, work: Work) -> Blocks:
            if not self._takes_histograms:
                _check_dimensions(samples, landmarks)
            self._require_memory(samples, landmarks, work)
            piles, cost = as_native(samples), math.sqrt(self._pair_cost(samples) * own_cost)

            def produce(rows: Rows) -> _core.Producer:
                numbers = row_numbers(rows)
                return _core.earth_movers(piles, numbers, others, *geometry, *settings, cost)

            return Blocks(produce, len(samples), len(landmarks), dtype, cost * len(landmarks))

        return compare

    def _require_memory(self, samples: Any, landmarks: Any, work: Work) -> None:
        """Each thread holds the costs of one pair, unless a line or a grid spares it that."""
        if isinstance(samples, PointSets):
            sizes = [int(np.diff(side.offsets).max(initial=0)) for side in (samples, landmarks)]
            spared = landmarks.points.shape[1] == 1
        elif self.cost_ is None:
            sizes = [int((side > 0).sum(axis=1).max(initial=0)) for side in (samples, landmarks)]
            spared = len(self._lengths()) == 1 or _GROUNDS[self.ground] is Manhattan
        else:
            return
        if not (spared and self.normalize):
            threads = min(work.threads(), len(samples) * len(landmarks))
            require_memory(sizes[0], sizes[1], 8 * threads, "Use fewer points or bins in a sample.")


def _check_dimensions(first: PointSets, second: PointSets) -> None:
    if len(first) and first.points.shape[1] != second.points.shape[1]:
        raise ValueError(
            f"Points with {first.points.shape[1]} coordinates can't be compared with points that "
            f"have {second.points.shape[1]}."
        )
