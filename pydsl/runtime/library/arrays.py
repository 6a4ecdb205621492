"""NumPy arrays to memrefs and back."""

from __future__ import annotations

from pydsl.runtime.abi import ALIGNMENT, HEADER_ONLY, IMMORTAL, Buffer, CallContext
from pydsl.runtime.library.memory import pydsl_dispose, pydsl_list, pydsl_obtain
from pydsl.runtime.library.system import (
    PY_EQUAL,
    TRUE,
    DType,
    Py_DecRef,
    Py_IncRef,
    PyArray,
    PyArray_NewCopy,
    PyArray_NewFromDescr,
    PyArray_SetBaseObject,
    PyMemoryView,
    PyObject,
    PyObject_RichCompareBool,
    PyObject_Vectorcall,
    PyType_IsSubtype,
    malloc,
    memcpy,
    memset,
)
from pydsl.runtime.steps import (
    ANY_EXTENT,
    ANY_ROWS,
    C_CONTIGUOUS,
    F_CONTIGUOUS,
    NOT_ONE,
    OWNS_DATA,
    WRITABLE,
    Overlap,
    PlanStep,
)
from pydsl.runtime.words import (
    WORD,
    Struct,
    Words,
    address,
    claim,
    overflows,
    stack,
    symbol,
)

BIG_ENDIAN = ord(">")
STRUCTURED = ord("V")
KEEP_ORDER = 2


class BorrowedArray(Buffer):
    """The header for an array that the caller owns, with the range of addresses that it spans."""

    low: int
    high: int


class CallFrame(Struct):
    """The dispatcher's position in a plan and in the words of one call."""

    step: PlanStep
    words: Words
    argument: BorrowedArray
    held: Words
    """Objects to drop when the call ends."""
    held_count: int
    registers: Words
    context: CallContext
    """Null, unless the frame is that of a call into Python."""


class Descriptor(Struct):
    """The start of a memref. Sizes and strides follow."""

    allocated: Buffer
    aligned: int
    offset: int


def pydsl_hold(frame: CallFrame, reference: int) -> int:
    frame.held[frame.held_count] = reference
    frame.held_count += 1
    return reference


def _same_dtype(found: DType, expected: DType) -> bool:
    if found == expected:
        return True
    if expected.codes & 0xFF == STRUCTURED:
        is_alike = found.scalar_type == expected.scalar_type
        return is_alike and Words(PyObject_RichCompareBool(found, expected, PY_EQUAL)) == 1
    same_kind = (found.codes ^ expected.codes) & 0xFF == 0
    swapped = (found.codes >> 16) & 0xFF == BIG_ENDIAN
    return same_kind and not swapped and found.itemsize == expected.itemsize


def pydsl_unbox_array(frame: CallFrame, step: PlanStep, array: PyArray) -> bool:
    rank = step.count
    if array.rank != rank or array.flags & step.mask != step.flags:
        return False
    if not _same_dtype(array.dtype, DType(step.subject)):
        return False
    strided = not step.flags & (C_CONTIGUOUS | F_CONTIGUOUS)
    if strided and step.rows != ANY_ROWS and step.rows != (array.strides[rank - 1] == step.size):
        return False
    descriptor = Descriptor(frame.words)
    sizes = Words(descriptor.following())
    axes = rank + min(step.grain, 1)
    strides = Words(sizes + axes * WORD)
    unit = 1 if step.grain else step.size
    argument = frame.argument
    argument.low = array.data
    argument.high = array.data + step.size
    count = 1
    if step.grain:
        sizes[rank] = count = step.size
        strides[rank] = 1
    for turn in range(rank):
        axis = turn if step.flags & F_CONTIGUOUS else rank - 1 - turn
        sizes[axis] = extent = array.shape[axis]
        wanted = step.key[axis]
        if wanted != extent and wanted != ANY_EXTENT and (wanted != NOT_ONE or extent == 1):
            return False
        # NumPy leaves the stride of an axis unspecified unless it has several elements.
        strides[axis] = count
        if strided and extent > 1:
            strides[axis] = array.strides[axis] // unit
            grain = max(step.grain, unit)
            if array.strides[axis] // grain * grain != array.strides[axis]:
                return False
        reach = strides[axis] * unit * (extent - 1)
        argument.low += min(reach, 0)
        argument.high += max(reach, 0)
        count *= extent
    if not count:
        argument.low = argument.high = 0
    descriptor.aligned = array.data
    descriptor.offset = 0
    frame.words = Words(strides + axes * WORD)
    if frame.context:
        descriptor.allocated = _adopt(frame.context, array)
        return descriptor.allocated != 0
    Words(address(argument.references))[0] = IMMORTAL
    argument.owner = array
    descriptor.allocated = argument
    frame.argument = argument.following()
    return True


