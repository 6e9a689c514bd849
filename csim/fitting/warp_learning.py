"""Learns a table's warps, factors and directions, by Adam on batches' leave-one-out loss."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from csim import _core, defaults
from csim.blocks import Array, Work
from csim.fitting.dataset import Dataset
from csim.fitting.folds import Fold, left_out_together
from csim.measures.table_distance import METRICS, TableDistance, TableRows
from csim.measures.warps import Batch, Parameters, Warps
from csim.samples.rows import Rows
from csim.solvers.leave_one_out import LeaveOneOut

_SINGLE = np.dtype(np.float32)
_LEAST_RIDGE = 1e-3
# The logarithms of the ridge and of the scores' factor, and the scores' shift.
_FIRST_MODEL = (-1.5, 1.0, 0.0)
_FIRST_DISTANCE = 0.7
# Closer rows are the same but for rounding.
_SAME = 1e-3
_DECAYS = (0.8, 0.95)


def learn_warps(
    measure: TableDistance, data: Dataset, fold: Fold, random: np.random.Generator, work: Work
) -> TableDistance:
    """Learn on a fold's training rows, for as long as its held-out ones gain."""
    train, test = (random.permutation(rows) for rows in fold)
    rows = np.r_[train[: defaults.WARP_ROWS], test[: defaults.WARP_HELD_OUT_ROWS]]
    some, n_train = data.local_subset(rows), min(len(train), defaults.WARP_ROWS)
    targets = some.targets
    outputs = targets.outputs[:: -(-len(targets.outputs) // defaults.PILOT_OUTPUTS)]
    y = targets.kind.columns(targets.values, outputs)
    if not targets.kind.has_classes:
        y = y - y.mean(axis=0)
        y /= np.abs(y).max() or 1
        y /= y.std() or 1
    assert measure.feature_scale_ is not None
    warps = Warps.of(
        measure.encoding_, measure.feature_scale_, measure.coded(cast(TableRows, some.samples))
    )
    if not warps.factors.any():
        return measure
    count = min(defaults.WARP_DIRECTIONS[measure.metric], len(warps.factors))
    warps = warps.with_directions(y[:n_train], count, random)
    descent = _Descent(warps, measure.metric, some, y.astype(_SINGLE), n_train, random, work)
    return measure.with_encoding(*warps.encoding(descent.run()))


@dataclass(frozen=True)
class _Descent:
    warps: Warps
    metric: str
    # The training rows come first, and then the held-out ones.
    data: Dataset
    y: Array
    n_train: int
    random: np.random.Generator
    work: Work

    def run(self) -> Parameters:
        at, model = self.warps.zeros(), np.array(_FIRST_MODEL)
        usual = float(self._distances(self.warps.batch(at, self._checks[0][0])).mean()) or 1.0
        at.overall[0] = np.log(_FIRST_DISTANCE / usual) / (1 + (self.metric == "squared_euclidean"))
        sizes = [each.size for each in (*at, model)]
        spread = len(self.warps.directions) ** -0.5
        units = Parameters(*np.ones(len(at)))._replace(turns=spread)
        rates, deviations = (
            np.repeat([*np.multiply(units, each[:-1]), each[-1]], sizes)
            for each in zip(*defaults.WARP_PARAMETERS.values(), strict=True)
        )
        flat, cuts = np.concatenate([each.ravel() for each in (*at, model)]), np.cumsum(sizes)[:-1]
        # These are views, which follow `flat`.
        *views, model = np.split(flat, cuts)
        at = Parameters(*(view.reshape(own.shape) for view, own in zip(views, at, strict=True)))
        precisions, moments = deviations**-2 / self.n_train, np.zeros((2, len(flat)))
        decays, best, least, waited = np.array(_DECAYS)[:, None], flat.copy(), np.inf, 0
        for step in range(1, self._n_steps + 1):
            gradient = self._gradient(at, model) + precisions * flat
            moments += (1 - decays) * (np.array([gradient, gradient**2]) - moments)
            mean, square = moments / (1 - decays**step)
            pace = min(1, defaults.WARP_DECAY * (1 - step / (self._n_steps + 1)))
            flat -= pace * rates * mean / (np.sqrt(square) + 1e-9)
            if step % defaults.WARP_CHECK_STEPS == 0:
                loss, waited = self._held_out_loss(at, model), waited + 1
                if loss < (1 + defaults.WARP_SLACK) * least:
                    best, least, waited = flat.copy(), min(loss, least), 0
                if waited == defaults.WARP_PATIENCE:
                    break
        flat[:] = best
        return at

    def _gradient(self, at: Parameters, model: Array) -> Array:
        batch = self.warps.batch(at, self._draw(self._size))
        distances, weights = self._distances(batch), self._weights[batch.rows]
        kernel, points = np.exp(-distances), batch.coordinates
        found = self._leave_one_out(kernel, batch.rows, model).gradient(weights / weights.sum())
        # Twice that by the distances, since a row has a row and a column of them.
        slopes = np.multiply(found.by_kernel, kernel, out=kernel)
        if self.metric == "manhattan":
            by_point = -2 * _core.sum_signs(points, slopes)
        else:
            slopes /= np.where(distances > _SAME, distances, np.inf) if self._is_root else 0.5
            by_point = 2 * (slopes @ points - slopes.sum(axis=1, keepdims=True) * points)
        parts = [each.ravel() for each in self.warps.gradient(at, batch, by_point)]
        return np.concatenate([*parts, [found.by_ridge * np.exp(model[0])], found.by_link])

    def _held_out_loss(self, at: Parameters, model: Array) -> float:
        total = 0.0
        for rows, weights in self._checks:
            kernel = np.exp(-self._distances(self.warps.batch(at, rows)))
            total += float(weights @ self._leave_one_out(kernel, rows, model).losses())
        return total

    def _leave_one_out(self, kernel: Array, rows: Array, model: Array) -> LeaveOneOut:
        kind, queries = self.data.targets.kind, self.data.supervision[1].queries
        # A constant gives an intercept to all rows, or one to each query.
        shared = _SINGLE.type(1) if queries is None else queries[rows] == queries[rows, None]
        link, ridge = model[1:] if kind.has_classes else None, np.exp(model[0]) + _LEAST_RIDGE
        is_exclusive = self.y.shape[1] > 1 and not kind.has_indicators
        return LeaveOneOut.of(kernel + shared, ridge, self.y[rows], link, is_exclusive)

    def _distances(self, batch: Batch) -> Array:
        points, quiet = Rows(batch.coordinates), replace(self.work, verbose=False, n_jobs=1)
        return METRICS[self.metric]().blocks(points, points, _SINGLE, quiet).store(quiet)

    def _draw(self, count: int) -> Array:
        """Draw training rows: whole queries, one of each group, and rare classes more often."""
        queries = self.data.supervision[1].queries
        # Among many rows few come up twice, so there is no need to rank them all.
        if queries is None and self.n_train > 4 * count:
            rows = np.searchsorted(self._cumulative_chances, self.random.random(2 * count))
            groups = rows if self._owners is None else self._owners[rows]
            if len(firsts := np.unique(groups, return_index=True)[1]) >= count:
                return np.asarray(rows[np.sort(firsts)[:count]])
        keys = self.random.exponential(size=self.n_train) / self._chances
        if queries is not None:
            keys += self.random.permutation(queries.max() + 1)[queries[: self.n_train]] * 1e3
        elif (owners := self._owners) is not None:
            # Its group would give a row away.
            order = np.argsort(keys)
            firsts = order[np.unique(owners[order], return_index=True)[1]]
            if 2 * len(firsts) >= count:
                return np.asarray(firsts[np.argsort(keys[firsts])[:count]])
        return np.argpartition(keys, count - 1)[:count]

    @cached_property
    def _owners(self) -> Array | None:
        together = left_out_together(self.data)
        return None if together is None else together[: self.n_train]

    @cached_property
    def _chances(self) -> Array:
        if not self.data.targets.kind.has_classes or (strata := self.data.strata) is None:
            return np.ones(self.n_train)
        counts = np.bincount(own := strata[: self.n_train])
        return np.asarray(np.maximum(1, defaults.WARP_RARE_SHARE * counts.max() / counts[own]))

    @cached_property
    def _cumulative_chances(self) -> Array:
        sums = self._chances.cumsum()
        return np.asarray(sums / sums[-1])

    @cached_property
    def _weights(self) -> Array:
        given = self.data.targets.weights
        return np.ones(len(self.y)) if given is None else given

    @cached_property
    def _checks(self) -> list[tuple[Array, Array]]:
        """Batches of held-out rows, filled up with training rows that have no weight."""
        tested, queries = np.arange(self.n_train, len(self.y)), self.data.supervision[1].queries
        if queries is not None:
            tested = tested[np.argsort(queries[tested], kind="stable")]
        elif (together := left_out_together(self.data)) is not None:
            tested = tested[np.unique(together[tested], return_index=True)[1]]
        parts = np.array_split(tested, -(-3 * len(tested) // (2 * self._size)))
        batches = [np.r_[own, self._draw(self._size - len(own))] for own in parts]
        return [(rows, self._weights[rows] * (rows >= self.n_train)) for rows in batches]

    @property
    def _size(self) -> int:
        return min(self.n_train, int(np.interp(self.n_train, *defaults.WARP_BATCH_ROWS)))

    @property
    def _n_steps(self) -> int:
        return defaults.WARP_DESCENT_STEPS[self.metric]

    @property
    def _is_root(self) -> bool:
        return self.metric == "euclidean"
