"""`linalg-raise-softmax`: find `exp(x - max(x)) / sum(exp(x - max(x)))`, before it is fused."""

from __future__ import annotations

from typing import NamedTuple

from dialects import arith, linalg, math, tensor
from ir import builder
from ir.affine import AffineMap
from ir.core import Op, Value
from ir.passes.manager import register_pass


class _Read(NamedTuple):
    tensor: Value
    map: AffineMap


@register_pass("linalg-raise-softmax")
def raise_softmax(root: Op) -> None:
    """Replace the five steps of a softmax along one axis by `linalg.softmax`."""
    for op in root.find(linalg.Generic):
        if len(op.results) == 1 and (found := _softmax(op.result)) is not None:
            source, axis = found
            with builder.before(op):
                output = tensor.empty(tensor.extents(source), tensor.type_of(source).element)
                shares = linalg.Softmax(source, output, axis).result
                op.replace([tensor.cast(shares, op.result.type)])


def _softmax(shares: Value) -> tuple[Value, int] | None:
    """The tensor of which this is the softmax, and the axis."""
    quotient = _with_own_reduction(shares, arith.DivF, arith.AddF, 0.0)
    powers = quotient and _arguments(quotient[0], math.Exp)
    if not quotient or not powers or not powers[0].map.is_identity:
        return None
    shifted = _with_own_reduction(powers[0].tensor, arith.SubF, arith.MaximumF, float("-inf"))
    return shifted if shifted and shifted[1] == quotient[1] else None


def _with_own_reduction(
    value: Value, operation: type[Op], combiner: type[Op], start: float
) -> tuple[Value, int] | None:
    """`x` and the axis, if the value is `operation(x, reduce(x, axis))`."""
    reads = _arguments(value, operation)
    if reads is None or not reads[0].map.is_identity:
        return None
    (whole, _), (reduced, map) = reads
    op = reduced.owner
    if not isinstance(op, linalg.Reduce) or list(op.inputs) != [whole] or len(op.dimensions) != 1:
        return None
    step, fill = _only_step(op, combiner), op.outputs[0].owner
    if step is None or {*step.operands} != {*op.body.arguments} or map is not op.output_maps[0]:
        return None
    if not isinstance(fill, linalg.Fill) or arith.constant_value(fill.inputs[0]) != start:
        return None
    return whole, op.dimensions[0]


def _arguments(value: Value, operation: type[Op]) -> list[_Read] | None:
    """What is read to give each element of a tensor, if one scalar op of that class gives it."""
    op = value.owner
    if not isinstance(op, linalg.Generic) or not op.is_parallel or len(op.results) != 1:
        return None
    if (step := _only_step(op, operation)) is None or not op.output_maps[0].is_identity:
        return None
    reads = []
    for operand in step.operands:
        if operand.owner is op.body:
            reads.append(_Read(op.operands[operand.index], op.indexing_maps[operand.index]))
        elif isinstance(scalar := operand.owner, tensor.Extract) and not scalar.indices:
            reads.append(_Read(scalar.source, AffineMap(op.loop_count, 0, ())))
        else:
            return None
    return reads


def _only_step(op: linalg.Structured, operation: type[Op]) -> Op | None:
    step = op.yielded[0].owner
    is_alone = step is op.body.first and isinstance(step, Op) and step.next is op.body.last
    return step if is_alone and isinstance(step, operation) else None
