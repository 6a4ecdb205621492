"""The attributes and the items of unions and variants."""

from __future__ import annotations

import operator
from typing import Any

from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.iterables import Counted, suspended
from pydsl.frontend.numbers import as_index
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import fallback_attribute, rule
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import (
    BoxValue,
    UnionValue,
    Variant,
    active_heap,
    class_of,
    describe,
    is_number,
)

fallback_attribute(UnionValue)(lambda number, name: call(getattr, number, name))


@fallback_attribute(Variant)
def _attribute(variant: Variant, name: str) -> Any:
    if name == "flat":
        raise CompileError(
            f"`.flat` of {describe(variant)} is not supported", help="use `.ravel()`"
        )
    if name == "shape" and len({getattr(each, "ndim", 0) for each in variant.members}) > 1:
        # Tuples of several lengths have no join, so they stay apart until they are used.
        return Variant(variant.tag, tuple(load_attribute(each, name) for each in variant.members))
    return split(variant, lambda member: _of_member(member, name))


def _of_member(member: Any, name: str) -> Any:
    """A builtin value may stand beside another kind, on a path that never reads its attribute."""
    cls = class_of(member)
    if (
        active_heap.get()
        and (is_number(member) or cls in (str, list, dict, set))
        and not hasattr(cls, name)
    ):
        fail(AttributeError, f"'{cls.__name__}' object has no attribute '{name}'")
    return load_attribute(member, name)


@rule(iter, when=lambda value: isinstance(value, Variant))
def _items(variant: Variant) -> Any:
    if any(isinstance(member, BoxValue) for member in variant.members):
        # Iterators of several kinds can meet only as suspended ones.
        return split(variant, lambda member: call(suspended, _iterable(member), True))
    length = as_index(call(len, variant))
    return Counted(0, length, lambda k: call(operator.getitem, variant, facts.as_int(k)))


def _iterable(member: Any) -> Any:
    if is_number(member):
        fail(TypeError, f"'{class_of(member).__name__}' object is not iterable")
    return member
