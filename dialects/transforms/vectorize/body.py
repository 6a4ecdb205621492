"""A working copy of a structured op's body, in which complex numbers are pairs of floats."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from dialects import arith, linalg
from dialects.transforms.vectorize.lanes import inputs_of
from ir import builder
from ir.analysis.effects import is_dead
from ir.core import Block, Op, Value
from ir.types import ComplexType, MemRefType, Type, index


def part_types(type: Type) -> list[Type]:
    return [type.element] * 2 if isinstance(type, ComplexType) else [type]


class ScalarBody:
    """The body's ops, in a block outside the module. `discard` it when done.

    The *parts* of an element are the element itself, or its real and imaginary parts.
    """

    def __init__(self, op: linalg.Structured) -> None:
        self.block = Block()
        self.arguments: dict[int, list[Value]] = {}
        """The parts of each memref's element, by the position of the operand."""
        self.counters: dict[int, Value] = {}
        """What stands for `linalg.index`, by the number of the loop."""
        self.yielded: dict[int, Sequence[Value]] = {}
        """The parts of each output's new element, by the position of the operand."""
        with builder.at_end(self.block, op.location):
            self._copy(op)
        for inner in reversed(list(self.block)):
            if not any(map(self.is_needed, inner.results)) and is_dead(inner):
                inner.erase()
        if isinstance(op, linalg.Dot | linalg.Matvec | linalg.Vecmat):
            for inner in self.block:
                if isinstance(inner, arith.AddF | arith.MulF):
                    inner.fastmath |= {"contract"}

    def is_needed(self, value: Value) -> bool:
        return value.is_used or any(value in parts for parts in self.yielded.values())

    def reads(self, position: int) -> bool:
        return any(map(self.is_needed, self.arguments[position]))

    def forward_slice(self, sources: Iterable[Value]) -> tuple[set[Value], list[Op]]:
        """The forward slice: the sources and all values that depend on them, and their users."""
        values, ops = set(sources), []
        for op in self.block:
            if not values.isdisjoint(inputs_of(op)):
                values.update(op.results)
                ops.append(op)
        return values, ops

    def backward_slice(self, value: Value) -> set[Op]:
        """The ops that a value depends on."""
        needed, ops = {value}, set()
        for op in reversed(list(self.block)):
            if not needed.isdisjoint(op.results):
                needed.update(inputs_of(op))
                ops.add(op)
        return ops

    def replace(self, op: Op, value: Value) -> None:
        old = op.result
        op.replace([value])
        for position, parts in self.yielded.items():
            self.yielded[position] = [value if part is old else part for part in parts]

    def discard(self) -> None:
        for op in list(self.block):
            op.discard()

    def _copy(self, op: linalg.Structured) -> None:
        mapping: dict[Any, Any] = {}
        for argument, operand in zip(op.body.arguments, op.operands, strict=True):
            if isinstance(operand.type, MemRefType):
                parts: list[Value] = [self.block.add_argument(t) for t in part_types(argument.type)]
                self.arguments[argument.index] = parts
                mapping[argument] = _joined(parts)
            else:
                mapping[argument] = operand
        for inner in op.body:
            if isinstance(inner, linalg.Index):
                if inner.dim not in self.counters:
                    self.counters[inner.dim] = self.block.add_argument(index)
                mapping[inner.result] = self.counters[inner.dim]
            elif inner is not op.body.last:
                copy = builder.insert(inner.clone(mapping))
                if (real := expand_complex(copy)) is not None:
                    mapping[inner.result] = real
        for position, value in enumerate(op.yielded, len(op.inputs)):
            self.yielded[position] = parts_of(mapping.get(value, value))


def _joined(parts: Sequence[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    from dialects import complex

    return complex.Create(*parts).result


def parts_of(value: Value) -> Sequence[Value]:
    if not isinstance(value.type, ComplexType):
        return [value]
    from dialects import complex

    if isinstance(value.owner, complex.Create):
        return value.owner.operands
    return [complex.Re(value).result, complex.Im(value).result]


class _NeedsLibraryError(Exception):
    pass


def _refuse_call(*_: object) -> NoReturn:
    raise _NeedsLibraryError


def expand_complex(op: Op) -> Value | None:
    """Build the result of an op on complex numbers from their parts, if that takes no call."""
    if isinstance(op, arith.Select) and isinstance(op.result.type, ComplexType):
        pairs = zip(parts_of(op.true_value), parts_of(op.false_value), strict=True)
        return _joined([arith.Select(op.condition, *pair).result for pair in pairs])
    if op.dialect != "complex":
        return None
    from dialects import complex
    from dialects.lowering import complex_formulas

    if isinstance(op, complex.Re | complex.Im):
        return parts_of(op.operands[0])[isinstance(op, complex.Im)]
    if not isinstance(op, complex_formulas.EXPANDED):
        return None
    try:
        return complex_formulas.expand(op, _refuse_call)
    except _NeedsLibraryError:
        return None
