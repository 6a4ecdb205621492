"""Catching exceptions: the `py.try` region, and the ops on what it catches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from dialects import arith, memref, ub
from dialects.cf import ReturnLike
from dialects.checks import require_types
from dialects.py.boxes import BoxOp
from dialects.py.interfaces import MayRaise, RaisingOp
from dialects.scf.editing import drop_operands, inline, set_results, substitute
from dialects.shaped.slices import without
from ir import fields, kinds, traits
from ir.analysis.effects import effects_of
from ir.core import Op, Region, Value
from ir.fields import flag, operand, optional_operand, prop, region, result
from ir.interfaces import Access, Effect, Flow, LoopLike, MemoryEffects, RegionBranch
from ir.rewrite import Replacement, canonical
from ir.types import MemRefType, Type, i1, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

EXCEPTION = MemRefType((), index)
"""The type of a caught exception. It is a memref so that its references are counted."""


class Yield(ReturnLike, name="py.yield"):
    """End the body of a `py.try` in which nothing has raised."""

    parents = ("py.try",)


class Try(Op, RegionBranch, name="py.try", traits=traits.RECURSIVE_EFFECTS):
    """Run a region, and leave it at the first op that raises, also in a function that it calls.

    The results are whether one did, its exception if so, and if not what the region yields.
    """

    result_types: Sequence[Type] = fields.result_types()
    body: Region = region(default=None)

    @property
    def failed(self) -> Value:
        return self.results[0]

    @property
    def exception(self) -> Value:
        return self.results[1]

    @property
    def values(self) -> Sequence[Value]:
        return self.results[2:]

    def yields(self) -> list[Yield]:
        return [block.last for block in self.body.blocks if isinstance(block.last, Yield)]

    def flows(self) -> Iterable[Flow]:
        yield Flow(None, self.body, (), ())
        for each in self.yields():
            yield Flow(self.body, None, each.values, self.values)

    def result_names(self) -> Sequence[str]:
        return ["failed", "exception", *["value" for _ in self.values]]

    def verify(self) -> None:
        require_types(self, "first results", self.results[:2], (i1, EXCEPTION), "it")
        if not self.body.blocks or self.body.entry.arguments:
            raise self.error("needs a body, without arguments")
        for each in self.yields():
            require_types(self, "a body that yields values", each.values, self.values, "it")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        types, body = [i1, EXCEPTION, *parser.arrow_types()], parser.region()
        return parser.build(cls, parser.attr_dict(), result_types=types, body=body)

    def print(self, printer: Printer) -> None:
        printer.arrow_types(self.values)
        printer.write(" ")
        printer.region(self.body)
        printer.attr_dict(self)


class Slot(Op, MemoryEffects, name="py.slot"):
    """Room on the stack for a variable that the body of a `py.try` assigns and its handler reads.

    It holds zero, or no buffer, at first. Only `py.exchange` uses it, and gives it its type.
    """

    place: Value = result(index)
    format = "attr-dict"

    def effects(self) -> Iterable[Effect]:
        return [Effect(Access.ALLOCATE, self.result)]


class Bookkeeping(RaisingOp):
    """An op that never raises, but that keeps its place among those that may."""


class Exchange(Bookkeeping, name="py.exchange"):
    """Put a value in a slot, and give the one that was there. A slot keeps what it has alive."""

    slot: Value = operand(index)
    value: Value = operand()
    old: Value = result()
    format = "$slot `,` $value attr-dict `:` type($value)"

    def infer_types(self) -> Sequence[Type]:
        return [self.value.type]

    def verify(self) -> None:
        if not isinstance(self.slot.owner, Slot):
            raise self.error("needs the result of a py.slot")
        require_types(self, "a value", [self.value], [self.peers()[0].value], "its slot")

    def peers(self) -> list[Exchange]:
        """All the exchanges with its slot."""
        return [user for user in self.slot.users if isinstance(user, Exchange)]


class Handle(Bookkeeping, name="py.handle"):
    """Make an exception the `__context__` of those raised from now on. It gives the previous."""

    exception: Value = operand(EXCEPTION)
    previous: Value = result(EXCEPTION)
    format = "$exception attr-dict"


class Matches(Op, name="py.matches", traits=traits.NO_EFFECTS):
    """Whether an exception is of a class, which is named as in `py.raise_unless`."""

    exception: Value = operand(EXCEPTION)
    class_name: str = prop(kinds.STRING)
    capture: int | None = prop(kinds.I64, default=None)
    exact: bool = flag(default=False)
    """Whether a subclass does not count."""
    holds: Value = result(i1)
    format = "$exception `,` (`exact` $exact^)? $class_name attr-dict"


class Inspect(RaisingOp, name="py.inspect"):
    """Read a part of an exception, which `path` names as a field of `str.format` would.

    The results are whether it is a number of the named type, and if so its value.
    """

    exception: Value = operand(EXCEPTION)
    path: str = prop(kinds.STRING)
    type_name: str = prop(kinds.STRING)
    result_types: Sequence[Type] = fields.result_types()
    converts: bool = flag(default=False)
    """Whether it is converted to that type first."""
    format = "$exception $path (`to` $converts^)? $type_name attr-dict `:` type($result_types)"

    def verify(self) -> None:
        if len(self.results) != 2 or self.results[0].type is not i1:
            raise self.error("must give a flag and a number")


class Chain(RaisingOp, name="py.chain"):
    """Set an exception's `__context__`, and with `has_from` its `__cause__`, as `raise` does."""

    exception: Value = operand(EXCEPTION)
    cause: Value | None = optional_operand(EXCEPTION, default=None)
    has_from: bool = flag(default=False)
    format = "$exception (`from` $has_from^)? ($cause^)? attr-dict"


