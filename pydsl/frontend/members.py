"""The join of the types of numbers: a union of their classes, or their common type."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeGuard

import numpy as np

from dialects.arith.intervals import Interval
from pydsl.frontend.numbers import limits, promote
from pydsl.frontend.values import is_number
from pydsl.language.types import INT, Constant, Scalar, Type
from pydsl.language.unions import Member, UnionType, holds, scalar_of

MAX_CONSTANTS = 2
"""How many constants of one class a union keeps apart: enough for the bounds of a clamp."""
_INT64, _UINT64 = Scalar(INT.dtype), Scalar(np.dtype(np.uint64))
_INTEGERS = [Scalar(np.dtype(f"{kind}{size}")) for size in (1, 2, 4, 8) for kind in "ui"]


def members_of(type: Type) -> tuple[Member, ...]:
    """Empty, unless it is the type of a number."""
    if isinstance(type, UnionType):
        return type.members
    if isinstance(type, Constant) and isinstance(type.value, np.number | np.bool):
        return (scalar_of(type),) if is_number(type.value) else ()
    is_member = isinstance(type, Scalar) or (isinstance(type, Constant) and is_number(type.value))
    return (type,) if is_member else ()  # type: ignore[return-value]


def run_time(member: Member) -> Scalar:
    """The member's class. An int constant leaves its value in the type."""
    scalar = scalar_of(member)
    if isinstance(member, Constant) and scalar == INT:
        return Scalar(INT.dtype, True, (member.value, member.value))
    return scalar


def unite(members: Iterable[Member]) -> Scalar | UnionType | None:
    """The least type with these members, or None if no integer type has room for them all."""
    by_class: dict[Scalar, list[Member]] = {}
    for member in members:
        by_class.setdefault(scalar_of(member), []).append(member)
    kept: list[Member] = []
    for _, alike in sorted(by_class.items(), key=lambda entry: str(entry[0])):
        constants = {member for member in alike if isinstance(member, Constant)}
        are_constants = all(isinstance(member, Constant) for member in alike)
        if are_constants and len(constants) <= MAX_CONSTANTS and len(by_class) > 1:
            kept += sorted(constants, key=lambda constant: repr(constant.value))
        else:
            kept.append(common_type(alike) or INT)
    carrier = common_type(kept) or _wrapping_carrier(kept)
    if carrier is None or len(kept) == 1:
        return carrier
    if carrier.kind in "iu" and not holds(carrier, kept) and holds(_INT64, kept):
        carrier = _INT64
    return UnionType(tuple(kept), Scalar(carrier.dtype, carrier.python))


def _wrapping_carrier(members: list[Member]) -> Scalar | None:
    """uint64, if only negative ints beside it have no room. The carrier then wraps those."""
    fit = all(holds(_INT64, [member]) or holds(_UINT64, [member]) for member in members)
    return _UINT64 if fit and _UINT64 in members else None


def common_type(members: Iterable[Member]) -> Scalar | None:
    """NumPy's result type, widened until the int constants fit it. None if none is so wide."""
    types = list(map(run_time, members))
    common = promote(*types)
    literals = [literal for type in types for literal in type.literals or ()]
    if not literals or common.kind not in "iu":
        return common
    if common.python:
        return Scalar(common.dtype, True, (min(literals), max(literals)))
    needed = Interval(min(literals), max(literals)), limits(common.dtype)
    return next((t for t in _INTEGERS if all(n.within(limits(t.dtype)) for n in needed)), None)


def collapsed(type: Type) -> Type:
    """The type with the common type of its members in place of each union."""
    return type.map(lambda t: common_type(t.members) or t.carrier if _is_union(t) else t)


def collapsed_if_lossless(type: Type) -> Type:
    def collapse(part: Type) -> Type:
        common = common_type(part.members) if isinstance(part, UnionType) else None
        return common if common and holds(common, members_of(part)) else part

    return type.map(collapse)


def without_constants(type: Type) -> Type:
    """The type with their whole classes in place of the constants in its unions."""
    return type.map(lambda t: unite(map(run_time, t.members)) or t if _is_union(t) else t)


def _is_union(type: Type) -> TypeGuard[UnionType]:
    return isinstance(type, UnionType)
