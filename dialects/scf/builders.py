"""Loops and conditionals built from Python functions that return the values to yield.

A yielded item may be a `Value`, an `Expr`, or a list or (named) tuple of such things, and comes
back in the same form. `attributes` go on the op, and `scope` is entered to fill each block.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from typing_extensions import TypeVar

from dialects.arith.expr import Expr
from dialects.scf.common import Yield
from dialects.scf.conditionals import If
from dialects.scf.loops import Condition, For, While
from ir.attributes import Attribute
from ir.builder import at_end
from ir.core import Block, Op, Region, Value
from ir.types import index

T = TypeVar("T", default=Value)
Values = Sequence[Any] | Value | Expr | Op | None
"""An op stands for its results, so that a body may end with a store."""
Bound = Expr | Value | int
Attributes = Mapping[str, Attribute] | None
Scope = Callable[[Block], AbstractContextManager[object]]


def _listed(values: Any) -> Sequence[Any]:
    if isinstance(values, Op):
        return values.results
    return [values] if isinstance(values, Value | Expr) else values or ()


def flatten(item: Any) -> list[Value]:
    """The SSA values in a `Value`, an `Expr`, or a sequence of such things."""
    if isinstance(item, Value | Expr):
        return [item if isinstance(item, Value) else item.value]
    return [value for part in item for value in flatten(part)]


def unflatten(model: Any, values: Iterator[Value]) -> Any:
    """Something of the same form as `model`, made of the next of these values."""
    if isinstance(model, Value | Expr):
        return next(values) if isinstance(model, Value) else model.like(next(values))
    parts = [unflatten(part, values) for part in model]
    return model._make(parts) if hasattr(model, "_make") else tuple(parts)


def _for(bounds: Sequence[Bound], inits: Sequence[Any], attributes: Attributes) -> For:
    type = next((bound.type for bound in bounds if not isinstance(bound, int)), index)
    lower, upper, step = flatten([Expr(n, type) if isinstance(n, int) else n for n in bounds])
    loop = For(lower, upper, step, flatten(inits))
    if attributes:
        loop.attributes = dict(attributes)
    return loop


def for_loop(
    lower: Bound,
    upper: Bound,
    step: Bound,
    inits: Sequence[T],
    body: Callable[..., Values],
    *,
    attributes: Attributes = None,
    scope: Scope = at_end,
) -> Sequence[T]:
    """An `scf.for`. `body(variable, *carried)` gives the next carried values."""
    loop = _for((lower, upper, step), inits, attributes)
    with scope(loop.body.entry):
        Yield(flatten(_listed(body(loop.variable, *unflatten(inits, iter(loop.carried))))))
    results: Sequence[T] = unflatten(inits, iter(loop.results))
    return results


def loop_nest(
    ranges: Sequence[tuple[Bound, Bound] | tuple[Bound, Bound, Bound]],
    inits: Sequence[T],
    body: Callable[..., Values],
    *,
    attributes: Attributes = None,
    scope: Scope = at_end,
) -> Sequence[T]:
    """An `scf.for` for each `(lower, upper)` or `(lower, upper, step)`, the first outermost.

    `body(variables, *carried)` gives the next carried values.
    """

    def nest(outer: list[Value], carried: Sequence[T]) -> Sequence[T]:
        if len(outer) == len(ranges):
            return _listed(body(outer, *carried))

        def inner(variable: Value, *values: T) -> Sequence[T]:
            return nest([*outer, variable], values)

        lower, upper, step = (*ranges[len(outer)], 1)[:3]
        return for_loop(lower, upper, step, carried, inner, attributes=attributes, scope=scope)

    return nest([], inits)


def for_range(
    lower: Bound, upper: Bound, step: Bound = 1, *, attributes: Attributes = None
) -> Iterator[Expr]:
    """`for i in for_range(...)` builds an `scf.for`: the Python loop runs once, in its body."""
    loop = _for((lower, upper, step), (), attributes)
    with loop.body:
        yield Expr(loop.variable)
        Yield(())


def if_else(
    condition: Value | Expr,
    then: Callable[[], Sequence[T] | Value | Op | None],
    otherwise: Callable[[], Values] | None = None,
    *,
    attributes: Attributes = None,
    scope: Scope = at_end,
) -> Sequence[T]:
    """An `scf.if` whose results are those of the function chosen."""
    regions = [Region(), Region()]
    with scope(regions[0].add_block()):
        model = _listed(then())
        types = [value.type for value in Yield(flatten(model)).values]
    if otherwise is not None:
        with scope(regions[1].add_block()):
            Yield(flatten(_listed(otherwise())))
    choice = If(flatten(condition)[0], types, *regions)
    if attributes:
        choice.attributes = dict(attributes)
    results: Sequence[T] = unflatten(model, iter(choice.results))
    return results


@contextmanager
def when(condition: Value | Expr) -> Iterator[None]:
    """Build the body of an `scf.if` that has no results, or just the body if it always runs."""
    if isinstance(condition, Expr) and condition.known:
        yield
        return
    regions = Region(), Region()
    with at_end(regions[0].add_block()):
        yield
        Yield(())
    If(flatten(condition)[0], (), *regions)


def while_loop(
    inits: Sequence[T],
    condition: Callable[..., Value | Expr],
    body: Callable[..., Values],
    *,
    attributes: Attributes = None,
) -> Sequence[T]:
    """An `scf.while` that repeats `carried = body(*carried)` while `condition(*carried)`."""
    values = flatten(inits)
    loop = While(values, [value.type for value in values])
    if attributes:
        loop.attributes = dict(attributes)
    with loop.before as block:
        Condition(flatten(condition(*unflatten(inits, iter(block.arguments))))[0], block.arguments)
    with loop.after as block:
        Yield(flatten(_listed(body(*unflatten(inits, iter(block.arguments))))))
    results: Sequence[T] = unflatten(inits, iter(loop.results))
    return results
