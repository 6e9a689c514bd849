"""The classifiers of Kar & Jain (2011) against one another, with random and diverse landmarks."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedShuffleSplit, train_test_split
from sklearn.preprocessing import StandardScaler

import csim
from benchmarks.data import Datasets, Split

MATRICES = ("aural_sonar", "protein", "voting", "woodyplants50")
TABLES = ("letters", "magic", "pendigits", "optdigits", "segment", "mfeat_pixel", "cod_rna")
COUNTS = (30, 100, 300)
RULES = ("random", "dselect")
METHODS = ("Balcan–Blum", "DBoost", "FTUNE", "FTUNE per class")
MOST_ROWS = 2000
PLOT = Path("build/accuracy_by_landmarks.png")


def prepared(arrays: dict[str, np.ndarray], seed: int) -> tuple[Any, Split]:
    """The measure, and a 70/30 split of at most MOST_ROWS samples."""
    y = arrays["y" if "y" in arrays else "y_train"]
    rows = np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS]
    train, test = train_test_split(rows, test_size=0.3, stratify=y[rows], random_state=seed)
    for key, kind in (("S", "similarity"), ("D", "distance")):
        if key in arrays:
            values = arrays[key][:, train].astype(np.float32)
            return csim.Precomputed(kind), Split(values[train], y[train], values[test], y[test])
    X = arrays["X" if "X" in arrays else "X_train"].astype(np.float32)
    X = StandardScaler().fit(X[train]).transform(X)
    return csim.Gaussian(), Split(X[train], y[train], X[test], y[test])


def accuracies(measure: Any, data: Split, count: int, rule: str, seed: int) -> list[float]:
    shared = {"similarity": measure, "n_landmarks": count, "landmarks": rule, "random_state": seed}
    cv = StratifiedShuffleSplit(1, test_size=0.25, random_state=seed)
    ftune = partial(csim.PairClassifier, n_pairs=count, cv=cv, **shared)
    models = (
        csim.LandmarkClassifier(transfer="identity", cv=cv, **shared),
        csim.DBoostClassifier(n_pairs=count, **shared),
        ftune(),
        ftune(per_class=True),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [m.fit(data.X_train, data.y_train).score(data.X_test, data.y_test) for m in models]


def plot(results: dict[str, np.ndarray]) -> None:
    figure = Figure((12, 7.5), layout="constrained")
    *panels, spare = figure.subplots(3, 4).ravel()
    for panel, (name, scores) in zip(panels, results.items(), strict=True):
        for (r, m), label in zip(np.ndindex(2, 4), labels(), strict=True):
            panel.semilogx(
                COUNTS, scores.mean(axis=0)[:, r, m], f"C{m}o{('-', '--')[r]}", label=label, ms=3
            )
        panel.set(title=name, xlabel="landmarks", ylabel="accuracy")
        panel.set_xticks(COUNTS, map(str, COUNTS))
        panel.minorticks_off()
    spare.axis("off")
    spare.legend(*panels[0].get_legend_handles_labels(), loc="center")
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=80)


def labels() -> list[str]:
    return [method + suffix for suffix in ("", ", DSELECT") for method in METHODS]


def pair_methods(datasets: Datasets) -> Iterator[bool]:
    # (seed, count, rule, method) for each set.
    results = {}
    for name in MATRICES + TABLES:
        arrays = datasets.arrays(name)
        splits = [prepared(arrays, seed) for seed in range(10 if name in MATRICES[:3] else 3)]
        results[name] = np.array([
            [[accuracies(*split, count, rule, seed) for rule in RULES] for count in COUNTS]
            for seed, split in enumerate(splits)
        ])  # fmt: skip
    for position in (0, -1):
        print(f"\n| {COUNTS[position]} landmarks | {' | '.join(labels())} |")
        percents = [100 * scores[:, position].reshape(-1, 8) for scores in results.values()]
        for name, each in zip(results, percents, strict=True):
            print(
                f"| {name} |",
                *(f"{a:.1f} ± {b:.1f} |" for a, b in zip(each.mean(0), each.std(0), strict=True)),
            )
        print("| mean |", *(f"{a:.1f} |" for a in np.mean([each.mean(0) for each in percents], 0)))
    plot(results)
    print(f"  The plot is in {PLOT}.")
    yield True


SUITES = (pair_methods,)
