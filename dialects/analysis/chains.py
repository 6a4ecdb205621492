"""The def-use chain of one variable through a loop's body, and what happens to it on the way."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from dialects import arith, complex, memref, py, scf, ub
from dialects.analysis.conditions import alternatives, conjuncts
from dialects.analysis.invariance import backward_slice
from dialects.analysis.order import ancestor_in
from ir.analysis.effects import only_reads
from ir.core import Block, Op, Value
from ir.interfaces import RegionBranch
from ir.traits import TERMINATOR
from ir.types import FloatType, IntegerType, i1

IDENTITIES: dict[type[Op], float] = {
    arith.AddI: 0,
    arith.AddF: -0.0,
    complex.Add: -0.0,
    arith.XOrI: 0,
    arith.MulI: 1,
    arith.MulF: 1.0,
    complex.Mul: 1.0,
}
_INVERSES: dict[type[Op], type[Op]] = {
    arith.SubI: arith.AddI,
    arith.SubF: arith.AddF,
    complex.Sub: complex.Add,
    arith.DivF: arith.MulF,
}
_EXTREMA = ("maxsi", "minsi", "maxui", "minui", "maximumf", "minimumf", "maxnumf", "minnumf")
_IDEMPOTENT = {f"arith.{name}" for name in ("andi", "ori", *_EXTREMA)}
_RESIZES = (arith.ExtF, arith.TruncF, arith.ExtSI, arith.ExtUI, arith.TruncI)
_CONTROLS = {arith.Select: 1, scf.For: 3, scf.If: 1, scf.IndexSwitch: 1, scf.Condition: 1}
"""How many of an op's first operands steer it, and are not passed on."""


class Order(NamedTuple):
    """Says when a new value replaces the old, as in `if new < old`."""

    test: type[arith.CmpF | arith.CmpI]
    predicate: str
    is_new_first: bool
    truth: bool

    def prefers(self, old: Value, new: Value) -> Value:
        """Build whether it does."""
        answer = self.test(self.predicate, *((new, old) if self.is_new_first else (old, new)))
        return (answer if self.truth else arith.XOrI(answer.result, arith.constant(1, i1))).result

    @staticmethod
    def of(condition: Value, truth: bool, old: Value, new: Value) -> Order | None:
        test = condition.owner
        if not isinstance(test, arith.CmpF | arith.CmpI) or old not in test.operands:
            return None
        is_new_first = test.rhs is old
        if not _is_same(test.operands[not is_new_first], new):
            return None
        # An unordered predicate would let a NaN erase all that came before it.
        is_total = isinstance(test, arith.CmpI) or test.predicate[0] == ("o" if truth else "u")
        if not is_total or not test.predicate.endswith(("gt", "lt", "ge", "le")):
            return None
        return Order(type(test), test.predicate, is_new_first, truth)


Kind = type[Op] | Order
"""An associative way to update a value."""


