"""Operations on unions that need no branch: the converted number gives every member's result."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ir.core import Value
from pydsl.frontend import syntax
from pydsl.frontend.context import call, current
from pydsl.frontend.folding import fold
from pydsl.frontend.members import members_of, unite
from pydsl.frontend.numbers import materialize, promote
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.registry import foldable, foldables, rule, shortcut
from pydsl.frontend.unions import model
from pydsl.frontend.unions.splitting import MAX_CASES, Arguments, Keywords, count_cases
from pydsl.frontend.values import Number, UnionValue, is_number, scalar_type, type_of
from pydsl.language.types import FLOAT, SCALARS, Constant, Scalar
from pydsl.language.unions import Member, UnionType, holds, scalar_of
from pydsl.language.vectors import COMPARISONS
from pydsl.library import ufuncs
from pydsl.library.scalars.conversions import is_stored_alike
from pydsl.library.scalars.operators import follows_python, is_numpys_kernel

_WHOLE = (math.floor, math.ceil, math.trunc)
"""These round NumPy's integers to float64 first, and Python's not."""
_PARTS = {name: operator.attrgetter(name) for name in ("real", "imag")}

foldable(*_PARTS.values())
for _name, _getter in _PARTS.items():
    rule(_getter)(functools.partial(load_attribute, name=_name))


@shortcut
def _on_numbers(function: Any, args: Arguments, kwargs: Keywords, unions: list[UnionValue]) -> Any:
    if function in (np.real, np.imag) and len(args) == 1:
        function, args = getattr, (args[0], function.__name__)
    if function is getattr and args[0] is unions[0] and args[1] in _PARTS:
        function, args = _PARTS[args[1]], args[:1]
    if kwargs or not all(map(is_number, args)) or count_cases(unions) > MAX_CASES:
        return NotImplemented
    if current().options.raises:
        # Only NumPy's numbers heed `np.errstate`, so then the class always matters.
        return NotImplemented
    function = syntax.WITHOUT_ASSIGNMENT.get(function, function)
    if function in SCALARS and not SCALARS[function].python:
        if all(is_stored_alike(each.union, SCALARS[function]) for each in unions):
            return call(function, *map(model.converted, args))
    elif function in foldables and is_number(example := _sample(function, _carriers_of(args))):
        return _convert_first(function, args, unions, SCALARS[type(example)])
    return NotImplemented


def _convert_first(function: Any, args: Arguments, unions: list[UnionValue], found: Scalar) -> Any:
    """One call on the converted numbers, giving a `found`, if that is right for all members."""
    results = []
    for members in itertools.product(*(each.union.members for each in unions)):
        chosen = dict(zip(unions, members, strict=True))
        case: Any = [chosen[x] if isinstance(x, UnionValue) else type_of(x) for x in args]
        if (result := _shared_result(function, args, case)) is None:
            return NotImplemented
        results.append(result)
    type = unite(results)
    if type is None or type.leaves()[0].dtype != found.dtype or len(type.leaves()) > 2:
        return NotImplemented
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


def _evaluated(function: Any, values: Sequence[Any]) -> Any:
    """What the function gives for these numbers; None if it raises."""
    try:
        value = fold(function, tuple(values), {})
    except Unreachable:
        return None
    return None if value is NotImplemented else value


def _sample(function: Any, types: Sequence[Any]) -> Any:
    """What the function gives for some numbers of these types."""
    return _evaluated(function, [t.value if isinstance(t, Constant) else t.cls(1) for t in types])


def _carriers_of(operands: Sequence[Any]) -> list[Any]:
    return [x.type if isinstance(x, UnionValue) else type_of(x) for x in operands]


def _shared_result(function: Any, operands: Sequence[Any], case: Sequence[Member]) -> Member | None:
    """The type of the result if the operands are these members, provided that the converted
    operands give that result, converted. Otherwise None."""
    want = _sample(function, case)
    if not is_number(want):
        return None
    if not all(isinstance(member, Constant) for member in case):
        return scalar_type(want) if _computes_alike(function, operands, case) else None
    pairs: Any = zip(operands, case, strict=True)
    values = [_evaluated(x.cls, [m.value]) if isinstance(x, UnionValue) else x for x, m in pairs]
    got = None if any(value is None for value in values) else _evaluated(function, values)
    if (type := scalar_type(got)) is None or not holds(type, [Constant(want)]):
        return None
    return members_of(Constant(want))[0] if Constant(type.cls(want)) == Constant(got) else None


def _computes_alike(function: Any, operands: Sequence[Any], case: Sequence[Member]) -> bool:
    types, carriers = list(map(scalar_of, case)), list(map(scalar_of, _carriers_of(operands)))
    if types == carriers:
        return True
    unions = [(x.type, m) for x, m in zip(operands, case, strict=True) if isinstance(x, UnionValue)]
    rounded = {carrier.dtype for carrier, member in unions if not holds(carrier, [member])}
    own, common = promote(*types), promote(*carriers)
    kinds = {type.kind for type in (*types, *carriers)}
    is_ufunc = isinstance(function, np.ufunc)
    is_comparison = function in COMPARISONS.values()
    if function not in ufuncs.OPERATORS and function is not pow and not is_ufunc:
        # Conversions and the functions of `math` go by value, but `round(x, n)` keeps the class.
        keeps_class = function is round and len(operands) > 1
        if function in _WHOLE and not holds(FLOAT, case):
            return False
        return not rounded and not keeps_class and (own.kind == "c") == (common.kind == "c")
    are_exact = "f" not in kinds or all(type.python or holds(type, case) for type in (own, common))
    if is_comparison and are_exact and not rounded and "c" not in kinds:
        return True
    if own.dtype != common.dtype or function in (operator.pow, pow, np.power):
        return False
    # The operation rounds its operands to its own type, so they may have been rounded before.
    if rounded and (rounded != {own.dtype} or all(type.kind in "biu" for type in types)):
        return False
    if is_ufunc:
        return True
    in_python = {follows_python(function, types), follows_python(function, carriers)}
    if len(in_python) > 1 or (own.kind == "c" and True in in_python):
        return is_numpys_kernel(function, own.kind)
    if own.kind == "c":
        return function is operator.truediv or is_numpys_kernel(function, "c")
    return not (is_comparison and own.python)
