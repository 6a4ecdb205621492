"""Structured ops on buffers as loops that are ordered by stride, on vectors and on threads.

`nest` finds the loops and `plan` the vectors; `emit` builds them, with the inner loop from `sweep`.
"""

from __future__ import annotations

from collections.abc import Iterator

from dialects import arith, func, linalg, memref, scf
from ir import builder
from ir.attributes import UNIT
from ir.builtin import Module
from ir.core import Op, Value
from ir.effects import only_reads
from ir.passes.manager import register_pass
from ir.types import element_type
from pydsl.analysis.aliasing import Aliases, buffers
from pydsl.analysis.calls import CallGraph
from pydsl.conventions import COLD, FORK, LIBM, OPTIMIZED, PAID, ROWS, declare_stand_ins, tag_of
from pydsl.passes.vectorize.body import Body
from pydsl.passes.vectorize.chunks import share_rows
from pydsl.passes.vectorize.emit import Emitter
from pydsl.passes.vectorize.lanes import is_check
from pydsl.passes.vectorize.machine import Machine, machine_named
from pydsl.passes.vectorize.nest import Nest, nest_of
from pydsl.passes.vectorize.plan import plan_for
from pydsl.passes.vectorize.totals import Totals
from pydsl.remarks import remark

TINY = 4
"""An op with so few iterations is left for LLVM to unroll."""


@register_pass("pydsl-vectorize")
def vectorize(module: Module, *, isa: str = "host", threads: bool = False) -> None:
    """Lower structured ops to vector loops. With `threads`, large ones become `scf.parallel`."""
    lowering = _Lowering(module, machine_named(isa), threads)
    for loop in module.find(scf.For) if threads else ():
        if ROWS in loop.attributes and lowering.may_split(loop):
            share_rows(loop)
    for op in lowering.candidates():
        if COLD not in op.attributes:
            lowering.lower(op)
    declare_stand_ins(module)


@register_pass("pydsl-block-sums")
def block_sums(module: Module) -> None:
    """Lower sums of floats to scalar loops that are as accurate as pairwise summation."""
    lowering = _Lowering(module, Machine(), threads=False)
    for op in lowering.candidates():
        if not op.is_parallel and any(_is_addition(inner) for inner in op.body):
            lowering.lower(op)
    declare_stand_ins(module)


@register_pass("pydsl-mark-optimized")
def mark_optimized(module: Module) -> None:
    """Spare LLVM's optimiser a module whose every innermost loop is one that was built here."""
    loops = [op for op in module.walk() if isinstance(op, scf.For | scf.While)]
    built = [op for op in loops if PAID in op.attributes]
    forks = [call for call in module.find(func.Call) if FORK in call.attributes]
    outer = {holder for op in (*built, *forks) for holder in op.ancestors()}
    others = [op for op in loops if op not in outer and {PAID, COLD}.isdisjoint(op.attributes)]
    is_brief = all(isinstance(op, scf.For) and (op.trip_count or TINY + 1) <= TINY for op in others)
    if built and is_brief and not CallGraph(module).cycle_heads:
        module.set_attribute(OPTIMIZED, UNIT)


def _is_addition(op: Op) -> bool:
    return isinstance(op, arith.AddF) or op.name == "complex.add"


