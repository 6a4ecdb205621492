"""Reference-counted buffers. This part needs no Python, apart from what `pydsl_report` does.

Any thread may retain and release a buffer, but the last release is by the thread that made it,
whose parallel loops have ended by then. So a context's lists need no lock.
"""

from __future__ import annotations

import sys

from pydsl.runtime.abi import ALIGNMENT, Buffer, Context
from pydsl.runtime.library.host import pydsl_report
from pydsl.runtime.library.system import free, madvise, malloc
from pydsl.runtime.words import Words, address, fetch_add, overflows

LARGE = 1 << 16
"""From this size on `malloc` may hand memory back to the system, and fault it in again."""
HUGE = 1 << 22
PAGE = 1 << 12
MAX_SIZE = 1 << 62
MADV_HUGEPAGE = 14 if sys.platform == "linux" else 0


def pydsl_obtain(size: int) -> Buffer:
    """A buffer that is in no list, or null."""
    if size < 0 or size > MAX_SIZE:
        return Buffer(0)
    block = malloc(size + 2 * ALIGNMENT)
    if not block:
        return Buffer(0)
    buffer = Buffer((block + ALIGNMENT - 1) & -ALIGNMENT)
    buffer.block = block
    buffer.size = size
    if size >= HUGE:
        madvise((block + PAGE - 1) & -PAGE, size - PAGE, MADV_HUGEPAGE)
    return buffer


def _free_all(buffer: Buffer) -> None:
    while buffer:
        following = buffer.next
        free(buffer.block)
        buffer = following


def _take_spare(context: Context, size: int) -> Buffer:
    """A dead buffer of that size. Failing that, all are freed, so they never raise the peak."""
    link = Words(address(context.spare))
    while link[0]:
        buffer = Buffer(link[0])
        if buffer.size == size:
            link[0] = buffer.next
            return buffer
        link = Words(address(buffer.next))
    _free_all(context.spare)
    context.spare = Buffer(0)
    return Buffer(0)


def _size(words: Words) -> int:
    """The bytes that an array takes, or -1. As in NumPy, an extent of 0 hides no overflow."""
    size = words[0]
    empty = False
    for axis in range(words[1]):
        extent = words[2 + axis]
        if extent < 0 or overflows(size, extent):
            return -1
        empty = empty or extent == 0
        size *= max(extent, 1)
    return 0 if empty else size


def pydsl_allocate(context: Context, site: Words, words: Words) -> Words:
    """The data of a new buffer, or null after a report. `words`: item size, rank, extents."""
    size = _size(words)
    buffer = Buffer(0)
    if size >= LARGE:
        buffer = _take_spare(context, size)
    if not buffer:
        buffer = pydsl_obtain(size)
    if not buffer:
        pydsl_report(context, site, words)
        return Words(0)
    # Nobody else can see the buffer yet, so this need not be atomic.
    Words(address(buffer.references))[0] = 1
    buffer.owner = 0
    buffer.link = Words(address(context.live))
    buffer.next = context.live
    if buffer.next:
        buffer.next.link = Words(address(buffer.next))
    context.live = buffer
    return Words(buffer + ALIGNMENT)


def pydsl_unlist(buffer: Buffer) -> None:
    buffer.link[0] = buffer.next
    if buffer.next:
        buffer.next.link = buffer.link


def pydsl_retain(buffer: Buffer) -> None:
    if buffer:
        fetch_add(buffer.references, 1)


def pydsl_release(context: Context, buffer: Buffer) -> None:
    if not buffer or (buffer.references != 1 and fetch_add(buffer.references, -1) != 1):
        return
    pydsl_unlist(buffer)
    if buffer.size < LARGE:
        free(buffer.block)
    else:
        buffer.next = context.spare
        context.spare = buffer


def pydsl_sweep(context: Context) -> None:
    """Free all that a call has left behind."""
    _free_all(context.live)
    _free_all(context.spare)
    context.live = context.spare = Buffer(0)
