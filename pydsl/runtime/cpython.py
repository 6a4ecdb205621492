"""Calls of CPython's C API, and objects that must outlive the interpreter."""

from __future__ import annotations

import ctypes


def python_function(name: str, returns: type | None, *takes: type) -> ctypes._CFunctionType:
    """A function of CPython, with a prototype that no other user of ctypes shares."""
    return ctypes.PYFUNCTYPE(returns, *takes)((name, ctypes.pythonapi))


def leak(thing: object) -> None:
    python_function("Py_IncRef", None, ctypes.py_object)(thing)


def c_string(text: str) -> int:
    """The address of a copy of some text, which lasts for ever."""
    copy = ctypes.create_string_buffer(text.encode())
    leak(copy)
    return ctypes.addressof(copy)
