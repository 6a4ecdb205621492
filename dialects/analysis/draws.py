"""Whether the iterations of a loop draw from a random generator that they share."""

from __future__ import annotations

from collections.abc import Iterator

from dialects import func, py, scf
from dialects.analysis.accesses import buffers
from dialects.analysis.aliasing import Aliases, Root
from dialects.py.attributes import DRAWS
from ir.core import BlockArgument, Op


def why_draws_in_order(loop: scf.For, aliases: Aliases) -> str | None:
    """Unlike the search for races, this is a proof: a shared generator would corrupt memory."""
    if not any(DRAWS in function.attributes for function in aliases.functions.values()):
        return None
    for root in _drawn(loop, aliases, {}):
        if not (isinstance(root, Op) and loop.contains(root)):
            return "it may draw from a random generator that was made outside it"
    return None


def may_draw(scope: Op, aliases: Aliases) -> bool:
    return any(True for _ in _drawn(scope, aliases, {}))


def _drawn(scope: Op, aliases: Aliases, summaries: dict[str, set[Root]]) -> Iterator[Root]:
    """Where the generators come from that some ops draw from. Python may draw from any."""
    for op in scope.walk():
        if py.reaches_any_memory(op):
            yield None
        if not isinstance(op, func.Call) or (callee := aliases.functions.get(op.callee)) is None:
            continue
        if DRAWS in callee.attributes:
            yield from aliases.roots(buffers(op.operands)[0])
            continue
        if op.callee not in summaries:
            # A recursive call may hand on any of its memrefs as the generator.
            given = buffers(callee.arguments) if callee.body.blocks else []
            summaries[op.callee] = {root for each in given for root in aliases.roots(each)}
            summaries[op.callee] = set(_drawn(callee, aliases, summaries))
        for root in summaries[op.callee]:
            if isinstance(root, BlockArgument):
                yield from aliases.roots(op.operands[root.index])
            elif not isinstance(root, Op):
                yield root
