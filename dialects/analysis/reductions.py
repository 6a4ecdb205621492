"""Reduction recognition: which loop-carried values can be computed in pieces and then combined."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import NamedTuple

from dialects import arith, complex, py, scf
from ir import builder
from ir.core import Op, Value, clone_ops
from ir.interfaces import RegionBranch
from ir.traits import TERMINATOR
from ir.types import ComplexType, FloatType, IndexType, IntegerType

_IDENTITIES = {
    "arith.addi": 0,
    "arith.addf": -0.0,
    "complex.add": -0.0,
    "arith.xori": 0,
    "arith.muli": 1,
    "arith.mulf": 1.0,
    "complex.mul": 1.0,
}
_SUBTRACTIONS = {
    "arith.subi": arith.AddI,
    "arith.subf": arith.AddF,
    "complex.sub": complex.Add,
}
_EXTREMA = ("maxsi", "minsi", "maxui", "minui", "maximumf", "minimumf", "maxnumf", "minnumf")
_IDEMPOTENT = {f"arith.{name}" for name in ("andi", "ori", *_EXTREMA)}
_ORDERS = ("gt", "lt", "ge", "le")


class LoopReduction(NamedTuple):
    """How to compute a loop-carried value in pieces."""

    start: Callable[[Value], Value]
    """Builds what each piece starts from, given what the whole loop starts from."""
    combine: Callable[[Value, Value], Value]
    """Builds the combination of the pieces so far with the next one."""
    is_checked: bool = False
    """Whether the updates are checked for overflow."""


class _Update(NamedTuple):
    """One way in which the body changes the value. All must be of one kind."""

    kind: object
    result: Value
    combine: Callable[[Value, Value], Value]


def reduction_of(loop: scf.For, position: int) -> LoopReduction | None:
    carried, yielded = loop.carried[position], loop.yielded[position]
    if not isinstance(carried.type, IntegerType | IndexType | FloatType | ComplexType):
        return None
    if not carried.is_used:
        return LoopReduction(lambda initial: initial, lambda _, last: last)
    chain = _UseChain(loop, position)
    if not chain.follow(carried) or yielded not in chain.values or not chain.is_closed():
        return None
    if len({update.kind for update in chain.updates}) != 1:
        return None
    kind, _, combine = chain.updates[0]
    if not isinstance(kind, str) or kind not in _IDENTITIES:
        return LoopReduction(lambda initial: initial, combine)

    def checked(partial: Value, piece: Value) -> Value:
        if chain.is_checked:
            py.CheckOverflow.of_operation(kind, partial, piece)
        return combine(partial, piece)

    return LoopReduction(
        lambda initial: _identity(_IDENTITIES[kind], initial), checked, chain.is_checked
    )


def exact_reductions(loop: scf.For) -> dict[Value, LoopReduction]:
    """The carried integers that come out the same in any order, and cannot overflow."""
    found = {
        value: reduction_of(loop, position)
        for position, value in enumerate(loop.carried)
        if isinstance(value.type, IntegerType | IndexType) and value.is_used
    }
    return {value: each for value, each in found.items() if each and not each.is_checked}


def _identity(number: float, like: Value) -> Value:
    if isinstance(like.type, ComplexType):
        return complex.constant(builtins.complex(number, -0.0), like.type)
    return arith.constant(number, like.type)


class _UseChain:
    """The def-use chain from a carried value to its yield. A reduction's has no other users."""

    def __init__(self, loop: scf.For, position: int) -> None:
        self.loop = loop
        self.position = position
        self.values: set[Value] = set()
        self.updates: list[_Update] = []
        self.inside: list[Value] = []
        """Values that must turn out to be in the chain."""
        self.outside: list[Value] = []
        self.is_checked = False

    def follow(self, start: Value) -> bool:
        pending = [start]
        while pending:
            value = pending.pop()
            if value not in self.values:
                self.values.add(value)
                for user in value.users:
                    following = self._through(user, value)
                    if following is None:
                        return False
                    pending += following
        return True

    def is_closed(self) -> bool:
        return self.values.issuperset(self.inside) and self.values.isdisjoint(self.outside)

    def _through(self, op: Op, value: Value) -> list[Value] | None:
        """What a use makes of the value, or None if no reduction uses it so."""
        if op is self.loop.body.entry.last:
            places = [place for place, operand in enumerate(op.operands) if operand is value]
            return [] if places == [self.position] else None
        if isinstance(op, py.CheckOverflow):
            self.is_checked = True
            return []
        if isinstance(op, arith.CmpF | arith.CmpI):
            choice = op.result.only_user
            return [] if choice is not None and _comparison_of(choice) is op else None
        if isinstance(op, arith.Select) and _comparison_of(op) is None:
            if op.condition is not value:
                self.inside += op.operands[1:]
                return [op.result]
        elif holder := RegionBranch.of(op.parent_op if op.traits & TERMINATOR else op):
            return self._flow(holder, op, value)
        update = _update_by(op, value)
        if update is None:
            return None
        others = [operand for operand in op.operands[-2:] if operand is not value]
        self.outside += others or [value]
        self.updates.append(update)
        return [update.result]

    def _flow(self, holder: RegionBranch, op: Op, value: Value) -> list[Value] | None:
        controls = {scf.For: 3, scf.If: 1, scf.IndexSwitch: 1, scf.Condition: 1}.get(type(op), 0)
        if value in op.operands[:controls]:
            return None
        edges = [e for flow in holder.flows() for e in zip(flow.values, flow.into, strict=False)]
        targets = [target for source, target in edges if source is value]
        self.inside += [source for source, target in edges if target in targets]
        return targets


def _comparison_of(op: Op) -> arith.CmpF | arith.CmpI | None:
    """The comparison, if the op selects the greater or the lesser of two values."""
    test = op.condition.owner if isinstance(op, arith.Select) else None
    if isinstance(test, arith.CmpF | arith.CmpI) and test.predicate.endswith(_ORDERS):
        # An unordered predicate would let a NaN erase all that came before it.
        is_total = isinstance(test, arith.CmpI) or test.predicate.startswith("o")
        return test if is_total and set(test.operands) == set(op.operands[1:]) else None
    return None


def _update_by(op: Op, value: Value) -> _Update | None:
    if (test := _comparison_of(op)) is not None:
        other = op.operands[1]
        if other is value:
            return None

        def choose(partial: Value, piece: Value) -> Value:
            mapping = {value: partial, other: piece}
            clone_ops([test, op], mapping)
            return mapping[op.result]

        return _Update((test.predicate, test.lhs is value), op.result, choose)
    cls: type[Op] = type(op)
    if op.name in _SUBTRACTIONS and op.operands[0] is value:
        cls = _SUBTRACTIONS[op.name]
    elif op.name not in _IDENTITIES and op.name not in _IDEMPOTENT:
        return None

    def combine(partial: Value, piece: Value) -> Value:
        return builder.insert(
            cls.create([partial, piece], [partial.type], location=op.location)
        ).result

    return _Update(cls.name, op.result, combine)
