"""Structured ops on buffers as loops that are ordered by stride, on vectors and on threads.

`nest` finds an op's loops, `totals` its reductions and `plan` its vectors. Then `emit` builds
chunks around the loops of `maps` or `reductions`, whose innermost one is a `sweep`.
"""

from __future__ import annotations

from dialects import arith, func, scf
from dialects.analysis.calls import CallGraph
from dialects.py.attributes import COLD, FORK, GENERATED, OPTIMIZED, ROWS
from dialects.py.from_upstream import register_pass
from dialects.transforms.machine import Machine, machine_named
from dialects.transforms.vectorize.chunks import share_rows
from dialects.transforms.vectorize.lowering import TINY, Lowering
from ir.attributes import UNIT
from ir.builtin import Module
from ir.core import Op


@register_pass("pydsl-vectorize")
def vectorize(module: Module, *, isa: str = "host", threads: bool = False) -> None:
    """Lower structured ops to vector loops. With `threads`, large ones become `scf.parallel`."""
    lowering = Lowering(module, machine_named(isa), threads=threads)
    for loop in module.find(scf.For) if threads else ():
        if ROWS in loop.attributes and lowering.may_split(loop):
            share_rows(loop)
    for op in lowering.candidates():
        if COLD not in op.attributes:
            lowering.lower(op)


@register_pass("pydsl-block-sums")
def block_sums(module: Module) -> None:
    """Lower sums of floats to scalar loops that are as accurate as pairwise summation."""
    lowering = Lowering(module, Machine(), threads=False)
    for op in lowering.candidates():
        if not op.is_parallel and any(map(_is_addition, op.body)):
            lowering.lower(op)


@register_pass("pydsl-mark-optimized")
def mark_optimized(module: Module) -> None:
    """Spare LLVM's optimiser a module whose every innermost loop is one that was built here."""
    loops = [op for op in module.walk() if isinstance(op, scf.For | scf.While)]
    built = [op for op in loops if GENERATED in op.attributes]
    forks = [call for call in module.find(func.Call) if FORK in call.attributes]
    outer = {holder for op in (*built, *forks) for holder in op.ancestors()}
    others = [op for op in loops if op not in outer and {GENERATED, COLD}.isdisjoint(op.attributes)]
    if built and all(map(_is_tiny, others)) and not CallGraph(module).cycle_heads:
        module.set_attribute(OPTIMIZED, UNIT)


def _is_addition(op: Op) -> bool:
    return isinstance(op, arith.AddF) or op.name == "complex.add"


def _is_tiny(loop: Op) -> bool:
    return isinstance(loop, scf.For) and loop.trip_count is not None and loop.trip_count <= TINY
