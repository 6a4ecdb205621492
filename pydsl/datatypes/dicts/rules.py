"""What operators, builtins and methods compile to for dicts that are boxes, or must become so.

A fixed dict, and one from outside, stays as it is for as long as it is read by constant keys.
"""

from __future__ import annotations

import copy
import functools
import operator
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from typing import Any

from pydsl.datatypes.dicts import (  # noqa: F401 (they register rules)
    FACTORY,
    MAPPINGS,
    counters,
    dispatch,
    methods,
    table,
    views,
)
from pydsl.datatypes.dicts.operands import Test, boxing, is_a, is_fixed_dict, method_of, ordering
from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.heap import boxers
from pydsl.frontend.boxes.shapes import Shape
from pydsl.frontend.context import call
from pydsl.frontend.outside import capture
from pydsl.frontend.registry import implements, rule
from pydsl.frontend.syntax import WITHOUT_ASSIGNMENT
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import Bound, BoxValue, Record, active_heap

_is_mapping, _is_counter = is_a(*MAPPINGS), is_a(Counter)


def _both(test: Test) -> Test:
    return lambda first, second: test(first) and test(second)


# Making them


def _from_fixed(fixed: Record, shape: Shape) -> BoxValue:
    made = box.allocate(shape, len(fixed.fields))
    for key, value in fixed.fields.items():
        call(methods.set_item, made, key, value)
    return made


boxers[dict] = _from_fixed


@rule(dict)
def _dict(source: Any = (), /, **more: Any) -> Any:
    if is_fixed_dict(source) or (isinstance(source, tuple) and not source):
        return Record(dict, getattr(source, "fields", {}) | more)
    return call(methods.make, dict, source, **more)


rule(OrderedDict)(functools.partial(call, methods.make, OrderedDict))
implements(defaultdict)(methods.make_with_default)
implements(Counter)(counters.make)
rule(copy.copy, when=_is_mapping)(boxing(methods.copy))
registry.takes_as_given(defaultdict)


@registry.attribute(type, "fromkeys")
def _fromkeys(cls: type) -> Any:
    return (
        Bound(methods.fromkeys, cls) if cls in MAPPINGS else capture("attribute", cls, "fromkeys")
    )


@registry.attribute(defaultdict, FACTORY)
def _factory(mapping: Any) -> Any:
    if isinstance(factory := box.get(mapping, FACTORY), tuple):
        raise CompileError("a factory that the kernel defines cannot be read back", help="name it")
    return factory


# Items


def _needs_box(mapping: Any, key: Any, *_: Any) -> bool:
    is_in_place = isinstance(mapping, Record) or type(mapping) is dict
    is_constant = is_plain(key) and not isinstance(key, list | slice)
    return _is_mapping(mapping) and not (is_in_place and is_constant)


def _dispatches(mapping: Any, key: Any) -> bool:
    return _needs_box(mapping, key) and dispatch.holds_functions(mapping)


rule(operator.getitem, when=_needs_box)(boxing(methods.get_item))
rule(operator.contains, when=_needs_box)(boxing(table.has_key))
rule(operator.getitem, when=_dispatches)(dispatch.get)
rule(operator.contains, when=_dispatches)(dispatch.has_key)
rule(operator.setitem, when=_is_mapping)(boxing(methods.set_item))
rule(operator.delitem, when=_is_mapping)(boxing(methods.delete_item))


def _get(in_place: Callable[[Any], Bound]) -> None:
    @box.step
    def get(mapping: Any, key: Any, default: Any = None, /) -> Any:
        if _dispatches(mapping, key):
            return dispatch.get(mapping, key, default)
        if _needs_box(mapping, key):
            return call(methods.get, box.boxed(mapping), key, default)
        return in_place(mapping).function(mapping, key, default)

    def bound(mapping: Any) -> Bound:
        return Bound(get, mapping) if active_heap.get() else in_place(mapping)

    registry.attribute(dict, "get")(bound)


_get(registry.attributes[dict, "get"])
for _method in (methods.copy, methods.pop, methods.popitem, methods.setdefault, methods.update):
    method_of(dict, _method)
method_of(dict, table.clear)
method_of(OrderedDict, methods.move_to_end)
method_of(OrderedDict, methods.pop_either_end, "popitem")
for _method in counters.METHODS:
    method_of(Counter, _method)


# Operators

rule(operator.or_, when=_both(_is_mapping))(boxing(methods.merge, 2))
rule(operator.ior, when=_is_mapping)(boxing(methods.updated))
ordering(_both(_is_mapping), boxing(methods.are_equal, 2))
ordering(_both(_is_counter), boxing(counters.are_equal, 2), boxing(counters.is_within, 2))
rule(operator.pos, when=_is_counter)(boxing(counters.positive))
rule(operator.neg, when=_is_counter)(boxing(counters.negative))
for _operator, _method in counters.BINARY.items():
    _is_in_place = _operator in WITHOUT_ASSIGNMENT
    _test = (lambda a, b: _is_counter(a) and _is_mapping(b)) if _is_in_place else _both(_is_counter)
    rule(_operator, when=_test)(boxing(_method, 2))
