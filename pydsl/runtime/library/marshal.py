"""Copies Python's containers and instances into boxes before a call, and back after it.

An object becomes one box however often it is met, and a box becomes one object. Each waits in a
queue for its contents, so that neither a cycle nor a long chain recurses.
"""

from __future__ import annotations

import sys

from pydsl.runtime.abi import CallContext
from pydsl.runtime.boxes import (
    Attribute,
    Boundary,
    Box,
    BoxCodec,
    BoxLayout,
    Codec,
    CodecKind,
    View,
)
from pydsl.runtime.library.arrays import (
    BorrowedArray,
    CallFrame,
    pydsl_box_array,
    pydsl_unbox_array,
)
from pydsl.runtime.library.boxes import pydsl_block, pydsl_new_box, pydsl_splice
from pydsl.runtime.library.calls import pydsl_box, pydsl_box_string, pydsl_unbox
from pydsl.runtime.library.host import pydsl_begin
from pydsl.runtime.library.instances import pydsl_own_attribute, pydsl_set_attribute
from pydsl.runtime.library.memory import pydsl_sweep
from pydsl.runtime.library.strings import pydsl_list_of_strings, pydsl_read_string
from pydsl.runtime.library.system import (
    TUPLE_ITEMS,
    Boxed,
    Py_DecRef,
    Py_IncRef,
    PyArray,
    PyErr_NoMemory,
    PyErr_Occurred,
    PyFloat_FromDouble,
    PyList_Append,
    PyList_New,
    PyList_SetSlice,
    PyLong_AsLongLongAndOverflow,
    PyLong_FromLongLong,
    PyObject_CallOneArg,
    PyObject_Vectorcall,
    PySequence_Tuple,
    PyTuple,
    PyTuple_New,
    memcpy,
    memset,
)
from pydsl.runtime.steps import WRITABLE, PlanStep
from pydsl.runtime.words import WORD, Struct, Words, inline, narrow, stack, symbol

MAX_DESCRIPTOR = (3 + 2 * 64) * WORD
FIRST_TABLE = 32
GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)
MAX_KEY_DEPTH = 64
APART = 1
"""What the table has for an object that no box may stand for."""


class Byte(Struct):
    value: int = narrow(8)


class Pair(Struct):
    first: int
    second: int


class Marshaller(Struct):
    context: CallContext
    kept: int
    """A Python list of what must live until the call has ended."""
    queue: Box
    """Pairs of a box and its `BoxCodec`."""
    table: Pair
    """Pairs of an object and its box, by open addressing."""
    mask: int
    count: int
    urgency: int
    """While keys are converted: how much deeper their parts are filled at once."""
    pairs: BoxLayout = inline(4)


def _items(sequence: int) -> Words:
    return Words(sequence + TUPLE_ITEMS)


def _keep(marshaller: Marshaller, subject: int) -> bool:
    return not PyList_Append(marshaller.kept, subject)


def _enqueue(marshaller: Marshaller, box: Box, codec: BoxCodec) -> bool:
    queue = marshaller.queue
    if pydsl_splice(marshaller.context, queue, queue.length, 0, 1):
        return _no_memory()
    entry = Pair(queue.items + (queue.length - 1) * Pair.SIZE)
    entry.first = box
    entry.second = codec
    return True


def _no_memory() -> bool:
    PyErr_NoMemory()
    return False


def _slot(marshaller: Marshaller, subject: int) -> Pair:
    """Where an object is in the table, or would be."""
    index = (subject * GOLDEN) >> 32
    while True:
        slot = Pair(marshaller.table + (index & marshaller.mask) * Pair.SIZE)
        if not slot.first or slot.first == subject:
            return slot
        index += 1


