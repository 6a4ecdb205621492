"""The upstream form of boxes: pointers, and stand-ins that work but never free anything."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, llvm, memref
from dialects.arith.expr import Expr, ExprLike
from dialects.py import boxes
from dialects.scf.builders import when
from ir.attributes import FALSE
from ir.builtin import UnrealizedCast
from ir.core import Op, Value
from ir.types import ComplexType, FunctionType, MemRefType, Type, i8, i64, index

POINTER = llvm.PointerType(1)
"""By LLVM's convention, address space 1 holds the references that a run time manages."""


def build_body(op: Op, arguments: Sequence[Value]) -> list[Value]:
    """Do what the op does, on these arguments, and give its results."""
    match op:
        case boxes.NewBox():
            made = _zeros(op.size)
            if op.size > boxes.ITEMS and op.stride:
                _set_items(made, _zeros(Expr(arguments[0]) * op.stride), arguments[0])
            return [made]
        case boxes.ConstantBox(items=items):
            count, element = items.type.size or 0, items.type.element
            made, data = _zeros(boxes.ITEMS + 8), _zeros(count * 8)
            llvm.Store(llvm.Constant(items, llvm.ArrayType(count, element)).result, data)
            _set_items(made, data, count)
            llvm.Store(_word(count), _at(made, boxes.LENGTH))
            return [made]
        case boxes.BoxLoad():
            return [_cast(llvm.Load(_place(op, *arguments), _in_memory(op.type)).result, op.type)]
        case boxes.BoxStore():
            value, *place = arguments
            llvm.Store(_cast(value, _in_memory(value.type)), _place(op, *place))
        case boxes.Splice():
            _splice(op.stride, arguments[0], *map(Expr, arguments[1:]))
        case boxes.BoxAddress():
            return [llvm.PtrToInt(arguments[0], i64).result]
    return []


def _word(number: ExprLike) -> Value:
    return arith.resize(Expr(number).value, i64)


def _at(pointer: Value, offset: ExprLike) -> Value:
    return llvm.GetElementPtr.of(pointer, [_word(offset)], i8).result


def _clear(pointer: Value, size: ExprLike) -> None:
    llvm.intrinsic("memset", [pointer, arith.constant(0, i8), _word(size)], isVolatile=FALSE)


def _zeros(size: ExprLike) -> Value:
    address = memref.ExtractAlignedPointerAsIndex(memref.alloc([Expr(size).value], i8)).result
    _clear(pointer := llvm.IntToPtr(_word(address), POINTER).result, size)
    return pointer


def _set_items(box: Value, items: Value, capacity: ExprLike) -> None:
    llvm.Store(items, _at(box, boxes.ITEMS))
    llvm.Store(_word(capacity), _at(box, boxes.CAPACITY))


def _items(box: Value) -> Value:
    return llvm.Load(_at(box, boxes.ITEMS), POINTER).result


def _place(op: boxes.BoxLoad | boxes.BoxStore, box: Value, position: Value | None = None) -> Value:
    if position is None:
        return _at(box, op.offset)
    return _at(_items(box), Expr(position) * op.stride + op.offset)


def _splice(stride: int, box: Value, position: Expr, removed: Expr, added: Expr) -> None:
    def count(offset: int) -> Expr:
        return Expr(arith.resize(llvm.Load(_at(box, offset), i64).result, index))

    def move(to: Value, start: ExprLike, source: ExprLike, number: Expr) -> None:
        ends = [_at(to, Expr(start) * stride), _at(old, Expr(source) * stride)]
        llvm.intrinsic("memmove", [*ends, _word(number * stride)], isVolatile=FALSE)

    old, length = _items(box), count(boxes.LENGTH)
    total = length - removed + added
    with when(total > count(boxes.CAPACITY)):
        _set_items(box, larger := _zeros(total * 2 * stride), total * 2)
        move(larger, 0, 0, position)
    new = _items(box)
    move(new, position + added, position + removed, length - position - removed)
    _clear(_at(new, position * stride), added * stride)
    llvm.Store(_word(total), _at(box, boxes.LENGTH))


def _in_memory(type: Type) -> Type:
    """The type to which upstream lowers one that LLVM lacks."""
    if isinstance(type, MemRefType):
        numbers = [llvm.ArrayType(type.rank, i64)] * 2 if type.rank else []
        return llvm.StructType([llvm.ptr, llvm.ptr, i64, *numbers])
    if isinstance(type, ComplexType):
        return llvm.StructType([type.element] * 2)
    if isinstance(type, FunctionType):
        return llvm.ptr
    return i64 if type is index else type


def _cast(value: Value, type: Type) -> Value:
    return value if value.type is type else UnrealizedCast([value], [type]).results[0]
