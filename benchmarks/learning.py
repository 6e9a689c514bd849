"""The solver, and the whole pipeline."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import joblib
import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

import csim
from benchmarks import baseline
from benchmarks.data import Datasets, Split
from benchmarks.race import Rival, as_accurate, judge, race

EPOCHS = 5


def fit_and_predict(model: Any, data: Split) -> np.ndarray:
    return model.fit(data.X_train, data.y_train).predict(data.X_test)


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
            partial(fit_and_predict, csim.PegasosClassifier(**settings), data),
            [
                Rival("scikit-learn SGDClassifier", partial(fit_and_predict, peer, data), target),
                Rival("NumPy, mini-batches", partial(numpy_pegasos, data, settings["alpha"])),
            ],
            as_accurate(data.y_test, slack=0.01),
        )


def cod_rna(datasets: Datasets) -> Iterator[bool]:
    data = datasets.standardized("cod_rna")
    gamma, least_accuracy = 1 / 8, 0.964
    # Each side's settings were chosen by validation on the training part.
    settings = {"loss": "hinge", "alpha": 1e-3, "max_iter": 20, "tol": None, "random_state": 0}
    model = csim.LandmarkClassifier(
        csim.Gaussian(gamma), n_landmarks=512, transfer="identity", **settings
    )
    peer = make_pipeline(
        Nystroem(gamma=gamma, n_components=512, random_state=0),
        SGDClassifier(alpha=1e-4, max_iter=EPOCHS, tol=None, random_state=0),
    )
    numpy = baseline.GaussianClassifier(gamma, 512, 1e-3, EPOCHS, joblib.cpu_count())
    fast = race(
        "Cod-RNA, fit on 59535 and predict 271617, 512 Gaussian landmarks, float32",
        partial(fit_and_predict, model, data),
        [
            Rival("Nystroem + SGDClassifier", partial(fit_and_predict, peer, data), 5),
            Rival("NumPy, thread pool", partial(fit_and_predict, numpy, data)),
        ],
        as_accurate(data.y_test, slack=0.002),
    )
    accurate = model.score(data.X_test, data.y_test) >= least_accuracy
    print(f"  csim's accuracy {judge(accurate, str(least_accuracy))}")
    yield fast and accurate


SUITES = (pegasos, cod_rna)
