"""When an operation on a union's converted number gives what it gives on the member itself."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pydsl.frontend import syntax
from pydsl.frontend.folding import fold
from pydsl.frontend.members import members_of
from pydsl.frontend.numbers import promote
from pydsl.frontend.raising import Unreachable
from pydsl.frontend.values import UnionValue, is_number, scalar_type, type_of
from pydsl.language.types import COMPLEX, FLOAT, SCALARS, Constant, Scalar
from pydsl.language.unions import Member, UnionType, holds, scalar_of

_EQUALITIES = (operator.eq, operator.ne)
_COMPARISONS = (*_EQUALITIES, operator.lt, operator.le, operator.gt, operator.ge)
_BITWISE = (operator.and_, operator.or_, operator.xor, operator.pos)
_NEVER_RAISING = (operator.add, operator.sub, operator.mul, operator.neg, operator.pos)
"""On floats and complex numbers, Python's operator is NumPy's."""
_WHOLE = (math.floor, math.ceil, math.trunc)
"""These round NumPy's integers to float64 first, and Python's not."""
_OPERATORS = {*syntax.WITHOUT_ASSIGNMENT.values(), *_COMPARISONS, *_NEVER_RAISING}
_OPERATORS |= {operator.invert, operator.abs, abs, divmod, pow}


def evaluated(function: Any, values: Sequence[Any]) -> Any:
    """What the function gives for these numbers; None if it raises."""
    try:
        value = fold(function, tuple(values), {})
    except Unreachable:
        return None
    return None if value is NotImplemented else value


def sample(function: Any, types: Sequence[Any]) -> Any:
    """What the function gives for some numbers of these types."""
    return evaluated(function, [t.value if isinstance(t, Constant) else t.cls(1) for t in types])


def carriers_of(operands: Sequence[Any]) -> list[Any]:
    return [x.type if isinstance(x, UnionValue) else type_of(x) for x in operands]


def shared_result(function: Any, operands: Sequence[Any], case: Sequence[Member]) -> Member | None:
    """The type of the result if the operands are these members, provided that the converted
    operands give that result, converted. Otherwise None."""
    want = sample(function, case)
    if not is_number(want):
        return None
    if not all(isinstance(member, Constant) for member in case):
        return scalar_type(want) if _computes_alike(function, operands, case) else None
    pairs: Any = zip(operands, case, strict=True)
    values = [evaluated(x.cls, [m.value]) if isinstance(x, UnionValue) else x for x, m in pairs]
    got = evaluated(function, values)
    if (type := scalar_type(got)) is None or not holds(type, [Constant(want)]):
        return None
    return members_of(Constant(want))[0] if Constant(type.cls(want)) == Constant(got) else None


def _computes_alike(function: Any, operands: Sequence[Any], case: Sequence[Member]) -> bool:
    types, carriers = list(map(scalar_of, case)), list(map(scalar_of, carriers_of(operands)))
    if types == carriers:
        return True
    unions = [(x.type, m) for x, m in zip(operands, case, strict=True) if isinstance(x, UnionValue)]
    rounded = {carrier.dtype for carrier, member in unions if not holds(carrier, [member])}
    own, common = promote(*types), promote(*carriers)
    kinds = {type.kind for type in (*types, *carriers)}
    is_ufunc = isinstance(function, np.ufunc)
    if function not in _OPERATORS and not is_ufunc:
        # Conversions and the functions of `math` go by value, but `round(x, n)` keeps the class.
        keeps_class = function is round and len(operands) > 1
        if function in _WHOLE and not holds(FLOAT, case):
            return False
        return not rounded and not keeps_class and (own.kind == "c") == (common.kind == "c")
    are_exact = "f" not in kinds or all(type.python or holds(type, case) for type in (own, common))
    if function in _COMPARISONS and are_exact and not rounded and "c" not in kinds:
        return True
    if own.dtype != common.dtype or function in (operator.pow, pow, np.power):
        return False
    # The operation rounds its operands to its own type, so they may have been rounded before.
    if rounded and (rounded != {own.dtype} or all(type.kind in "biu" for type in types)):
        return False
    if own.kind == "c":
        # float64 is a subclass of float, so a complex on its left takes it for one.
        is_numpy = COMPLEX not in (types[0], carriers[0]) and not (own.python or common.python)
        return function in _NEVER_RAISING or (is_numpy and function is operator.truediv) or is_ufunc
    if is_ufunc or not (own.python or common.python):
        return True
    if own.python == common.python:
        return function not in _COMPARISONS
    return function in ((*_NEVER_RAISING, abs) if own.kind == "f" else _BITWISE)


def is_stored_alike(union: UnionType, type: Scalar) -> bool:
    """Whether an array's element, or a NumPy scalar, can be made from the converted number.

    NumPy checks a Python number, and rounds a Python int to float64 first, but casts its own.
    """
    carrier = union.carrier
    if carrier.dtype == type.dtype and (carrier.kind in "fc" or union.is_lossless):
        return True
    if not union.is_lossless or (carrier.kind == "c" and type.kind != "c"):
        return False
    inexact = [m for m in union.members if not holds(type, [m])]
    if type.kind in "fcb":
        return all(scalar_of(m).kind in "fc" for m in inexact)
    return all(scalar_of(m) == carrier for m in inexact)


def is_numpy_class(function: Any) -> bool:
    return function in SCALARS and not SCALARS[function].python
