"""The tables of Kar & Jain (2012), and ranking on MQ2008."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import lightgbm
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import OrthogonalMatchingPursuit
from sklearn.model_selection import ParameterGrid, train_test_split
from sklearn.preprocessing import StandardScaler

import csim
from benchmarks.data import Datasets, Split
from benchmarks.race import Rival, judge, race

SEEDS = range(5)
# The published errors with 50 landmarks, under the sigmoid and the Manhattan distance.
SQUARED_ERRORS = {
    "abalone": (0.0062, 0.0060),
    "cahousing": (0.016, 0.015),
    "cpu_small": (0.0014, 0.0012),
    "pumadyn32": (0.014, 0.014),
}
ABSOLUTE_ERRORS = {
    "wine_red": (0.42, 0.45),
    "wine_white": (0.89, 0.49),
    "bank32": (1.6, 1.6),
    "house16": (1.5, 1.4),
}


def raw(datasets: Datasets, name: str, seed: int) -> Split:
    arrays = datasets.arrays(name)
    X, y = arrays["X"].astype(np.float64), arrays["y"].astype(np.float64)
    if name in SQUARED_ERRORS:
        y = (y - y.min()) / np.ptp(y)
    elif not name.startswith("wine"):
        y = np.searchsorted(np.quantile(y, np.arange(1, 10) / 10), y)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
    return Split(X_train, y_train, X_test, y_test)


def prepared(datasets: Datasets, name: str, seed: int) -> Split:
    X_train, y_train, X_test, y_test = raw(datasets, name, seed)
    scaler = StandardScaler().fit(X_train)
    return Split(scaler.transform(X_train), y_train, scaler.transform(X_test), y_test)


def error(model: Any, data: Split, ordinal: bool) -> float:
    predicted = data.fit_and_predict(model)
    if not ordinal:
        return float(np.mean((predicted - data.y_test) ** 2))
    rounded = np.clip(predicted.round(), data.y_train.min(), data.y_train.max())
    return float(np.abs(rounded - data.y_test).mean())


def errors_on(data: Split, ordinal: bool, seed: int) -> list[list[float]]:
    """For each measure: 50 of 1000 landmarks, 50 random ones, and KR."""
    kind = csim.LandmarkOrdinalRegressor if ordinal else csim.LandmarkRegressor
    rows = []
    for measure in (csim.Sigmoid(1 / data.X_train.shape[1], -1), csim.Manhattan()):
        make = partial(kind, measure, random_state=seed)
        baseline = csim.KernelRegressor(measure, transfer="identity")
        models = (
            make(n_landmarks=1000, n_nonzero=50),
            make(n_landmarks=50, transfer="identity"),
            baseline,
        )
        rows.append([error(model, data, ordinal) for model in models])
    return rows


def tables(datasets: Datasets) -> Iterator[bool]:
    ratios = []
    for title, table in (("Squared error", SQUARED_ERRORS), ("Absolute error", ABSOLUTE_ERRORS)):
        print(f"\n| {title} | Measure | Paper | 50 of 1000 | 50 random | KR |")
        for name, published in table.items():
            ordinal = table is ABSOLUTE_ERRORS
            means = np.mean(
                [errors_on(prepared(datasets, name, s), ordinal, s) for s in SEEDS], axis=0
            )
            for measure, paper, row in zip(("sigmoid", "Manhattan"), published, means, strict=True):
                print(
                    "|",
                    " | ".join([name, measure, str(paper), *(f"{each:.3g}" for each in row)]),
                    "|",
                )
                # Our PumaDyn may not be the paper's variant.
                ratios += [] if name == "pumadyn32" else [row[0] / paper]
    close, beaten = (int(np.sum(np.array(ratios) < limit)) for limit in (1.05, 1))
    print(f"  {close} of 14 cells are met within 5%  {judge(close >= 13, '13')}")
    print(f"  {beaten} are beaten  {judge(beaten >= 9, '9')}")
    yield close >= 13 and beaten >= 9


def greedy(datasets: Datasets) -> Iterator[bool]:
    X, y, X_test, y_test = prepared(datasets, "cahousing", 0)
    pool = X[:1000]
    model = csim.LandmarkRegressor(
        "manhattan", landmarks=pool, n_nonzero=50, transfer="identity", alpha=1e-7
    )

    def pursuit() -> OrthogonalMatchingPursuit:
        return OrthogonalMatchingPursuit(n_nonzero_coefs=50).fit(cdist(X, pool, "cityblock"), y)

    def check(ours: Any, theirs: Any) -> str:
        mine = np.mean((ours.predict(X_test) - y_test) ** 2)
        other = np.mean((theirs.predict(cdist(X_test, pool, "cityblock")) - y_test) ** 2)
        if mine > 1.02 * other:
            raise AssertionError(
                f"csim's squared error is {mine:.4f}, and its rival's {other:.4f}."
            )
        return f"squared error {other:.4f}; csim's {mine:.4f}"

    title = "50 of 1000 Manhattan landmarks on CAHousing, with the similarities, float64"
    yield race(title, partial(model.fit, X, y), [Rival("cdist + OMP", pursuit, 2)], check)


def mq2008(datasets: Datasets) -> Iterator[bool]:
    arrays = datasets.arrays("mq2008_fold1")
    train, vali, test = (
        [arrays[f"{key}_{part}"] for key in ("X", "y", "qid")] for part in ("train", "vali", "test")
    )

    def sizes(qid: np.ndarray) -> np.ndarray:
        return np.diff(np.r_[0, np.flatnonzero(np.diff(qid)) + 1, len(qid)])

    print("\nMQ2008, fold 1, fitted on the training and validation parts: test NDCG@10")
    both = [np.concatenate(sides) for sides in zip(train, vali, strict=True)]

    def boosted(part: list[np.ndarray], **settings: Any) -> lightgbm.LGBMRanker:
        return lightgbm.LGBMRanker(verbose=-1, **settings).fit(*part[:2], group=sizes(part[2]))

    def quality(model: Any, part: list[np.ndarray]) -> float:
        return csim.ndcg(part[1], model.predict(part[0]), part[2])

    grid = ParameterGrid(
        {"n_estimators": [30, 100, 300], "num_leaves": [4, 10, 31], "learning_rate": [0.03, 0.1]}
    )
    best = max(grid, key=lambda settings: quality(boosted(train, **settings), vali))
    for label, settings in (("LightGBM", {}), ("LightGBM, tuned", best)):
        print(f"  {label:36}{quality(boosted(both, **settings), test):.3f}")
    for settings in ({"similarity": "manhattan"}, {}):
        make = partial(csim.LandmarkRanker, **settings)
        scores = [quality(make(random_state=seed).fit(*both), test) for seed in SEEDS]
        print(f"  {f'csim {settings}':36}{np.mean(scores):.3f} ± {np.std(scores):.3f}")
    print(f"  The last {judge(np.mean(scores) >= 0.72, '0.72')}")
    yield bool(np.mean(scores) >= 0.72)


SUITES = (greedy, tables, mq2008)
