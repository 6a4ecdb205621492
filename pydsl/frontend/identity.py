"""Which results are new array objects, although they may have all the elements of an argument.

A memref has no identity. At the boundary, one with an argument's elements is taken for that
argument, unless every way to it leads through a view that the user made, such as `a[:]`.
"""

from __future__ import annotations

from dialects import arith, memref, scf, ub
from dialects.scf.common import ending
from ir.core import Block, Value
from pydsl.frontend.context import current


def is_view(value: Value) -> bool:
    pending, views = [value], current().views
    for each in pending:
        if each in views or isinstance(each.owner, ub.Poison):
            continue
        if not (sources := _sources(each)):
            return False
        pending += [source for source in sources if source not in pending]
    return True


def _sources(value: Value) -> list[Value]:
    """The values that control flow may pass on as this one."""
    block = value.owner if isinstance(value.owner, Block) else None
    op = value.owner if block is None else block.parent_op
    if isinstance(op, memref.Cast):
        return list(op.operands)
    if isinstance(op, arith.Select):
        return list(op.operands[1:])
    if isinstance(op, scf.If):
        return [y.operands[value.index] for r in op.regions if (y := r.entry.terminator)]
    if isinstance(op, scf.For):
        index = value.index - (block is not None)
        return [op.inits[index], ending(op.body).operands[index]]
    if isinstance(op, scf.While) and block is op.before.entry:
        return [op.inits[value.index], ending(op.after).operands[value.index]]
    return [op.test.values[value.index]] if isinstance(op, scf.While) else []
