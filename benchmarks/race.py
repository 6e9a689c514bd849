"""Times contenders in turns, checks that they agree, and prints them side by side."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

# Idle OpenMP and BLAS threads spin for a while, which would slow the next contender.
_REST_SECONDS = 0.15
_ROUNDS = 7
# A contender's rounds end early once they have taken this long.
_PATIENCE_SECONDS = 8.0
# How many times faster csim was, by label.
HEADLINES: dict[str, float] = {}
# For each title and name of a score, each tool's score and seconds.
TRADEOFFS: dict[tuple[str, str], dict[str, tuple[float, float]]] = {}


@dataclass(frozen=True)
class Rival:
    name: str
    run: Callable[[], Any]
    # How many times faster csim is meant to be.
    target: float | None = None
    # The share of the whole work that `run` does, for a rival too slow to do it all.
    share: float = 1.0
    # In place of the race's own.
    check: Callable[[Any, Any], str] | None = None
    # Its label in the chart, where the fastest of the rivals with one label counts.
    headline: str | None = None


def race(
    title: str,
    ours: Callable[[], Any],
    rivals: Sequence[Rival],
    check: Callable[[Any, Any], str],
    one_thread: bool = False,
) -> bool:
    """Says whether all targets were met. check(ours, theirs) raises, or describes the agreement.

    With `one_thread`, csim is also timed with OpenMP held to one thread.
    """
    result, first = timed(ours)
    notes, times = [], [[first]]
    for rival in rivals:
        theirs, first = timed(rival.run)
        notes.append((rival.check or check)(result, theirs))
        times.append([first])
        del theirs
    del result
    runs = [ours, *(rival.run for rival in rivals)]
    if one_thread:
        runs.append(on_one_thread(ours))
    seconds = best_times(runs, times + [[]] * one_thread)

    print(f"\n{title}\n  {'csim':32}{1e3 * seconds[0]:10.1f} ms")
    if one_thread:
        print(f"  {'csim, one thread':32}{1e3 * seconds[-1]:10.1f} ms")
    met = True
    for rival, time_taken, note in zip(rivals, seconds[1:], notes, strict=False):
        theirs = time_taken / rival.share
        ratio = theirs / seconds[0]
        verdict = "" if rival.target is None else judge(ratio >= rival.target, f"{rival.target}x")
        if one_thread:
            note = f"{theirs / seconds[-1]:.1f}x on one thread; {note}"
        if rival.headline:
            HEADLINES[rival.headline] = min(ratio, HEADLINES.get(rival.headline, ratio))
        met &= rival.target is None or ratio >= rival.target
        print(f"  {rival.name:32}{1e3 * theirs:10.1f} ms {ratio:7.2f}x  {verdict:20}{note}")
    return met


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    time.sleep(_REST_SECONDS)
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def peak_bytes() -> int:
    """This process's most resident memory. `getrusage` would start from its parent's."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def on_one_thread(work: Callable[[], Any]) -> Callable[[], Any]:
    return ThreadpoolController().wrap(limits=1, user_api="openmp")(work)


def best_times(
    runs: Sequence[Callable[[], Any]], so_far: list[list[float]] | None = None
) -> list[float]:
    """The least seconds that each takes, over rounds in which they take turns."""
    seconds = so_far or [[] for _ in runs]
    for _ in range(_ROUNDS):
        for run, times in zip(runs, seconds, strict=True):
            if sum(times) < _PATIENCE_SECONDS:
                times.append(timed(run)[1])
    return [min(times) for times in seconds]


def judge(met: bool, target: str) -> str:
    return f"{'meets' if met else 'MISSES'} {target}"


def same_values(tolerance: float, of_each: bool = False) -> Callable[[np.ndarray, np.ndarray], str]:
    """The tolerance is a share of the largest value, or of each. A rival may do only some rows."""

    def check(ours: np.ndarray, theirs: np.ndarray) -> str:
        sizes = np.abs(theirs) if of_each else np.abs(theirs).max()
        error = (np.abs(ours[: len(theirs)] - theirs) / sizes).max()
        if not error <= tolerance:
            raise AssertionError(f"The contenders differ by {error:.1e}.")
        return f"agrees to {error:.0e}"

    return check


def as_accurate(truth: np.ndarray, slack: float) -> Callable[[np.ndarray, np.ndarray], str]:
    """For stochastic learners, whose predictions can agree only in quality."""

    def check(ours: np.ndarray, theirs: np.ndarray) -> str:
        mine, other = np.mean(ours == truth), np.mean(theirs == truth)
        if mine < other - slack:
            raise AssertionError(f"csim's accuracy is {mine:.4f}, and its rival's {other:.4f}.")
        return f"accuracy {other:.4f}; csim's {mine:.4f}"

    return check
