"""Checks the reference counts of boxes at the end of a call, under `PYDSL_VERIFY_BOXES=1`.

A box's count, less the references that other boxes hold, is what the kernel still owns. That must
be nothing, in a cycle too, unless the box came from Python or goes there.
"""

from __future__ import annotations

from pydsl.runtime.abi import CallContext
from pydsl.runtime.boxes import HEADER, Arena, Box, BoxLayout
from pydsl.runtime.library.system import Py_DecRef, PyErr_SetObject
from pydsl.runtime.steps import CallPlan
from pydsl.runtime.words import WORD, Words, symbol


def _earlier(box: Box) -> Box:
    return Box(Words(box - HEADER - WORD)[0])


def _is_freed(box: Box) -> bool:
    """Poison is negative."""
    return box.size < 0


def _discount(record: int, offsets: Words, count: int) -> int:
    """Take a record's references off their counts. Gives how many are to freed boxes."""
    dangling = 0
    for index in range(count):
        held = Box(0 if offsets[index] & 1 else Words(record + offsets[index])[0])
        if held:
            held.references -= 1
            dangling += _is_freed(held)
    return dangling


def _faults(context: CallContext, results: Words, count: int) -> int:
    """How many counts are wrong. None is of any use afterwards."""
    faults = 0
    box = latest = Arena(context.arena).latest
    while box:
        if not _is_freed(box):
            layout = BoxLayout(box.layout)
            faults += _discount(box, layout.references, layout.in_fields)
            offsets = Words(layout.references + layout.in_fields * WORD)
            for index in range(box.length if layout.in_items else 0):
                faults += _discount(box.items + index * layout.stride, offsets, layout.in_items)
        box = _earlier(box)
    box = latest
    while box:
        if _is_freed(box):
            faults += box.references != box.size
        else:
            is_shown = box.origin != 0
            for index in range(count):
                is_shown = is_shown or results[index] == box
            faults += box.references < 0 if is_shown else box.references != 0
        box = _earlier(box)
    return faults


def pydsl_audited(context: CallContext, plan: CallPlan, results: Words, answer: int) -> int:
    """The answer, or null with a `SystemError`. A call that has failed releases nothing."""
    if not answer or not context.arena or not _faults(context, results, plan.result_words):
        return answer
    Py_DecRef(answer)
    PyErr_SetObject(Words(symbol("PyExc_SystemError"))[0], 0)
    return 0
