"""Measures the goodness of a similarity on a subsample."""

from typing import Any

import numpy as np

from csim import defaults
from csim.blocks import Array, Work, allocate
from csim.blocks.blas import blas_threads
from csim.diagnostics import margins
from csim.diagnostics.report import Goodness
from csim.diagnostics.verdict import held_out_score
from csim.measures.mirror import store_mirrored
from csim.measures.registry import as_measure
from csim.support.parameters import (
    check_choice,
    check_count,
    check_positive,
    is_word,
    make_generator,
)
from csim.tasks import Classes
from csim.tasks.guess import guess_task
from csim.tasks.labels import read_values

_DOUBLE = np.dtype(np.float64)
# Each half needs a sample of the class, and another to compare it with.
_FEWEST_IN_A_CLASS = 4


def goodness(
    X: Any,
    y: Any,
    similarity: Any,
    *,
    task: str = "auto",
    n_samples: int | str = "auto",
    slope: float = 10.0,
    bound: float = 100.0,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Goodness:
    """Tell how well a measure suits a task: by a held-out score, and by the papers' margins.

    The similarities, or minus the distances, are first scaled to at most 1 in size.

    Parameters
    ----------
    X : samples that the measure takes
    y : labels or values
        Classes with fewer than four samples in the subsample are left out.
    similarity : measure or name
    task : "auto", "classification" or "regression"
        "auto" takes whole numbers as classes, unless they are many and rarely repeat.
    n_samples : int or "auto"
        The size of the subsample, all of whose pairs are compared. "auto" is 1000, or fewer for a
        costly measure.
    slope : float
        Of the ramp in Kar & Jain's model for classes.
    bound : float
        On the size of the weights in their model for regression.
    random_state, n_jobs, verbose
        As in `LandmarkClassifier`.

    Returns
    -------
    report
        It prints a verdict and a table, and has `verdict`, `score`, `margins`, `epsilon(gamma)`,
        `gamma(epsilon)`, `landmarks(gamma)`, `negative_share` and `asymmetry`.

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> csim.goodness(X, y, "euclidean").verdict[:38]
    'This measure is very good for the task'
    """
    check_choice("task", task, ("auto", "classification", "regression"))
    work, random = Work(n_jobs, verbose), make_generator(random_state)
    measure = as_measure(similarity, X)
    samples = measure.read(X, _DOUBLE, "X", work)
    if not samples.can_be_landmarks:
        raise ValueError("goodness compares samples with each other, so it needs square=True.")
    count = len(samples)
    if count < 2 * _FEWEST_IN_A_CLASS:
        raise ValueError(
            f"goodness needs at least {2 * _FEWEST_IN_A_CLASS} samples; X has {count}."
        )
    labels = None
    if task != "regression":
        kind, known = guess_task(y, count) if task == "auto" else Classes.read(y, count)
        labels = kind.strata(known)
    measure = measure.with_constants(samples, work)
    if is_word(n_samples, "auto"):
        affordable = np.sqrt(defaults.GOODNESS_NANOSECONDS / measure.pair_cost(samples))
        n_samples = int(np.clip(affordable, *defaults.GOODNESS_SAMPLES))
    size = min(count, max(check_count("n_samples", n_samples, "'auto'"), 2 * _FEWEST_IN_A_CLASS))
    rows = np.sort(random.choice(count, size, replace=False))
    if labels is not None:
        rows = rows[np.bincount(labels[rows])[labels[rows]] >= _FEWEST_IN_A_CLASS]
        if len(np.unique(labels[rows])) < 2:
            raise ValueError(
                f"Fewer than two classes have {_FEWEST_IN_A_CLASS} samples among the {size} drawn. "
                "Raise n_samples, or pass task='regression'."
            )
    landmarks = samples.as_landmarks(rows)
    values = allocate(len(rows), len(rows), _DOUBLE)
    if measure.is_mirrored:
        store_mirrored(measure, landmarks, values, _DOUBLE, work)
    else:
        measure.blocks(samples, landmarks, _DOUBLE, work).take_rows(rows).store(work, out=values)
    K = values * (measure.sign / (np.abs(values).max() or 1))

    with blas_threads(1):
        if labels is None:
            found, bounds = _for_values(
                K, read_values(y, count)[rows], check_positive("bound", bound), random
            )
        else:
            classes = np.unique(labels[rows], return_inverse=True)[1]
            found, bounds = _for_classes(K, classes, check_positive("slope", slope), random)
        asymmetry = np.linalg.norm(K - K.T) / (2 * np.linalg.norm(K) or 1)
        spectrum = _negative_share(K, measure.kind), float(asymmetry)
        y = read_values(y, count)[rows].ravel() if labels is None else classes
        scores = held_out_score(
            measure.sign * K, measure.kind, y, labels is not None, random, n_jobs
        )
        return Goodness(found, bounds, rows, *spectrum, *scores)


Findings = tuple[dict[str, dict[str, Array]], dict[str, dict[str, float]]]


def _for_classes(K: Array, labels: Array, slope: float, random: np.random.Generator) -> Findings:
    everyone = np.arange(len(labels))
    found, bounds = {}, {}
    for model in (margins.balcan_blum, margins.wang):
        uniform = model(K, labels, everyone, everyone)(np.ones(len(labels)))[0]
        learned, largest = margins.learn_landmark_weights(model, K, labels, random)
        found[model.__name__] = {"uniform": uniform, "learned": learned}
        bounds[model.__name__] = {"uniform": 1.0, "learned": largest**2}
    found["kar_jain"] = {
        "uniform": margins.kar_jain(K, labels, slope),
        "learned": margins.learn_pair_weights(K, labels, slope, random),
    }
    return found, bounds | {"kar_jain": {"uniform": 1.0, "learned": 1.0}}


def _for_values(K: Array, y: Array, bound: float, random: np.random.Generator) -> Findings:
    if y.size != len(y):
        raise ValueError(f"goodness takes one output at a time; y has the shape {y.shape}.")
    centred = y.ravel() - y.mean()
    uniform, learned = margins.regression_errors(
        K, centred / (np.abs(centred).max() or 1), bound, random
    )
    errors = {"uniform": uniform, "learned": learned}
    return {"regression": errors}, {"regression": dict.fromkeys(errors, bound)}


def _negative_share(K: Array, kind: str) -> float:
    products = (K + K.T) / 2
    if kind == "distance":
        products = -(products**2) / 2
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
    eigenvalues = np.linalg.eigvalsh(products)
    return float(np.maximum(-eigenvalues, 0).sum() / (np.abs(eigenvalues).sum() or 1))