def _resize(marshaller: Marshaller, size: int) -> bool:
    old = marshaller.table
    count = marshaller.mask + 1
    marshaller.table = Pair(pydsl_block(marshaller.context, size * Pair.SIZE))
    if not marshaller.table:
        return _no_memory()
    memset(marshaller.table, 0, size * Pair.SIZE)
    marshaller.mask = size - 1
    for _ in range(count):
        if old.first:
            memcpy(_slot(marshaller, old.first), old, Pair.SIZE)
        old = old.following()
    return True


def _remember(marshaller: Marshaller, subject: int, box: int) -> bool:
    slot = _slot(marshaller, subject)
    slot.first = subject
    slot.second = box
    marshaller.count += 1
    return marshaller.count * 2 <= marshaller.mask or _resize(marshaller, marshaller.mask * 4 + 4)


def _box_for(marshaller: Marshaller, codec: BoxCodec, subject: Boxed) -> Box:
    """The box that stands for an object, or null. The marshaller keeps a reference to it."""
    box = Box(_slot(marshaller, subject).second if codec.blank else 0)
    if box:
        return box if box != APART and box.layout == codec.layout else Box(0)
    box = pydsl_new_box(marshaller.context, codec.layout, 0)
    if not box:
        return Box(_no_memory())
    box.origin = subject
    if codec.blank and not _remember(marshaller, subject, box):
        return Box(0)
    return box if _keep(marshaller, subject) and _enqueue(marshaller, box, codec) else Box(0)


def _read_array(marshaller: Marshaller, codec: Codec, array: PyArray, record: int) -> bool:
    frame = CallFrame(stack(CallFrame.SIZE))
    frame.words = Words(record + codec.offset)
    frame.context = CallContext(0)
    frame.argument = BorrowedArray(pydsl_block(marshaller.context, BorrowedArray.SIZE))
    if not frame.argument:
        return _no_memory()
    if codec.tag >= 0:
        Byte(record + codec.tag).value = array.flags & WRITABLE != 0
    return pydsl_unbox_array(frame, codec.step, array) and _keep(marshaller, array)


def _read(marshaller: Marshaller, codec: Codec, subject: Boxed, record: int) -> bool:
    """Write an object's leaves. False if it is not what the codec takes, or on an error."""
    kind = codec.kind
    place = Words(record + codec.offset)
    scratch = Words(stack(16))
    if kind == CodecKind.CONSTANT:
        return subject == codec.subject
    if kind == CodecKind.CHOICE:
        for index in range(codec.count):
            if _read(marshaller, Codec(codec.parts[index]), subject, record):
                Byte(place).value = index
                return True
            if PyErr_Occurred():
                break
        return False
    if subject.type != codec.cls:
        return False
    if kind == CodecKind.FLOAT:
        place[0] = subject.content[0]
        return True
    if kind == CodecKind.INT:
        scratch[0] = 0
        place[0] = PyLong_AsLongLongAndOverflow(subject, scratch)
        return not scratch[0]
    if kind == CodecKind.BOX:
        place[0] = box = _box_for(marshaller, BoxCodec(codec.subject), subject)
        if box:
            box.references += 1
        return box != 0
    if kind == CodecKind.STRING:
        place[0] = subject
        if pydsl_read_string(marshaller.context, BoxLayout(codec.subject), View(place)):
            return False
        View(place).box.origin = subject
        return _keep(marshaller, subject)
    if kind == CodecKind.TUPLE:
        fits = PyTuple(subject).length == codec.count
        for index in range(codec.count):
            part = Codec(codec.parts[index])
            fits = fits and _read(marshaller, part, Boxed(_items(subject)[index]), record)
        return fits
    if kind == CodecKind.ARRAY:
        return _read_array(marshaller, codec, PyArray(subject), record)
    if kind == CodecKind.CONVERT:
        converted = Boxed(PyObject_CallOneArg(codec.subject, subject))
        fits = converted != 0 and _read(marshaller, Codec(codec.parts[0]), converted, record)
        Py_DecRef(converted)
        return fits
    frame = CallFrame(stack(CallFrame.SIZE))
    frame.step = codec.step
    frame.words = scratch
    fits = pydsl_unbox(frame, subject)
    memcpy(place, scratch, codec.size)
    return fits


