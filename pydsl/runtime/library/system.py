"""What the library uses of libc, CPython and NumPy."""

from __future__ import annotations

from pydsl.runtime.words import Foreign, Struct, Words, inline, narrow

malloc = Foreign()
free = Foreign(returns="void")
memcpy = Foreign()
memset = Foreign()
madvise = Foreign(returns="i32")
clock_gettime = Foreign(returns="i32")
sched_yield = Foreign(returns="i32")
usleep = Foreign(returns="i32")
pthread_self = Foreign()
pthread_getattr_np = Foreign(returns="i32")
pthread_attr_getstack = Foreign(returns="i32")
pthread_attr_destroy = Foreign(returns="i32")

Py_IncRef = Foreign(returns="void")
Py_DecRef = Foreign(returns="void")
PyBool_FromLong = Foreign()
PyDict_GetItemWithError = Foreign()
PyErr_CheckSignals = Foreign(returns="i32")
PyErr_Clear = Foreign(returns="void")
PyErr_ExceptionMatches = Foreign(returns="i32")
PyErr_Fetch = Foreign(returns="void")
PyErr_NormalizeException = Foreign(returns="void")
PyErr_Occurred = Foreign()
PyErr_SetObject = Foreign(returns="void")
PyEval_RestoreThread = Foreign(returns="void")
PyEval_SaveThread = Foreign()
PyFloat_FromDouble = Foreign(takes="double")
PyGILState_Ensure = Foreign(returns="i32")
PyGILState_Release = Foreign(returns="void")
PyLong_AsLongLongAndOverflow = Foreign()
PyLong_AsVoidPtr = Foreign()
PyLong_FromLongLong = Foreign()
PyComplex_FromDoubles = Foreign(takes="double")
PyObject_CallOneArg = Foreign()
PyObject_RichCompareBool = Foreign(returns="i32")
PyObject_Vectorcall = Foreign()
PyThread_acquire_lock = Foreign(returns="i32")
PyThread_allocate_lock = Foreign()
PyThread_release_lock = Foreign(returns="void")
PyTuple_New = Foreign()

PyArray_NewCopy = Foreign()
PyArray_NewFromDescr = Foreign()
PyArray_Scalar = Foreign()
PyArray_SetBaseObject = Foreign(returns="i32")

PY_EQUAL = 2
TRUE = "_Py_TrueStruct"
HEAD = object.__basicsize__


class Object(Struct, start=HEAD - 8):
    type: int


class Boxed(Object):
    """A float, a complex number or a NumPy scalar."""

    content: Words = inline(2)


class Type(Object):
    length: int
    name: int
    instance_size: int


class Dict(Object):
    length: int
    version: int


class List(Object):
    length: int
    items: Words


class Tuple(Object):
    length: int


TUPLE_ITEMS = tuple.__basicsize__


class DType(Object):
    scalar_type: int
    codes: int
    """Bytes that hold the kind, the type character and the byte order."""
    flags: int
    itemsize: int


class Array(Object):
    data: int
    rank: int = narrow(32)
    shape: Words
    strides: Words
    base: int
    dtype: DType
    flags: int = narrow(32)
    weak_references: int
    buffer_info: int
    allocator: int
