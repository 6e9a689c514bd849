"""Degenerate and badly scaled transport problems get the optimum that linear programming finds."""

from pathlib import Path

import numpy as np

import csim
from fuzz.mutation import pick
from tests.reference.transport import emd, grid_costs


def masses(random: np.random.Generator, size: int) -> np.ndarray:
    kinds = [
        np.ones(size),
        random.integers(3, size=size),
        random.random(size),
        random.random(size) ** 6,
    ]
    chosen = pick(random, kinds) * (random.random(size) < pick(random, [0.2, 1.0]))
    return 1.0 * chosen + (np.arange(size) == random.integers(size))


def try_case(random: np.random.Generator, _folder: Path) -> str:
    kind, normalize = str(random.choice(["cost", "grid", "points"])), bool(random.random() < 0.7)
    ground, scale = str(random.choice(["euclidean", "manhattan", "squared_euclidean"])), 1.0
    shape = tuple(random.integers(1, pick(random, [3, 5, 8]), size=random.integers(1, 3)).tolist())
    costs = grid_costs(shape, ground)
    a, b = masses(random, len(costs)), masses(random, len(costs))
    samples, measure = (a, b), csim.EMD(grid=shape, ground=ground, normalize=normalize)
    if kind == "cost":
        scale = 10.0 ** random.integers(-150, 150)
        others = [random.integers(-1, 3, costs.shape), random.random(costs.shape), 0 * costs]
        costs = pick(random, [costs, costs.round(), *others])
        measure = csim.EMD(scale * costs, normalize=normalize)
    elif kind == "points":
        places = np.argwhere(np.ones(shape)) + pick(random, [0, 2.0**30])
        order = random.permutation(len(places))
        samples = (places, a), (places[order], b[order])
        measure = csim.EMD(ground=ground, normalize=normalize)
    found = csim.pairwise(samples[:1], samples[1:], measure)[0, 0] / scale
    try:
        expected = emd(a, b, costs, normalize)
    except AssertionError:  # Masses near its tolerance can defeat the linear program.
        return "no reference"
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)
    return kind
