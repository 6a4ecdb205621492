"""Loop tiling: a loop over tiles, around the original loop, which then runs over one tile."""

from __future__ import annotations

from collections.abc import Iterator

from dialects import arith, scf
from dialects.arith.elementwise import width_of
from dialects.arith.expr import Expr
from dialects.arith.intervals import Interval
from ir import builder
from ir.core import Value
from ir.errors import IRError


def tiling_obstacles(loop: scf.For) -> Iterator[IRError]:
    """Tiling keeps the order of the iterations, so no dependence can forbid it."""
    if loop.unsigned or arith.constant_int(loop.step) is None:
        yield IRError("only a signed loop with a constant step can be tiled", loop.location)


def build_tiling_condition(loop: scf.For, size: int) -> Value:
    """Build the test, for the caller to make before the loop, that no tile's end overflows."""
    upper, step = Expr(loop.upper), Expr(loop.step) * size
    return (upper <= upper.like(Interval.full(width_of(upper.type)).high) - step).value


def tile(loop: scf.For, size: int) -> scf.For:
    """Run a loop `size` iterations at a time. Gives the new loop over the tiles."""
    with builder.before(loop):
        step = Expr(loop.step) * size
        tiles = scf.For(loop.lower, loop.upper, step.value, loop.inits)
    for old, new in zip(loop.results, tiles.results, strict=True):
        old.replace_uses(new)
    with builder.at_end(tiles.body.entry, loop.location):
        end = (Expr(tiles.variable) + tiles.step).min(loop.upper).value
        loop.set_operands([tiles.variable, end, loop.step, *tiles.carried])
        scf.Yield(builder.insert(loop.detach()).results)
    return tiles
