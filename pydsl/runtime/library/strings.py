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
    memcpy,
)
from pydsl.runtime.words import WORD, Struct, Words

GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)
MIN_SHARED = 1024
"""In a list of this many, a short string that recurs, as words do, becomes one object."""
SLOT_BITS = 12
MAX_WORD = 40
"""The most bytes of such a string."""
TRIAL = 2048
"""Sharing stops when this many more strings have been new than have been found."""


class Recent(Struct):
    """A string that has been made."""

    items: Words
    last: int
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


def _are_equal(first: Words, second: Words, last: int) -> bool:
    """`last` is the offset of the last word. To compare it again is faster than to branch."""
    difference = first[0] ^ second[0] | Words(first + last)[0] ^ Words(second + last)[0]
    difference |= Words(first + min(last, 8))[0] ^ Words(second + min(last, 8))[0]
    difference |= Words(first + min(last, 16))[0] ^ Words(second + min(last, 16))[0]
    difference |= Words(first + min(last, 24))[0] ^ Words(second + min(last, 24))[0]
    return not difference


def pydsl_list_of_strings(box: Box, unit: int) -> int:
    """A new list of the views in a box, or null on an error."""
    made = PyList(PyList_New(box.length))
    table = Recent(calloc(1 << SLOT_BITS, Recent.SIZE) if box.length >= MIN_SHARED else 0)
    patience = TRIAL if table else 0
    for index in range(box.length if made else 0):
        view = View(box.items + index * View.SIZE)
        own = Box(view.box)
        last = view.length * unit - WORD
        if patience and last >= 0 and last <= MAX_WORD - WORD and view.length != own.length:
            items = Words(own.items + view.start * unit)
            mixed = (items[0] * GOLDEN + Words(items + (last >> 3 << 2))[0]) * GOLDEN
            mixed = ((mixed >> 32 ^ mixed) + Words(items + last)[0]) * GOLDEN
            slot = Recent(table + (mixed >> 64 - SLOT_BITS) * Recent.SIZE)
            item = slot.made
            if item and slot.last == last and _are_equal(slot.items, items, last):
                patience += 1
                Py_IncRef(item)
            else:
                patience -= 1
                slot.items = items
                slot.last = last
                slot.made = item = pydsl_box_string(view, unit)
        else:
            item = pydsl_box_string(view, unit)
        made.items[index] = item
        if not item:
            Py_DecRef(made)
            made = PyList(0)
    free(table)
    return made
