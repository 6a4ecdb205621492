"""`pydsl-restructure-nests`: reorder the iterations of a nest where that is legal and faster.

Each rule starts from an innermost loop, and the first that applies is the only one. None changes
the order of the updates of any one element, so no bit of a result changes.
"""

from __future__ import annotations

from dialects import memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.py.from_upstream import register_pass
from dialects.transforms.loops.distribute import erase_dead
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

_RULES = tile_registers, jam_updates, follow_rows, jam_triangle, carry_recurrences, jam_transpose


@register_pass("pydsl-restructure-nests")
def restructure_nests(module: Module, *, isa: str = "host", threads: bool = False) -> None:
    """Jam what a schedule asks for, and reorder the nests that have no schedule."""
    machine = machine_named(isa)
    jam_as_scheduled(module)
    for loop in module.find(scf.For):
        loops = LoopNest.around(loop) if module.contains(loop) else []
        if len(loops) > 1:
            if loops[0].find(memref.SubView):
                fold_views(loops[0])
                erase_dead(loops[0])
            nest = LoopNest(loops, Aliases(module), machine)
            any(rule(nest) for rule in _RULES)
