"""Rules for the vector ops that make vectors and move lanes. Lanes are numbered row by row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects import llvm, vector
from dialects.lowering.to_llvm.arithmetic import resize
from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.values import Index, convert_type
from dialects.vector.common import positions, shape_of
from ir.core import Value
from ir.elements import DenseElementsAttr
from ir.types import Type, VectorType, element_type, i1, i32, i64

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering

POISON = -1


def lane_count(value: Value) -> int:
    return math.prod(shape_of(value))


def _steps(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _numbers(shape: Sequence[int], steps: Sequence[int], start: int = 0) -> list[int]:
    """The lane of a source that each position of `shape` reads, given a step for each axis."""
    lanes = [start]
    for size, step in zip(shape, steps, strict=True):
        lanes = [lane + i * step for lane in lanes for i in range(size)]
    return lanes


def constant_vector(to: Lowering, numbers: Sequence[int], element: Type) -> Value:
    type = VectorType((len(numbers),), element)
    return to.literal(DenseElementsAttr.of(type, numbers), type)


def _replace_lanes(to: Lowering, whole: Value, lanes: Sequence[int], part: Value) -> Value:
    """`whole` with the lanes of `part` at the places that `lanes` lists."""
    count = lane_count(whole)
    mask = list(range(count))
    for source, lane in enumerate(lanes):
        mask[lane] = count + source
    return llvm.ShuffleVector(whole, _widened(to, part, count), mask).result


def _widened(to: Lowering, value: Value, count: int) -> Value:
    return to.shuffle(value, [i if i < lane_count(value) else POISON for i in range(count)])


def concatenate(to: Lowering, pieces: Sequence[Value]) -> Value:
    """Vectors of one length, end to end."""
    if len(pieces) == 1:
        return pieces[0]
    middle = (len(pieces) + 1) // 2
    first, second = concatenate(to, pieces[:middle]), concatenate(to, pieces[middle:])
    lanes = range(lane_count(first) + lane_count(second))
    return llvm.ShuffleVector(first, _widened(to, second, lane_count(first)), list(lanes)).result


@rule
def broadcast(op: vector.Broadcast, to: Lowering) -> Value:
    convert_type(op.type)
    source, shape = to.value(op.source), shape_of(op.source)
    if not isinstance(source.type, VectorType):
        return to.splat(source, lane_count(op.result))
    steps = [step if size > 1 else 0 for size, step in zip(shape, _steps(shape), strict=True)]
    return to.shuffle(source, _numbers(op.type.shape, [0] * (op.type.rank - len(shape)) + steps))


def _first_lane(to: Lowering, whole: Value, position: Sequence[Index]) -> Index | None:
    """None if the position is poison, as one that is out of bounds is."""
    lane: Index = 0
    shape = shape_of(whole)
    for index, size, step in zip(to.indices(position), shape, _steps(shape), strict=False):
        if isinstance(index, int) and not 0 <= index < size:
            return None
        lane = to.add(lane, to.multiply(index, step))
    return lane


@rule
def extract(op: vector.Extract, to: Lowering) -> Value:
    source, first = to.value(op.source), _first_lane(to, op.source, op.position)
    if first is None:
        return to.zero(convert_type(op.out.type))
    if not isinstance(op.out.type, VectorType):
        return to.lane(source, first)
    if isinstance(first, int):
        return to.shuffle(source, range(first, first + lane_count(op.out)))
    return to.vector_of([to.lane(source, to.add(first, i)) for i in range(lane_count(op.out))])


@rule
def insert(op: vector.Insert, to: Lowering) -> Value:
    part, whole = to.value(op.value), to.value(op.dest)
    first, count = _first_lane(to, op.dest, op.position), lane_count(op.value)
    if first is None:
        return whole
    is_vector = isinstance(part.type, VectorType)
    if is_vector and isinstance(first, int):
        return _replace_lanes(to, whole, range(first, first + count), part)
    for i in range(count):
        value = to.lane(part, i) if is_vector else part
        whole = llvm.InsertElement(whole, value, to.index(to.add(first, i))).result
    return whole


@rule
def from_elements(op: vector.FromElements, to: Lowering) -> Value:
    return to.vector_of(to.values(op.elements))


@rule
def to_elements(op: vector.ToElements, to: Lowering) -> Sequence[Value]:
    return [to.lane(to.value(op.source), i) for i in range(len(op.results))]


def _slice_lanes(whole: Value, offsets: Sequence[int], shape: Sequence[int]) -> list[int]:
    steps = _steps(shape_of(whole))
    start = sum(offset * step for offset, step in zip(offsets, steps, strict=False))
    return _numbers(shape, steps[len(steps) - len(shape) :], start)


@rule
def extract_slice(op: vector.ExtractStridedSlice, to: Lowering) -> Value:
    return to.shuffle(to.value(op.source), _slice_lanes(op.source, op.offsets, shape_of(op.out)))


@rule
def insert_slice(op: vector.InsertStridedSlice, to: Lowering) -> Value:
    lanes = _slice_lanes(op.dest, op.offsets, shape_of(op.value))
    return _replace_lanes(to, to.value(op.dest), lanes, to.value(op.value))


@rule
def shuffle(op: vector.Shuffle, to: Lowering) -> Value:
    counts = [lane_count(value) for value in op.operands]
    width, row = max(counts), math.prod(shape_of(op.v1)[1:])
    first, second = (_widened(to, value, width) for value in to.values(op.operands))
    lanes = [POISON if pick < 0 else pick * row + i for pick in op.mask for i in range(row)]
    mask = [lane if lane < counts[0] else lane - counts[0] + width for lane in lanes]
    return llvm.ShuffleVector(first, second, mask).result


@rule
def interleave(op: vector.Interleave, to: Lowering) -> Value:
    count = lane_count(op.lhs)
    return llvm.ShuffleVector(
        to.value(op.lhs), to.value(op.rhs), _numbers([count, 2], [1, count])
    ).result


@rule
def deinterleave(op: vector.Deinterleave, to: Lowering) -> Sequence[Value]:
    source = to.value(op.source)
    return [to.shuffle(source, range(start, lane_count(source), 2)) for start in (0, 1)]


@rule
def transpose(op: vector.Transpose, to: Lowering) -> Value:
    steps = _steps(shape_of(op.source))
    lanes = _numbers(shape_of(op.out), [steps[axis] for axis in op.permutation])
    return to.shuffle(to.value(op.source), lanes)


@rule
def shape_cast(op: vector.ShapeCast, to: Lowering) -> Value:
    return to.value(op.source)


@rule
def bitcast(op: vector.Bitcast, to: Lowering) -> Value:
    return llvm.Bitcast(to.value(op.source), convert_type(op.type)).result


@rule
def step(op: vector.Step, to: Lowering) -> Value:
    convert_type(op.type)
    return constant_vector(to, range(lane_count(op.result)), i64)


@rule
def constant_mask(op: vector.ConstantMask, to: Lowering) -> Value:
    convert_type(op.type)
    places = positions(op.type.shape or (1,))
    inside = [all(i < size for i, size in zip(place, op.sizes, strict=True)) for place in places]
    return constant_vector(to, inside, i1)


@rule
def create_mask(op: vector.CreateMask, to: Lowering) -> Value:
    convert_type(op.type)
    shape = op.type.shape or (1,)
    places = list(positions(shape))
    mask = None
    for axis, size in enumerate(to.values(op.sizes)):
        # Clamped, so that the comparison can be of narrow lanes.
        size = llvm.intrinsic("smax", [size, to.index(0)], i64).result
        size = llvm.intrinsic("smin", [size, to.index(shape[axis])], i64).result
        along = constant_vector(to, [place[axis] for place in places], i32)
        inside = llvm.ICmp("slt", along, to.splat(resize(size, i32), len(places))).result
        mask = inside if mask is None else llvm.And(mask, inside).result
    assert mask is not None
    return mask


_PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}


@rule
def print_value(op: vector.Print, to: Lowering) -> None:
    if op.text is not None:
        to.print_text(op, op.text)
        return
    if op.source is not None:
        _print_nested(op, op.source, to)
    if ending := _PUNCTUATION[op.punctuation]:
        to.print_text(op, ending)


def _print_nested(op: vector.Print, source: Value, to: Lowering) -> None:
    value, element = to.value(source), element_type(source.type)
    if not isinstance(source.type, VectorType):
        to.print_number(op, value, element)
        return
    shape = shape_of(source) or (1,)
    steps = _steps(shape)

    def print_from(axis: int, first: Index) -> None:
        def print_item(i: Value) -> None:
            with to.when(llvm.ICmp("ne", i, to.index(0)).result):
                to.print_text(op, _PUNCTUATION["comma"])
            print_from(axis + 1, to.add(first, to.multiply(i, steps[axis])))

        if axis == len(shape):
            to.print_number(op, to.lane(value, first), element)
            return
        to.print_text(op, _PUNCTUATION["open"])
        to.loop(shape[axis], print_item)
        to.print_text(op, _PUNCTUATION["close"])

    print_from(0, 0)
