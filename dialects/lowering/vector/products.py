"""Products, reductions and scans, as sequences of elementwise ops."""

from __future__ import annotations

import math
from collections.abc import Sequence

from dialects import arith, vector
from dialects.lowering.vector.layouts import leading, part, repeated, reshaped, spread
from dialects.vector.common import positions, shape_of
from ir.core import Value
from ir.types import FloatType, IntegerType, Type, VectorType, element_type, index

# The value that leaves any other unchanged when they are combined.
_NEUTRAL_FLOATS = {
    "add": -0.0,
    "mul": 1.0,
    "minnumf": math.nan,
    "maxnumf": math.nan,
    "minimumf": math.inf,
    "maximumf": -math.inf,
}


def _neutral(kind: str, type: Type) -> Value:
    element = element_type(type)
    if isinstance(element, FloatType):
        return arith.constant(_NEUTRAL_FLOATS[kind], type)
    sign_bit = 1 << (element.width if isinstance(element, IntegerType) else index.width) - 1
    integers = {"mul": 1, "and": -1, "minui": -1, "minsi": sign_bit - 1, "maxsi": sign_bit}
    return arith.constant(integers.get(kind, 0), type)


def select(mask: Value | None, chosen: Value, otherwise: Value) -> Value:
    return chosen if mask is None else arith.Select(mask, chosen, otherwise).result


def _selected(kind: str, source: Value, mask: Value | None) -> Value:
    """The source, with a neutral value in the lanes that are masked off."""
    return source if mask is None else select(mask, source, _neutral(kind, source.type))


def _multiply_into(kind: str, lhs: Value, rhs: Value, acc: Value) -> Value:
    is_float = isinstance(acc.type, VectorType) and isinstance(acc.type.element, FloatType)
    if kind == "add" and is_float:
        return vector.Fma(lhs, rhs, acc).result
    return vector.combine(kind, vector.combine("mul", lhs, rhs), acc)


def outer_product(op: vector.OuterProduct, mask: Value | None) -> Value:
    shape = shape_of(op.out)
    lhs, rhs = spread(op.lhs, [0], range(len(shape)), shape), repeated(op.rhs, op.out.type)
    if op.acc is None:
        return vector.combine("mul", lhs, rhs)
    return select(mask, _multiply_into(op.kind, lhs, rhs, op.acc), op.acc)


def contract(op: vector.Contract, mask: Value | None) -> Value:
    """One multiplication in the shape of the result for each point of the reduced loops."""
    lhs_loops, rhs_loops, kept = op.loops
    extents, shape = op.mask_type().shape, shape_of(op.acc)
    reduced = [loop for loop in range(len(extents)) if loop not in kept]

    def slices(value: Value, loops: Sequence[int]) -> list[Value]:
        own = [loop for loop in reduced if loop in loops]
        ordered = leading(value, [loops.index(loop) for loop in own])
        rest = [loop for loop in loops if loop in kept]
        return [
            spread(part(ordered, [point[reduced.index(loop)] for loop in own]), rest, kept, shape)
            for point in positions([extents[loop] for loop in reduced])
        ]

    element = element_type(op.acc.type)
    lhs = slices(_widened(op, op.lhs, element), lhs_loops)
    rhs = slices(_widened(op, op.rhs, element), rhs_loops)
    masks = [None] * len(lhs) if mask is None else slices(mask, range(len(extents)))
    acc = op.acc
    for a, b, selected in zip(lhs, rhs, masks, strict=True):
        acc = select(selected, _multiply_into(op.kind, a, b, acc), acc)
    return acc


def _widened(op: vector.Contract, factor: Value, element: Type) -> Value:
    type = vector.type_of(factor)
    match type.element, element:
        case same, _ if same is element:
            return factor
        case FloatType() as narrow, FloatType() as wide if narrow.width < wide.width:
            return arith.ExtF(factor, type.with_element(element)).result
        case IntegerType() as narrow, IntegerType() as wide if narrow.width < wide.width:
            return arith.ExtSI(factor, type.with_element(element)).result
    raise op.error(f"cannot be lowered: {element} is not a wider form of {type.element}")


def reduction(op: vector.Reduction, mask: Value | None) -> Value:
    source = reshaped(_selected(op.kind, op.source, mask), shape_of(op.source) or (1,))
    return vector.Reduction(op.kind, source, op.acc, op.fastmath).result


def multi_reduction(op: vector.MultiReduction, mask: Value | None) -> Value:
    source, shape = _selected(op.kind, op.source, mask), shape_of(op.source)
    if not op.kept_dims:
        return vector.Reduction(op.kind, reshaped(source, [math.prod(shape)]), op.acc).result
    reduced = [axis for axis in range(len(shape)) if axis not in op.kept_dims]
    ordered, acc = leading(source, reduced), op.acc
    for position in positions([shape[axis] for axis in reduced]):
        acc = vector.combine(op.kind, acc, part(ordered, position))
    return acc


def scan(op: vector.Scan) -> list[Value]:
    """As upstream, an inclusive scan starts from the first element, not the initial value."""
    shape, axis = shape_of(op.source), op.reduction_dim
    prefixes = source = leading(op.source, [axis])
    acc = vector.extract(source, 0) if op.inclusive else op.initial_value
    if isinstance(acc.type, VectorType) and not acc.type.rank:
        acc = vector.extract(acc)
    for step in range(shape[axis]):
        if step:
            following = vector.extract(source, step if op.inclusive else step - 1)
            acc = vector.combine(op.kind, acc, following)
        prefixes = vector.insert(acc, prefixes, step)
    order = [axis, *(other for other in range(len(shape)) if other != axis)]
    return [
        spread(prefixes, order, range(len(shape)), shape),
        repeated(acc, op.initial_value.type),
    ]
