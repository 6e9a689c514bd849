"""Each sample's margin under the models of goodness, for similarities K of size at most 1.

With uniform weights, a sample is judged against all the others. Weights are learned on one half of
the samples, as its landmarks, and judged on the other half; then the halves change places.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize

from csim.blocks import Array

# Gives the margins at some weights, and a function from slopes by those to slopes by the weights.
Margins: TypeAlias = Callable[[Array], tuple[Array, Callable[[Array], Array]]]
# Wang's weights stay within this factor of each other.
_MOST_REWEIGHTING = 4.0
_STEPS = 60
_PAIRS = 2000


def halves(strata: Array, random: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    shuffled = random.permutation(len(strata))
    dealt = shuffled[np.argsort(strata[shuffled], kind="stable")]
    yield dealt[::2], dealt[1::2]
    yield dealt[1::2], dealt[::2]


def _sides(labels: Array, rows: Array, landmarks: Array) -> tuple[Array, Array]:
    """Return masks of each row's landmarks of its own label, but for itself, and of others."""
    same = labels[rows, None] == labels[landmarks]
    return same & (rows[:, None] != landmarks), ~same


def balcan_blum(K: Array, labels: Array, rows: Array, landmarks: Array) -> Margins:
    """E[w(x′) K(x, x′) − w(x″) K(x, x″)]."""
    own, other = (
        side / side.sum(axis=1, keepdims=True) for side in _sides(labels, rows, landmarks)
    )
    terms = K[np.ix_(rows, landmarks)] * (own - other)
    return _linear(terms)


def wang(K: Array, labels: Array, rows: Array, landmarks: Array) -> Margins:
    """P[K(x, x′) > K(x, x″)] − ½ under reweighted landmarks. A tie counts for half."""
    values, (own, other) = K[np.ix_(rows, landmarks)], _sides(labels, rows, landmarks)
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    places = [
        np.array([np.searchsorted(a, b, side) for a, b in zip(ordered, values, strict=True)])
        for side in ("left", "right")
    ]

    def share_below(shares: Array) -> Array:
        sums = np.pad(np.take_along_axis(shares, order, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
        below: Array = np.mean([np.take_along_axis(sums, each, axis=1) for each in places], axis=0)
        return below

    def margins(weights: Array) -> tuple[Array, Callable[[Array], Array]]:
        near, far = (side / (side @ weights)[:, None] for side in (own, other))
        wins = share_below(far * weights)
        chances = (near * weights * wins).sum(axis=1, keepdims=True)
        jacobian = near * (wins - chances) + far * (1 - share_below(near * weights) - chances)
        return chances[:, 0] - 0.5, lambda slopes: slopes @ jacobian

    return margins


def learn_landmark_weights(
    model: Callable[[Array, Array, Array, Array], Margins],
    K: Array,
    labels: Array,
    random: np.random.Generator,
) -> tuple[Array, float]:
    """Return the held-out margins, and the most that a weight was beside the mean of its class."""
    bounds = (-1.0, 1.0) if model is balcan_blum else (1 / _MOST_REWEIGHTING, 1.0)
    found, largest = np.empty(len(labels)), 1.0
    for known, new in halves(labels, random):
        weights = _maximize_margins(model(K, labels, known, known), np.ones(len(known)), bounds)
        found[new] = model(K, labels, new, known)(weights)[0]
        if model is wang:
            for label in np.unique(labels):
                for side in (weights[labels[known] == label], weights[labels[known] != label]):
                    largest = max(largest, float(side.max() / side.mean()))
    return found, largest


def kar_jain(K: Array, labels: Array, slope: float) -> Array:
    """E[f(K(x, x′) − K(x, x″))] / 2, for the ramp f of this slope."""
    everyone = np.arange(len(labels))
    found = []
    for row, own, other in zip(slope * K, *_sides(labels, everyone, everyone), strict=True):
        near, far = row[own], np.sort(row[other])
        low, high = np.searchsorted(far, near - 1), np.searchsorted(far, near + 1)
        sums = np.r_[0, far.cumsum()]
        totals = low - (len(far) - high) + near * (high - low) - (sums[high] - sums[low])
        found.append(totals.mean() / len(far) / 2)
    return np.array(found)


def learn_pair_weights(K: Array, labels: Array, slope: float, random: np.random.Generator) -> Array:
    """Return the held-out margins of `kar_jain`, with weights in [−1, 1] on drawn pairs."""
    found, n_classes = np.empty(len(labels)), int(labels.max()) + 1
    for known, new in halves(labels, random):
        for label in range(n_classes == 2, n_classes):
            signs = np.where(labels == label, 1.0, -1.0)
            count = max(200, _PAIRS // (n_classes - 1))
            near, far = (random.choice(known[signs[known] == s], count) for s in (1, -1))
            terms = np.clip(slope * (K[:, near] - K[:, far]), -1, 1) * (signs / 2 / count)[:, None]
            # A pair says nothing about a sample that is a part of it.
            own = terms[known] * ((known[:, None] != near) & (known[:, None] != far))
            # Of many classes, the others need only stay on their side.
            judged = (signs[known] > 0) | (n_classes == 2)
            weights = _maximize_margins(_linear(own), np.ones(count), (-1.0, 1.0), judged)
            judged = new if n_classes == 2 else new[labels[new] == label]
            found[judged] = terms[judged] @ weights
    return found


def regression_errors(
    K: Array, y: Array, bound: float, random: np.random.Generator
) -> tuple[Array, Array]:
    """|y − E[w(x′) y(x′) K(x, x′)]|, with the best constant weight and with learned ones."""
    sums = (K @ y - K.diagonal() * y) / (len(y) - 1)
    constant = np.clip(sums @ y / (sums @ sums or 1), -bound, bound)
    learned = np.empty(len(y))
    for known, new in halves(np.argsort(np.argsort(y)), random):
        terms = K[:, known] * y[known] / len(known)
        own = terms[known] * (1 - np.eye(len(known))) * len(known) / (len(known) - 1)

        def loss(
            weights: Array, own: Array = own, targets: Array = y[known]
        ) -> tuple[float, Array]:
            errors = own @ weights - targets
            return float(errors @ errors), 2 * errors @ own

        learned[new] = terms[new] @ _minimize(loss, np.full(len(known), constant), (-bound, bound))
    return np.abs(constant * sums - y), np.abs(learned - y)


def _linear(terms: Array) -> Margins:
    return lambda weights: (terms @ weights, lambda slopes: slopes @ terms)


def _maximize_margins(
    margins: Margins, start: Array, bounds: tuple[float, float], wide: Array | bool = True
) -> Array:
    """Minimise the squared shortfall from a margin that is typical in size at the start."""
    aim = float(np.abs(margins(start)[0]).mean(where=wide))
    if aim < 1e-12:
        return start

    def loss(weights: Array) -> tuple[float, Array]:
        found, chain_rule = margins(weights)
        shortfalls = np.maximum(wide - found / aim, 0)
        return float(shortfalls @ shortfalls), chain_rule(-2 * shortfalls / aim)

    return _minimize(loss, start, bounds)


def _minimize(
    loss: Callable[[Array], tuple[float, Array]], start: Array, bounds: tuple[float, float]
) -> Array:
    options = {"maxiter": _STEPS, "ftol": 1e-5, "gtol": 0}
    limits = [bounds] * len(start)
    found: Array = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=limits, options=options
    ).x
    return found
