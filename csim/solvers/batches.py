"""Pegasos on mini-batches, for the losses that tie several scores or thresholds together."""

from dataclasses import replace

import numpy as np

from csim.blocks import Array
from csim.solvers.base import Problems, Stopping
from csim.solvers.gradient import GradientSolver, spectrum_of
from csim.solvers.risk import Risk, Solution
from csim.solvers.source import LocalSource
from csim.solvers.whitening import Spectrum

_BATCH_ROWS = 256
_FEWEST_STEPS = 64


class MiniBatchSolver(GradientSolver):
    is_stochastic = True

    def minimize(self, problems: Problems, risk: Risk, variances: Array, start: Array) -> Solution:
        spectrum = spectrum_of(problems, risk, variances)
        return _minimize(risk, spectrum, problems.alphas, problems.stopping, problems.random)


def _minimize(
    risk: Risk, spectrum: Spectrum, alphas: Array, stopping: Stopping, random: np.random.Generator
) -> Solution:
    """Run epochs, with the averaging and the stopping rule of the native solver."""
    source = risk.source
    assert isinstance(source, LocalSource)
    size, every = risk.n_cols, np.arange(len(alphas))
    points = risk.start()
    mean, steps, objectives = points.copy(), 0, []
    risk.smoothing = 0.1
    terms = risk.basis.shape[1]
    # Bounds on the curvature along the weights, and along the free values.
    largest = 2 * (spectrum.variances.max() + spectrum.variances.sum() / _BATCH_ROWS)
    bounds = np.r_[np.full(size, largest * terms), 2.0 * risk.basis.sum(axis=1)]
    if spectrum.axes is None and np.isinf(risk.objective.radius):
        # Uncorrelated features can each have their own step, unless a projection would skew it.
        bounds[:size] = 2 * terms * (1 + size / _BATCH_ROWS) * spectrum.variances
    penalties = alphas[:, None] * (np.arange(points.shape[1]) < size)
    first_loss = loss = risk.evaluate(points, every).exact
    for epoch in range(1, stopping.max_iter + 1):
        # As the loss falls, fewer samples add curvature, and the steps can grow.
        curvature = np.clip(3 * loss / np.maximum(first_loss, 1e-300), 0.03, 1)[:, None] * bounds
        for block, features in source.iter_blocks(risk.targets.queries):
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
                points -= gradient / (penalties * steps + curvature * np.sqrt(1 + steps / 1000))
                lengths = np.linalg.norm(points[:, :size], axis=1, keepdims=True)
                points[:, :size] /= np.maximum(lengths / risk.objective.radius, 1)
                mean += min(1, 6 / steps) * (points - mean)
        loss = risk.evaluate(mean, every).exact
        objectives.append(loss + risk.objective.penalties(mean[:, :size], alphas))
        if stopping.tol is not None:
            gain = np.ptp(objectives[max(0, epoch // 2 - 1) :], axis=0)
            has_settled = (gain <= stopping.tol * (objectives[-1] + stopping.tol)).all()
            if epoch > 1 and steps >= _FEWEST_STEPS and has_settled:
                return Solution(mean, epoch, True)
    return Solution(mean, stopping.max_iter, stopping.tol is None)


def _batches(queries: Array | None, n_rows: int, random: np.random.Generator) -> list[Array]:
    """Return shuffled batches of rows, with each query whole."""
    count = -(-n_rows // _BATCH_ROWS)
    if queries is None:
        return np.array_split(random.permutation(n_rows), count)
    owners = (random.permutation(queries.max() + 1) % count)[queries]
    batches = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
    return [rows for rows in batches if len(rows)]
