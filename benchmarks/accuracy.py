"""Test accuracy with the automatic choices, and how close Pegasos comes to the optimum."""

import time
from collections.abc import Iterator

import numpy as np
from sklearn.svm import SVC

import csim
from benchmarks.data import Datasets, Split
from benchmarks.race import judge


def classification(datasets: Datasets) -> Iterator[bool]:
    for name, target in (("letters", 0.92), ("pendigits", 0.975)):
        data = datasets.standardized(name)
        print(f"\n{name}, 300 Gaussian landmarks, standardised features, five seeds")
        scores, start = [], time.perf_counter()
        for seed in range(5):
            model = csim.LandmarkClassifier("gaussian", n_landmarks=300, random_state=seed)
            scores.append(model.fit(data.X_train, data.y_train).score(data.X_test, data.y_test))
        print(
            f"  accuracy {np.mean(scores):.4f} ({min(scores):.4f} to {max(scores):.4f}), "
            f"{(time.perf_counter() - start) / 5:.1f} s each  "
            + judge(min(scores) >= target, str(target))
        )
        yield min(scores) >= target


def optimum(datasets: Datasets) -> Iterator[bool]:
    data, alpha = datasets.standardized("pendigits"), 1e-3
    embedding = csim.LandmarkEmbedding("gaussian", n_landmarks=100, whiten=True, random_state=0)
    X = embedding.fit_transform(data.X_train).astype(np.float64)
    y = np.where(data.y_train % 2 == 0, 1, -1)
    objectives = []
    for model in (
        csim.PegasosClassifier(alpha=alpha, max_iter=10_000, random_state=0),
        SVC(kernel="linear", C=1 / (alpha * len(X)), tol=1e-6),
    ):
        margins = y * model.fit(X, y).decision_function(X)
        objectives.append(np.maximum(1 - margins, 0).mean() + alpha / 2 * np.sum(model.coef_**2))
    excess = objectives[0] / objectives[1] - 1
    print("\nHinge objective, even against odd pen digits, 100 whitened Gaussian landmarks")
    print(f"  Pegasos ends {excess:.2%} above libsvm  {judge(excess <= 0.01, '1%')}")
    yield excess <= 0.01


def handwriting(
    name: str, data: Split, measure: csim.TangentDistance, targets: tuple[float, float]
) -> Iterator[bool]:
    print(f"\n{name}, {measure}, standard split, float32")
    models = {
        "nearest neighbour": csim.NeighborsClassifier(measure),
        "2000 landmarks": csim.LandmarkClassifier(measure, n_landmarks=2000, random_state=0),
    }
    for (label, model), target in zip(models.items(), targets, strict=True):
        start = time.perf_counter()
        error = 1 - model.fit(data.X_train, data.y_train).score(data.X_test, data.y_test)
        verdict = judge(error <= target, f"{target:.1%}")
        print(f"  {label:20}error {error:.2%} in {time.perf_counter() - start:5.1f} s  {verdict}")
        yield error <= target


def usps(datasets: Datasets) -> Iterator[bool]:
    for measure in (csim.TangentDistance(), csim.TangentDistance(background=-1)):
        yield from handwriting("USPS", datasets.split("usps"), measure, (0.029, 0.031))


def mnist(datasets: Datasets) -> Iterator[bool]:
    yield from handwriting("MNIST", datasets.split("mnist"), csim.TangentDistance(), (0.011, 0.011))


SUITES = (classification, optimum, usps, mnist)
