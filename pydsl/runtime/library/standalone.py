"""What an exported function has in place of Python: argument checks, results and errors for C.

`pydsl.export` writes the constant records that describe the function and its sites.
"""

from __future__ import annotations

from dialects.shaped.extents import MAX_EXTENT
from pydsl.runtime.abi import MAX_STACK, STACK_RESERVE, Buffer, CallContext
from pydsl.runtime.library.arrays import Descriptor
from pydsl.runtime.library.host import SAFE_STACK
from pydsl.runtime.library.memory import _size, pydsl_dispose, pydsl_sweep, pydsl_unlist
from pydsl.runtime.library.system import (
    memcpy,
    memset,
    pthread_attr_destroy,
    pthread_attr_getstack,
    pthread_getattr_np,
    pthread_self,
)
from pydsl.runtime.words import (
    WORD,
    Struct,
    Words,
    fetch_add,
    inline,
    invoke,
    overflows,
    stack,
)

MESSAGE_SIZE = 256
ENDLESS_BUDGET = 1 << 62
NUMBER = -1
"""The rank of an item that is no array."""
FREE = -1
"""An extent that may be anything."""

# The traits that a call's arrays may have. Each variant of the code accepts some of them.
STRIDED = 1
UNIT_EXTENTS = 2
OVERLAPPING = 4


