"""What `similarity="auto"` stands for on a table."""

import copy
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.utils import InputTags

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, Rows
from csim.inputs.matrices import OTHER_SAMPLES, holds_numbers, read_matrix
from csim.inputs.tables import Column, Table, read_table
from csim.parameters import check_choice
from csim.runtime import Work
from csim.similarities.coordinates import Coordinates
from csim.similarities.dense import COPIED_CELLS
from csim.similarities.encoding import SCALINGS, Encoding
from csim.similarities.measure import Comparer
from csim.similarities.numeric import Euclidean, Manhattan, SquaredEuclidean
from csim.similarities.scales import ScaledMeasure

# An array if all the columns are numbers.
TableRows: TypeAlias = Array | Table
METRICS = {"euclidean": Euclidean, "manhattan": Manhattan, "squared_euclidean": SquaredEuclidean}
_ENOUGH_CELLS = 2**18
_ENOUGH_ROWS = 5000


class TableDistance(ScaledMeasure):
    """A distance between rows whose numbers are scaled, and whose categories and gaps are flags.

    Parameters
    ----------
    scaling : "standard", "quantile", "range" or "none"
        "standard" divides by the deviation, but treats a column with heavy tails as "quantile"
        treats all: it turns ranks into normal scores.
    metric : "euclidean", "manhattan" or "squared_euclidean"
    feature_scale : None or "learn"
    """

    symmetric = True

    def __init__(
        self, scaling: str = "standard", metric: str = "euclidean", feature_scale: str | None = None
    ) -> None:
        self.scaling = scaling
        self.metric = metric
        self.feature_scale = feature_scale

    def _check_parameters(self) -> None:
        check_choice("scaling", self.scaling, SCALINGS)
        check_choice("metric", self.metric, METRICS)
        if self.feature_scale is not None:
            check_choice("feature_scale", self.feature_scale, ("learn",))

    def _describe_input(self, tags: InputTags) -> None:
        tags.sparse = tags.allow_nan = True

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> TableRows:
        if holds_numbers(X):
            matrix: Array = read_matrix(X, dtype, name, work, gaps=True, lazily=True)
            return matrix
        if not isinstance(X, Table) and len(shape := _shape(X)) != 2:
            raise ValueError(
                f"similarity='auto' takes a table, but {name} has the shape {shape}. Reshape your "
                f"data if it is one. {OTHER_SAMPLES}"
            )
        return read_table(X, name)

    def _width(self, samples: TableRows) -> int:
        return len(samples.columns) if isinstance(samples, Table) else int(samples.shape[1])

    def _pair_cost(self, samples: TableRows) -> float:
        return 0.3 + 0.03 * len(self.feature_scale_)

    def _learn(self, samples: TableRows, work: Work) -> None:
        count = max(_ENOUGH_ROWS, _ENOUGH_CELLS // self._width(samples))
        if len(samples) > count:
            # Not a stride, which periodic data could fall in step with.
            samples = samples[np.sort(np.random.default_rng(0).choice(len(samples), count, False))]
        table = _as_table(samples)
        self.encoding_ = Encoding.fitted(table.values, table.columns, self.scaling)
        self.feature_scale_ = np.ones(max(1, len(self.encoding_.owners)))

    def _join_landmarks(self, first: TableRows, second: TableRows) -> TableRows:
        if isinstance(first, Table) or isinstance(second, Table):
            return _as_table(first).recoded(self.encoding_.columns).joined(_as_table(second))
        return np.concatenate([first, second])

    def _prepare(self, landmarks: TableRows, dtype: np.dtype[Any], work: Work) -> Comparer:
        others = self._encode(landmarks, dtype)
        packed = _core.prepare_dense(self.metric, {}, None, others, work.run(others.size))
        count, at_once = len(others), max(CHUNK_CELLS // others.shape[1], 256)

        def compare(samples: TableRows, _work: Work) -> Blocks:
            def produce(rows: Rows) -> _core.Producer:
                return packed.against(self._encode(samples[rows], dtype))

            cost = self._pair_cost(samples) * count
            return Blocks(produce, len(samples), count, dtype, cost, at_once)

        return compare

    def _columns(
        self, samples: TableRows, dtype: np.dtype[Any], work: Work
    ) -> Callable[[int], Array]:
        if len(samples) * len(self.feature_scale_) > COPIED_CELLS:
            return super()._columns(samples, dtype, work)
        plain = METRICS[self.metric]()
        return plain._columns(self._encode(samples, dtype), dtype, work)

    def _coordinates(self, samples: TableRows) -> tuple[Coordinates, Array]:
        values = self._encode(samples, np.dtype(np.float64))
        return Coordinates(values, self.metric), np.arange(values.shape[1])

    def _importances(self, samples: TableRows) -> Array:
        owners = self.encoding_.owners
        variances = self._encode(samples, np.dtype(np.float64)).var(axis=0)[: len(owners)]
        return np.sqrt(np.bincount(owners, variances, self._width(samples)))

    def _under(self, metric: str) -> Self:
        measure = copy.copy(self)
        measure.metric = metric
        return measure

    def _encode(self, samples: TableRows, dtype: np.dtype[Any]) -> Array:
        columns = self.encoding_.columns
        if isinstance(samples, Table) or any(column.kind != "number" for column in columns):
            samples = _as_table(samples).recoded(columns).values
        return self.encoding_.apply(samples, self.feature_scale_, dtype)


def _as_table(samples: TableRows) -> Table:
    if isinstance(samples, Table):
        return samples
    columns = tuple(Column(position, "number") for position in range(samples.shape[1]))
    return Table(np.asarray(samples, np.float64), columns)


def _shape(X: Any) -> tuple[int, ...]:
    try:
        return tuple(X.shape if hasattr(X, "shape") else np.array(X, object).shape)
    except ValueError:
        return (len(X),)
