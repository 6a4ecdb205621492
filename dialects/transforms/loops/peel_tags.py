"""`pydsl-peel-tags`: peel a loop's iterations until the tags that it carries stop changing.

A tag says which type a variable has. In `best = math.inf; best = min(best, x[i])` it changes once
and then stays, so the rest of the loop needs no branch on it, and can be fused or run on threads.
"""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, scf
from dialects.arith.expr import Expr
from dialects.py.attributes import PARALLEL
from dialects.py.from_upstream import register_pass
from dialects.scf.builders import while_loop
from ir import builder
from ir.core import Op, Value, clone_ops
from ir.passes.canonicalize import canonicalize
from ir.passes.sccp import ConstantPropagation
from ir.types import i8

MAX_OPS = 2000
"""The size of the largest loop that is worth a second copy."""
_MAX_MEMBERS = 8
_HANDING_ON = (arith.Select, scf.Yield, scf.Condition, scf.For, scf.While)


@register_pass("pydsl-peel-tags")
def peel_tags(root: Op) -> None:
    """Run each loop as a `while` until its tags are invariant, and then with constants for them."""
    pending, has_changed = root.find(scf.For)[::-1], False
    while pending:
        loop = pending.pop()
        if steady := _steady_tags(loop):
            inner = _peel(loop, steady).find(scf.For)
            pending += [each for each in inner[::-1] if PARALLEL in each.attributes]
            has_changed = True
    if has_changed:
        canonicalize(root)


def _steady_tags(loop: scf.For) -> dict[Value, int]:
    """Tags that one number alone would keep for good, each with it, if that gains anything."""
    tags = [value for value in loop.carried if _is_tag(value)]
    if not tags or arith.constant_int(loop.step) != 1 or len(ops := list(loop.walk())) > MAX_OPS:
        return {}
    # A tag that is only handed on is cheap, but it is no reduction.
    if not any(PARALLEL in op.attributes or _is_test(op) for op in ops):
        return {}
    named = (arith.constant_int(value) for op in ops for value in op.operands if value.type is i8)
    numbers = {0, 1, *(number for number in named if number and 0 < number < _MAX_MEMBERS)}
    steady: dict[Value, int] = {}
    # One tag may settle only once another has.
    for tag in tags * 2:
        if tag not in steady:
            kept = [number for number in numbers if _keeps(loop, steady | {tag: number}, tag)]
            steady |= {tag: kept[0]} if len(kept) == 1 else {}
    return steady


def _is_tag(value: Value) -> bool:
    """Whether it is a byte that is only handed on, or compared with constants for equality."""
    is_only_chosen = all(isinstance(op, _HANDING_ON) or _is_test(op) for op in value.users)
    return value.type is i8 and value.is_used and is_only_chosen


def _is_test(op: Op) -> bool:
    if not isinstance(op, arith.CmpI) or op.predicate not in ("eq", "ne"):
        return False
    return op.lhs.type is i8 and op.rhs.constant is not None


def _propagated(loop: scf.For, assumed: dict[Value, int]) -> ConstantPropagation:
    with builder.detached(loop.location):
        constants = {tag: arith.constant(number, tag.type) for tag, number in assumed.items()}
    analysis = ConstantPropagation(loop)
    analysis.run(constants)
    return analysis


def _keeps(loop: scf.For, assumed: dict[Value, int], tag: Value) -> bool:
    known, following = _propagated(loop, assumed).lattice, loop.yielded[tag.index - 1]
    return known.get(following, following.constant) is known[tag]


def _peel(loop: scf.For, steady: dict[Value, int]) -> Op:
    """Gives the loop of the peeled iterations."""
    *body, _ = loop.body.entry

    def goes_on(counter: Value, *carried: Value) -> Expr:
        unsettled = (Expr(carried[tag.index - 1]) != value for tag, value in steady.items())
        return (Expr(counter) < loop.upper) & Expr.any(unsettled)

    def step(counter: Value, *carried: Value) -> Sequence[Value]:
        mapping: dict[Value, Value] = dict(
            zip(loop.body.entry.arguments, (counter, *carried), strict=True)
        )
        clone_ops(body, mapping)
        return [(Expr(counter) + 1).value, *(mapping.get(value, value) for value in loop.yielded)]

    with builder.before(loop, loop.location):
        counter, *carried = while_loop([loop.lower, *loop.inits], goes_on, step)
        # The maximum changes nothing, but it shows range analysis the lower bound.
        loop.set_operands([Expr(counter).max(loop.lower).value, loop.upper, loop.step, *carried])
    for tag in steady:
        loop.results[tag.index - 1].replace_uses(carried[tag.index - 1])
    _propagated(loop, steady).rewrite()
    assert isinstance(counter.owner, Op)
    return counter.owner
