"""One model on thousands of landmarks, against the normal equations in single precision."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve

import csim
from benchmarks.data import Datasets, Split
from benchmarks.race import best_times, judge, timed

_COUNTS = (4000, 10_000)
_MEASURE = csim.Gaussian(0.02)
# Each suits its penalty. The normal equations take the one for `whiten=False`.
_ALPHAS = {"auto": 1e-3, False: 1e-10, "kernel": 1e-7}


def fit_csim(data: Split, count: int, whiten: object) -> csim.LandmarkClassifier:
    model = csim.LandmarkClassifier(_MEASURE, n_landmarks=count, loss="squared", random_state=0)
    model.set_params(transfer="identity", alpha=_ALPHAS[whiten], whiten=whiten)
    return model.fit(data.X_train, data.y_train)


def fit_numpy(data: Split, landmarks: np.ndarray) -> np.ndarray:
    values = csim.pairwise(data.X_train, landmarks, _MEASURE)
    targets = np.where(data.y_train[:, None] == np.unique(data.y_train), 1, -1).astype(np.float32)
    system = values.T @ values
    # Without the trace times the precision, it is not positive definite.
    ridge = _ALPHAS[False] * values.size + np.finfo(np.float32).eps * system.trace()
    system.flat[:: len(system) + 1] += ridge
    factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, values.T @ targets, check_finite=False)


def many_landmarks(datasets: Datasets) -> Iterator[bool]:
    X, y, new, truth = datasets.split("mnist")
    data = Split(X / X.max(), y, new / X.max(), truth)
    for count in _COUNTS:
        print(f"\nMNIST, Gaussian, squared loss, {count} landmarks: a fit, similarities included")
        runs = [partial(fit_csim, data, count, whiten) for whiten in _ALPHAS]
        models, firsts = zip(*map(timed, runs), strict=True)
        landmarks = models[0].landmarks_
        weights, first = timed(rival := partial(fit_numpy, data, landmarks))
        *times, limit = best_times([*runs, rival], [[each] for each in (*firsts, first)])
        scores = csim.pairwise(data.X_test, landmarks, _MEASURE) @ weights
        least = np.mean(np.unique(y)[scores.argmax(axis=1)] == truth)
        print(f"  {'normal equations':24}{limit:6.1f} s  accuracy {least:.4f}")
        for whiten, model, seconds in zip(_ALPHAS, models, times, strict=True):
            accuracy = model.score(data.X_test, truth)
            met = bool(seconds <= limit and accuracy >= least)
            print(
                f"  {f'csim, whiten={whiten}':24}{seconds:6.1f} s  accuracy {accuracy:.4f}  "
                f"{model.n_iter_} passes  {judge(met, 'both')}"
            )
            yield met


SUITES = (many_landmarks,)