def _adopt(context: CallContext, array: PyArray) -> Buffer:
    """A header that keeps an array alive until compiled code releases it, or null."""
    buffer = Buffer(malloc(Buffer.SIZE))
    if buffer:
        pydsl_list(context, buffer)
        buffer.size = HEADER_ONLY
        buffer.owner = array
        Py_IncRef(array)
    return buffer


def _overlaps_itself(array: PyArray) -> bool:
    """Whether two elements may share memory: some stride is within the span of smaller ones."""
    if array.flags & (C_CONTIGUOUS | F_CONTIGUOUS):
        return False
    for axis in range(array.rank):
        span = 0
        for inner in range(array.rank):
            if inner != axis and abs(array.strides[inner]) <= abs(array.strides[axis]):
                span += abs(array.strides[inner]) * (array.shape[inner] - 1)
        if array.shape[axis] > 1 and abs(array.strides[axis]) < span + array.dtype.itemsize:
            return True
    return False


def _mapping(array: PyArray) -> PyObject:
    """The `mmap` that an array lies in, or null."""
    base = PyObject(array.base)
    while base and base.type != symbol("pydsl_mmap"):
        if base.type == symbol("PyMemoryView_Type"):
            base = PyMemoryView(base).exporter
        elif PyType_IsSubtype(base.type, symbol("PyArray_Type")):
            base = PyArray(base).base
        else:
            base = PyObject(0)
    return base


def _share_a_file(first: BorrowedArray, second: BorrowedArray) -> bool:
    """Also true, with an exception set, if Python could not be asked."""
    arguments = Words(stack(32))
    arguments[0] = first.owner
    arguments[1] = _mapping(PyArray(first.owner))
    arguments[2] = second.owner
    arguments[3] = _mapping(PyArray(second.owner))
    if not arguments[3] or arguments[1] == arguments[3] or not first.high or not second.high:
        return False
    answer = Words(PyObject_Vectorcall(symbol("pydsl_share_bytes"), arguments, 4, 0))
    Py_DecRef(answer)
    return not answer or answer == symbol(TRUE)


def pydsl_overlap(first: BorrowedArray, count: int, written: Words) -> int:
    """The `Overlap` of the arrays that are written with the others, and with themselves."""
    found = Overlap.NONE
    for index in range(count):
        if written[index]:
            target = BorrowedArray(first + index * BorrowedArray.SIZE)
            is_mapped = _mapping(PyArray(target.owner))
            if _overlaps_itself(PyArray(target.owner)):
                found = Overlap.ADDRESSES
            other = first
            for _ in range(count):
                if is_mapped and _share_a_file(target, other):
                    return Overlap.FILE
                if other != target and other.low < target.high and target.low < other.high:
                    found = Overlap.ADDRESSES
                other = other.following()
    return found


def _wrap(dtype: int, rank: int, sizes: Words, strides: Words, data: int, flags: int) -> PyArray:
    Py_IncRef(dtype)
    cls = symbol("PyArray_Type")
    return PyArray(PyArray_NewFromDescr(cls, dtype, rank, sizes, strides, data, flags, 0))


