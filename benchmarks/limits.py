"""Each kernel as a share of the machine's peak arithmetic or memory rate, whichever binds it.

Only the steps that no method could spare are counted: for each feature of each pair one
multiply-add, or for Manhattan a minimum and an addition; and one pass over the input and the
output. All else counts against the kernel.
"""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np

import csim
from benchmarks.data import Datasets
from benchmarks.measures import rows
from benchmarks.race import best_times, judge, on_one_thread

CORES = joblib.cpu_count()
_SHARE, _SCALING = 0.75, 0.925
_ROUNDS = 10**7
_BYTES_EACH = 2**28


class Machine:
    """Each method works on all cores, and gives how much it did, in float32 lanes or bytes."""

    def __init__(self, folder: str) -> None:
        library = Path(folder, "peak.so")
        # The probe is built where it runs and never shipped, so it may name this CPU.
        # Tuned for some CPUs, GCC would split the fused steps.
        flags = ["-O3", "-march=native", "-mtune=generic", "-ffp-contract=fast", "-shared", "-fPIC"]
        source = Path(__file__).with_name("peak.cpp")
        subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", library], check=True)
        self._library = ctypes.CDLL(str(library))
        self._memory = [np.ones(_BYTES_EACH + 64, np.uint8) for _ in range(CORES)]

    def compute(self, step: str, cores: int = CORES) -> int:
        return self._on_each(step, [(_ROUNDS,)] * cores)

    def move(self, way: str) -> int:
        starts = [-(-each.ctypes.data // 64) * 64 for each in self._memory]
        return self._on_each(way, [(start, _BYTES_EACH) for start in starts])

    def _on_each(self, name: str, arguments: list[tuple[int, ...]]) -> int:
        function = getattr(self._library, name)
        function.restype = ctypes.c_int64
        with ThreadPoolExecutor(len(arguments)) as pool:
            return sum(pool.map(lambda own: function(*map(ctypes.c_int64, own)), arguments))


@dataclass(frozen=True)
class Kernel:
    name: str
    measure: Any
    X: np.ndarray
    landmarks: np.ndarray
    # Inner products for each pair.
    products: int = 1
    # Otherwise a model's prediction uses up the values, and its work counts against the kernel too.
    is_stored: bool = True

    @property
    def step(self) -> str:
        return "compare_and_add" if self.name == "Manhattan" else "multiply_and_add"


def report(machine: Machine, kernel: Kernel) -> bool:
    X, landmarks = kernel.X, kernel.landmarks
    out = np.ones((len(X), len(landmarks) if kernel.is_stored else 1), X.dtype)
    ours = partial(csim.pairwise, X, landmarks, kernel.measure, out=out)
    if not kernel.is_stored:
        model = csim.LandmarkRegressor(
            kernel.measure, landmarks=landmarks, transfer="identity", alpha=1
        )
        ours = partial(model.fit(X[:1000], X[:1000, 0]).predict, X)
    probes = [
        partial(machine.compute, kernel.step),
        partial(machine.move, "read_memory"),
        partial(machine.move, "write_memory"),
    ]
    # The machine's own speed drifts, so it is measured in turns with each kernel.
    *peaks, alone, seconds, one_thread = best_times(
        [
            *probes,
            partial(machine.compute, kernel.step, 1),
            ours,
            on_one_thread(ours),
        ]
    )
    steps, reads, writes = (probe() / peak for probe, peak in zip(probes, peaks, strict=True))
    limits = {
        "arithmetic": kernel.products * X.nbytes / 4 * len(landmarks) / steps,
        "memory": X.nbytes / reads + out.nbytes / writes,
    }
    binding = max(limits, key=limits.__getitem__)
    share, scaling = limits[binding] / seconds, one_thread / seconds
    print(
        f"| {kernel.name}, {len(X)} x {len(landmarks)}, {X[0].size} dimensions, {X.dtype}"
        f"{'' if kernel.is_stored else ', predicted'} "
        f"| {1e3 * seconds:.1f} | {binding} | {share:.0%} {judge(share >= _SHARE, '75%')} "
        f"| {scaling:.2f} {judge(scaling >= _SCALING * CORES, f'{_SCALING * CORES:.2f}')} "
        f"| {CORES * alone / peaks[0]:.2f} | {steps / 1e9:.0f} | {reads / 1e9:.0f}, "
        f"{writes / 1e9:.0f} |"
    )
    return share >= _SHARE and scaling >= _SCALING * CORES


def kernels() -> Iterator[Kernel]:
    for count, width in ((200_000, 8), (60_000, 64), (12_000, 784)):
        yield Kernel("Gaussian", csim.Gaussian(1 / width), *rows(count, width))
    for dtype in (np.float32, np.float64):
        yield Kernel("Linear", "linear", *rows(60_000, 64, dtype))
        yield Kernel("Euclidean", "euclidean", *rows(60_000, 64, dtype))
        yield Kernel("Manhattan", "manhattan", *rows(60_000, 64, dtype))
    yield Kernel("Manhattan", "manhattan", *rows(12_000, 784))
    others = {name: name.lower() for name in ("Linear", "Euclidean", "Manhattan")}
    for name, measure in {"Gaussian": csim.Gaussian(1 / 64), **others}.items():
        yield Kernel(name, measure, *rows(60_000, 64), is_stored=False)


def limits(datasets: Datasets) -> Iterator[bool]:
    print(
        f"\n| Kernel | ms | Bound by | Share of the limit | {CORES} threads against one "
        "| The same at peak | Peak 10^9 steps/s | Peak GB/s read, written |"
    )
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(folder)
        yield from (report(machine, kernel) for kernel in kernels())
        data = datasets.split("usps")
        images = data.X_test[:1000], data.X_train[:1000]
        yield report(machine, Kernel("Tangent, USPS", "tangent", *images, products=64))


SUITES = (limits,)
