"""Fit and predict with 512 landmarks and fixed settings, and the prediction of one row.

Every setting was chosen on a fifth of the training part that was held out for it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import joblib
import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import csim
from benchmarks.baseline import measures
from benchmarks.baseline.learning import Classifier
from benchmarks.data import Datasets, Split
from benchmarks.race import Rival, as_accurate, best_times, judge, race

_LANDMARKS, _ALPHA, _EPOCHS = 512, 1e-3, 3
# The best alpha for five epochs of SGDClassifier.
_SETS = {"Cod-RNA": 1e-4, "Letters": 1e-4, "MNIST": 1e-5}
_CALLS = 200


def load(datasets: Datasets, name: str) -> Split:
    if name != "MNIST":
        return datasets.standardized(name.lower().replace("-", "_"))
    X_train, y_train, X_test, y_test = datasets.split("mnist")
    return Split(X_train.reshape(-1, 784) / 255, y_train, X_test.reshape(-1, 784) / 255, y_test)


def ours(measure: Any) -> csim.LandmarkClassifier:
    fixed = {"transfer": "identity", "loss": "hinge", "alpha": _ALPHA, "tol": None}
    return csim.LandmarkClassifier(
        measure, n_landmarks=_LANDMARKS, max_iter=_EPOCHS, random_state=0, **fixed
    )


def nystroem(gamma: float, last: Any) -> Any:
    return make_pipeline(Nystroem(gamma=gamma, n_components=_LANDMARKS, random_state=0), last)


def sgd(name: str) -> SGDClassifier:
    return SGDClassifier(alpha=_SETS[name], max_iter=5, tol=None, n_jobs=-1, random_state=0)


def gamma_of(data: Split) -> float:
    return 1 / float(data.X_train.var(axis=0).sum())


def numpy_rival(data: Split, measure: Callable, target: float | None) -> Rival:
    model = Classifier(measure, _LANDMARKS, _ALPHA, _EPOCHS, joblib.cpu_count())
    # It is the same method, so either side can be ahead by chance.
    check = as_accurate(data.y_test, slack=0.005)
    return Rival("NumPy, thread pool", partial(data.fit_and_predict, model), target, check=check)


def race_on(name: str, data: Split, measure: Any, rivals: list[Rival]) -> bool:
    behind = []

    def check(mine: np.ndarray, theirs: np.ndarray) -> str:
        behind.append(np.sum(mine == data.y_test) < np.sum(theirs == data.y_test))
        return f"{as_accurate(data.y_test, 0.005)(mine, theirs)} {judge(not behind[-1], 'it')}"

    fast = race(
        f"{name}, fit on {len(data.X_train)} and predict {len(data.X_test)}, {measure}, float32",
        partial(data.fit_and_predict, ours(measure)),
        rivals,
        check,
    )
    return fast and not any(behind)


def gaussian_pipelines(datasets: Datasets) -> Iterator[bool]:
    for name in _SETS:
        data = load(datasets, name)
        gamma = gamma_of(data)
        # The dual solver at liblinear's own tolerance is several times faster than the default.
        svc = LinearSVC(dual=True, tol=0.1, random_state=0)
        with_sgd, with_svc = (
            partial(data.fit_and_predict, nystroem(gamma, last)) for last in (sgd(name), svc)
        )
        label = f"Fit and predict on {name} (Nystroem + SGD)"
        rivals = [
            Rival("Nystroem + SGDClassifier", with_sgd, 10, headline=label),
            Rival("Nystroem + LinearSVC", with_svc, 10),
            numpy_rival(data, partial(measures.Gaussian, gamma=gamma), 3),
        ]
        yield race_on(name, data, csim.Gaussian(gamma), rivals)


def manhattan_pipelines(datasets: Datasets) -> Iterator[bool]:
    for name in _SETS:
        data = load(datasets, name)
        yield race_on(name, data, csim.Manhattan(), [numpy_rival(data, measures.Manhattan, 5)])


def tangent_pipeline(datasets: Datasets) -> Iterator[bool]:
    X_train, y_train, X_test, y_test = load(datasets, "MNIST")
    data = Split(X_train.reshape(-1, 28, 28), y_train, X_test.reshape(-1, 28, 28), y_test)
    yield race_on("MNIST", data, csim.TangentDistance(), [numpy_rival(data, measures.Tangent, 3)])


def one_row(datasets: Datasets) -> Iterator[bool]:
    def predict_each(model: Any, rows: np.ndarray) -> list[np.ndarray]:
        return [model.predict(row[None]) for row in rows]

    print("\n| One row | csim, µs | Nystroem + SGDClassifier, µs | Ratio |")
    for name in _SETS:
        data = load(datasets, name)
        models = ours(csim.Gaussian(gamma_of(data))), nystroem(gamma_of(data), sgd(name))
        fitted = [model.fit(data.X_train, data.y_train) for model in models]
        runs = [partial(predict_each, model, data.X_test[:_CALLS]) for model in fitted]
        mine, theirs = 1e6 / _CALLS * np.array(best_times(runs))
        met = bool(theirs > 5 * mine)
        print(f"| {name} | {mine:.0f} | {theirs:.0f} | {theirs / mine:.1f}x {judge(met, '5x')} |")
        yield met


def one_frame_row(datasets: Datasets) -> Iterator[bool]:
    def predict_each(model: Any, rows: list[Any]) -> list[np.ndarray]:
        return [model.predict(row) for row in rows]

    print("\n| One row, nothing set | DataFrame, µs | Array, µs | Ratio |")
    for name in ("phoneme", "spambase", "adult"):
        X, y = (each[:3000] for each in datasets.records(name))
        runs = []
        for table in (X, X.to_numpy()):
            model = csim.LandmarkClassifier(random_state=0).fit(table, y)
            runs.append(partial(predict_each, model, [table[k : k + 1] for k in range(_CALLS)]))
        frame, array = 1e6 / _CALLS * np.array(best_times(runs))
        met = bool(frame <= max(300, 2 * array))
        verdict = judge(met, "300 µs, or twice an array's")
        print(f"| {name} | {frame:.0f} | {array:.0f} | {frame / array:.1f} {verdict} |")
        yield met


SUITES = (gaussian_pipelines, manhattan_pipelines, tangent_pipeline, one_row, one_frame_row)
