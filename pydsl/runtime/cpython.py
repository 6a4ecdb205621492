"""Calls of CPython's C API, and objects that must outlive the interpreter."""

from __future__ import annotations

import ctypes
import sys

FREE_THREADED = "free-threading" in sys.version
DICTS_HAVE_VERSIONS = sys.version_info < (3, 14) and not FREE_THREADED


def python_function(name: str, returns: type | None, *takes: type) -> ctypes._CFunctionType:
    """A function of CPython, with a prototype that no other user of ctypes shares."""
    return ctypes.PYFUNCTYPE(returns, *takes)((name, ctypes.pythonapi))


def function_at(address: int, count: int) -> ctypes._CFunctionType:
    """A function of that many words, which is called with the GIL held and may raise."""
    return ctypes.PYFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * count)(address)


def leak(thing: object) -> None:
    python_function("Py_IncRef", None, ctypes.py_object)(thing)


def spare_counting(thing: object, forever: bool = False) -> None:
    """Without the GIL, keep threads from contending for an object's reference count.

    Only Python code is spared, and only the collector frees the object, unless it lasts `forever`.
    """
    names = ["PyUnstable_Object_EnableDeferredRefcount"]
    names = ["PyUnstable_SetImmortal", "_Py_SetImmortal"] if forever else names
    for name in names if FREE_THREADED else ():
        if hasattr(ctypes.pythonapi, name):
            python_function(name, None, ctypes.py_object)(thing)


def c_string(text: str) -> int:
    """The address of a copy of some text, which lasts for ever."""
    copy = ctypes.create_string_buffer(text.encode())
    leak(copy)
    return ctypes.addressof(copy)
