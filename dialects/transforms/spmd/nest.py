"""A working copy of a loop, in the form that goes on lanes, with all that is known about it."""

from __future__ import annotations

import functools

from dialects import cf, memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.effects import may_raise
from dialects.analysis.reductions import exact_reductions
from dialects.hints import LIKELY
from dialects.lowering.linalg_to_loops import lower_to_loops
from dialects.py.attributes import COLD
from dialects.scf.editing import inline
from dialects.transforms.loops.promote import promote
from dialects.transforms.spmd import buffers
from dialects.transforms.spmd.divergence import Divergence
from dialects.transforms.spmd.interior import Interior
from dialects.transforms.spmd.phases import Phase, Phases
from ir import builder
from ir.core import Op, Value
from ir.passes.canonicalize import canonicalize
from ir.passes.cse import cse
from ir.passes.licm import hoist_invariants
from ir.types import ComplexType


def is_assumed(op: Op) -> bool:
    """Whether an op is an `scf.if` whose other side is only there to raise in the right way."""
    if not isinstance(op, scf.If):
        return False
    rare = [inner for block in op.else_region.blocks for inner in block]
    is_likely = LIKELY in op.attributes and any(map(may_raise, rare))
    return is_likely or any(COLD in inner.attributes for inner in rare)


class Nest:
    """The copy lies in an `scf.execute_region` before the original, after what it has hoisted.

    It does what the original does only in the `interior`, and only as long as no check fails.
    """

    def __init__(self, original: scf.For, module: Op) -> None:
        self.original, self.module = original, module
        with builder.before(original):
            self.holder = scf.ExecuteRegion([])
        with builder.at_end(self.holder.regions[0].entry, original.location):
            self.loop = original.clone()
            builder.insert(self.loop)
            scf.Yield(())
        self.interior = Interior(self.loop)
        self.delays_stores = False
        """Whether a store that the caller can see has moved past a check."""
        self._normalize()
        self.private = buffers.hoist_private(self.loop)
        self.divergence = Divergence(self.loop, self.private)
        self.reductions = exact_reductions(self.loop)
        while True:
            self.phases = Phases(self.loop, self.divergence, Aliases(module), self.reductions)
            ends = dict(zip(self.loop.carried, self.loop.yielded, strict=True))
            late = [v for v in self.reductions if self.phases.of_value(ends[v]) is Phase.TAIL]
            if not late:
                break
            del self.reductions[late[0]]

    def _normalize(self) -> None:
        loop = self.loop
        for op in list(loop.walk_post()):
            if is_assumed(op):
                with builder.before(op):
                    cf.Assert(op.operands[0], "the rare side is left to scalar code")
                op.replace(inline(op.regions[0], op))
            elif op.name in ("linalg.fill", "linalg.copy"):
                lower_to_loops(op)  # type: ignore[arg-type]
        if loop.find(memref.SubView):
            buffers.fold_views(loop)
            self._tidy()
        if any(isinstance(v.type, ComplexType) for op in loop.body.walk() for v in op.results):
            from dialects.transforms.spmd.complexes import split_complex

            split_complex(loop)
            self._tidy()
        if self.interior.simplify():
            self._tidy()
        size = len(list(loop.walk()))
        promote(loop.body.entry, Aliases(self.module), self._note_delay)
        buffers.pack_rows(loop, Aliases(self.module))
        if len(list(loop.walk())) != size:
            self.interior.simplify()
            self._tidy()

    def _tidy(self) -> None:
        canonicalize(self.loop)
        hoist_invariants(self.holder)
        cse(self.loop)

    def _note_delay(self, buffer: Value, ops: list[Op]) -> bool:
        self.delays_stores |= any(map(may_raise, ops)) and not Aliases(self.module).is_local(buffer)
        return True

    @functools.cached_property
    def obstacle(self) -> str | None:
        """Why the copy cannot be used after all."""
        tail = self.phases.holding(Phase.TAIL)
        reason = next(iter(self.phases.reasons.values()), "its iterations depend on one another")
        if self.delays_stores and any(map(may_raise, tail)):
            return reason
        if any(op.find(cf.Assert) for op in tail):
            return reason
        private = set(self.private)
        if any(not private.isdisjoint(inner.operands) for op in tail for inner in op.walk()):
            return reason
        return None

    def discard(self) -> None:
        self.holder.discard()
