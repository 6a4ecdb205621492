"""The nests in which several iterations of the outer loop gain from sharing the inner one."""

from __future__ import annotations

from dialects import scf
from dialects.analysis.aliasing import Aliases
from dialects.py.attributes import UNROLL
from dialects.transforms.loops.commoning import carry, recurrences
from dialects.transforms.loops.hints import keep_as_built, set_hints
from dialects.transforms.loops.jam import Jam, grows_with
from dialects.transforms.loops.legality import parallel_obstacles
from dialects.transforms.loops.promote import merge_updates, promote
from dialects.transforms.nests.nest import LoopNest, may_have_trips
from dialects.transforms.spmd.memory import Layout
from ir.attributes import IntegerAttr
from ir.core import Op
from ir.remarks import remark
from ir.types import FloatType

FACTOR = 4
MAX_JAMMED_OPS = 2000
MIN_ROW = 9
"""LLVM unrolls a loop that is known to be shorter, and then keeps its elements in registers."""


def jam_as_scheduled(module: Op) -> None:
    """Jam the outer loops that a schedule unrolls. Where that is illegal, LLVM just unrolls."""
    pending = [op for op in module.find(scf.For)[::-1] if UNROLL in op.attributes]
    while pending:
        loop = pending.pop()
        factor, inner = loop.attributes[UNROLL], loop.find(scf.For)[1:]
        if not isinstance(factor, IntegerAttr) or factor.value < 2 or not inner:
            continue
        aliases = Aliases(module)
        obstacle = next((error.message for error in Jam(loop, aliases).obstacles()), None)
        if factor.value * len([*loop.walk()]) > MAX_JAMMED_OPS:
            obstacle = "the body would be too long"
        if obstacle:
            remark(loop.location, "order", f"unrolled, but not jammed: {obstacle}")
            continue
        loop.set_attribute(UNROLL, None)
        set_hints(loop, unroll=False)
        promote(loop.body.entry, aliases)
        jammed = jam_and_promote(Jam(loop, aliases), factor.value)
        set_hints(jammed, unroll=False)
        pending += [op for op in jammed.find(scf.For)[::-1] if UNROLL in op.attributes]


def jam_updates(nest: LoopNest) -> bool:
    """In `y[j] += a[i, j] * x[i]`, load and store `y` once for several `i`."""
    outer, inner = nest.outer, nest.inner
    if inner.carried or not nest.is_light or not nest.stays(nest.stores, outer):
        return False
    if any(op.regions for op in inner.body.entry) or len(outer.find(scf.For)) > 2:
        return False
    if any(nest.layout(op, inner) in (Layout.UNIFORM, Layout.SCATTERED) for op in nest.stores):
        return False
    if not may_have_trips(outer, FACTOR) or not may_have_trips(inner, MIN_ROW):
        return False
    jam = Jam(outer, nest.aliases)
    if jam.growing or inner not in jam.fused or any(jam.obstacles()):
        return False
    keep_as_built(jam_and_promote(jam, FACTOR), vectorize=nest.is_along_rows(inner))
    set_hints(outer, vectorize=False, unroll=False)
    return True


def jam_transpose(nest: LoopNest) -> bool:
    """Where some access walks down a column in either order, use more of each line of the cache."""
    outer, inner = nest.outer, nest.inner
    across = [
        op
        for op in nest.accesses
        if (nest.layout(op, outer), nest.layout(op, inner)) == (Layout.CONTIGUOUS, Layout.STRIDED)
    ]
    if inner.carried or not nest.is_light or not across or len(outer.find(scf.For)) > 2:
        return False
    if not nest.stores or any(nest.stays([op], inner) for op in nest.stores):
        return False
    # A store to a line that is not cached costs more than a load.
    factor = FACTOR * (2 if any(op in nest.stores for op in across) else 1)
    if not may_have_trips(outer, factor) or not may_have_trips(inner, MIN_ROW):
        return False
    jam = Jam(outer, nest.aliases)
    if inner not in jam.fused or any(jam.obstacles()):
        return False
    keep_as_built(jam_and_promote(jam, factor))
    return True


def jam_triangle(nest: LoopNest) -> bool:
    """In a triangular solve, start several sums together: each alone waits on its additions."""
    outer, inner = nest.outer, nest.inner
    if not nest.is_light or not grows_with(inner, outer) or not may_have_trips(outer, 2 * FACTOR):
        return False
    if not (nest.stays(nest.stores, inner) if nest.stores else inner.carried) or outer.carried:
        return False
    sums = [*inner.carried, *(store.value for store in nest.stores)]
    if len(sums) > 2 or not all(isinstance(value.type, FloatType) for value in sums):
        return False
    # Independent rows go on lanes instead.
    if len(outer.find(scf.For)) > 2 or not any(parallel_obstacles(outer, nest.aliases)):
        return False
    promote(outer.body.entry, nest.aliases)
    jam = Jam(outer, nest.aliases)
    if jam.growing and not any(jam.obstacles()):
        for loop in (jam_and_promote(jam, FACTOR), outer):
            keep_as_built(loop)
    return True


def carry_recurrences(nest: LoopNest) -> bool:
    """Make plain a recurrence along independent rows, so that the rows can go on lanes."""
    found = dict(recurrences(nest.inner, nest.aliases))
    if not found or any(parallel_obstacles(nest.outer, nest.aliases)):
        return False
    for store, load in found.items():
        carry(nest.inner, store, load)
    return True


def jam_and_promote(jam: Jam, factor: int) -> scf.For:
    jammed = jam.apply(factor)
    for inner in jammed.find(scf.For)[1:]:
        merge_updates(inner.body.entry, jam.aliases)
    remark(jammed.location, "order", f"{factor} iterations at a time share the loop inside")
    return jammed
