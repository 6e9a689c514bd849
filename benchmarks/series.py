"""Time series: the elastic kernels and `TimeSeries()`, against aeon and the published figures.

aeon runs in an environment of its own, whose Python is named by CSIM_AEON_PYTHON.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import csim
from benchmarks.data import Datasets, MissingData, Split
from benchmarks.race import TRADEOFFS, best_times, judge, same_values, timed

_THREADS = 2
_SEEDS = (0, 1, 2)
# The published accuracies of MiniROCKET and HIVE-COTE 2 on the standard splits.
_UNIVARIATE = {
    "Adiac": (0.8159, 0.8056),
    "ArrowHead": (0.8629, 0.8686),
    "Beef": (0.8333, 0.8333),
    "CBF": (0.9989, 1.0000),
    "CricketX": (0.8205, 0.8282),
    "DistalPhalanxOutlineCorrect": (0.7899, 0.7754),
    "ECG200": (0.9100, 0.8600),
    "ECG5000": (0.9451, 0.9469),
    "FacesUCR": (0.9605, 0.9654),
    "FiftyWords": (0.8374, 0.8330),
    "Fish": (0.9771, 0.9943),
    "Lightning7": (0.7945, 0.8082),
    "MedicalImages": (0.7908, 0.8066),
    "MoteStrain": (0.9265, 0.9688),
}
# Those of ROCKET and HIVE-COTE 2.
_MULTICHANNEL = {
    "Epilepsy": (0.9928, 1.0000),
    "Libras": (0.9000, 0.9333),
    "RacketSports": (0.8947, 0.9079),
}


def _aeon(name: str, inputs: list[dict[str, Any]], **options: Any) -> tuple[list[Any], np.ndarray]:
    """Return the result and the seconds for each input."""
    python = os.environ.get("CSIM_AEON_PYTHON", ".venv-aeon/bin/python")
    if not Path(python).exists():
        raise MissingData(f"it needs an environment with aeon and torch, and {python} is missing.")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npz") for number in range(len(inputs) + 1)]
        for path, arrays in zip(paths, inputs, strict=False):
            np.savez(path, **arrays)
        script = Path(__file__).with_name("series_aeon.py")
        # -P, or this folder's modules could stand in for installed ones.
        subprocess.run([python, "-P", script, name, json.dumps(options), *paths], check=True)
        with np.load(paths[-1]) as output:
            return [output[f"arr_{number}"] for number in range(len(inputs))], output["seconds"]


def _classifier(seed: int) -> csim.LandmarkClassifier:
    measure = csim.TimeSeries(random_state=seed)
    return csim.LandmarkClassifier(measure, random_state=seed, n_jobs=_THREADS)


def elastic(datasets: Datasets) -> Iterator[bool]:
    data = datasets.split("series/FiftyWords")
    X, Y = data.X_test[:64], data.X_train[:128]
    # Each with aeon's function and keywords, the power that aeon leaves, and its time over DTW's.
    cases = [
        (csim.DTW(), "dtw", {}, 2, None),
        (csim.DTW(derivative=True), "ddtw", {}, 2, None),
        (csim.ADTW(0.1), "adtw", {"warp_penalty": 0.1}, 2, 1.3),
        (csim.MSM(), "msm", {"c": 1.0}, 1, 2.5),
    ]
    dtypes = (np.float32, np.float64)
    inputs = [{"X": X.astype(dtype), "Y": Y.astype(dtype)} for dtype in dtypes]
    peers = [_aeon(f"{case[1]}_pairwise_distance", inputs, **case[2]) for case in cases]
    for dtype, tolerance in zip(dtypes, (1e-5, 1e-12), strict=True):
        print(f"\nFiftyWords, 64 x 128 series of 270 steps, {dtype.__name__}; aeon's faster dtype")
        compare = partial(csim.pairwise, X.astype(dtype), Y.astype(dtype), n_jobs=_THREADS)
        seconds = best_times([partial(compare, case[0]) for case in cases])
        for (measure, _, _, power, limit), ours, peer in zip(cases, seconds, peers, strict=True):
            note = same_values(tolerance)(compare(measure) ** power, peer[0][1])
            gain, share = peer[1].min() / ours, ours / seconds[0]
            line = f"  {measure!s:22}{1e3 * ours:7.1f} ms {gain:6.1f}x aeon {share:5.2f} of DTW's"
            if limit:
                line += f"  {judge(gain >= 30, '30x')}, {judge(share <= limit, str(limit))}"
                yield gain >= 30 and share <= limit
            print(f"{line}  {note}")


def _accuracies(
    datasets: Datasets, published: dict[str, tuple[float, float]], peer: str, target: float
) -> Iterator[bool]:
    print(f"\nTimeSeries(), standard splits, three seeds\n  {'':28}  csim {peer:>10}  HIVE-COTE 2")
    rows = []
    for name, figures in published.items():
        data = datasets.split(f"series/{name}")
        runs = [timed(partial(data.fit_and_predict, _classifier(seed))) for seed in _SEEDS]
        accuracy = np.mean([predicted == data.y_test for predicted, _ in runs])
        rows.append((accuracy, *figures, np.mean([seconds for _, seconds in runs])))
        print("  {:28}{:6.4f} {:10.4f} {:12.4f} {:7.2f} s".format(name, *rows[-1]))
    means = np.mean(rows, axis=0)
    verdict = judge(means[0] >= target, str(target))
    print("  {:28}{:6.4f} {:10.4f} {:12.4f} {:7.2f} s  {}".format("mean", *means, verdict))
    yield means[0] >= target


def series_accuracy(datasets: Datasets) -> Iterator[bool]:
    yield from _accuracies(datasets, _UNIVARIATE, "MiniROCKET", 0.88)
    yield from _accuracies(datasets, _MULTICHANNEL, "ROCKET", 0.929)


def series_speed(datasets: Datasets) -> Iterator[bool]:
    sets = [datasets.split(f"series/{name}") for name in _UNIVARIATE]

    def report(name: str, predictions: list[np.ndarray], seconds: float, note: str = "") -> None:
        hits = [
            np.mean(found == data.y_test) for found, data in zip(predictions, sets, strict=True)
        ]
        print(f"  {name:28}{seconds:7.1f} s, accuracy {np.mean(hits):.4f}  {note}")
        tools = TRADEOFFS.setdefault(("14 sets of time series", "error rate"), {})
        tools[name.removesuffix("Classifier")] = 1 - np.mean(hits), seconds

    print(f"\nFit and predict, the 14 sets in total, {_THREADS} threads, after a warm-up")
    sets[0].fit_and_predict(_classifier(0))
    predictions, ours = timed(lambda: [data.fit_and_predict(_classifier(0)) for data in sets])
    report("csim", predictions, ours)
    for name, is_target in (("MultiRocketHydraClassifier", True), ("MiniRocketClassifier", False)):
        predictions, seconds = _aeon(name, [data._asdict() for data in sets], random_state=0)
        gain = seconds.sum() / ours
        report(
            name, predictions, seconds.sum(), f"{gain:.2f}x " + is_target * judge(gain > 1, "1x")
        )
        yield gain > 1 or not is_target


def _chirps(count: int, length: int) -> Split:
    """Three classes of noisy waves whose pitch rises at different rates."""
    random, y = np.random.default_rng(0), np.arange(2 * count) % 3
    time = np.linspace(0, 1, length) + random.uniform(-0.2, 0.2, (2 * count, 1))
    X = np.sin(20 * time + 4 * y[:, None] * time**2) + random.normal(size=time.shape)
    return Split(X[:count].astype(np.float32), y[:count], X[count:].astype(np.float32), y[count:])


def series_growth(_datasets: Datasets) -> Iterator[bool]:
    print("\nFit and predict with TimeSeries(), on ten times the series or the length")
    for sizes in (
        [(100, 200), (1000, 200), (10_000, 200)],
        [(300, 100), (300, 1000), (300, 10_000)],
    ):
        before = None
        for count, length in sizes:
            (seconds,) = best_times(
                [partial(_chirps(count, length).fit_and_predict, _classifier(0))]
            )
            line = f"  {count:6} series of {length:6} steps {seconds:7.2f} s"
            if before:
                line += f" {seconds / before:5.1f}x  {judge(seconds <= 15 * before, '15x')}"
                yield seconds <= 15 * before
            print(line)
            before = seconds


SUITES = (elastic, series_accuracy, series_speed, series_growth)
