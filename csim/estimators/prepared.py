"""Keeps a model's landmarks in the form that its measure works on, from one call to the next."""

from collections.abc import Iterator
from operator import is_
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import Blocks
from csim.runtime import Work
from csim.similarities.measure import Comparer, Measure, Samples


class PreparedLandmarks:
    """It holds nothing that can't be made again, so its copies and pickles are empty."""

    def __init__(self) -> None:
        # One attribute, so that threads see all of it or none: the comparer, what it was made
        # from, and the SIMD level.
        self._held: tuple[Comparer, tuple[Any, ...], str] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return PreparedLandmarks, ()

    def compare(
        self,
        measure: Measure,
        samples: Samples,
        landmarks: Samples,
        dtype: np.dtype[Any],
        work: Work,
    ) -> Blocks:
        compare = self._find(measure, landmarks)
        if compare is None:
            compare = measure._prepare(landmarks, dtype, work)
            self._hold(compare, measure, landmarks)
        return compare(samples, work)

    def compare_in_parts(
        self,
        measure: Measure,
        samples: Samples,
        landmarks: Samples,
        dtype: np.dtype[Any],
        work: Work,
    ) -> Iterator[Blocks]:
        """Landmarks that need several parts are too large to be kept prepared."""
        if (compare := self._find(measure, landmarks)) is not None:
            yield compare(samples, work)
            return
        for compare in measure._prepare_in_parts(landmarks, dtype, work):
            part = compare(samples, work)
            if part.n_cols == measure._count(landmarks):
                self._hold(compare, measure, landmarks)
            yield part

    def _find(self, measure: Measure, landmarks: Samples) -> Comparer | None:
        if self._held is None:
            return None
        (compare, before, level), now = self._held, _sources(measure, landmarks)
        is_fresh = len(before) == len(now) and all(map(is_, before, now))
        return compare if is_fresh and level == _core.active_level() else None

    def _hold(self, compare: Comparer, measure: Measure, landmarks: Samples) -> None:
        if measure._lends_landmarks:
            return
        if isinstance(landmarks, np.ndarray):
            landmarks.flags.writeable = False  # A later change in place would go unnoticed.
        self._held = compare, _sources(measure, landmarks), _core.active_level()


def _sources(measure: Measure, landmarks: Samples) -> tuple[Any, ...]:
    return measure, landmarks, *vars(measure).values()
