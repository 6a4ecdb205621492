"""Outlining: making a function of a block."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Iterator

from dialects import func
from ir import builder
from ir.core import Block, Op, Region, Value, used_from_above
from ir.traits import CONSTANT
from ir.types import FunctionType


def outline(
    body: Block, name: str, recomputes: Callable[[Op], bool] = lambda _: False
) -> list[Value]:
    """Build a private function from a detached block that ends in `func.return`.

    Gives the values that the block uses from outside, which a call must pass after the block's own
    arguments. Constants, and the ops that `recomputes` picks, are copied in instead.
    """
    function = func.Func(name, FunctionType((), ()), "private", no_inline=True, body=Region([body]))
    captured: dict[Value, Value] = {}
    while outer := used_from_above(function):
        users = list(function.walk())
        local: dict[Value, Value] = {}
        for value in outer:
            source = value.owner
            if isinstance(source, Op) and (source.has(CONSTANT) or recomputes(source)):
                with builder.at_start(body):
                    local[value] = builder.insert(source.clone()).results[value.index]
            elif value not in captured:
                captured[value] = body.add_argument(value.type)
        local |= captured
        for old, new in local.items():
            new.name = old.name
        for op in users:
            op.set_operands(local.get(value, value) for value in op.operands)
    *_, end = body
    inputs, results = ([value.type for value in each] for each in (body.arguments, end.operands))
    function.function_type = FunctionType(inputs, results)
    return list(captured)


def fresh_names(stem: str, taken: Container[str]) -> Iterator[str]:
    """The stem with 0, 1, 2 and so on after it, but for the names that are taken."""
    return (name for number in itertools.count() if (name := f"{stem}{number}") not in taken)
