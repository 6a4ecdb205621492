"""The steps from which array rules are built. Each works on memrefs and on tensors alike.

A step that writes gives the array to use from then on: the same memref, or a new tensor.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dialects import linalg, memref, py, tensor
from dialects.shaped.extents import MAX_EXTENT
from ir.affine import AffineConstant, AffineDim, AffineMap
from ir.core import Block, Op, Region, Value
from ir.types import MemRefType, TensorType
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import current, inside, pure
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import DType
from pydsl.frontend.values import ArrayValue, Extent, Number
from pydsl.language.types import Scalar

Body = Callable[..., Value | Sequence[Value]]
"""Takes an element of each operand, as a `Number`, and gives the outputs' new elements."""

INTP = np.dtype(np.intp)
BOOLEAN = np.dtype(bool)


class MappedArray(NamedTuple):
    """An array, and the loop that runs along each of its axes. None stays at index 0."""

    value: Value
    dtype: DType
    loops: Sequence[int | None]


def along(array: ArrayValue, loops: Sequence[int | None] | None = None) -> MappedArray:
    return MappedArray(array.value, array.dtype, range(array.ndim) if loops is None else loops)


def owner_of(value: Value) -> Op:
    assert isinstance(value.owner, Op)
    return value.owner


def shared(view: Value) -> Value:
    """Share a new memref view with an equal one. Folding a tensor's could hide its source."""
    return view if isinstance(view.type, TensorType) else pure(owner_of(view))


def view_of(array: ArrayValue, value: Value, shape: Sequence[Extent]) -> ArrayValue:
    return ArrayValue(value, array.dtype, tuple(shape), array.writable)


def permuted(array: ArrayValue, axes: Sequence[int]) -> ArrayValue:
    """The view whose axis `n` is the array's axis `axes[n]`."""
    if list(axes) == list(range(array.ndim)):
        return array
    shape = [array.shape[axis] for axis in axes]
    if not array.is_tensor:
        return view_of(array, shared(memref.transpose(array.value, axes)), shape)
    empty = allocate_exactly(shape, array.dtype)
    return view_of(array, linalg.Transpose(array.value, empty.value, axes).result, shape)


def check_indices(array: ArrayValue, indices: Iterable[tuple[int, Extent]]) -> None:
    """Check the index along each of some axes."""
    for axis, index in indices if current().options.checks else ():
        py.check_index(index, array.shape[axis], axis)


def allocate(shape: Sequence[Extent], dtype: DType) -> ArrayValue:
    return allocate_exactly([facts.canonical(extent) for extent in shape], dtype)


def allocate_exactly(shape: Sequence[Extent], dtype: DType) -> ArrayValue:
    """Allocate without canonicalising the extents, for ops whose operands' types must agree."""
    context, key = current(), ("countable", tuple(shape))
    is_unbounded = any(facts.bounds(extent)[1] > MAX_EXTENT for extent in shape)
    if len(shape) > 1 and is_unbounded and context.options.checks and key not in context.known:
        # Fusion may remove the allocation, which would otherwise notice that its size overflows.
        py.check_size(map(facts.index_value, shape))
        context.learn(key, True)
    make = tensor.empty if context.on_tensors else memref.alloc
    return ArrayValue(make(shape, element_type(dtype)), dtype, tuple(shape))


def destination(array: ArrayValue) -> ArrayValue:
    """Where an op that replaces all of an array's elements writes."""
    return allocate_exactly(array.shape, array.dtype) if array.is_tensor else array


def load(array: ArrayValue, indices: Sequence[Extent] = (), *, check: bool = False) -> Number:
    values = [facts.index_value(index) for index in indices]
    check_indices(array, enumerate(values) if check else ())
    op = (tensor.Extract if array.is_tensor else memref.Load)(array.value, values)
    return Number(op.result, Scalar(array.dtype))


def store(
    array: ArrayValue, indices: Sequence[Extent], element: Value, *, check: bool = False
) -> ArrayValue:
    values = [facts.index_value(index) for index in indices]
    check_indices(array, enumerate(values) if check else ())
    op = (tensor.Insert if array.is_tensor else memref.Store)(element, array.value, values)
    return written(op, array)


def scalar_or_array(array: ArrayValue) -> ArrayValue | Number:
    """NumPy gives a computed result of no axes as a scalar."""
    return array if array.ndim else load(array)


def written(op: Op, array: ArrayValue, number: int = 0) -> ArrayValue:
    """An output, after the op that writes it."""
    if isinstance(op, linalg.Structured):
        _refuse_mixture(op)
    return dataclasses.replace(array, value=op.results[number]) if op.results else array


def _refuse_mixture(op: Op) -> None:
    if {TensorType, MemRefType} <= {type(value.type) for value in op.operands}:
        raise CompileError(
            "whole-array operations cannot mix a `Tensor` with an array that is not one",
            help="annotate every array parameter as `Tensor[...]`, or none",
        )


def fill(array: ArrayValue, element: Value) -> ArrayValue:
    return written(linalg.fill(element, array.value), array)


def copy_into(target: ArrayValue, source: ArrayValue) -> ArrayValue:
    """Copy between arrays of one shape and dtype, which do not overlap."""
    return written(linalg.copy(source.value, target.value), target)


def copy(array: ArrayValue) -> ArrayValue:
    return copy_into(allocate(array.shape, array.dtype), array)


def payload(dtypes: Sequence[DType], body: Body) -> Region:
    """The body of a linalg op whose operands have these dtypes."""
    block = Block(map(element_type, dtypes))
    current().payloads.add(block)
    with inside(block):
        elements = map(Number, block.arguments, map(Scalar, dtypes))
        results = body(*elements)
        linalg.Yield([results] if isinstance(results, Value) else results)
    return Region([block])


def generic(
    inputs: Sequence[MappedArray],
    outputs: Sequence[ArrayValue],
    body: Body,
    reduced: Container[int] = (),
    loop_count: int | None = None,
) -> list[ArrayValue]:
    """A `linalg.generic` whose outputs run along the loops that are not `reduced`, in order."""
    count = outputs[0].ndim if loop_count is None else loop_count
    kept = [loop for loop in range(count) if loop not in reduced]
    operands = [*inputs, *(along(output, kept) for output in outputs)]
    op = linalg.Generic(
        [operand.value for operand in inputs],
        [output.value for output in outputs],
        [_indexing_map(count, operand.loops) for operand in operands],
        [linalg.REDUCTION if loop in reduced else linalg.PARALLEL for loop in range(count)],
        payload([operand.dtype for operand in operands], body),
    )
    return [written(op, output, number) for number, output in enumerate(outputs)]


def _indexing_map(count: int, loops: Sequence[int | None]) -> AffineMap:
    results = tuple(AffineConstant(0) if loop is None else AffineDim(loop) for loop in loops)
    return AffineMap(count, 0, results)


def counter(loop: int) -> Value:
    """The index of a loop of the linalg op whose body is being built."""
    return facts.set_bounds(linalg.Index(loop).result, 0, MAX_EXTENT)


def generate(shape: Sequence[Extent], dtype: DType, element: Callable[..., Value]) -> ArrayValue:
    """A new array that holds `element(*indices)` at each place."""

    def body(_: Any) -> Value:
        return element(*map(counter, range(len(shape))))

    return generic([], [allocate(shape, dtype)], body)[0]
