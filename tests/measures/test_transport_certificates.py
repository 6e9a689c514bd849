"""A feasible flow and feasible potentials with the same value prove each other optimal."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from csim import _core

pytestmark = pytest.mark.native

COSTS = {
    "random": lambda random, n, m: random.random((n, m)),
    "signed": lambda random, n, m: random.normal(size=(n, m)),
    "zero": lambda random, n, m: np.zeros((n, m)),
    "equal": lambda random, n, m: np.full((n, m), 0.1),
    "zero or one": lambda random, n, m: (random.random((n, m)) < 0.9).astype(float),
    "thirds": lambda random, n, m: random.integers(4, size=(n, m)) / 3,
    "separable": lambda random, n, m: random.random((n, 1)) + random.random(m),
    "products": lambda random, n, m: np.outer(np.arange(n), np.arange(m)).astype(float),
    "lattice": lambda random, n, m: cdist(*(random.integers(5, size=(k, 2)) for k in (n, m))),
}
MASSES = {
    "equal": lambda random, count, total: np.full(count, total // count),
    "few": lambda random, count, total: 1 + random.multinomial(total - count, [1 / count] * count),
}
# On either side of each size at which another tree takes over.
SIZES = [(1, 1), (1, 9), (9, 1), (2, 2), (7, 7), (5, 20), (32, 32), (32, 33), (64, 65), (96, 96)]
SIZES += [(128, 128), (128, 129), (3, 300), (300, 300)]


@pytest.mark.parametrize("costs", COSTS)
@pytest.mark.parametrize("masses", MASSES)
def test_certificates(costs, masses, level, random):
    for n, m in SIZES:
        for _ in range(20 if n + m < 70 else 2):
            total = np.lcm(n, m) if masses == "equal" else 2 * max(n, m)
            a, b = (MASSES[masses](random, count, total) for count in (n, m))
            cost = COSTS[costs](random, n, m)
            value, flows, potentials = _core.transport_plan(cost, a, b, _core.Run(1))
            flows, (sinks, sources) = np.reshape(flows, (n, m)), np.split(np.array(potentials), [m])
            rounding = 1e-11 * np.abs(cost).max()

            assert flows.min() >= 0
            assert_array_equal(flows.sum(axis=1), a)
            assert_array_equal(flows.sum(axis=0), b)
            assert (cost + sources[:, None] - sinks).min() >= -rounding
            assert abs((flows * cost).sum() - value) <= rounding * total
            assert abs(b @ sinks - a @ sources - value) <= rounding * total
