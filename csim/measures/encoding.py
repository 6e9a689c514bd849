"""Turns the columns of a table into numbers of comparable size."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from csim import _core
from csim.blocks import Array, DType
from csim.blocks.converting import Converting
from csim.defaults import HEAVY_TAILS, KNOTS, MOST_LEVELS, WILD_GAP, WILD_MARGIN
from csim.samples.outliers import wild_bounds
from csim.samples.schema import Column
from csim.support.state import require, require_array, require_indices

SCALINGS = ("standard", "quantile", "range", "none")
# In ranges. Further out, a value is simply far from everything.
_FARTHEST = 1e9


@dataclass(frozen=True)
class Encoding:
    """The map from a table's rows to numbers.

    Numbers are warped, centred and scaled, and a gap becomes the centre. After them come a flag
    for each column that had gaps, and one for each level of each category.
    """

    columns: tuple[Column, ...]
    # The positions of the columns of numbers and of ranks, and for each of those:
    numeric: Array
    centres: Array
    units: Array
    # Positions among those, and for each a row of ascending values and of what they become.
    warped: Array
    knots: Array
    images: Array
    gapped: Array
    # A row for each number and flag, and a column for each weighted sum of them that follows.
    directions: Array | None = None

    @staticmethod
    def fitted(
        values: Array, columns: tuple[Column, ...], scaling: str, is_sample: bool
    ) -> "Encoding":
        """Learn the encoding from float64 rows, in which categories are codes.

        If they are only a sample of the training rows, any column may have wild cells elsewhere.
        """
        numeric = np.flatnonzero([column.kind != "category" for column in columns])
        ordered = np.sort(values[:, numeric], axis=0).T
        counts = (~np.isnan(ordered)).sum(axis=1)
        shares = np.linspace(0, 1, KNOTS)
        places = np.rint(shares * np.maximum(counts - 1, 0)[:, None]).astype(np.int64)
        knots = np.nan_to_num(np.take_along_axis(ordered, places, axis=1))
        common = [_common_levels(*each) for each in zip(columns, values.T, strict=True)]
        wild = _tame(ordered, knots)
        for position in np.flatnonzero(wild | is_sample):
            margin, own = WILD_MARGIN if wild[position] else WILD_GAP, numeric[position]
            if common[own].kind == "number":
                common[own] = common[own].limited(knots[position, 0], knots[position, -1], margin)
        ranges = knots[:, -1] / 2 - knots[:, 0] / 2
        varies = ranges > 1e-14 * np.abs(knots[:, 0])
        centres, spreads = _moments(ordered, knots[:, KNOTS // 2], ranges)

        middle = (knots[:, 3 * KNOTS // 4] - knots[:, KNOTS // 4]) / 1.35
        is_heavy = (middle > 0) & (spreads / HEAVY_TAILS > middle)
        warps = {"standard": is_heavy, "quantile": varies}.get(scaling, False)
        warped = np.flatnonzero(varies & warps)
        # Equal knots share the middle of their ranks.
        ties = knots[warped, :, None] == knots[warped, None, :]
        images = ndtri(0.01 + 0.98 * (ties * shares).sum(axis=2) / ties.sum(axis=2))
        for position, own in zip(warped, images, strict=True):
            normal = np.interp(ordered[position, : counts[position]], knots[position], own)
            centres[position], spreads[position] = normal.mean(), normal.std()

        if scaling in ("range", "none") and varies.any():
            # The columns' variances are 1 on average, as the flags expect.
            sizes = np.where(varies, ranges, 1) if scaling == "range" else spreads.max()
            spreads = sizes * np.sqrt(np.mean(np.square(spreads / sizes)[varies]))
            spreads = np.full(len(numeric), spreads)
        varies &= spreads > 1e-300
        units = np.divide(1, spreads, out=np.zeros_like(spreads), where=varies)
        gapped = np.flatnonzero((counts > 0) & (counts < len(values)))
        return Encoding((*common,), numeric, centres, units, warped, knots[warped], images, gapped)

    @property
    def owners(self) -> Array:
        """The table's column behind each number and flag."""
        levels = [len(each.levels) * (each.kind == "category") for each in self.columns]
        flags = np.repeat(np.arange(len(levels)), levels)
        owners: Array = np.r_[self.numeric, self.numeric[self.gapped], flags]
        return owners

    @property
    def width(self) -> int:
        """The number of encoded columns. Even a table without any content has one."""
        return max(1, len(self.owners)) + (
            0 if self.directions is None else self.directions.shape[1]
        )

    @cached_property
    def _native(self) -> tuple[Array, Array, Array, Array, Array]:
        """The arrays that `encoding.hpp` describes."""
        columns, numeric, width = self.columns, self.numeric, max(1, len(self.owners))
        places, constants = np.full((len(columns), 4), -1), np.zeros((len(columns), 4))
        places[:, 2] = [len(each.levels) if each.has_levels else -1 for each in columns]
        counts = places[:, 2] * (
            are_categories := np.array([c.kind == "category" for c in columns])
        )
        firsts = len(numeric) + len(self.gapped) + counts.cumsum() - counts
        places[are_categories, 1] = firsts[are_categories]
        places[numeric, 0] = np.arange(len(numeric))
        places[numeric[self.gapped], 1] = len(numeric) + np.arange(len(self.gapped))
        places[numeric[self.warped], 3] = np.arange(len(self.warped))
        limits = np.reshape([columns[k].limits or (-np.inf, np.inf) for k in numeric], (-1, 2))
        # A warp has limits of its own.
        limits[self.warped] = -np.inf, np.inf
        with np.errstate(over="ignore"):
            limits = (limits - self.centres[:, None]).clip(-1e308, 1e308)
        constants[numeric] = np.c_[self.centres, self.units, limits]
        directions = np.empty((width, 0)) if self.directions is None else self.directions
        knots, images, directions = (
            np.require(each, float, ("C", "A")) for each in (self.knots, self.images, directions)
        )
        return places, constants, knots, images, directions

    def __getstate__(self) -> dict[str, object]:
        return {name: each for name, each in vars(self).items() if name != "_native"}

    def check_state(self) -> None:
        numeric = np.flatnonzero([column.kind != "category" for column in self.columns])
        require_array(self.numeric, "the numeric columns", numeric.shape, "i")
        require((self.numeric == numeric).all(), "the numeric columns are wrong")
        for values in (self.centres, self.units):
            require_array(values, "the encoding", numeric.shape)
        for positions in (self.warped, self.gapped):
            require_indices(positions, "a column's position", (positions.size,), len(numeric))
        require_array(self.knots, "the knots", (len(self.warped), None))
        require_array(self.images, "the knots' images", self.knots.shape)
        require((np.diff(self.knots / 2) >= 0).all(), "the knots don't ascend")
        if self.directions is not None:
            require_array(self.directions, "the directions", (len(self.owners), None))

    def overshoot(self, values: Array | Converting, factors: Array) -> Array | float:
        """Return the root mean square of how far the rows lie beyond the ends of the warps."""
        if len(self.warped) == 0:
            return 0.0
        numbers = np.asarray(values[:], np.float64)[:, self.numeric[self.warped]] / 2
        low, high = self.knots[:, 0] / 2, self.knots[:, -1] / 2
        with np.errstate(over="ignore"):
            outside = np.fmax(np.maximum(low - numbers, numbers - high), 0) / (high - low)
        shares = factors[self.warped] ** 2 / (float(factors @ factors) or 1)
        return np.asarray(np.sqrt(np.minimum(outside, _FARTHEST) ** 2 @ shares))

    def apply(self, values: Array, factors: Array, dtype: DType) -> Array:
        """Encode rows that are coded by `columns`, and multiply them by the factors."""
        rows = np.require(values, values.dtype if values.dtype == np.float32 else float, ("C", "A"))
        encoded = np.empty((len(rows), len(factors)), dtype)
        _core.encode_table(rows, *self._native, np.require(factors, float, ("C", "A")), encoded)
        return encoded


