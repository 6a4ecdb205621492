"""`pydsl-insert-polls`: let long-running code release the GIL, be interrupted, and not overflow.

Code spends *fuel*, roughly one unit for each op, and calls the run-time library when that runs
out. A nest of counted loops that sweeps an array pays for all its iterations beforehand, so nothing
is added inside it. Any other innermost counted loop runs in strips, which pay one by one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialects import arith, func, memref, py, scf
from dialects.analysis.aliasing import buffers
from dialects.analysis.calls import CallGraph
from dialects.hints import PURE
from dialects.py.attributes import COLD, POLLED
from dialects.py.from_upstream import register_pass
from dialects.shaped import mixed
from ir import builder
from ir.analysis.dominance import reverse_post_order
from ir.builtin import Module
from ir.core import Block, Op, Value
from ir.types import MemRefType, index
from pydsl.runtime.abi import POLL_BUDGET

SLOW_OP = 32
"""The work of a call, an allocation or a transcendental function."""
TRIFLE = POLL_BUDGET // 16
"""Work that is not worth a poll of its own."""
SMALL_COPY = 64
"""The elements in a copy that is not worth paying for."""

_QUICK_MATH = ("math.abs", "math.fma", "math.copysign", "math.sqrt", "math.floor", "math.is")
_STEADY = (arith.AddI, arith.SubI, arith.MulI, arith.IndexCast, memref.SubView, memref.Cast)


class _Cost(NamedTuple):
    work: int
    """What no poll inside has paid for."""
    may_poll: bool = False
    must_poll: bool = False


class _Bill(NamedTuple):
    """Work to pay for before an op: `rate` for each of the product of some differences."""

    op: Op
    rate: int
    ranges: Sequence[tuple[Value | None, Value]]
    sweeps: Sequence[_Sweep] = ()
    """The accesses that reach another element at each point of the ranges."""


class _Sweep(NamedTuple):
    access: Op
    through: frozenset[Value]
    """The operands that vary."""


@register_pass("pydsl-insert-polls")
def insert_polls(module: Module) -> None:
    """Add a poll to each loop that may take long, and a check of the stack to each recursion."""
    graph = CallGraph(module)
    for name, function in graph.functions.items():
        if PURE in function.attributes:
            continue
        _Poller(function).run()
        if name in graph.cycle_heads:
            with builder.at_start(function.body.entry, function.location):
                py.CheckStack()


def _poll(work: int | Value) -> None:
    py.Poll(mixed.as_value(work))


class _Poller:
    def __init__(self, function: func.Func) -> None:
        self.function = function
        self.costs: dict[Op, _Cost] = {}
        self.bills: dict[Op, list[_Bill]] = {}

    def run(self) -> None:
        for op in list(self.function.walk_post()):
            if isinstance(op, scf.For):
                self.counted(op)
            elif op.regions:
                self.visit(op)

    def visit(self, op: Op) -> None:
        costs = [_settle(*self.tally(block)) for region in op.regions for block in region.blocks]
        work = sum(cost.work for cost in costs)
        may_poll = any(cost.may_poll for cost in costs)
        if isinstance(op, scf.While):
            self.repeated(op, _Cost(work, may_poll, any(cost.must_poll for cost in costs)))
            return
        self.costs[op] = _Cost(work, may_poll)
        for region in op.regions:
            if len(region.blocks) > 1:
                _poll_back_edges(reverse_post_order(region), work)

    def repeated(self, loop: Op, body: _Cost) -> None:
        if not body.must_poll or body.work > TRIFLE:
            with builder.at_start(loop.regions[0].entry, loop.location):
                _poll(body.work)
        self.costs[loop] = _Cost(1, may_poll=True)

    def counted(self, loop: scf.For) -> None:
        if POLLED in loop.attributes:
            return
        body, bills = self.tally(loop.body.entry)
        trips = loop.trip_count
        if not bills and trips is not None and trips * body.work <= TRIFLE:
            self.costs[loop] = _Cost(trips * body.work, body.may_poll, trips > 0 and body.must_poll)
            return
        is_plain = not body.may_poll and loop.variable.type is index and not loop.unsigned
        step = arith.constant_int(loop.step)
        if is_plain and not bills and _is_remainder(loop):
            self.costs[loop] = _Cost(body.work)
        elif is_plain and (raised := _bills_for_sweep(loop, body.work, bills)):
            self.bills[loop] = raised
        elif (
            not is_plain
            or bills
            or COLD in loop.attributes
            or max(step or POLL_BUDGET, body.work) >= POLL_BUDGET
        ):
            self.repeated(loop, _settle(body, bills))
        else:
            self.costs[_in_strips(loop, body.work, step or 1)] = _Cost(1, may_poll=True)

    def tally(self, block: Block) -> tuple[_Cost, list[_Bill]]:
        work, may_poll, must_poll = 1, False, False
        bills: list[_Bill] = []
        for op in block:
            bills += self.bills.pop(op, []) or _bills_for_copy(op)
            cost = self.costs.pop(op, None) or _Cost(_work_of(op), *[isinstance(op, py.Poll)] * 2)
            work += cost.work
            may_poll, must_poll = may_poll or cost.may_poll, must_poll or cost.must_poll
        return _Cost(work, may_poll, must_poll), bills


def _settle(cost: _Cost, bills: Sequence[_Bill]) -> _Cost:
    """Pay the bills of a block, several at once where their amounts are known in time."""
    groups: list[list[_Bill]] = []
    for bill in bills:
        if groups and _is_known_at(bill, groups[-1][0].op):
            groups[-1].append(bill)
        else:
            groups.append([bill])
    for group in groups:
        _pay(group, cost.work)
    return _Cost(1, True, True) if groups else cost


def _work_of(op: Op) -> int:
    if isinstance(op, py.Print) or op.name == "vector.print":
        return TRIFLE
    is_call = isinstance(op, func.Call | func.CallIndirect | py.Libm)
    is_slow_math = op.dialect in ("math", "complex") and not op.name.startswith(_QUICK_MATH)
    return SLOW_OP if is_call or is_slow_math or op.name in ("memref.alloc", "arith.remf") else 1


def _bills_for_copy(op: Op) -> list[_Bill]:
    type = op.target.type if isinstance(op, memref.Copy) else None
    if not isinstance(type, MemRefType) or (type.size is not None and type.size <= SMALL_COPY):
        return []
    with builder.before(op):
        extents = mixed.as_values(memref.extents(op.operands[1]))
    return [_Bill(op, 1, [(None, extent) for extent in extents])]


def _is_known_at(bill: _Bill, op: Op) -> bool:
    owners = [value.owner for pair in bill.ranges for value in pair if value is not None]
    return all(
        not isinstance(owner, Op) or owner.parent is not op.parent or owner.is_before(op)
        for owner in owners
    )


def _pay(bills: Sequence[_Bill], besides: int) -> None:
    rates: dict[tuple[tuple[Value | None, Value], ...], int] = {}
    for bill in bills:
        rates[tuple(bill.ranges)] = rates.get(tuple(bill.ranges), 0) + bill.rate
    with builder.before(bills[0].op):
        total = mixed.as_value(besides)
        for ranges, rate in rates.items():
            amount = mixed.as_value(rate)
            for lower, upper in ranges:
                length = upper
                if lower is not None:
                    length = arith.SubI(arith.MaxSI(upper, lower).result, lower).result
                amount = arith.MulI(amount, length).result
            total = arith.AddI(total, amount).result
        _poll(total)


def _poll_back_edges(order: Sequence[Block], work: int) -> None:
    places = {block: place for place, block in enumerate(order)}
    for block in order:
        if block.last and any(places[target] <= places[block] for target in block.successors):
            with builder.before(block.last):
                _poll(work)


def _is_remainder(loop: scf.For) -> bool:
    """Whether the loop does what a vector loop just before it left over."""
    return any(
        isinstance(user, scf.For)
        and user.upper is loop.lower
        and user.parent is loop.parent
        and (arith.constant_int(user.step) or 0) > (arith.constant_int(loop.step) or POLL_BUDGET)
        for user in (loop.lower.users if loop.lower.constant is None else ())
    )


def _bills_for_sweep(loop: scf.For, work: int, inner: Sequence[_Bill]) -> list[_Bill]:
    """The bills for a whole loop, if the size of an array bounds its time to about a second."""
    is_nested = any(isinstance(outer, scf.For | scf.While) for outer in loop.ancestors())
    is_innermost = is_nested and not inner
    if not is_innermost and max([work, *(bill.rate for bill in inner)]) > 2 * SLOW_OP:
        return []
    varying = _varying(loop)
    if not is_innermost:
        varying = {op: operands for op, operands in varying.items() if _is_dense(op)}
    own = (loop.lower, loop.upper)
    step = max(arith.constant_int(loop.step) or 1, 1)
    direct = [_Sweep(*item) for item in varying.items() if item[0].parent is loop.body.entry]
    bills = [_Bill(loop, max(work // step, 1), [own], direct)]
    for bill in inner:
        sweeps = [
            _Sweep(access, through | varying[access])
            for access, through in bill.sweeps
            if access in varying and through.isdisjoint(varying[access])
        ]
        bounds = [value for pair in bill.ranges for value in pair if value is not None]
        if not sweeps or any(loop.contains(value) for value in bounds):
            return []
        bills.append(_Bill(loop, max(bill.rate // step, 1), [own, *bill.ranges], sweeps))
    if inner:
        return [bill._replace(sweeps=bill.sweeps or bills[-1].sweeps) for bill in bills]
    return bills if direct else []


def _varying(loop: scf.For) -> dict[Op, frozenset[Value]]:
    """The accesses in a loop that move on with its variable, and through which operands."""
    found: dict[Op, frozenset[Value]] = {}
    pending, seen = [loop.variable], set()
    while pending:
        value = pending.pop()
        seen.add(value)
        for user in value.users:
            if user.name.endswith(("load", "store")) and buffers(user.operands):
                if not user.name.endswith("store") or value is not user.operands[0]:
                    found[user] = found.get(user, frozenset()) | {value}
            elif isinstance(user, _STEADY):
                pending += {user.result} - seen
    return found


def _is_dense(access: Op) -> bool:
    """A stride of 0 lets an array be far larger than memory."""
    buffer = buffers(access.operands)[-1]
    while isinstance(view := buffer.owner, memref.SubView | memref.Cast | memref.Transpose):
        buffer = view.source
    type = buffer.type
    if not isinstance(type, MemRefType) or not type.is_strided:
        return False
    return type.layout is None or type.strides_and_offset()[0] == (1,)


def _in_strips(loop: scf.For, work: int, step: int) -> Op:
    """Wrap a loop in another, which runs it for a tankful of iterations at a time."""
    upper = loop.upper

    def strip(start: Value, *carried: Value) -> list[Value]:
        longest = mixed.as_value(POLL_BUDGET // work * step)
        length = arith.MinUI(arith.SubI(upper, start).result, longest).result
        _poll(arith.MulI(length, mixed.as_value(max(work // step, 1))).result)
        stop = arith.AddI(start, length).result
        inner = scf.For(start, stop, loop.step, carried, body=loop.body.take())
        inner.attributes = loop.attributes
        return [stop, *inner.results]

    with builder.before(loop):
        results = scf.while_loop(
            [loop.lower, *loop.inits],
            lambda start, *_: arith.CmpI("slt", start, upper).result,
            strip,
        )
    loop.replace(results[1:])
    owner = results[0].owner
    assert isinstance(owner, Op)
    return owner
