"""`pydsl-shorten-recurrences`: reassociate integer minima and maxima to shorten a recurrence.

In dynamic programming, one operand of `min(a, b, c)` comes from the previous iteration. Combining
the others first leaves a single comparison on the critical path.
"""

from __future__ import annotations

from dialects import arith, scf
from dialects.analysis.accesses import BufferAccess, accesses_of
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.core import Op, Value

Extremum = arith.MinSI | arith.MaxSI | arith.MinUI | arith.MaxUI


@register_pass("pydsl-shorten-recurrences")
def shorten_recurrences(root: Op) -> None:
    """Reorder each chain of integer minima or maxima in a loop, with what the loop carries last."""
    for loop in root.find(scf.For):
        ends = [op for op in loop.body.entry if isinstance(op, Extremum) and not _is_link(op)]
        late = _carried_values(loop) if ends else set()
        for end in ends:
            links, operands = _chain(end)
            in_order = sorted(operands, key=late.__contains__)
            if len(links) > 1 and in_order != operands:
                with builder.before(end):
                    result = in_order[0]
                    for operand in in_order[1:]:
                        result = type(end)(result, operand).result
                late.add(result)
                end.replace([result])
                for link in links[1:]:
                    link.erase()


def _is_link(op: Op) -> bool:
    """Whether an extremum serves only as one operand of another of its kind."""
    uses = [user for user in set(op.result.users) for x in user.operands if x is op.result]
    return len(uses) == 1 and type(uses[0]) is type(op) and uses[0].parent is op.parent


def _chain(end: Op) -> tuple[list[Op], list[Value]]:
    """The ops of a chain, each before those that it uses, and its operands from left to right."""
    links, operands, pending = [end], [], list(reversed(end.operands))
    while pending:
        value = pending.pop()
        if isinstance(link := value.owner, Extremum) and _is_link(link):
            links.append(link)
            pending += reversed(link.operands)
        else:
            operands.append(value)
    return links, operands


def _carried_values(loop: scf.For) -> set[Value]:
    """What seems to depend on the iteration before. A wrong guess costs only speed."""
    accesses = {op: a for op in loop.body.entry for a in accesses_of(op) if a.is_scalar}
    stores = [access for access in accesses.values() if access.writes]
    found: set[Value] = set(loop.carried)
    for op in loop.body.entry:
        is_reload = op in accesses and any(_is_beside(accesses[op], s, loop) for s in stores)
        if is_reload or not found.isdisjoint(op.operands):
            found.update(op.results)
    return found


def _is_beside(load: BufferAccess, store: BufferAccess, loop: scf.For) -> bool:
    """Whether two elements of one buffer differ, but only in indices that the loop computes."""
    if load.buffer is not store.buffer:
        return False
    differing = [a for a, b in zip(load.indices, store.indices, strict=True) if a is not b]
    return bool(differing) and all(index.block is loop.body.entry for index in differing)
