"""The models with nothing set, on raw features, beside strong peers."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn import datasets as bundled
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import csim
from benchmarks.data import Datasets, Split
from benchmarks.published import ABSOLUTE_ERRORS, SQUARED_ERRORS, error, raw
from benchmarks.race import judge, timed

SEEDS = range(3)
# The mean accuracy that a NumPy trial with all samples as landmarks reached on the four matrices.
_MATRIX_TARGET = 0.9368


def verdict(claim: str, met: Any) -> bool:
    print(f"  {judge(bool(met), claim)}")
    return bool(met)


def accuracy(model: Any, data: Split) -> tuple[float, float]:
    return timed(lambda: model.fit(data.X_train, data.y_train).score(data.X_test, data.y_test))


def split_of(X: Any, y: np.ndarray, seed: int, test_size: float = 0.3) -> Split:
    parts = train_test_split(X, y, test_size=test_size, stratify=y, random_state=seed)
    return Split(parts[0], parts[2], parts[1], parts[3])


def default_regression(datasets: Datasets) -> Iterator[bool]:
    print("\n| Squared error | csim | Boosting | SVR | csim's seconds |")
    table = {}
    for name in SQUARED_ERRORS:
        rows = []
        for seed in SEEDS:
            data = raw(datasets, name, seed)
            svr = make_pipeline(StandardScaler(), SVR(cache_size=2000))
            peers = (
                HistGradientBoostingRegressor(random_state=seed),
                TransformedTargetRegressor(svr, transformer=StandardScaler()),
            )
            ours, seconds = timed(
                partial(error, csim.LandmarkRegressor(random_state=seed), data, False)
            )
            rows.append([ours, *(error(peer, data, False) for peer in peers), seconds])
        table[name] = np.mean(rows, axis=0)
        print(f"| {name} |", " | ".join(f"{each:.3g}" for each in table[name]), "|")
    ratios = np.array([row[0] / row[1:3].min() for row in table.values()])
    yield verdict("within 5% of the better peer on each", (ratios <= 1.05).all())
    yield verdict("ahead of both on two", (ratios < 1).sum() >= 2)
    yield verdict("PumaDyn at most .0015", table["pumadyn32"][0] <= 0.0015)


def default_ordinal(datasets: Datasets) -> Iterator[bool]:
    print("\n| Absolute error | csim | Best published | csim's seconds |")
    for name, published in ABSOLUTE_ERRORS.items():
        runs = [
            timed(
                partial(
                    error,
                    csim.LandmarkOrdinalRegressor(random_state=s),
                    raw(datasets, name, s),
                    True,
                )
            )
            for s in SEEDS
        ]
        ours, seconds = np.mean(runs, axis=0)
        print(f"| {name} | {ours:.3f} | {min(published)} | {seconds:.1f} |", end="")
        yield verdict("ahead", ours < min(published))


def default_classification(datasets: Datasets) -> Iterator[bool]:
    print("\n| Accuracy | csim | seconds | SVC | seconds |")
    table = {}
    for name in ("letters", "magic", "pendigits", "optdigits", "segment", "mfeat_pixel", "cod_rna"):
        arrays = datasets.arrays(name)
        if "X" in arrays:
            splits = [split_of(arrays["X"].astype(float), arrays["y"], seed) for seed in SEEDS]
        else:
            X_train, y_train, X_test, y_test = map(arrays.__getitem__, Split._fields)
            splits = [Split(X_train.astype(float), y_train, X_test.astype(float), y_test)]
        svc = make_pipeline(StandardScaler(), SVC(C=10, cache_size=2000))
        theirs = np.mean([accuracy(svc, data) for data in splits], axis=0)
        ours = np.mean(
            [
                accuracy(csim.LandmarkClassifier(random_state=s), splits[s % len(splits)])
                for s in SEEDS
            ],
            axis=0,
        )
        table[name] = [*ours, *theirs]
        print(f"| {name} | {ours[0]:.4f} | {ours[1]:.1f} | {theirs[0]:.4f} | {theirs[1]:.1f} |")
    leads = np.array([row[0] - row[2] for row in table.values()])
    yield verdict(f"ahead on average, by {leads.mean():+.4f}", leads.mean() > 0)
    yield verdict("nowhere a point behind", leads.min() >= -0.01)
    speedup = table["cod_rna"][3] / table["cod_rna"][1]
    yield verdict(f"20x faster on Cod-RNA, at {speedup:.1f}x", speedup >= 20)


def default_matrices(datasets: Datasets) -> Iterator[bool]:
    print("\n| Accuracy, 20 splits | csim | 1-NN | SVC, C tuned |")
    table = []
    for name in ("aural_sonar", "protein", "voting", "woodyplants50"):
        arrays = datasets.arrays(name)
        measure = csim.Precomputed("similarity" if "S" in arrays else "distance")
        values, y = arrays.get("S", arrays.get("D")).astype(float), arrays["y"]
        kernel = values if "S" in arrays else np.exp(-values / values.mean())
        rows = []
        for seed in range(20):
            train, _, test, _ = split_of(np.arange(len(y)), y, seed, 0.2)
            svc = GridSearchCV(SVC(kernel="precomputed"), {"C": [0.01, 0.1, 1, 10, 100]})
            contenders = (
                (csim.LandmarkClassifier(measure, random_state=seed), values),
                (csim.NeighborsClassifier(measure), values),
                (svc, kernel),
            )
            rows.append(
                [
                    model.fit(K[np.ix_(train, train)], y[train]).score(
                        K[np.ix_(test, train)], y[test]
                    )
                    for model, K in contenders
                ]
            )
        table.append(np.mean(rows, axis=0))
        print(f"| {name} |", " | ".join(f"{each:.3f}" for each in table[-1]), "|")
    ours, peers = np.array(table)[:, 0], np.array(table)[:, 1:].max(axis=1)
    yield verdict(
        f"a mean of {_MATRIX_TARGET}, at {ours.mean():.4f}", ours.mean() >= _MATRIX_TARGET
    )
    yield verdict("nowhere a point behind", (ours >= peers - 0.01).all())


def default_proteins(datasets: Datasets) -> Iterator[bool]:
    arrays = datasets.arrays("scop40")
    _, families, sizes = np.unique(arrays["y"], return_inverse=True, return_counts=True)
    print("\n| SCOP40 accuracy | csim | seconds | Nearest neighbour |")
    for fewest, target in ((80, 0.92), (30, 0.794)):
        kept = sizes[families] >= fewest
        data = split_of(arrays["X"][kept], arrays["y"][kept], 0)
        cases = {f"{np.sum(sizes >= fewest)} superfamilies": (csim.Alignment(), data, target)}
        if fewest == 80:
            known, new = (csim.pairwise(X, data.X_train, "alignment") for X in data[::2])
            least = np.quantile(known, 1 - 0.016)
            known, new = (csr_array(each * (each > least)) for each in (known, new))
            hits = data._replace(X_train=known, X_test=new)
            cases["the same, top 1.6% of the scores"] = (csim.Precomputed("similarity"), hits, None)
        for title, (measure, split, aim) in cases.items():
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*rows have no hit")
                ours, seconds = accuracy(csim.LandmarkClassifier(measure, random_state=0), split)
                nearest = accuracy(csim.NeighborsClassifier(measure), split)[0]
            print(f"| {title} | {ours:.3f} | {seconds:.1f} | {nearest:.3f} |", end="")
            yield verdict(f"{aim or nearest:.3f}", ours >= (aim or nearest))


def default_search_time(datasets: Datasets) -> Iterator[bool]:
    sets = {
        **{
            name: getattr(bundled, f"load_{name}")(return_X_y=True)
            for name in ("iris", "wine", "breast_cancer", "digits")
        },
        "two far blobs": bundled.make_blobs(2000, 5, centers=2, random_state=0),
        "ten blobs": bundled.make_blobs(2000, 5, centers=10, random_state=0),
        "moons": bundled.make_moons(2000, noise=0.15, random_state=0),
        "noisy": bundled.make_classification(2000, random_state=0),
    }
    for name in ("segment", "mfeat_pixel", "pendigits", "cod_rna"):
        X, y = (datasets.arrays(name).get(k, datasets.arrays(name).get(f"{k}_train")) for k in "Xy")
        rows = np.random.default_rng(0).permutation(len(y))[:2000]
        sets[name] = X[rows].astype(float), y[rows]
    print("\n| Seconds to fit | Rows | csim | 3 x 3 grid of SVC | Ratio |")
    ratios = []
    for name, (X, y) in sets.items():
        grid = {"C": [1, 10, 100], "gamma": np.array([0.3, 1, 3]) / X.shape[1]}
        models = (
            csim.LandmarkClassifier(random_state=0),
            make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid)),
        )
        ours, theirs = (
            min(timed(partial(model.fit, X, y))[1] for _ in range(2)) for model in models
        )
        ratios.append(ours / theirs)
        print(f"| {name} | {len(y)} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.1f} |")
    yield verdict("at most 3", max(ratios) <= 3)


SUITES = (
    default_regression,
    default_ordinal,
    default_classification,
    default_matrices,
    default_proteins,
    default_search_time,
)
