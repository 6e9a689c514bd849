"""A fitted measure with its landmarks."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from operator import is_
from typing import Generic, Self, TypeVar

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Comparer, Measure
from csim.measures.callbacks import Callback
from csim.samples.base import Samples
from csim.support.state import require, require_indices

Content = TypeVar("Content")


class Cache(Generic[Content]):
    """What was derived from some landmarks, until they change. Copies and pickles are empty."""

    def __init__(self) -> None:
        # One attribute, so that threads see all of it or none: the content, and the samples, the
        # measure's attributes and the SIMD level that it was made with.
        self._entry: tuple[Content, list[object], str] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Cache, ()

    def get(self, landmarks: "Landmarks") -> Content | None:
        if (entry := self._entry) is None:
            return None
        (content, before, level), now = entry, _sources(landmarks)
        is_fresh = len(before) == len(now) and all(map(is_, before, now))
        return content if is_fresh and level == _core.active_level() else None

    def set(self, landmarks: "Landmarks", content: Content) -> None:
        if isinstance(values := landmarks.samples.unwrap(), np.ndarray):
            values.flags.writeable = False  # A later change in place would go unnoticed.
        self._entry = content, _sources(landmarks), _core.active_level()


def _sources(landmarks: "Landmarks") -> list[object]:
    return [landmarks.samples, landmarks.measure, *vars(landmarks.measure).values()]


@dataclass(frozen=True, eq=False)
class Landmarks:
    measure: Measure
    samples: Samples
    # Ascending: their training rows, or columns of a precomputed matrix. None for a user's own.
    indices: Array | None
    # The working precision.
    dtype: DType
    # For a model on pairs: a row of two positions among the landmarks for each pair.
    pairs: Array | None = None
    _cache: Cache[Comparer[Samples]] = field(default_factory=Cache, init=False, repr=False)
    _some: Cache[tuple[Array, Comparer[Samples]]] = field(
        default_factory=Cache, init=False, repr=False
    )

    def __len__(self) -> int:
        return len(self.samples)

    def check_state(self) -> None:
        require(len(self) > 0, "there are no landmarks")
        if (columns := self.samples.column_numbers) is not None:
            require((np.diff(columns) >= 0).all(), "the landmarks don't ascend")
        if self.indices is not None:
            require_indices(self.indices, "landmark_indices_", (len(self),), 2**62)
        if self.pairs is not None:
            require_indices(self.pairs, "pairs_", (None, 2), len(self))

    def take(self, positions: Array) -> Self:
        indices = None if self.indices is None else self.indices[positions]
        return replace(self, samples=self.samples.take(positions), indices=indices)

    def encoded(self) -> "Landmarks":
        """Return the same landmarks for samples that the measure has encoded."""
        if not self.measure.is_encoded:
            return self
        return Landmarks(*self.measure.encoded(self.samples, self.dtype), None, self.dtype)

    def for_pairs(self, used: Array) -> tuple[Self, Array]:
        """Keep the landmarks of the pairs in this mask, and return their positions too.

        The other pairs repeat the first one.
        """
        assert self.pairs is not None
        kept, positions = np.unique(self.pairs[used], return_inverse=True)
        pairs = np.zeros_like(self.pairs)
        pairs[used] = positions.reshape(-1, 2)
        kept = kept if len(kept) else np.zeros(1, np.int64)
        return replace(self.take(kept), pairs=pairs), kept

    def compare(self, samples: Samples, work: Work) -> Blocks:
        """Return the samples' values against the landmarks, which are prepared only once."""
        if (compare := self._cache.get(self)) is None:
            compare = self.measure.prepare(self.samples, self.dtype, work)
            self._store(compare)
        return compare(samples, work)

    def compare_some(self, positions: Array, samples: Samples, work: Work) -> Blocks:
        """Like `compare`, with only these landmarks."""
        known = self._some.get(self)
        if known is None or not np.array_equal(known[0], positions):
            known = positions, self.measure.prepare(self.samples.take(positions), self.dtype, work)
            if not isinstance(known[1], Callback):
                self._some.set(self, known)
        return known[1](samples, work)

    def compare_in_parts(self, samples: Samples, work: Work) -> Iterator[Blocks]:
        """Like `compare`, by runs of columns. Landmarks that need several runs are not cached."""
        if (compare := self._cache.get(self)) is not None:
            yield compare(samples, work)
            return
        for compare in self.measure.prepare_in_parts(self.samples, self.dtype, work):
            part = compare(samples, work)
            if part.n_cols == len(self):
                self._store(compare)
            yield part

    def _store(self, compare: Comparer[Samples]) -> None:
        if not isinstance(compare, Callback):  # A user's function may write to its landmarks.
            self._cache.set(self, compare)
