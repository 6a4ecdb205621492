"""Checks that CPython and NumPy lay out their objects as the run-time library reads them."""

from __future__ import annotations

import ctypes
import struct
import sys
from collections.abc import Iterator

import numpy as np

from pydsl.runtime import cpython, foreign
from pydsl.runtime.library import system
from pydsl.runtime.steps import C_CONTIGUOUS, F_CONTIGUOUS, OWNS_DATA, WRITABLE
from pydsl.runtime.words import WORD, Words

_NUMPY_ABI = 0x02000000


def check() -> None:
    """Raise `RuntimeError` unless each field holds, in a sample object, what Python says it does.

    It stops at the first that does not, so a pointer is followed only if its neighbours are right.
    """
    for name, is_right in _facts():
        if not is_right:
            raise RuntimeError(
                f"pydsl cannot run on {sys.implementation.name} {sys.version.split()[0]} with "
                f"NumPy {np.__version__}, since it does not know their layout of {name}. Use a "
                "newer pydsl or older releases of those, or set PYDSL_DISABLE=1 to run kernels "
                "as plain Python."
            )


def _facts() -> Iterator[tuple[str, bool]]:
    is_usual = struct.calcsize("P") == WORD and sys.byteorder == "little"
    yield "memory", is_usual and sys.implementation.name == "cpython"
    yield from _python_facts()
    yield from _numpy_facts()


def _python_facts() -> Iterator[tuple[str, bool]]:
    number = 1.5
    yield "an object", system.PyObject(id(number)).type == id(float)
    yield "a type", system.PyType(id(float)).instance_size == float.__basicsize__
    yield "a float", _content(number, 8) == struct.pack("d", number)
    yield "a complex number", _content(1 + 2j, 16) == struct.pack("dd", 1, 2)
    pair = (None, number)
    yield "a tuple", system.PyTuple(id(pair)).length == 2
    yield "a tuple's items", Words(id(pair) + system.TUPLE_ITEMS)[1] == id(number)
    items = [None, number]
    as_list = system.PyList(id(items))
    yield "a list", as_list.length == 2 and list.__basicsize__ == system.PyList.SIZE + WORD
    yield "a list's items", Words(as_list.items)[1] == id(number)
    view = memoryview(exporter := b"bytes")
    yield "a memoryview", system.PyMemoryView(id(view)).exporter == id(exporter)
    if cpython.DICTS_HAVE_VERSIONS:
        mapping = {"key": 1}
        before = system.PyDict(id(mapping)).version
        mapping["key"] = 2
        yield "a dict", system.PyDict(id(mapping)).version > before


def _numpy_facts() -> Iterator[tuple[str, bool]]:
    yield "the C API", ctypes.CFUNCTYPE(ctypes.c_uint)(foreign.numpy_api()[0])() == _NUMPY_ABI
    yield "a NumPy scalar", _content(np.int16(258), 2) == b"\2\1"
    dtype = np.dtype(">i2")
    as_dtype = system.DType(id(dtype))
    yield "a dtype", as_dtype.itemsize == 2 and as_dtype.codes & 0xFFFFFF == 0x3E_68_69  # "ih>"
    owner = np.empty((3, 5), np.int16)
    view = owner[1:].T
    whole, part = system.PyArray(id(owner)), system.PyArray(id(view))
    found = part.data, part.rank, part.base, part.dtype
    yield "an array", found == (view.__array_interface__["data"][0], 2, id(owner), id(view.dtype))
    known = C_CONTIGUOUS | F_CONTIGUOUS | OWNS_DATA | WRITABLE
    flags = whole.flags & known, part.flags & known
    yield "an array's flags", flags == (known - F_CONTIGUOUS, F_CONTIGUOUS | WRITABLE)
    yield "an array's axes", (Words(part.shape)[0], Words(part.strides)[1]) == (5, 10)
    has_room = np.ndarray.__basicsize__ >= system.PyArray.SIZE
    yield "an array's allocator", has_room and whole.allocator != 0 and part.allocator == 0


def _content(number: object, size: int) -> bytes:
    return ctypes.string_at(id(number) + system.Boxed.offset_of("content"), size)
