"""Several labels a sample, warm fits, and what the held-out results add to a fit."""

from collections.abc import Iterator
from functools import partial
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import f1_score, label_ranking_loss
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import csim
from benchmarks.combined import MOLECULE, molecule_rows
from benchmarks.data import Datasets, Split, random_split
from benchmarks.defaults import verdict
from benchmarks.race import timed
from benchmarks.trust import SEEDS, known_proteins
from csim.fitting.trust import Compared


def _label_scores(model: Any, data: Split) -> tuple[float, float]:
    scores = model.fit(data.X_train, data.y_train).decision_function(data.X_test)
    return f1_score(data.y_test, scores > 0, average="micro"), label_ranking_loss(
        data.y_test, scores
    )


def several_labels(datasets: Datasets) -> Iterator[bool]:
    print("\n| Labels | Micro-F1 | Ranking loss | Seconds | SVC's | SVC's | SVC's |")
    svc = GridSearchCV(
        OneVsRestClassifier(SVC()), {"estimator__C": [0.3, 1, 3, 10]}, scoring="f1_micro", n_jobs=-1
    )
    for name in ("yeast", "emotions"):
        arrays = datasets.arrays(f"multilabel/{name}")
        X, Y = (np.concatenate([arrays[f"{k}_train"], arrays[f"{k}_test"]]) for k in "XY")
        rows = []
        for seed in SEEDS:
            models = (
                csim.LandmarkClassifier(random_state=seed),
                make_pipeline(StandardScaler(), svc),
            )
            runs = [timed(partial(_label_scores, m, random_split(X, Y, seed))) for m in models]
            rows.append([[*scores, seconds] for scores, seconds in runs])
        ours, theirs = np.mean(rows, axis=0)
        print(f"| {name} |", " | ".join(f"{each:.4f}" for each in (*ours, *theirs)), "|")
        yield verdict("the SVC's F1", ours[0] >= theirs[0])
        yield from map(verdict, ("its ranking loss", "sooner"), ours[1:] <= theirs[1:])


def default_fits(datasets: Datasets) -> Iterator[tuple[str, Any, Any, np.ndarray]]:
    for name in ("segment", "pendigits", "letters", "magic"):
        yield name, csim.LandmarkClassifier(), *datasets.pooled(name)
    yield "scop40", csim.LandmarkClassifier("alignment"), *known_proteins(datasets)[:2]
    yield "cahousing", csim.LandmarkRegressor(), *datasets.pooled("cahousing")
    yield "esol", csim.LandmarkRegressor(MOLECULE), *molecule_rows(datasets, "esol")


def warm_fits(datasets: Datasets) -> Iterator[bool]:
    print("\n| Fit | Cold, s | Warm, s | Cold score | Warm score | Trust's share of a cold fit |")
    spent: list[float] = []
    original = Compared.trust

    def timed_trust(*arguments: Any) -> Any:
        start = perf_counter()  # `timed` would rest first, inside the fit that is being timed.
        result = original(*arguments)
        spent.append(perf_counter() - start)
        return result

    for name, model, X, y in default_fits(datasets):
        rows = []
        for seed in SEEDS:
            data, cold = random_split(X, y, seed), clone(model).set_params(random_state=seed)
            first = round(len(data.y_train) / 1.1)
            warm = clone(cold).set_params(warm_start=True)
            warm.fit(data.X_train[:first], data.y_train[:first])
            with patch.object(Compared, "trust", timed_trust):
                times = [timed(partial(each.fit, *data[:2]))[1] for each in (cold, warm)]
            rows.append([*times, *(each.score(*data[2:]) for each in (cold, warm)), spent[-2]])
        slow, fast, before, after, added = np.mean(rows, axis=0)
        score = "accuracy" if is_classifier(model) else "R²"
        figures = f"{slow:.2f} | {fast:.2f} | {before:.4f} | {after:.4f} | {added / slow:.1%}"
        print(f"| {name}, {score} | {figures} |", flush=True)
        yield verdict(f"5x, at {slow / fast:.1f}x", slow >= 5 * fast)
        yield verdict("within .003", after >= before - 0.003)
        yield verdict("at most 10% added", added <= 0.1 * (slow - added))


SUITES = (several_labels, warm_fits)
