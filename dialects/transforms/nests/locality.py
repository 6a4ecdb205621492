"""Nests that walk down the columns of their arrays."""

from __future__ import annotations

from dialects import scf
from dialects.transforms.loops.distribute import distribute
from dialects.transforms.loops.hints import set_hints
from dialects.transforms.loops.interchange import interchange
from dialects.transforms.loops.versioning import version
from dialects.transforms.nests.nest import LoopNest, has_trips, is_rectangular, may_have_trips
from dialects.transforms.spmd.memory import Layout
from ir import builder
from ir.passes.licm import hoist_invariants
from ir.remarks import remark

MIN_ROW = 8


def follow_rows(nest: LoopNest) -> bool:
    """Make innermost an independent loop along which all accesses are contiguous."""
    if nest.inner.carried or not nest.is_light or not _strided(nest, nest.inner):
        return False
    best = next((loop for loop in nest.loops[-2::-1] if nest.is_along_rows(loop)), None)
    if best is None or not may_have_trips(best, MIN_ROW):
        return False
    band = nest.loops[nest.loops.index(best) :]
    if not is_rectangular(band) or not nest.is_quiet(band) or not nest.is_permutable(band, [best]):
        return False
    with builder.before(best):
        choice = version(best, has_trips(best.lower, best.upper, MIN_ROW).value, is_cold=False)
    set_hints(choice.find(scf.For)[-1], vectorize=False)
    distribute(band, nest.aliases)
    interchange([*band[1:], best])
    hoist_invariants(choice)
    remark(best.location, "order", "made the innermost loop, which then runs along rows")
    return True


def _strided(nest: LoopNest, loop: scf.For) -> int:
    return sum(nest.layout(op, loop) is Layout.STRIDED for op in nest.accesses)
