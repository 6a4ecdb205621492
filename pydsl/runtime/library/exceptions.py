"""Exceptions that compiled code may catch. Raising and matching one takes no GIL.

A failed op leaves either a record in `context.raised` or a Python object in `context.error`, which
takes precedence. It leaves neither in a parallel task that is told to stop: what is then caught is
null, and matches no class.
"""

from __future__ import annotations

from pydsl.runtime.abi import HEADER_ONLY, CallContext, ExceptionRecord
from pydsl.runtime.library.host import pydsl_drop, pydsl_report, pydsl_trace
from pydsl.runtime.library.memory import pydsl_list, pydsl_retain, pydsl_unlist
from pydsl.runtime.library.system import (
    HEAD,
    TUPLE_ITEMS,
    PyObject,
    PyTuple,
    PyType_IsSubtype,
    free,
    malloc,
    memcpy,
)
from pydsl.runtime.words import WORD, Struct, Words, address, fetch_add


class Host(Struct, start=HEAD):
    """The slots of an `ExceptionClasses`."""

    classes: PyTuple
    plain: PyTuple


def _class(table: PyTuple, number: int) -> int:
    """An item of one of the host's tables, or null if it is None, as the first is."""
    items = Words(table + TUPLE_ITEMS)
    if number < 0 or number >= table.length or items[number] == items[0]:
        return 0
    return items[number]


def _new_record(context: CallContext, cls: int, size: int) -> ExceptionRecord:
    record = ExceptionRecord(malloc(ExceptionRecord.SIZE + size))
    if record:
        pydsl_list(context, record)
        record.block = record
        record.size = HEADER_ONLY
        record.cls = cls
        record.site = record.depth = record.has_from = record.is_linked = 0
        record.cause = ExceptionRecord(0)
        record.context = context.handling
        pydsl_retain(record.context)
    return record


def _is_last(record: ExceptionRecord) -> bool:
    """Give up a reference, and say whether it was the last."""
    return record != 0 and (record.references == 1 or fetch_add(record.references, -1) == 1)


def _bury(record: ExceptionRecord, dead: ExceptionRecord) -> ExceptionRecord:
    """Give up a reference. If it was the last, the record joins a list of the dead."""
    if not _is_last(record):
        return dead
    pydsl_unlist(record)
    record.next = dead
    return record


def pydsl_forget(record: ExceptionRecord) -> None:
    """Release an exception. A chain of them may be long, so this does not recurse."""
    dead = _bury(record, ExceptionRecord(0))
    while dead:
        record = dead
        dead = _bury(record.cause, _bury(record.context, ExceptionRecord(record.next)))
        if record.owner:
            pydsl_drop(record.owner)
        free(record)


def _set_raised(context: CallContext, record: ExceptionRecord) -> None:
    pydsl_forget(context.raised)
    context.raised = record


def pydsl_defer(
    context: CallContext, site: Words, words: Words, count: int, number: int, strings: int
) -> int:
    """Fail as `pydsl_report` would, but leave the making of the object until it is needed.

    `strings` has a bit for each word that starts one, whose bytes the record then copies.
    """
    size = count * WORD
    for index in range(count if strings else 0):
        size += words[index + 2] if strings >> index & 1 else 0
    record = ExceptionRecord(0)
    cls = _class(Host(context.root.host).plain, number)
    if cls and not context.error:
        record = _new_record(context, cls, size)
    if not record:
        return pydsl_report(context, site, words)
    record.site = site
    own = Words(memcpy(record.following(), words, count * WORD))
    end = own + count * WORD
    for index in range(count if strings else 0):
        if strings >> index & 1:
            own[index] = memcpy(end, words[index] + words[index + 1], words[index + 2])
            own[index + 1] = 0
            end += words[index + 2]
    _set_raised(context, record)
    context.depth = 0
    pydsl_trace(context, site)
    return 1


def pydsl_catch(context: CallContext) -> ExceptionRecord:
    """Take the exception that is under way, with the traceback that it has so far."""
    if context.error:
        _set_raised(context, _new_record(context, PyObject(context.error).type, 0))
        if context.raised:
            context.raised.owner = context.error
            Words(address(context.error))[0] = 0
    record = context.raised
    if record:
        context.raised = ExceptionRecord(0)
        record.depth = context.depth
        memcpy(record.traceback, context.traceback, record.depth * WORD)
    return record


def pydsl_reraise(context: CallContext, record: ExceptionRecord) -> int:
    if record:
        pydsl_retain(record)
        _set_raised(context, record)
        context.depth = record.depth
        memcpy(context.traceback, record.traceback, record.depth * WORD)
        record.depth = 0
    return 1


def pydsl_matches(context: CallContext, record: ExceptionRecord, number: int, exact: int) -> int:
    cls = _class(Host(context.root.host).classes, number)
    if not record or not cls:
        return 0
    return record.cls == cls or (not exact and Words(PyType_IsSubtype(record.cls, cls)) != 0)


def pydsl_chain(context: CallContext, site: Words, words: Words) -> int:
    """`words`: an exception, whether its `raise` has a `from`, and the cause. 1 on an error."""
    record = ExceptionRecord(words[0])
    cause = ExceptionRecord(words[2])
    handled = context.handling
    if not record:
        return 0
    keeps_context = not handled or handled == record or handled == record.context
    if keeps_context and not words[1]:
        return 0
    # Python sees to any link that might close a cycle.
    if record.owner or record.references != 1 or record.cause or cause == record:
        return pydsl_report(context, site, words)
    if not keeps_context:
        pydsl_retain(handled)
        pydsl_forget(record.context)
        record.context = handled
    pydsl_retain(cause)
    record.cause = cause
    record.has_from |= words[1]
    return 0
