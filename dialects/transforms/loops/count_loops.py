"""`pydsl-count-loops`: make an `scf.for` of each `while i < n: ...; i += step`, or `i <= n`.

A counted loop needs no poll inside, so LLVM vectorises it.
"""

from __future__ import annotations

from dialects import arith, py, scf
from dialects.arith.expr import Expr
from dialects.arith.intervals import Interval
from dialects.hints import LIKELY
from dialects.py.from_upstream import register_pass
from dialects.transforms.loops.versioning import version
from ir import builder
from ir.attributes import UNIT
from ir.core import Op, Value
from ir.types import i64, index


@register_pass("pydsl-count-loops")
def count_loops(root: Op) -> None:
    """Turn each `scf.while` that only counts up to a fixed bound into an `scf.for`."""
    for loop in root.find(scf.While):
        test, tested = loop.test, loop.before.entry.arguments
        comparison, size = test.condition.owner, 2
        usual: list[Value] = []
        if isinstance(comparison, arith.Select) and not loop.contains(comparison.condition):
            # As for a float bound, which only counts as an int if it is in range.
            usual, size = [comparison.condition], 3
            comparison = comparison.true_value.owner
        if not isinstance(comparison, arith.CmpI) or len([*loop.before.entry]) != size:
            continue
        if comparison.parent is not loop.before.entry or comparison.predicate[0] != "s":
            continue
        counter, bound = comparison.operands[:: -1 if comparison.predicate[1] == "g" else 1]
        only_forwards = counter in test.values and all(value in tested for value in test.values)
        if loop.contains(bound) or not only_forwards or not (step := _step(loop, counter)):
            continue
        with builder.before(loop):
            is_inclusive = comparison.predicate[2] == "e"
            fits = [Expr(bound) < Interval.full().high] if is_inclusive else []
            is_usual, stop = Expr.all([*usual, *fits]), (Expr(bound) + int(is_inclusive)).value
            if is_usual.known != 1:
                version(loop, is_usual.value).set_attribute(LIKELY, UNIT)
        _rewrite(loop, counter, stop, step)


def _step(loop: scf.While, counter: Value) -> int | None:
    """What each iteration adds to the counter, if that is a constant and cannot wrap it round."""
    inside = loop.after.entry.arguments[list(loop.test.values).index(counter)]
    addition = loop.yielded[counter.index].owner
    if not isinstance(addition, arith.AddI) or addition.lhs is not inside:
        return None
    step = arith.constant_int(addition.rhs)
    if step is None or step < 1 or counter.type not in (i64, index):
        return None
    checks = (op for op in loop.after.entry if isinstance(op, py.CheckOverflow))
    is_checked = any(op.kind == "add" and op.operands == addition.operands for op in checks)
    return step if step == 1 or is_checked else None


def _rewrite(loop: scf.While, counter: Value, bound: Value, step: int) -> None:
    with builder.before(loop):
        lower, upper = (arith.resize(value, index) for value in (loop.inits[counter.index], bound))
        counted = scf.For(lower, upper, arith.constant(step, index), loop.inits)
        counted.attributes = loop.attributes
        for new, old in zip(counted.carried, loop.before.entry.arguments, strict=True):
            new.name = old.name
        with counted.body:
            carried = list(counted.carried)
            carried[counter.index] = arith.resize(counted.variable, counter.type)
            end = scf.Yield()
    places = [value.index for value in loop.test.values]
    loop.after.entry.inline_before(end, [carried[place] for place in places])
    end.erase()
    loop.replace([counted.results[place] for place in places])
