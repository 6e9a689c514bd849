"""Which of X's columns each part of a `Combined` reads, and the reading itself."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from csim.blocks import DType
from csim.measures.base import Measure
from csim.measures.callbacks import read_objects
from csim.measures.ngrams import NGrams
from csim.measures.parts import Part, as_measure
from csim.measures.precomputed import Precomputed
from csim.measures.terms import Term, naming_part
from csim.measures.vector import VectorMeasure
from csim.samples.base import Samples
from csim.samples.columns import as_columns, find_columns, holds_scalars, record_names, take_columns
from csim.samples.frames import Names, in_order, is_frame, is_series
from csim.samples.items import Items
from csim.samples.records import Layers, Records
from csim.samples.texts import are_mostly_distinct, filled_texts, is_free_text
from csim.support.parameters import is_word

_STACK = "Precomputed parts take an array of shape (n, n, k), as from np.stack(matrices, axis=-1)."


@dataclass(frozen=True)
class Plan:
    terms: tuple[Term, ...]
    # Those of X's columns.
    names: tuple[Hashable, ...] | None = None
    width: int | None = None

    @staticmethod
    def of(parts: list[Part], X: Any) -> "Plan":
        if isinstance(first := parts[0].measure, Measure) and first.n_matrices:
            return Plan(_layer_terms(parts, X))
        if all(part.columns is None for part in parts):
            return Plan(tuple(_term(part, X, None, None) for part in parts))
        names = record_names(X := _as_items(X, "X").items)
        table = as_columns(X, names, None, "X")
        terms = tuple(_term(part, X, table, names) for part in parts)
        return Plan(terms, None if names is None else tuple(names), table.shape[1])

    def read(
        self, X: Any, dtype: DType, name: str, read: Callable[[Term, Any], Samples]
    ) -> Records:
        """Call read(term, its input) for each part that has a weight."""
        if self.terms[0].measure.n_matrices:
            _check_layers(X, 1 + max(term.last_column for term in self.terms), name)
            parts = self._parts(read, lambda term: X[:, :, term.columns])
            return Layers(Items(X), parts, X.shape[1], dtype)
        if all(term.columns is None for term in self.terms):
            return self._read_whole(X, dtype, name, read)
        given = _as_items(in_order(self.names, X, name, "fit"), name)
        table = as_columns(given.items, [*self.names] if self.names else None, self.width, name)
        if table.shape[1] != self.width:
            raise ValueError(f"{name} has {table.shape[1]} features, but had {self.width} at fit.")
        parts = self._parts(read, lambda term: _input_of(term, given.items, table))
        return _records(given, parts, self.width, dtype, name)

    def _read_whole(
        self, X: Any, dtype: DType, name: str, read: Callable[[Term, Any], Samples]
    ) -> Records:
        # A long table has several rows for each series, so its reader tells what the samples are.
        regrouping = [t.name for t in self.terms if t.weight and t.measure.rearranges]
        is_regrouped = bool(regrouping) and (is_frame(X) or is_series(X))
        given = Items(X) if is_regrouped else _as_items(X, name)
        parts = self._parts(read, lambda _term: given.items)
        rows = Items(parts[regrouping[0]].unwrap()) if is_regrouped else given
        widths = (part.width for part in parts.values() if part.width is not None)
        return _records(rows, parts, next(widths, None), dtype, name)

    def _parts(
        self, read: Callable[[Term, Any], Samples], input_of: Callable[[Term], Any]
    ) -> dict[str, Samples]:
        parts = {}
        for term in self.terms:
            if term.weight:
                with naming_part(term.name):
                    parts[term.name] = read(term, input_of(term))
        return parts


def _as_items(X: Any, name: str) -> Items:
    # An array is kept as it is, with any mask.
    return Items(X) if isinstance(X, np.ndarray) and X.ndim > 1 else read_objects(X, name)


def _records(
    given: Items, parts: dict[str, Samples], width: int | None, dtype: DType, name: str
) -> Records:
    for key, part in parts.items():
        if len(part) != len(given):
            raise ValueError(
                f"Part {key!r} finds {len(part)} samples in {name}, which has {len(given)}. Give "
                "each sample one row."
            )
    return Records(given, parts, width, dtype)


def _input_of(term: Term, X: Any, table: Any) -> Any:
    if term.columns is None:
        return X
    own = take_columns(table, term.columns)
    return filled_texts(own) if isinstance(term.measure, NGrams) else own


def _term(part: Part, X: Any, table: Any, names: Names | None) -> Term:
    """Settle a part's columns, and what "auto" starts from. `table` is X with columns."""
    is_automatic = is_word(part.measure, "auto")
    with naming_part(part.name):
        if part.columns is None:
            return Term(part.name, as_measure(part.measure, X), None, is_automatic)
        given = part.columns(X) if callable(part.columns) else part.columns
        if np.size(columns := find_columns(given, names, table.shape[1])) == 0:
            raise ValueError(f"{given!r} names none of the {table.shape[1]} columns.")
        if isinstance(columns, int) and holds_scalars(table, columns):
            if is_automatic and not issparse(table) and _is_text(take_columns(table, columns)):
                return Term(part.name, NGrams(), columns, True)
            if (own := as_measure(part.measure)).takes_tables or isinstance(own, VectorMeasure):
                columns = np.array([columns])
        measure = as_measure(part.measure, take_columns(table, columns))
        return Term(part.name, measure, columns, is_automatic)


def _is_text(column: Any) -> bool:
    """A column that is named alone is meant to count, so strings without words are text too."""
    return is_free_text(column) or are_mostly_distinct(column)


def _layer_terms(parts: list[Part], X: Any) -> tuple[Term, ...]:
    _check_layers(X, 1, "X")
    terms, first = [], 0
    for name, measure, given in parts:
        in_turn = [*range(first, first := first + measure.n_matrices)]
        with naming_part(name):
            layers = find_columns(in_turn if given is None else given, None, X.shape[2])
            if isinstance(measure, Precomputed) and np.size(layers) != 1:
                raise ValueError(f"Precomputed takes one layer; got {given!r}.")
            own = int(np.ravel(layers)[0]) if isinstance(measure, Precomputed) else np.ravel(layers)
            terms.append(Term(name, measure.for_input(X[:, :, own]), own))
    if all(part.columns is None for part in parts) and first != X.shape[2]:
        raise ValueError(f"The parts take {first} layers, but X has the shape {X.shape}. {_STACK}")
    return tuple(terms)


def _check_layers(X: Any, count: int, name: str) -> None:
    if not (isinstance(X, np.ndarray) and X.ndim == 3 and X.shape[2] >= count):
        found = f"the shape {X.shape}" if hasattr(X, "shape") else f"the type {type(X).__name__}"
        raise ValueError(f"{_STACK} {name} has {found}.")