class Error(Struct):
    """C's `pydsl_error`."""

    type: int
    file: int
    line: int
    message: Words = inline(MESSAGE_SIZE // WORD)


class SiteRecord(Struct):
    """A place in the code that may fail, or a reason to refuse a call."""

    status: int
    type: int
    file: int
    line: int
    describe: int
    """The function `(message, words)` that writes the text."""
    prepare: int
    """If not null, a function `(context, words)`. It gives 0 to fail, and 1 for `otherwise`."""
    otherwise: SiteRecord
    """What to fail with instead; null to carry on."""


class ItemRecord(Struct):
    """An argument or a result."""

    rank: int
    size: int
    """The bytes of a number, or of an element."""
    words: int
    """How many it takes among the arguments or results of generated code."""
    alignment: int
    extents: Words
    """The required extents, each a number or `FREE`."""
    cases: int
    """For a number that is an index, how many values it may have."""
    is_written: int
    is_tensor: int
    is_embedded: int
    """Whether it is a global array, whose layout every variant knows."""
    invalid: SiteRecord
    misfit: SiteRecord
    """For a wrong shape. Its words are the extents."""
    strided: SiteRecord


class EqualityRecord(Struct):
    """Two extents that must be equal, by their positions among the words of the arguments."""

    first: int
    second: int
    site: SiteRecord


class VariantRecord(Struct):
    accepts: int
    code: int
    results: ItemRecord
    """Variants may lay the same results out differently."""


class FunctionRecord(Struct):
    arguments: ItemRecord
    argument_count: int
    argument_words: int
    result_count: int
    result_words: int
    equalities: EqualityRecord
    equality_count: int
    variants: VariantRecord
    variant_count: int
    unsupported: SiteRecord


class AddressRange(Struct):
    """The addresses that a contiguous argument covers."""

    low: int
    high: int
    is_written: int


# What generated code calls. A context's `host` is the caller's `Error`, and `error` the status.


def pydsl_trace(context: CallContext, site: SiteRecord) -> None:
    error = Error(context.host)
    if error and not error.line:
        error.file = site.file
        error.line = site.line


def pydsl_report(context: CallContext, site: SiteRecord, words: Words) -> int:
    if site.prepare and invoke(site.prepare, context, words):
        site = site.otherwise
    if not site:
        return 0
    context.error = site.status
    error = Error(context.host)
    if error:
        error.type = site.type
        error.file = site.file
        error.line = site.line
        invoke(site.describe, error.message, words)
    return 1


def pydsl_drop(reference: int) -> None:
    pass  # No buffer has an owner.


def pydsl_poll(context: CallContext, site: SiteRecord) -> int:
    context.budget = ENDLESS_BUDGET
    return 0


def pydsl_parallel(
    context: CallContext, site: SiteRecord, task: Words, arguments: Words, count: int, lanes: int
) -> int:
    return Words(invoke(task, context, 0, count, arguments))


# The `prepare` functions of sites


def pydsl_unwrap_index(context: CallContext, words: Words) -> int:
    """Give a negative index back the value that the user wrote."""
    if words[0] < 0:
        words[0] -= words[1]
    return 0


def pydsl_is_impossible(context: CallContext, words: Words) -> int:
    """Whether no amount of memory would hold an array."""
    return _size(words) < 0


def pydsl_deepen(context: CallContext, words: Words) -> int:
    """Replace the safe guess at the stack's limit by the real one. Gives 1 if that is deeper."""
    attributes = Words(stack(256))
    if pthread_getattr_np(pthread_self(), attributes):
        return 0
    found = Words(stack(16))
    pthread_attr_getstack(attributes, found, found + WORD)
    pthread_attr_destroy(attributes)
    # A coroutine's stack is not its thread's.
    if context < found[0] or context > found[0] + found[1]:
        return 0
    limit = max(found[0] + min(STACK_RESERVE, found[1] // 2), context - MAX_STACK)
    if context.stack_limit <= limit:
        return 0
    context.stack_limit = limit
    return 1


# Arguments. A C array is its data, extents, strides and owner.


def _refuse(context: CallContext, site: SiteRecord, words: Words) -> int:
    pydsl_report(context, site, words)
    return -1


def _take_array(
    context: CallContext, item: ItemRecord, given: Words, memref: Descriptor, span: AddressRange
) -> int:
    """Make a memref of an argument. Gives its traits, or -1 after a report."""
    rank = item.rank
    shape = Words(given + WORD)
    sizes = Words(memref.following())
    strides = Words(sizes + rank * WORD)
    traits = 0
    count = 1
    for turn in range(rank):
        axis = rank - 1 - turn
        sizes[axis] = extent = shape[axis]
        if extent < 0 or extent > MAX_EXTENT or overflows(count * item.size, extent):
            return _refuse(context, item.invalid, shape)
        if item.extents[axis] != FREE and item.extents[axis] != extent:
            return _refuse(context, item.misfit, shape)
        if item.extents[axis] == FREE and extent == 1 and not item.is_tensor:
            traits |= UNIT_EXTENTS
        strides[axis] = shape[rank + axis] if extent > 1 else count
        if strides[axis] != count:
            traits |= STRIDED
        count *= extent
    if count and (not given[0] or given[0] % item.alignment):
        return _refuse(context, item.invalid, shape)
    if not count or item.is_embedded:
        traits &= UNIT_EXTENTS
    if traits & STRIDED and item.is_tensor:
        return _refuse(context, item.strided, shape)
    memref.allocated = Buffer(0)
    memref.aligned = span.low = given[0]
    memref.offset = 0
    span.high = span.low + count * item.size
    span.is_written = item.is_written
    return traits


def _overlap(spans: AddressRange, end: AddressRange) -> bool:
    target = spans
    while target != end:
        other = spans
        while target.is_written and other != end:
            if other != target and max(other.low, target.low) < min(other.high, target.high):
                return True
            other = other.following()
        target = target.following()
    return False


def _take_arguments(
    context: CallContext, function: FunctionRecord, places: Words, words: Words
) -> int:
    """Gives the traits of the arguments, or -1 after a report."""
    spans = end = AddressRange(stack(function.argument_count * AddressRange.SIZE))
    item = function.arguments
    cursor = words
    traits = 0
    for index in range(function.argument_count):
        if not places[index]:
            return _refuse(context, item.invalid, words)
        if item.rank == NUMBER:
            memcpy(cursor, places[index], item.size)
            if item.cases and (cursor[0] < 0 or cursor[0] >= item.cases):
                return _refuse(context, item.invalid, cursor)
        else:
            traits |= _take_array(context, item, Words(places[index]), Descriptor(cursor), end)
            if traits < 0:
                return -1
            end = end.following()
        cursor = Words(cursor + item.words * WORD)
        item = item.following()
    equality = function.equalities
    pair = Words(stack(16))
    for _ in range(function.equality_count):
        pair[0] = words[equality.first]
        pair[1] = words[equality.second]
        if pair[0] != pair[1]:
            return _refuse(context, equality.site, pair)
        equality = equality.following()
    if traits & STRIDED or _overlap(spans, end):
        traits |= OVERLAPPING
    return traits


# Results


def _give_array(item: ItemRecord, memref: Descriptor, place: Words) -> None:
    place[0] = memref.aligned + memref.offset * item.size
    memcpy(place + WORD, memref.following(), 2 * item.rank * WORD)
    place[1 + 2 * item.rank] = buffer = memref.allocated
    if not buffer:
        return
    # From here on the count is that of the results which share the buffer.
    if not buffer.owner:
        pydsl_unlist(buffer)
        buffer.owner = 1
        buffer.references = 0
    buffer.references += 1


def _give_results(item: ItemRecord, count: int, words: Words, places: Words) -> None:
    for index in range(count):
        if places[index] and item.rank == NUMBER:
            memcpy(places[index], words, item.size)
        elif places[index]:
            _give_array(item, Descriptor(words), Words(places[index]))
        words = Words(words + item.words * WORD)
        item = item.following()


def pydsl_enter(function: FunctionRecord, places: Words, error: Error) -> int:
    """Serve a call from C. `places` has the address of each argument, and then of each result."""
    context = CallContext(stack(CallContext.SIZE))
    context.budget = ENDLESS_BUDGET
    context.stack_limit = context - SAFE_STACK
    context.live = context.spare = Buffer(0)
    context.root = context
    context.host = error
    arguments = Words(stack(function.argument_words * WORD))
    results = Words(stack(function.result_words * WORD))
    memset(results, 0, function.result_words * WORD)
    traits = _take_arguments(context, function, places, arguments)
    if traits < 0:
        return context.error
    variant = function.variants
    for _ in range(function.variant_count):
        if traits & variant.accepts == traits:
            failed = invoke(variant.code, context, results, arguments)
            if not failed:
                outputs = Words(places + function.argument_count * WORD)
                _give_results(variant.results, function.result_count, results, outputs)
            pydsl_sweep(context)
            return context.error if failed else 0
        variant = variant.following()
    _refuse(context, function.unsupported, arguments)
    return context.error


def pydsl_disown(buffer: Buffer) -> None:
    if buffer and fetch_add(buffer.references, -1) == 1:
        pydsl_dispose(buffer)
