"""Gower's distance between the rows of a mixed table."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils import InputTags

from csim import _core, defaults
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Comparer
from csim.measures.coordinates import Coordinates
from csim.measures.scales import ScaledMeasure, check_scale_length
from csim.samples.outliers import wild_bounds
from csim.samples.schema import Column, Schema
from csim.samples.tables import Table, read_table
from csim.support.constructors import with_parameters
from csim.support.parameters import check_not_negative, is_word
from csim.support.state import require, require_array


@with_parameters
class Gower(ScaledMeasure[Table]):
    """The mean difference over the columns that both rows have.

    Numbers and dates differ by `|x − y|` / range, and ordered categories likewise by their ranks.
    Other categories, text and booleans differ by 1 if they are unequal. Each column's kind is
    decided at fit. A category that was not seen then differs from all others.

    Parameters
    ----------
    feature_scale : array, "standardize", "learn" or None
        A factor for each column's difference. "standardize" gives all columns the same spread.
        "learn" is as in `Euclidean`, but starts from factors of 1.
    fill_value : float or None
        The distance of two rows that have no column in common. None makes that an error.

    Attributes
    ----------
    schema_, columns_ : tuples
        Each column's `name`, `kind` and `levels`. `schema_` prints as a table.
    lowest_, ranges_, feature_scale_ : arrays of shape (n_columns,)

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[2, "red"]], [[0, "blue"], [8, "red"]], csim.Gower())
    array([[0.625, 0.375]])
    """

    symmetric = takes_tables = True
    saved_attributes = (*ScaledMeasure.saved_attributes, "columns_", "lowest_", "ranges_")

    feature_scale: Any = None
    fill_value: float | None = None

    @property
    def schema_(self) -> Schema:
        return Schema(self.columns_)

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.fill_value is not None:
            check_not_negative("fill_value", self.fill_value, "None")

    def describe_input(self, tags: InputTags) -> None:
        tags.sparse = tags.allow_nan = tags.categorical = tags.string = True

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Table:
        return read_table(X, name)

    def read_landmarks(
        self, X: Any, width: int | None, dtype: DType, name: str, work: Work
    ) -> Table:
        return super().read_landmarks(X, width, dtype, name, work).recoded(self.columns_)

    def pair_cost(self, samples: Table) -> float:
        return 0.5 + 0.15 * len(samples.columns)

    def learn(self, samples: Table, work: Work) -> None:
        columns = [*samples.schema]
        values = samples.recoded(columns).values
        low, high = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
        numbers = [k for k, column in enumerate(columns) if column.kind == "number"]
        for k, least, most in zip(numbers, *wild_bounds(values[:, numbers]), strict=True):
            if np.isfinite(least):
                low[k], high[k] = least, most
                columns[k] = columns[k].limited(least, most, defaults.WILD_MARGIN)
        with np.errstate(over="ignore"):
            self.columns_, self.lowest_, self.ranges_ = tuple(columns), low, high - low
        for position, column in enumerate(self.columns_):
            if column.has_levels:
                steps = len(column.levels) - 1 if column.kind == "ordered" else 1
                self.lowest_[position], self.ranges_[position] = 0, max(steps, 1)
            elif np.isinf(self.ranges_[position]):
                raise ValueError(f"The range of column {column.name!r} overflows. Rescale it.")
        self.feature_scale_ = np.ones(len(self.columns_))
        if is_word(self.feature_scale, "standardize"):
            self.feature_scale_ = 1 / np.where((spreads := self._spreads(samples)) > 0, spreads, 1)
        elif self.feature_scale is not None and not self.needs_labels:
            self.feature_scale_ = np.array(self.feature_scale, np.float64)
            check_scale_length(self._factors, len(self.columns_))

    def _spreads(self, samples: Table) -> Array:
        """Return each column's standard deviation: the root of half its mean squared difference."""
        spreads = np.zeros(len(self.columns_))
        for position, cells in enumerate(self._encode(samples.recoded(self.columns_)).T):
            known = cells[~np.isnan(cells)]
            if len(known) and self.columns_[position].kind == "category":
                shares = np.bincount(known.astype(np.int64)) / len(known)
                spreads[position] = np.sqrt(shares @ (1 - shares) / 2)
            elif len(known):
                spreads[position] = (
                    known.clip(0, 1) if self.columns_[position].limits else known
                ).std()
        return spreads

    def restore(self, width: int | None) -> None:
        super().restore(width)
        columns = self.columns_ if type(self.columns_) is tuple else ()
        require([*map(type, columns)] == [Column] * len(columns), "columns_ is wrong")
        for values in (self.lowest_, self.ranges_, self.feature_scale_):
            require_array(values, "a column's constant", (len(columns),))

    def coordinates(self, samples: Table) -> tuple[Coordinates, Array]:
        values, caps = self._encode(samples.recoded(self.columns_)), self._caps()
        return Coordinates(values, "gower", caps), np.arange(len(caps))

    def importances(self, samples: Table) -> Array:
        importances: Array = self._factors * self._spreads(samples)
        return importances

    def prepare(self, landmarks: Table, dtype: DType, work: Work) -> Comparer[Table]:
        # It also gives codes to the landmarks' new categories, which samples may share.
        known = landmarks.recoded(self.columns_)
        fill = np.nan if self.fill_value is None else float(self.fill_value)
        others = self._encode(known, known, dtype)
        packed = _core.prepare_gower(self._factors, self._caps(), fill, others)

        def compare(samples: Table, _work: Work) -> Blocks:
            table = samples.recoded(known.columns)
            table.warn_of_unseen(self.columns_)
            own, cost = self._encode(table, known, dtype), self.pair_cost(samples) * len(known)
            return Blocks(lambda rows: packed.against(own[rows]), len(own), len(known), dtype, cost)

        return compare

    def _caps(self) -> Array:
        """Return the most that each column can differ by."""
        are_numbers = np.array([column.kind == "number" for column in self.columns_])
        return np.where(are_numbers & (self.ranges_ > 0), np.inf, 1.0)

    def _encode(
        self, samples: Table, landmarks: Table | None = None, dtype: DTypeLike = np.float64
    ) -> Array:
        """Return the samples in units of the ranges. They and the landmarks are recoded."""
        values, others = samples.values.copy(), (landmarks or samples).values
        with np.errstate(over="ignore"):
            for position, column in enumerate(self.columns_):
                cells, size = values[:, position], self.ranges_[position]
                if size == 0:  # With no range to measure by, values are equal or not.
                    levels = np.unique(others[:, position])
                    codes = np.where(np.isin(cells, levels), np.searchsorted(levels, cells), -1)
                    cells[:] = np.where(np.isnan(cells), np.nan, codes)
                elif column.kind == "number":
                    low, high = column.limits or (-np.inf, np.inf)
                    cells[:] = (cells.clip(low, high) - self.lowest_[position]) / size
                elif column.kind == "ordered":
                    cells[:] = np.where(cells < len(column.levels), cells / size, cells + 1)
            return values.astype(dtype, copy=False)
