"""The models in format1/. Those files, and the outputs beside them, must never be written again.

`python -m tests.saved.cases` writes only the ones that are missing.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import csim

FOLDER = Path(__file__).with_name("format1")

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


def outputs_of(model, X):
    methods = ("transform", "decision_function", "predict_proba", "predict")
    return np.column_stack(
        [
            np.unique(found, return_inverse=True)[1] if found.dtype.kind in "OU" else found
            for found in (getattr(model, name)(X) for name in methods if hasattr(model, name))
        ]
    )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, (model, X, y, _) in CASES.items():
        if not (path := FOLDER / f"{name}.csim").exists():
            model.fit(X, y, **({"qid": _N // 6} if name == "LandmarkRanker" else {}))
            csim.save(model, path)
            path.with_suffix(".json").write_text(
                json.dumps(outputs_of(model, X).round(7).tolist()) + "\n"
            )
