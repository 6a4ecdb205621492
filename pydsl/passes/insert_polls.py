"""`pydsl-insert-polls`: let long-running code release the GIL, be interrupted, and not overflow.

A safepoint poll takes the cost of the work ahead from a budget, and calls the run-time library when
that is spent. A nest of counted loops whose trip count is bounded by the size of an array gets one
poll, before it. Any other innermost counted loop is strip-mined, with a poll for each strip.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialects import arith, memref, py, scf
from dialects.analysis.accesses import BufferAccess, accesses_of, origin, view_chain
from dialects.analysis.calls import CallGraph
from dialects.analysis.cost import cost_of
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import LinearForms
from dialects.analysis.trips import MAX_HALVINGS, is_halving, walks
from dialects.arith.expr import Expr, ExprLike
from dialects.hints import PURE
from dialects.py.attributes import COLD, POLLED
from dialects.py.from_upstream import register_pass
from dialects.scf.editing import add_operand, add_result
from dialects.shaped import mixed
from ir import builder
from ir.analysis.dominance import reverse_post_order
from ir.builtin import Module
from ir.core import Block, Op, Value
from ir.types import MemRefType, index
from pydsl.runtime.abi import POLL_BUDGET

MAX_UNPOLLED = POLL_BUDGET // 16
"""Work that is not worth a poll of its own. A `print` is taken to cost this much."""
MAX_LIGHT_BODY = 64
"""The greatest cost of one iteration of a nest that may run through a whole array with no poll."""
INTERRUPTIBLE = 1 << 12
"""The cost of entering a `try` that waits for Ctrl-C, so that its poll is the one to see that."""
SMALL_COPY = 64
"""The elements in a copy whose cost is not worth counting."""


class _Unpolled(NamedTuple):
    """The work of an op or a block that no poll inside it accounts for."""

    work: int
    may_poll: bool = False
    must_poll: bool = False


class _NestCost(NamedTuple):
    """The cost of a loop nest or a copy: `rate` times the product of its trip counts."""

    op: Op
    rate: int
    ranges: tuple[tuple[Value | None, Value], ...]
    traversals: Sequence[tuple[BufferAccess, set[Value]]] = ()
    """The accesses that reach a new element in each iteration, each with its varying operands."""


@register_pass("pydsl-insert-polls")
def insert_polls(module: Module) -> None:
    """Add a poll to each loop that may take long, and a check of the stack to each recursion."""
    graph = CallGraph(module)
    for name, function in graph.functions.items():
        if PURE in function.attributes:
            continue
        for region in filter(_waits_for_interrupt, function.find(py.Try)):
            with builder.at_start(region.body.entry, region.location):
                _poll(INTERRUPTIBLE)
        inserter = _PollInserter()
        for op in [op for op in function.walk_post() if op.regions]:
            if isinstance(op, scf.For):
                inserter.visit_for(op)
            else:
                inserter.visit(op)
        if name in graph.cycle_heads:
            with builder.at_start(function.body.entry, function.location):
                py.CheckStack()


def _waits_for_interrupt(op: py.Try) -> bool:
    tests = [user for user in op.exception.users if isinstance(user, py.Matches)]
    return any(test.class_name == KeyboardInterrupt.__name__ for test in tests)


def _poll(work: ExprLike) -> None:
    py.Poll(Expr(work).value)


class _PollInserter:
    """Visits the ops that have regions, innermost first."""

    def __init__(self) -> None:
        self.forms = LinearForms()
        self.costs: dict[Op, _Unpolled] = {}
        self.nests: dict[Op, list[_NestCost]] = {}

    def visit(self, op: Op) -> None:
        if POLLED in op.attributes:
            return
        blocks = [block for region in op.regions for block in region.blocks]
        costs = [_poll_before_nests(*self.summarize(block)) for block in blocks]
        work = sum(cost.work for cost in costs)
        may_poll = any(cost.may_poll for cost in costs)
        if isinstance(op, scf.While):
            must_poll = any(cost.must_poll for cost in costs)
            if not may_poll and work <= MAX_LIGHT_BODY and is_halving(op):
                self.costs[op] = _Unpolled(work * MAX_HALVINGS)
            elif not may_poll and work <= MAX_LIGHT_BODY and _poll_for_walk(op, work):
                self.costs[op] = _Unpolled(work, may_poll=True)
            else:
                self.poll_each_iteration(op, _Unpolled(work, may_poll, must_poll))
            return
        self.costs[op] = _Unpolled(work, may_poll)
        for region in op.regions:
            if len(region.blocks) > 1:
                _poll_back_edges(reverse_post_order(region), work)

    def poll_each_iteration(self, loop: Op, body: _Unpolled) -> None:
        if not body.must_poll or body.work > MAX_UNPOLLED:
            with builder.at_start(loop.regions[0].entry, loop.location):
                _poll(body.work)
        self.costs[loop] = _Unpolled(1, may_poll=True)

    def visit_for(self, loop: scf.For) -> None:
        if POLLED in loop.attributes:
            return
        body, nests = self.summarize(loop.body.entry)
        trips = loop.trip_count
        if not nests and trips is not None and trips * body.work <= MAX_UNPOLLED:
            must_poll = trips > 0 and body.must_poll
            self.costs[loop] = _Unpolled(trips * body.work, body.may_poll, must_poll)
            return
        is_plain = not body.may_poll and loop.variable.type is index and not loop.unsigned
        step = arith.constant_int(loop.step)
        fits_budget = max(step or POLL_BUDGET, body.work) < POLL_BUDGET
        if is_plain and not nests and _is_remainder(loop):
            self.costs[loop] = _Unpolled(body.work)
        elif is_plain and (whole := _whole_nest_costs(loop, body.work, nests, self.forms)):
            self.nests[loop] = whole
        elif is_plain and not nests and COLD not in loop.attributes and fits_budget:
            self.costs[_strip_mine(loop, body.work, step or 1)] = _Unpolled(1, may_poll=True)
        else:
            self.poll_each_iteration(loop, _poll_before_nests(body, nests))

    def summarize(self, block: Block) -> tuple[_Unpolled, list[_NestCost]]:
        work, may_poll, must_poll = 1, False, False
        nests: list[_NestCost] = []
        for op in block:
            nests += self.nests.pop(op, []) or _copy_costs(op)
            is_poll = isinstance(op, py.Poll)
            cost = self.costs.pop(op, None) or _Unpolled(_work_of(op), is_poll, is_poll)
            work += cost.work
            may_poll, must_poll = may_poll or cost.may_poll, must_poll or cost.must_poll
        return _Unpolled(work, may_poll, must_poll), nests


def _poll_before_nests(cost: _Unpolled, nests: Sequence[_NestCost]) -> _Unpolled:
    """Poll before the nests of a block, once for several where their trip counts are known."""
    groups: list[list[_NestCost]] = []
    for nest in nests:
        if groups and _is_known_at(nest, groups[-1][0].op):
            groups[-1].append(nest)
        else:
            groups.append([nest])
    for group in groups:
        _poll_for(group, cost.work)
    return _Unpolled(1, True, True) if groups else cost


def _work_of(op: Op) -> int:
    if isinstance(op, py.Print) or op.name == "vector.print":
        return MAX_UNPOLLED
    # What is left with regions is a loop whose work a poll further out accounts for.
    return 1 if op.regions else cost_of(op)


def _copy_costs(op: Op) -> list[_NestCost]:
    type = op.target.type if isinstance(op, memref.Copy) else None
    if not isinstance(type, MemRefType) or (type.size is not None and type.size <= SMALL_COPY):
        return []
    with builder.before(op):
        extents = mixed.as_values(memref.extents(op.operands[1]))
    return [_NestCost(op, 1, tuple((None, extent) for extent in extents))]


def _is_known_at(nest: _NestCost, op: Op) -> bool:
    owners = [value.owner for pair in nest.ranges for value in pair if value is not None]
    return all(
        not isinstance(owner, Op) or owner.parent is not op.parent or owner.is_before(op)
        for owner in owners
    )


def _poll_for(nests: Sequence[_NestCost], besides: int) -> None:
    rates: dict[tuple[tuple[Value | None, Value], ...], int] = {}
    for nest in nests:
        rates[nest.ranges] = rates.get(nest.ranges, 0) + nest.rate
    with builder.before(nests[0].op):
        total = Expr(besides)
        for ranges, rate in rates.items():
            trips = (stop if low is None else Expr(stop).max(low) - low for low, stop in ranges)
            total += Expr.product([rate, *trips])
        _poll(total)


def _poll_for_walk(loop: scf.While, work: int) -> bool:
    """Poll outside a loop that an array's length bounds. In a nest, only its steps count."""
    for counter, access, axis in walks(loop):
        step = Intervals().step(loop, counter.index)
        if step is None or step.low <= 0 <= step.high or not _is_dense(access.memref):
            continue
        if not any(isinstance(outer, scf.For | scf.While) for outer in loop.ancestors()):
            with builder.before(loop):
                _poll(Expr(memref.extent(access.memref, axis)) * work)
            return True
        add_operand(loop.test, counter)
        loop.after.entry.add_argument(counter.type)
        ends = [loop.inits[counter.index], add_result(loop, counter.type)]
        with builder.after(loop):
            first, last = (
                Expr(arith.resize(end, index)) for end in ends[:: 1 if step.low > 0 else -1]
            )
            _poll((last - first).apply(arith.MinUI, POLL_BUDGET) * work)
        return True
    return False


