"""Pegasos on mini-batches, for the losses that tie several scores or thresholds together."""

from dataclasses import replace

import numpy as np

from csim.blocks import Array
from csim.linear.risk import Risk, Solution
from csim.linear.source import LocalSource
from csim.linear.stopping import Stopping
from csim.linear.whitening import Spectrum

_BATCH_ROWS = 256
_FEWEST_STEPS = 64


def solve_in_batches(
    risk: Risk, spectrum: Spectrum, alphas: Array, stopping: Stopping, random: np.random.Generator
) -> Solution:
    """The average and the stopping rule are those of the native solver."""
    source = risk.source
    assert isinstance(source, LocalSource)
    size, every = risk.n_cols, np.arange(len(alphas))
    points = risk.start()
    mean, steps, objectives = points.copy(), 0, []
    risk.smoothing = 0.1
    terms = 1 if risk.targets.thresholds is None else len(risk.targets.thresholds)
    # Bounds on the curvature along the weights, and along the free values.
    stiffest = 2 * (spectrum.variances.max() + spectrum.variances.sum() / _BATCH_ROWS)
    inertia = np.full(points.shape[1], 2.0 * (1 if risk.targets.learns_thresholds else terms))
    inertia[:size] = stiffest * terms
    if spectrum.axes is None and np.isinf(risk.objective.radius):
        # Uncorrelated features can each have their own pace, unless a projection would skew it.
        inertia[:size] = 2 * terms * (1 + size / _BATCH_ROWS) * spectrum.variances
    penalties = alphas[:, None] * (np.arange(points.shape[1]) < size)
    first_loss = loss = risk.evaluate(points, every).exact
    for epoch in range(1, stopping.max_iter + 1):
        # As the loss falls, fewer samples bend it, and the steps can grow.
        bend = np.clip(3 * loss / np.maximum(first_loss, 1e-300), 0.03, 1)[:, None] * inertia
        for block, features in source.walk(risk.targets.queries):
            targets = risk.targets.take_rows(block)
            batches = _batches(targets.queries, features.shape[0], random)
            for rows in batches:
                batch = replace(
                    risk,
                    source=LocalSource.of(features[rows], source.work),
                    targets=targets.take_rows(rows),
                )
                share = len(batches) * batch.targets.total_weight / targets.total_weight
                steps += 1
                gradient = share * batch.evaluate(points, every).gradient + penalties * points
                points -= gradient / (penalties * steps + bend * np.sqrt(1 + steps / 1000))
                lengths = np.linalg.norm(points[:, :size], axis=1, keepdims=True)
                points[:, :size] /= np.maximum(lengths / risk.objective.radius, 1)
                mean += min(1, 6 / steps) * (points - mean)
        loss = risk.evaluate(mean, every).exact
        objectives.append(loss + risk.objective.penalties(mean[:, :size], alphas))
        if stopping.tol is not None:
            gain = np.ptp(objectives[max(0, epoch // 2 - 1) :], axis=0)
            if (
                epoch > 1
                and steps >= _FEWEST_STEPS
                and (gain <= stopping.tol * (objectives[-1] + stopping.tol)).all()
            ):
                return Solution(mean, epoch, True)
    return Solution(mean, stopping.max_iter, stopping.tol is None)


def _batches(queries: Array | None, n_rows: int, random: np.random.Generator) -> list[Array]:
    """Shuffled, with each query whole."""
    count = -(-n_rows // _BATCH_ROWS)
    if queries is None:
        return np.array_split(random.permutation(n_rows), count)
    homes = (random.permutation(queries.max() + 1) % count)[queries]
    batches = np.split(np.argsort(homes, kind="stable"), np.cumsum(np.bincount(homes))[:-1])
    return [rows for rows in batches if len(rows)]
