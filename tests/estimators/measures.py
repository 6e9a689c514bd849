"""Every measure, with samples of its kind that are made from small images of digits."""

import numba
import numpy as np
import pandas as pd
from scipy import sparse

import csim
from tests.reference.transport import grid_costs

_DOUBLES = numba.types.CPointer(numba.float64)


@numba.cfunc(numba.intc(_DOUBLES, numba.int64, _DOUBLES, numba.int64, _DOUBLES))
def count_missing(x, nx, y, ny, value):
    missing = nx
    for i in range(nx):
        for j in range(ny):
            missing -= x[i] == y[j]
    value[0] = missing
    return 1


def share_missing(a, b):
    assert type(a) is type(b) is frozenset
    return len(a - b) / len(a)


def all_shares_missing(samples, landmarks):
    return [[share_missing(a, b) for b in landmarks] for a in samples]


def rows(images):
    return images.reshape(-1, 64) / 16


def sparse_rows(images):
    return sparse.csr_array(np.pad(rows(images), ((0, 0), (0, 300))))


def points(images):
    return [(np.argwhere(image > 0), image[image > 0]) for image in images]


def inked(images):
    return [np.flatnonzero(image > 7) for image in images]


def sets(images):
    return [frozenset(places.tolist()) for places in inked(images)]


def proteins(images):
    return ["".join("ARNDCQEGHILKMFPSTWYV"[k % 20] for k in places) for places in inked(images)]


def tokens(images):
    return [[divmod(k, 8) for k in places.tolist()] for places in inked(images)]


def series(images):
    return [image[: 6 + number % 3] for number, image in enumerate(images)]


def table(images):
    frame = pd.DataFrame(rows(images)[:, 18:46], index=np.arange(len(images))[::-1]).add_prefix(
        "pixel"
    )
    return frame.assign(
        middle=np.where(images[:, 4, 4] > 8, "ink", None),
        corner=pd.cut(images[:, 6, 6], [-1, 3, 9, 16], labels=["light", "grey", "dark"]),
    )


_ON_ROWS = [
    csim.Linear(),
    csim.Polynomial(2),
    csim.Sigmoid(coef0=0.5),
    csim.Gaussian(),
    csim.Laplacian(),
    csim.Cosine(),
    csim.HistogramIntersection(),
    csim.Tanimoto(),
    csim.MinMax(),
    csim.Euclidean(),
    csim.SquaredEuclidean(),
    csim.Manhattan("standardize"),
    csim.Chebyshev(),
    csim.Minkowski(1.5),
    csim.ChiSquared(),
]
_PARTS = [
    ("top", csim.Cosine(), slice(0, 14)),
    ("rest", csim.Gower(), slice("pixel14", "corner")),
    ("unused", csim.Linear(), "pixel3"),
]
CASES = {
    **{type(measure).__name__: (measure, rows) for measure in _ON_ROWS},
    "sparse cosine": (csim.Cosine(), sparse_rows),
    "sparse gaussian": (csim.Gaussian(), sparse_rows),
    "two-sided": (csim.TangentDistance(), np.asarray),
    "one-sided": (csim.TangentDistance((8, 8), 0.5, 1, ["rotate"]), rows),
    "grid": (csim.EMD(grid=(8, 8), ground="manhattan"), np.asarray),
    "cost": (csim.EMD(grid_costs((8, 8), "euclidean") + np.tri(64)), rows),
    "points": (csim.EMD(normalize=False), points),
    "proteins": (csim.Alignment("PAM250", 6, 2, normalize=True), proteins),
    "tokens": (csim.Alignment((2, -1), 2, 1), tokens),
    "Levenshtein": (csim.Levenshtein(), proteins),
    "DTW": (csim.DTW(1), series),
    "ADTW": (csim.ADTW(derivative=True, scale_channels=True), series),
    "MSM": (csim.MSM(max_length=7), series),
    "Shapelets": (csim.Shapelets(20, 3), series),
    "TimeSeries": (csim.TimeSeries("equal"), series),
    "Gower": (csim.Gower(), table),
    "TableDistance": (csim.TableDistance("quantile", "manhattan"), table),
    "NGrams": (csim.NGrams(), proteins),
    "Combined": (csim.Combined(_PARTS, {"top": 2, "rest": 1, "unused": 0}), table),
    "Function": (csim.Function(share_missing, "distance"), sets),
    "batched": (csim.Function(all_shares_missing, "distance", batched=True), sets),
    "Compiled": (csim.Compiled(count_missing, "distance"), inked),
}
