"""The terms that the routine is written in: sizes with operators, loops, and matrices in memory."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dialects import arith, memref, scf, vector
from dialects.py.attributes import POLLED
from dialects.shaped.extents import MAX_EXTENT
from dialects.shaped.mixed import Index, as_value
from dialects.transforms.vectorize import indices
from ir import builder
from ir.attributes import UNIT
from ir.core import Region, Value
from ir.types import VectorType, i1


@dataclass(frozen=True)
class Size:
    """An index, whose operators build ops unless both sides are known."""

    index: Index

    @property
    def value(self) -> Value:
        return as_value(self.index)

    def _apply(self, function: Callable[[Index, Index], Index], other: Size | int) -> Size:
        return Size(function(self.index, _index(other)))

    def __add__(self, other: Size | int) -> Size:
        return self._apply(indices.add, other)

    def __sub__(self, other: Size | int) -> Size:
        return self._apply(indices.subtract, other)

    def __mul__(self, other: Size | int) -> Size:
        return self._apply(indices.multiply, other)

    def __floordiv__(self, other: Size | int) -> Size:
        return self._apply(indices.divide, other)

    def at_most(self, other: Size | int) -> Size:
        return self._apply(indices.minimum, other)

    def at_least(self, other: Size | int) -> Size:
        return self._apply(indices.maximum, other)

    def pieces(self, length: Size | int) -> Size:
        """How many pieces of that length it takes to cover this."""
        return (self + (Size(_index(length)) - 1)) // length

    def rounded_down(self, power_of_two: int) -> Size:
        return Size(indices.round_down(self.index, power_of_two))

    def rounded_up(self, power_of_two: int) -> Size:
        return (self + (power_of_two - 1)).rounded_down(power_of_two)

    def test(self, predicate: str, other: Size | int) -> Value:
        return arith.CmpI(predicate, self.value, as_value(_index(other))).result


def _index(size: Size | int) -> Index:
    return size.index if isinstance(size, Size) else size


def choose(condition: Value, if_true: Size | int, if_false: Size | int) -> Size:
    return Size(indices.choose(condition, _index(if_true), _index(if_false)))


def steps(
    start: Size | int, stop: Size, step: Size | int = 1, *, is_paid: bool = False
) -> Iterator[Size]:
    """`for i in steps(...)` builds an `scf.for`: the Python loop runs once, inside its body."""
    loop = scf.For(as_value(_index(start)), stop.value, as_value(_index(step)))
    if is_paid:
        loop.set_attribute(POLLED, UNIT)
    with loop.body as block:
        yield Size(block.arguments[0])
        scf.Yield(())


def accumulate(
    count: Size, totals: Sequence[Value], update: Callable[[Size, Sequence[Value]], Sequence[Value]]
) -> Sequence[Value]:
    """A loop from 0 to `count` that carries values, and whose work a poll has paid for."""
    loop = scf.For(as_value(0), count.value, as_value(1), totals)
    loop.set_attribute(POLLED, UNIT)
    with loop.body as block:
        scf.Yield(update(Size(block.arguments[0]), block.arguments[1:]))
    return loop.results


@contextlib.contextmanager
def when(condition: Value) -> Iterator[None]:
    """Build the body of an `scf.if`."""
    regions = Region(), Region()
    with builder.at_end(regions[0].add_block()):
        yield
        scf.Yield(())
    scf.If(condition, (), *regions)


class Matrix(NamedTuple):
    """Elements in a buffer of scalars. The offset and the strides count scalars too."""

    scalars: Value
    offset: Size
    row_stride: Size
    column_stride: Size

    @property
    def transposed(self) -> Matrix:
        return self._replace(row_stride=self.column_stride, column_stride=self.row_stride)

    def position(self, row: Size | int, column: Size | int = 0) -> Size:
        return self.offset + self.row_stride * row + self.column_stride * column

    def starting_at(self, row: Size | int, column: Size | int = 0) -> Matrix:
        return self._replace(offset=self.position(row, column))

    def line(self, row: Size) -> Value:
        """The scalars from the start of a row."""
        return onwards(self.scalars, self.position(row))


def onwards(buffer: Value, position: Size) -> Value:
    """A buffer's memory from some position. With negative strides, indices into it are too."""
    return memref.reinterpret(buffer, position.index, [as_value(MAX_EXTENT)], [1])


def load(scalars: Value, position: Size, lanes: int, mask: Value | None = None) -> Value:
    type = VectorType((lanes,), memref.type_of(scalars).element)
    if mask is None:
        return vector.Load(scalars, [position.value], type).result
    return vector.MaskedLoad(scalars, [position.value], mask, arith.constant(0, type)).result


def store(value: Value, scalars: Value, position: Size, mask: Value | None = None) -> None:
    if mask is None:
        vector.Store(value, scalars, [position.value])
    else:
        vector.MaskedStore(scalars, [position.value], mask, value)


def first_lanes(count: Size, lanes: int) -> Value:
    return vector.CreateMask([count.value], VectorType((lanes,), i1)).result
