"""Rules for the memref ops that make, read, write, copy and free buffers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects import arith, llvm, memref
from dialects.lowering.to_llvm import descriptors
from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.stack import stack_buffer
from dialects.lowering.to_llvm.values import (
    Index,
    Lowered,
    MemRef,
    convert_type,
    size_of,
    static_numbers,
    stored_type,
)
from ir.attributes import UNIT, Attribute, IntegerAttr
from ir.core import Op, Value
from ir.elements import DenseElementsAttr, DenseResourceAttr, byte_width, number_type
from ir.types import FloatType, MemRefType, TensorType, Type, element_type, i8, i32, i64

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering

#: A vector element is aligned to its size, up to a cache line.
_MOST_NATURAL_ALIGNMENT = 64


def _natural_alignment(element: Type) -> int:
    size = size_of(element)
    return min(size & -size, _MOST_NATURAL_ALIGNMENT)


def _layout(op: memref.Allocation, to: Lowering) -> tuple[list[Index], Index]:
    """The offset, sizes and strides of a new buffer, and the elements that it spans."""
    convert_type(op.type)
    sizes = to.indices(op.mixed_sizes)
    if op.type.layout is None:
        strides = descriptors.row_major(to, sizes)
        return [0, *sizes, *strides], to.multiply(sizes[0], strides[0]) if sizes else 1
    if op.symbols:
        raise op.error("has no lowering to LLVM with a layout that has symbols")
    offset, *rest = [number or 0 for number in static_numbers(op.type)]
    steps = rest[len(sizes) :]
    if min([offset, *steps]) < 0:
        raise op.error("has no lowering to LLVM with a negative offset or stride")
    count: Index = offset + 1
    for size, step in zip(sizes, steps, strict=True):
        count = to.add(count, to.multiply(size, step))
    return [offset, *sizes, *steps], count


@rule
def allocate(op: memref.Alloc, to: Lowering) -> MemRef:
    numbers, count = _layout(op, to)
    element = op.type.element
    alignment = op.alignment or _natural_alignment(element)
    return MemRef.of(*to.allocate(op, to.multiply(count, size_of(element)), alignment), numbers)


@rule
def allocate_on_stack(op: memref.Alloca, to: Lowering) -> MemRef:
    numbers, count = _layout(op, to)
    pointer = stack_buffer(to, op, stored_type(op.type.element), count, op.alignment)
    return MemRef.of(to.unowned(pointer), pointer, numbers)


@rule
def allocation_scope(op: memref.AllocaScope, to: Lowering) -> Sequence[Lowered]:
    start = llvm.StackSave(llvm.ptr)
    to.scope_starts.append(start)
    *inside, end = op.body.entry
    to.lower_ops(inside)
    to.scope_starts.pop()
    llvm.StackRestore(start.result)
    return to.values(end.operands)


@rule
def free(op: memref.Dealloc, to: Lowering) -> None:
    to.free(op, descriptors.pointers(to, to.get(op.memref))[0])


@rule
def reallocate(op: memref.Realloc, to: Lowering) -> MemRef:
    old, element = to.memref(op.source), op.type.element
    (count,) = to.indices([op.size or op.type.shape[0] or 0])
    alignment = op.alignment or _natural_alignment(element)
    allocated, aligned = to.allocate(op, to.multiply(count, size_of(element)), alignment)
    kept = llvm.intrinsic("smin", [to.index(count), to.index(old.sizes[0])], i64)
    to.copy_bytes(aligned, old.aligned, to.multiply(kept.result, size_of(element)))
    to.free(op, old.allocated)
    return MemRef(allocated, aligned, 0, [count], [1])


def element_address(to: Lowering, buffer: Value, indices: Sequence[Value]) -> Value:
    return to.address(to.memref(buffer), to.indices(indices), element_type(buffer.type))


@rule
def load(op: memref.Load, to: Lowering) -> Lowered:
    address = element_address(to, op.memref, op.indices)
    return to.load(address, op.results[0].type, op.alignment, op.nontemporal)


@rule
def store(op: memref.Store, to: Lowering) -> None:
    address = element_address(to, op.memref, op.indices)
    value = to.get(op.value)
    if isinstance(op.value.type, FloatType):
        value = kept_whole(op.value, to.value(op.value), memref.Load)
    to.store(value, address, op.value.type, op.alignment, op.nontemporal)


def kept_whole(stored: Value, lowered: Value, load: type[Op]) -> Value:
    """LLVM would store a blend with a load under a mask, which is 3 times as slow on Zen 3."""
    select = stored.owner
    sides = select.operands[1:] if isinstance(select, arith.Select) else ()
    return llvm.Freeze(lowered).result if any(isinstance(x.owner, load) for x in sides) else lowered


@rule
def prefetch(op: memref.Prefetch, to: Lowering) -> None:
    element = element_type(op.memref.type)
    address = to.address(to.memref(op.memref), to.indices(op.indices), element, inbounds=False)
    rw, hint, cache = (IntegerAttr(n, i32) for n in (op.is_write, op.locality, op.is_data))
    llvm.intrinsic("prefetch", [address], None, rw=rw, hint=hint, cache=cache)


@rule
def copy(op: memref.Copy, to: Lowering) -> None:
    element = element_type(op.source.type)
    source, target = to.get(op.source), to.get(op.target)
    if not (isinstance(source, MemRef) and isinstance(target, MemRef)):
        _copy_unranked(op, to)
        return
    sizes = [
        a if isinstance(a, int) else b for a, b in zip(source.sizes, target.sizes, strict=True)
    ]
    outer = max(_outer_axes(source, op.source.type), _outer_axes(target, op.target.type))
    run = to.product(sizes[outer:])
    type = stored_type(element)

    def copy_from(axis: int, read: Value, write: Value) -> None:
        def copy_slice(i: Value) -> None:
            steps = [to.multiply(i, side.strides[axis]) for side in (source, target)]
            copy_from(axis + 1, to.advance(read, steps[0], type), to.advance(write, steps[1], type))

        if axis < outer:
            to.loop(sizes[axis], copy_slice)
        elif run == 1:
            to.store(to.load(read, element), write, element)
        else:
            to.copy_bytes(write, read, to.multiply(run, size_of(element)))

    # An empty view's offset may lie outside its buffer.
    copy_from(0, *[to.address(side, (), element, inbounds=False) for side in (source, target)])


def _outer_axes(buffer: MemRef, type: Type) -> int:
    """How many axes come before those that are known to be contiguous."""
    if isinstance(type, MemRefType) and type.layout is None:
        return 0
    expected: Index | None = 1
    for axis in reversed(range(len(buffer.sizes))):
        size, stride = buffer.sizes[axis], buffer.strides[axis]
        if size != 1 and stride != expected:
            return axis + 1
        if size != 1:
            both_known = isinstance(size, int) and isinstance(stride, int)
            expected = size * stride if both_known else size if stride == 1 else None  # type: ignore[operator]
    return 0


def _copy_unranked(op: memref.Copy, to: Lowering) -> None:
    """Count through the elements, and divide each count into an index for each axis."""
    element = element_type(op.source.type)
    sides = [descriptors.unranked(to, op, to.get(value)) for value in op.operands]
    rank, one = sides[0].rank, to.index(1)

    def times_size(axis: Value, product: Value) -> Sequence[Value]:
        return [llvm.Mul(product, descriptors.size(to, sides[0], axis)).result]

    def step_along(axis: Value, left: Value, *offsets: Value) -> Sequence[Value]:
        size = descriptors.size(to, sides[0], axis)
        index = llvm.URem(left, size).result
        steps = [to.multiply(index, descriptors.stride(to, side, axis)) for side in sides]
        moved = [
            to.index(to.add(offset, step)) for offset, step in zip(offsets, steps, strict=True)
        ]
        return [llvm.UDiv(left, size).result, *moved]

    def copy_element(number: Value) -> None:
        starts = [descriptors.offset(to, side) for side in sides]
        offsets = to.loop(rank, step_along, [number, *starts])[1:]
        read, write = [
            to.advance(descriptors.pointers(to, side)[1], offset, stored_type(element))
            for side, offset in zip(sides, offsets, strict=True)
        ]
        to.store(to.load(read, element), write, element)

    to.loop(to.loop(rank, times_size, [one])[0], copy_element)


@rule
def define_global(op: memref.Global, to: Lowering) -> None:
    element = op.type.element
    if op.type.layout is not None:
        raise op.error("has no lowering to LLVM unless its layout is the identity")
    initial = op.initial_value
    type: Type = llvm.ArrayType(op.type.size or 0, stored_type(element))
    value: Attribute | None = None
    if initial is UNIT:
        size = (op.type.size or 0) * size_of(element)
        type, value = llvm.ArrayType(size, i8), DenseElementsAttr.splat(TensorType((size,), i8), 0)
    elif initial is not None:
        value = _flat_numbers(op, initial)
        type = llvm.ArrayType(value.type.size or 0, value.type.element)
    is_local = op.sym_visibility == "private" and initial is not None
    llvm.Global(
        op.sym_name if initial is None else to.symbol(op.sym_name),
        type,
        value,
        op.constant,
        linkage="private" if is_local else "external",
        alignment=op.alignment or _natural_alignment(element),
    )


def _flat_numbers(op: Op, initial: Attribute) -> DenseElementsAttr:
    """The elements in one row, with a complex one as two numbers."""
    if isinstance(initial, DenseResourceAttr) and initial.resource.data is not None:
        initial = DenseElementsAttr(initial.type, initial.resource.data)
    if not isinstance(initial, DenseElementsAttr):
        raise op.error("has no lowering to LLVM unless its initial value is dense")
    number, size = number_type(initial.type.element), initial.type.size or 0
    parts = byte_width(initial.type.element) // byte_width(number)
    data = initial.data * size if initial.is_splat and parts > 1 else initial.data
    return DenseElementsAttr(TensorType((size * parts,), stored_type(number)), data)


@rule
def get_global(op: memref.GetGlobal, to: Lowering) -> MemRef:
    pointer = llvm.AddressOf(to.names[op.symbol], llvm.ptr).result
    return MemRef.of(to.unowned(pointer), pointer, [n or 0 for n in static_numbers(op.type)])
