"""Loop versioning: two copies of a loop, and a test before them that picks one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from dialects import arith, scf
from dialects.arith.expr import Expr
from dialects.hints import LOOP_HINTS
from dialects.py.attributes import COLD, GENERATED, LANES, UNROLL
from dialects.transforms.loops.hints import set_hints
from ir import builder
from ir.attributes import UNIT
from ir.core import Op, Value
from ir.types import i64


def is_as_written(op: Op) -> bool:
    """Whether no pass has yet built or set aside a loop that an op is or lies in."""
    marks = {COLD, GENERATED, LANES, LOOP_HINTS}
    return all(marks.isdisjoint(outer.attributes) for outer in (op, *op.ancestors()))


def build_are_small(limits: Mapping[Value, int]) -> Expr:
    """Build whether what `Intervals` has assumed holds. Each limit is a power of two."""
    bits: dict[int, Expr] = {}
    for value, limit in limits.items():
        bits[limit] = bits.get(limit, Expr(0, i64)) | Expr(arith.resize(value, i64)) + limit
    return Expr.all(found.compare("ult", 2 * limit) for limit, found in bits.items())


def copy_over(
    loop: scf.For,
    lower: Value,
    upper: Value,
    inits: Sequence[Value],
    mapping: dict[Any, Any] | None = None,
) -> scf.For:
    """Build a copy of a loop for another range."""
    builder.insert(copy := loop.clone(mapping))
    copy.set_operands([lower, upper, loop.step, *inits])
    return copy


def mark_cold(root: Op) -> None:
    """Tell later passes and LLVM to leave alone the loops that an op is or holds."""
    for op in root.walk():
        if isinstance(op, scf.For | scf.While):
            op.set_attribute(COLD, UNIT)
            op.set_attribute(LANES, None)
            op.set_attribute(UNROLL, None)
            set_hints(op, vectorize=False, unroll=False)


def version(loop: Op, condition: Value, is_cold: bool = True) -> scf.If:
    """Run a loop, or any op, only if the condition holds, and otherwise a copy."""
    fallback = loop.clone()
    if is_cold:
        mark_cold(fallback)
    with builder.before(loop):
        choice = scf.If(condition, [result.type for result in loop.results])
    for old, new in zip(loop.results, choice.results, strict=True):
        old.replace_uses(new)
    for region, copy in zip(choice.regions, (loop.detach(), fallback), strict=True):
        with builder.at_end(region.entry, loop.location):
            scf.Yield(builder.insert(copy).results)
    return choice
