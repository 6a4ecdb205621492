"""How running code reaches Python: to raise, to print, to let go of the GIL, to notice Ctrl-C."""

from __future__ import annotations

from pydsl.runtime.abi import MAX_TRACEBACK, POLL_BUDGET, Buffer, CallContext, ExceptionRecord
from pydsl.runtime.library.system import (
    Py_DecRef,
    PyErr_CheckSignals,
    PyErr_Clear,
    PyErr_Fetch,
    PyErr_NoMemory,
    PyErr_NormalizeException,
    PyErr_Occurred,
    PyEval_SaveThread,
    PyException_SetTraceback,
    PyGILState_Ensure,
    PyGILState_GetThisThreadState,
    PyGILState_Release,
    PyLong_FromLongLong,
    PyObject_CallOneArg,
    clock_gettime,
)
from pydsl.runtime.words import Words, address, claim, stack, symbol
from pydsl.system import MONOTONIC_CLOCK

SAFE_STACK = 1 << 14
"""How deep a recursion may go before the real limit of its thread is looked up."""
SIGNAL_INTERVAL_MS = 50
THREAD_WORDS = 24
"""How much of a `PyThreadState` is searched for its exception."""


def pydsl_begin(context: CallContext, root: CallContext) -> None:
    """Prepare a context, which must lie on the stack of the thread that will use it."""
    context.budget = POLL_BUDGET
    context.stack_limit = context - SAFE_STACK
    context.live = context.spare = Buffer(0)
    context.root = root
    context.arena = context.kept = 0
    context.raised = context.handling = ExceptionRecord(0)
    context.pending = Words(address(context.root))
    context.thread_state = context.deadline = context.depth = 0
    Words(address(context.error))[0] = Words(address(context.first_error))[0] = 0


def pydsl_trace(context: CallContext, site: Words) -> None:
    """Add a site to the traceback of the current error."""
    if context.depth < MAX_TRACEBACK:
        context.traceback[context.depth] = site
        context.depth += 1


def _fail(context: CallContext, site: Words) -> None:
    """Take Python's current exception, as the one that is under way."""
    parts = Words(stack(24))
    PyErr_Fetch(parts, parts + 8, parts + 16)
    PyErr_NormalizeException(parts, parts + 8, parts + 16)
    if parts[2]:
        PyException_SetTraceback(parts[1], parts[2])
    Py_DecRef(parts[0])
    Py_DecRef(parts[2])
    Py_DecRef(context.error)
    context.error = parts[1]
    context.depth = 0
    pydsl_trace(context, site)


def pydsl_ask(context: CallContext) -> int:
    """Call the host, with the GIL held. Gives its answer, or null if it raised."""
    argument = PyLong_FromLongLong(context)
    if not argument:
        return 0
    answer = PyObject_CallOneArg(context.root.host, argument)
    Py_DecRef(argument)
    return Words(answer)


def pydsl_report(context: CallContext, site: Words, words: Words) -> int:
    """Have Python do what a site says. Gives 1 if that raised, and otherwise 0."""
    context.site = site
    context.words = words
    state = PyGILState_Ensure()
    answer = pydsl_ask(context)
    if not answer:
        _fail(context, site)
    Py_DecRef(answer)
    PyGILState_Release(state)
    return not answer


def pydsl_finish(context: CallContext) -> None:
    """With the GIL held, have the host leave the exception in `error`, complete with traceback."""
    context.site = 0
    answer = pydsl_ask(context)
    if not answer:
        _fail(context, Words(0))
        context.depth = 0
    Py_DecRef(answer)


def pydsl_stop(context: CallContext) -> None:
    """A parallel task has failed. If it is the first, its exception becomes that of the loop."""
    root = context.root
    state = PyGILState_Ensure()
    if not root.first_error:
        pydsl_finish(context)
    if not claim(root.first_error, context.error):
        Py_DecRef(context.error)
    context.error = 0
    PyGILState_Release(state)


def pydsl_drop(reference: int) -> None:
    """Give up a reference to an object, with or without the GIL."""
    state = PyGILState_Ensure()
    Py_DecRef(reference)
    PyGILState_Release(state)


def _find_error_word(thread: Words) -> int:
    """The word of a `PyThreadState` that an exception sets. CPython does not publish its place."""
    before = Words(stack(8 * THREAD_WORDS))
    for index in range(THREAD_WORDS):
        before[index] = thread[index]
    PyErr_NoMemory()
    found = 0
    for index in range(THREAD_WORDS):
        if not found and not before[index] and thread[index]:
            found = index
    PyErr_Clear()
    return found


def pydsl_take_error(context: CallContext, site: Words) -> int:
    """Gives 1 if foreign code has set a Python exception, which fails the call unless `site` is
    null. It takes the GIL only then, and lets later tests be one load of `context.pending`."""
    thread = Words(PyGILState_GetThisThreadState())
    place = Words(symbol("pydsl_error_word"))
    if not thread:
        return 0
    failed = False
    if not place[0] or thread[place[0]]:
        state = PyGILState_Ensure()
        failed = Words(PyErr_Occurred()) != 0
        if failed and site:
            _fail(context, site)
        PyErr_Clear()
        place[0] = _find_error_word(thread)
        PyGILState_Release(state)
    context.pending = Words(thread + 8 * place[0])
    return failed


def pydsl_unlock(context: CallContext) -> None:
    """Release the GIL, if the call still holds it."""
    if context == context.root and not context.thread_state:
        context.thread_state = PyEval_SaveThread()


def pydsl_poll(context: CallContext, site: Words) -> int:
    """The poll of a spent budget. Gives 1 if the call is to stop, or else 0."""
    context.budget = POLL_BUDGET
    if context == context.root:
        pydsl_unlock(context)
        clock = Words(stack(16))
        clock_gettime(MONOTONIC_CLOCK, clock)
        now = clock[0] * 1000 + clock[1] // 1_000_000
        if context.deadline and now >= context.deadline:
            state = PyGILState_Ensure()
            if PyErr_CheckSignals():
                _fail(context, site)
            PyGILState_Release(state)
        if now >= context.deadline:
            context.deadline = now + SIGNAL_INTERVAL_MS
    return context.error != 0 or context.root.first_error != 0
