"""Copies strings into boxes, and makes Python's lists of them."""

from __future__ import annotations

from pydsl.runtime.abi import CallContext
from pydsl.runtime.boxes import Box, BoxLayout, View
from pydsl.runtime.library.boxes import pydsl_new_box
from pydsl.runtime.library.calls import pydsl_box_string
from pydsl.runtime.library.system import (
    Py_DecRef,
    Py_IncRef,
    PyBytes_AsString,
    PyErr_NoMemory,
    PyList,
    PyList_New,
    PyObject_Size,
    PyUnicode_AsUCS4,
    calloc,
    free,
    memcmp,
    memcpy,
)
from pydsl.runtime.words import WORD, Struct, Words

GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)
MIN_SHARED = 256
"""In a list of this many, a short string that recurs, as words do, becomes one object."""
SLOT_BITS = 12
MAX_WORD = 64
"""The most bytes of such a string."""
TRIAL = 2048
"""Sharing stops when this many more strings have been new than have been found."""


class Recent(Struct):
    """A string that has been made."""

    items: int
    size: int
    made: int


def pydsl_read_string(context: CallContext, layout: BoxLayout, view: View) -> int:
    """Replace the `str` or `bytes` in the first word by a view of a copy. Gives 1 on an error."""
    subject = view.box
    view.start = 0
    view.length = length = PyObject_Size(subject)
    view.box = box = pydsl_new_box(context, layout, length)
    if not box:
        return not PyErr_NoMemory()
    box.length = length
    if layout.stride == 1:
        memcpy(box.items, PyBytes_AsString(subject), length)
        return 0
    return not PyUnicode_AsUCS4(subject, box.items, length, 0)


def _recent(table: Recent, items: int, size: int) -> Recent:
    """Three words are hashed, so that no loop depends on the size, which is at least a word."""
    mixed = (Words(items)[0] + size) * GOLDEN + Words(items + (size - WORD >> 1))[0]
    mixed = (mixed * GOLDEN + Words(items + size - WORD)[0]) * GOLDEN
    return Recent(table + (((mixed ^ mixed >> 32) * GOLDEN) >> 64 - SLOT_BITS) * Recent.SIZE)


def pydsl_list_of_strings(box: Box, unit: int) -> int:
    """A new list of the views in a box, or null on an error."""
    made = PyList(PyList_New(box.length))
    table = Recent(calloc(1 << SLOT_BITS, Recent.SIZE) if box.length >= MIN_SHARED else 0)
    patience = TRIAL if table else 0
    for index in range(box.length if made else 0):
        view = View(box.items + index * View.SIZE)
        size = view.length * unit
        if patience and size >= WORD and size <= MAX_WORD and not _is_whole(view):
            items = Box(view.box).items + view.start * unit
            slot = _recent(table, items, size)
            if slot.size == size and not memcmp(slot.items, items, size):
                patience += 1
                Py_IncRef(slot.made)
            else:
                patience -= 1
                slot.items = items
                slot.size = size
                slot.made = pydsl_box_string(view, unit)
            item = slot.made
        else:
            item = pydsl_box_string(view, unit)
        made.items[index] = item
        if not item:
            Py_DecRef(made)
            made = PyList(0)
    free(table)
    return made


def _is_whole(view: View) -> bool:
    """Whether Python has the object already."""
    return Box(view.box).origin != 0 and view.length == Box(view.box).length
