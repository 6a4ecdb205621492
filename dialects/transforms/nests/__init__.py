"""`pydsl-restructure-nests`: reorder the iterations of a nest where that is legal and faster.

Each rule starts from an innermost loop, and the first that applies is the only one. None changes
the order of the updates of any one element, so no bit of a result changes.
"""

from __future__ import annotations

from dialects import memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.py.from_upstream import register_pass
from dialects.transforms.loops.distribute import erase_dead
from dialects.transforms.loops.promote import reuse_loads
from dialects.transforms.machine import machine_named
from dialects.transforms.nests.jams import (
    carry_recurrences,
    jam_as_scheduled,
    jam_transpose,
    jam_triangle,
    jam_updates,
)
from dialects.transforms.nests.locality import follow_rows
from dialects.transforms.nests.nest import LoopNest
from dialects.transforms.nests.register_tile import tile_registers
from dialects.transforms.spmd.buffers import fold_views
from ir.builtin import Module
from ir.passes.canonicalize import canonicalize
from ir.passes.cse import cse

_RULES = tile_registers, jam_updates, follow_rows, jam_triangle, carry_recurrences, jam_transpose


@register_pass("pydsl-restructure-nests")
def restructure_nests(module: Module, *, isa: str = "host", threads: bool = False) -> None:
    """Jam what a schedule asks for, and reorder the nests that have no schedule."""
    machine = machine_named(isa)
    jam_as_scheduled(module)
    for loop in module.find(scf.For):
        loops = LoopNest.around(loop) if module.contains(loop) else []
        if len(loops) > 1:
            _normalize(loops, module)
            nest = LoopNest(loops, Aliases(module), machine)
            any(rule(nest) for rule in _RULES)


def _normalize(loops: list[scf.For], module: Module) -> None:
    """Read `a[i][j]` as `a[i, j]`, and `if a[j] < best: best = a[j]` as a selection."""
    outermost, inner = loops[0], loops[-1]
    if outermost.find(memref.SubView):
        fold_views(outermost)
        erase_dead(outermost)
    loads = len(inner.find(memref.Load))
    if any(op.regions and op.find(memref.Load) for op in inner.body.entry):
        reuse_loads(inner.body.entry, Aliases(module))
    if len(inner.find(memref.Load)) < loads:
        cse(inner)
        canonicalize(inner)