def _read_column(
    marshaller: Marshaller, box: Box, codec: Codec, source: int, is_first: int
) -> bool:
    column = PyTuple(PySequence_Tuple(source))
    if not column:
        return False
    fits = True
    if is_first and pydsl_splice(marshaller.context, box, 0, 0, column.length):
        fits = _no_memory()
    fits = fits and column.length == box.length
    record = box.items
    for index in range(box.length):
        fits = fits and _read(marshaller, codec, Boxed(_items(column)[index]), record)
        record += box.layout.stride
    Py_DecRef(column)
    return fits


def _read_attributes(marshaller: Marshaller, box: Box, codec: BoxCodec) -> bool:
    fits = True
    attribute = Attribute(codec.attributes)
    for index in range(codec.fields):
        if fits and attribute.is_loaded:
            found = Boxed(pydsl_own_attribute(box.origin, attribute, codec.unset))
            fits = found != 0 and _read(marshaller, Codec(codec.parts[index]), found, box)
            Py_DecRef(found)
        attribute = attribute.following()
    return fits


def _read_contents(marshaller: Marshaller, box: Box, codec: BoxCodec) -> bool:
    if codec.unset:
        return _read_attributes(marshaller, box, codec)
    if not codec.contents:
        return _read_column(marshaller, box, Codec(codec.parts[0]), box.origin, 1)
    contents = PyTuple(PyObject_CallOneArg(codec.contents, box.origin))
    if not contents:
        return False
    fits = (
        contents.type == symbol("PyTuple_Type") and contents.length == codec.fields + codec.columns
    )
    for index in range(codec.fields + codec.columns):
        part = Codec(codec.parts[index])
        if fits and index < codec.fields:
            fits = _read(marshaller, part, Boxed(_items(contents)[index]), box)
        elif fits:
            fits = _read_column(
                marshaller, box, part, _items(contents)[index], index == codec.fields
            )
    Py_DecRef(contents)
    return fits


def _start(context: CallContext) -> Marshaller:
    marshaller = Marshaller(pydsl_block(context, Marshaller.SIZE))
    if not marshaller:
        return Marshaller(_no_memory())
    memset(marshaller, 0, Marshaller.SIZE)
    marshaller.context = context
    marshaller.mask = -1
    marshaller.pairs.size = Box.SIZE
    marshaller.pairs.stride = Pair.SIZE
    marshaller.queue = pydsl_new_box(context, marshaller.pairs, 8)
    if not marshaller.queue or not _resize(marshaller, FIRST_TABLE):
        return Marshaller(_no_memory())
    context.kept = marshaller.kept = marshaller.queue.origin = PyList_New(0)
    return marshaller if marshaller.kept else Marshaller(0)


def pydsl_read_boxes(context: CallContext, boundary: Boundary, words: Words) -> int:
    """Replace the objects among the arguments by boxes. Gives 1 if they do not fit, or on an error.

    Whatever it gives, the caller must drop the context's `kept`.
    """
    context.marshaller = marshaller = _start(context)
    if not marshaller:
        return 1
    for index in range(boundary.inputs):
        word = boundary.arguments[2 * index]
        codec = Codec(boundary.arguments[2 * index + 1])
        if not codec:
            fits = _remember(marshaller, words[word], APART)
        else:
            fits = _read(marshaller, codec, Boxed(words[word]), words + word * WORD)
        if not fits:
            return 1
    for index in range(marshaller.queue.length):
        entry = Pair(marshaller.queue.items + index * Pair.SIZE)
        if not _read_contents(marshaller, Box(entry.first), BoxCodec(entry.second)):
            return 1
    return 0


