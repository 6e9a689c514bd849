"""A fitted measure with its landmarks."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from operator import is_
from typing import Self

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Comparer, Measure
from csim.measures.callbacks import Callback
from csim.samples.base import Samples
from csim.support.state import require, require_indices


class _Cache:
    """The landmarks in the form that the measure works on. Copies and pickles of it are empty."""

    def __init__(self) -> None:
        # One attribute, so that threads see all of it or none: the comparer, and the measure's
        # attributes and the SIMD level that it was made with, and its landmarks if they aren't all.
        self.entry: tuple[Comparer[Samples], list[object], tuple[str, bytes]] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Cache, ()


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
    _cache: _Cache = field(default_factory=_Cache, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.samples)

    def check_state(self) -> None:
        require(len(self) > 0, "there are no landmarks")
        if (columns := self.samples.column_numbers) is not None:
            require((np.diff(columns) > 0).all(), "the landmarks don't ascend")
        if self.indices is not None:
            require_indices(self.indices, "landmark_indices_", (len(self),), 2**62)
        if self.pairs is not None:
            require_indices(self.pairs, "pairs_", (None, 2), len(self))

    def take(self, positions: Array) -> Self:
        indices = None if self.indices is None else self.indices[positions]
        return replace(self, samples=self.samples.take(positions), indices=indices)

    def for_pairs(self, used: Array) -> Self:
        """Keep the landmarks of the pairs in this mask. The other pairs repeat the first one."""
        assert self.pairs is not None
        kept, positions = np.unique(self.pairs[used], return_inverse=True)
        pairs = np.zeros_like(self.pairs)
        pairs[used] = positions.reshape(-1, 2)
        return replace(self.take(kept if len(kept) else np.zeros(1, np.int64)), pairs=pairs)

    def compare(self, samples: Samples, work: Work, some: Array | None = None) -> Blocks:
        """Return the samples' values against the landmarks, or some, which are prepared once."""
        key = b"" if some is None else some.tobytes()
        if (compare := self._cached(key)) is None:
            own = self.samples if some is None else self.samples.take(some)
            compare = self.measure.prepare(own, self.dtype, work)
            self._store(compare, key)
        return compare(samples, work)

    def compare_in_parts(self, samples: Samples, work: Work) -> Iterator[Blocks]:
        """Like `compare`, by runs of columns. Landmarks that need several runs are not cached."""
        if (compare := self._cached()) is not None:
            yield compare(samples, work)
            return
        for compare in self.measure.prepare_in_parts(self.samples, self.dtype, work):
            part = compare(samples, work)
            if part.n_cols == len(self):
                self._store(compare)
            yield part

    def _cached(self, key: bytes = b"") -> Comparer[Samples] | None:
        if (entry := self._cache.entry) is None:
            return None
        (compare, before, made_for), now = entry, vars(self.measure).values()
        is_fresh = len(before) == len(now) and all(map(is_, before, now))
        return compare if is_fresh and made_for == (_core.active_level(), key) else None

    def _store(self, compare: Comparer[Samples], key: bytes = b"") -> None:
        if isinstance(compare, Callback):  # A user's function may write to its landmarks.
            return
        if isinstance(values := self.samples.unwrap(), np.ndarray):
            values.flags.writeable = False  # A later change in place would go unnoticed.
        self._cache.entry = compare, [*vars(self.measure).values()], (_core.active_level(), key)
