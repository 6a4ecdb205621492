"""Privatisation: what each piece of a loop needs of its own, to be combined with the others'."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialects import arith, linalg, memref, py, scf
from dialects.analysis.accesses import buffers, view_chain
from dialects.analysis.array_reductions import VIEWS, ArrayReduction
from dialects.analysis.chains import UseChain
from dialects.analysis.cost import FUNCTION, cost_of
from dialects.analysis.overlap import item_size
from dialects.arith.expr import Expr, ExprLike
from dialects.scf.builders import for_range
from dialects.scf.common import ending
from dialects.scf.conditionals import Choice
from dialects.scf.editing import add_operand, add_result
from dialects.shaped.mixed import Index
from ir import builder
from ir.affine import AffineMap
from ir.core import Block, Op, Value, clone_ops, used_from_above
from ir.support.deep import deep
from ir.types import MemRefType, i1, i8

MAX_PRIVATE_BYTES = 1 << 26
"""Bounds all the copies of a loop's arrays together."""
WORK_PER_ELEMENT = 16
"""A piece does at least this much for each element that it has to clear and to combine."""
_LINE = 128
"""Copies lie this far apart at least, so that no two share a line of the cache."""
_UNKNOWN_TRIPS = 16


class PrivateArray:
    """Each piece's copy of an array that a loop accumulates into. A lone piece needs none."""

    def __init__(self, found: ArrayReduction) -> None:
        """Builds the array's size."""
        self.array, self.axes, self.reduction = found
        self.type = memref.type_of(self.array)
        self.extents = memref.extents(self.array)
        self.elements = Expr.product(self.extents)
        size = self.elements * (item_size(self.type.element) or 0)
        self.bytes = size.udiv(_LINE, round_up=True) * _LINE
        self.copies: Expr
        self.storage: Value

    def allocate(self, pieces: Expr) -> None:
        self.copies = (pieces > 1).select(pieces, 0)
        self.storage = memref.alloc([(self.copies * self.bytes).folded], i8)

    def substitute(self, loop: scf.For, piece: Value) -> None:
        """Build a piece's copy, and make the loop's body use it."""

        def cleared() -> Value:
            copy = self._copy(piece)
            self._map(self.array, copy, lambda initial, _: self.reduction.start(initial))
            return copy

        mapping = {self.array: scf.if_else(self.copies > 0, cleared, lambda: self.array)[0]}
        for value in buffers(used_from_above(loop)):
            if self.array in (views := [*view_chain(value, VIEWS)]):
                missing = [view for view in views[: views.index(self.array)] if view not in mapping]
                clone_ops([v.owner for v in reversed(missing) if isinstance(v.owner, Op)], mapping)
        for op in loop.body.walk():
            op.set_operands([mapping.get(value, value) for value in op.operands])

    def combine(self) -> None:
        for piece in for_range(0, self.copies):
            copy = self._copy(piece)
            self._map(copy, self.array, lambda part, total: self.reduction.combine(total, part))

    def _copy(self, piece: ExprLike) -> Value:
        type = MemRefType(tuple(self.type.shape[axis] for axis in self.axes), self.type.element)
        sizes = [Expr(self.extents[a]).value for a in self.axes if self.type.shape[a] is None]
        copy: Value = memref.View(self.storage, (self.bytes * piece).value, type, sizes).result
        is_ordered = self.axes == sorted(self.axes)
        return memref.cast(copy if is_ordered else memref.transpose(copy, self.axes), self.type)

    def _map(self, source: Value, target: Value, body: linalg.BodyFunction) -> None:
        maps, loops = [AffineMap.identity(self.type.rank)] * 2, [linalg.PARALLEL] * self.type.rank
        linalg.generic([source], [target], maps, loops, body)


def build_most_pieces(loop: scf.For, arrays: Sequence[PrivateArray]) -> Expr:
    """Build how many pieces may have copies: as many as fit the memory, and have enough to do."""
    overhead = Expr.sum(array.elements + FUNCTION for array in arrays) * WORK_PER_ELEMENT
    size = Expr.sum(array.bytes for array in arrays)
    return _work([loop], loop).udiv(overhead).min(Expr(MAX_PRIVATE_BYTES).udiv(size.max(1))).max(1)


