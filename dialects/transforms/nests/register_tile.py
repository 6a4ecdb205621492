"""Register tiles, for nests that reuse their operands as a product of matrices does.

Whatever order its loops had, `c[i, j] += a[i, k] * b[k, j]` becomes:

    for each slab of k:
        for j, on lanes:
            copy b[slab, j] to a panel
            for i, several rows at a time:
                for k in the slab: update the rows of c, which are in registers
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from dialects import memref, py, scf
from dialects.analysis.effects import summarize
from dialects.analysis.invariance import backward_slice, hoist_before
from dialects.arith.expr import Expr
from dialects.py.attributes import LANES
from dialects.scf.builders import for_range
from dialects.transforms.loops.distribute import distribute, statements_between
from dialects.transforms.loops.hints import keep_as_built
from dialects.transforms.loops.interchange import interchange
from dialects.transforms.loops.jam import Jam
from dialects.transforms.loops.promote import promote
from dialects.transforms.loops.tile import tile
from dialects.transforms.loops.versioning import version
from dialects.transforms.nests.nest import (
    Access,
    LoopNest,
    has_trips,
    is_rectangular,
    may_have_trips,
)
from dialects.transforms.nests.triangles import Triangle
from dialects.transforms.spmd.memory import Layout
from dialects.transforms.vectorize.lanes import LANE_TYPES, has_instruction, width_of
from ir import builder, traits
from ir.analysis.effects import is_speculatable
from ir.attributes import IntegerAttr
from ir.core import Op, Value, clone_ops
from ir.passes.licm import hoist_invariants
from ir.remarks import remark
from ir.types import i1, i64

ROWS, VECTORS = 4, 2
"""Eight sums hide the latency of an addition, and leave room in 16 registers."""
MAX_LANES = 32
MIN_ROWS, MIN_DEPTH = 6, 12
"""With fewer, it does not pay to copy the panel and to walk down the columns of the result."""
SLAB = 256
MAX_DEPTH = 4096
"""The longest panel of a nest that cannot be cut into slabs."""


class _Roles(NamedTuple):
    rows: scf.For
    columns: scf.For
    depth: scf.For


def tile_registers(nest: LoopNest) -> bool:
    loops = nest.loops[-3:]
    roles = _find_roles(nest) if len(loops) == 3 and nest.is_light and nest.machine.bits else None
    if roles is None or not nest.is_quiet(loops, may_end_in_checks=True):
        return False
    i, j, k = roles
    triangle = Triangle.of(i, j, loops[0])
    if not is_rectangular([loop for loop in loops if loop is not j or triangle is None]):
        return False
    rows, lanes = _shape(nest, roles)
    least = {i: MIN_ROWS, j: 2 * lanes if triangle else lanes, k: MIN_DEPTH}
    band = loops[:2] if k is nest.inner else loops
    if rows < 2 or not all(may_have_trips(*pair) for pair in least.items()):
        return False
    if not _has_reuse(nest, roles) or not nest.is_permutable(band, [i, j]):
        return False

    has_slabs = band is loops or not (k.carried or statements_between(loops[1:], nest.aliases))
    hoist_before(loops[0], [value for loop in (i, k) for value in loop.operands[:3]])
    for value in j.operands[:3]:
        hoist_before(loops[0], [value])
    with builder.before(loops[0]):
        ranges = {loop: (loop.lower, loop.upper) for loop in loops}
        ranges[j] = triangle.build_hull(i, j) if triangle else ranges[j]
        fits = [has_trips(*ranges[loop], trips) for loop, trips in least.items()]
        fits += [] if has_slabs else [~has_trips(*ranges[k], MAX_DEPTH + 1)]
        # No end of a tile may overflow.
        fits += [Expr(ranges[loop][1]) < 1 << 62 for loop in (j, k)]
        choice = version(loops[0], Expr.all(fits).value, is_cold=False)
    if band is loops and nest.is_along_rows(nest.inner):
        keep_as_built(choice.else_region, vectorize=True)
    distribute(band, nest.aliases)
    j.set_operands([*ranges[j], j.step])
    new = interchange([tile(k, SLAB), j, i, k] if has_slabs else [j, i])
    i, j, k = (new.get(loop, loop) for loop in roles)
    hoist_invariants(choice)
    promote(i.body.entry, nest.aliases)
    for load in _panel_loads(nest, _Roles(i, j, k)):
        _pack(load, i, j, k, SLAB if has_slabs else None)
    if triangle:
        triangle.split(i, j, lanes)
    Jam(i, nest.aliases).apply(rows)
    keep_as_built(j)
    j.set_attribute(LANES, IntegerAttr(lanes, i64))
    remark(j.location, "order", f"a tile of {rows} by {lanes} results stays in registers")
    return True


def _shape(nest: LoopNest, roles: _Roles) -> tuple[int, int]:
    """The rows and the lanes of a tile."""
    sums = [
        *roles.depth.carried,
        *{(op.memref, *op.indices): op.value for op in nest.stores}.values(),
    ]
    types = [value.type for value in sums] + [
        memref.type_of(op.memref).element for op in nest.accesses
    ]
    return ROWS // len(sums), min(
        VECTORS * nest.machine.bits // max(map(width_of, types)), MAX_LANES
    )


def _find_roles(nest: LoopNest) -> _Roles | None:
    """The sum runs over a loop along which no store moves. Lanes lie along the stored rows."""
    loops, inner = nest.loops[-3:], nest.inner
    if inner.carried:
        sums = [] if nest.stores else [inner]
    else:
        sums = [loop for loop in loops if nest.stays(nest.stores, loop)]
    if len(sums) != 1:
        return None
    first, second = (loop for loop in loops if loop not in sums)
    if len(second.find(scf.For)) > 1 + (sums[0] is not loops[0] and second is not inner):
        return None
    if inner.find(scf.If):
        return None
    if not all(map(_goes_on_lanes, (second if sums[0] is inner else inner).body.walk())):
        return None
    stores = second.find(memref.Store)
    along = {loop for loop in loops for op in stores if nest.layout(op, loop) is Layout.CONTIGUOUS}
    if first in along and second not in along and is_rectangular(loops):
        return _Roles(second, first, sums[0])
    return _Roles(first, second, sums[0])


def _goes_on_lanes(op: Op) -> bool:
    if not all(value.type in LANE_TYPES for value in op.results):
        return False
    if isinstance(op, Access):
        type = memref.type_of(op.memref)
        return type.is_strided and type.element is not i1 and type.element in LANE_TYPES
    is_plain = isinstance(op, scf.For | scf.If | py.RaiseUnless) or bool(
        op.traits & (traits.TERMINATOR | traits.CONSTANT)
    )
    return is_plain or has_instruction(op)


def _has_reuse(nest: LoopNest, roles: _Roles) -> bool:
    """Whether each operand is shared either by the rows of a tile or by its columns."""
    panels = _panel_loads(nest, roles)
    moving = [op for op in nest.accesses if not nest.stays([op], roles.depth)]
    return bool(panels) and all(op in panels or nest.stays([op], roles.columns) for op in moving)


def _panel_loads(nest: LoopNest, roles: _Roles) -> list[memref.Load]:
    """Those whose subscripts are computed from the column and the depth alone."""
    outermost = min(roles, key=lambda loop: len([*loop.ancestors()]))
    innermost = max(roles, key=lambda loop: len([*loop.ancestors()]))
    written = summarize([outermost], nest.aliases).writes
    found = []
    for load in innermost.find(memref.Load):
        sources = backward_slice(load.operands, outermost)
        leaves = {v for v in sources if not (isinstance(v.owner, Op) and _is_arithmetic(v.owner))}
        is_written = any(nest.aliases.may_conflict(load.memref, other) for other in written)
        if leaves == {roles.columns.variable, roles.depth.variable} and not is_written:
            found.append(load)
    return found


def _is_arithmetic(op: Op) -> bool:
    return not op.regions and is_speculatable(op)


def _pack(load: memref.Load, i: scf.For, j: scf.For, k: scf.For, size: int | None) -> None:
    """Copy a column before the loop over rows. On lanes, the copies are interleaved."""
    with builder.before(j):
        length = size or (Expr(k.upper) - k.lower).folded
    with builder.before(i, load.location):
        panel = memref.alloc([length], load.result.type)
        for at in for_range(k.lower, k.upper):
            mapping: dict[Any, Any] = {k.variable: at.value}
            clone_ops(_owners(backward_slice([load.result], i)), mapping)
            memref.Store(mapping[load.result], panel, [(at - k.lower).value])
    with builder.before(load):
        load.set_operands([panel, (Expr(k.variable) - k.lower).value])


def _owners(values: Sequence[Value]) -> list[Op]:
    return list({value.owner: None for value in values if isinstance(value.owner, Op)})
