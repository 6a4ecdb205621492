"""The side effects of ops, from their traits and interfaces."""

from __future__ import annotations

from collections.abc import Container, Iterator

from ir.core import Op
from ir.interfaces import Access, Effect, MemoryEffects, Speculatable
from ir.traits import (
    MAY_NOT_END,
    NO_EFFECTS,
    RECURSIVE_EFFECTS,
    SPECULATABLE,
    SYMBOL,
    TERMINATOR,
)

ANYTHING = tuple(Effect(access) for access in Access)


def effects_of(root: Op, opaque: Container[Op] = ()) -> Iterator[Effect]:
    """The effects of an op and of those nested in it. An unknown op may do `ANYTHING`.

    So may the `opaque` ones, which are not looked into.
    """
    pending = [root]
    for op in pending:  # the shallowest first, since callers often stop at the first effect
        if op in opaque:
            yield from ANYTHING
            continue
        if op.traits & MAY_NOT_END:
            yield Effect(Access.WRITE)
        if op.traits & NO_EFFECTS:
            continue
        declared = MemoryEffects.of(op)
        if declared is not None:
            yield from declared.effects()
        if op.traits & RECURSIVE_EFFECTS:
            pending.extend(op.children())
        elif declared is None:
            yield from ANYTHING


def has_no_effects(op: Op) -> bool:
    return bool(op.traits & NO_EFFECTS) or next(effects_of(op), None) is None


def only_reads(op: Op) -> bool:
    return all(effect.access is Access.READ for effect in effects_of(op))


def is_speculatable(root: Op) -> bool:
    """Whether the op is safe to execute speculatively, such as ahead of the branch around it."""
    for op in root.walk():
        if not op.traits & SPECULATABLE:
            conditional = Speculatable.of(op)
            if conditional is None or not conditional.is_speculatable():
                return False
    return has_no_effects(root)


def is_dead(op: Op, live: set[Op] | None = None) -> bool:
    """Whether the op is trivially dead: its results are unused, and it has no visible effect.

    `live` caches the ops that are kept alive by effects in their regions. It saves searching a
    nest again for each of its levels.
    """
    for result in op.results:
        if result.is_used:
            return False
    if op.traits & (TERMINATOR | SYMBOL):
        return False
    if op.traits & NO_EFFECTS:
        return True
    live = set() if live is None else live
    live.discard(op)
    is_harmless = all(
        access is Access.READ or (access is Access.ALLOCATE and on is not None)
        for access, on in effects_of(op, live)
    )
    if op.regions and not is_harmless:
        live.add(op)
    return is_harmless
