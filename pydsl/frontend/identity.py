"""Which results are new objects, although they may have all the contents of an argument.

A memref has no identity. At the boundary, one with an argument's elements is taken for that
argument, unless every way to it leads through a view that the user made, such as `a[:]`.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence

from dialects import arith, func, memref, py, scf, ub
from dialects.scf.common import ending
from ir.core import Block, Value
from pydsl.frontend.context import current
from pydsl.language.types import Bundle, Type

Returned = Mapping[str, Sequence[Value]]
"""What each function returns, by its symbol."""


def is_view(value: Value) -> bool:
    pending, views = [value], current().views
    for each in pending:
        if each in views or isinstance(each.owner, ub.Poison):
            continue
        if not (sources := _sources(each)):
            return False
        pending += [source for source in sources if source not in pending]
    return True


def returned_argument(
    type: Type, leaves: Iterator[Value], classes: Collection[type], returned: Returned
) -> type | None:
    """The class of a part of a result whose every item may be an argument's, if it has one."""
    if not type.children():
        deque(itertools.islice(leaves, len(type.leaves())), 0)
    elif isinstance(type, Bundle) and type.cls in classes and not issubclass(type.cls, tuple):
        items = [[*itertools.islice(leaves, len(item.leaves()))] for item in type.items]
        if all(_may_be_argument(own, returned) for own in items if own):
            return type.cls
        leaves = itertools.chain(*items)
    found = [returned_argument(child, leaves, classes, returned) for child in type.children()]
    return next(filter(None, found), None)


def _may_be_argument(values: list[Value], returned: Returned) -> bool:
    """Whether any may be passed on from a parameter, of this function or of one that it calls."""
    pending = list(values)
    for each in pending:
        sources, op = _sources(each), each.owner
        if isinstance(op, func.Call) and op.callee in returned:
            sources = [returned[op.callee][each.index]]
        elif not sources and isinstance(op, Block | py.Try | py.Exchange):
            return True
        pending += [source for source in sources if source not in pending]
    return False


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
