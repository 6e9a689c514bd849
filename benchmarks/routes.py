"""The fits in which every sample is a landmark: the closed form, and cells."""

import multiprocessing
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from timeit import timeit

import numpy as np
from sklearn.model_selection import train_test_split

import csim
from benchmarks.data import Datasets, Split
from benchmarks.defaults import verdict
from benchmarks.race import TRADEOFFS, peak_bytes, timed

# LightGBM predicts this share of the test rows, since all would take minutes.
_PEER_SHARE = 10


def _covertype(datasets: Datasets, step: int = 1) -> Split:
    arrays = datasets.arrays("covertype")
    parts = train_test_split(arrays["X"], arrays["y"], test_size=0.2, random_state=0)
    return Split(parts[0][::step], parts[2][::step], parts[1], parts[3])


def _fit_and_predict(datasets: Datasets, step: int) -> dict[str, float]:
    data, model = _covertype(datasets, step), csim.LandmarkClassifier(random_state=0)
    fit = timed(partial(model.fit, data.X_train, data.y_train))[1]
    peak = peak_bytes() / 1e9
    accuracy, predict = timed(partial(model.score, data.X_test, data.y_test))
    rows = [timeit(partial(model.predict, row[None]), number=1) for row in data.X_test[:1000]]
    found = {"accuracy": accuracy, "fit": fit, "predict": predict, "GB": peak}
    return found | {"cells": model.n_cells_, "row, ms": 1e3 * float(np.median(rows))}


def covertype(datasets: Datasets) -> Iterator[bool]:
    import lightgbm

    data, runs = _covertype(datasets), []
    for step in (10, 1):  # Each in its own process, for its peak of memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            runs.append(pool.submit(_fit_and_predict, datasets, step).result())
        print(f"\nCovertype, 1/{step} of the rows:", {k: round(v, 4) for k, v in runs[-1].items()})
    tenth, ours = runs
    peer = lightgbm.LGBMClassifier(num_leaves=768, n_estimators=300, reg_lambda=1, verbose=-1)
    fit = timed(partial(peer.fit, data.X_train, data.y_train))[1]
    some = slice(None, None, _PEER_SHARE)
    accuracy, predict = timed(partial(peer.score, data.X_test[some], data.y_test[some]))
    predict *= _PEER_SHARE
    print(f"LightGBM: {accuracy:.4f} on a tenth; {fit:.1f} s to fit, {predict:.1f} s to predict")
    tools = {"csim": (1 - ours["accuracy"], ours["fit"]), "LightGBM": (1 - accuracy, fit)}
    TRADEOFFS["Covertype", "error rate"] = tools
    yield verdict("an accuracy of .972", ours["accuracy"] >= 0.972)
    yield verdict(f"a fit 2x faster, at {fit / ours['fit']:.1f}x", fit >= 2 * ours["fit"])
    yield verdict("in 3 GB", ours["GB"] <= 3)
    speedup = predict / ours["predict"]
    yield verdict(f"predictions 5x faster, at {speedup:.0f}x", speedup >= 5)
    yield verdict("a row in 1 ms", ours["row, ms"] <= 1)
    growth = 10 * np.log(len(data.y_train)) / np.log(len(data.y_train) / 10)
    yield verdict("growth within n log n", all(ours[k] <= growth * tenth[k] for k in ("fit", "GB")))


def covertype_on_dask(datasets: Datasets) -> Iterator[bool]:
    import dask.array as da
    from distributed import Client, LocalCluster

    data, model = _covertype(datasets), csim.LandmarkClassifier(random_state=0)
    local = model.fit(data.X_train, data.y_train).score(data.X_test, data.y_test)
    warnings.filterwarnings("ignore", "Sending large graph")
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        X, y = da.from_array(data.X_train, (50_000, -1)), da.from_array(data.y_train, 50_000)
        seconds = timed(partial(csim.dask.fit, model, X.persist(), y.persist()))[1]
    found = model.score(data.X_test, data.y_test)
    print(f"\nCovertype on two workers: {found:.4f} in {seconds:.0f} s; locally {local:.4f}")
    yield verdict("within .002", abs(found - local) <= 0.002)


def large_cells(datasets: Datasets) -> Iterator[bool]:
    for name, target in (("letters", 0.975), ("mnist", 0.983)):
        data = Split(*map(datasets.arrays(name).__getitem__, Split._fields))
        for n_cells in (1, "auto"):
            model = csim.LandmarkClassifier(n_cells=n_cells, random_state=0)
            fit = timed(partial(model.fit, data.X_train, data.y_train))[1]
            found, predict = timed(partial(model.score, data.X_test, data.y_test))
            print(f"\n{name}, {model.n_cells_} cells: {found:.4f}; {fit:.1f} s and {predict:.2f} s")
        yield verdict(f"{target}", found >= target)


SUITES = (covertype, covertype_on_dask, large_cells)
