"""`pydsl-raise-to-affine`: loops, loads and stores as ops of the affine dialect."""

from __future__ import annotations

import math
from collections.abc import Sequence

from typing_extensions import override

from dialects import affine, arith, func, memref, scf
from dialects.analysis.invariance import ops_to_hoist
from dialects.analysis.linear_forms import LinearForms
from dialects.arith.elementwise import width_of
from dialects.py.from_upstream import register_pass
from ir import builder
from ir.affine import AffineDim, AffineExpr, AffineMap, AffineSymbol
from ir.analysis.polynomials import to_affine
from ir.core import Block, Op, Value
from ir.types import index


@register_pass("pydsl-raise-to-affine")
def raise_all(root: Op) -> None:
    """Raise each `scf.for`, `memref.load` and `memref.store` whose bounds or indices are affine."""
    for op in list(root.walk()):
        if isinstance(op, scf.For):
            raise_loop(op, clamps=True)
        elif isinstance(op, memref.Load | memref.Store):
            raise_access(op)


def raise_loop(loop: scf.For, clamps: bool = False) -> bool:
    """Whether it could be done. With `clamps`, a bound may be a minimum or maximum of several."""
    step = arith.constant_int(loop.step)
    if step is None or step < 1 or loop.unsigned or loop.variable.type is not index:
        return False
    lower, upper = _affine_map([loop.lower], loop), _affine_map([loop.upper], loop)
    if clamps:
        lower = lower or _affine_map(_limits(loop.lower, arith.MaxSI), loop)
        upper = upper or _affine_map(_limits(_end_of(loop), arith.MinSI), loop)
    if lower is None or upper is None:
        return False
    end = loop.body.entry.last
    assert end is not None
    with builder.before(end):
        affine.Yield(end.operands)
    end.erase()
    with builder.before(loop):
        loop.replace(affine.For(*lower, *upper, step, loop.inits, body=loop.body.take()).results)
    return True


def _end_of(loop: scf.For) -> Value:
    """A loop's end, without a clamp that only keeps it from lying below the start."""
    form = _AffineForms().form
    start, ends = form(loop.lower), _limits(loop.upper, arith.MaxSI)
    match ends[0].owner, [end for end in ends if form(end) != start]:
        case arith.Select(condition=Value(owner=arith.CmpI() as test)) as choice, [_]:
            sign = {"slt": 1, "sgt": -1}.get(test.predicate)
            gap = form(choice.true_value) - start
            is_clamp = sign and gap == (form(test.rhs) - form(test.lhs)) * sign
            if is_clamp and len(ends) == 1 and form(choice.false_value) == start:
                return choice.true_value
        case _, [end]:
            return end
    return loop.upper


def _limits(bound: Value, kind: type[Op]) -> list[Value]:
    """The values of which a bound is the minimum, or the maximum."""
    op = bound.owner
    if isinstance(op, arith.IndexCast) and width_of(op.operands[0].type) == 64:
        return _limits(op.operands[0], kind)
    if isinstance(op, kind):
        return [limit for operand in op.operands for limit in _limits(operand, kind)]
    return [bound]


def raise_access(op: memref.Load | memref.Store) -> None:
    """An access at other indices stays as it is, which an affine loop allows."""
    if (subscripts := _affine_map(op.indices, op)) is None:
        return
    with builder.before(op):
        if isinstance(op, memref.Load):
            raised: Op = affine.Load(op.memref, *subscripts)
        else:
            raised = affine.Store(op.value, op.memref, *subscripts)
    op.replace(raised.results)


class _AffineForms(LinearForms):
    """A product of two variables stays an atom, which may be a symbol."""

    max_terms = math.inf

    @override
    def can_expand(self, op: Op) -> bool:
        is_linear = not isinstance(op, arith.MulI) or any(v.constant for v in op.operands)
        return is_linear and super().can_expand(op)


def _affine_map(values: Sequence[Value], user: Op) -> tuple[AffineMap, list[Value]] | None:
    """A map that gives these values, and its operands. None if they are not affine."""
    forms = [*map(_AffineForms().form, values)]
    atoms = list(dict.fromkeys(atom for form in forms for atom in form.atoms))
    dimensions = [atom for atom in atoms if _is_induction_variable(atom)]
    symbols = [atom for atom in atoms if atom not in dimensions]
    # A symbol must be defined in the function's own block.
    outermost = next(op for op in (user, *user.ancestors()) if isinstance(op.parent_op, func.Func))
    hoisted = ops_to_hoist(symbols, outermost)
    if hoisted is None:
        return None
    exprs: dict[Value, AffineExpr] = {v: AffineDim(n) for n, v in enumerate(dimensions)}
    exprs |= {v: AffineSymbol(n) for n, v in enumerate(symbols)}
    try:
        results = [to_affine(form.renamed(exprs)) for form in forms]
    except OverflowError:
        return None
    for op in hoisted:
        op.move_before(outermost)
    inputs = [*dimensions, *map(_as_index, symbols)]
    return AffineMap(len(dimensions), len(symbols), results), inputs


def _is_induction_variable(value: Value) -> bool:
    owner = value.owner
    return isinstance(owner, Block) and isinstance(owner.parent_op, affine.For) and not value.index


def _as_index(symbol: Value) -> Value:
    if symbol.type is index:
        return symbol
    owner = symbol.owner
    with builder.at_start(owner) if isinstance(owner, Block) else builder.after(owner):
        return arith.IndexCast(symbol, index).result
