"""`intrinsic`: functions that build ops."""

import numpy as np
import pytest

import pydsl
from dialects import arith, func, math, memref
from ir.elements import DenseElementsAttr
from ir.types import FunctionType, IntegerType, MemRefType, TensorType, i64
from pydsl import Const, intrinsic
from support.comparison import assert_same
from support.python_oracle import on, refusal
from support.upstream import mlir_opt


@intrinsic(plain=lambda x: type(x)(bin(x).count("1")))
def popcount(x):
    return math.CtPop(x)


@on((255,), (np.uint8(200),), (np.int32(7),))
def test_an_intrinsic_keeps_the_type_of_its_argument(x):
    return popcount(x), popcount(6)


@intrinsic
def widen(x, bits: Const[int]):
    return arith.ExtSI(x, IntegerType(bits))


@intrinsic
def multiply(a, b):
    return arith.MulI(a, b)


@intrinsic
def halves(wide) -> tuple:
    high = arith.ShRUI(wide, arith.constant(64, wide.type)).result
    return arith.TruncI(high, i64), arith.TruncI(wide, i64)


def test_values_of_other_types_pass_through_loops():
    @pydsl.compile
    def power(base, n):
        total = widen(1, 128)
        for _ in range(n):
            total = multiply(total, widen(base, 128))
        return halves(total)

    assert power(3, 41) == (1, 3**41 - 2**64 - 2**64 * (3**41 >> 63 & 1))
    assert "cannot return" in refusal(lambda n: widen(n, 128), 1).message
    with pytest.raises(TypeError, match="only in a kernel"):
        widen(1, 128)


def test_an_intrinsic_can_give_a_view():
    transposed = intrinsic(lambda a: memref.transpose(a, (1, 0)))
    a = np.arange(6, dtype="u2").reshape(2, 3)
    view = pydsl.compile(lambda a: transposed(a))(a)
    assert_same(view, a.T)
    assert np.shares_memory(view, a)


def test_a_wrong_op_is_reported_at_the_call():
    error = refusal(lambda x: popcount(x), 1.5)
    assert "popcount" in error.message
    assert "math.ctpop" in error.message


@intrinsic
def next_ticket(step):
    cell = MemRefType((), i64)
    memref.Global("tickets", cell, DenseElementsAttr.splat(TensorType((), i64), 100))

    @func.define(i64)
    def advance(by):
        counter = memref.GetGlobal("tickets", cell).result
        new = arith.AddI(memref.Load(counter, []).result, by).result
        memref.Store(new, counter, [])
        return new

    return advance(step)


@intrinsic
def from_c(name: Const[str], x):
    return func.Func.declare(name, FunctionType([x.type], [x.type]))(x)


def test_an_intrinsic_declares_functions_and_globals_once():
    def helper(n):
        return next_ticket(from_c("labs", -n))

    @pydsl.compile
    def draw(n):
        total = 0  # which turns into a float, so that the loop is compiled twice
        for _ in range(n):
            total += next_ticket(1) / 2
        return total, helper(n)

    assert [draw(2), draw(0), draw(1)] == [(101.5, 104), (0, 104), (52.5, 106)]
    assert mlir_opt(draw.mlir(1)).count("memref.global") == 1


def test_symbols_of_one_name_must_be_the_same():
    def labs(n):
        return from_c("labs", n)

    assert "earlier @labs" in refusal(lambda n: from_c("labs", n) + from_c("labs", 0.5), 1).message
    assert "also a compiled function" in refusal(labs, 1).message
