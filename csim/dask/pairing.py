"""Pairs each chunk of X with its own labels and weights, or refuses to."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from csim.blocks import Array
from csim.dask.chunks import (
    CHANGED_LENGTH,
    Delayed,
    Payload,
    call,
    compute,
    import_dask,
    persist,
    shared,
)
from csim.dask.graphs import Branch, split_together
from csim.dask.survey import Survey, is_pandas, join_surveys, survey, with_categories


@dataclass(frozen=True)
class Chunks:
    """The chunks that have rows. Local values have no parts."""

    parts: list[Delayed]
    starts: Array
    whole: Survey
    shuffles: frozenset[str] = frozenset()
    # Whether every computation gives the rows in one order.
    is_settled: bool = True


@dataclass(frozen=True)
class Paired:
    X: Chunks
    # Delayed arrays for each chunk of X, and the surveys, by name.
    columns: dict[str, list[Delayed]]
    surveys: dict[str, Survey]
    # Whether a chunk's labels are right only in the computation that gives its samples.
    is_tied: bool


def pair(X: Any, **columns: Any) -> Paired:
    is_lazy = import_dask().is_dask_collection
    lazy = {"X": X} | {name: each for name, each in columns.items() if is_lazy(each)}
    branches, is_tied = split_together(lazy)
    surveys = compute({name: _surveys(branch) for name, branch in branches.items()})
    chunks = {name: _chunks(lazy[name], branches[name], surveys[name]) for name in lazy}
    ours, aligned = chunks["X"], {}
    if not ours.parts:
        raise ValueError("X has 0 samples, while a minimum of 1 is required.")
    bounds = [*pairwise(ours.starts.tolist())]
    for name, values in columns.items():
        if name not in lazy:
            whole = survey(values) if is_pandas(values) else Survey(len(values))
            chunks[name] = Chunks([], np.array([0, whole.length]), whole)
        _check_pairing(ours, chunks[name], name)
        if name in lazy:
            pieces = [_piece(chunks[name], *each) for each in bounds]
        else:
            local = np.asarray(values)
            pieces = [call(_unwrap, shared(local[first:last])) for first, last in bounds]
        if not is_tied or name not in lazy:
            pieces = persist(pieces)
        # A task that takes a future can't be fused, so one is spent on that alone.
        aligned[name] = [call(np.asarray, each) for each in pieces] if is_tied else pieces
    return Paired(ours, aligned, {name: chunks[name].whole for name in columns}, is_tied)


def _surveys(branch: Branch) -> list[Delayed]:
    is_known = not np.isnan(branch.lengths).any()
    return branch.lengths if is_known else [call(survey, part) for part in branch.parts]


def _chunks(collection: Any, branch: Branch, found: list[Survey | int]) -> Chunks:
    surveys = [each if isinstance(each, Survey) else Survey(each) for each in found]
    whole = join_surveys([each for each in surveys if each.length])
    parts, lengths = [], [0]
    for part, own in zip(branch.parts, surveys, strict=True):
        if own.length:
            wanted = {name: whole.categories[name] for name in own.categories}
            parts.append(part if wanted == own.categories else call(with_categories, part, wanted))
            lengths.append(own.length)
    is_sorted = whole.is_unique and getattr(collection, "known_divisions", False)
    is_settled = is_sorted or not branch.shuffles
    return Chunks(parts, np.cumsum(lengths), whole, branch.shuffles, is_settled)


def _check_pairing(X: Chunks, other: Chunks, name: str) -> None:
    if (count := other.whole.length) != X.whole.length:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {X.whole.length} and {count}."
        )
    ours, theirs, is_apart = X.whole.index, other.whole.index, X.shuffles != other.shuffles
    are_twins = X.shuffles and other.shuffles and np.array_equal(X.starts, other.starts)
    if ours and theirs and ours != theirs and (is_apart or ours[0] == theirs[0]):
        fault = "their indexes differ, or are in different orders"
    elif is_apart and not are_twins and not (X.is_settled and other.is_settled):
        fault = (
            "they don't come from the same shuffle (such as merge, set_index or groupby), which "
            "may order the rows differently each time"
        )
    else:
        return
    raise ValueError(
        f"The rows of X and {name} can't be paired: {fault}. Pass columns of one Dask DataFrame, "
        "such as d[['a', 'b']] and d['y'], or take both from it after d = d.persist()."
    )


def _piece(chunks: Chunks, first: int, last: int) -> Delayed:
    starts = chunks.starts
    low, high = np.searchsorted(starts, first, "right") - 1, np.searchsorted(starts, last)
    places = np.array([first, last, starts[high]]) - starts[low]
    return call(_cut, *places.tolist(), *chunks.parts[low:high])


def _cut(first: int, last: int, length: int, *chunks: Any) -> Array:
    values = np.concatenate([np.asarray(chunk) for chunk in chunks])
    if len(values) != length:
        raise ValueError(CHANGED_LENGTH)
    return values[first:last]


def _unwrap(payload: Payload[Array]) -> Array:
    return payload.content
