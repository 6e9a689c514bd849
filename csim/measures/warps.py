"""A table's encoding as a smooth function of parameters, with its gradient by them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csim import defaults
from csim.blocks import Array
from csim.measures.encoding import Encoding

_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


class Parameters(NamedTuple):
    """All are 0 at first. Except for `turns`, they are logarithms of factors."""

    # On all coordinates, on each of the table's columns, and on each flag.
    overall: Array
    columns: Array
    flags: Array
    # On the steps between a warp's knots: smoothly along the warp, and one by one.
    bends: Array
    steps: Array
    # Added to the directions, and on each direction.
    turns: Array
    directions: Array


class Batch(NamedTuple):
    """Some rows under some parameters."""

    rows: Array
    coordinates: Array
    # The warped numbers and the flags, before their factors.
    plain: Array
    steps: Array
    factors: Array


@dataclass(frozen=True)
class Warps:
    # It maps each number that varies to its place among its knots, counted from the median's.
    places: Encoding
    # For each row and warp, the step that it lies on, as a flat index, and how far along that.
    indices: Array
    shares: Array
    # The flags of each row.
    flags: Array
    # Where learning starts: each warp's steps, the directions, and the factors of all coordinates.
    steps: Array
    directions: Array
    factors: Array

    @staticmethod
    def of(encoding: Encoding, factors: Array, values: Array) -> "Warps":
        """Start between an encoding's own spacing and that of the ranks, with its spreads."""
        count, warped = defaults.WARP_STEPS, np.flatnonzero(encoding.units)
        knots, ranks = np.zeros((2, len(warped), count + 1))
        for own, column in enumerate(encoding.numeric[warped]):
            numbers = values[:, column].clip(*encoding.columns[column].limits or (-np.inf, np.inf))
            knots[own], ranks[own] = _knots(numbers[~np.isnan(numbers)])
        # The sample that the encoding saw may have varied where these rows don't.
        varies = knots[:, -1] > knots[:, 0]
        warped, knots, ranks = warped[varies], knots[varies], ranks[varies]
        probes, ones = np.zeros((count + 1, values.shape[1])), np.ones(len(factors))
        probes[:, encoding.numeric[warped]] = knots.T
        spacing = np.diff(encoding.apply(probes, ones, _DOUBLE)[:, warped].T)
        steps = np.sqrt(np.diff(ranks) * (np.maximum(spacing, 0) + 1e-3 * np.diff(ranks)))
        centres, units = np.zeros((2, len(encoding.numeric)))
        centres[warped], units[warped] = (ranks < 0.5).sum(axis=1).clip(0, count), 1
        images = np.minimum(np.arange(count + 1.0), (steps > 0).sum(axis=1)[:, None])
        places = replace(
            encoding, centres=centres, units=units, warped=warped, knots=knots, images=images
        )
        encoded = places.apply(values, ones, _DOUBLE)
        found = encoded[:, warped] + centres[warped]
        whole = np.minimum(found.astype(np.int32), count - 1)
        indices, shares = whole + count * np.arange(len(warped), dtype=np.int32), found - whole
        flags = encoded[:, len(units) : len(encoding.owners)].astype(_SINGLE)
        none = np.zeros((len(warped) + flags.shape[1], 0))
        warps = Warps(places, indices, shares.astype(_SINGLE), flags, steps, none, np.empty(0))
        some = np.arange(min(len(values), defaults.WARP_START_ROWS))
        spreads = warps._plain(some, steps)[:, : len(warped)].std(axis=0)
        steps /= np.where(spreads > 0, spreads, 1)[:, None]
        sizes = encoding.apply(values[some], factors, _DOUBLE)[:, warped].std(axis=0)
        on_flags = defaults.WARP_FLAG_FACTOR * factors[len(units) : len(encoding.owners)]
        return replace(warps, factors=np.r_[sizes, on_flags])

    def with_directions(self, y: Array, count: int, random: np.random.Generator) -> "Warps":
        """Add those along which a linear model of the first rows varies most, and random ones."""
        rows = np.arange(min(len(y), defaults.WARP_START_ROWS))
        plain = self._plain(rows, self.steps).astype(float)
        plain -= plain.mean(axis=0)
        ridge = max(defaults.WARP_LINEAR_RIDGE * len(rows), plain.shape[1])
        system = plain.T @ plain + ridge * np.eye(plain.shape[1])
        linear = np.linalg.solve(system, plain.T @ y[rows])
        leading = (linear @ np.linalg.svd(plain @ linear, full_matrices=False)[2].T)[:, :count]
        others = random.normal(size=(len(linear), count - leading.shape[1]))
        directions = np.hstack([leading, others])
        directions /= (plain @ directions).std(axis=0) + 1e-9
        sizes = np.where(np.arange(count) < leading.shape[1], *defaults.WARP_DIRECTION_FACTORS)
        usual = np.sqrt(np.mean(self.factors**2))
        return replace(self, directions=directions, factors=np.r_[self.factors, usual * sizes])

    def zeros(self) -> Parameters:
        warps = len(self.steps)
        shapes = 1, len(self.places.columns), self.flags.shape[1], (warps, defaults.WARP_BENDS)
        rest = self.steps.shape, self.directions.shape, self.directions.shape[1]
        return Parameters(*map(np.zeros, (*shapes, *rest)))

    def batch(self, at: Parameters, rows: Array) -> Batch:
        steps, factors = self._steps(at), self._factors(at)
        plain = self._plain(rows, steps)
        coordinates = np.hstack([plain, plain @ (self.directions + at.turns).astype(_SINGLE)])
        coordinates *= factors.astype(_SINGLE)
        return Batch(rows, coordinates, plain, steps, factors)

    def gradient(self, at: Parameters, batch: Batch, slopes: Array) -> Parameters:
        """Turn the gradient by the coordinates of a loss on distances into that by parameters."""
        warps, width = len(self.steps), batch.plain.shape[1]
        by_factor = np.einsum("ij,ij->j", slopes, batch.coordinates).astype(float)
        slopes = slopes * batch.factors
        by_number = slopes[:, :warps] + slopes[:, width:] @ (self.directions + at.turns)[:warps].T
        on, along = (
            np.bincount(self.indices[batch.rows].ravel(), each.ravel(), self.steps.size)
            for each in (by_number, by_number * self.shares[batch.rows])
        )
        # A step moves all the rows beyond it.
        beyond = -on.reshape(self.steps.shape).cumsum(axis=1)
        by_step = (beyond - beyond[:, -1:] + along.reshape(beyond.shape)) * batch.steps
        return Parameters(
            by_factor.sum(keepdims=True),
            np.bincount(self._owners, by_factor[:width], len(at.columns)),
            by_factor[warps:width],
            np.einsum("ws,wsb->wb", by_step, self._bends),
            by_step,
            batch.plain.T @ slopes[:, width:],
            by_factor[width:],
        )

    def encoding(self, at: Parameters) -> tuple[Encoding, Array]:
        """Return the encoding and the factors that give these coordinates, but for one factor."""
        places, warps = self.places, len(self.steps)
        images = np.c_[np.zeros(warps), self._steps(at).cumsum(axis=1)]
        centres, width = np.zeros(len(places.numeric)), len(places.owners)
        centres[places.warped] = images[np.arange(warps), self._medians]
        used, count = np.r_[places.warped, len(centres) : width], self.directions.shape[1]
        directions, factors = np.zeros((width, count)), np.zeros(width + count)
        directions[used] = self.directions + at.turns
        factors[np.r_[used, width : width + count]] = self._factors(at)
        encoding = replace(places, centres=centres, images=images, directions=directions)
        return encoding, factors / np.sqrt(np.mean(factors**2))

    def _steps(self, at: Parameters) -> Array:
        logarithms = at.steps + np.einsum("wsb,wb->ws", self._bends, at.bends)
        return np.asarray(self.steps * np.exp(logarithms))

    def _factors(self, at: Parameters) -> Array:
        own = np.r_[np.zeros(len(self.steps)), at.flags] + at.columns[self._owners]
        return np.asarray(self.factors * np.exp(at.overall + np.r_[own, at.directions]))

    def _plain(self, rows: Array, steps: Array) -> Array:
        starts, indices = np.c_[np.zeros(len(steps)), steps.cumsum(axis=1)], self.indices[rows]
        starts = starts[:, :-1] - starts[np.arange(len(steps)), self._medians][:, None]
        numbers = starts.take(indices) + self.shares[rows] * steps.take(indices)
        return np.hstack([numbers, self.flags[rows]], dtype=_SINGLE)

    @cached_property
    def _medians(self) -> Array:
        return self.places.centres[self.places.warped].astype(np.int64)

    @cached_property
    def _owners(self) -> Array:
        places = self.places
        return np.asarray(
            np.r_[places.numeric[places.warped], places.owners[len(places.numeric) :]]
        )

    @cached_property
    def _bends(self) -> Array:
        """For each warp and step, overlapping hat functions along the steps that are in use."""
        counts, last = (self.steps > 0).sum(axis=1, keepdims=True), defaults.WARP_BENDS - 1
        middles = last * (np.arange(self.steps.shape[1]) + 0.5) / counts
        return np.asarray(np.maximum(0, 1 - np.abs(middles[..., None] - np.arange(last + 1))))


def _knots(numbers: Array) -> tuple[Array, Array]:
    """Return a column's knots and their ranks. If it has few values, the last one is repeated."""
    count = defaults.WARP_STEPS
    values, counts = np.unique(numbers if len(numbers) else [0.0], return_counts=True)
    chosen = np.arange(len(values))
    if len(values) > count + 1:
        # A common value, such as 0, takes no more than one knot from the others.
        shares = np.minimum(counts, len(numbers) / count).cumsum()
        inner = np.searchsorted(shares, np.linspace(0, shares[-1], count + 1)[1:-1])
        chosen = np.unique(np.r_[0, inner, len(values) - 1])
    chosen = np.pad(chosen, (0, count + 1 - len(chosen)), "edge")
    return values[chosen], (counts.cumsum() - counts / 2)[chosen] / counts.sum()
