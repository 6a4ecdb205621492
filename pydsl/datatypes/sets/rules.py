"""What operators, builtins and methods compile to for sets, frozensets and the views like them."""

from __future__ import annotations

import copy
import functools
import operator
from typing import Any

import numpy as np

from pydsl.datatypes.dicts.operands import boxing, is_a, method_of, ordering
from pydsl.datatypes.dicts.views import SET_LIKE
from pydsl.datatypes.hashing import key_hash
from pydsl.datatypes.sets import methods
from pydsl.frontend import registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.context import call
from pydsl.frontend.registry import rule
from pydsl.frontend.values import Bound, class_of

_is_set, _is_view = is_a(*methods.SETS), is_a(*SET_LIKE)


def _are_set_like(*pair: Any) -> bool:
    return all(_is_set(each) or _is_view(each) for each in pair)


def _takes_any_iterable(*pair: Any) -> bool:
    """A view does, on either side, unless NumPy answers first."""
    return any(map(_is_view, pair)) and not issubclass(class_of(pair[0]), np.ndarray | np.generic)


def _of_views(method: Any, first: Any, second: Any) -> Any:
    if method is methods.intersection and not _is_view(first):
        first, second = second, first
    is_searched = method is methods.intersection
    return call(method, first if is_searched else call(methods.make, set, first), second)


def _in_place(method: Any, items: Any, other: Any) -> Any:
    call(method, items := box.boxed(items), other)
    return items


for _cls in methods.SETS:
    rule(_cls)(functools.partial(call, methods.make, _cls))
    for _method in methods.QUERIES:
        method_of(_cls, _method)
for _method in methods.CHANGES:
    method_of(set, _method)
for _cls in SET_LIKE:
    registry.method(_cls, "isdisjoint", methods.isdisjoint)
for (_operator, _assigning), (_method, _changing) in methods.ALGEBRA.items():
    for _cls in methods.SETS:
        method_of(_cls, _method)
    method_of(set, _changing)
    rule(_operator, when=_takes_any_iterable)(functools.partial(_of_views, _method))
    rule(_operator, when=lambda a, b: _is_set(a) and _is_set(b))(boxing(_method, 2))
    rule(_assigning, when=lambda a, b: is_a(set)(a) and _is_set(b))(
        functools.partial(_in_place, _changing)
    )

registry.wrapping.add(methods.__name__)
for _name in ("union", "intersection"):
    _method = getattr(methods, _name)
    registry.variadics[_method] = Bound(methods.with_each, _method)
    registry.variadics[getattr(set, _name)] = Bound(methods.of_all, _method)

rule(operator.contains, when=_is_set)(boxing(methods.contains))
rule(copy.copy, when=_is_set)(boxing(methods.copy))
rule(key_hash, when=is_a(frozenset))(boxing(methods.hash_of))
ordering(
    _are_set_like,
    functools.partial(call, methods.are_equal),
    functools.partial(call, methods.is_within),
)
