"""`pydsl-fuse`: join structured ops on memrefs, so that fewer temporaries are stored."""

from __future__ import annotations

from dialects.py.from_upstream import register_pass
from dialects.transforms.fusion.broadcasts import fold_broadcasts
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.destinations import forward_copies
from dialects.transforms.fusion.in_place import overwrite_dying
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
from ir.core import Op
from ir.passes.manager import run_passes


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


@register_pass("pydsl-reuse-temporaries")
def reuse_temporaries(module: Op) -> None:
    """Have each elementwise op write over a temporary that it is the last to read."""
    for block in blocks_of(module):
        overwrite_dying(block)
