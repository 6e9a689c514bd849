"""Dask collections as lists of delayed chunks of rows."""

import pickle
import uuid
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from scipy.sparse import issparse

from csim.blocks import Array
from csim.samples.items import take_items
from csim.support.extras import import_extra

CHANGED_LENGTH = "A chunk's length changed between computations. Persist the data first."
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


def check_collection(collection: Any, name: str) -> None:
    if not import_dask().is_dask_collection(collection) or not hasattr(collection, "to_delayed"):
        raise TypeError(
            f"{name} must be a Dask array, bag or DataFrame, not a {type(collection).__name__}. "
            "For samples in this process, call the model's own methods."
        )


def delayed_rows(collection: Any, optimize: bool = True) -> tuple[list[Delayed], list[float]]:
    """Return the chunks, and their lengths, which are NaN if they are not known yet."""
    # The type is asked, since a frame's columns are attributes too.
    if not hasattr(type(collection), "chunks"):
        parts = list(collection.to_delayed(optimize))
        return parts, [np.nan] * len(parts)
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed(optimize).ravel()), list(collection.chunks[0])


def take(chunk: Any, rows: Array) -> Any:
    if issparse(chunk):
        chunk = chunk.tocsr()
    return take_items(chunk if hasattr(chunk, "shape") else list(chunk), rows)
