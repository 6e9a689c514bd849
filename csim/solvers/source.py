"""Where a solver gets its rows: the seam that hides how and where the features are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import iadd
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, issparse

from csim import _core, defaults
from csim.blocks import Array, Blocks, DType, Selection, Summary, Work
from csim.blocks.sparse import SparseBlocks, blocks_of
from csim.samples.matrices import dense_rows
from csim.solvers.targets import Targets

# One block's share of a sum. It may run in another process, so it must refer to no source.
Term: TypeAlias = Callable[[Array, Targets, Work], Array]
# Likewise for all the rows that one process or task has, which it goes through as it likes.
Share: TypeAlias = Callable[["LocalSource", Targets], Array]
Stage: TypeAlias = Callable[[Blocks, Work], Blocks]

# Bounds the memory of the shuffled orders, where many epochs go to the core in one call.
_STEPS_AT_ONCE = 2**20
_BLOCK_BYTES = 2**25
_FEWEST_BLOCK_ROWS = 64


class BlockSource(ABC):
    """Features that can be summed over again and again. A block of them is an array."""

    work: Work

    @property
    @abstractmethod
    def local_rows(self) -> Blocks:
        """The rows that are at hand in this process: all, or a sample."""

    @abstractmethod
    def sum_shares(self, share: Share, targets: Targets) -> Array: ...

    def sum_blocks(self, term: Term, targets: Targets) -> Array:
        return self.sum_shares(partial(_sum_blocks, term), targets)

    @abstractmethod
    def then(self, stage: Stage) -> "BlockSource": ...

    @abstractmethod
    def cached(self) -> "BlockSource":
        """Return the source with its features stored, if `max_memory` has room for them."""

    def partly_cached(self) -> "BlockSource":
        """Return the source with as many rows stored as fit, if it can keep just some."""
        return self

    @abstractmethod
    def summarize(self) -> Summary: ...

    def subsample(
        self, count: int, targets: Targets, random: np.random.Generator
    ) -> tuple["BlockSource", Targets]:
        """Return a random sample of about `count` rows, or more."""
        return self, targets

    @property
    def n_rows(self) -> int:
        return self.local_rows.n_rows

    @property
    def n_cols(self) -> int:
        return self.local_rows.n_cols

    @property
    def dtype(self) -> DType:
        return self.local_rows.dtype

    @property
    def is_streamed(self) -> bool:
        """Whether each pass computes the features anew."""
        return not self.local_rows.is_stored

    @property
    def streamed_share(self) -> float:
        """The share of the rows that `max_memory` leaves to be computed anew in each pass."""
        is_held = self.fits or self.is_sparse or not self.is_streamed
        return 0.0 if is_held else 1 - max(self.work.max_bytes, 0) / self.nbytes

    @property
    def is_sparse(self) -> bool:
        """Whether a block is a csr_array."""
        return isinstance(self.local_rows, SparseBlocks)

    @property
    def nbytes(self) -> int:
        return self.n_rows * self.n_cols * self.dtype.itemsize

    @property
    def fits(self) -> bool:
        """Whether `max_memory` has room for the features."""
        return self.nbytes <= self.work.max_bytes

    def take_cols(self, cols: Array) -> "BlockSource":
        return self.then(lambda features, _work: features.take_cols(cols))

    def some_rows(self, count: int) -> Array:
        """Return up to `count` evenly spaced rows, dense."""
        rows = np.arange(0, self.local_rows.n_rows, -(-self.local_rows.n_rows // count))
        return self.local_rows.take_rows(rows).store(self.work.quietly())


@dataclass(frozen=True)
class LocalSource(BlockSource):
    """Features in this process. Unless they are in memory, each pass makes them anew."""

    # If they are sparse, their absent entries are 0.
    features: Blocks
    work: Work
    # Each row's query, in ascending order, if the features are to be centred within those. Pairs
    # within a query don't see its mean, which would mislead whitening and selection.
    queries: Array | None = None
    # The features of the first rows, if those are stored apart.
    head: Blocks | None = None

    @staticmethod
    def of(features: Array, work: Work) -> "LocalSource":
        return LocalSource(blocks_of(features), work)

    @property
    def local_rows(self) -> Blocks:
        return self.features

    @property
    def streamed_share(self) -> float:
        return super().streamed_share if self.head is None else 1 - self.head.n_rows / self.n_rows

    def sum_shares(self, share: Share, targets: Targets) -> Array:
        return share(self, targets)

    def then(self, stage: Stage) -> "LocalSource":
        return replace(self, features=stage(self.features, self.work), head=None)

    def cached(self) -> "LocalSource":
        if isinstance(self.features, SparseBlocks):
            return LocalSource.of(self.features.minus_fill(), self.work)
        if self._whole is not None or self.head is not None or not self.fits:
            return self
        work = replace(self.work, max_bytes=self.work.max_bytes - self.nbytes)
        features = self.features.store(work, "embedding")
        return LocalSource.of(self._centred(features, slice(None)), work)

    def partly_cached(self) -> "LocalSource":
        if self.head is not None or self.queries is not None or self.streamed_share == 0:
            return self
        # The rest is for the blocks of the other rows.
        room = max(self.work.max_bytes / 2, self.work.max_bytes - 2 * _BLOCK_BYTES)
        count = int(room * self.n_rows / self.nbytes)
        if count < _FEWEST_BLOCK_ROWS:
            return self
        head = self.features.take_rows(np.arange(count)).store(self.work, "embedding")
        work = replace(self.work, max_bytes=self.work.max_bytes - head.nbytes)
        return replace(self, head=Blocks.of(head), work=work)

    def parts(self) -> list[tuple[slice, Blocks]]:
        """Return the stored rows and the others, each with their features, which must be dense."""
        if self.head is None:
            return [(slice(None), self.features)]
        count = self.head.n_rows
        rest = self.features.take_rows(np.arange(count, self.n_rows))
        parts = (slice(count), self.head), (slice(count, None), rest)
        return [part for part in parts if part[1].n_rows]

    def take_rows(self, rows: Array) -> "LocalSource":
        """Return these ascending rows, of which those that are stored stay so, uncopied."""
        head = self.features if self.features.is_stored else self.head
        head = head and head.take_rows(rows[: np.searchsorted(rows, head.n_rows)])
        return LocalSource(self.features.take_rows(rows), self.work, head=head)

    def subsample(
        self, count: int, targets: Targets, random: np.random.Generator
    ) -> tuple["LocalSource", Targets]:
        if self.n_rows <= count:
            return self, targets
        if self.queries is not None:
            stays = random.random(self.queries.max() + 1) * self.n_rows < count
            stays[self.queries[0]] = True
            rows = np.flatnonzero(stays[self.queries])
            source = LocalSource(self.features.take_rows(rows), self.work, self.queries[rows])
            return source, targets.take_rows(rows)
        shares = None if targets.weights is None else targets.weights / targets.weights.sum()
        rows = np.sort(random.choice(self.n_rows, count, replace=shares is not None, p=shares))
        some = replace(targets.take_rows(rows), weights=None)
        return LocalSource(self.features.take_rows(rows), self.work), some

    def summarize(self) -> Summary:
        return thin_rows(self.features).summarize(self.work)

    def iter_blocks(self, queries: Array | None = None) -> Iterator[tuple[Selection, Array]]:
        """Yield each block's rows and features, valid until the next. No query is split."""
        if self._whole is not None:
            yield slice(None), self._whole
            return
        first = 0
        if self.head is not None and self.head.values is not None and queries is None:
            yield slice(first := self.head.n_rows), self.head.values
        cuts = np.arange(first, self.n_rows, self._block_rows)
        if (queries := self.queries if queries is None else queries) is not None:
            cuts = np.unique(np.searchsorted(queries, queries[cuts]))
        yield from self._blocks(np.split(np.arange(first, self.n_rows), cuts[1:] - first))

    def iter_shuffled(
        self, epochs: int, random: np.random.Generator
    ) -> Iterator[tuple[Selection, Array, Array]]:
        """Yield blocks with an order in which to visit their rows: each once in each epoch."""
        if self._whole is not None:
            at_once = max(1, _STEPS_AT_ONCE // self.n_rows)
            for done in range(0, epochs, at_once):
                seed = int(random.integers(2**63))
                order = _core.shuffles(self.n_rows, min(at_once, epochs - done), seed)
                yield slice(None), self._whole, order
            return
        for _ in range(epochs):
            # A block is drawn from all rows, since the input may be sorted by class.
            parts = np.array_split(
                random.permutation(self.n_rows), -(-self.n_rows // self._block_rows)
            )
            for rows, block in self._blocks([np.sort(part) for part in parts]):
                yield rows, block, random.permutation(len(block))

    @property
    def _whole(self) -> Array | None:
        if isinstance(self.features, SparseBlocks):
            sparse: Array = self.features.minus_fill()
            return sparse
        return self.features.values if self.queries is None else None

    @property
    def _block_rows(self) -> int:
        room = min(_BLOCK_BYTES, self.work.max_bytes / 2)
        return max(_FEWEST_BLOCK_ROWS, int(room) // (self.n_cols * self.dtype.itemsize))

    def _blocks(self, parts: list[Array]) -> Iterator[tuple[Selection, Array]]:
        buffer = np.empty((max(map(len, parts)), self.n_cols), self.dtype)
        with self.work.progress("streaming", sum(map(len, parts)), " rows") as report:
            done, quiet = 0, self.work.quietly()
            for rows in parts:
                block = self.features.take_rows(rows).store(quiet, out=buffer[: len(rows)])
                yield rows, self._centred(block, rows)
                report(done := done + len(rows))

    def _centred(self, block: Array, rows: Selection) -> Array:
        return block if self.queries is None else centred_within_queries(block, self.queries[rows])


def _sum_blocks(term: Term, source: LocalSource, targets: Targets) -> Array:
    blocks = source.iter_blocks(targets.queries)
    return reduce(iadd, (term(x, targets.take_rows(rows), source.work) for rows, x in blocks))


def thin_rows(values: Blocks) -> Blocks:
    """Return evenly spaced rows, enough for a transfer's constants."""
    step = values.n_rows // defaults.TRANSFER_ROWS
    return values.take_rows(np.arange(0, values.n_rows, step) if step > 1 else None)


def take_columns(features: Array, columns: Array | list[int]) -> Array:
    """Return some columns of a block, dense."""
    some = features[:, columns] if issparse(features) else features.take(columns, 1)
    return np.asarray(dense_rows(some))


def centred_within_queries(values: Array, queries: Array) -> Array:
    """Subtract each query's mean from its rows, in place."""
    codes = np.unique(queries, return_inverse=True)[1]
    shares = (1 / np.bincount(codes))[codes].astype(values.dtype)
    values -= (csr_array((shares, (codes, np.arange(len(codes))))) @ values)[codes]
    return values
