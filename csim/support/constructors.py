"""Gives a class the constructor that scikit-learn asks for, from its annotated fields.

A dataclass would not do: Dask hashes and rebuilds one by its fields, and so loses what was fitted.
"""

from typing import TypeVar, dataclass_transform

from attrs import define, field
from attrs.setters import NO_OP

Class = TypeVar("Class")


@dataclass_transform()
def with_parameters(cls: type[Class], kw_only: bool = False) -> type[Class]:
    return define(cls, slots=False, eq=False, repr=False, on_setattr=NO_OP, kw_only=kw_only)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def with_keywords(cls: type[Class]) -> type[Class]:
    return with_parameters(cls, kw_only=True)