def _tame(ordered: Array, knots: Array) -> Array:
    """Move sorted columns' wild values and knots to the others' ends. Return which had any."""
    # Wild values are too few to reach the third knot, which rules out most columns at no cost.
    reach = np.abs(knots / 2 - knots[:, [KNOTS // 2]] / 2)
    wild: Array = reach.max(axis=1) / WILD_GAP > reach[:, 2:-2].max(axis=1)
    low, high = wild_bounds(ordered[wild].T)
    for values in (ordered, knots):
        values[wild] = values[wild].clip(low[:, None], high[:, None])
    wild[wild.copy()] = np.isfinite(low)
    return wild


def _moments(columns: Array, medians: Array, ranges: Array) -> tuple[Array, Array]:
    """Return the means and deviations of rows with gaps, without squaring anything large."""
    units = np.where(ranges > 0, ranges, 1)
    scaled = (columns / 2 - medians[:, None] / 2) / units[:, None]
    counts = np.maximum((~np.isnan(scaled)).sum(axis=1), 1)
    means = np.nansum(scaled, axis=1) / counts
    variances = np.nansum(np.square(scaled - means[:, None]), axis=1) / counts
    return medians + 2 * means * units, 2 * np.sqrt(variances) * units


def _common_levels(column: Column, codes: Array) -> Column:
    """Keep a category's commonest levels. Others, like those first seen later, get no flag."""
    if column.kind != "category":
        return column
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64))
    common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    fewest = 1 if np.count_nonzero(counts) <= MOST_LEVELS else 2
    kept = common[counts[common] >= fewest]
    rare_share = max(column.rare_share, float(1 - counts[kept].sum() / max(counts.sum(), 1)))
    return replace(column, levels=tuple(column.levels[k] for k in kept), rare_share=rare_share)
