"""What `similarity="auto"` stands for on a table."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.utils import InputTags

from csim import _core, defaults
from csim.blocks import CHUNK_CELLS, Array, Blocks, DType, Selection, Work
from csim.measures.base import Comparer, Measure
from csim.measures.coordinates import Coordinates
from csim.measures.encoding import SCALINGS, Encoding
from csim.measures.numeric import Euclidean, Manhattan, SquaredEuclidean
from csim.measures.scales import ScaledMeasure
from csim.measures.vector import COPIED_CELLS
from csim.samples.cells import TIMES
from csim.samples.frames import Names, column_names, column_order
from csim.samples.items import unnested
from csim.samples.matrices import OTHER_SAMPLES, read_numeric
from csim.samples.rows import Rows
from csim.samples.schema import Column, Schema
from csim.samples.tables import Table, names_of, read_table
from csim.support.constructors import with_parameters
from csim.support.parameters import check_choice, check_flag
from csim.support.state import require

# Plain rows if all the columns are numbers.
TableRows: TypeAlias = Rows | Table
METRICS = {"euclidean": Euclidean, "manhattan": Manhattan, "squared_euclidean": SquaredEuclidean}


@dataclass(frozen=True, eq=False)
class NamedRows(Rows):
    """The rows of a frame of numbers."""

    names: Names


@with_parameters
class TableDistance(ScaledMeasure[TableRows]):
    """A distance between rows whose numbers are scaled, and whose categories and gaps are flags.

    It is what `similarity="auto"` chooses for a table, and leaves in `similarity_`. A gap becomes
    its column's centre, plus a flag. Each of a category's 64 commonest levels gets a flag.
    Constant columns are ignored.

    Parameters
    ----------
    scaling : "standard", "quantile", "range" or "none"
        "standard" divides by the deviation, but treats a column with heavy tails as "quantile"
        treats all: it turns ranks into normal scores.
    metric : "euclidean", "manhattan" or "squared_euclidean"
    feature_scale : None or "learn"
        "learn" fits a factor for each encoded column, within an estimator that has labels.
    warp : bool
        Whether such an estimator also learns a monotone warp of each number, and a few directions:
        weighted sums of the numbers and flags, which count as further columns.

    Attributes
    ----------
    schema_ : tuple
        Each column's `name`, `kind` and `levels`. It prints as a table.
    encoding_ : object
        The map from rows to numbers.
    feature_scale_ : array
        The factor for each encoded column: the numbers, the gaps' flags, the levels' flags, and
        the directions.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[2, "red"]], [[0, "blue"], [8, "red"]], csim.TableDistance())
    array([[1.5, 1.5]])
    """

    symmetric = is_definite = is_encoded = takes_tables = True
    saved_attributes = (*ScaledMeasure.saved_attributes, "encoding_")

    scaling: str = "standard"
    metric: str = "euclidean"
    feature_scale: str | None = None
    warp: bool = False

    @property
    def schema_(self) -> Schema:
        return Schema(self.encoding_.columns)

    def check_parameters(self) -> None:
        check_choice("scaling", self.scaling, SCALINGS)
        check_choice("metric", self.metric, METRICS)
        if self.feature_scale is not None:
            check_choice("feature_scale", self.feature_scale, ("learn",))
        check_flag("warp", self.warp)

    @property
    def needs_labels(self) -> bool:
        return super().needs_labels or bool(self.warp)

    def describe_input(self, tags: InputTags) -> None:
        tags.sparse = tags.allow_nan = True

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> TableRows:
        if (values := read_numeric(X := unnested(X, name), dtype, name, work)) is not None:
            return Rows(values) if (names := column_names(X)) is None else NamedRows(values, names)
        if not isinstance(X, Table) and len(shape := _shape(X)) != 2:
            raise ValueError(
                f"similarity='auto' takes a table, but {name} has the shape {shape}. Reshape your "
                f"data if it is one. {OTHER_SAMPLES}"
            )
        return read_table(X, name)

    def read_landmarks(
        self, X: Any, width: int | None, dtype: DType, name: str, work: Work
    ) -> TableRows:
        landmarks = super().read_landmarks(X, width, dtype, name, work)
        return self._recoded(landmarks)

    def pair_cost(self, samples: TableRows) -> float:
        return 0.3 + 0.03 * len(self._factors)

    def learn(self, samples: TableRows, work: Work) -> None:
        count = max(defaults.ENCODING_ROWS, defaults.ENCODING_CELLS // samples.width)
        schema = _with_plain_truths(samples.schema) if isinstance(samples, Table) else None
        if is_sample := len(samples) > count:
            # Not a stride, which periodic data could fall in step with.
            rows = np.random.default_rng(0).choice(len(samples), count, replace=False)
            samples = samples.take(np.sort(rows))
        table = _as_table(samples)
        table = replace(table, columns=table.schema) if schema is None else table.recoded(schema)
        self.encoding_ = Encoding.fitted(table.values, table.columns, self.scaling, is_sample)
        self.feature_scale_ = np.ones(self.encoding_.width)

    def restore(self, width: int | None) -> None:
        is_encoding = isinstance(self.encoding_, Encoding) and len(self.encoding_.columns) == width
        require(is_encoding and self.feature_scale_ is not None, "the encoding is wrong")
        super().restore(self.encoding_.width)

    def prepare(self, landmarks: TableRows, dtype: DType, work: Work) -> Comparer[TableRows]:
        others = self._encode(landmarks, dtype)
        packed = _core.prepare_dense(self.metric, {}, None, others, work.run(others.size))
        count, at_once = len(others), max(CHUNK_CELLS // others.shape[1], 256)

        def compare(samples: TableRows, _work: Work) -> Blocks:
            if isinstance(own := self._recoded(samples), Table):
                own.warn_of_unseen(self.encoding_.columns)

            def produce(rows: Selection) -> _core.Producer:
                return packed.against(self.encoding_.apply(own.values[rows], self._factors, dtype))

            cost = self.pair_cost(samples) * count
            return Blocks(produce, len(samples), count, dtype, cost, at_once)

        return compare

    def encoded(
        self, samples: TableRows, dtype: DType, are_new: bool = False
    ) -> tuple[Measure[Rows], Rows]:
        if isinstance(own := self._recoded(samples), Table) and are_new:
            own.warn_of_unseen(self.encoding_.columns)
        values = own.values if isinstance(own, Table) else own.unwrap()
        return METRICS[self.metric](), Rows(self.encoding_.apply(values, self._factors, dtype))

    def overshoot(self, samples: TableRows) -> Array | float:
        own = self._recoded(samples)
        return self.encoding_.overshoot(own.values, self._factors)

    def column_function(
        self, samples: TableRows, dtype: DType, work: Work
    ) -> Callable[[int], Array]:
        if len(samples) * len(self._factors) > COPIED_CELLS:
            return super().column_function(samples, dtype, work)
        plain, encoded = self.encoded(samples, dtype)
        return plain.column_function(encoded, dtype, work)

    def coordinates(self, samples: TableRows) -> tuple[Coordinates, Array]:
        values = self._encode(samples, np.dtype(np.float64))
        return Coordinates(values, self.metric), np.arange(values.shape[1])

    def importances(self, samples: TableRows) -> Array:
        owners, ones = self.encoding_.owners, np.ones(len(self._factors))
        plain = self.encoding_.apply(self.coded(samples), ones, ones.dtype).var(axis=0)
        squares = (self.whole_factors**2 * plain)[: len(owners)]
        return np.sqrt(np.bincount(owners, squares, samples.width))

    @property
    def whole_factors(self) -> Array:
        """The factors, with each number's and flag's part in the directions added to its own."""
        squares, directions = self._factors**2, self.encoding_.directions
        if directions is not None:
            squares[: len(directions)] += directions**2 @ squares[len(directions) :]
        return np.asarray(np.sqrt(squares))

    def coded(self, samples: TableRows) -> Array:
        """Return the rows in float64, with the codes that the fitted columns give their levels."""
        return np.asarray(self._recoded(samples).values[:], np.float64)

    def with_encoding(self, encoding: Encoding, factors: Array) -> Self:
        """Return a copy with learned warps."""
        measure = copy.copy(self)
        measure.encoding_, measure.feature_scale_ = encoding, factors
        measure.feature_scale, measure.warp = "learn", True
        return measure

    def with_factors(self, factors: Array) -> Self:
        measure = copy.copy(self)
        measure.feature_scale_ = factors
        return measure

    def with_metric(self, metric: str) -> Self:
        measure = copy.copy(self)
        measure.metric = metric
        return measure

    def _encode(self, samples: TableRows, dtype: DType) -> Array:
        return self.encoded(samples, dtype)[1].unwrap()

    def _recoded(self, samples: TableRows) -> TableRows:
        """Return the samples as the fitted columns have them. Plain rows stay as they are."""
        columns = self.encoding_.columns
        is_plain = isinstance(samples, Rows) and not any(each.has_levels for each in columns)
        if isinstance(samples, NamedRows) and column_order(names_of(columns), samples.names):
            is_plain = False
        return samples if is_plain else _as_table(samples).recoded(columns)


def _with_plain_truths(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """Among numbers alone, booleans are numbers, whether their type is boolean or object."""
    others = [each for each in columns if each.has_levels or each.source in TIMES]
    if not all(
        each.is_undeclared and {*map(type, each.levels)} <= {bool, np.bool_} for each in others
    ):
        return columns
    return tuple(Column(each.name, "number") if each.has_levels else each for each in columns)


def _as_table(samples: TableRows) -> Table:
    if isinstance(samples, Table):
        return samples
    names = samples.names if isinstance(samples, NamedRows) else range(samples.width)
    return Table(np.asarray(samples.values, np.float64), tuple(Column(n, "number") for n in names))


def _shape(X: Any) -> tuple[int, ...]:
    try:
        return tuple(X.shape if hasattr(X, "shape") else np.array(X, object).shape)
    except ValueError:
        return (len(X),)
