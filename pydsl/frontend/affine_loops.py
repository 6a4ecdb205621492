"""Turns the loops of `affine_range`, and the accesses in them, into ops of the affine dialect."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import affine, arith, func, memref, scf
from dialects.py.attributes import AFFINE
from ir import builder
from ir.affine import AffineConstant, AffineDim, AffineExpr, AffineMap, AffineSymbol
from ir.analysis.effects import is_speculatable
from ir.core import Block, Op, Value
from ir.support.deep import deep
from ir.types import i64, index
from pydsl.errors import CompileError


class _NotAffineError(Exception):
    pass


class _Inputs:
    """Collects the dimensions and symbols of some index expressions."""

    def __init__(self) -> None:
        self.dimensions: list[Value] = []
        self.symbols: list[Value] = []

    def map(self, values: Sequence[Value]) -> tuple[AffineMap, list[Value]]:
        results = [self._expression(value) for value in values]
        inputs = [*self.dimensions, *map(_as_index, self.symbols)]
        return AffineMap(len(self.dimensions), len(self.symbols), results), inputs

    @deep
    def _expression(self, value: Value) -> AffineExpr:
        owner = value.owner
        if isinstance(known := arith.constant_value(value), int):
            return AffineConstant(known)
        if isinstance(owner, arith.IndexCast) and owner.operands[0].type in (i64, index):
            return self._expression(owner.operands[0])
        if isinstance(owner, Block) and isinstance(owner.parent_op, affine.For) and not value.index:
            return AffineDim(_place(self.dimensions, value))
        is_scaled = isinstance(owner, arith.MulI) and any(v.constant for v in owner.operands)
        if isinstance(owner, Op) and (is_scaled or isinstance(owner, arith.AddI | arith.SubI)):
            left, right = map(self._expression, owner.operands)
            if is_scaled:
                return left * right
            return left + right if isinstance(owner, arith.AddI) else left - right
        if _hoist(value):
            return AffineSymbol(_place(self.symbols, value))
        raise _NotAffineError


def _place(values: list[Value], value: Value) -> int:
    if value not in values:
        values.append(value)
    return values.index(value)


@deep
def _hoist(value: Value) -> bool:
    """Make a value one of the function's own block, as a symbol must be, if it can be."""
    block, op = value.block, value.owner
    if block is not None and isinstance(block.parent_op, func.Func):
        return True
    if not isinstance(op, Op) or op.regions or not is_speculatable(op):
        return False
    if not all(map(_hoist, op.operands)):
        return False
    op.move_before(next(a for a in op.ancestors() if isinstance(a.parent_op, func.Func)))
    return True


def _as_index(symbol: Value) -> Value:
    if symbol.type is index:
        return symbol
    owner = symbol.owner
    with builder.at_start(owner) if isinstance(owner, Block) else builder.after(owner):
        return arith.IndexCast(symbol, index).result


def raise_to_affine(module: Op) -> None:
    for op in list(module.walk()):
        if AFFINE in op.attributes:
            assert isinstance(op, scf.For)
            _raise_loop(op)
        elif isinstance(op, memref.Load | memref.Store) and op.enclosing(affine.For):
            _raise_access(op)


def _raise_loop(loop: scf.For) -> None:
    try:
        lower, upper = _Inputs().map([loop.lower]), _Inputs().map([loop.upper])
    except _NotAffineError:
        raise CompileError(
            "the bounds of this `affine_range` are not affine",
            loop.location,
            help="use sums of outer affine variables and of values fixed before all loops",
        ) from None
    end = loop.body.entry.last
    assert end is not None
    with builder.before(end):
        affine.Yield(end.operands)
    end.erase()
    with builder.before(loop):
        loop.replace(affine.For(*lower, *upper, 1, loop.inits, body=loop.body.take()).results)


def _raise_access(op: memref.Load | memref.Store) -> None:
    """An access at other indices stays as it is, which an affine loop allows."""
    try:
        subscripts = _Inputs().map(op.indices)
    except _NotAffineError:
        return
    with builder.before(op):
        if isinstance(op, memref.Load):
            raised: Op = affine.Load(op.memref, *subscripts)
        else:
            raised = affine.Store(op.value, op.memref, *subscripts)
    op.replace(raised.results)
