"""What a call reads while other threads may change it: its kernel's plans, dicts and contexts.

Without the GIL, calls scale only if they write to no memory that threads share, and a reference
count is such memory. So a call that finds nothing changed takes no reference to a shared object.
"""

from __future__ import annotations

from pydsl.runtime.cpython import FREE_THREADED
from pydsl.runtime.library.system import (
    NONE,
    TRUE,
    Py_DecRef,
    Py_IncRef,
    PyContextVar_Get,
    PyCriticalSection_Begin,
    PyCriticalSection_End,
    PyDict_GetItemRef,
    PyDict_GetItemWithError,
    PyDict_SetItem,
    PyList,
    PyList_GetItemRef,
    PyList_GetSlice,
    PyLong_FromLongLong,
    PyObject_CallOneArg,
    PyThread_get_thread_ident,
)
from pydsl.runtime.steps import DICT_COUNTERS, DictVersion, PlanStep
from pydsl.runtime.words import Words, fetch_add, stack, symbol


def pydsl_plans(latest: PyList, copies: int) -> PyList:
    """A new reference to a list of plans that will not change, or null on an error.

    It is the one item of `latest`, or without the GIL this thread's copy of that, from `copies`.
    """
    if FREE_THREADED:
        thread = PyLong_FromLongLong(PyThread_get_thread_ident())
        found = Words(stack(8))
        found[0] = 0
        if thread and not PyDict_GetItemRef(copies, thread, found):
            shared = PyList(PyList_GetItemRef(latest, 0))
            found[0] = PyList_GetSlice(shared, 0, shared.length)
            Py_DecRef(shared)
            if found[0] and PyDict_SetItem(copies, thread, found[0]):
                Py_DecRef(found[0])
                found[0] = 0
        Py_DecRef(thread)
        return PyList(found[0])
    Py_IncRef(latest.items[0])
    return PyList(latest.items[0])


def pydsl_dict_changing(_event: int, mapping: int, _key: int, _value: int) -> int:
    """A `PyDict_WatchCallback`. CPython calls it before a change, with the dict locked."""
    counter = mapping % DICT_COUNTERS * DictVersion.SIZE
    fetch_add(DictVersion(symbol("pydsl_dict_versions") + counter).number, 1)
    return 0


def pydsl_item_holds(step: PlanStep) -> bool:
    version = DictVersion(step.mask).number
    if version == step.count:
        return True
    if FREE_THREADED:
        # The lock waits for a change that has been counted, but not yet made.
        section = stack(64)
        PyCriticalSection_Begin(section, step.holder)
        version = DictVersion(step.mask).number
        PyCriticalSection_End(section)
    if PyDict_GetItemWithError(step.holder, step.key) != step.subject:
        return False
    if step.flags:
        step.count = version
    return True


def pydsl_context_holds(step: PlanStep) -> bool:
    found = Words(stack(8))
    PyContextVar_Get(step.holder, symbol(NONE), found)
    answer = symbol(TRUE)
    if found[0] != step.key[0]:
        answer = PyObject_CallOneArg(step.subject, found[0])
        Py_DecRef(answer)
    Py_DecRef(found[0])
    return Words(answer) == Words(symbol(TRUE))
