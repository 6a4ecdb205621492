"""Instances that CPython calls as directly as it does its built-in functions."""

from __future__ import annotations

import array
import ctypes
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from pydsl.dispatch import linker
from pydsl.runtime import cpython
from pydsl.runtime.words import WORD, Words

T = TypeVar("T", bound=type)

_MEMBERS_SLOT = 72
_SSIZE_T, _READ_ONLY = 19, 1
_HAS_VECTORCALL = 1 << 11


class Forwarder:
    """An object whose calls go to its target, with no Python frame between."""

    __slots__ = ("__call__", "__dict__", "__weakref__")

    if TYPE_CHECKING:

        def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

    def _forward_to(self, target: Callable[..., Any]) -> None:
        setattr(self, "__call__", target)  # noqa: B010 (type checkers take it for a method)

    def _forward_to_dispatcher(self, dispatcher: Any) -> None:
        """From now on, calls skip even the `__call__` slot, which only keeps the table alive."""
        self._forward_to(dispatcher)
        cpython.spare_counting(self)
        tail = Words(id(self) + type(self).__basicsize__ - 2 * WORD)
        tail[1] = id(dispatcher.__self__)
        tail[0] = linker.address_of("pydsl_call")


def with_vectorcall(cls: T) -> T:
    """Give a `Forwarder` class two more words: a function for CPython to call, and its table.

    A class statement cannot ask for that, so this derives a class of the same name through the C
    API. While the first word is null, CPython goes through `__call__`.
    """
    size = cls.__basicsize__
    name = cpython.c_string(f"{cls.__module__}.{cls.__name__}")
    member = cpython.c_string("__vectorcalloffset__")
    members = array.array("q", [member, _SSIZE_T, size, _READ_ONLY, *[0] * 6])
    slots = array.array("q", [_MEMBERS_SLOT, members.buffer_info()[0], 0, 0])
    spec = array.array("q", [name, size + 2 * WORD, _HAS_VECTORCALL, slots.buffer_info()[0]])
    derive = cpython.python_function(
        "PyType_FromSpecWithBases", ctypes.py_object, ctypes.c_void_p, ctypes.py_object
    )
    derived: T = derive(spec.buffer_info()[0], (cls,))
    derived.__doc__ = cls.__doc__
    return derived
