"""Reference-counted buffers. This part needs no Python, apart from `pydsl_report` and `pydsl_drop`.

Any thread may retain and release a buffer, but the last release is by the thread that made it,
whose parallel loops have ended by then. So a context's lists need no lock.
"""

from __future__ import annotations

from pydsl.runtime.abi import ALIGNMENT, HEADER_ONLY, POISON, VERIFIES_BOXES, Buffer, CallContext
from pydsl.runtime.library.host import pydsl_drop, pydsl_report
from pydsl.runtime.library.system import calloc, free, madvise, malloc, memset
from pydsl.runtime.words import (
    Struct,
    Words,
    address,
    exchange,
    fetch_add,
    overflows,
    shared,
    static,
)

LARGE = 1 << 16
"""From this size on `malloc` may hand memory back to the system, and fault it in again."""
HUGE = 1 << 22
FRESH = 1 << 25
"""From this size on `calloc` always takes fresh pages from the system, and need not clear them."""
PAGE = 1 << 12
MAX_SIZE = 1 << 62
MADV_HUGEPAGE = 14
RESERVE_BYTES = 1 << 27
RESERVE_COUNT = 16


class Reserve(Struct):
    """A process-wide cache of large dead buffers, which saves later calls their page faults."""

    is_busy: int = shared()
    """Whoever finds this set goes to `malloc` or `free` instead of waiting."""
    latest: Buffer


RESERVE_SIZE = Reserve.SIZE


def _capacity(size: int) -> int:
    """A large size rounded up by at most an eighth, so that similar sizes can share a buffer."""
    if size < LARGE:
        return size
    unit = LARGE >> 3
    while unit << 4 <= size:
        unit <<= 1
    return (size + unit - 1) & -unit


def _take_dead(link: Words, size: int) -> Buffer:
    """Remove from a list of dead buffers the first that suits a size, if there is one."""
    capacity = _capacity(size)
    while link[0]:
        buffer = Buffer(link[0])
        if _capacity(buffer.size) == capacity:
            link[0] = buffer.next
            buffer.size = size
            return buffer
        link = Words(address(buffer.next))
    return Buffer(0)


def _hold_reserve() -> Reserve:
    """The reserve, or null if another thread has it. Clearing `is_busy` gives it back."""
    reserve = Reserve(static("pydsl_reserve", RESERVE_SIZE))
    if exchange(reserve.is_busy, 1):
        return Reserve(0)
    return reserve


def _trim(reserve: Reserve, room: int) -> None:
    """Free the oldest buffers, to leave at most that many bytes."""
    link = Words(address(reserve.latest))
    for _ in range(RESERVE_COUNT):
        buffer = Buffer(link[0])
        if not buffer or buffer.size > room:
            break
        room -= buffer.size
        link = Words(address(buffer.next))
    buffer = Buffer(link[0])
    link[0] = 0
    while buffer:
        following = buffer.next
        free(buffer.block)
        buffer = following


def _from_system(size: int) -> Buffer:
    return _in_block(malloc(_capacity(size) + 2 * ALIGNMENT), size, 0)


def _in_block(block: int, size: int, is_cold: int) -> Buffer:
    if not block:
        return Buffer(0)
    buffer = Buffer((block + ALIGNMENT - 1) & -ALIGNMENT)
    buffer.block = block
    buffer.size = size
    buffer.is_cold = is_cold
    if size >= HUGE:
        madvise((block + PAGE - 1) & -PAGE, size - PAGE, MADV_HUGEPAGE)
    return buffer


def pydsl_obtain(size: int) -> Buffer:
    """A buffer that is in no list, or null."""
    if size < 0 or size > MAX_SIZE:
        return Buffer(0)
    reserve = Reserve(0)
    if size >= LARGE:
        reserve = _hold_reserve()
    if not reserve:
        return _from_system(size)
    buffer = _take_dead(Words(address(reserve.latest)), size)
    if not buffer:
        # Shrink the cache by the size of the new buffer, so that it adds little to peak memory.
        _trim(reserve, RESERVE_BYTES - size)
        buffer = _from_system(size)
    reserve.is_busy = 0
    return buffer


