"""Calls of C functions through cffi, against the same calls from Python."""

import ctypes.util
import sys

import numpy as np

from support.commands import require_module
from support.python_oracle import on, refusal

ffi = require_module("cffi").FFI()
ffi.cdef("""
    double ldexp(double, int); float cosf(float); double modf(double, double *);
    void *memchr(void *, int, size_t); void *memset(void *, int, size_t); size_t strlen(char *);
    int printf(char *, ...);
""")
lib = ffi.dlopen("ucrtbase" if sys.platform == "win32" else ctypes.util.find_library("m"))
is_null = ffi.callback("_Bool(void *)", lambda pointer: pointer == ffi.NULL)


@on((0.5, 3), (np.float32(0.1), np.int8(-2)), (2, 2**32), (1.0, 2.0), (1j, True))
def test_numbers_are_converted_as_cffi_does(x, n):
    return lib.ldexp(x, n), lib.cosf(x), lib.strlen(b"four"), is_null(ffi.NULL)


@on((np.arange(1.0, 5),), (np.arange(1.0, 9)[::2],))
def test_pointers(a):
    lib.modf(7.25, ffi.cast("double *", a.ctypes.data + 8))
    lib.modf(a[1] + 1.5, ffi.from_buffer("double[]", a))
    found = lib.memchr(ffi.from_buffer(a), 0x40, a.nbytes)
    if found:
        lib.memset(found, 0, 1)
    return a[0], a[1], is_null(found)


@on((np.zeros(2, np.int32),))
def test_a_pointer_of_the_wrong_type(a):
    return lib.modf(1.5, ffi.from_buffer("int[]", a))


def test_a_variadic_function_is_refused():
    assert "fixed number" in refusal(lambda: lib.printf(b"")).message
