"""`Specialization.ctypes`: a kernel that C calls."""

import ctypes
import gc
import math
import sys

import numpy as np
import pytest
from scipy import LowLevelCallable, integrate, ndimage

import pydsl
from pydsl import Array, f64, i32
from support.commands import require_module

N = "n"
WEIGHTS = np.array([2.0, 0.0, 3.0])[::2]


@pydsl.compile
def curve(x: float):
    return WEIGHTS[0] * math.log(x) + np.full(3, WEIGHTS[1]).sum()


def test_scipy_integrates_it():
    @pydsl.compile
    def scaled(n: i32, xs: Array[f64, N], data=None):
        return xs.prod()

    callback = LowLevelCallable(scaled.specialize().ctypes)
    del scaled
    gc.collect()
    assert integrate.quad(callback, 0, 1, args=(4, 3))[0] == pytest.approx(6)
    assert integrate.quad(callback, 0, 1)[0] == pytest.approx(0.5)
    pointer = LowLevelCallable(curve.specialize().ctypes)
    assert integrate.quad(pointer, 1, 2) == integrate.quad(curve.py_func, 1, 2)


def test_it_writes_through_a_pointer():
    @pydsl.compile
    def spread(values: Array[f64, N], n: int, out: Array[f64, 1], data=None):
        out[0] = values.max() - values.min()
        return i32(1)

    image = np.random.default_rng(0).random((5, 6))
    got = ndimage.generic_filter(image, LowLevelCallable(spread.specialize().ctypes), 3)
    np.testing.assert_array_equal(got, ndimage.generic_filter(image, np.ptp, 3))


def test_numba_calls_it():
    pointer = curve.specialize().ctypes
    assert require_module("numba").njit(lambda x: pointer(x) + 1)(2.0) == curve(2.0) + 1


def test_a_long_call_needs_no_gil_and_may_call_python():
    seen = []
    note = pydsl.interpreted(lambda a: seen.append(a.fill(5)), returns=None)

    @pydsl.compile
    def count(n: int, flag: bool, cell: Array[f64, 1]):
        total = 0
        for i in pydsl.prange(n):
            total += i % 3
        note(cell)
        return flag and total == n

    cell = ctypes.c_double()
    assert count.specialize().ctypes(3_000_000, True, cell) is True
    assert (seen, cell.value) == ([None], 5)


def test_an_exception_is_unraisable_and_gives_nan(monkeypatch):
    caught = []
    monkeypatch.setattr(sys, "unraisablehook", lambda it: caught.append((it.exc_type, it.object)))
    assert math.isnan(curve.specialize().ctypes(-1.0))
    assert caught == [(ValueError, curve)]


def test_what_c_cannot_pass():
    for function, example, problem in [
        (lambda a: 0, np.ones(2), "each of its extents"),
        (lambda z: 0, 1j, "cannot pass `z`"),
        (lambda x: (x, x), 1, "a C function gives a real number"),
    ]:
        with pytest.raises(TypeError, match=problem):
            _ = pydsl.compile(function).specialize(example).ctypes
