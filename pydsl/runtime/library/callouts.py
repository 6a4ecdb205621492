"""Calls from running code into Python, with the dispatcher's own steps, and from C into it."""

from __future__ import annotations

import sys

from pydsl.runtime.abi import CallContext
from pydsl.runtime.library.arrays import BorrowedArray, CallFrame
from pydsl.runtime.library.calls import _raise, pydsl_box, pydsl_unbox
from pydsl.runtime.library.host import _fail, pydsl_begin, pydsl_drop, pydsl_report
from pydsl.runtime.library.memory import pydsl_sweep
from pydsl.runtime.library.system import (
    Boxed,
    Py_DecRef,
    PyErr_NoMemory,
    PyErr_Occurred,
    PyErr_WriteUnraisable,
    PyGILState_Ensure,
    PyGILState_Release,
)
from pydsl.runtime.steps import Callout, CallPlan
from pydsl.runtime.words import WORD, Words, invoke, stack


def pydsl_call_python(
    context: CallContext, site: Words, signature: int, arguments: Words, results: Words
) -> int:
    """Gives 1 if the function raised, or returned something of another type, and otherwise 0."""
    root = context.root
    if not root.callouts:
        return pydsl_report(context, site, arguments)
    callout = Callout(root.callouts[signature])
    frame = CallFrame(stack(CallFrame.SIZE))
    frame.step = callout.steps
    frame.words = arguments
    frame.argument = BorrowedArray(stack(BorrowedArray.SIZE))
    frame.held = Words(stack(callout.held * WORD))
    frame.held_count = 0
    frame.registers = root.registers
    frame.context = context
    state = PyGILState_Ensure()
    answer = Boxed(pydsl_box(frame))
    frame.words = results
    failed = not answer or not pydsl_unbox(frame, answer)
    if failed:
        # Python has checked the result's type, so only a header's allocation fails silently.
        if not PyErr_Occurred():
            PyErr_NoMemory()
        _fail(context, site)
    for index in range(frame.held_count):
        Py_DecRef(frame.held[index])
    Py_DecRef(answer)
    PyGILState_Release(state)
    return failed


def pydsl_call_back(
    code: Words, plan: CallPlan, kernel: Words, results: Words, arguments: Words
) -> int:
    """Run a version for C, which may or may not hold the GIL. Gives 1 if it raised."""
    context = CallContext(stack(CallContext.SIZE))
    pydsl_begin(context, context)
    context.host = plan.host
    context.callouts = plan.callouts
    # The GIL is not ours to release, so no worker could take it, and C could not be interrupted.
    context.thread_state = context.threads = 1
    context.deadline = sys.maxsize
    failed = Words(invoke(code, context, results, arguments))
    if failed:
        state = PyGILState_Ensure()
        _raise(context)
        PyErr_WriteUnraisable(kernel)
        PyGILState_Release(state)
    if context.kept:
        pydsl_drop(context.kept)
    if context.live or context.spare:
        pydsl_sweep(context)
    return failed
