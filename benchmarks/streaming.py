"""Fits whose similarities are far larger than `max_memory`, each in a process of its own."""

import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import csim
from benchmarks.data import Datasets
from benchmarks.race import judge, peak_bytes

_MAX_MEMORY = 500e6
_ALLOWANCE = 500e6
_PIECE = 100_000


def labels_of(X: np.ndarray) -> np.ndarray:
    return np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] > 0


def write_rows(path: Path, n_rows: int) -> None:
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for _ in range(n_rows // _PIECE):
            file.write(random.standard_normal((_PIECE, 32), np.float32).data)


def fit_and_predict(path: Path, max_memory: float | None) -> tuple[float, float, float]:
    """The seconds, the peak of resident bytes, and the accuracy on new rows."""
    X = np.memmap(path, np.float32, "r").reshape(-1, 32)
    y, start = labels_of(X), time.perf_counter()
    model = csim.LandmarkClassifier(n_landmarks=1000, max_memory=max_memory, random_state=0)
    model.fit(X, y).predict(X)
    seconds = time.perf_counter() - start
    new = np.random.default_rng(1).standard_normal((_PIECE, 32), np.float32)
    peak = peak_bytes()
    return seconds, peak, model.score(new, labels_of(new))


def streaming(_datasets: Datasets) -> Iterator[bool]:
    print("\nFit and predict, 32 float32 features in a memory map, 1000 landmarks")
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for n_rows, cap in ((500_000, None), (500_000, _MAX_MEMORY), (5_000_000, _MAX_MEMORY)):
            write_rows(path := Path(folder, "X"), n_rows)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds, peak, accuracy = pool.submit(fit_and_predict, path, cap).result()
            line = (
                f"  {n_rows:9} rows, max_memory={cap}: {seconds:.1f} s, peak {peak / 1e6:.0f} MB, "
            )
            print(f"{line}accuracy {accuracy:.4f}")
            times.append(seconds)
            if cap is not None:
                limit = path.stat().st_size + cap + _ALLOWANCE
                print(f"    {judge(peak < limit, f'{limit / 1e6:.0f} MB')}")
                yield peak < limit
    ratio = times[1] / times[0]
    print(f"  Streaming takes {ratio:.1f} times as long as memory  {judge(ratio <= 2, '2')}")
    yield ratio <= 2
    ratio = times[2] / times[1]
    print(f"  Ten times the rows take {ratio:.1f} times as long  {judge(ratio <= 12, '12')}")
    yield ratio <= 12


SUITES = (streaming,)