class Reraise(RaisingOp, name="py.reraise"):
    """Raise an exception that was caught."""

    exception: Value = operand(EXCEPTION)
    format = "$exception attr-dict"


class Failed(Op, name="py.failed"):
    """Whether the latest op that is marked `pydsl.caught` raised."""

    holds: Value = result(i1)
    format = "attr-dict"


class Catch(Op, name="py.catch"):
    """Take the exception that is under way, at the end of an exceptional edge."""

    exception: Value = result(EXCEPTION)
    format = "attr-dict"


class Resume(Op, name="py.resume"):
    """Leave the function with the exception that is under way."""

    format = "attr-dict"


PLAIN_OPS: dict[str, type[Op]] = {
    op.name: op
    for op in (Slot, Exchange, Handle, Matches, Inspect, Chain, Reraise, Failed, Catch, Resume)
}
"""The ops without regions, by name."""


def may_fail(root: Op) -> bool:
    """Whether an op, or one in it, may raise: an allocation may, and so may a loop's polls."""
    return any(map(_may_fail_itself, root.walk()))


def _may_fail_itself(op: Op) -> bool:
    if op.regions:
        return op.dialect not in ("scf", "py") or LoopLike.of(op) is not None
    if isinstance(op, Bookkeeping | Slot | memref.Alloca) or op.has(traits.TERMINATOR):
        return False
    if isinstance(op, BoxOp):
        return isinstance(op, MayRaise)
    return any(on is None or access is Access.ALLOCATE for access, on in effects_of(op))


@canonical
def inline_safe_try(op: Try) -> Replacement:
    """A body that cannot fail, as when its checks have been hoisted, needs no handler."""
    if len(op.body.blocks) > 1 or not op.yields() or may_fail(op):
        return None
    return [arith.constant(False, i1), ub.Poison(EXCEPTION).result, *inline(op.body, op)]


@canonical
def drop_needless_values(op: Try) -> Replacement:
    """Remove a result that is unused, or that is known before the op."""
    if len(yields := op.yields()) != 1:
        return None
    dropped = set()
    for position, (value, given) in enumerate(zip(op.values, yields[0].values, strict=True)):
        if not op.contains(given):
            substitute(value, given)
        if not value.is_used:
            dropped.add(position)
    if not dropped:
        return None
    drop_operands(yields[0], dropped)
    set_results(op, [*op.results[:2], *without(op.results[2:], dropped)])
    return op


@canonical
def drop_unread_exchange(op: Exchange) -> Replacement:
    """Nothing need be put in a slot from which nothing is taken."""
    peers = op.peers()
    if any(peer.old.is_used for peer in peers):
        return None
    for peer in peers:
        if peer is not op:
            peer.erase()
    return [op.value]
