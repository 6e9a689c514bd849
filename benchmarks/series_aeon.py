"""aeon's side of series.py. aeon pins its dependencies, so this runs in its own environment.

    python series_aeon.py NAME OPTIONS INPUT.npz... OUTPUT.npz

NAME is one of aeon's classifiers or pairwise distances, and OPTIONS are its keywords as JSON. The
output has an array for each input, and `seconds`. Compilation is not timed.
"""

import json
import sys
import time
from typing import Any

import numpy as np
from aeon import distances
from aeon.classification import convolution_based

_THREADS = 2
_ROUNDS = 3


def channels_first(X: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.atleast_3d(X).swapaxes(1, 2))


def classify(name: str, options: dict[str, Any], arrays: Any) -> tuple[np.ndarray, float]:
    X, y, new = channels_first(arrays["X_train"]), arrays["y_train"], arrays["X_test"]
    new, make = channels_first(new), getattr(convolution_based, name)
    make(n_jobs=_THREADS, **options).fit(X[:4], np.arange(4) % 2).predict(new[:2])
    start = time.perf_counter()
    predicted = make(n_jobs=_THREADS, **options).fit(X, y).predict(new)
    return predicted, time.perf_counter() - start


def compare(name: str, options: dict[str, Any], arrays: Any) -> tuple[np.ndarray, float]:
    X, Y = channels_first(arrays["X"]), channels_first(arrays["Y"])
    function, seconds = getattr(distances, name), []
    function(X[:2], Y[:2], n_jobs=_THREADS, **options)
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        values = function(X, Y, n_jobs=_THREADS, **options)
        seconds.append(time.perf_counter() - start)
    return values, min(seconds)


if __name__ == "__main__":
    name, options, *inputs, output = sys.argv[1:]
    run = classify if name.endswith("Classifier") else compare
    results = [run(name, json.loads(options), np.load(path)) for path in inputs]
    np.savez(output, *(values for values, _ in results), seconds=[each for _, each in results])
