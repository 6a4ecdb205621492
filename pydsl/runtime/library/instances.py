"""Gets and sets what an instance itself holds, without running any of its class's code."""

from __future__ import annotations

from pydsl.runtime.boxes import Attribute
from pydsl.runtime.cpython import FREE_THREADED
from pydsl.runtime.library.system import (
    Py_DecRef,
    Py_IncRef,
    PyDict_GetItemRef,
    PyDict_GetItemWithError,
    PyErr_Clear,
    PyErr_ExceptionMatches,
    PyErr_Occurred,
    PyObject_GenericGetAttr,
    PyObject_GenericGetDict,
    PyObject_GenericSetAttr,
)
from pydsl.runtime.words import Words, stack, symbol


def _forgive_absence() -> None:
    if PyErr_ExceptionMatches(Words(symbol("PyExc_AttributeError"))[0]):
        PyErr_Clear()


def _in_dict(instance: int, name: int) -> int:
    members = PyObject_GenericGetDict(instance, 0)
    found = Words(stack(8))
    found[0] = 0
    if members:
        if FREE_THREADED:
            PyDict_GetItemRef(members, name, found)
        else:
            found[0] = PyDict_GetItemWithError(members, name)
            Py_IncRef(found[0])
    Py_DecRef(members)
    return found[0]


def pydsl_own_attribute(instance: int, attribute: Attribute, unset: int) -> int:
    """A new reference to it, or to `unset`. Null on an error."""
    if attribute.is_slot:
        found = PyObject_GenericGetAttr(instance, attribute.name)
        if not found:
            _forgive_absence()
    else:
        found = _in_dict(instance, attribute.name)
    if not found and not PyErr_Occurred():
        Py_IncRef(unset)
        found = unset
    return Words(found)


def pydsl_set_attribute(instance: int, attribute: Attribute, value: int, unset: int) -> bool:
    """True on an error. One that was copied in and is now unset has been deleted."""
    if value != unset:
        return Words(PyObject_GenericSetAttr(instance, attribute.name, value)) != 0
    is_deleted = attribute.is_loaded and attribute.is_assigned
    if is_deleted and PyObject_GenericSetAttr(instance, attribute.name, 0):
        _forgive_absence()
    return Words(PyErr_Occurred()) != 0
