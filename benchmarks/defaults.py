"""The models with nothing set, on raw features, beside strong peers."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import csim
from benchmarks import published
from benchmarks.data import Datasets, Split
from benchmarks.published import ABSOLUTE_ERRORS, SQUARED_ERRORS, error, raw
from benchmarks.race import TRADEOFFS, judge, timed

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


def _regressors(seed: int) -> list[Any]:
    svr = make_pipeline(StandardScaler(), SVR(cache_size=2000))
    scaled = TransformedTargetRegressor(svr, transformer=StandardScaler())
    return [HistGradientBoostingRegressor(random_state=seed), scaled]


def default_regression(datasets: Datasets) -> Iterator[bool]:
    print("\n| Squared error | csim | Boosting | SVR | csim's seconds |")
    table = {}
    for name in SQUARED_ERRORS:
        rows = []
        for seed in published.SEEDS:
            data, peers = raw(datasets, name, seed), _regressors(seed)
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
    print("\n| Absolute error | csim | Seconds | Boosting | SVR | Boosting, absolute |")
    for name, papers in ABSOLUTE_ERRORS.items():
        runs = []
        for seed in published.SEEDS:
            data, model = (
                raw(datasets, name, seed),
                csim.LandmarkOrdinalRegressor(random_state=seed),
            )
            peer = HistGradientBoostingRegressor(loss="absolute_error", random_state=seed)
            theirs = [error(each, data, True) for each in (*_regressors(seed), peer)]
            runs.append([*timed(partial(error, model, data, True)), *theirs])
        means = np.mean(runs, axis=0)
        print(f"| {name} |", " | ".join(f"{each:.3f}" for each in means), "|", end="")
        yield verdict("ahead of the published", means[0] < min(papers))


def _svc_grid(width: int) -> GridSearchCV:
    grid = {"C": [1, 10, 100], "gamma": np.array([0.3, 1, 3]) / width}
    return GridSearchCV(SVC(cache_size=2000), grid, n_jobs=-1, refit=False)


def _tuned_svc(data: Split) -> tuple[float, float]:
    """Return the accuracy, and the seconds of the search and the last fit."""
    scaler, count = StandardScaler().fit(data.X_train), len(data.y_train)
    X, y = scaler.transform(data.X_train), data.y_train
    rows = np.random.default_rng(0).permutation(count)[: count if count <= 16_000 else 10_000]
    search, searching = timed(partial(_svc_grid(X.shape[1]).fit, X[rows], y[rows]))
    model, fitting = timed(partial(SVC(cache_size=2000, **search.best_params_).fit, X, y))
    return model.score(scaler.transform(data.X_test), data.y_test), searching + fitting


def default_classification(datasets: Datasets) -> Iterator[bool]:
    print("\n| Accuracy | Rows | csim | seconds | SVC, tuned | seconds |")
    table = []
    for name in ("letters", "magic", "pendigits", "optdigits", "segment", "mfeat_pixel", "cod_rna"):
        arrays = datasets.arrays(name)
        if "X" in arrays:
            splits = [split_of(arrays["X"].astype(float), arrays["y"], seed) for seed in SEEDS]
        else:
            X_train, y_train, X_test, y_test = map(arrays.__getitem__, Split._fields)
            splits = [Split(X_train.astype(float), y_train, X_test.astype(float), y_test)]
        runs = []
        for seed in SEEDS:
            data, model = splits[seed % len(splits)], csim.LandmarkClassifier(random_state=seed)
            seconds = timed(partial(model.fit, *data[:2]))[1]
            runs.append([model.score(*data[2:]), seconds])
        row = (
            len(data.y_train),
            *np.mean(runs, axis=0),
            *np.mean([*map(_tuned_svc, splits)], axis=0),
        )
        print("| {} | {} | {:.4f} | {:.1f} | {:.4f} | {:.1f} |".format(name, *row), flush=True)
        table.append(row)
    rows, ours, fast, theirs, slow = np.transpose(table)
    tools = {"csim": (1 - ours.mean(), fast.sum()), "SVC, tuned": (1 - theirs.mean(), slow.sum())}
    TRADEOFFS["Seven numeric tables", "error rate"] = tools
    yield verdict(
        f"ahead on average, by {np.mean(ours - theirs):+.4f}", ours.mean() > theirs.mean()
    )
    yield verdict("nowhere .003 behind", (ours >= theirs - 0.003).all())
    yield verdict("never slower", (fast <= slow).all())
    yield verdict("10x faster from 3000 rows on", (10 * fast <= slow)[rows >= 3000].all())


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
    print("\n| SCOP40 accuracy | csim | seconds | Nearest neighbour | seconds |")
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
                nearest, quick = accuracy(csim.NeighborsClassifier(measure), split)
            print(f"| {title} | {ours:.3f} | {seconds:.1f} | {nearest:.3f} | {quick:.1f} |", end="")
            tools = {"csim": (1 - ours, seconds), "best alignment": (1 - nearest, quick)}
            TRADEOFFS.setdefault(("Proteins: SCOP40", "error rate"), tools)
            yield verdict(f"{aim or nearest:.3f}", ours >= (aim or nearest))


SUITES = (
    default_regression,
    default_ordinal,
    default_classification,
    default_matrices,
    default_proteins,
)
