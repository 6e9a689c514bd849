"""Turns X, y and the weights into chunks of one graph, in which their rows have one order."""

import re
import sys
import uuid
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeAlias

from csim.dask.chunks import Delayed, Payload, check_collection, delayed_rows, import_dask
from csim.support.extras import import_extra

Graph: TypeAlias = dict[Hashable, object]

# Dask tells what a task does only by its key. An array's "shuffle" is plain indexing.
_SHUFFLE = re.compile(
    r"(disk|task|simple|p2p)-?shuffle|shuffle[-_](collect|p2p|transfer)|hash-?join|groupby-collect"
)
_DISK_WRITE = re.compile(r"shuffle-partition-|groupby-part-")


@dataclass(frozen=True)
class Branch:
    """One collection's part of the graph."""

    parts: list[Delayed]
    # NaN if they are not known yet.
    lengths: list[float]
    # The names of the shuffles that its rows went through.
    shuffles: frozenset[str] = frozenset()


def split_together(collections: Mapping[str, Any]) -> tuple[dict[str, Branch], bool]:
    """Return each collection's chunks, and whether they are right only when computed together."""
    for name, each in collections.items():
        check_collection(each, name)
    graphs = {name: dict(each.__dask_graph__()) for name, each in collections.items()}
    shuffles = {
        name: frozenset(filter(_SHUFFLE.search, {*map(_name, graph)}))
        for name, graph in graphs.items()
    }
    common = {key for a, b in combinations(graphs.values(), 2) for key in a.keys() & b.keys()}
    is_tied = bool(common) or any(shuffles.values())
    is_apart = len({*shuffles.values()} - {frozenset()}) > 1
    branches = {}
    for name, each in collections.items():
        # Optimised alone, each gets its own copy of the common tasks. Simplifying only moves the
        # choice of columns towards the files, but would move it through a shuffle too.
        if is_tied and not shuffles[name] and hasattr(type(each), "simplify"):
            each = each.simplify()
        parts, lengths = delayed_rows(each, optimize=not is_tied)
        if is_apart or (common and hasattr(type(each), "pluck")):
            parts = _steadied(parts, common, is_apart)
        branches[name] = Branch(parts, lengths, shuffles[name])
    return branches, is_tied


def _steadied(parts: list[Delayed], common: set[Hashable], in_turn: bool) -> list[Delayed]:
    """Make a bag's common generators lists, and optionally a disk shuffle write in turn.

    That shuffle leaves rows in the order of writing, so two of them then agree.
    """
    graph = dict(parts[0].dask)
    for key, task in graph.items():
        if in_turn and isinstance(key, tuple) and _DISK_WRITE.match(key[0]) and key[1]:
            graph[key] = (_result, task, (key[0], key[1] - 1))
        elif key in common and not _is_data(task):
            graph[key] = (_result, task)
    return _as_delayed(graph, parts)


def fused(tasks: list[Delayed]) -> list[Delayed]:
    """Make each task do for itself all the work that no other needs.

    So the steps from a partition to its X and to its y read one copy of it, whichever worker dies.
    """
    dask = import_dask()
    graph, needs = dask.optimization.cull(
        dict(dask.delayed(tasks).dask), [task.key for task in tasks]
    )
    users = Counter(key for keys in needs.values() for key in {*keys})

    def can_move(key: Hashable) -> bool:
        # The scheduler must see futures, and places a shuffle's tasks itself.
        has_futures = any(each not in needs for each in getattr(graph[key], "dependencies", ()))
        if distributed := sys.modules.get("distributed"):  # Older tasks are plain tuples.
            has_futures = has_futures or distributed.futures_of(graph[key])
        is_placed = _SHUFFLE.search(_name(key)) or "p2p" in _name(key)
        return bool(needs[key]) and not (has_futures or is_placed)

    for task in (task for task in tasks if can_move(task.key)):
        own = [task.key]
        for key in own:
            own += [each for each in {*needs[key]} if users[each] == 1 and can_move(each)]
        inputs = [*{needed for key in own for needed in needs[key]}.difference(own)]
        steps = Payload(({key: graph.pop(key) for key in own}, task.key, inputs))
        graph[task.key] = (_run_steps, steps, *inputs)
    return _as_delayed(graph, tasks)


def _run_steps(steps: Payload[tuple[Graph, Hashable, list[Hashable]]], *inputs: object) -> object:
    graph, result, keys = steps.content
    return import_dask().core.get(graph, result, dict(zip(keys, inputs, strict=True)))


def _as_delayed(graph: Graph, parts: list[Delayed]) -> list[Delayed]:
    dask, name = import_extra("dask.delayed", "dask", "csim.dask"), f"csim-{uuid.uuid4().hex}"
    layers = dask.HighLevelGraph.from_collections(name, graph)
    return [dask.Delayed(part.key, layers, layer=name) for part in parts]


def _is_data(task: object) -> bool:
    return not callable(task[0] if type(task) is tuple and task else task)


def _result(value: object, *_earlier: object) -> object:
    return list(value) if isinstance(value, Iterator) else value


def _name(key: Hashable) -> str:
    return str(key[0] if isinstance(key, tuple) else key)
