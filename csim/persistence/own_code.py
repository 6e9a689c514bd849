"""Puts a user's functions, which no file holds, back into a loaded measure."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.measures.compiled import Compiled
from csim.measures.function import Function
from csim.measures.parts import check_parts
from csim.measures.terms import Term, naming_part
from csim.support.state import InvalidState, require


def absent(*_arguments: object) -> None:
    """Stands for a user's function, which a file can't hold."""
    raise ValueError("This function was not saved. Hand it to csim.load.")


@contextmanager
def as_user_input() -> Iterator[None]:
    """Blame the file for what the checks of a user's parameters and samples refuse."""
    try:
        yield
    except (ValueError, TypeError, OverflowError) as error:
        raise InvalidState(str(error).rstrip(".")) from error


def require_fitted(measure: Measure) -> None:
    needed = {*measure.saved_attributes} - {"feature_importances_", "channel_scales_"}
    require(needed <= vars(measure).keys(), "the measure is not fitted")
    for term in _terms_of(measure):
        require_fitted(term.measure)


def with_own_code(saved: Measure, given: Any) -> tuple[Measure, Measure | None]:
    """Return the fitted measure, and the estimator's `similarity` unless the file holds that."""
    if not _count_functions(saved):
        if given is not None:
            raise ValueError("The file holds this model's measure, so similarity must be None.")
        return saved, None
    if isinstance(saved, Combined):
        return _with_own_parts(saved, given)
    assert isinstance(saved, Function | Compiled)
    with as_user_input():
        flags = saved.symmetric, getattr(saved, "batched", False)
        Function(absent, saved.kind, *flags).check_parameters()
    measure = _own_measure(saved, given)
    return copy.copy(measure), measure


def _terms_of(measure: Measure) -> tuple[Term, ...]:
    if not isinstance(measure, Combined):
        return ()
    terms = getattr(measure, "terms_", None)
    require(type(terms) is tuple and {*map(type, terms)} == {Term}, "the parts are wrong")
    return measure.terms_


def _count_functions(measure: Measure) -> int:
    is_own = isinstance(measure, Function | Compiled)
    return is_own + sum(_count_functions(term.measure) for term in _terms_of(measure))


def _with_own_parts(saved: Combined, given: Any) -> tuple[Measure, Measure]:
    names = [term.name for term in saved.terms_ if _count_functions(term.measure)]
    if isinstance(given, Combined):
        given = {part.name: part.measure for part in check_parts(given.parts) if part.name in names}
    elif given is not None and not isinstance(given, Mapping) and len(names) == 1:
        given = {names[0]: given}
    if not isinstance(given, Mapping) or given.keys() != {*names}:
        raise ValueError(
            f"The parts {names} use your own functions, which are not saved. Pass the same "
            f"Combined, or just those: load(path, similarity={{{names[0]!r}: f}})."
        )
    terms, own = [*saved.terms_], {}
    for position, term in enumerate(terms):
        if term.name in names:
            with naming_part(term.name):
                measure, own[term.name] = with_own_code(term.measure, given[term.name])
            terms[position] = replace(term, measure=measure)
    with as_user_input():
        similarity = saved.unfitted().set_params(**own)
    saved.parts, saved.terms_ = similarity.parts, tuple(terms)
    return saved, similarity


def _own_measure(saved: Function | Compiled, given: Any) -> Measure:
    name = type(saved).__name__
    if given is None:
        raise ValueError(
            "This model uses your own function, which is not saved. Pass it: load(path, "
            f"similarity=csim.{name}(f, kind={saved.kind!r}))."
        )
    measure = given if isinstance(given, Measure) else saved.set_params(f=given)
    is_subclass = isinstance(saved, Function) and type(measure).prepare is Measure.prepare
    if not (type(measure) is type(saved) or is_subclass) or measure.kind != saved.kind:
        raise ValueError(
            f"The model was fitted with a {name} of kind {saved.kind!r}; got {given!r}."
        )
    measure.check_parameters()
    return measure
