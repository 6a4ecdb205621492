"""`pydsl-shorten-recurrences`: in `min(a, b, c)` of integers, take the previous iteration's last.

A dynamic programme's cell waits for the cell before it. The other operands are ready early, so
combining them first leaves one comparison between cells.
"""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, memref, scf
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
    stores = [op for op in loop.body.entry if isinstance(op, memref.Store)]
    found: set[Value] = set(loop.carried)
    for op in loop.body.entry:
        is_reload = isinstance(op, memref.Load) and any(
            store.memref is op.memref and _is_beside(op.indices, store.indices, loop)
            for store in stores
        )
        if is_reload or not found.isdisjoint(op.operands):
            found.update(op.results)
    return found


def _is_beside(read: Sequence[Value], written: Sequence[Value], loop: scf.For) -> bool:
    """Whether two places differ, but only along axes that the loop moves on."""
    differing = [a for a, b in zip(read, written, strict=True) if a is not b]
    return bool(differing) and all(_is_made_in(loop, index) for index in differing)


def _is_made_in(loop: scf.For, value: Value) -> bool:
    owner = value.owner
    return (owner.parent if isinstance(owner, Op) else owner) is loop.body.entry
