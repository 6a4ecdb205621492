"""Redundant load elimination, which unlike `cse` looks into branches and past unrelated writes."""

from __future__ import annotations

from collections.abc import Hashable

from dialects import memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.effects import summarize
from ir import traits
from ir.core import Block, Op
from ir.support.deep import deep


@deep
def forward_loads(block: Block, aliases: Aliases, outer: dict[Hashable, Op] | None = None) -> None:
    """Replace each load that repeats an earlier one, and the ops and checks that then do."""
    known = dict(outer or {})

    def forget_written(op: Op) -> None:
        found = summarize([op], aliases)
        for key, earlier in list(known.items()) if found.writes or found.is_unknown else ():
            if isinstance(earlier, memref.Load) and (
                found.is_unknown
                or any(aliases.may_conflict(earlier.memref, other) for other in found.writes)
            ):
                del known[key]

    for op in block:
        is_pure = op.traits & traits.NO_EFFECTS and not op.traits & traits.CONTEXTUAL and op.results
        if not op.regions and (is_pure or isinstance(op, memref.Load | py.CheckIndex)):
            if (earlier := known.setdefault((op.structural_key(), op.operands), op)) is not op:
                op.replace(earlier.results)
            continue
        if not isinstance(op, scf.If):
            forget_written(op)
        if isinstance(op, scf.If | scf.For | scf.While):
            for inner in (inner for region in op.regions for inner in region.blocks):
                forward_loads(inner, aliases, known)
        if isinstance(op, scf.If):
            forget_written(op)
