"""Which structured ops may be reordered or run on threads, and the steps that each goes through."""

from __future__ import annotations

import math
from collections.abc import Iterator

from dialects import func, linalg, memref, py, scf
from dialects.analysis.accesses import buffers
from dialects.analysis.aliasing import Aliases
from dialects.py.attributes import COLD, FORK, ROWS
from dialects.transforms.machine import Machine
from dialects.transforms.vectorize.accumulators import Accumulators
from dialects.transforms.vectorize.body import ScalarBody
from dialects.transforms.vectorize.emit import emit_nest
from dialects.transforms.vectorize.fills import absorb_fills
from dialects.transforms.vectorize.nest import StridedNest, nest_of
from dialects.transforms.vectorize.plan import PlannedNest, Tail, has_long_tails, plan_for
from dialects.transforms.vectorize.strides import has_no_repeats
from ir import builder
from ir.analysis.effects import only_reads
from ir.builtin import Module
from ir.core import Op
from ir.remarks import remark

TINY = 4
"""An op with no more iterations than this is left to `convert-linalg-to-loops`."""


class Vectorizer:
    """Replaces the structured ops of one module with loops."""

    def __init__(self, module: Module, machine: Machine, *, threads: bool) -> None:
        self.module, self.machine, self.threads = module, machine, threads
        self.aliases = Aliases(module)
        self.tasks = {call.callee for call in module.find(func.Call) if FORK in call.attributes}

    def candidates(self) -> Iterator[linalg.Structured]:
        # Backwards, so that a reduction comes before the fill that it makes needless.
        for op in reversed(self.module.find(linalg.Structured)):
            if op.parent is None or op.on_tensors or op.enclosing(linalg.Structured):
                continue
            if math.prod(TINY + 1 if n is None else n for n in op.static_extents()) > TINY:
                yield op

    def lower(self, op: linalg.Structured) -> None:
        if any(self._orders_iterations(inner, op) for inner in op.regions[0].walk()):
            remark(op.location, "vector", "not vectorised: its iterations must run in order")
            return
        body = ScalarBody(op)
        with builder.before(op):
            if (nest := nest_of(op, body)) is not None:
                self._build(op, nest, body)
        body.discard()
        if nest is None:
            remark(op.location, "vector", "not vectorised: it indexes memory in no regular way")
        else:
            op.erase()

    def may_split(self, op: Op, *, is_1d: bool = False) -> bool:
        """Whether to cut an op, or a loop over rows, into chunks that may run in any order."""
        function = op.enclosing(func.Func)
        if function is None or function.sym_name in self.tasks:
            return False
        around = [outer for outer in op.ancestors() if outer.dialect == "scf"]
        if any(isinstance(x, scf.Parallel | scf.Forall) or ROWS in x.attributes for x in around):
            return False
        # A 1-D op inside two loops is short, or the program would hardly ever end.
        if is_1d and sum(isinstance(x, scf.For | scf.While) for x in around) > 1:
            return False
        outputs = [output for inner in op.find(linalg.Structured) for output in inner.outputs]
        # After an exception, the caller must not see what later chunks wrote.
        if any(map(py.Check.of, op.walk())):
            return all(map(self.aliases.is_local, outputs))
        return all(has_no_repeats(x) or not self.aliases.may_overlap_itself(x) for x in outputs)

    def _build(self, op: linalg.Structured, nest: StridedNest, body: ScalarBody) -> None:
        accumulators = Accumulators(nest, body)
        nest.arrange(body, accumulators.may_reorder)
        plan = plan_for(nest, body, accumulators, self.machine)
        if has_long_tails(plan, nest) and self._is_idempotent(op, nest, body):
            plan.tail = Tail.OVERLAPPING
        if COLD not in op.attributes:
            remark(op.location, "vector", plan.summary())
        if plan.lanes > 1:
            accumulators.simplify_extrema(has_instruction=self.machine.has_ieee_extrema)
        absorb_fills(op, nest)
        may_split = self.may_split(op, is_1d=len(nest.loops) == 1)
        planned = PlannedNest(nest, body, accumulators, plan)
        if emit_nest(planned, may_split=may_split, on_threads=self.threads):
            remark(op.location, "threads", "runs on threads when it is large")

    def _is_idempotent(self, op: linalg.Structured, nest: StridedNest, body: ScalarBody) -> bool:
        read = [x.buffer for x in nest.operands if body.reads(x.position)]
        return not nest.reduced and not any(
            self.aliases.may_share(x, output) for x in read for output in op.outputs
        )

    def _orders_iterations(self, inner: Op, op: linalg.Structured) -> bool:
        """Whether an op of a body does more than compute, check, and read what is not written."""
        if isinstance(inner, scf.If | scf.For | scf.While | memref.Dim):
            return False
        if py.Check.of(inner):
            return False
        if inner.regions or not only_reads(inner):
            return True
        read = buffers(inner.operands)
        return any(self.aliases.may_conflict(x, output) for x in read for output in op.outputs)