def pydsl_boxes_fit(boundary: Boundary, words: Words) -> int:
    """Whether a call could take these objects."""
    context = CallContext(stack(CallContext.SIZE))
    pydsl_begin(context, context)
    failed = pydsl_read_boxes(context, boundary, words)
    Py_DecRef(context.kept)
    pydsl_sweep(context)
    return not failed


def _object_for(marshaller: Marshaller, codec: BoxCodec, box: Box) -> int:
    """A borrowed reference to the object that a box stands for, or null on an error."""
    if not box:
        # Ctrl-C can come between making room for items and setting them.
        return Words(symbol("_Py_NoneStruct"))
    if box.origin:
        return box.origin
    is_complete = not codec.blank
    if is_complete:
        made = _fill(marshaller, codec, box)
    elif codec.fill or codec.unset:
        made = PyObject_Vectorcall(codec.blank, 0, 0, 0)
    elif Codec(codec.parts[0]).kind == CodecKind.STRING:
        made = pydsl_list_of_strings(box, Codec(codec.parts[0]).size)
        is_complete = True
    else:
        made = PyList_New(0)
    if made and _keep(marshaller, made) and (is_complete or _enqueue(marshaller, box, codec)):
        box.origin = made
    Py_DecRef(made)
    return box.origin


def _fill_now(marshaller: Marshaller, codec: BoxCodec, box: Box) -> int:
    """A key is hashed before its turn in the queue comes. Gives its object, or null on an error."""
    is_current = _slot(marshaller, box.origin).first and not codec.is_written
    if is_current or not codec.blank or _slot(marshaller, box).first:
        return box.origin
    marshaller.urgency -= 1
    answer = _fill(marshaller, codec, box) if _remember(marshaller, box, APART) else 0
    marshaller.urgency += 1
    Py_DecRef(answer)
    return box.origin if answer else 0


def _write_array(codec: Codec, record: int) -> int:
    """Boxing changes the descriptor, so it gets a copy."""
    frame = CallFrame(stack(CallFrame.SIZE))
    frame.words = Words(memcpy(stack(MAX_DESCRIPTOR + WORD), record + codec.offset, codec.size))
    if codec.tag >= 0:
        Words(frame.words + codec.size)[0] = Byte(record + codec.tag).value
    return pydsl_box_array(frame, PlanStep(codec.make))


def _write(marshaller: Marshaller, codec: Codec, record: int) -> int:
    """A new reference to the object whose leaves are in a record, or null on an error."""
    kind = codec.kind
    place = Words(record + codec.offset)
    if kind == CodecKind.INT:
        return Words(PyLong_FromLongLong(place[0]))
    if kind == CodecKind.FLOAT:
        return Words(PyFloat_FromDouble(place[0]))
    if kind == CodecKind.STRING:
        return pydsl_box_string(View(place), codec.size)
    if kind == CodecKind.CHOICE:
        return _write(marshaller, Codec(codec.parts[Byte(place).value]), record)
    if kind == CodecKind.ARRAY:
        return _write_array(codec, record)
    if kind == CodecKind.NUMBER:
        frame = CallFrame(stack(CallFrame.SIZE))
        frame.step = codec.step
        frame.words = Words(memcpy(stack(16), place, codec.size))
        return pydsl_box(frame)
    if kind == CodecKind.CONVERT:
        item = _write(marshaller, Codec(codec.parts[0]), record)
        made = PyObject_CallOneArg(codec.make, item) if item else 0
        Py_DecRef(item)
        return Words(made)
    if kind == CodecKind.TUPLE:
        made = PyTuple_New(codec.count)
        for index in range(codec.count):
            if made:
                made = _put(made, index, _write(marshaller, Codec(codec.parts[index]), record))
        return Words(made)
    made = codec.subject
    if kind == CodecKind.BOX:
        made = _object_for(marshaller, BoxCodec(made), Box(place[0]))
        if made and marshaller.urgency:
            made = _fill_now(marshaller, BoxCodec(codec.subject), Box(place[0]))
    Py_IncRef(made)
    return Words(made)


