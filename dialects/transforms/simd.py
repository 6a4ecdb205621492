"""Builders of vector code that the vectoriser and the GEMM generator share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialects import arith, llvm, math, memref, vector
from dialects.arith.expr import Expr
from dialects.hints import LOOP_HINTS
from dialects.py.attributes import GENERATED, POLLED
from dialects.scf.builders import flatten
from ir.attributes import UNIT
from ir.builtin import UnrealizedCast
from ir.core import Value
from ir.types import ComplexType, IntegerType, MemRefType, VectorType, i1, i8, i64, index

CACHE_LINE = 64
MAX_SQUARE = 8
"""The side of the largest square that is transposed in registers."""

NO_POLL = {POLLED: UNIT}
"""The attributes of a loop whose cost an earlier safepoint poll has counted."""
_HINTS = llvm.loop_hints(vectorize=False, unroll=False)
AS_WRITTEN = {LOOP_HINTS: _HINTS, **NO_POLL, GENERATED: UNIT}
"""The same, for a loop that LLVM is neither to vectorise nor to unroll."""


def view(base: Value, offset: Expr, sizes: Sequence[Expr], strides: Sequence[Expr]) -> Value:
    """A view of the memory behind `base`, whose type holds all the numbers that are known."""
    folded = ([item.folded for item in items] for items in (sizes, strides))
    return memref.reinterpret(base, offset.folded, *folded)


def scalars_behind(base: Value) -> Value:
    """A vector of `i1` would be packed as bits, and there are no vectors of complex numbers."""
    type = memref.type_of(base)
    if type.element is not i1 and not isinstance(type.element, ComplexType):
        return base
    scalar = type.element.element if isinstance(type.element, ComplexType) else i8
    return UnrealizedCast([base], [MemRefType((), scalar, None, type.memory_space)]).result


def first_lanes(count: Expr, lanes: int) -> Value:
    """A mask that selects the first `count` lanes."""
    return vector.CreateMask([count.value], VectorType((lanes,), i1)).result


def load(buffer: Value, indices: Sequence[Expr], lanes: int, mask: Value | None = None) -> Value:
    """Load consecutive elements. Lanes that are masked off are zero, and touch no memory."""
    type = VectorType((lanes,), memref.type_of(buffer).element)
    if mask is None:
        return vector.Load(buffer, flatten(indices), type).result
    return vector.MaskedLoad(buffer, flatten(indices), mask, arith.constant(0, type)).result


def store(value: Value, buffer: Value, indices: Sequence[Expr], mask: Value | None = None) -> None:
    if mask is None:
        vector.Store(value, buffer, flatten(indices))
    else:
        vector.MaskedStore(buffer, flatten(indices), mask, value)


def to_bits(mask: Value) -> Expr:
    """An unsigned 64-bit integer with a bit for each lane of a mask, the first lane lowest."""
    (lanes,) = vector.type_of(mask).shape
    assert lanes is not None
    packed = vector.Bitcast(mask, VectorType((1,), IntegerType(lanes))).result
    bits = Expr(vector.extract(packed, 0), unsigned=True)
    return Expr(bits if lanes == 64 else bits.cast(arith.ExtUI, i64), unsigned=True)


def lowest_bit(bits: Expr) -> Expr:
    """The index of the lowest bit that is set, or else the number of bits."""
    return Expr(bits.apply(math.CountTrailingZeros).cast(arith.IndexCast, index))


def prefetch(buffer: Value, indices: Sequence[Expr]) -> None:
    memref.Prefetch(buffer, flatten(indices), is_write=False, locality=3, is_data=True)


def transpose(rows: Iterable[Value], parts: int = 1, coarse_first: bool = False) -> list[Value]:
    """Transpose a square in registers. Each of its elements takes `parts` lanes.

    One round swaps the off-diagonal corners of every 2 by 2 block, one those of every 4 by 4
    block, and so on. The rounds may come in either order.
    """
    rows = list(rows)
    side = len(rows)
    for half in sorted((1 << n for n in range(side.bit_length() - 1)), reverse=coarse_first):
        upper = [side + n - half if n & half else n for n in range(side)]
        masks = [
            [(n + shift) * parts + part for n in upper for part in range(parts)]
            for shift in (0, half)
        ]
        for top in (n for n in range(side) if not n & half):
            pair = rows[top], rows[top + half]
            rows[top], rows[top + half] = (vector.Shuffle(*pair, mask).result for mask in masks)
    return rows
