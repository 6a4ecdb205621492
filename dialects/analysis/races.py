"""Signs that the iterations of a `prange` loop would get in each other's way.

A `prange` is its writer's word that they do not, so this need not prove them independent. It
catches the usual mistakes, so that such a loop runs in order and still gives Python's result.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dialects import arith, func, memref, py, scf
from dialects.analysis.aliasing import Aliases, buffers
from ir.core import Block, Op, Value
from ir.interfaces import RegionBranch, ViewLike
from ir.traits import NO_EFFECTS, TERMINATOR

_LOSSY = {
    *("arith.divsi", "arith.divui", "arith.floordivsi", "arith.remsi", "arith.remui"),
    *("arith.andi", "arith.shrsi", "arith.shrui"),
    *("arith.fptosi", "arith.fptoui", "arith.minsi", "arith.maxsi", "memref.load", "func.call"),
    "py.libm",
}
"""Ops that may give the same index for two iterations."""


class _Access(NamedTuple):
    op: Op
    buffer: Value
    indices: tuple[Value | int, ...]
    """Into the buffer: the offsets of the views on the way to the op, and then the op's own."""
    is_write: bool


def race_in(loop: scf.For, aliases: Aliases) -> str | None:
    """Why the loop should run in order, or None."""
    accesses = list(_shared_accesses(loop, aliases))
    varying = _reached_from(loop, lossy=True)
    distinct = _reached_from(loop, lossy=False)
    for write in accesses:
        if not write.is_write:
            continue
        is_call = isinstance(write.op, func.Call)
        place = write.op.operands if is_call else (write.buffer, *write.indices)
        if varying.isdisjoint(place):
            return "every iteration writes the same elements"
        for other in accesses:
            if other is write or not aliases.may_conflict(write.buffer, other.buffer):
                continue
            if aliases.roots(write.buffer).isdisjoint(aliases.roots(other.buffer)):
                return "an array that it writes may overlap another"
            if other.buffer is not write.buffer or not write.indices or not other.indices:
                continue
            is_update = not other.is_write or other.op is write.op
            if is_update and distinct.isdisjoint(place):
                return "two iterations may update the same element"
            if _reaches_a_neighbour(write, other, loop):
                return "an iteration uses an element that another writes"
    return None


def _shared_accesses(loop: scf.For, aliases: Aliases) -> Iterator[_Access]:
    for op in loop.body.walk():
        if op.traits & (NO_EFFECTS | TERMINATOR) or RegionBranch.of(op) or py.MayRaise.of(op):
            continue
        written = aliases.written_operands(op)
        for buffer in buffers(op.operands):
            roots = aliases.roots(buffer)
            is_private = all(isinstance(root, Op) and loop.contains(root) for root in roots)
            if is_private or isinstance(op, memref.AtomicRMW | memref.GenericAtomicRMW):
                continue
            whole, indices = buffer, tuple(getattr(op, "indices", ()))
            while isinstance(view := whole.owner, memref.SubView) and loop.contains(view):
                whole, indices = view.source, (*view.mixed_offsets, *indices)
            yield _Access(op, whole, indices, buffer in written)


def _reached_from(loop: scf.For, lossy: bool) -> set[Value]:
    """The values that depend on the loop's variable, with or without the `_LOSSY` ops."""
    found: set[Value] = set()
    # An inner loop may start anywhere, as the row of a sparse matrix does.
    inner = [op for op in loop.find(scf.For) if loop.contains(op.lower) and not op.lower.constant]
    pending = [loop.variable, *(op.variable for op in inner)]
    while pending:
        value = pending.pop()
        if value in found:
            continue
        found.add(value)
        for user in value.users:
            op = user.parent_op if user.traits & TERMINATOR else user
            if op is None or op is loop or (op.name in _LOSSY and not lossy):
                continue
            pending += op.results
            if ViewLike.of(op) is None:
                pending += [a for region in op.regions for b in region.blocks for a in b.arguments]
    return found


def _linear(value: Value | int, variable: Value, depth: int = 8) -> tuple[int, int] | None:
    """`a` and `b`, if the value is `a * variable + b`."""
    if isinstance(value, int):
        return 0, value
    if value is variable:
        return 1, 0
    if (number := arith.constant_int(value)) is not None:
        return 0, number
    op = value.owner
    if isinstance(op, Block) or not depth:
        return None
    if isinstance(op, arith.IndexCast | arith.Select):
        return _linear(op.operands[-1], variable, depth - 1)
    if isinstance(op, py.WrapIndex):
        return _linear(op.position, variable, depth - 1)
    if not isinstance(op, arith.AddI | arith.SubI | arith.MulI):
        return None
    left, right = (_linear(operand, variable, depth - 1) for operand in op.operands)
    if left is None or right is None:
        return None
    (a, b), (c, d) = left, right
    if isinstance(op, arith.MulI):
        return None if a and c else (a * d + b * c, b * d)
    return (a + c, b + d) if isinstance(op, arith.AddI) else (a - c, b - d)


def _reaches_a_neighbour(write: _Access, other: _Access, loop: scf.For) -> bool:
    """Whether the two are a whole number of iterations apart, and otherwise alike."""
    is_shifted = False
    for mine, theirs in zip(write.indices, other.indices, strict=False):
        first, second = (_linear(index, loop.variable) for index in (mine, theirs))
        if first and second and first[0] and first[0] == second[0]:
            gap = first[1] - second[1]
            if not gap or gap % first[0]:
                return False
            is_shifted = True
        elif mine != theirs:
            return False
    return is_shifted
