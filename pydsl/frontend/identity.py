"""Which results are new array objects, although they may have all the elements of an argument.

A memref has no identity. At the boundary, one with an argument's elements is taken for that
argument, unless every way to it leads through a view that the user made, such as `a[:]`.
"""

from __future__ import annotations

from dialects import memref, scf, ub
from ir.core import Value
from pydsl.frontend.context import current


def is_view(value: Value) -> bool:
    pending, views = [value], current().views
    for each in pending:
        if each in views or isinstance(op := each.owner, ub.Poison):
            continue
        if isinstance(op, memref.Cast):
            sources = list(op.operands)
        elif isinstance(op, scf.If):
            sources = [y.operands[each.index] for r in op.regions if (y := r.entry.terminator)]
        else:
            return False
        pending += [source for source in sources if source not in pending]
    return True
