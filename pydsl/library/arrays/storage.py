"""The steps from which array rules are built. One that writes gives back the array."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dialects import linalg, memref, py
from dialects.shaped.extents import MAX_EXTENT
from dialects.shaped.mixed import dynamic_part
from ir.affine import AffineConstant, AffineDim, AffineMap
from ir.core import Block, Op, Region, Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import current, inside, pure
from pydsl.frontend.mlir_types import array_type, element_type
from pydsl.frontend.numbers import DType
from pydsl.frontend.values import ArrayValue, Extent, Number
from pydsl.language.types import ArrayType, Scalar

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
    """Share a new view with an equal one."""
    return pure(owner_of(view))


def view_of(array: ArrayValue, value: Value, shape: Sequence[Extent]) -> ArrayValue:
    return ArrayValue(value, array.dtype, tuple(shape), array.writable, array.is_tensor)


def rearranged(
    array: ArrayValue,
    kind: str,
    shape: Sequence[Extent],
    *,
    dtype: DType | None = None,
    map: AffineMap | None = None,
    is_contiguous: bool = False,
) -> ArrayValue:
    """A view in a module that will be on tensors, where strides cannot state it."""
    dtype = array.dtype if dtype is None else dtype
    type = array_type(ArrayType(dtype, tuple(shape), "C" if is_contiguous else "A"))
    value = py.Rearrange(array.value, kind, dynamic_part(shape), type, map).result
    return dataclasses.replace(view_of(array, value, shape), dtype=dtype)


def require_layout(array: ArrayValue, noun: str) -> None:
    if array.is_tensor:
        raise CompileError(f"a `Tensor` has no {noun}", help="annotate it as `Array[...]`")
    if current().on_tensors:
        raise CompileError(f"in tensor form, an array has no {noun}")


def permuted(array: ArrayValue, axes: Sequence[int]) -> ArrayValue:
    """The view whose axis `n` is the array's axis `axes[n]`."""
    if list(axes) == list(range(array.ndim)):
        return array
    shape = [array.shape[axis] for axis in axes]
    return view_of(array, shared(memref.transpose(array.value, axes)), shape)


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
    value = memref.alloc(shape, element_type(dtype))
    return ArrayValue(value, dtype, tuple(shape), is_tensor=context.has_tensors)


def load(array: ArrayValue, indices: Sequence[Extent] = (), *, check: bool = False) -> Number:
    values = [facts.index_value(index) for index in indices]
    check_indices(array, enumerate(values) if check else ())
    return Number(memref.Load(array.value, values).result, Scalar(array.dtype))


def store(
    array: ArrayValue, indices: Sequence[Extent], element: Value, *, check: bool = False
) -> ArrayValue:
    values = [facts.index_value(index) for index in indices]
    check_indices(array, enumerate(values) if check else ())
    memref.Store(element, array.value, values)
    return array


def scalar_or_array(array: ArrayValue) -> ArrayValue | Number:
    """NumPy gives a computed result of no axes as a scalar."""
    return array if array.ndim else load(array)


def fill(array: ArrayValue, element: Value) -> ArrayValue:
    linalg.fill(element, array.value)
    return array


def copy_into(target: ArrayValue, source: ArrayValue) -> ArrayValue:
    """Copy between arrays of one shape and dtype, which do not overlap."""
    linalg.copy(source.value, target.value)
    return target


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
    linalg.Generic(
        [operand.value for operand in inputs],
        [output.value for output in outputs],
        [_indexing_map(count, operand.loops) for operand in operands],
        [linalg.REDUCTION if loop in reduced else linalg.PARALLEL for loop in range(count)],
        payload([operand.dtype for operand in operands], body),
    )
    return list(outputs)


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
