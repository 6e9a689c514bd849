"""Plain versions of the measures on time series."""

import math

import numpy as np


def steps_of(series):
    return np.reshape(series, (len(series), -1)).astype(float)


def shortened(series, length):
    if length is None or len(series) <= length:
        return steps_of(series)
    return np.repeat(steps_of(series), length, axis=0).reshape(length, len(series), -1).mean(axis=1)


def slopes(series):
    a = steps_of(series)
    return a[-1:] - a[:1] if len(a) < 3 else ((a[1:-1] - a[:-2]) + (a[2:] - a[:-2]) / 2) / 2


def adtw_moves(a, b, penalty, power):
    """The costs of entering each cell: diagonally, by a step in a, and by a step in b."""
    costs = (np.abs(steps_of(a)[:, None] - steps_of(b)) ** power).sum(axis=2)
    return costs, costs + penalty, costs + penalty


def msm_moves(a, b, cost):
    def split(new, other):
        before, new = np.vstack([new[:1], new[:-1]])[:, None], new[:, None]
        is_between = (np.minimum(before, other) <= new) & (new <= np.maximum(before, other))
        nearer = np.minimum(np.abs(new - before), np.abs(new - other))
        return cost + np.where(is_between, 0, nearer).sum(axis=2)

    a, b = steps_of(a), steps_of(b)
    return np.abs(a[:, None] - b).sum(axis=2), split(a, b), split(b, a).T


def least_cost(moves, radius):
    n, m = moves[0].shape
    r = n + m if radius is None else radius
    table = {(-1, -1): 0.0}
    for i in range(n):
        for j in range(max(0, i - r - max(0, n - m)), min(m, i + r + max(0, m - n) + 1)):
            before = zip(((i - 1, j - 1), (i - 1, j), (i, j - 1)), moves, strict=True)
            table[i, j] = min(table.get(cell, math.inf) + costs[i, j] for cell, costs in before)
    return table[n - 1, m - 1]


def adtw(a, b, penalty, power, radius=None):
    return least_cost(adtw_moves(a, b, penalty, power), radius) ** (1 / power)


def msm(a, b, cost, radius=None):
    return least_cost(msm_moves(a, b, cost), radius)


def shapelet_distances(series, shapelet, dilation, is_normalized):
    """Along a series that has the shapelet's channels only. The shapelet is (channels, length)."""
    offsets = dilation * np.arange(shapelet.shape[1])
    starts = np.arange(max(1, len(series) - offsets[-1]))
    windows = series[np.minimum(starts[:, None] + offsets, len(series) - 1)]
    if is_normalized:
        windows = windows - windows.mean(axis=1, keepdims=True)
        windows /= np.sqrt(windows.var(axis=1, keepdims=True) + 1e-6)
    return np.abs(windows - shapelet.T).sum(axis=(1, 2))
