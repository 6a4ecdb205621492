"""Structured ops on buffers as loops that are ordered by stride, on vectors and on threads.

`nest` finds the loops and `plan` the vectors; `emit` builds them, with the inner loop from `sweep`.
"""

from __future__ import annotations

from collections.abc import Iterator

from dialects import arith, func, linalg, memref, scf
from ir import builder
from ir.builtin import Module
from ir.core import Op
from ir.effects import only_reads
from ir.passes.manager import register_pass
from pydsl.analysis.aliasing import Aliases, buffers
from pydsl.conventions import COLD, FORK, LIBM, ROWS, tag_of
from pydsl.passes.vectorize.body import Body
from pydsl.passes.vectorize.emit import Emitter
from pydsl.passes.vectorize.lanes import is_check
from pydsl.passes.vectorize.machine import Machine, machine_named
from pydsl.passes.vectorize.nest import nest_of
from pydsl.passes.vectorize.plan import plan_for
from pydsl.passes.vectorize.totals import Totals
from pydsl.remarks import remark

TINY = 4
"""An op with so few iterations is left for LLVM to unroll."""


@register_pass("pydsl-vectorize")
def vectorize(module: Module, *, isa: str = "host", threads: bool = False) -> None:
    """Lower structured ops to vector loops. With `threads`, large ones become `scf.parallel`."""
    lowering = _Lowering(module, machine_named(isa), threads)
    for op in lowering.candidates():
        if COLD not in op.attributes:
            lowering.lower(op)


@register_pass("pydsl-block-sums")
def block_sums(module: Module) -> None:
    """Lower sums of floats to scalar loops that are as accurate as pairwise summation."""
    lowering = _Lowering(module, Machine(), threads=False)
    for op in lowering.candidates():
        if not op.is_parallel and any(_is_addition(inner) for inner in op.body):
            lowering.lower(op)


def _is_addition(op: Op) -> bool:
    return isinstance(op, arith.AddF) or op.name == "complex.add"


class _Lowering:
    def __init__(self, module: Module, machine: Machine, threads: bool) -> None:
        self.module, self.machine, self.threads = module, machine, threads
        self.aliases = Aliases(module)
        self.tasks = {call.callee for call in module.find(func.Call) if FORK in call.attributes}

    def candidates(self) -> Iterator[linalg.Structured]:
        for op in self.module.find(linalg.Structured):
            if op.on_tensors or op.enclosing(linalg.Structured) or _is_tiny(op):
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
        may_split = self._may_split(op, len(nest.loops))
        if Emitter(nest, body, totals, plan).build(may_split=may_split, on_threads=self.threads):
            remark(op.location, "threads", "runs on threads when it is large")
        return True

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

    def _may_split(self, op: linalg.Structured, rank: int) -> bool:
        function = op.enclosing(func.Func)
        if function is None or function.sym_name in self.tasks:
            return False
        around = [outer for outer in op.ancestors() if outer.dialect == "scf"]
        if any(isinstance(x, scf.Parallel | scf.Forall) or ROWS in x.attributes for x in around):
            return False
        # One line of elements in a nest of loops is short, or the program would hardly end.
        if rank == 1 and sum(isinstance(x, scf.For | scf.While) for x in around) > 1:
            return False
        if any(map(is_check, op.walk())):
            return all(map(self.aliases.is_local, op.outputs))
        return not any(map(self.aliases.may_overlap_itself, op.outputs))


def _is_tiny(op: linalg.Structured) -> bool:
    count = 1
    for extent in op.static_extents():
        count *= TINY + 1 if extent is None else extent
    return count <= TINY
