"""The earth mover's distance, beside POT, OpenCV and SciPy.

Each gets its fastest settings: empty bins are dropped beforehand, and POT's checks are off. They
are timed on the first rows only.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
import ot
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import csim
from benchmarks.data import Datasets
from benchmarks.race import Rival, race, same_values
from benchmarks.signatures import colour_signatures

EXACT = same_values(1e-9, of_each=True)
# OpenCV works in float32, and linprog stops at a tolerance.
ROUGH = same_values(1e-4)


def each_pair(distance: Callable[[Any, Any], float], X: Sequence, Y: Sequence) -> np.ndarray:
    return np.array([[distance(x, y) for y in Y] for x in X])


def by_pot(a: np.ndarray, b: np.ndarray, costs: np.ndarray) -> float:
    return ot.emd2(a, b, costs, check_marginals=False, center_dual=False)


def by_linprog(a: np.ndarray, b: np.ndarray, costs: np.ndarray) -> float:
    cells = np.arange(costs.size)
    nodes = np.r_[cells // len(b), len(a) + cells % len(b)]
    sums = sparse.csc_array((np.ones(len(nodes)), (nodes, np.r_[cells, cells])))
    return linprog(costs.ravel(), A_eq=sums, b_eq=np.r_[a, b], options={"presolve": False}).fun


def rivals(
    X: Sequence,
    Y: Sequence,
    costs: Callable,
    opencv: Callable,
    ground: str,
    targets: dict[str, float],
    headline: str | None = None,
) -> list[Rival]:
    """Samples are (sites, weights). costs(sites, sites) and opencv(sites) give what peers need."""

    def exact(solve: Callable) -> Callable:
        return lambda x, y: solve(x[1], y[1], costs(x[0], y[0]))

    def signatures(samples: Sequence) -> list[np.ndarray]:
        return [np.c_[weights, opencv(sites)].astype(np.float32) for sites, weights in samples]

    def by_opencv(x: np.ndarray, y: np.ndarray) -> float:
        return cv2.EMD(x, y, cv2.DIST_L1 if ground == "cityblock" else cv2.DIST_L2)[0]

    some = X[: len(X) // 10]
    return [
        Rival(
            "POT emd2",
            partial(each_pair, exact(by_pot), some, Y),
            targets.get("POT"),
            0.1,
            headline=headline,
        ),
        Rival(
            "OpenCV EMD",
            partial(each_pair, by_opencv, signatures(some), signatures(Y)),
            targets.get("OpenCV"),
            0.1,
            ROUGH,
        ),
        Rival(
            "SciPy linprog",
            partial(each_pair, exact(by_linprog), X[:1], Y),
            None,
            1 / len(X),
            ROUGH,
        ),
    ]


def on_a_grid(name: str, images: np.ndarray, ground: str, targets: dict[str, float]) -> bool:
    shape = images.shape[1:]
    places = np.indices(shape).reshape(2, -1).T
    table = cdist(places, places, ground)
    rows = images.reshape(len(images), -1)
    piles = [(np.flatnonzero(row), row[row > 0] / row.sum()) for row in rows]
    X, Y = slice(0, -50), slice(-50, None)
    return race(
        f"EMD, {name}, {ground} ground, {len(rows) - 50} x 50, float64",
        partial(csim.pairwise, rows[X], rows[Y], csim.EMD(grid=shape, ground=ground)),
        rivals(
            piles[X],
            piles[Y],
            lambda i, j: table[i].take(j, axis=1),
            places.__getitem__,
            ground,
            targets,
            f"Earth mover's distance, {shape[0]} × {shape[1]} digits (POT)"
            if ground == "euclidean"
            else None,
        ),
        EXACT,
        one_thread=True,
    )


def emd_digits(_data: Datasets) -> Iterator[bool]:
    yield on_a_grid(
        "8x8 digits", load_digits().images[:1050], "euclidean", {"POT": 60, "OpenCV": 10}
    )


def emd_usps(datasets: Datasets) -> Iterator[bool]:
    ink = datasets.split("usps").X_train[:150].reshape(-1, 16, 16).astype(np.float64) + 1
    yield on_a_grid("16x16 USPS digits", ink, "euclidean", {"POT": 25})
    yield on_a_grid("16x16 USPS digits", ink, "cityblock", {"POT": 40})


def emd_colours(_data: Datasets) -> Iterator[bool]:
    X, Y = colour_signatures(500, seed=0), colour_signatures(5000, seed=1)
    yield race(
        "EMD, colour signatures of 8 to 32 points, 500 x 100, float64",
        partial(csim.pairwise, X, Y[:100], "emd"),
        rivals(X, Y[:100], cdist, np.asarray, "euclidean", {"OpenCV": 5}),
        EXACT,
        one_thread=True,
    )
    yield race(
        "The 10 nearest of 5000 colour signatures, for 50 others",
        lambda: csim.nearest(X[:50], Y, "emd", k=10)[0],
        [Rival("csim pairwise", lambda: np.sort(csim.pairwise(X[:50], Y, "emd"))[:, :10], 3)],
        same_values(0),
    )


SUITES = (emd_digits, emd_usps, emd_colours)
