"""The memory of boxes. It comes from buffers of the call, so the call's end frees it all.

A box belongs to the thread that made it. Small blocks are cut from chunks, and are reused through
a free list for each size.
"""

from __future__ import annotations

from pydsl.runtime.abi import ALIGNMENT, POISON, VERIFIES_BOXES, Buffer, CallContext
from pydsl.runtime.boxes import GRAIN, HEADER, SMALL, Arena, Box, BoxLayout
from pydsl.runtime.library.memory import pydsl_release, pydsl_take
from pydsl.runtime.library.system import memmove, memset
from pydsl.runtime.words import WORD, Words, overflows

FIRST_CHUNK = 1 << 12
LAST_CHUNK = 1 << 20
MAX_AREA = 1 << 60
ITEM_FIELDS = Box.SIZE
ARENA_SIZE = -(-Arena.SIZE // GRAIN) * GRAIN


def _grow(context: CallContext) -> Arena:
    """The arena, with a new chunk; null if there is no memory."""
    arena = Arena(context.arena)
    size = min(arena.chunk * 4, LAST_CHUNK) if arena else FIRST_CHUNK
    start = pydsl_take(context, size)
    if not start:
        return Arena(0)
    used = 0
    if not arena:
        context.arena = arena = Arena(memset(start, 0, ARENA_SIZE))
        used = ARENA_SIZE
    arena.next = start + used
    arena.end = start + size
    arena.chunk = size
    return arena


def pydsl_block(context: CallContext, size: int) -> Words:
    """That many bytes, or null."""
    if size > SMALL:
        return pydsl_take(context, size)
    grains = (size + GRAIN - 1) >> 4
    arena = Arena(context.arena)
    if arena and arena.free[grains]:
        block = Words(arena.free[grains])
        arena.free[grains] = block[0]
        return block
    if not arena or arena.next + grains * GRAIN > arena.end:
        arena = _grow(context)
        if not arena:
            return Words(0)
    arena.next += grains * GRAIN
    return Words(arena.next - grains * GRAIN)


def _give_back(context: CallContext, block: Words, size: int) -> None:
    if VERIFIES_BOXES:
        memset(block, POISON, size)
        return
    if size > SMALL:
        pydsl_release(context, Buffer(block - ALIGNMENT))
        return
    free = Arena(context.arena).free
    block[0] = free[(size + GRAIN - 1) >> 4]
    free[(size + GRAIN - 1) >> 4] = block


def _area_size(box: Box) -> int:
    return box.items - box.area + box.capacity * box.layout.stride


def _drop_area(context: CallContext, box: Box) -> None:
    is_inline = box.area == box + box.layout.size and box.size > HEADER + box.layout.size
    if not is_inline and _area_size(box):
        _give_back(context, Words(box.area), _area_size(box))


def _listed_block(context: CallContext, size: int) -> Words:
    """The block of a box, after a word that links it to the box made before."""
    block = pydsl_block(context, size + GRAIN)
    if not block or not (context.arena or _grow(context)):
        return Words(0)
    arena = Arena(context.arena)
    Words(block + GRAIN - WORD)[0] = arena.latest
    arena.latest = Box(block + GRAIN + HEADER)
    return Words(block + GRAIN)


def pydsl_new_box(context: CallContext, layout: BoxLayout, capacity: int) -> Box:
    """Null if there is no memory. A few items lie in the box's own block."""
    if capacity > MAX_AREA or overflows(capacity, layout.stride):
        return Box(0)
    room = capacity * layout.stride
    size = HEADER + layout.size
    is_inline = room <= SMALL - size
    if is_inline:
        size += room
    if VERIFIES_BOXES:  # noqa: SIM108 (only a statement is folded)
        block = _listed_block(context, size)
    else:
        block = pydsl_block(context, size)
    if not block:
        return Box(0)
    box = Box(block + HEADER)
    box.references = 1
    box.layout = layout
    box.origin = 0
    box.size = size
    if not layout.stride:
        return Box(memset(box, 0, layout.size))
    if layout.size > ITEM_FIELDS:
        memset(box + ITEM_FIELDS, 0, layout.size - ITEM_FIELDS)
    box.length = 0
    box.capacity = capacity
    box.items = box.area = box + layout.size if is_inline else pydsl_block(context, room)
    return box if box.area else Box(0)


def _drop(context: CallContext, record: int, offsets: Words, count: int, dead: Box) -> Box:
    """Release what a record refers to. The boxes that die join the list of the `dead`."""
    for index in range(count):
        offset = offsets[index]
        held = Box(Words(record + (offset & -2))[0])
        if offset & 1:
            pydsl_release(context, Buffer(held))
        elif held:
            held.references -= 1
            if not held.references:
                held.origin = dead
                dead = held
    return dead


def _drop_items(context: CallContext, box: Box, first: int, count: int, dead: Box) -> Box:
    layout = box.layout
    offsets = Words(layout.references + layout.in_fields * WORD)
    record = box.items + first * layout.stride
    for _ in range(count):
        dead = _drop(context, record, offsets, layout.in_items, dead)
        record += layout.stride
    return dead


def _bury(context: CallContext, dead: Box) -> None:
    """A list takes the place of recursion, which a long chain of boxes would overflow."""
    while dead:
        box = dead
        layout = box.layout
        dead = _drop(context, box, layout.references, layout.in_fields, Box(box.origin))
        if layout.in_items:
            dead = _drop_items(context, box, 0, box.length, dead)
        if layout.stride:
            _drop_area(context, box)
        _give_back(context, Words(box - HEADER), box.size)


def pydsl_destroy(context: CallContext, box: Box) -> None:
    """Free a box whose last reference has gone."""
    box.origin = 0
    _bury(context, box)


def _relocate(context: CallContext, box: Box, head: int, gap: int, tail: int) -> bool:
    """Move the first `head` items and the last `tail` to a new area, with a gap between them.

    The spare room is at the end, unless the items are growing at the front.
    """
    stride = box.layout.stride
    total = head + gap + tail
    spare = max(head + tail, 4)
    if overflows(total + spare, stride):
        return False
    area = pydsl_block(context, (total + spare) * stride)
    if not area:
        return False
    before = spare >> 1 if head < tail else 0
    items = area + before * stride
    memmove(items, box.items, head * stride)
    memmove(items + (head + gap) * stride, box.items + (box.length - tail) * stride, tail * stride)
    _drop_area(context, box)
    box.area = area
    box.items = items
    box.capacity = total + spare - before
    return True


def pydsl_splice(context: CallContext, box: Box, head: int, removed: int, added: int) -> int:
    """`py.splice`. Gives 1 if there is no memory, and then only the removed items have changed."""
    if added > MAX_AREA:
        return 1
    stride = box.layout.stride
    if box.layout.in_items and removed:
        dead = _drop_items(context, box, head, removed, Box(0))
        memset(box.items + head * stride, 0, removed * stride)
        _bury(context, dead)
    tail = box.length - head - removed
    growth = added - removed
    fits_before = growth <= 0 or growth <= (box.items - box.area) // stride
    if head < tail and fits_before:
        if head:
            memmove(box.items - growth * stride, box.items, head * stride)
        box.items -= growth * stride
        box.capacity += growth
    elif box.length + growth <= box.capacity and (head or tail < GRAIN or not added):
        if tail:
            start = box.items + head * stride
            memmove(start + added * stride, start + removed * stride, tail * stride)
    elif not _relocate(context, box, head, added, tail):
        return 1
    box.length += growth
    if added:
        memset(box.items + head * stride, 0, added * stride)
    return 0
