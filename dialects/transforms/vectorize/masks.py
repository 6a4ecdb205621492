"""Loops that visit the true elements of a mask, as loops over the set bits of words.

Their time then follows the number of true elements, and no branch depends on any one of them.
"""

from __future__ import annotations

from typing import Any

from dialects import arith, math, memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.arith.expr import Expr
from dialects.py.attributes import MASKED
from dialects.transforms import simd
from dialects.transforms.vectorize.ranges import IndexRange, Values
from ir import builder
from ir.builtin import Module
from ir.core import Value, clone_ops
from ir.remarks import remark
from ir.types import i64, index

WORD = 64
UNROLL = 4
"""Of the loop over a word whose bits are all set."""


def scan_masks(module: Module, aliases: Aliases) -> None:
    for nest in [loop for loop in module.find(scf.For) if MASKED in loop.attributes]:
        for loop in nest.find(scf.For):
            if (guarded := _guarded_body(loop, aliases)) is not None:
                remark(loop.location, "vector", f"its mask is read {WORD} elements at a time")
                with builder.before(loop):
                    loop.replace(_scan(loop, *guarded))


def _guarded_body(loop: scf.For, aliases: Aliases) -> tuple[memref.Load, scf.If] | None:
    """Match `for i in range(n): if mask[..., i]: ...`, which does not write to the mask."""
    match [op for op in loop.body.entry if not isinstance(op, arith.Constant)]:
        case [memref.Load() as test, scf.If() as branch, end] if branch.condition is test.result:
            skipping = [op.operands for block in branch.regions[1].blocks for op in block]
        case _:
            return None
    is_whole = arith.constant_int(loop.lower) == 0 and arith.constant_int(loop.step) == 1
    is_along = [*test.indices[-1:]] == [loop.variable] and memref.type_of(test.memref).is_strided
    if not is_whole or not is_along or any(map(loop.contains, test.indices[:-1])):
        return None
    carried = tuple(loop.body.entry.arguments[1:])
    if skipping != [carried] or end.operands != tuple(branch.results):
        return None
    written = (buffer for op in branch.walk() for buffer in aliases.written_operands(op))
    return None if any(aliases.may_conflict(test.memref, x) for x in written) else (test, branch)


def _scan(loop: scf.For, test: memref.Load, branch: scf.If) -> Values:
    constants = [op for op in loop.body.entry if isinstance(op, arith.Constant)]
    *taken, end = branch.regions[0].entry

    def visit(place: Expr, carried: Values) -> Values:
        given = [place.value, *carried]
        mapping: dict[Any, Any] = dict(zip(loop.body.entry.arguments, given, strict=True))
        mapping[test.result] = Expr(True).value
        clone_ops([*constants, *taken], mapping)
        return [mapping.get(value, value) for value in end.operands]

    def visit_several(first: Expr, carried: Values) -> Values:
        for n in range(UNROLL):
            carried = visit(first + n, carried)
        return carried

    def word(start: Value, *carried: Value) -> Values:
        def visit_lowest(_: Expr, carried: Values) -> Values:
            bits = Expr(carried[0])
            return [(bits & (bits - 1)).value, *visit(start + simd.lowest_bit(bits), carried[1:])]

        bits = _bits_from(test, Expr(start), Expr(loop.upper))
        count = Expr(bits.apply(math.CtPop).cast(arith.IndexCast, index))
        return scf.if_else(
            count == WORD,
            lambda: IndexRange(Expr(start), Expr(start) + WORD).fold(
                UNROLL, carried, visit_several
            ),
            lambda: IndexRange(Expr(0), count).fold(1, [bits.value, *carried], visit_lowest)[1:],
        )

    return scf.for_loop(0, loop.upper, WORD, loop.inits, word)


def _bits_from(test: memref.Load, start: Expr, stop: Expr) -> Expr:
    """A bit for each of the next elements of a mask's row. Those beyond its end are 0."""
    base, offset, _, strides = memref.metadata(test.memref)
    skipped = (Expr(i) * stride for i, stride in zip(test.indices[:-1], strides, strict=False))
    first = Expr.sum([offset, *skipped])

    def by_vector() -> list[Expr]:
        # The last vector of a row is moved back to fit.
        row, fitted = simd.view(simd.scalars_behind(base), first, [stop], [Expr(1)]), stop - WORD
        place = start.min(fitted)
        bits = simd.to_bits((Expr(simd.load(row, [place], WORD)) != 0).value)
        return [bits >> (start - place).cast(arith.IndexCast, i64)]

    def add_bit(place: Expr, carried: Values) -> Values:
        bit = Expr(memref.Load(test.memref, [*test.indices[:-1], place.value]))
        shift = (place - start).cast(arith.IndexCast, i64)
        return [(bit.cast(arith.ExtUI, i64) << shift | carried[0]).value]

    def by_scalars() -> Values:
        return IndexRange(start, stop).part(start, WORD).fold(1, [Expr(0, i64).value], add_bit)

    return scf.if_else((Expr(strides[-1]) == 1) & (stop >= WORD), by_vector, by_scalars)[0]
