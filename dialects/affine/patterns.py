"""Canonical patterns of the affine dialect."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.affine.access import Prefetch, Reading, Writing
from dialects.affine.compose import Composer, compose
from dialects.affine.control import For, If, Parallel, Yield, yielded
from dialects.affine.indexing import Application, Apply, Max, Min, MixedRadix
from dialects.affine.scope import AffineScope
from dialects.affine.simplify import difference
from dialects.shaped import mixed
from dialects.shaped.extents import without_cast
from ir.affine import AffineConstant, AffineExpr, AffineMap, IntegerSet
from ir.core import Op, Value
from ir.rewrite import Replacement, canonical


@canonical
def compose_application(op: Application) -> Op | None:
    if (composed := compose(AffineScope(op), op.map, op.inputs)) is None:
        return None
    op.map, op.inputs = composed
    return op


@canonical
def compose_subscripts(op: Reading | Writing | Prefetch) -> Op | None:
    if (composed := compose(AffineScope(op), op.map, op.indices)) is None:
        return None
    op.map, op.indices = composed
    return op


@canonical
def access_before_cast(op: Reading | Writing | Prefetch) -> Op | None:
    if (buffer := without_cast(op.memref)) is op.memref:
        return None
    op.memref = buffer
    return op


def _pruned(map: AffineMap, sign: int) -> AffineMap:
    """Drop the results that a constant offset keeps from being the min (`sign` 1) or max (-1)."""
    kept: list[AffineExpr] = []
    for expr in map.results:
        gaps = [difference(expr, other) for other in kept]
        rival = next(((n, gap) for n, gap in enumerate(gaps) if gap is not None), None)
        if rival is None:
            kept.append(expr)
        elif sign * rival[1] < 0:
            kept[rival[0]] = expr
    return AffineMap(map.dim_count, map.symbol_count, kept)


@canonical
def prune_extremum(op: Min | Max) -> Op | None:
    """`min(x, x + 1)` is `x`."""
    pruned = _pruned(op.map, 1 if isinstance(op, Min) else -1)
    if len(pruned.results) == 1 and not any(
        map(AffineScope(op).varies, op.inputs[pruned.dim_count :])
    ):
        return Apply(pruned, op.inputs)
    if pruned is op.map:
        return None
    op.map = pruned
    return op


@canonical
def merge_extrema(op: Min | Max) -> Op | None:
    """`min(min(a, b), c)` is `min(a, b, c)`."""
    composer = Composer(AffineScope(op))
    results = composer.add(op.map, op.inputs, merge=False)
    variables = {variable: value for value, variable in composer.dims.items()}
    variables |= {variable: value for value, variable in composer.symbols.items()}
    for position, expr in enumerate(results):
        inner = variables[expr].owner if expr in variables else None
        if isinstance(inner, Min | Max) and inner.name == op.name and inner is not op:
            results[position : position + 1] = composer.add(inner.map, inner.inputs, merge=False)
            op.map, op.inputs = composer.finish(results)
            return op
    return None


@canonical
def constant_basis(op: MixedRadix) -> Op | None:
    basis = mixed.with_constants(op.mixed_basis, least=1)
    if basis == op.mixed_basis:
        return None
    op.basis, op.static_basis = mixed.dynamic_part(basis), mixed.static_part(basis)
    return op


@canonical
def compose_bounds(op: For) -> Op | None:
    scope, before = AffineScope(op), (op.properties, op.operands)
    if (lower := compose(scope, op.lower_map, op.lower_inputs)) is not None:
        op.lower_map, op.lower_inputs = lower
    if (upper := compose(scope, op.upper_map, op.upper_inputs)) is not None:
        op.upper_map, op.upper_inputs = upper
    op.lower_map, op.upper_map = (
        _pruned(op.lower_map, -1),
        _pruned(op.upper_map, 1),
    )
    return None if (op.properties, op.operands) == before else op


@canonical
def compose_parallel_bounds(op: Parallel) -> Op | None:
    scope = AffineScope(op)
    lower = compose(scope, op.lower_map, op.lower_inputs)
    upper = compose(scope, op.upper_map, op.upper_inputs)
    if lower is None and upper is None:
        return None
    lower_map, lower_inputs = lower or (op.lower_map, op.lower_inputs)
    upper_map, upper_inputs = upper or (op.upper_map, op.upper_inputs)
    op.lower_map, op.upper_map, op.inputs = lower_map, upper_map, (*lower_inputs, *upper_inputs)
    return op


@canonical
def trivial_loop(op: For) -> Sequence[Value] | None:
    """A loop that never runs, or that only passes values on, gives them directly."""
    _, lower, upper, _ = op.inductions()[0]
    runs = lower < upper if isinstance(lower, int) and isinstance(upper, int) else None
    if runs is False:
        return op.inits
    if not isinstance(op.body.entry.first, Yield):
        return None
    results = []
    for init, carried, value in zip(op.inits, op.carried, yielded(op.body), strict=True):
        if value is not carried and (not runs or op.contains(value)):
            return None
        results.append(init if value is carried else value)
    return results


@canonical
def compose_condition(op: If) -> Op | None:
    old = op.condition
    constraints = AffineMap(old.dim_count, old.symbol_count, old.constraints)
    if (composed := compose(AffineScope(op), constraints, op.inputs)) is None:
        return None
    map, op.inputs = composed
    op.condition = IntegerSet(map.dim_count, map.symbol_count, map.results, old.equalities)
    return op


@canonical
def constant_condition(op: If) -> Replacement:
    verdicts = [
        (expr.value == 0 if is_equality else expr.value >= 0)
        for expr, is_equality in zip(op.condition.constraints, op.condition.equalities, strict=True)
        if isinstance(expr, AffineConstant)
    ]
    if all(verdicts) and len(verdicts) < len(op.condition.constraints):
        return None
    taken = op.then_region if all(verdicts) else op.else_region
    values = yielded(taken)
    if taken.blocks and (end := taken.entry.last) is not None:
        end.erase()
        taken.entry.inline_before(op)
    return values


@canonical
def empty_else(op: If) -> Op | None:
    if op.results or not op.else_region.blocks or not isinstance(op.else_region.entry.first, Yield):
        return None
    op.else_region.set_blocks([])
    return op
