"""Taking the common type where only one type will do. A check raises if that changes anything."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from dialects import py
from ir.core import Block
from pydsl.frontend import lattice, registry
from pydsl.frontend.context import call, current, inside
from pydsl.frontend.frames import innermost
from pydsl.frontend.members import collapsed, members_of
from pydsl.frontend.models import as_flag, flatten
from pydsl.frontend.numbers import some, truth
from pydsl.frontend.raising import Unreachable, fail
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import (
    Conflict,
    Number,
    OrNone,
    UnionValue,
    Variant,
    describe,
    items_in,
    parts,
    scalar_type,
    type_of,
)
from pydsl.language.types import Scalar
from pydsl.language.unions import VariantType, holds

_ADVICE = "give the number one class on every path"


def in_common_class(function: Any, number: Any) -> Any:
    """A union as its common type, for a call that cannot be compiled for each of its members."""
    if not isinstance(number, UnionValue):
        return number
    common: Any = collapsed(number.union)

    def check(member: Any) -> None:
        if (type := scalar_type(member)) and type.dtype != common.dtype:
            name = registry.name_of(function)
            fail(ValueError, f"`{name}` is compiled for {common}, but got {type}: {_ADVICE}")

    split(number, check)
    return lattice.collapse(number)


def with_one_type(value: Any, compile_again: Callable[[], Any]) -> Any:
    """The result of a call, in the types that it has if every union takes its common type."""
    frame, context = innermost.get(), current()
    variables, outer = frame.variables, context.takes_common_types
    frame.variables, context.takes_common_types = dict(variables), True
    try:
        with inside(Block()):
            sample = compile_again()
    except Unreachable:
        return value
    finally:
        frame.variables, context.takes_common_types = variables, outer
    return _like(value, sample)


def _like(value: Any, sample: Any) -> Any:
    if type(value) in (tuple, list) and type(sample) is type(value):
        return type(value)(map(_like, value, sample))
    if not isinstance(value, Variant) or isinstance(sample, Variant):
        return value

    def use(member: Any) -> Any:
        member = _like(member, sample)
        if isinstance(lattice.join(type_of(member), type_of(sample)), Conflict | VariantType):
            want, got = (str(x) if describe(x) == "type" else describe(x) for x in (sample, member))
            fail(ValueError, f"this is compiled to give {want}, but would give {got}: {_ADVICE}")
        return member

    return split(value, use)


def check_exact(result: Any) -> None:
    """Raise unless each union in a result keeps its value when it takes its common type."""
    if isinstance(result, OrNone | Variant):
        if any(isinstance(part, UnionValue) for part in parts(result)):
            split(result, check_exact)
    elif isinstance(result, UnionValue):
        common: Any = collapsed(result.union)
        if not holds(common, result.union.members):
            split(result, functools.partial(_check_held, common))
    else:
        for item in items_in(result) or ():
            check_exact(item)


def _check_held(common: Scalar, member: Any) -> None:
    own: Any = scalar_type(member)
    if holds(common, members_of(type_of(member))) or not current().options.checks:
        return
    if own.python and own.kind in "fc" and not common.python:
        return  # It is weak, so NumPy too rounds it to the other type.
    # An integer that does not fit an integer type raises here.
    kept = Number(flatten(member, common)[0], common)
    if common.kind in "fc":
        # Python's own numbers compare by their exact values.
        exact = call(int if own.kind in "iu" else complex, member), call(complex, kept)
        is_same = some([truth(call(operator.eq, *exact)), truth(call(operator.ne, member, member))])
        message = f"this {own} must become a {common}, which would round it: {_ADVICE}"
        # Like an overflow, a Python int too long for a NumPy float is left out of `mlir()`.
        py.raise_unless(as_flag(is_same), "ValueError", message, own.python and not common.python)
