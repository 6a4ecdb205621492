"""Loops and conditionals built from Python functions that give the values to pass on."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dialects import arith
from dialects.scf.common import Yield
from dialects.scf.conditionals import If
from dialects.scf.loops import Condition, For, While
from ir import builder
from ir.core import Op, Region, Value
from ir.types import index

Values = Sequence[Value] | Value | Op | None
"""An op stands for its results, so that a body may end with a store."""


def _listed(values: Values) -> Sequence[Value]:
    if isinstance(values, Op):
        return values.results
    return [values] if isinstance(values, Value) else values or ()


def for_loop(
    lower: Value | int,
    upper: Value | int,
    step: Value | int,
    inits: Sequence[Value],
    body: Callable[..., Values],
) -> Sequence[Value]:
    """An `scf.for`. `body(variable, *carried)` gives the next carried values."""
    type = next((bound.type for bound in (lower, upper, step) if isinstance(bound, Value)), index)
    lower, upper, step = (
        arith.constant(n, type) if isinstance(n, int) else n for n in (lower, upper, step)
    )
    loop = For(lower, upper, step, inits)
    with loop.body as block:
        Yield(_listed(body(*block.arguments)))
    return loop.results


def if_else(
    condition: Value, then: Callable[[], Values], otherwise: Callable[[], Values] | None = None
) -> Sequence[Value]:
    """An `scf.if` whose results are those of the function chosen."""
    regions = [Region(), Region()]
    with builder.at_end(regions[0].add_block()):
        types = [value.type for value in Yield(_listed(then())).values]
    if otherwise is not None:
        with builder.at_end(regions[1].add_block()):
            Yield(_listed(otherwise()))
    return If(condition, types, *regions).results


def while_loop(
    inits: Sequence[Value], condition: Callable[..., Value], body: Callable[..., Values]
) -> Sequence[Value]:
    """An `scf.while` that carries `body(*carried)` on for as long as `condition(*carried)`."""
    loop = While(inits, [value.type for value in inits])
    with loop.before as block:
        Condition(condition(*block.arguments), block.arguments)
    with loop.after as block:
        Yield(_listed(body(*block.arguments)))
    return loop.results
