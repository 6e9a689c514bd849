"""Choosing landmarks, and pairs of them, among the training samples."""

from collections.abc import Callable

import numpy as np

from csim import _core
from csim.blocks import Array
from csim.runtime import Work

USUAL_LANDMARKS = 512
_FEWEST_LANDMARKS = 64
_MOST_LANDMARKS = 2560
_AFFORDABLE_NANOSECONDS = 6e10


def automatic_count(n_samples: int, pair_cost: float, wanted: float) -> int:
    """Fewer landmarks than wanted where comparing them with all samples would take minutes."""
    affordable = _AFFORDABLE_NANOSECONDS / (n_samples * pair_cost)
    return int(max(min(affordable, wanted), _FEWEST_LANDMARKS))


def wanted_count(n_samples: int, gain: Callable[[], float] | None) -> float:
    """For a model that is validated. gain() tells what doubling a few landmarks does for the loss.

    Without it, the measure is so costly, or so dearly bought, that the linear model may cost more.
    """
    if gain is None:
        return float(np.clip(2**24 / n_samples, 1024, 4096))
    most = min(n_samples, 32 * n_samples**0.5, _MOST_LANDMARKS)
    if most <= USUAL_LANDMARKS:
        return most
    return min(most, USUAL_LANDMARKS * 2 ** (float(np.clip(gain(), 0, 1)) / 0.05))


def draw_at_random(
    candidates: Array, count: int, labels: Array | None, each: int, random: np.random.Generator
) -> Array:
    """Each class gets `each` landmarks, as far as it can, before the rest are drawn freely."""
    if labels is None:
        return random.choice(candidates, count, replace=False)
    shuffled = random.permutation(candidates)
    by_class = np.argsort(labels[shuffled], kind="stable")
    ordered = labels[shuffled[by_class]]
    turn = np.empty(len(shuffled), np.int64)
    turn[by_class] = np.arange(len(shuffled)) - np.searchsorted(ordered, ordered)
    return shuffled[np.argsort(np.minimum(turn, each), kind="stable")[:count]]


def draw_diverse(
    column: Callable[[int], Array],
    eligible: Array,
    count: int,
    labels: Array | None,
    sign: float,
    farthest: bool,
    random: np.random.Generator,
    work: Work,
) -> Array:
    """DSELECT, in the order chosen. The last picks go to the classes that have had none."""
    ranks = np.where(eligible, random.permutation(len(eligible)), -1).astype(np.int64)
    selector = _core.Selector(ranks, sign, farthest)
    missing = set() if labels is None else set(np.unique(labels[eligible]).tolist())
    chosen: list[int] = []
    with work.progress("choosing landmarks", count, " landmarks") as report:
        while len(chosen) < count:
            if chosen:
                selector.add(chosen[-1], column(chosen[-1]))
            if labels is not None and len(missing) >= count - len(chosen):
                selector.exclude(np.flatnonzero(~np.isin(labels, list(missing))))
            chosen.append(selector.best())
            if labels is not None:
                missing.discard(int(labels[chosen[-1]]))
            report(len(chosen))
    return np.array(chosen, np.int64)


def draw_pairs(labels: Array, positive: int, count: int, random: np.random.Generator) -> Array:
    """Pairs of a landmark of the positive class and one of another, drawn with replacement."""
    sides = (np.flatnonzero(labels == positive), np.flatnonzero(labels != positive))
    # A class with no weight has no landmark. It isn't learned, so any pairs will do.
    return np.column_stack(
        [random.choice(side if len(side) else len(labels), count) for side in sides]
    )
