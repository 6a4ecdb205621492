"""`reconcile-unrealized-casts`: remove chains of casts that end where they began."""

from __future__ import annotations

from collections.abc import Sequence

from ir.builtin import UnrealizedCast
from ir.core import Op, Value
from ir.passes.manager import register_pass


@register_pass("reconcile-unrealized-casts")
def reconcile_unrealized_casts(root: Op) -> None:
    """Replace each cast by earlier values of its result types, and erase the unused ones."""
    casts: list[Op] = list(root.find(UnrealizedCast))
    for cast in casts:
        for result, original in zip(cast.results, _originals(cast), strict=False):
            result.replace_uses(original)
    while casts:
        cast = casts.pop()
        if cast.parent is not None and not any(result.is_used for result in cast.results):
            casts += [v.owner for v in cast.operands if isinstance(v.owner, UnrealizedCast)]
            cast.erase()


def _originals(cast: Op) -> Sequence[Value]:
    wanted = [result.type for result in cast.results]
    seen = set()  # In a graph region, casts can form a ring.
    while cast.operands and cast not in seen:
        seen.add(cast)
        if [value.type for value in cast.operands] == wanted:
            return cast.operands
        source = cast.operands[0].owner
        if not isinstance(source, UnrealizedCast) or source.results != cast.operands:
            break
        cast = source
    return ()