def _poll_back_edges(order: Sequence[Block], work: int) -> None:
    places = {block: place for place, block in enumerate(order)}
    for block in order:
        if block.last and any(places[target] <= places[block] for target in block.successors):
            with builder.before(block.last):
                _poll(work)


def _is_remainder(loop: scf.For) -> bool:
    """Whether this is the scalar epilogue of a vector loop."""
    return any(
        isinstance(user, scf.For)
        and user.upper is loop.lower
        and user.parent is loop.parent
        and (arith.constant_int(user.step) or 0) > (arith.constant_int(loop.step) or POLL_BUDGET)
        for user in (loop.lower.users if loop.lower.constant is None else ())
    )


def _whole_nest_costs(
    loop: scf.For, work: int, inner: Sequence[_NestCost], forms: LinearForms
) -> list[_NestCost]:
    """The costs of a whole loop, if the size of an array bounds its time to about a second."""
    is_nested = any(isinstance(outer, scf.For | scf.While) for outer in loop.ancestors())
    is_innermost = is_nested and not inner
    if not is_innermost and max([work, *(nest.rate for nest in inner)]) > MAX_LIGHT_BODY:
        return []

    def varying(access: BufferAccess) -> set[Value]:
        """The operands of a load or a store that advance with the loop's variable."""
        buffer = access.buffer
        if buffer is None or not access.op.name.endswith(("load", "store")):
            return set()
        views = [view.owner for view in view_chain(buffer, (memref.SubView, memref.Cast))]
        offsets = [n for op in views if isinstance(op, memref.SubView) for n in op.mixed_offsets]
        parts = [(buffer, n) for n in offsets] + [(n, n) for n in access.indices]
        found = {operand for operand, part in parts if loop.variable in forms.form(part).atoms}
        return found if is_innermost or _is_dense(buffer) else set()

    own = (loop.lower, loop.upper)
    step = max(arith.constant_int(loop.step) or 1, 1)
    accesses = (access for op in loop.body.entry for access in accesses_of(op))
    direct = [(access, moved) for access in accesses if (moved := varying(access))]
    nests = [_NestCost(loop, max(work // step, 1), (own,), direct)]
    for nest in inner:
        traversals = [
            (access, operands | moved)
            for access, operands in nest.traversals
            if (moved := varying(access)) and operands.isdisjoint(moved)
        ]
        bounds = [value for pair in nest.ranges for value in pair if value is not None]
        if not traversals or any(loop.contains(value) for value in bounds):
            return []
        nests.append(_NestCost(loop, max(nest.rate // step, 1), (own, *nest.ranges), traversals))
    if inner:
        return [nest._replace(traversals=nest.traversals or nests[-1].traversals) for nest in nests]
    return nests if direct else []


def _is_dense(buffer: Value) -> bool:
    """Whether it has no stride of 0, which would let it be far larger than memory."""
    type = origin(buffer, (memref.SubView, memref.Cast, memref.Transpose)).type
    if not isinstance(type, MemRefType) or not type.is_strided:
        return False
    return type.layout is None or type.strides_and_offset()[0] == (1,)


def _strip_mine(loop: scf.For, work: int, step: int) -> Op:
    """Wrap a loop in another, which runs it for one budget's worth of iterations at a time."""
    upper = loop.upper

    def strip(start: Value, *carried: Value) -> list[Value]:
        length = (upper - Expr(start)).apply(arith.MinUI, POLL_BUDGET // work * step)
        _poll(length * max(work // step, 1))
        stop = (start + length).value
        inner = scf.For(start, stop, loop.step, carried, body=loop.body.take())
        inner.attributes = loop.attributes
        return [stop, *inner.results]

    with builder.before(loop):
        results = scf.while_loop(
            [loop.lower, *loop.inits], lambda start, *_: Expr(start) < upper, strip
        )
    loop.replace(results[1:])
    owner = results[0].owner
    assert isinstance(owner, Op)
    return owner
