"""`pydsl-fuse`: join structured ops on memrefs, so that fewer temporaries are stored."""

from __future__ import annotations

from ir.core import Op
from ir.passes.manager import register_pass
from pydsl.passes.fusion.merging import drop_unread, merge_dependents, merge_siblings
from pydsl.passes.fusion.motion import Motion
from pydsl.passes.fusion.nests import blocks_of
from pydsl.passes.fusion.producers import fuse_expressions, fuse_producers
from pydsl.passes.fusion.targets import forward_copies, overwrite_dying


@register_pass("pydsl-fuse")
def fuse(module: Op) -> None:
    """Fuse elementwise ops into their consumers, and merge ops that run over the same points."""
    motion = Motion(module)
    for block in blocks_of(module):
        drop_unread(block)
        fuse_expressions(block, motion)
        fuse_producers(block, motion)
        if merge_dependents(block, motion):
            fuse_producers(block, motion)
        forward_copies(block, motion)
        merge_siblings(block, motion)
        drop_unread(block)


@register_pass("pydsl-reuse-temporaries")
def reuse_temporaries(module: Op) -> None:
    """Have each elementwise op write over a temporary that it is the last to read."""
    for block in blocks_of(module):
        overwrite_dying(block)
