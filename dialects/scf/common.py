"""The terminator and the checks that the ops of the scf dialect share."""

from __future__ import annotations

from collections.abc import Iterable

from dialects.cf import ReturnLike
from dialects.checks import require_types
from ir import traits
from ir.core import Block, Op, OpT, Region, Value
from ir.types import Type

STRUCTURED = traits.RECURSIVE_EFFECTS | traits.SINGLE_BLOCK
ENDING = traits.PURE | traits.TERMINATOR


class Yield(ReturnLike, name="scf.yield"):
    """End a region, handing values to the op that holds it."""

    parents = ("scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while")


def ending(region: Region) -> Op:
    """The terminator of a region of one block."""
    last = region.entry.terminator
    if last is None:
        raise ValueError("the region has no terminator yet")
    return last


def require_block(op: Op, name: str, region: Region, arguments: Iterable[Value | Type]) -> Block:
    """Raise unless a region has a block, with arguments of these types."""
    if not region.blocks:
        raise op.error(f"needs a block in its {name}")
    require_types(op, f"{name} arguments", region.entry.arguments, arguments, "it")
    return region.entry


def require_ending(op: Op, name: str, block: Block, terminator: type[OpT]) -> OpT:
    if not isinstance(block.last, terminator):
        raise op.error(f"needs its {name} to end with '{terminator.name}'")
    return block.last


def require_yield(op: Op, name: str, block: Block, types: Iterable[Value | Type]) -> None:
    """Raise unless a block ends by yielding values of these types."""
    yielded = require_ending(op, name, block, Yield).values
    require_types(op, f"a {name} that yields values", yielded, types, "it")
