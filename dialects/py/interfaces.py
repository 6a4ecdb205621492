"""How analyses learn that an op may raise, without knowing the op."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialects import arith, cf
from ir.core import Op, Value
from ir.interfaces import Access, Effect, Interface, MemoryEffects
from ir.types import MemRefType, UnrankedMemRefType

BUFFERS = (MemRefType, UnrankedMemRefType)


class MayRaise(Interface):
    """An op that Python can notice, since it may raise or print."""

    __slots__ = ()

    def is_isolated(self) -> bool:
        """Whether all that it does with memory is to read its operands, and make its results."""
        return True

    def event(self) -> object:
        """Two ops with the same event may as well run in either order."""
        return self


def reaches_any_memory(op: Op) -> bool:
    """Whether an op runs code that may use memory which it was not given, or keep what it was."""
    return (raising := MayRaise.of(op)) is not None and not raising.is_isolated()


class Check(MayRaise):
    """An op that does nothing but raise, if its operands are bad."""

    __slots__ = ()

    def tested(self) -> Sequence[Value]:
        """The operands that decide whether it fails. Any others are only for its message."""
        raise NotImplementedError

    def build_failure(self, operands: Sequence[Value]) -> Value:
        """Build whether the check fails on these operands, which may be vectors of its own."""
        condition = operands[0]
        return arith.XOrI(condition, arith.constant(1, condition.type)).result

    def build_suspicion(self, operands: Sequence[Value]) -> Value:
        """Like `build_failure`, but it may also hold where the check passes, if that is cheaper."""
        return self.build_failure(operands)


def build_failure(check: Op, operands: Sequence[Value] | None = None) -> Value:
    """Build whether an op that is a `Check` fails, on its own operands or on others."""
    raising = Check.of(check)
    assert raising is not None
    return raising.build_failure(check.operands if operands is None else operands)


@MayRaise.attach(cf.Assert)
@Check.attach(cf.Assert)
class _AssertIsCheck(Check):
    subject: cf.Assert

    def event(self) -> object:
        return self.subject

    def tested(self) -> Sequence[Value]:
        return self.subject.operands


class RaisingOp(Op, MayRaise, MemoryEffects):
    """The base of the ops that may raise. Like `cf.assert`, each writes to the outside world."""

    def effects(self) -> Iterable[Effect]:
        read = [value for value in self.operands if isinstance(value.type, BUFFERS)]
        return [Effect(Access.WRITE), *(Effect(Access.READ, buffer) for buffer in read)]