def _work(ops: Iterable[Op], loop: scf.For) -> Expr:
    """Build a guess at the cost of some ops, from the trip counts that are known before a loop."""

    def known(number: Index, otherwise: ExprLike) -> Expr:
        return Expr(otherwise if isinstance(number, Value) and loop.contains(number) else number)

    total, fixed = Expr(0), 0
    for op in ops:
        trips = Expr(_UNKNOWN_TRIPS if isinstance(op, scf.While) else 1)
        if isinstance(op, scf.For) and op.variable.type is loop.variable.type:
            upper = known(op.upper, loop.upper if op.upper is loop.variable else _UNKNOWN_TRIPS)
            trips = (upper - known(op.lower, 0)).max(0)
        elif isinstance(op, linalg.Structured):
            view = max(buffers(op.operands), key=lambda buffer: memref.type_of(buffer).rank)
            if not loop.contains(view):
                trips = Expr.product(memref.extents(view))
            elif isinstance(view.owner, memref.SubView | memref.Alloc):
                trips = Expr.product(known(n, _UNKNOWN_TRIPS) for n in view.owner.mixed_sizes)
        if op.regions:
            total += trips * _work(op.children(), loop)
        else:
            fixed += cost_of(op)
    return total + fixed


def track_overwrites(loop: scf.For, chain: UseChain) -> int:
    """Have a loop carry whether it has replaced a value, and give that flag's position."""
    with builder.before(loop):
        yes, no = arith.constant(1, i1), arith.constant(0, i1)
    flags: dict[Value, Value] = {}

    @deep
    def flag(value: Value) -> Value:
        """A flag takes the same paths as the value, so each op that passes one on gains a place."""
        if value not in chain.values or value in flags:
            return flags.get(value, yes)
        op = value.owner.parent_op if isinstance(value.owner, Block) else value.owner
        if isinstance(op, arith.Select):
            sides = flag(op.true_value), flag(op.false_value)
            with builder.after(op):
                flags[value] = arith.Select(op.condition, *sides).result
            return flags[value]
        if isinstance(op, py.Exchange):
            twins = _flag_slot(op, no)
            flags.update((peer.old, twin.old) for peer, twin in twins.items())
            for peer, twin in twins.items():
                twin.value = flag(peer.value)
            return flags[value]
        senders, receivers = _ports(op, value)
        for old in receivers:
            owner = old.owner
            flags[old] = (
                owner.add_argument(i1) if isinstance(owner, Block) else add_result(owner, i1)
            )
        places = [len(sender.operands) for sender, _ in senders]
        for sender, _ in senders:
            add_operand(sender, no)
        for (sender, source), place in zip(senders, places, strict=True):
            if sender is not loop:
                sender.set_operand(place, flag(source))
        return flags[value]

    return flag(next(iter(chain.values))).index - 1


def _flag_slot(op: py.Exchange, placeholder: Value) -> dict[py.Exchange, py.Exchange]:
    """Build a slot for a flag, with an exchange beside each of those with this op's slot."""
    assert isinstance(op.slot.owner, Op)
    with builder.after(op.slot.owner):
        slot = py.Slot().result
    twins = {}
    for peer in op.peers():
        with builder.after(peer):
            twins[peer] = py.Exchange(slot, placeholder)
    return twins


def _ports(op: Op | None, value: Value) -> tuple[list[tuple[Op, Value]], list[Value]]:
    """The ops that pass a value on, each with what it passes, and all that receives the same."""
    at = value.index
    if isinstance(op, scf.For):
        at -= value.owner is not op
        senders = [(op, op.inits[at]), (ending(op.body), op.yielded[at])]
        return senders, [op.carried[at], op.results[at]]
    if isinstance(op, scf.While) and value.owner is op.before.entry:
        return [(op, op.inits[at]), (ending(op.after), op.yielded[at])], [value]
    if isinstance(op, scf.While):
        return [(op.test, op.test.values[at])], [op.after.entry.arguments[at], op.results[at]]
    at -= len(op.results) - len(op.values) if isinstance(op, py.Try) else 0
    assert isinstance(op, Choice | py.Try)
    return [(end, end.operands[at]) for end in op.yields()], [value]
