"""A call from running code into Python. It boxes and unboxes with the dispatcher's own steps."""

from __future__ import annotations

from pydsl.runtime.abi import CallContext
from pydsl.runtime.library.arrays import BorrowedArray, CallFrame
from pydsl.runtime.library.calls import pydsl_box, pydsl_unbox
from pydsl.runtime.library.host import _fail, pydsl_report
from pydsl.runtime.library.system import (
    Boxed,
    Py_DecRef,
    PyErr_NoMemory,
    PyErr_Occurred,
    PyGILState_Ensure,
    PyGILState_Release,
)
from pydsl.runtime.steps import Callout
from pydsl.runtime.words import WORD, Words, stack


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
