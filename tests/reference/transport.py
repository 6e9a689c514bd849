"""The earth mover's distance as a linear program."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from tests.reference.remembering import remembered

METRICS = {"euclidean": "euclidean", "manhattan": "cityblock", "squared_euclidean": "sqeuclidean"}


def emd(a, b, cost, normalize=True):
    a, b = (a / a.sum(), b / b.sum()) if normalize else (a, b)
    a, b, cost = a[a > 0], b[b > 0], cost[a > 0][:, b > 0]
    moved, unit = min(a.sum(), b.sum()), np.abs(cost).max() or 1
    rows = sparse.kron(sparse.eye(len(a)), np.ones((1, len(b))))
    cols = sparse.kron(np.ones((1, len(a))), sparse.eye(len(b)))
    found = linprog(
        cost.ravel() / unit,
        A_ub=sparse.vstack([rows, cols]),
        b_ub=np.r_[a, b] / moved,
        A_eq=np.ones((1, cost.size)),
        b_eq=[1],
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    assert found.success
    return found.fun * unit


@remembered
def histograms(X, Y, cost, normalize=True):
    return np.array([[emd(a, b, cost, normalize) for b in Y] for a in X])


@remembered
def point_sets(X, Y, ground, normalize=True):
    metric = METRICS[ground]
    return np.array([[emd(a, b, cdist(p, q, metric), normalize) for q, b in Y] for p, a in X])


def grid_costs(shape, ground):
    places = np.indices(shape).reshape(len(shape), -1).T
    return cdist(places, places, METRICS[ground])
