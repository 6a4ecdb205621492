"""The bufferization dialect: the ops that stand between tensors and memrefs.

`one-shot-bufferize` removes those on tensors, and `convert-bufferization-to-memref` the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dialects import linalg, memref, tensor
from dialects.arith.expr import Expr
from dialects.scf.builders import when
from dialects.shaped.extents import Axis, KnownExtents, declared_extents
from dialects.shaped.mixed import Index, build_constant, dynamic_part, join
from dialects.shaped.shapes import says_as_much, verify_dynamic_sizes
from ir import registry
from ir.attributes import Attribute
from ir.constraints import AnyMemRef, AnyTensor, RankedTensor
from ir.core import Folded, Op, OpResult, Value
from ir.fields import (
    flag,
    operand,
    operands,
    optional_operand,
    optional_result_type,
    prop,
    result_type,
    results,
)
from ir.interfaces import Access, Effect, Inliner, MemoryEffects
from ir.passes.manager import register_pass
from ir.rewrite import PatternSet, apply_patterns, canonical, pattern
from ir.types import MemRefType, ShapedType, TensorType, Type, element_type, i1, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


def _shape(type: Type) -> Sequence[int | None] | None:
    return type.shape if isinstance(type, ShapedType) else None


def _verify_alike(op: Op, first: Type, second: Type) -> None:
    if _shape(first) != _shape(second) or element_type(first) is not element_type(second):
        raise op.error(f"needs {first} and {second} to have one shape and element type")


class ToTensor(Op, MemoryEffects, name="bufferization.to_tensor"):
    """A buffer's contents. `restrict` saves copying them, and `writable` lets ops reuse it."""

    buffer: Value = operand(AnyMemRef)
    type: Type = result_type(AnyTensor)
    restrict: bool = flag(default=False)
    writable: bool = flag(default=False)
    format = (
        "$buffer (`restrict` $restrict^)? (`writable` $writable^)? attr-dict "
        "`:` type($buffer) `to` type($type)"
    )

    def verify(self) -> None:
        _verify_alike(self, self.buffer.type, self.type)

    def effects(self) -> Iterator[Effect]:
        yield Effect(Access.READ, self.buffer)
        if self.writable and self.result.is_used:
            yield Effect(Access.WRITE, self.buffer)

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        inverse = self.prev  # Any op between the two could write to the buffer.
        if isinstance(inverse, ToBuffer) and inverse.result is self.buffer:
            return inverse.tensor if inverse.tensor.type is self.type else None
        return None


class ToBuffer(Op, MemoryEffects, name="bufferization.to_buffer"):
    """A buffer that holds a tensor. `read_only` promises no writes to it, which can save a copy."""

    tensor: Value = operand(AnyTensor)
    type: Type = result_type(AnyMemRef)
    read_only: bool = flag(default=False)
    format = "$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($type)"

    def verify(self) -> None:
        _verify_alike(self, self.tensor.type, self.type)

    def effects(self) -> Iterator[Effect]:
        if not self.read_only:  # so that two buffers which are written are never merged
            yield Effect(Access.ALLOCATE, self.result)


@canonical
def buffer_of_tensor(op: ToBuffer) -> Value | None:
    """A round trip gives the buffer back, unless another user of the tensor would see a write."""
    inverse = op.tensor.owner
    if not isinstance(inverse, ToTensor) or any(user is not op for user in op.tensor.users):
        return None
    return (
        memref.cast(inverse.buffer, op.type) if says_as_much(inverse.buffer.type, op.type) else None
    )


@canonical
def extent_of_buffer(op: tensor.Dim) -> Op | None:
    source = op.source.owner
    return memref.Dim(source.buffer, op.index) if isinstance(source, ToTensor) else None


class AllocTensor(Op, MemoryEffects, KnownExtents, name="bufferization.alloc_tensor"):
    """A tensor in a buffer of its own, with undefined elements or those of `copy`."""

    type: TensorType = result_type(RankedTensor)
    sizes: Sequence[Value] = operands(index, default=())
    copy: Value | None = optional_operand(RankedTensor, default=None)
    size_hint: Value | None = optional_operand(index, default=None)
    memory_space: Attribute | None = prop(default=None)

    def verify(self) -> None:
        if self.copy is None:
            verify_dynamic_sizes(self, self.type, self.sizes)
        elif self.sizes or self.copy.type is not self.type:
            raise self.error(f"needs a copy to have type {self.type}, and no sizes beside it")

    def effects(self) -> Iterator[Effect]:
        yield Effect(Access.ALLOCATE, self.result)

    def known_extent(self, result: OpResult, axis: int) -> Index | Axis:
        return Axis(self.copy, axis) if self.copy else join(self.type.shape, self.sizes)[axis]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        sizes, copy, hint = parser.resolve_all(parser.operands("()"), index), None, None
        if parser.accept("copy"):
            parser.expect("(")
            copy = parser.operand()
            parser.expect(")")
        if parser.accept("size_hint"):
            parser.expect("=")
            hint = parser.resolve(parser.operand(), index)
        attributes, type = parser.attr_dict(), parser.colon_type()
        source = copy and parser.resolve(copy, type)
        return parser.build(cls, attributes, type=type, sizes=sizes, copy=source, size_hint=hint)

    def print(self, printer: Printer) -> None:
        printer.write("(", self.sizes, ")")
        if self.copy is not None:
            printer.write(" copy(", self.copy, ")")
        if self.size_hint is not None:
            printer.write(" size_hint=", self.size_hint)
        printer.attr_dict(self, ["operandSegmentSizes"])
        printer.write(" : ", self.type)


