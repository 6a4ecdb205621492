"""Bringing a loop's memory into the forms that lanes can use: plain arrays and private buffers."""

from __future__ import annotations

from dialects import memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.effects import summarize
from dialects.analysis.invariance import hoist_before, ops_to_hoist
from dialects.analysis.linear_forms import LinearForms, build_form
from dialects.analysis.views import Slices
from dialects.arith.expr import Expr
from dialects.memref.build import is_in_bounds
from dialects.scf.builders import flatten, for_range, when
from dialects.transforms.spmd.divergence import Divergence
from dialects.transforms.spmd.memory import Layout, layout_of
from dialects.transforms.vectorize.lanes import LANE_TYPES
from ir import builder
from ir.core import Op, Value


def fold_views(loop: scf.For) -> None:
    """Let `row[j]`, where `row = a[i]` is made in the loop, be `a[i, j]`."""
    slices = Slices(LinearForms(), through=(memref.SubView, memref.Cast, memref.Transpose))
    for op in list(loop.body.walk()):
        if isinstance(op, memref.Load | memref.Store) and loop.contains(op.memref):
            base = slices.of(op.memref).base
            subscripts = slices.subscripts(op.memref, op.indices)
            if base is not op.memref and subscripts is not None:
                stored = [op.value] if isinstance(op, memref.Store) else []
                with builder.before(op):
                    op.set_operands([*stored, base, *flatten(map(build_form, subscripts))])


def hoist_private(loop: scf.For) -> list[Value]:
    """The buffers that an iteration allocates only to load and store. They move to its start."""
    found: list[Value] = []
    for op in loop.find(memref.Alloc):
        is_plain = op.type.layout is None and op.type.element in LANE_TYPES
        is_contained = all(isinstance(user, memref.Load | memref.Store) for user in op.result.users)
        if is_plain and is_contained and not any(map(loop.contains, op.operands)):
            op.move_before(next(iter(loop.body.entry)))
            found.append(op.result)
    return found


def pack_rows(loop: scf.For, aliases: Aliases) -> None:
    """Copy each row that an iteration reads many times to a private buffer.

    The lanes' rows lie far apart, but their private buffers are interleaved, so this transposes.
    """
    divergence, forms = Divergence(loop), LinearForms()
    written = summarize([loop], aliases).writes
    packed: dict[object, Value] = {}
    for load in loop.find(memref.Load):
        inner = [op for op in load.ancestors() if isinstance(op, scf.For | scf.While)]
        inner = inner[: inner.index(loop)]
        if len(inner) < 2 or loop.contains(load.memref):
            continue
        if layout_of(load, divergence) not in (Layout.STRIDED, Layout.SCATTERED):
            continue
        if any(aliases.may_conflict(load.memref, other) for other in written):
            continue
        moving = [n for n, at in enumerate(load.indices) if ops_to_hoist([at], inner[-1]) is None]
        along = _loop_over(load.indices[moving[0]], inner) if len(moving) == 1 else None
        if along is None or loop.contains(along.upper):
            continue
        fixed = [forms.form(at) for n, at in enumerate(load.indices) if n != moving[0]]
        key = load.memref, moving[0], along.upper, *fixed
        if key not in packed or packed[key].block is not inner[-1].parent:
            packed[key] = _pack(load, moving[0], along.upper, inner[-1], loop)
        load.set_operands([packed[key], along.variable])


def _loop_over(index: Value, loops: list[scf.For | scf.While]) -> scf.For | None:
    return next((op for op in loops if isinstance(op, scf.For) and op.variable is index), None)


def _pack(load: memref.Load, axis: int, upper: Value, anchor: Op, loop: scf.For) -> Value:
    """Build the copy before `anchor`. It stays in bounds even if the load would not."""
    fixed = [at for n, at in enumerate(load.indices) if n != axis]
    hoist_before(anchor, fixed)
    with builder.before(loop):
        extents = memref.extents(load.memref)
        length = Expr(upper).min(extents.pop(axis)).max(0)
    with builder.before(anchor, load.location):
        row = memref.alloc([length.folded], load.result.type)
        with when(is_in_bounds(fixed, extents)):
            for at in for_range(0, length):
                element = memref.Load(load.memref, [*fixed[:axis], at.value, *fixed[axis:]])
                memref.Store(element.result, row, [at.value])
    return row
