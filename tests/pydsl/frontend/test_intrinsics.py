"""`intrinsic`: functions that build ops."""

import numpy as np
import pytest

import pydsl
from dialects import arith, math, memref
from ir.types import IntegerType, i64
from pydsl import Const, intrinsic
from support.comparison import assert_same
from support.python_oracle import on, refusal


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