class DeallocTensor(Op, name="bufferization.dealloc_tensor"):
    """Say that a tensor is not used again."""

    tensor: Value = operand(AnyTensor)
    format = "$tensor attr-dict `:` type($tensor)"


class MaterializeInDestination(Op, MemoryEffects, name="bufferization.materialize_in_destination"):
    """Put a tensor's elements into a memref, or into the buffer of another tensor."""

    source: Value = operand(AnyTensor)
    dest: Value = operand(AnyTensor | AnyMemRef)
    type: Type | None = optional_result_type(AnyTensor, default=None)
    restrict: bool = flag(default=False)
    writable: bool = flag(default=False)
    format = (
        "$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $dest attr-dict "
        "`:` functional-type(operands, results)"
    )

    def verify(self) -> None:
        into_buffer = AnyMemRef.accepts(self.dest.type)
        if self.type is not (None if into_buffer else self.dest.type):
            raise self.error(
                "must give a result of the type of its destination, if that is a tensor"
            )
        if self.writable != into_buffer or (self.restrict and not into_buffer):
            raise self.error("needs 'writable' on a memref, and takes no flag on a tensor")
        ours, theirs = _shape(self.source.type), _shape(self.dest.type)
        pairs = zip(ours or (), theirs or (), strict=False)
        same_rank = (ours and len(ours)) == (theirs and len(theirs))
        if not same_rank or any(a != b and None not in (a, b) for a, b in pairs):
            raise self.error(f"cannot put {self.source.type} into {self.dest.type}")

    def effects(self) -> Iterator[Effect]:
        if self.writable:
            yield Effect(Access.WRITE, self.dest)


class Clone(Op, MemoryEffects, KnownExtents, name="bufferization.clone"):
    """A new buffer with the same elements."""

    input: Value = operand(AnyMemRef)
    type: Type = result_type(AnyMemRef)
    format = "$input attr-dict `:` type($input) `to` type($type)"

    def effects(self) -> Iterator[Effect]:
        yield Effect(Access.READ, self.input)
        yield Effect(Access.ALLOCATE, self.result)

    def known_extent(self, result: OpResult, axis: int) -> Axis | None:
        return Axis(self.input, axis) if isinstance(self.input.type, MemRefType) else None


class Dealloc(Op, name="bufferization.dealloc"):
    """Free each buffer whose condition holds, unless retained. Gives which of those it spared."""

    memrefs: Sequence[Value] = operands(AnyMemRef, default=())
    conditions: Sequence[Value] = operands(i1, default=())
    retained: Sequence[Value] = operands(AnyMemRef, default=())
    owned: Sequence[Value] = results(i1)
    format = (
        "(` ` `(` $memrefs^ `:` type($memrefs) `)` `if` ` ` `(` $conditions `)`)? "
        "(`retain` ` ` `(` $retained^ `:` type($retained) `)`)? attr-dict"
    )

    def infer_types(self) -> Sequence[Type]:
        return [i1] * len(self.retained)

    def verify(self) -> None:
        if len(self.memrefs) != len(self.conditions) or len(self.retained) != len(self.results):
            raise self.error("needs a condition for each memref, and a result for each retained")


DECOMPOSITIONS = PatternSet()
"""What `one-shot-bufferize` does first, to leave only the ops that take or give a memref."""


@DECOMPOSITIONS.add
def _alloc_tensor(op: AllocTensor) -> Op:
    if op.copy is None:
        return tensor.Empty(op.type, op.sizes)
    sizes = dynamic_part(declared_extents(tensor.Dim, op.copy))
    return linalg.copy(op.copy, tensor.Empty(op.type, sizes).result)


@DECOMPOSITIONS.add
def _dealloc_tensor(op: DeallocTensor) -> Sequence[Value]:
    return ()


@DECOMPOSITIONS.add
def _materialize_in_tensor(op: MaterializeInDestination) -> Op | None:
    if op.type is not None and not isinstance(op.type, TensorType):
        raise op.error("cannot be bufferized: it needs a copy of a tensor of unknown rank")
    return None if op.type is None else linalg.copy(op.source, op.dest)


@pattern
def _clone(op: Clone) -> Value:
    source = op.input
    if isinstance(source.type, MemRefType):
        new = memref.alloc(declared_extents(memref.Dim, source), source.type.element)
        if says_as_much(new.type, op.type):
            memref.Copy(source, new)
            return memref.cast(new, op.type)
    raise op.error(f"cannot be lowered: no new buffer for {source.type} has type {op.type}")


@pattern
def _dealloc(op: Dealloc) -> list[Value]:
    def address(buffer: Value) -> Expr:
        return Expr(memref.ExtractAlignedPointerAsIndex(buffer))

    kept = list(map(address, op.retained))
    owners: list[tuple[Expr, Value]] = []

    def is_owned(start: Expr) -> Expr:
        return Expr.any((start == other) & condition for other, condition in owners)

    for buffer, condition in zip(op.memrefs, op.conditions, strict=True):
        start = address(buffer)
        with when(~Expr.any([is_owned(start), *(start == other for other in kept)]) & condition):
            memref.Dealloc(buffer)
        owners.append((start, condition))
    return [is_owned(start).value for start in kept]


@register_pass("convert-bufferization-to-memref")
def convert_to_memref(root: Op) -> None:
    """Replace `clone` and `dealloc` by memref ops."""
    apply_patterns(root, [_clone, _dealloc], fold=False)


registry.dialect("bufferization").materialize = build_constant
Inliner.attach("bufferization")(Inliner)
