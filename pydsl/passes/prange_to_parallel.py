"""`pydsl-prange-to-parallel`: write a `prange` as the `scf.parallel` that other compilers know."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.reductions import LoopReduction
from dialects.py.attributes import PARALLEL
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.builtin import Module
from pydsl.passes.outline_parallel import plan_sharing


@register_pass("pydsl-prange-to-parallel")
def prange_to_parallel(module: Module) -> None:
    """Convert each `prange` that threads would share, if all it carries are plain reductions."""
    for loop in module.find(scf.For):
        if PARALLEL not in loop.attributes:
            continue
        plan = plan_sharing(loop, Aliases(module), samples=True)
        loop.set_attribute(PARALLEL, None)
        if isinstance(plan, str):
            continue
        for inner in loop.find(scf.For):
            inner.set_attribute(PARALLEL, None)
        reductions = [each for each in plan.carried if isinstance(each, LoopReduction)]
        # `scf.parallel` has neither private arrays nor an order in which a value comes last.
        if not plan.arrays and len(reductions) == len(plan.carried) and not loop.unsigned:
            _convert(loop, reductions)


def _convert(loop: scf.For, reductions: Sequence[LoopReduction]) -> None:
    body, end = loop.body.entry, loop.body.entry.last
    assert end is not None
    with builder.before(loop):
        for each, carried, initial in zip(reductions, loop.carried, loop.inits, strict=True):
            carried.replace_uses(each.start(initial))
    body.set_arguments(body.arguments[:1])
    with builder.before(end):
        for each, region in zip(reductions, scf.Reduce(end.operands).regions, strict=True):
            with region as block:
                scf.ReduceReturn(each.combine(*block.arguments))
    end.erase()
    with builder.before(loop):
        new = scf.Parallel([loop.lower], [loop.upper], [loop.step], loop.inits, loop.body.take())
    loop.replace(new.results)
