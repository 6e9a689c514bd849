"""Each dense measure from its definition, in extended precision."""

import numpy as np

import csim


def _ratio(top, bottom):
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom != 0)


def _dot(x, y):
    return (x * y).sum(-1)


def _norm(x, p):
    return (np.abs(x) ** p).sum(-1) ** (1 / np.longdouble(p))


def tanimoto(x, y):
    return _ratio(_dot(x, y), _dot(x, x) + _dot(y, y) - _dot(x, y))


def minmax(x, y):
    return _ratio(np.minimum(x, y).sum(-1), np.maximum(x, y).sum(-1))


def _minkowski(p):
    return csim.Minkowski(p), lambda x, y: _norm(x - y, p)


FORMULAS = [
    (csim.Linear(), _dot),
    (csim.Polynomial(3, 0.2, -1), lambda x, y: (0.2 * _dot(x, y) - 1) ** 3),
    (csim.Polynomial(2.5, 0.1, 20), lambda x, y: (0.1 * _dot(x, y) + 20) ** 2.5),
    (csim.Sigmoid(0.1, -1), lambda x, y: np.tanh(0.1 * _dot(x, y) - 1)),
    (csim.Gaussian(0.02), lambda x, y: np.exp(-0.02 * _dot(x - y, x - y))),
    (csim.Laplacian(0.03), lambda x, y: np.exp(-0.03 * _norm(x - y, 1))),
    (csim.Cosine(), lambda x, y: _ratio(_dot(x, y), _norm(x, 2) * _norm(y, 2))),
    (csim.HistogramIntersection(), lambda x, y: np.minimum(x, y).sum(-1)),
    (csim.Tanimoto(), tanimoto),
    (csim.MinMax(), minmax),
    (csim.Euclidean(), lambda x, y: _norm(x - y, 2)),
    (csim.SquaredEuclidean(), lambda x, y: _dot(x - y, x - y)),
    (csim.Manhattan(), lambda x, y: _norm(x - y, 1)),
    (csim.Chebyshev(), lambda x, y: np.abs(x - y).max(-1)),
    (csim.Minkowski(np.inf), lambda x, y: np.abs(x - y).max(-1)),
    *map(_minkowski, (0.5, 1, 2, 3, 4.5)),
    (csim.ChiSquared(), lambda x, y: _ratio((x - y) ** 2, x + y).sum(-1)),
]


def matrix(formula, X, Y):
    x, y = np.broadcast_arrays(X.astype(np.longdouble)[:, None], Y.astype(np.longdouble))
    return formula(x, y).astype(np.float64)


def dselect(similarities, first, count, combine):
    """similarities[i, j] is that of sample i to landmark j."""
    chosen = [first]
    while len(chosen) < count:
        closeness = combine(similarities[:, chosen], axis=1)
        closeness[chosen] = np.inf
        chosen.append(int(closeness.argmin()))
    return chosen