def _give(buffer: Buffer, array: PyArray) -> bool:
    """Make an array the owner of a buffer, which it will free through `pydsl_array_free`.

    False if the buffer has one by now, since two threads may pass it to Python at once.
    """
    if not claim(buffer.owner, array):
        return False
    Py_IncRef(array)
    array.flags |= OWNS_DATA
    array.allocator = symbol("pydsl_allocator")
    Py_IncRef(array.allocator)
    return True


def _covers(array: PyArray, buffer: Buffer) -> bool:
    size = array.dtype.itemsize
    for axis in range(array.rank):
        size *= array.shape[axis]
    whole = array.data == buffer + ALIGNMENT and size == buffer.size
    return whole and array.flags & (C_CONTIGUOUS | F_CONTIGUOUS) != 0


def _is_same(array: PyArray, step: PlanStep, sizes: Words, strides: Words, data: int) -> bool:
    if array.data != data or array.rank != step.count:
        return False
    if not _same_dtype(array.dtype, DType(step.subject)):
        return False
    empty = False
    strided_alike = True
    for axis in range(step.count):
        if array.shape[axis] != sizes[axis]:
            return False
        empty = empty or sizes[axis] == 0
        strided_alike = strided_alike and (sizes[axis] == 1 or array.strides[axis] == strides[axis])
    return empty or strided_alike


def pydsl_box_array(frame: CallFrame, step: PlanStep) -> int:
    """A new reference to the array for the next memref, or null on an error."""
    descriptor = Descriptor(frame.words)
    sizes = Words(descriptor.following())
    axes = step.count + min(step.grain, 1)
    strides = Words(sizes + axes * WORD)
    frame.words = Words(strides + axes * WORD)
    unit = 1 if step.grain else step.size
    flags = step.flags
    if step.mask:
        flags *= frame.words[0] & 1
        frame.words = Words(frame.words + WORD)
    for axis in range(step.count):
        strides[axis] *= unit
    data = descriptor.aligned + descriptor.offset * unit
    buffer = descriptor.allocated
    if buffer and buffer.owner:
        flags &= PyArray(buffer.owner).flags
        alike = flags == PyArray(buffer.owner).flags & WRITABLE and not step.rows
        if alike and _is_same(PyArray(buffer.owner), step, sizes, strides, data):
            Py_IncRef(buffer.owner)
            return buffer.owner
    array = _wrap(step.subject, step.count, sizes, strides, data, flags)
    if not array:
        return 0
    if not buffer:
        copy = PyArray_NewCopy(array, KEEP_ORDER)
        Py_DecRef(array)
        return Words(copy)
    if not buffer.owner:
        if flags and _covers(array, buffer) and _give(buffer, array):
            return array
        length = Words(stack(8))
        length[0] = buffer.size // step.size
        base = _wrap(step.subject, 1, length, Words(0), buffer + ALIGNMENT, WRITABLE)
        if not base:
            Py_DecRef(array)
            return 0
        _give(buffer, base)
        Py_DecRef(base)
    Py_IncRef(buffer.owner)
    if PyArray_SetBaseObject(array, buffer.owner):
        Py_DecRef(array)
        return 0
    return array


# NumPy's `PyDataMemAllocator`, for the arrays that own a buffer.


def pydsl_array_malloc(_state: int, size: int) -> int:
    buffer = pydsl_obtain(size)
    return buffer + ALIGNMENT if buffer else 0


def pydsl_array_calloc(_state: int, count: int, size: int) -> int:
    data = 0 if overflows(count, size) else pydsl_array_malloc(0, count * size)
    if data:
        memset(data, 0, count * size)
    return data


def pydsl_array_realloc(_state: int, old: int, size: int) -> int:
    data = pydsl_array_malloc(0, size)
    if data and old:
        memcpy(data, old, min(size, Buffer(old - ALIGNMENT).size))
        pydsl_array_free(0, old, 0)
    return data


def pydsl_array_free(_state: int, data: int, _size: int) -> None:
    if data:
        pydsl_dispose(Buffer(data - ALIGNMENT))
