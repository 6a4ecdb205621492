"""The values of unions and variants, and their leaves."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from dialects import arith
from ir.core import Value
from pydsl.frontend.context import pure
from pydsl.frontend.lattice import positions_in
from pydsl.frontend.members import members_of
from pydsl.frontend.models import (
    Extents,
    Flag,
    Model,
    as_flag,
    flatten,
    undefined,
    unflatten_absent,
)
from pydsl.frontend.numbers import DType, cast, literal
from pydsl.frontend.values import Number, UnionValue, Variant, type_of
from pydsl.language.types import INT, Constant, Scalar
from pydsl.language.unions import TAG, Member, UnionType, VariantType, holds, scalar_of


def member(number: UnionValue, position: int) -> Any:
    """The number, given that it is this member."""
    type = number.union.members[position]
    if isinstance(type, Constant):
        return type.value
    return Number(number.held()[number.union.payload_of(type)], type)


def is_member(number: UnionValue, position: int) -> Value:
    return has_tag(number.tag, position)


def has_tag(value: Value, position: int) -> Value:
    return pure(arith.CmpI("eq", value, tag(position)))


def tag(position: int) -> Value:
    return literal(position, TAG.dtype)


def by_member(number: UnionValue, values: Sequence[Value | None]) -> Value:
    """The value for the member that the number is. None stands for any value."""
    cases = [(position, value) for position, value in enumerate(values) if value is not None]
    if all(v.type is number.tag.type and arith.constant_value(v) == k for k, v in cases):
        return number.tag
    chosen = cases.pop()[1]
    for position, value in reversed(cases):
        if value is not chosen:
            chosen = pure(arith.Select(is_member(number, position), value, chosen))
    return chosen


def converted(number: Any) -> Any:
    """A union as its carrier, which forgets the tag."""
    return Number(number.value, number.type) if isinstance(number, UnionValue) else number


def carrier_from_members(type: UnionType, leaves: Sequence[Value]) -> Value:
    """The converted number, computed anew from the tag and the payloads."""
    number = UnionValue(leaves[0], type.carrier, type, leaves[1], list(leaves[2:]))
    cases = [flatten(member(number, k), type)[0] for k in range(len(type.members))]
    return by_member(number, cases)


def _wrapped(number: Any, dtype: DType) -> Value:
    if isinstance(number, Number):
        return cast(number.value, number.type.dtype, dtype)
    return literal(int(number) % 2**64, dtype)


class UnionModel(Model, of=UnionType):
    def flatten(self, value: Any, type: UnionType, when: Flag) -> list[Value]:
        is_union = isinstance(value, UnionValue)
        if is_union and value.union == type:
            return list(value.held())
        positions = [type.position(each) for each in members_of(type_of(value))]
        numbers = [member(value, k) for k in range(len(positions))] if is_union else [value]

        def chosen(cases: Sequence[Value | None]) -> Any:
            return by_member(value, cases) if is_union else cases[0]

        def payload(number: Any, target: Member, dtype: DType) -> Value | None:
            is_kept = isinstance(target, Scalar) and target.dtype == dtype
            return flatten(number, target, when)[0] if is_kept else None

        if type.wraps:
            carried = chosen([_wrapped(number, type.carrier.dtype) for number in numbers])
        else:
            (carried,) = flatten(value, type.carrier, when)
        leaves = [carried, chosen(list(map(tag, positions)))]
        for dtype in type.payloads:
            pairs = zip(numbers, positions, strict=True)
            cases = [payload(number, type.members[position], dtype) for number, position in pairs]
            is_unused = all(case is None for case in cases)
            leaves.append(undefined(Scalar(dtype))[0] if is_unused else chosen(cases))
        return leaves

    def unflatten(self, type: UnionType, leaves: Iterator[Value], named: Extents) -> Any:
        value, position, *payloads = [next(leaves) for _ in type.leaves()]
        number = UnionValue(value, type.carrier, type, position, payloads)
        known = arith.constant_value(position)
        return member(number, known) if isinstance(known, int) else number

    def as_scalar(self, value: UnionValue, type: Scalar, when: Flag) -> Value:
        union = value.union
        if type.dtype == union.carrier.dtype and not union.wraps:
            return value.value
        if union.is_lossless and union.carrier.dtype == INT.dtype and type.kind in "iu":
            return flatten(Number(value.value, INT), type, when)[0]
        ints = [each for each in union.members if scalar_of(each) == INT]
        needs_check = type.kind in "iu" and not holds(type, ints)
        if union.is_lossless and INT not in ints and not needs_check:
            return cast(value.value, union.carrier.dtype, type.dtype)
        cases = [
            flatten(member(value, k), type, pure(arith.AndI(as_flag(when), is_member(value, k))))[0]
            for k in range(len(union.members))
        ]
        return by_member(value, cases)


class VariantModel(Model, of=VariantType):
    def flatten(self, value: Any, type: VariantType, when: Flag) -> list[Value]:
        given = value.members if isinstance(value, Variant) else [value]
        positions = positions_in(type, list(map(type_of, given)))
        leaves: dict[int, list[Value]] = {}
        chosen = tag(positions[-1])
        for old, (new, each) in enumerate(zip(positions, given, strict=True)):
            is_it = has_tag(value.tag.value, old) if isinstance(value, Variant) else as_flag(True)
            own = flatten(each, type.members[new], pure(arith.AndI(as_flag(when), is_it)))
            if new in leaves:
                own = [
                    pure(arith.Select(is_it, *pair)) for pair in zip(own, leaves[new], strict=True)
                ]
            leaves[new] = own
            chosen = pure(arith.Select(is_it, tag(new), chosen))
        if positions == list(range(len(type.members))):
            chosen = value.tag.value
        parts = (leaves.get(new) or undefined(each) for new, each in enumerate(type.members))
        return [chosen, *itertools.chain(*parts)]

    def unflatten(self, type: VariantType, leaves: Iterator[Value], named: Extents) -> Any:
        chosen = Number(next(leaves), TAG)
        return Variant(chosen, tuple(unflatten_absent(m, leaves, named) for m in type.members))
