"""Times contenders in turns, checks that they agree, and prints them side by side."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# Idle OpenMP and BLAS threads spin for a while, which would slow the next contender.
_REST_SECONDS = 0.25
# A contender's rounds end early once they have taken this long.
_PATIENCE_SECONDS = 8.0


@dataclass(frozen=True)
class Rival:
    name: str
    run: Callable[[], Any]
    # How many times faster csim is meant to be.
    target: float | None = None
    # The share of the whole work that `run` does, for a rival too slow to do it all.
    share: float = 1.0


def race(
    title: str,
    ours: Callable[[], Any],
    rivals: Sequence[Rival],
    check: Callable[[Any, Any], str],
    rounds: int = 7,
) -> bool:
    """Says whether all targets were met. check(ours, theirs) raises, or describes the agreement."""
    result = ours()
    notes = [check(result, rival.run()) for rival in rivals]
    del result
    runs = [ours, *(rival.run for rival in rivals)]
    seconds: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds):
        for run, times in zip(runs, seconds, strict=True):
            if sum(times) < _PATIENCE_SECONDS:
                time.sleep(_REST_SECONDS)
                start = time.perf_counter()
                run()
                times.append(time.perf_counter() - start)

    print(f"\n{title}\n  {'csim':32}{1e3 * min(seconds[0]):10.1f} ms")
    met = True
    for rival, times, note in zip(rivals, seconds[1:], notes, strict=True):
        theirs = min(times) / rival.share
        ratio = theirs / min(seconds[0])
        verdict = "" if rival.target is None else judge(ratio >= rival.target, f"{rival.target}x")
        met &= rival.target is None or ratio >= rival.target
        print(f"  {rival.name:32}{1e3 * theirs:10.1f} ms {ratio:7.2f}x  {verdict:20}{note}")
    return met


def judge(met: bool, target: str) -> str:
    return f"{'meets' if met else 'MISSES'} {target}"


def same_values(tolerance: float) -> Callable[[np.ndarray, np.ndarray], str]:
    """The tolerance is a share of the largest value. A rival may have done only the first rows."""

    def check(ours: np.ndarray, theirs: np.ndarray) -> str:
        error = np.abs(ours[: len(theirs)] - theirs).max() / np.abs(theirs).max()
        if not error <= tolerance:
            raise AssertionError(f"The contenders differ by {error:.1e} of the largest value.")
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