class UseChain:
    """All the values that a variable takes, from some first ones to the ops that `is_end` picks."""

    def __init__(
        self, starts: Iterable[Value], is_end: Callable[[Op, Value], bool], updates: bool = True
    ) -> None:
        """Without `updates`, what is computed from the variable is no longer part of it."""
        self._follows_updates = updates
        self.values: dict[Value, None] = {}
        self.kinds: set[Kind] = set()
        self.reads: list[Op] = []
        """The uses that neither update the variable nor pass it on."""
        self.is_checked = self.is_resized = False
        self.guards: set[Value] = set()
        """The conditions under which an `Order` replaces the value."""
        self._operands: list[Value] = []
        self._edges: list[tuple[Value, Value]] = []
        self._tests: dict[Value, list[Value]] = {}
        pending = list(starts)
        self._width = _width_of(pending[0])
        while pending:
            if (value := pending.pop()) not in self.values:
                self.values[value] = None
                for user in value.users:
                    pending += [] if is_end(user, value) else self._through(user, value)
        self.overwrites = [
            source
            for source, target in dict.fromkeys(self._edges)
            if source not in self.values
            and source.constant is not ub.POISON
            and not (updates and self._is_extremum(source, target))
        ]
        """The values that replace the variable, whatever it was."""

    @property
    def kind(self) -> Kind | None:
        """The one way in which the variable is updated, with values that do not depend on it."""
        if len(self.kinds) != 1 or not self.values.keys().isdisjoint(self._operands):
            return None
        (kind,) = self.kinds
        if self.is_checked and self.is_resized:
            return None
        return None if (self.is_checked or self.is_resized) and kind not in IDENTITIES else kind

    def note_order(self, guard: Value, holds: bool, old: Value, new: Value) -> bool:
        """Whether `new` replaces `old` only if it is greater, or only if it is less."""
        for condition, truth in conjuncts(guard, holds):
            if order := Order.of(condition, truth, old, new):
                self.kinds.add(order)
                self.guards.add(guard)
                self._tests.setdefault(condition, []).append(guard)
                self.reads = [op for op in self.reads if op is not condition.owner]
                return True
        return False

    def choices(self, loop: Op) -> list[Op] | None:
        """The ops that the guards steer, unless a comparison is put to some other use."""
        found: dict[Op, None] = {}
        for test, guards in self._tests.items():
            allowed, pending = set(backward_slice(guards, loop)), [test]
            for value in pending:
                for user in value.users:
                    op = user.parent_op if user.traits & TERMINATOR else user
                    if _is_steered_by(user, value) and value in guards:
                        found[user] = None
                    elif op and op.results and allowed.issuperset(op.results) and only_reads(op):
                        pending += [result for result in op.results if result not in pending]
                    else:
                        return None
        return list(found)

    def _is_extremum(self, new: Value, target: Value) -> bool:
        if not (sides := alternatives(target)):
            return False
        assert isinstance(target.owner, Op)
        holds = sides[0] is new
        old = sides[holds]
        return old in self.values and self.note_order(target.owner.operands[0], holds, old, new)

    def _through(self, op: Op, value: Value) -> list[Value]:
        """What a use makes of the value."""
        if self._follows_updates and self._is_update(op, value):
            return list(op.results)
        targets = _passed_on(op, value)
        self._edges += [(source, target) for target in targets for source in sources_of(target)]
        self.reads += [] if targets else [op]
        return targets

    def _is_update(self, op: Op, value: Value) -> bool:
        if isinstance(op, py.CheckOverflow):
            self.is_checked = True
        elif isinstance(op, _RESIZES) and 1 < self._width <= _width_of(op.result):
            self.is_resized = True
        elif (kind := _kind_of(op, value)) is not None:
            self.kinds.add(kind)
            others = [operand for operand in op.operands if operand is not value]
            self._operands += alternatives(op.result) or others or [value]
        else:
            return False
        return True


def _passed_on(op: Op, value: Value) -> list[Value]:
    if value in op.operands[: _CONTROLS.get(type(op), 0)]:
        return []
    if isinstance(op, arith.Select):
        return [op.result]
    if isinstance(op, py.Exchange):
        return [peer.old for peer in op.peers() if peer.old.is_used]
    branch = RegionBranch.of(op.parent_op if op.traits & TERMINATOR else op)
    flows = branch.flows() if branch else ()
    return [into for f in flows for s, into in zip(f.values, f.into, strict=False) if s is value]


def sources_of(value: Value) -> list[Value]:
    """The values that a choice or a loop may pass on as this one."""
    if sides := alternatives(value):
        return list(sides)
    if isinstance(value.owner, py.Exchange):
        return [peer.value for peer in value.owner.peers()]
    branch = RegionBranch.of(
        value.owner.parent_op if isinstance(value.owner, Block) else value.owner
    )
    flows = branch.flows() if branch else ()
    return [s for f in flows for s, into in zip(f.values, f.into, strict=False) if into is value]


def _is_same(first: Value, second: Value) -> bool:
    """They may be two loads of one element, as in `if ok and x[i] < best: best = x[i]`."""
    a, b = first.owner, second.owner
    if a is b or not (isinstance(a, memref.Load) and isinstance(b, memref.Load)):
        return first is second
    choice = b.parent_op
    if not isinstance(choice, scf.If) or choice.contains(a) or a.operands != b.operands:
        return False
    op = ancestor_in(choice.parent, a)
    while op is not None and op is not b and (op is choice or only_reads(op)):
        op = b.parent.first if op is choice and b.parent else op.next
    return op is b


def _width_of(value: Value) -> int:
    return value.type.width if isinstance(value.type, IntegerType | FloatType) else 0


def _is_steered_by(op: Op, value: Value) -> bool:
    return isinstance(op, arith.Select | scf.If) and value not in op.operands[1:]


def _kind_of(op: Op, value: Value) -> type[Op] | None:
    if isinstance(op, scf.If) and len(op.results) == 1 and op.result.type is i1 and only_reads(op):
        # `flag or test` and `flag and test`, in which the test may as well be made.
        sides = alternatives(op.result)
        for side, known, kind in ((0, 1, arith.OrI), (1, 0, arith.AndI)):
            if arith.constant_value(sides[side]) == known:
                return kind
    if type(op) in _INVERSES:
        return _INVERSES[type(op)] if op.operands[0] is value else None
    return type(op) if type(op) in IDENTITIES or op.name in _IDEMPOTENT else None