def _put(sequence: int, index: int, item: int) -> int:
    """The tuple with one more of its items. If that is null, so is the answer."""
    _items(sequence)[index] = item
    if item:
        return sequence
    Py_DecRef(sequence)
    return 0


def _counts(codec: BoxCodec, record: int) -> bool:
    return codec.deleted < 0 or not Byte(record + codec.deleted).value


def _column(marshaller: Marshaller, codec: BoxCodec, part: Codec, box: Box) -> int:
    stride = box.layout.stride
    count = 0
    for index in range(box.length):
        count += _counts(codec, box.items + index * stride)
    column = PyTuple_New(count)
    count = 0
    for index in range(box.length):
        if column and _counts(codec, box.items + index * stride):
            column = _put(column, count, _write(marshaller, part, box.items + index * stride))
            count += 1
    return Words(column)


def _write_attributes(marshaller: Marshaller, codec: BoxCodec, box: Box) -> int:
    """An object that the kernel has made gets them all."""
    is_new = not _slot(marshaller, box.origin).first
    attribute = Attribute(codec.attributes)
    for index in range(codec.fields):
        if is_new or attribute.is_assigned:
            part = _write(marshaller, Codec(codec.parts[index]), box)
            failed = not part or pydsl_set_attribute(box.origin, attribute, part, codec.unset)
            Py_DecRef(part)
            if failed:
                return 0
        attribute = attribute.following()
    Py_IncRef(box.origin)
    return box.origin


def _fill(marshaller: Marshaller, codec: BoxCodec, box: Box) -> int:
    """Hand a box's contents to its family, after the object if it has one. Gives the answer."""
    if codec.unset:
        return _write_attributes(marshaller, codec, box)
    first = codec.blank != 0
    count = first + codec.fields + codec.columns
    arguments = PyTuple_New(count)
    if first and arguments:
        Py_IncRef(box.origin)
        _items(arguments)[0] = box.origin
    for index in range(count - first):
        part = Codec(codec.parts[index])
        if arguments and index < codec.fields:
            arguments = _put(arguments, first + index, _write(marshaller, part, box))
        elif arguments:
            urgency = marshaller.urgency
            if codec.is_hashed and index == codec.fields and not urgency:
                marshaller.urgency = MAX_KEY_DEPTH
            arguments = _put(arguments, first + index, _column(marshaller, codec, part, box))
            marshaller.urgency = urgency
    answer = 0
    if arguments and codec.fill:
        answer = PyObject_Vectorcall(codec.fill, _items(arguments), count, 0)
    elif arguments and not PyList_SetSlice(box.origin, 0, sys.maxsize, _items(arguments)[1]):
        answer = box.origin
        Py_IncRef(answer)
    Py_DecRef(arguments)
    return answer


def pydsl_write_boxes(context: CallContext, boundary: Boundary, words: Words) -> int:
    """Write back what may have changed, and replace the boxes among the results by objects.

    After a failed call, `words` is null. Gives 1 on an error.
    """
    marshaller = Marshaller(context.marshaller)
    given = marshaller.queue.length
    for index in range(boundary.outputs if words else 0):
        word = boundary.results[2 * index]
        # A part of the result that is absent has no box.
        if words[word]:
            codec = BoxCodec(Codec(boundary.results[2 * index + 1]).subject)
            words[word] = _object_for(marshaller, codec, Box(words[word]))
            if not words[word]:
                return 1
    for index in range(marshaller.queue.length):
        entry = Pair(marshaller.queue.items + index * Pair.SIZE)
        codec = BoxCodec(entry.second)
        if index >= given or codec.is_written:
            answer = _fill(marshaller, codec, Box(entry.first))
            if not answer:
                return 1
            Py_DecRef(answer)
    return 0
