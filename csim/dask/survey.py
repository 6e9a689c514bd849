"""What one pass over a collection's chunks tells: their lengths, row labels and categories."""

import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from csim.samples.items import count_items

if TYPE_CHECKING:
    from pandas import CategoricalDtype

Categories: TypeAlias = "dict[Hashable, CategoricalDtype]"


@dataclass(frozen=True)
class Survey:
    length: int
    # For pandas: the sum of the row labels' hashes, and that of each hash times its position.
    index: tuple[int, int] | None = None
    # Whether no chunk repeats a row label.
    is_unique: bool = False
    categories: Categories = field(default_factory=dict)


def is_pandas(chunk: Any) -> bool:
    return hasattr(type(chunk), "iloc")


def survey(chunk: Any) -> Survey:
    if not is_pandas(chunk):
        return Survey(count_items(chunk))
    pandas = sys.modules["pandas"]
    hashes = pandas.util.hash_pandas_object(chunk.index, categorize=False).to_numpy()
    index = int(hashes.sum()), int(hashes @ np.arange(len(chunk), dtype=np.uint64))
    types = chunk.dtypes.items() if chunk.ndim == 2 else [(None, chunk.dtype)]
    categories = {name: each for name, each in types if isinstance(each, pandas.CategoricalDtype)}
    return Survey(len(chunk), index, chunk.index.is_unique, categories)


def join_surveys(parts: Sequence[Survey]) -> Survey:
    """Return the survey of the chunks end to end."""
    length = total = placed = 0
    for part in parts:
        own, own_placed = part.index or (0, 0)
        total, placed = total + own, placed + own_placed + length * own
        length += part.length
    index = (total % 2**64, placed % 2**64) if all(part.index for part in parts) else None
    categories = {
        name: _unite(name, [part.categories[name] for part in parts if name in part.categories])
        for name in {name for part in parts for name in part.categories}
    }
    return Survey(length, index, all(part.is_unique for part in parts), categories)


def with_categories(chunk: Any, categories: Categories) -> Any:
    return chunk.astype(categories if chunk.ndim == 2 else categories[None])


def _unite(name: Hashable, types: "list[CategoricalDtype]") -> "CategoricalDtype":
    """Return the type that pandas would give the whole column."""
    if all(each == types[0] for each in types):
        return types[0]
    make, is_ordered = type(types[0]), any(each.ordered for each in types)
    lists = [each.categories for each in types if len(each.categories)]
    if not is_ordered or all(each.is_monotonic_increasing for each in lists):
        return make(lists[0].append(lists[1:]).astype("category").categories, is_ordered)
    steps = {step for each in lists for step in pairwise(each)}
    below = {level: [a for a, b in steps if b == level] for each in lists for level in each}
    with suppress(CycleError):
        levels = [*TopologicalSorter(below).static_order()]
        if steps.issuperset(pairwise(levels)):
            return make(levels, True)
    raise ValueError(
        f"The partitions of {'a series' if name is None else f'column {name!r}'} don't agree on "
        "one order of its categories. Give it with .cat.set_categories([lowest, ..., highest])."
    )
