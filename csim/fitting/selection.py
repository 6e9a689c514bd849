"""The rules that draw landmarks, and pairs of them, from the training samples."""

from collections.abc import Callable

import numpy as np

from csim import _core
from csim.blocks import Array, Work


def draw_at_random(
    candidates: Array, count: int, labels: Array | None, each: int, random: np.random.Generator
) -> Array:
    """Draw `each` landmarks from every class, as far as it has them, and the rest freely."""
    if labels is None:
        return random.choice(candidates, count, replace=False)
    shuffled = random.permutation(candidates)
    by_class = np.argsort(labels[shuffled], kind="stable")
    ordered = labels[shuffled[by_class]]
    turn = np.empty(len(shuffled), np.int64)
    turn[by_class] = np.arange(len(shuffled)) - np.searchsorted(ordered, ordered)
    return shuffled[np.argsort(np.minimum(turn, each), kind="stable")[:count]]


def draw_again(
    candidates: Array,
    count: int,
    labels: Array | None,
    were_samples: Array,
    were_landmarks: Array,
    random: np.random.Generator,
) -> Array:
    """Give the new samples their share of the landmarks, and keep earlier ones for the rest."""
    new, old = candidates[~were_samples[candidates]], candidates[were_samples[candidates]]
    share = max(-(-count * len(new) // len(candidates)), count - len(old))
    old = random.permutation(old)
    kept = old[np.argsort(~were_landmarks[old], kind="stable")[: count - share]]
    return np.append(kept, draw_at_random(new, share, labels, 1, random))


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
    """Return DSELECT's picks in their order. The last go to the classes that have had none."""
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
    """Draw pairs of a landmark of the positive class and one of another, with replacement."""
    sides = (np.flatnonzero(labels == positive), np.flatnonzero(labels != positive))
    # A class with no weight has no landmark. It isn't learned, so any pairs will do.
    return np.column_stack(
        [random.choice(side if len(side) else len(labels), count) for side in sides]
    )
