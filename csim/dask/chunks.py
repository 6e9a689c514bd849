"""Dask collections as lists of delayed chunks of rows."""

import pickle
import uuid
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from csim.blocks import Array
from csim.samples.items import count_items, take_items
from csim.support.extras import import_extra

_FAN_IN = 8
# Dask has no type for the result of a task that has not run.
Delayed: TypeAlias = Any
Content = TypeVar("Content")


def import_dask() -> ModuleType:
    return import_extra("dask", "dask", "csim.dask")


def call(function: Callable[..., object], *arguments: object) -> Delayed:
    return import_dask().delayed(function, pure=False)(*arguments)


def compute(tasks: Any) -> Any:
    return import_dask().compute(tasks)[0]


@dataclass(frozen=True)
class Payload(Generic[Content]):
    """An object that Dask passes on whole. Otherwise it would search and hash it for each task."""

    content: Content

    def __reduce__(self) -> tuple[object, ...]:
        # Dask would pack the arrays end to end, where they lose the alignment that the core needs.
        return _unpack, (import_extra("cloudpickle", "dask", "csim.dask").dumps(self.content, 4),)


def _unpack(packed: bytes) -> Payload[object]:
    return Payload(pickle.loads(packed))


def shared(content: object) -> Delayed:
    """Return one key that many tasks can use. Unlike scattered data, it outlives the workers."""
    return import_dask().delayed(Payload(content), name=f"csim-{uuid.uuid4().hex}", traverse=False)


def persist(tasks: Sequence[Delayed]) -> list[Delayed]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return list(import_dask().persist(*tasks))


def combine(parts: Sequence[Delayed], merge: Callable[..., object]) -> Any:
    """Merge the parts on the workers, and fetch the one result."""
    while len(parts) > 1:
        parts = [call(merge, *parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return compute(parts[0])


@dataclass(frozen=True)
class Chunks:
    parts: list[Delayed]
    lengths: Array

    @staticmethod
    def of(collection: Any, name: str) -> "Chunks":
        parts, lengths = delayed_rows(collection, name)
        if np.isnan(lengths).any():
            lengths = compute([call(count_items, part) for part in parts])
        kept = np.flatnonzero(lengths)
        return Chunks([parts[number] for number in kept], np.array(lengths, np.int64)[kept])

    @property
    def starts(self) -> Array:
        starts: Array = np.r_[0, np.cumsum(self.lengths)]
        return starts

    def aligned(self, values: Any, name: str) -> list[Delayed]:
        """Return delayed arrays that hold the values of each of these chunks' rows."""
        is_lazy = import_dask().is_dask_collection(values)
        theirs = Chunks.of(values, name) if is_lazy else None
        count = len(values) if theirs is None else theirs.starts[-1]
        if count != self.starts[-1]:
            raise ValueError(
                f"X and {name} have inconsistent numbers of samples: {self.starts[-1]} and {count}."
            )
        bounds = [*zip(self.starts[:-1].tolist(), self.starts[1:].tolist(), strict=True)]
        if theirs is None:
            local = np.asarray(values)
            return persist([call(_unwrap, shared(local[first:last])) for first, last in bounds])
        pieces, starts = [], theirs.starts
        for first, last in bounds:
            low, high = np.searchsorted(starts, first, "right") - 1, np.searchsorted(starts, last)
            pieces.append(
                call(_cut, first - starts[low], last - starts[low], *theirs.parts[low:high])
            )
        return persist(pieces)


def delayed_rows(collection: Any, name: str) -> tuple[list[Delayed], list[float]]:
    """Return the chunks, and their lengths, which are NaN if they are not known yet."""
    if not import_dask().is_dask_collection(collection) or not hasattr(collection, "to_delayed"):
        raise TypeError(
            f"{name} must be a Dask array, bag or DataFrame, not a {type(collection).__name__}. "
            "For samples in this process, call the model's own methods."
        )
    if not hasattr(collection, "chunks"):
        parts = list(collection.to_delayed())
        return parts, [np.nan] * len(parts)
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed().ravel()), list(collection.chunks[0])


def take(chunk: Any, rows: Array) -> Any:
    return take_items(chunk if hasattr(chunk, "shape") else list(chunk), rows)


def _unwrap(payload: Payload[Content]) -> Content:
    return payload.content


def _cut(first: int, last: int, *chunks: Any) -> Array:
    return np.concatenate([np.asarray(chunk) for chunk in chunks])[first:last]
