"""Intervals, sets and novelty, beside the usual ways to get them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

import csim
from benchmarks.combined import MOLECULE, molecule_rows
from benchmarks.data import Datasets, Split, random_split
from benchmarks.defaults import verdict

SEEDS = range(10)
COVERAGES = np.array([0.8, 0.9, 0.95])


def regression_sets(datasets: Datasets) -> Iterator[tuple[str, Any, Any, np.ndarray]]:
    for name in ("esol", "lipophilicity"):
        yield name, MOLECULE, *molecule_rows(datasets, name)
    for name in ("ames", "diamonds"):
        yield name, "auto", *datasets.records(name)
    yield "cahousing", "auto", *datasets.pooled("cahousing")


def known_proteins(datasets: Datasets) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sequences and labels of the superfamilies with 80 members, and all other sequences."""
    arrays = datasets.arrays("scop40")
    _, families, sizes = np.unique(arrays["y"], return_inverse=True, return_counts=True)
    is_known = sizes[families] >= 80
    return arrays["X"][is_known], arrays["y"][is_known], arrays["X"][~is_known]


def _split_conformal_width(model: Any, data: Split, seed: int) -> float:
    parts = random_split(data.X_train, data.y_train, seed, 0.2)
    errors = np.sort(np.abs(parts.fit_and_predict(clone(model)) - parts.y_test))
    return 2 * float(errors[int(np.ceil(0.9 * (len(errors) + 1))) - 1])


def _mapie_width(data: Split, seed: int) -> float:
    """CV+ on five folds, which also sets no samples aside."""
    from lightgbm import LGBMRegressor
    from mapie.regression import CrossConformalRegressor
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.preprocessing import OrdinalEncoder

    known, new = data.X_train, data.X_test
    if hasattr(known, "columns"):
        codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        words = make_column_selector(dtype_exclude="number")
        encoder = make_column_transformer((codes, words), remainder="passthrough")
        known, new = encoder.fit_transform(known), encoder.transform(new)
    share = 0.3 if known.shape[1] > 20 else 1.0
    boosted = LGBMRegressor(
        n_estimators=500, learning_rate=0.05, colsample_bytree=share, verbose=-1
    )
    peer = CrossConformalRegressor(boosted, 0.9, cv=5, random_state=seed)
    ends = peer.fit_conformalize(known, data.y_train).predict_interval(new[:1000])[1]
    return float(np.diff(ends[:, :, 0]).mean())


def interval_figures(model: Any, data: Split) -> list[float]:
    """The coverages; and of the 90% intervals that in two thirds, and the mean width."""
    ends = [model.predict_interval(data.X_test, coverage).T for coverage in COVERAGES]
    inside = [(low <= data.y_test) & (data.y_test <= high) for low, high in ends]
    widths = ends[1][1] - ends[1][0]
    narrow, _, wide = np.array_split(inside[1][np.argsort(widths)], 3)
    return [*np.mean(inside, axis=1), narrow.mean(), wide.mean(), widths.mean()]


def intervals(datasets: Datasets) -> Iterator[bool]:
    print("\n| Intervals | 80% | 90% | 95% | Narrowest | Widest | Width | Split | MAPIE |")
    table = []
    for name, measure, X, y in regression_sets(datasets):
        rows = []
        for seed in SEEDS:
            data, model = (
                random_split(X, y, seed),
                csim.LandmarkRegressor(measure, random_state=seed),
            )
            own = interval_figures(model.fit(data.X_train, data.y_train), data)
            rows.append([*own, _split_conformal_width(model, data, seed), _mapie_width(data, seed)])
        table.append(np.mean(rows, axis=0))
        print(f"| {name} |", " | ".join(f"{each:.4g}" for each in table[-1]), "|", flush=True)
    found = np.array(table)
    yield verdict("coverage within 1.5 points", np.abs(found[:, :3] - COVERAGES).max() <= 0.015)
    yield verdict("thirds within 5 points", np.abs(found[:, 3:5] - 0.9).max() <= 0.05)
    yield verdict("narrower than split conformal", (found[:, 5] < found[:, 6]).all())
    yield verdict("narrower than MAPIE on three", (found[:, 5] < found[:, 7]).sum() >= 3)


def sets(datasets: Datasets) -> Iterator[bool]:
    print("\n| Sets | 80% | 90% | 95% | Classes in a 95% set |")
    cases = {
        "letters": ("auto", *datasets.pooled("letters")),
        "adult": ("auto", *datasets.records("adult")),
        "scop40": ("alignment", *known_proteins(datasets)[:2]),
    }
    for name, (measure, X, y) in cases.items():
        rows = []
        for seed in SEEDS:
            data = random_split(X, y, seed)
            model = csim.LandmarkClassifier(measure, random_state=seed).fit(*data[:2])
            found = [model.predict_set(data.X_test, coverage) for coverage in COVERAGES]
            is_true = data.y_test[:, None] == model.classes_
            rows.append([*(each[is_true].mean() for each in found), found[-1].sum(axis=1).mean()])
        means = np.mean(rows, axis=0)
        print(f"| {name} |", " | ".join(f"{each:.3f}" for each in means), "|", end="")
        yield verdict("within 1.5 points", np.abs(means[:3] - COVERAGES).max() <= 0.015)


def _auc(ordinary: np.ndarray, others: np.ndarray) -> float:
    is_other = np.arange(len(ordinary) + len(others)) >= len(ordinary)
    return float(roc_auc_score(is_other, np.r_[ordinary, others]))


def novelty(datasets: Datasets) -> Iterator[bool]:
    print("\n| Novelty | AUC | Peer's AUC | Ordinary samples above .95 |")
    X, y, rest = known_proteins(datasets)
    rows = []
    for seed in SEEDS:
        data = random_split(X, y, seed)
        new = data.X_test, np.random.default_rng(seed).choice(rest, 2000, replace=False)
        model = csim.LandmarkClassifier("alignment", random_state=seed).fit(*data[:2])
        own = [*map(model.novelty, new)]
        hits = [-csim.pairwise(each, data.X_train, "alignment").max(axis=1) for each in new]
        rows.append([_auc(*own), _auc(*hits), np.mean(own[0] > 0.95)])
    ours, theirs, share = np.mean(rows, axis=0)
    print(f"| SCOP40, against the best hit | {ours:.3f} | {theirs:.3f} | {share:.3f} |", end="")
    yield verdict(".93, and the best hit's", ours >= max(0.93, theirs))
    (X, y), rows = datasets.pooled("pendigits"), []
    for seed in SEEDS:
        is_unseen = np.isin(y, np.random.default_rng(seed).choice(10, 3, replace=False))
        data = random_split(X[~is_unseen], y[~is_unseen], seed)
        new, model = (data.X_test, X[is_unseen]), csim.LandmarkClassifier(random_state=seed)
        own = [*map(model.fit(*data[:2]).novelty, new)]
        peer = LocalOutlierFactor(novelty=True).fit(data.X_train)
        rows.append(
            [_auc(*own), _auc(*(-peer.score_samples(x) for x in new)), np.mean(own[0] > 0.95)]
        )
    ours, theirs, share = np.mean(rows, axis=0)
    print(f"| Pen-digits, against LOF | {ours:.3f} | {theirs:.3f} | {share:.3f} |", end="")
    yield verdict("at least LOF's", ours >= theirs)


SUITES = (intervals, sets, novelty)
