"""The models in each format's folder. They and their outputs must never be written again.

`python -m tests.saved.cases` writes only the ones that the current format lacks.
"""

import ctypes
import json
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import csim

FOLDER = Path(__file__).with_name("format1")
CURRENT = Path(__file__).with_name("format2")

_N = np.arange(24)
_Y = _N % 3
_ROWS = ((_N[:, None] * [5, 7, 11, 13]) % 17 + 9 * np.eye(4)[_Y] + 1) / 8
_LABELS = np.array(["low", "mid", "high"])[_Y]
_WORDS = [("MKW", "HHC", "GGA")[y] + "ARNDCQ"[n % 6 :] for n, y in zip(_N, _Y, strict=True)]
_TABLE = pd.DataFrame(
    {
        "size": np.where(_N == 5, np.nan, _ROWS[:, 0] ** 6),
        "town": np.array(["Ayr", "Bath"])[_N % 2],
        "grade": pd.Categorical.from_codes(_Y, ["c", "b", "a"], ordered=True),
    }
)
_FIXED = {"n_landmarks": 6, "random_state": 0}


def shared_letters(a, b):
    return len(set(a) & set(b))


_DOUBLES = ctypes.POINTER(ctypes.c_double)


@ctypes.CFUNCTYPE(ctypes.c_int, _DOUBLES, ctypes.c_int64, _DOUBLES, ctypes.c_int64, _DOUBLES)
def excess(x, nx, y, ny, value):
    value[0] = sum(max(a - b, 0) for a, b in zip(x[:nx], y[:ny], strict=True))
    return 1


class Case(NamedTuple):
    model: Any
    samples: Any
    y: Any = _LABELS
    # For `load`.
    code: dict = {}  # noqa: RUF012


