"""Molecules, text and sums of measures, beside each field's usual tool."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import csim
from benchmarks.data import Datasets, Split
from benchmarks.defaults import verdict
from benchmarks.race import TRADEOFFS, best_times, timed

_BITS = 2048
_PARTS = [
    ("fingerprint", csim.MinMax(), slice(0, _BITS)),
    ("descriptors", "auto", slice(_BITS, None)),
]
MOLECULE = csim.Combined(_PARTS)


@cache
def molecule_rows(datasets: Datasets, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Morgan counts of radius 2, and then RDKit's descriptors, of the SMILES that RDKit reads."""
    from rdkit import Chem, RDLogger
    from rdkit.Chem import Descriptors, rdFingerprintGenerator

    RDLogger.DisableLog("rdApp.*")
    table = datasets.table(f"molecules/{name}")
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=_BITS)
    read = [Chem.MolFromSmiles(text) for text in table["smiles"]]
    rows = [
        [*morgan.GetCountFingerprintAsNumPy(m), *Descriptors.CalcMolDescriptors(m).values()]
        for m in read
        if m is not None
    ]
    return np.array(rows), table["target"].to_numpy()[[m is not None for m in read]]


def _five_splits(
    X: Any, y: np.ndarray, models: dict[str, Any], metric: Callable[..., float]
) -> dict[str, np.ndarray]:
    """Return a row of (score, seconds to fit and predict) for each split. Models take turns."""

    def outputs(model: Any, data: Split) -> np.ndarray:
        model.fit(data.X_train, data.y_train)
        is_ranking = metric is roc_auc_score
        return model.predict_proba(data.X_test)[:, 1] if is_ranking else model.predict(data.X_test)

    found: dict[str, list[tuple[float, float]]] = {name: [] for name in models}
    for seed in range(5):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
        for name, model in models.items():
            predicted, seconds = timed(
                partial(outputs, model, Split(X_train, y_train, X_test, y_test))
            )
            found[name].append((metric(y_test, predicted), seconds))
    for name, rows in found.items():
        (score, seconds), error = np.mean(rows, axis=0), np.std(rows, axis=0, ddof=1)[0] / 5**0.5
        print(f"  {name:36}{score:.4f} ± {error:.4f} {seconds:6.2f} s")
    return {name: np.array(rows) for name, rows in found.items()}


def molecules(datasets: Datasets) -> Iterator[bool]:
    from lightgbm import LGBMRegressor

    for name, title in (("esol", "ESOL"), ("lipophilicity", "Lipophilicity")):
        print(f"\n{name}, RMSE")
        peer = LGBMRegressor(n_estimators=500, learning_rate=0.05, colsample_bytree=0.3, verbose=-1)
        models = {"csim": csim.LandmarkRegressor(MOLECULE, random_state=0), "LightGBM": peer}
        found = _five_splits(*molecule_rows(datasets, name), models, root_mean_squared_error)
        tools = {tool: tuple(rows.mean(axis=0)) for tool, rows in found.items()}
        TRADEOFFS[f"Molecules: {title}", "RMSE"] = tools
        is_below = found["csim"].mean(axis=0) < found["LightGBM"].mean(axis=0)
        yield from map(verdict, ("a lower error", "sooner"), is_below)
    print("\nbbbp, AUC")
    models = {
        "csim": csim.LandmarkClassifier(MOLECULE, random_state=0),
        "random forest": RandomForestClassifier(500, n_jobs=-1, random_state=0),
    }
    found = _five_splits(*molecule_rows(datasets, "bbbp"), models, roc_auc_score)
    yield verdict(
        "the forest's AUC", found["csim"][:, 0].mean() >= found["random forest"][:, 0].mean()
    )


def parts_alone(datasets: Datasets) -> Iterator[bool]:
    for name in ("esol", "lipophilicity"):
        print(f"\n{name}, RMSE")
        X, y = molecule_rows(datasets, name)
        noise = np.random.default_rng(0).normal(size=(len(X), 20))
        parts = [_PARTS[0], ("descriptors", "auto", slice(_BITS, X.shape[1]))]
        options = {
            "both": parts,
            "with noise": [*parts, ("noise", "auto", slice(X.shape[1], None))],
        }
        options |= {part[0]: [part] for part in parts}
        models = {
            key: csim.LandmarkRegressor(csim.Combined(each), random_state=0)
            for key, each in options.items()
        }
        found = _five_splits(np.c_[X, noise], y, models, root_mean_squared_error)
        best = min((found[part[0]][:, 0] for part in parts), key=np.mean)
        for key, other in (("both", best), ("with noise", found["both"][:, 0])):
            limit = other.mean() + other.std(ddof=1) / 5**0.5
            yield verdict(f"{key}: within a standard error", found[key][:, 0].mean() <= limit)


def spam(datasets: Datasets) -> Iterator[bool]:
    print("\nSMS spam, F1")
    arrays = datasets.arrays("sms_spam")
    units = {"words": {}, "characters": {"analyzer": "char", "ngram_range": (1, 4)}}
    peers = {
        f"LinearSVC(C={C}), {unit}": make_pipeline(
            TfidfVectorizer(sublinear_tf=True, **options), LinearSVC(C=C)
        )
        for unit, options in units.items()
        for C in (1, 10)
    }
    models = {"csim": csim.LandmarkClassifier(random_state=0), **peers}
    found = _five_splits(arrays["X"].tolist(), arrays["y"], models, f1_score)
    score, seconds = found.pop("csim").mean(axis=0)
    best, time_taken = max(tuple(rows.mean(axis=0)) for rows in found.values())
    tools = {"csim": (1 - score, seconds), "LinearSVC on n-grams": (1 - best, time_taken)}
    TRADEOFFS["Text: SMS spam", "1 − F1"] = tools
    yield verdict("the best peer's F1", score >= best)
    yield verdict(f"in 3x its time, at {seconds / time_taken:.1f}x", seconds <= 3 * time_taken)


def sum_of_parts(datasets: Datasets) -> Iterator[bool]:
    X = np.random.default_rng(0).random((20_000, 192), np.float32)
    measures = csim.Gaussian(), csim.Manhattan(), csim.Cosine()
    parts = [(str(k), each, slice(64 * k, 64 * k + 64)) for k, each in enumerate(measures)]
    runs = [partial(csim.pairwise, X[:, at], X[:1000, at], each) for _, each, at in parts]
    *alone, whole = best_times([*runs, partial(csim.pairwise, X, X[:1000], csim.Combined(parts))])
    print(f"\nThree parts, 20000 x 1000: {1e3 * whole:.1f} ms; alone {1e3 * sum(alone):.1f} ms")
    yield verdict("1.1x the sum of their times", whole <= 1.1 * sum(alone))


SUITES = (molecules, parts_alone, spam, sum_of_parts)
