"""Plain dynamic programs."""

import math

import numpy as np


def alignment(a, b, score, gap_open, gap_extend, mode):
    """Every length of gap is tried, which needs no theory."""

    def gap(length):
        return gap_open + (length - 1) * gap_extend

    table = np.zeros((len(a) + 1, len(b) + 1))
    for i, j in np.ndindex(table.shape):
        if i == 0 or j == 0:
            table[i, j] = -gap(i + j) if mode == "global" and i + j else 0
            continue
        table[i, j] = max(
            table[i - 1, j - 1] + score(a[i - 1], b[j - 1]),
            (table[:i, j] - gap(i - np.arange(i))).max(),
            (table[i, :j] - gap(j - np.arange(j))).max(),
            0 if mode == "local" else -math.inf,
        )
    ends = {"local": table, "global": table[-1, -1], "semi-global": np.r_[table[-1], table[:, -1]]}
    return ends[mode].max()


def dtw(a, b, radius=None):
    n, m = len(a), len(b)
    r = n + m if radius is None else radius
    costs = np.square(np.reshape(a, (n, 1, -1)).astype(float) - np.reshape(b, (m, -1))).sum(axis=2)
    table = {(-1, -1): 0.0}
    for i in range(n):
        for j in range(max(0, i - r - max(0, n - m)), min(m, i + r + max(0, m - n) + 1)):
            before = ((i - 1, j - 1), (i - 1, j), (i, j - 1))
            table[i, j] = costs[i, j] + min(table.get(cell, math.inf) for cell in before)
    return math.sqrt(table[n - 1, m - 1])


def levenshtein(a, b):
    return -alignment(a, b, lambda x, y: -(x != y), 1, 1, "global")


def matrix_of(function, samples, landmarks, *arguments):
    return np.array([[function(a, b, *arguments) for b in landmarks] for a in samples])