CASES = {
    "LandmarkClassifier": Case(csim.LandmarkClassifier(**_FIXED), _TABLE),
    "LandmarkEmbedding": Case(
        csim.LandmarkEmbedding(
            csim.TangentDistance((2, 2), sides=1, transformations=["shift_x"]),
            whiten=True,
            **_FIXED,
        ),
        _ROWS,
    ),
    "PairEmbedding": Case(
        csim.PairEmbedding(csim.EMD(grid=(2, 2)), n_pairs=2, transfer=csim.Ramp(2), **_FIXED), _ROWS
    ),
    "PairClassifier": Case(
        csim.PairClassifier("gower", n_pairs=3, per_class=True, alpha=0.1, **_FIXED), _TABLE
    ),
    "DBoostClassifier": Case(
        csim.DBoostClassifier(csim.DTW(1), n_pairs=3, **_FIXED),
        [row[: 2 + n % 3] for n, row in enumerate(_ROWS)],
    ),
    "LandmarkRegressor": Case(
        csim.LandmarkRegressor("gaussian", n_nonzero=3, **_FIXED),
        csr_array(np.pad(_ROWS, ((0, 0), (0, 20)))),
        _ROWS[:, :2],
    ),
    "LandmarkOrdinalRegressor": Case(
        csim.LandmarkOrdinalRegressor(
            "alignment",
            order=["low", "mid", "high"],
            transfer=csim.Capped("log"),
            alpha=0.01,
            **_FIXED,
        ),
        _WORDS,
    ),
    "LandmarkRanker": Case(
        csim.LandmarkRanker(csim.Precomputed("similarity"), alpha=0.1, **_FIXED),
        _ROWS @ _ROWS.T,
        _Y,
    ),
    "NeighborsClassifier": Case(
        csim.NeighborsClassifier("levenshtein", n_neighbors=3), [list(word) for word in _WORDS]
    ),
    "KernelRegressor": Case(
        csim.KernelRegressor("emd"), [(row.reshape(2, 2), row[:2]) for row in _ROWS], _Y
    ),
    "PegasosClassifier": Case(
        csim.PegasosClassifier("logistic", tol=None, random_state=0), _ROWS.astype(np.float32)
    ),
    "PegasosRegressor": Case(csim.PegasosRegressor(tol=None, random_state=0), _ROWS, _Y),
    "own_functions": Case(
        csim.LandmarkClassifier(
            csim.Function(shared_letters, "similarity"), transfer=np.sqrt, alpha=0.1, **_FIXED
        ),
        [frozenset(word) for word in _WORDS],
        code={"similarity": shared_letters, "transfer": np.sqrt},
    ),
}
_PLAIN = {"transfer": "log", "alpha": 0.1, **_FIXED}
_ON_ROWS = [
    csim.Linear(),
    csim.Cosine(),
    csim.HistogramIntersection(),
    csim.Laplacian(),
    csim.Sigmoid(0.05, 0.2),
    csim.Polynomial(2),
    csim.Euclidean("learn"),
    csim.Manhattan([1, 2, 0, 0.5]),
    csim.SquaredEuclidean(),
    csim.Chebyshev(),
    csim.Minkowski(1.5),
    csim.ChiSquared(),
]
CASES |= {
    type(each).__name__: Case(csim.LandmarkClassifier(each, **_PLAIN), _ROWS) for each in _ON_ROWS
} | {
    "Tanimoto": Case(csim.LandmarkRegressor(csim.Tanimoto(), **_PLAIN), _ROWS > 1, _Y),
    "Compiled": Case(
        csim.LandmarkClassifier(csim.Compiled(excess, "distance"), **_PLAIN),
        _ROWS,
        code={"similarity": excess},
    ),
    "TableDistance": Case(
        csim.LandmarkRegressor(penalty="l1", **_FIXED), _ROWS.astype(np.float32), _ROWS[:, 1] ** 2
    ),
    "EMD_cost": Case(
        csim.PairClassifier(
            csim.EMD(np.tri(4) + np.arange(4)), pairs=(_ROWS[:3], _ROWS[3:6]), random_state=0
        ),
        _ROWS,
    ),
    "Alignment_rare_letters": Case(
        csim.LandmarkClassifier(csim.Alignment(mode="global", normalize=True), **_PLAIN),
        [word.replace("C", "U").replace("Q", "O") for word in _WORDS],
    ),
    "Alignment_tokens": Case(
        csim.LandmarkClassifier(csim.Alignment((2, -1), 2, 1), **_PLAIN),
        [list(word.encode()) for word in _WORDS],
    ),
    "Precomputed_hits": Case(
        csim.LandmarkClassifier(csim.Precomputed("distance", False, 3.0), **_PLAIN),
        csr_array(np.where(_ROWS < 2, _ROWS, 0)),
    ),
    "Gower_dates": Case(
        csim.KernelRegressor(csim.Gower("standardize")),
        _TABLE.assign(
            seen=pd.to_datetime(_N % 7, unit="D"),
            born=[date(2000, 1, 1 + n % 5) for n in _N],
            code=np.array(["10", "20", "35"])[_N // 8],
        ),
        _Y,
    ),
}
# Those that format 1 had no way to hold.
_RECORD = csim.Combined([("word", csim.NGrams(2), "word"), ("rest", "auto", slice(0, 3))], "equal")
LATER_CASES = {
    "cells": Case(csim.LandmarkClassifier(n_cells=2, random_state=0), _TABLE),
    "combined": Case(csim.LandmarkClassifier(_RECORD, random_state=0), _TABLE.assign(word=_WORDS)),
    "label_sets": Case(csim.LandmarkClassifier("linear", random_state=0), _ROWS, _ROWS > 1.5),
    "warps": Case(
        csim.LandmarkRegressor(csim.TableDistance(warp=True), cv=2, **_FIXED), _TABLE, _Y
    ),
    "intervals": Case(csim.LandmarkRegressor("euclidean", random_state=0), _ROWS, _Y),
    "NGrams": Case(csim.LandmarkClassifier(csim.NGrams(2), **_PLAIN), _WORDS),
    "MinMax": Case(csim.LandmarkClassifier(csim.MinMax(), **_PLAIN), _ROWS),
} | {
    type(each).__name__: Case(csim.LandmarkClassifier(each, **_PLAIN), np.tile(_ROWS, 3))
    for each in (
        csim.ADTW(derivative=True, scale_channels=True),
        csim.MSM(0.5, max_length=8),
        csim.Shapelets(16, 3),
        csim.TimeSeries(),
    )
}


def outputs_of(model, X):
    methods = ("transform", "decision_function", "predict_proba", "predict")
    if getattr(model._model, "trust", None) is not None:
        methods += ("novelty", "predict_interval", "predict_set")
    found = (getattr(model, name)(X) for name in methods if hasattr(model, name))
    numbers = [np.unique(f, return_inverse=True)[1] if f.dtype.kind in "OU" else f for f in found]
    return np.hstack([np.reshape(each, (len(numbers[0]), -1)) for each in numbers])


def fitted(case):
    is_ranker = isinstance(case.model, csim.LandmarkRanker)
    return case.model.fit(case.samples, case.y, **({"qid": _N // 6} if is_ranker else {}))


if __name__ == "__main__":
    CURRENT.mkdir(exist_ok=True)
    for name, case in (CASES | LATER_CASES).items():
        if not (path := CURRENT / f"{name}.csim").exists():
            csim.save(model := fitted(case), path)
            path.with_suffix(".json").write_text(
                json.dumps(outputs_of(model, case.samples).round(7).tolist()) + "\n"
            )
