"""Calls of C functions through ctypes, against the same calls from Python."""

import ctypes
import ctypes.util
import sys
from ctypes import POINTER, c_double, c_float, c_int, c_long, c_size_t, c_ubyte, c_void_p

import numpy as np
import pytest

import pydsl
from support.commands import run_script
from support.python_oracle import assert_same_as_python, on, refusal
from support.upstream import upstream_llvm_ir

LIBRARY = "ucrtbase" if sys.platform == "win32" else ctypes.util.find_library("m")
libm = ctypes.CDLL(LIBRARY)


def declared(name, gives, *takes):
    function = libm[name]
    function.restype, function.argtypes = gives, takes
    return function


cos, sin = (declared(name, c_double, c_double) for name in ("cos", "sin"))
cosf = declared("cosf", c_float, c_float)
ldexp = declared("ldexp", c_double, c_double, c_int)
frexp = declared("frexp", c_double, c_double, POINTER(c_int))
modf = declared("modf", c_double, c_double, POINTER(c_double))
memset = declared("memset", c_void_p, c_void_p, c_int, c_size_t)
memmove = declared("memmove", None, c_void_p, c_void_p, c_size_t)
memchr = declared("memchr", c_void_p, c_void_p, c_int, c_size_t)
strlen = declared("strlen", c_size_t, ctypes.c_char_p)
clear = declared("memset", None, np.ctypeslib.ndpointer(float, 1, flags="C"), c_int, c_size_t)
echo = ctypes.CFUNCTYPE(c_ubyte, c_ubyte)(lambda n: n)
NUMBERS = [(0.5, 3), (np.float32(0.1), np.int8(-2)), (2, 2**32 + 1), (1.0, 2.0), (1j, True)]


@on(*NUMBERS)
def test_numbers_are_converted_as_ctypes_does(x, n):
    return cos(x), cosf(x), ldexp(x, n), echo(n), libm.abs(-3), strlen(b"four")


@on((12.5,))
def test_numbers_by_reference(x):
    exponent, whole = c_int(), np.zeros(3)
    parts = frexp(x, ctypes.byref(exponent)), modf(x, whole[1:].ctypes.data_as(POINTER(c_double)))
    return parts, exponent.value, whole, cos(c_double(x))


def address(a):
    return a.ctypes.data


def move(target, source, count):
    memmove(target, source, 8 * count)


@on((np.arange(6.0),))
def test_a_call_reads_and_writes_the_arrays_whose_addresses_were_taken(a):
    scratch, seen = a * 2, np.empty(6)
    first, before = address(scratch), a[0]
    for i in range(6):
        scratch[0] = i + 0.5
        move(a.ctypes.data + 8 * i, first, 1)
        seen[i] = a[0] + a[i]
    doubled = a * 2
    memset(a.ctypes, 0, 16)
    return before, seen, doubled + a


@on((50_000,))
def test_an_array_lives_as_long_as_its_address(n):
    source = np.full(n, 1.5)
    start = source.ctypes.data
    other, target = np.full(n, 7.0), np.empty(n)
    memmove(target.ctypes.data, start, 8 * n)
    return target.sum() + other.sum()


@on((np.arange(9, dtype=np.uint8), 5), (np.arange(9, dtype=np.uint8), 50))
def test_a_null_result_is_none(a, byte):
    found = memchr(a.ctypes.data, byte, a.size)
    memset(found, 0, 0 if found is None else 2)
    return -1 if found is None else found - a.ctypes.data


def test_an_ndpointer_checks_its_array():
    def function(a):
        clear(a, 0, 8)

    kernel, a = pydsl.compile(function), np.ones(4)
    kernel(a)
    assert a.tolist() == [0, 1, 1, 1]
    for bad in (a[::2], np.ones(2, int)):
        with pytest.raises(ctypes.ArgumentError):
            kernel(bad)


def test_a_callback_may_write_to_an_argument():
    a = np.zeros(1)

    @ctypes.CFUNCTYPE(None)
    def bump():
        a[0] += 1

    @pydsl.compile
    def kernel(x):
        total = 0.0
        for _ in range(4):
            bump()
            total += x[0]
        return total

    assert kernel(a) == 10


def test_an_exception_from_the_python_api_propagates():
    no_memory = ctypes.PYFUNCTYPE(c_long)(("PyErr_NoMemory", ctypes.pythonapi))
    assert_same_as_python(lambda: no_memory(), (), ())


def test_rebinding_and_new_types_are_seen():
    class Model:
        def __init__(self, wave):
            self.wave = wave

    wave = own = declared("cos", c_double, c_double)
    kernel = pydsl.compile(lambda f, model: (wave(1), f(1), model.wave(1)))
    for wave, f in [(cos, sin), (sin, cos), (cosf, cos), (abs, abs), (own, own)]:
        assert kernel(f, Model(f)) == (wave(1), f(1), f(1))
    own.restype = None
    assert kernel(own, Model(cos)) == (None, None, cos(1))


def test_a_prange_stays_on_threads_and_the_tools_show_the_call():
    @pydsl.compile
    def kernel(x, out):
        for i in pydsl.prange(len(x)):
            out[i] = cos(x[i])

    x, out = np.arange(1000.0), np.empty(1000)
    kernel(x, out)
    assert out.tolist() == list(map(cos, x))
    text = kernel.specialize(x, out).explain()
    assert "runs on threads" in text
    assert "calls `cos` through a C function pointer" in text
    assert "@foreign.cos(i64" in upstream_llvm_ir(kernel.mlir(x, out))


def test_what_is_refused():
    checked = declared("cos", c_double, c_double)
    checked.errcheck = lambda *_: 0

    def dangling(n):
        start = 0
        if n:
            scratch = np.zeros(n)
            start = scratch.ctypes.data
        memset(start, 0, n)

    assert "`errcheck`" in refusal(lambda: checked(1.0)).message
    assert "kept past the branch" in refusal(dangling, 3).message


WARM = f"""
import ctypes, sys
import pydsl

cos = ctypes.CDLL({LIBRARY!r}).cos
cos.restype, cos.argtypes = ctypes.c_double, [ctypes.c_double]
print(pydsl.compile(lambda x: cos(x))(0.0), "pydsl.driver" in sys.modules)
"""


def test_another_process_finds_the_code_on_disk(tmp_path):
    assert run_script(tmp_path, WARM) == ["1.0", "True"]
    assert run_script(tmp_path) == ["1.0", "False"]
