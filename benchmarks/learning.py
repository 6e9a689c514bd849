"""The solver on plain features."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import SGDClassifier

import csim
from benchmarks.baseline import learning as baseline
from benchmarks.data import Datasets, Split
from benchmarks.race import Rival, as_accurate, race

EPOCHS = 5


def noisy_linear_classes(n_classes: int) -> Split:
    random = np.random.default_rng(0)
    X = random.standard_normal((102_000, 512), np.float32)
    scores = X @ random.normal(size=(512, n_classes)) / 512**0.5
    y = (scores + 0.2 * random.normal(size=scores.shape)).argmax(axis=1)
    return Split(X[:100_000], y[:100_000], X[100_000:], y[100_000:])


def numpy_pegasos(data: Split, alpha: float) -> np.ndarray:
    classes, signs = baseline.one_against_rest(data.y_train)
    weights, bias = baseline.pegasos(data.X_train, signs, alpha, EPOCHS)
    return baseline.classify(data.X_test @ weights + bias, classes)


def pegasos(_data: Datasets) -> Iterator[bool]:
    settings = {"alpha": 1e-3, "max_iter": EPOCHS, "tol": None, "random_state": 0}
    for n_classes, target in ((2, 4), (10, 8)):
        data = noisy_linear_classes(n_classes)
        peer = SGDClassifier(n_jobs=-1, **settings)
        yield race(
            f"Pegasos, hinge loss, 100000 x 512, {EPOCHS} epochs, {n_classes} classes, float32",
            partial(data.fit_and_predict, csim.PegasosClassifier(**settings)),
            [
                Rival("scikit-learn SGDClassifier", partial(data.fit_and_predict, peer), target),
                Rival("NumPy, mini-batches", partial(numpy_pegasos, data, settings["alpha"])),
            ],
            as_accurate(data.y_test, slack=0.01),
        )


SUITES = (pegasos,)
