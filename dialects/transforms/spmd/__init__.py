"""The loop vectoriser: it runs the iterations of a loop in the lanes of vectors, as ISPC does.

The loop need not be innermost. Each lane does its own arithmetic in the order written, so no bit of
a result changes. `choice` picks the loops, by the `estimates` of each one's `nest`:

- `buffers`, `complexes` and `interior` simplify a copy of the loop.
- `divergence` finds how its values differ between lanes, and `phases` when each statement runs.

`blocks` then builds the loop over blocks of iterations, `emit` its body, and `memory` its accesses.
`threads` shares out the nests whose iterations are wholly independent.
"""

from __future__ import annotations

from dialects import func, scf
from dialects.analysis.aliasing import Aliases
from dialects.py.attributes import FORK, LANES
from dialects.py.from_upstream import register_pass
from dialects.transforms.loops.hints import set_hints
from dialects.transforms.machine import machine_named
from dialects.transforms.spmd.blocks import put_on_lanes
from dialects.transforms.spmd.choice import Chooser, has_lane_form, is_for_llvm, loops_in
from dialects.transforms.spmd.emit import is_short
from dialects.transforms.spmd.nest import Nest
from dialects.transforms.spmd.threads import share_nests
from ir.attributes import IntegerAttr
from ir.builtin import Module
from ir.remarks import remark
from ir.types import i64


@register_pass("pydsl-plan-loops")
def plan_loops(module: Module, *, isa: str = "host", threads: bool = False) -> None:
    """Mark the loops that gain from running on lanes, each with the number of lanes.

    With `threads`, independent nests are also cut into the chunks of an `scf.parallel`.
    """
    machine = machine_named(isa)
    chooser = Chooser(module, machine)
    for function in module.find(func.Func) if machine.bits else ():
        for loop in list(loops_in(function)):
            chooser.visit(loop)
    for op, (lanes, reason) in chooser.verdicts.items():
        if lanes:
            op.set_attribute(LANES, IntegerAttr(lanes, i64))
        else:
            remark(op.location, "vector", f"not vectorised: {reason}")
    tasks = {call.callee for call in module.find(func.Call) if FORK in call.attributes}
    for function in module.find(func.Func) if threads else ():
        if function.sym_name not in tasks:
            share_nests(function, module)


@register_pass("pydsl-vectorize-loops")
def vectorize_loops(module: Module) -> None:
    """Put each marked loop on lanes. What in it cannot go on lanes runs in order."""
    for loop in module.find(scf.For):
        lanes = loop.attributes.get(LANES)
        if not isinstance(lanes, IntegerAttr) or lanes.value < 2:
            continue
        loop.set_attribute(LANES, IntegerAttr(1, i64))
        if not has_lane_form(loop, Aliases(module)):
            continue
        nest = Nest(loop, module)
        if nest.obstacle:
            nest.discard()
            continue
        for inner in loop.find(scf.For):
            if not is_short(inner) and (
                any(loops_in(inner)) or not is_for_llvm(inner, Aliases(module))
            ):
                set_hints(inner, vectorize=False, unroll=False)
        _tell_forks(module, loop, lanes)
        put_on_lanes(nest, lanes.value)
        remark(loop.location, "vector", f"vectorised, {lanes.value} iterations at a time on lanes")


def _tell_forks(module: Module, loop: scf.For, lanes: IntegerAttr) -> None:
    """Threads must take a task's own iterations in whole blocks."""
    task = loop.enclosing(func.Func)
    if task is None or any(isinstance(op, scf.For | scf.While) for op in loop.ancestors()):
        return
    for call in module.find(func.Call):
        if FORK in call.attributes and call.callee == task.sym_name:
            call.set_attribute(FORK, lanes)
