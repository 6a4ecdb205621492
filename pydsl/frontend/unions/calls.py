"""Calls of the library on unions: once on the converted number, or once for each member."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import registry, syntax
from pydsl.frontend.context import call
from pydsl.frontend.lattice import collapse
from pydsl.frontend.members import unite
from pydsl.frontend.numbers import limits, materialize, promote
from pydsl.frontend.unions import equivalence, model
from pydsl.frontend.unions.splitting import Arguments, Keywords, by_tag, found_in, with_each
from pydsl.frontend.values import (
    ArrayValue,
    Number,
    UnionValue,
    is_number,
    type_of,
)
from pydsl.language.types import INT, SCALARS, Scalar
from pydsl.language.unions import UnionType, scalar_of

MAX_CASES = 256


def call_with_unions(function: Any, args: Arguments, kwargs: Keywords) -> Any:
    """`NotImplemented` if the function's rules can take the arguments as they are."""
    unions = found_in((args, list(kwargs.values())), UnionValue)
    if not unions or function is min or function is max:
        return NotImplemented
    if function is range:
        return call(range, *[call(operator.index, bound) for bound in args], **kwargs)
    if function is operator.getitem or function is operator.setitem:
        return _subscript(function, args)
    if function is isinstance or function is print:
        shown = [each for each in args if isinstance(each, UnionValue)]
        return _each_member(function, args, kwargs, shown) if shown else NotImplemented
    if function in registry.foldables and all(map(is_number, (*args, *kwargs.values()))):
        return _on_numbers(function, args, kwargs, unions)
    arrays = [each for each in args if isinstance(each, ArrayValue)]
    if arrays and (function in syntax.SPELLINGS or isinstance(function, np.ufunc)):
        return with_each(partial(_beside, arrays[0]), function, args, kwargs)
    if function is type or registry.name_of(function).startswith("np."):
        return with_each(collapse, function, args, kwargs)
    return NotImplemented


def _beside(array: ArrayValue, number: Any) -> Any:
    """A union as the operand of an elementwise operation, in the type that it would be taken as."""
    if not isinstance(number, UnionValue):
        return number
    types = {promote(scalar_of(member), Scalar(array.dtype)) for member in number.union.members}
    return collapse(number, types.pop() if len(types) == 1 else None)


def _subscript(function: Any, args: Arguments) -> Any:
    """The converted number serves as an index, unless it may be a float."""
    split = [index for index in found_in(args[1], UnionValue) if index.type.kind in "fc"]
    owner, stored = args[0], args[2] if len(args) > 2 else None
    if isinstance(owner, ArrayValue) and isinstance(stored, UnionValue):
        is_alike = equivalence.is_stored_alike(stored.union, Scalar(owner.dtype))
        split += [] if is_alike else [stored]
    return _each_member(function, args, {}, split) if split else NotImplemented


def _on_numbers(function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]) -> Any:
    _check_size(unions)
    example = equivalence.sample(function, equivalence.carriers_of(args))
    if not (example is None or is_number(example) or isinstance(example, tuple)):
        return NotImplemented
    if equivalence.is_numpy_class(function):
        if all(equivalence.is_stored_alike(each.union, SCALARS[function]) for each in unions):
            return with_each(model.converted, function, args, kwargs)
    elif is_number(example) and not kwargs:
        value = _convert_first(function, args, unions, SCALARS[type(example)])
        if value is not None:
            return value
    return _each_member(function, args, kwargs, unions)


def _convert_first(
    function: Any, args: Arguments, unions: list[UnionValue], found: Scalar
) -> Number | None:
    """One call on the converted numbers, giving a `found`, if that is right for all members."""
    results = []
    for members in itertools.product(*(each.union.members for each in unions)):
        chosen = dict(zip(unions, members, strict=True))
        case: Any = [chosen[x] if isinstance(x, UnionValue) else type_of(x) for x in args]
        if (result := equivalence.shared_result(function, args, case)) is None:
            return None
        results.append(result)
    type = unite(results)
    if type is None or type.leaves()[0].dtype != found.dtype or len(type.leaves()) > 2:
        return None
    value = materialize(call(function, *map(model.converted, args))).value
    if isinstance(type, UnionType):
        tag = _result_tag(unions, list(map(type.position, results)))
        return UnionValue(value, type.carrier, type, tag, [])
    return Number(value, type)


def _result_tag(unions: Sequence[UnionValue], tags: Sequence[int]) -> Value:
    """`tags` has one for each combination of members."""
    if len(set(tags)) == 1:
        return model.tag(tags[0])
    size = len(tags) // len(unions[0].union.members)
    rows = [_result_tag(unions[1:], tags[at : at + size]) for at in range(0, len(tags), size)]
    return model.by_member(unions[0], rows)


def _each_member(function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]) -> Any:
    """Branch on the tag of the first union, and compile the call for each of its members."""
    number = unions[0]

    def on(position: int) -> Any:
        member = model.member(number, position)
        value = with_each(lambda x: member if x is number else x, function, args, kwargs)
        if type(value) is int and number.type.kind in "iu":
            # A constant that no integer type holds beside the other members could not be joined.
            room = limits(number.type.dtype if number.type.dtype == np.uint64 else INT.dtype)
            return value if room.low <= value <= room.high else materialize(value)
        return value

    _check_size(unions)
    return by_tag(number.tag, len(number.union.members), on)


def _check_size(unions: Sequence[UnionValue]) -> None:
    if math.prod(len(each.union.members) for each in unions) > MAX_CASES:
        raise CompileError(
            f"the types of these arguments depend on the path taken, in over {MAX_CASES} ways",
            help="convert some of them first, with `float(...)` or `int(...)`",
        )
