"""Why an `scf.while` must end: it shrinks an integer towards 0, or it walks along an array."""

from __future__ import annotations

from collections.abc import Iterator

from dialects import arith, memref, py, scf
from dialects.analysis.conditions import conjuncts, passed_as, sources_in_use
from dialects.analysis.linear_forms import LinearForms
from ir.core import Block, Op, Value
from ir.types import index

MAX_HALVINGS = 64
_DIVISIONS = (arith.ShRSI, arith.FloorDivSI, arith.DivSI, arith.DivUI)


def is_halving(loop: scf.While) -> bool:
    """Whether each iteration takes at least a bit from a number that must be positive."""
    for condition, holds in conjuncts(loop.test.condition, True):
        test = condition.owner
        if not holds or not isinstance(test, arith.CmpI) or test.lhs.owner is not loop.before.entry:
            continue
        floor, op = arith.constant_int(test.rhs), _copied(loop.yielded[test.lhs.index]).owner
        if (
            test.predicate not in ("sgt", "sge")
            or floor is None
            or floor < (test.predicate == "sge")
        ):
            continue
        if isinstance(op, _DIVISIONS) and _copied(op.lhs) is test.lhs:
            return (arith.constant_int(op.rhs) or 0) >= (1 if isinstance(op, arith.ShRSI) else 2)
    return False


def _copied(value: Value) -> Value:
    """What a value is on the one path that defines it."""
    while len(sources := sources_in_use(value)) == 1:
        value = sources[0]
    return value


def walks(loop: scf.While) -> Iterator[tuple[Value, memref.Load | memref.Store, int]]:
    """Each carried value that an index follows in every iteration, with the access and its axis."""
    forms = LinearForms()
    for op in _always_run(loop):
        if not isinstance(op, memref.Load | memref.Store) or loop.contains(op.memref):
            continue
        for axis, subscript in enumerate(op.indices):
            wrap = subscript.owner
            given = wrap.position if isinstance(wrap, py.WrapIndex) else subscript
            form = forms.form(given)
            varying = [atom for atom in form.atoms if loop.contains(atom)]
            if len(varying) == 1 and form.coefficient(varying[0]):
                counter = passed_as(varying[0]) or varying[0]
                if counter.owner is loop.before.entry:
                    yield counter, op, axis


def _always_run(loop: scf.While) -> Iterator[Op]:
    """The ops that have run whenever a loop goes round."""
    known = conjuncts(loop.test.condition, True)
    pending: list[Block] = [loop.before.entry, loop.after.entry]
    for block in pending:
        for op in block:
            yield op
            if isinstance(op, scf.If) and (op.condition, True) in known:
                pending.append(op.then_region.entry)


def counts_in_ones(loop: scf.For) -> bool:
    return loop.variable.type is index and not loop.unsigned and arith.constant_int(loop.step) == 1
