"""The linear problem's objective, and its optimum by other solvers."""

import joblib
import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import huber
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC, SVR

_OPTIMA = {}
EPSILON = 0.1
LOSSES = {
    "hinge": lambda p, y: np.maximum(1 - y * p, 0),
    "squared_hinge": lambda p, y: np.maximum(1 - y * p, 0) ** 2,
    "logistic": lambda p, y: np.logaddexp(0, -y * p),
    "squared": lambda p, y: (y - p) ** 2 / 2,
    "huber": lambda p, y: huber(EPSILON, y - p),
    "epsilon_insensitive": lambda p, y: np.maximum(np.abs(y - p) - EPSILON, 0),
}


def objective(loss, X, y, alpha, coef, intercept, weights=None):
    coef = np.ravel(coef)
    losses = LOSSES[loss](X @ coef + intercept, y)
    return np.average(losses, weights=weights) + alpha / 2 * coef @ coef


def optimum(*problem):
    """Remembered, because a test asks again at each SIMD level and precision."""
    if (key := joblib.hash(problem)) not in _OPTIMA:
        _OPTIMA[key] = _find_optimum(*problem)
    return _OPTIMA[key]


def _find_optimum(loss, X, y, alpha, weights=None):
    C = 1 / (alpha * (len(X) if weights is None else weights.sum()))
    peer = {
        "hinge": SVC(kernel="linear", C=C, tol=1e-7),
        "logistic": LogisticRegression(C=C, tol=1e-10, max_iter=10_000),
        "squared": Ridge(1 / C),
        "epsilon_insensitive": SVR(kernel="linear", C=C, epsilon=EPSILON, tol=1e-7),
    }.get(loss)
    if peer is None:
        return smooth_optimum(loss, X, y, alpha, weights)
    peer.fit(X, y, sample_weight=weights)
    return objective(loss, X, y, alpha, peer.coef_, peer.intercept_, weights)


def smooth_optimum(loss, X, y, alpha, weights=None, radius=1e6, intercept=True):
    found = minimize(
        lambda v: objective(loss, X, y, alpha, v[1:], v[0] * intercept, weights),
        np.zeros(X.shape[1] + 1),
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda v: 1 - v[1:] @ v[1:] / radius**2},
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    assert found.success
    return found.fun


def l1_optimum(loss, X, y, alpha):
    """With each weight as the difference of two that are not negative."""
    n, m = X.shape
    signed = np.c_[np.ones(n), X, -X]
    penalties, bounds = np.r_[0, np.full(2 * m, alpha)], [(None, None)] + [(0, None)] * (2 * m)
    if loss in ("hinge", "epsilon_insensitive"):
        rows, limits = np.r_[signed, -signed], np.r_[y, -y] + EPSILON
        if loss == "hinge":
            rows, limits = -y[:, None] * signed, -np.ones(n)
        slack = np.tile(-np.eye(n), (len(rows) // n, 1))
        costs = np.r_[penalties, np.full(n, 1 / n)]
        return linprog(costs, np.c_[rows, slack], limits, bounds=bounds + [(0, None)] * n).fun
    return minimize(
        lambda v: LOSSES[loss](signed @ v, y).mean() + penalties @ v,
        np.zeros(2 * m + 1),
        method="SLSQP",
        bounds=bounds,
        options={"ftol": 1e-14, "maxiter": 2000},
    ).fun


def kernel_penalised(C, W, y, alpha, weights=None, intercept=True):
    """Return the a and b that minimise the weighted mean of (Ca + b − y)², plus alpha · aᵀ|W|a."""
    shares = np.full(len(C), 1 / len(C)) if weights is None else weights / weights.sum()
    eigenvalues, axes = np.linalg.eigh((W + W.T) / 2)
    centre, mean = shares @ C * intercept, shares @ y * intercept
    scaled = (C - centre).T * shares
    system = scaled @ (C - centre) + alpha * (axes * np.abs(eigenvalues)) @ axes.T
    coef = np.linalg.solve(system, scaled @ (y - mean))
    return coef, mean - centre @ coef
