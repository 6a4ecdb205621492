"""`lower-affine`: affine ops as ops of scf, arith, memref and vector."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from dialects import affine, arith, memref, scf
from dialects.affine.access import Dma
from dialects.arith.expr import Expr
from dialects.lowering.affine_exprs import expand_map
from dialects.shaped.mixed import as_value, as_values
from ir import builder
from ir.affine import AffineMap
from ir.core import Op, Region, Value
from ir.passes.manager import register_pass
from ir.rewrite import PatternSet, apply_patterns
from ir.types import index

_PATTERNS = PatternSet()

# The op of each reduction, and its identity.
_REDUCTIONS: dict[str, tuple[type[arith.IntegerBinary | arith.FloatBinary], float]] = {
    "addf": (arith.AddF, 0.0),
    "addi": (arith.AddI, 0),
    "andi": (arith.AndI, -1),
    "maximumf": (arith.MaximumF, -math.inf),
    "maxnumf": (arith.MaxNumF, math.nan),
    "minimumf": (arith.MinimumF, math.inf),
    "minnumf": (arith.MinNumF, math.nan),
    "mulf": (arith.MulF, 1.0),
    "muli": (arith.MulI, 1),
    "ori": (arith.OrI, 0),
    "xori": (arith.XOrI, 0),
}


@register_pass("lower-affine")
def lower_affine(root: Op) -> None:
    """Replace affine loops, conditions and accesses with their plain counterparts."""
    apply_patterns(root, _PATTERNS, fold=False)


def _least(map: AffineMap, inputs: Sequence[Value]) -> Value:
    return functools.reduce(Expr.min, [Expr(x) for x in expand_map(map, inputs)]).value


def _greatest(map: AffineMap, inputs: Sequence[Value]) -> Value:
    return functools.reduce(Expr.max, [Expr(x) for x in expand_map(map, inputs)]).value


def _like(old: Op, new: Op) -> Op:
    new.attributes = old.attributes
    return new


def _steps(op: Op, steps: Sequence[int]) -> list[Value]:
    if min(steps) <= 0:
        raise op.error("cannot be lowered: a step is not positive")
    return as_values(steps)


def _with_scf_yield(region: Region) -> Region:
    if region.blocks and (end := region.entry.last) is not None:
        with builder.before(end):
            scf.Yield(end.operands)
        end.erase()
    return region.take()


@_PATTERNS.add
def application(op: affine.Apply | affine.Min | affine.Max) -> Value:
    return (_greatest if isinstance(op, affine.Max) else _least)(op.map, op.inputs)


@_PATTERNS.add
def linearize(op: affine.LinearizeIndex) -> Value:
    position, *rest = op.indices
    for digit, size in zip(rest, op.inner_basis(len(op.indices)), strict=True):
        position = (Expr(position) * size + digit).value
    return position


@_PATTERNS.add
def delinearize(op: affine.DelinearizeIndex) -> list[Value]:
    rest, digits = Expr(op.linear), []
    for size in reversed(as_values(op.inner_basis(len(op.results)))):
        quotient = rest // size
        digits.append((rest - quotient * size).value)
        rest = quotient
    return [rest.value, *reversed(digits)]


@_PATTERNS.add
def scalar_access(op: affine.Load | affine.Store) -> Op:
    indices = expand_map(op.map, op.indices)
    if isinstance(op, affine.Load):
        return _like(op, memref.Load(op.memref, indices))
    return _like(op, memref.Store(op.value, op.memref, indices))


@_PATTERNS.add
def vector_access(op: affine.VectorLoad | affine.VectorStore) -> Op:
    from dialects import vector

    indices = expand_map(op.map, op.indices)
    if isinstance(op, affine.VectorLoad):
        return _like(op, vector.Load(op.memref, indices, op.type))
    return _like(op, vector.Store(op.value, op.memref, indices))


@_PATTERNS.add
def prefetch(op: affine.Prefetch) -> Op:
    indices = expand_map(op.map, op.indices)
    return memref.Prefetch(
        op.memref, indices, is_write=op.is_write, locality=op.locality, is_data=op.is_data
    )


@_PATTERNS.add
def dma(op: Dma) -> Op:
    places, (length, *stride) = op.split()
    *ends, tag = [
        [place.memref, *expand_map(map, place.indices)]
        for place, map in zip(places, op.maps, strict=True)
    ]
    if isinstance(op, affine.DmaWait):
        return memref.DmaWait(tag[0], tag[1:], length)
    return memref.DmaStart([*ends[0], *ends[1], length, *tag, *stride])


@_PATTERNS.add
def for_loop(op: affine.For) -> Op:
    lower, upper = _greatest(op.lower_map, op.lower_inputs), _least(op.upper_map, op.upper_inputs)
    (step,) = _steps(op, [op.step])
    return _like(op, scf.For(lower, upper, step, op.inits, body=_with_scf_yield(op.body)))


@_PATTERNS.add
def conditional(op: affine.If) -> Op:
    points = op.condition
    values = expand_map(
        AffineMap(points.dim_count, points.symbol_count, points.constraints), op.inputs
    )
    pairs = zip(map(Expr, values), points.equalities, strict=True)
    holds = Expr.all([x == 0 if is_equality else x >= 0 for x, is_equality in pairs]).value
    return _like(op, scf.If(holds, op.types, *map(_with_scf_yield, op.regions)))


@_PATTERNS.add
def parallel(op: affine.Parallel) -> Op:
    if unknown := set(op.reductions) - _REDUCTIONS.keys():
        raise op.error(f"cannot be lowered: arith has no op for the reduction '{min(unknown)}'")
    lowers = [_greatest(map, op.lower_inputs) for map in op.lower_maps] or [as_value(0)]
    uppers = [_least(map, op.upper_inputs) for map in op.upper_maps] or [as_value(1)]
    if not op.steps:  # An `scf.parallel` has at least one loop.
        op.body.entry.add_argument(index)
    reductions = [_REDUCTIONS[kind] for kind in op.reductions]
    inits = [arith.constant(n, type) for (_, n), type in zip(reductions, op.types, strict=True)]
    if (end := op.body.entry.last) is not None:
        with builder.before(end):
            combine = scf.Reduce(end.operands)
        end.erase()
        for region, (operation, _) in zip(combine.reductions, reductions, strict=True):
            with region as block:
                scf.ReduceReturn(operation(block.arguments[0], block.arguments[1]).result)
    steps = _steps(op, op.steps or [1])
    return _like(op, scf.Parallel(lowers, uppers, steps, inits, op.body.take()))