def pydsl_dispose(buffer: Buffer) -> None:
    """Give up a dead buffer that is in no list."""
    reserve = Reserve(0)
    if buffer.size >= LARGE and buffer.size <= RESERVE_BYTES and not buffer.is_cold:
        reserve = _hold_reserve()
    if not reserve:
        free(buffer.block)
        return
    buffer.next = reserve.latest
    reserve.latest = buffer
    _trim(reserve, RESERVE_BYTES)
    reserve.is_busy = 0


def _dispose_all(buffer: Buffer) -> None:
    while buffer:
        following = buffer.next
        pydsl_dispose(buffer)
        buffer = following


def _take_spare(context: CallContext, size: int) -> Buffer:
    """Reuse a dead buffer of this call. If none fits, dispose of all, lest they pile up."""
    buffer = _take_dead(Words(address(context.spare)), size)
    if not buffer:
        _dispose_all(context.spare)
        context.spare = Buffer(0)
    return buffer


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


def pydsl_allocate(context: CallContext, site: Words, words: Words) -> Words:
    """The data of a new buffer, or null after a report. `words`: item size, rank, extents."""
    data = pydsl_take(context, _size(words))
    if not data:
        pydsl_report(context, site, words)
    return data


def pydsl_take(context: CallContext, size: int) -> Words:
    """The data of a new buffer of that many bytes, or null."""
    buffer = Buffer(0)
    if size >= LARGE:
        buffer = _take_spare(context, size)
    if not buffer:
        buffer = pydsl_obtain(size)
    return _enlist(context, buffer) if buffer else Words(0)


def pydsl_allocate_zeros(context: CallContext, site: Words, words: Words) -> Words:
    size = _size(words)
    if size >= FRESH and size <= MAX_SIZE:
        buffer = _in_block(calloc(_capacity(size) + 2 * ALIGNMENT, 1), size, 1)
        if buffer:
            return _enlist(context, buffer)
    data = pydsl_allocate(context, site, words)
    if data:
        memset(data, 0, size)
    return data


def _enlist(context: CallContext, buffer: Buffer) -> Words:
    pydsl_list(context, buffer)
    return Words(buffer + ALIGNMENT)


def pydsl_list(context: CallContext, buffer: Buffer) -> None:
    # Nobody else can see the buffer yet, so this need not be atomic.
    Words(address(buffer.references))[0] = 1
    buffer.owner = 0
    buffer.link = Words(address(context.live))
    buffer.next = context.live
    if buffer.next:
        buffer.next.link = Words(address(buffer.next))
    context.live = buffer


def pydsl_unlist(buffer: Buffer) -> None:
    buffer.link[0] = buffer.next
    if buffer.next:
        buffer.next.link = buffer.link


def pydsl_retain(buffer: Buffer) -> None:
    if buffer:
        fetch_add(buffer.references, 1)


def _leave_to_owner(buffer: Buffer) -> None:
    """Compiled code is done with an array's memory, which lasts for as long as Python keeps it."""
    owner = buffer.owner
    if buffer.size == HEADER_ONLY:
        free(buffer)
    pydsl_drop(owner)


def pydsl_release(context: CallContext, buffer: Buffer) -> None:
    if not buffer or (buffer.references != 1 and fetch_add(buffer.references, -1) != 1):
        return
    pydsl_unlist(buffer)
    if VERIFIES_BOXES:
        memset(buffer + ALIGNMENT, POISON, 0 if buffer.owner else buffer.size)
    if buffer.owner:
        _leave_to_owner(buffer)
    elif buffer.size < LARGE:
        free(buffer.block)
    else:
        buffer.next = context.spare
        context.spare = buffer


def pydsl_sweep(context: CallContext) -> None:
    """Free all that a call has left behind."""
    buffer = context.live
    while buffer:
        following = buffer.next
        if buffer.owner:
            _leave_to_owner(buffer)
        else:
            pydsl_dispose(buffer)
        buffer = following
    _dispose_all(context.spare)
    context.live = context.spare = Buffer(0)
    context.arena = 0
