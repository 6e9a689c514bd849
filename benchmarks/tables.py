"""Tables with nothing set, beside CatBoost with nothing set."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import gmean
from sklearn import datasets as bundled
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import csim
from benchmarks.data import Datasets, Split, random_split
from benchmarks.defaults import verdict
from benchmarks.race import TRADEOFFS, timed

SEEDS = range(3)
_MOST_ROWS = 10_000
_NINE = "adult ames bike_sharing churn credit_g diamonds phoneme sick spambase"
_NUMERIC = "abalone bank32 cahousing cpu_small house16 pumadyn32 wine_red wine_white magic segment"
_CLASSES = "adult churn credit_g phoneme sick spambase magic segment breast_cancer"


def _catboost(data: Split, has_classes: bool) -> tuple[Any, Split]:
    """It takes categories as text, without gaps."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    words = [*data.X_train.select_dtypes(exclude="number")] if hasattr(data[0], "columns") else []
    known, new = (
        X.fillna(dict.fromkeys(words, "gap")).astype(dict.fromkeys(words, object)) if words else X
        for X in data[::2]
    )
    kind = CatBoostClassifier if has_classes else CatBoostRegressor
    model = kind(verbose=0, thread_count=2, cat_features=words, allow_writing_files=False)
    return model, data._replace(X_train=known, X_test=new)


def _loss_and_seconds(model: Any, data: Split, has_classes: bool) -> tuple[float, float]:
    seconds = timed(partial(model.fit, data.X_train, data.y_train))[1]
    if has_classes:
        return log_loss(data.y_test, model.predict_proba(data.X_test)), seconds
    return root_mean_squared_error(data.y_test, model.predict(data.X_test)) / data[3].std(), seconds


def _against_catboost(name: str, X: Any, y: np.ndarray, most: int, seeds: range) -> np.ndarray:
    """Print and return csim's loss and seconds, and CatBoost's."""
    has_classes, runs = name in _CLASSES.split(), []
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:most])
    X, y = X.iloc[rows] if hasattr(X, "iloc") else X[rows], y[rows]
    for seed in seeds:
        data = random_split(X, y if has_classes else y.astype(float), seed)
        own = (csim.LandmarkClassifier if has_classes else csim.LandmarkRegressor)(
            random_state=seed
        )
        with warnings.catch_warnings(action="ignore"):
            pairs = (own, data), _catboost(data, has_classes)
            runs.append([_loss_and_seconds(*each, has_classes) for each in pairs])
    (ours, fast), (theirs, slow) = means = np.mean(runs, axis=0)
    figures = f"{ours:.4g} | {theirs:.4g} | {ours / theirs:.3f} | {fast:.1f} | {slow:.1f}"
    print(f"| {name} | {figures} |", flush=True)
    return means.ravel()


def _summary(table: list[np.ndarray], mean: float, worst: float) -> Iterator[bool]:
    ours, fast, theirs, slow = np.transpose(table)
    ratio = gmean(ours / theirs)
    yield verdict(f"a geometric mean of {mean}, at {ratio:.3f}", ratio <= mean)
    yield verdict(f"at worst {worst}", (ours / theirs).max() <= worst)
    print(f"  In all {fast.sum():.1f} s and {slow.sum():.1f} s")
    yield verdict("half CatBoost's time", 2 * fast.sum() <= slow.sum())


def real_tables(datasets: Datasets) -> Iterator[bool]:
    print(
        "\n| Log loss, or RMSE over y's deviation | csim | CatBoost | Ratio | Seconds | Seconds |"
    )
    table = [_against_catboost(n, *datasets.records(n), _MOST_ROWS, SEEDS) for n in _NINE.split()]
    ours, fast, theirs, slow = np.transpose(table)
    tools = {"csim": (gmean(ours / theirs), fast.sum()), "CatBoost": (1, slow.sum())}
    TRADEOFFS["Nine mixed tables", "loss over CatBoost's"] = tools
    yield from _summary(table, 1.0, 1.15)


def numeric_tables(datasets: Datasets) -> Iterator[bool]:
    sets = {name: datasets.pooled(name) for name in _NUMERIC.split()}
    sets |= {
        n: getattr(bundled, f"load_{n}")(return_X_y=True) for n in ("diabetes", "breast_cancer")
    }
    print(
        "\n| Log loss, or RMSE over y's deviation | csim | CatBoost | Ratio | Seconds | Seconds |"
    )
    table = [_against_catboost(name, *each, _MOST_ROWS, SEEDS) for name, each in sets.items()]
    yield from _summary(table, 0.98, 1.04)


def whole_tables(datasets: Datasets) -> Iterator[bool]:
    print("\n| All rows, one split | csim | CatBoost | Ratio | Seconds | Seconds |")
    for name in ("adult", "diamonds"):
        ours, _, theirs, _ = _against_catboost(name, *datasets.records(name), 10**9, range(1))
        yield verdict("within 2%", ours <= 1.02 * theirs)


def small_tables(datasets: Datasets) -> Iterator[bool]:
    spam = datasets.records("spambase")
    sets = {
        "made up, 200 x 60": (
            *bundled.make_classification(2000, 60, n_informative=20, random_state=0),
            200,
        ),
        "spambase, 200 x 57": (spam[0].to_numpy(), spam[1], 200),
        "optdigits, 200 x 64": (*datasets.pooled("optdigits"), 200),
        "letters, 130 rows in 26 classes": (*datasets.pooled("letters"), 130),
    }
    print("\n| Accuracy, ten draws | csim | SVC(C=10) |")
    for name, (X, y, count) in sets.items():
        runs = []
        for seed in range(10):
            train, test = np.split(np.random.default_rng(seed).permutation(len(y))[:2000], [count])
            models = (
                csim.LandmarkClassifier(random_state=seed),
                make_pipeline(StandardScaler(), SVC(C=10)),
            )
            runs.append([m.fit(X[train], y[train]).score(X[test], y[test]) for m in models])
        ours, theirs = np.mean(runs, axis=0)
        print(f"| {name} | {ours:.3f} | {theirs:.3f} |", end="")
        yield verdict("within .01", ours >= theirs - 0.01)


SUITES = (real_tables, numeric_tables, whole_tables, small_tables)
