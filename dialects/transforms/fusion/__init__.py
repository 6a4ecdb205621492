"""`pydsl-fuse`: join structured ops on memrefs, so that fewer temporaries are stored."""

from __future__ import annotations

from collections.abc import Iterator

from dialects import func, linalg, memref, py, scf
from dialects.analysis.accesses import accessors, origin
from dialects.analysis.invariance import backward_slice, ops_to_hoist
from dialects.py.attributes import ROWS
from dialects.py.from_upstream import register_pass
from dialects.transforms.fusion.broadcasts import fold_broadcasts
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.destinations import forward_copies
from dialects.transforms.fusion.in_place import fix_carried_extents, overwrite_dying
from dialects.transforms.fusion.masks import fuse_masks
from dialects.transforms.fusion.matvec import generalize_matvecs
from dialects.transforms.fusion.merging import drop_unread, merge_dependents, merge_siblings
from dialects.transforms.fusion.nests import blocks_of
from dialects.transforms.fusion.producers import fuse_expressions, fuse_producers, report
from dialects.transforms.fusion.redundancy import (
    adopt_copied,
    drop_copies,
    share_results,
)
from dialects.transforms.fusion.row_tiling import fuse_rows
from dialects.transforms.machine import machine_named
from ir.core import Block, Op, Value
from ir.passes.manager import run_passes

_TIDY = "canonicalize,cse,pydsl-mark-noalias"


@register_pass("pydsl-fuse")
def fuse(module: Op) -> None:
    """Fuse elementwise ops into their consumers, and merge ops that run over the same points."""
    blocks = blocks_of(module)
    for block in blocks:
        adopt_copied(block)
        generalize_matvecs(block)
    motion = Motion(module)
    for block in blocks:
        drop_unread(block)
        fold_broadcasts(block, motion)
        fuse_expressions(block, motion)
        drop_copies(block, motion)
    for simplify in (share_results, fuse_masks):
        # These make checks and counts needless, which would stand in the way of what follows.
        if sum(simplify(block, motion) for block in blocks):
            run_passes(module, "cse,canonicalize", verify=False)
            motion, blocks = Motion(module), blocks_of(module)
    for block in blocks:
        drop_unread(block)
        objections = fuse_producers(block, motion)
        if merge_dependents(block, motion):
            objections |= fuse_producers(block, motion)
        forward_copies(block, motion)
        merge_siblings(block, motion)
        drop_unread(block)
        report(objections)


@register_pass("pydsl-forward-copies")
def forward(module: Op) -> None:
    """Have products and reductions write straight into their targets. `pydsl-fuse` does so too."""
    motion = Motion(module)
    for block in blocks_of(module):
        forward_copies(block, motion)


@register_pass("pydsl-fuse-rows")
def fuse_by_rows(module: Op) -> None:
    """Put chains of ops around a reduction of rows into one loop over tiles of rows."""
    motion = Motion(module)
    for block in blocks_of(module):
        fuse_rows(block, motion)


@register_pass("pydsl-tile-for-cache")
def tile_for_cache(module: Op, *, isa: str = "host", threads: bool = False) -> None:
    """Share passes over memory among the iterations of a loop, and among products with vectors."""
    machine, is_changed = machine_named(isa), False
    if updates := list(filter(_is_update, _in_loops(module))):
        from dialects.transforms.fusion.locality.jamming import jam_updates

        is_changed |= jam_updates(module, updates)
    holders = dict.fromkeys(op.parent_op for op in _in_loops(module))
    if loops := [loop for loop in holders if isinstance(loop, scf.For) and _may_be_stencil(loop)]:
        from dialects.transforms.fusion.locality.time_tiling import tile_time_loops

        is_changed |= tile_time_loops(module, loops, machine, threads)
    products = filter(_shares_matrix, module.find(linalg.Structured))
    if blocks := [block for block in dict.fromkeys(op.parent for op in products) if block]:
        from dialects.transforms.fusion.locality.matrices import share_matrices

        is_changed |= share_matrices(module, blocks, machine, threads)
    if blocks := [block for block in blocks_of(module) if _updates_across_check(block)]:
        from dialects.transforms.fusion.speculation import Speculation

        is_changed |= sum(merge_dependents(block, Speculation(module)) for block in blocks) > 0
    if is_changed:
        run_passes(module, _TIDY, verify=False)


def _in_loops(module: Op) -> Iterator[linalg.Structured]:
    """The elementwise ops in loops that users wrote."""
    for op in module.find(linalg.Structured):
        around = [x for x in op.ancestors() if isinstance(x, scf.For | scf.While)]
        if op.is_parallel and around and all(ROWS not in x.attributes for x in around):
            yield op


def _is_update(op: linalg.Structured) -> bool:
    """Whether it seems to read an output that stays the same for a while, or one carried."""
    loop = next(x for x in op.ancestors() if isinstance(x, scf.For | scf.While))
    is_read = any(old.is_used for old in op.output_arguments)
    is_read |= not {*map(origin, op.inputs)}.isdisjoint(map(origin, op.outputs))
    if is_read:
        return ops_to_hoist(op.outputs, loop) is not None
    return any(origin(value) in loop.regions[0].entry.arguments for value in op.inputs)


def _may_be_stencil(loop: scf.For) -> bool:
    """Whether it is a list of elementwise ops, of which one writes the same place in each step."""
    ops = [op for op in loop.body.entry if isinstance(op, linalg.Structured)]
    is_flat = not any(isinstance(op, scf.For | scf.While | func.Call) for op in loop.body.entry)
    if not is_flat or not all(op.is_parallel for op in ops):
        return False
    return any(loop.variable not in backward_slice(op.outputs, loop) for op in ops)


def _updates_across_check(block: Block) -> bool:
    """Whether an op uses just what an earlier one wrote, with a check between them."""
    written: set[Value] = set()
    earlier: set[Value] = set()
    for op in block:
        if isinstance(op, linalg.Structured):
            if not earlier.isdisjoint(op.operands):
                return True
            written.update(x for x in op.outputs if not isinstance(origin(x).owner, memref.Alloc))
        elif py.Check.of(op):
            earlier |= written
    return False


def _shares_matrix(op: linalg.Structured) -> bool:
    if not isinstance(op, linalg.Matvec | linalg.Vecmat) or op.on_tensors:
        return False
    matrix = origin(op.inputs[isinstance(op, linalg.Vecmat)])
    users = (x for x in accessors(matrix) if x is not op and x.parent is op.parent)
    return any(isinstance(user, linalg.Structured) for user in users)


@register_pass("pydsl-reuse-temporaries")
def reuse_temporaries(module: Op) -> None:
    """Have each elementwise op write over a temporary that it is the last to read."""
    for block in blocks_of(module):
        if isinstance(block.parent_op, scf.For):
            fix_carried_extents(block.parent_op)
        overwrite_dying(block)
