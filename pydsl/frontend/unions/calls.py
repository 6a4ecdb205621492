"""Calls of the library, whose rules know only plain values, on optionals, variants and unions."""

from __future__ import annotations

import operator
from collections.abc import Set
from functools import partial
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import flow, lattice, optionals, registry, syntax
from pydsl.frontend.context import current
from pydsl.frontend.frames import innermost
from pydsl.frontend.iterables import SOURCES
from pydsl.frontend.numbers import limits, materialize
from pydsl.frontend.raising import fail
from pydsl.frontend.unions import narrowing, splitting
from pydsl.frontend.unions.splitting import Arguments, Keywords, found_in, split, with_each
from pydsl.frontend.values import (
    ArrayValue,
    BoxValue,
    Opaque,
    OrNone,
    UnionValue,
    Variant,
    active_heap,
    class_of,
    describe,
    is_number,
)
from pydsl.language.types import INT

_SUBSCRIPTS = (operator.getitem, operator.setitem)
_ON_CONTAINER = (len, isinstance, type, bool, operator.truth)
_ON_ITEMS = (*_SUBSCRIPTS, operator.delitem, operator.contains)
_COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
_ON_SEQUENCES: dict[Any, int] = {
    **dict.fromkeys((*_COMPARISONS, operator.add, operator.iadd), 2),
    **dict.fromkeys((operator.mul, iter, list, tuple, dict, set, frozenset), 1),
}
"""These only hand on the items of their first so many arguments, if those are fixed sequences."""
_EXAMPLES: dict[type, Any] = {
    **{cls: partial(cls, 1) for cls in (bool, int, float, str)},
    **{cls: cls for cls in (list, tuple, dict, set)},
}
"""Classes for which it does not depend on the values whether an operator raises `TypeError`."""


def call_with_members(function: Any, args: Arguments, kwargs: Keywords) -> Any:
    """`NotImplemented` if the function's rules can take the arguments as they are."""
    if function in registry.taking_as_given or (
        function in _ON_ITEMS and _holds_any(args[0], function)
    ):
        return NotImplemented
    if (
        active_heap.get()
        and function in _ON_SEQUENCES
        and all(isinstance(x, tuple | list) for x in args[: _ON_SEQUENCES[function]])
    ):
        return NotImplemented
    only_holds = bool(args) and isinstance(args[0], tuple | list)
    skipped = int(only_holds and function in (*_SUBSCRIPTS, *_ON_CONTAINER))
    found = found_in((args[skipped:], list(kwargs.values())), (OrNone, Variant, UnionValue))
    if not found:
        return NotImplemented
    if any(isinstance(each, OrNone) for each in found):
        return _with_optional(function, args, kwargs)
    variants = [each for each in found if isinstance(each, Variant)]
    # Iterators have no join, so each item of a variant branches on its own.
    if variants and function not in SOURCES:
        return split(variants[0], partial(_for_member, function, args, kwargs, variants[0]))
    unions = _inspected(function, args, kwargs, [x for x in found if isinstance(x, UnionValue)])
    return _with_unions(function, args, kwargs, unions) if unions else NotImplemented


def _holds_any(container: Any, function: Any) -> bool:
    """Whether it is a box, or will be one once it has been changed."""
    is_changed = function in (operator.setitem, operator.delitem)
    is_table = bool(active_heap.get()) and issubclass(class_of(container), dict | Set)
    return (
        isinstance(container, BoxValue) or is_table or (is_changed and class_of(container) is list)
    )


def _given(function: Any, args: Arguments, kwargs: Keywords, value: Any, member: Any) -> Any:
    return with_each(lambda each: member if each is value else each, function, args, kwargs)


def _for_member(function: Any, args: Arguments, kwargs: Keywords, value: Any, member: Any) -> Any:
    """An operator that Python lacks for one member raises, as that member may never get here."""
    classes = [class_of(member if each is value else each) for each in args]
    is_operator = function in syntax.SPELLINGS and function not in (operator.mod, operator.imod)
    if is_operator and active_heap.get() and all(cls in _EXAMPLES for cls in classes):
        try:
            function(*(_EXAMPLES[cls]() for cls in classes))
        except TypeError as error:
            fail(TypeError, str(error))
        except (ArithmeticError, LookupError):
            pass
    return _given(function, args, kwargs, value, member)


def _with_optional(function: Any, args: Arguments, kwargs: Keywords) -> Any:
    for place, argument in enumerate(args):
        if isinstance(argument, OrNone):
            use = partial(_given, function, args, kwargs, argument)
            if function in optionals.TAKING_NONE:
                return split(argument, use)
            is_operand = function in optionals.REJECTING_NONE and not _is_format(function, args)
            if is_operand or (function in _SUBSCRIPTS and place == 0):
                return use(optionals.present(argument))
    if active_heap.get() is None:
        raise CompileError(
            "a value that may be None cannot be used here",
            help="hold it in a variable, and test that with `is not None` first",
        )
    if function in SOURCES:
        for source in args[SOURCES[function]]:
            if isinstance(source, OrNone):
                return _given(function, args, kwargs, source, optionals.present(source))
        return NotImplemented
    optional, *_ = found_in((args, list(kwargs.values())), OrNone)
    use = partial(_given, function, args, kwargs, optional)

    def use_or_raise(member: Any) -> Any:
        """As a keyword, None has a meaning of its own. Anywhere else it is taken for a mistake."""
        try:
            return flow.tentatively(innermost.get(), partial(use, member))
        except CompileError:
            if member is None and optional in found_in(args, OrNone):
                fail(TypeError, f"expected {describe(optional.value)}, but got None")
            raise

    return split(optional, use_or_raise)


def _is_format(function: Any, args: Arguments) -> bool:
    return function in (operator.mod, operator.imod) and class_of(args[0]) in (str, bytes)


def _inspected(
    function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]
) -> list[UnionValue]:
    """The unions whose class a rule would read. The others only pass through it, to other calls."""
    if function in registry.handing_on:
        return []
    given = [*args, *kwargs.values()]
    if registry.is_numpy(function) or any(isinstance(x, ArrayValue | Opaque) for x in given):
        return unions
    is_operator = function in syntax.SPELLINGS and function not in _SUBSCRIPTS
    if is_operator and not all(map(is_number, given)):
        return []
    if function in _SUBSCRIPTS:
        given = given[:1]
    return [union for union in unions if any(union is each for each in given)]


def _with_unions(function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]) -> Any:
    for shortcut in registry.shortcuts:
        if (value := shortcut(function, args, kwargs, unions)) is not NotImplemented:
            return value
    if current().takes_common_types:
        return with_each(lattice.collapse, function, args, kwargs)
    try:
        if splitting.count_cases(unions) > splitting.MAX_CASES:
            raise splitting.too_many_cases()
        return flow.tentatively(
            innermost.get(), lambda: each_member(function, args, kwargs, unions[0])
        )
    except CompileError:
        if all(map(is_number, (*args, *kwargs.values()))) and function in registry.foldables:
            raise
    return with_each(partial(narrowing.in_common_class, function), function, args, kwargs)


def each_member(function: Any, args: Arguments, kwargs: Keywords, number: UnionValue) -> Any:
    """Branch on the tag of one argument, and compile the call for each of its members."""

    def use(member: Any) -> Any:
        value = _given(function, args, kwargs, number, member)
        if type(value) is int and number.type.kind in "iu":
            # A constant that no integer type holds beside the other members could not be joined.
            room = limits(number.type.dtype if number.type.dtype == np.uint64 else INT.dtype)
            return value if room.low <= value <= room.high else materialize(value)
        return value

    return split(number, use)