class _Lowering:
    def __init__(self, module: Module, machine: Machine, threads: bool) -> None:
        self.module, self.machine, self.threads = module, machine, threads
        self.aliases = Aliases(module)
        self.tasks = {call.callee for call in module.find(func.Call) if FORK in call.attributes}

    def candidates(self) -> Iterator[linalg.Structured]:
        # Backwards, so that a reduction comes before the fill that it makes needless.
        for op in reversed(self.module.find(linalg.Structured)):
            if (
                op.parent is None
                or op.on_tensors
                or op.enclosing(linalg.Structured)
                or _is_tiny(op)
            ):
                continue
            if self._has_effects(op):
                remark(op.location, "vector", "not vectorised: its iterations must run in order")
            else:
                yield op

    def lower(self, op: linalg.Structured) -> None:
        body = Body(op)
        with builder.before(op):
            is_done = self._build(op, body)
        body.discard()
        if is_done:
            op.erase()

    def _build(self, op: linalg.Structured, body: Body) -> bool:
        nest = nest_of(op, body)
        if nest is None:
            remark(op.location, "vector", "not vectorised: it indexes memory in no regular way")
            return False
        totals = Totals(nest, body)
        nest.arrange(body, totals.may_reorder)
        plan = plan_for(nest, body, totals, self.machine)
        if plan.obstacle:
            remark(op.location, "vector", f"not vectorised: {plan.obstacle}")
        else:
            proviso = ", where its strides turn out to be 1" if plan.presumed else ""
            remark(op.location, "vector", f"vectorised, {plan.lanes} elements at a time{proviso}")
        if plan.lanes > 1:
            totals.simplify_extrema(has_instruction=self.machine.has_ieee_extrema)
        self._absorb_fills(op, nest)
        may_split = self.may_split(op, is_one_line=len(nest.loops) == 1)
        if Emitter(nest, body, totals, plan).build(may_split=may_split, on_threads=self.threads):
            remark(op.location, "threads", "runs on threads when it is large")
        return True

    def _absorb_fills(self, op: linalg.Structured, nest: Nest) -> None:
        """Start each total from the value that it was just filled with, and drop the fill."""
        reductions = sum(loop.is_reduction for loop in nest.loops)
        if nest.may_read_nothing or (reductions > 1 and not nest.inner.is_reduction):
            return
        for stream in nest.totals:
            is_whole = set(stream.axes_without_loop()) <= {1} and len(stream.axis_loops) == len(
                set(stream.axis_loops)
            )
            fill = self._fill_before(op, stream.buffer) if is_whole else None
            if fill is not None:
                stream.filling = fill.inputs[0]
                fill.erase()

    def _fill_before(self, op: Op, buffer: Value) -> linalg.Fill | None:
        if not isinstance(buffer.owner, memref.Allocation):
            return None
        users = [user for user in buffer.users if not isinstance(user, memref.Dim)]
        holders = [_holder_beside(user, op) for user in users]
        earlier = [holder for holder in holders if holder is None or holder.is_before(op)]
        fill = earlier[0] if len(earlier) == 1 else None
        is_plain = isinstance(fill, linalg.Fill) and fill.inputs[0].type is element_type(
            buffer.type
        )
        return fill if is_plain and isinstance(fill, linalg.Fill) and fill in users else None

    def _has_effects(self, op: linalg.Structured) -> bool:
        """Whether the body does more than compute, check, and read what the op does not write."""
        for inner in op.walk():
            if inner is op or isinstance(inner, scf.If | scf.For | scf.While):
                continue
            if is_check(inner) or tag_of(inner) == LIBM:
                continue
            if inner.regions or not only_reads(inner):
                return True
            for buffer in buffers(inner.operands) if not isinstance(inner, memref.Dim) else ():
                if any(self.aliases.may_conflict(buffer, output) for output in op.outputs):
                    return True
        return False

    def may_split(self, op: Op, *, is_one_line: bool = False) -> bool:
        """Whether to cut an op, or a loop over rows, into chunks that may run in any order."""
        function = op.enclosing(func.Func)
        if function is None or function.sym_name in self.tasks:
            return False
        around = [outer for outer in op.ancestors() if outer.dialect == "scf"]
        if any(isinstance(x, scf.Parallel | scf.Forall) or ROWS in x.attributes for x in around):
            return False
        # One line of elements in a nest of loops is short, or the program would hardly end.
        if is_one_line and sum(isinstance(x, scf.For | scf.While) for x in around) > 1:
            return False
        outputs = [output for inner in op.find(linalg.Structured) for output in inner.outputs]
        if any(map(is_check, op.walk())):
            return all(map(self.aliases.is_local, outputs))
        return not any(map(self.aliases.may_overlap_itself, outputs))


def _holder_beside(user: Op, op: Op) -> Op | None:
    """The op of `op`'s block that is or holds `user`, if there is one."""
    return next((x for x in (user, *user.ancestors()) if x.parent is op.parent), None)


def _is_tiny(op: linalg.Structured) -> bool:
    count = 1
    for extent in op.static_extents():
        count *= TINY + 1 if extent is None else extent
    return count <= TINY
