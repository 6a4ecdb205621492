"""What the library uses of libc, CPython and NumPy."""

from __future__ import annotations

from pydsl.runtime.words import CFunction, Struct, Words, inline, narrow

malloc = CFunction()
calloc = CFunction()
free = CFunction(returns="void")
memcpy = CFunction()
memmove = CFunction()
memset = CFunction()
madvise = CFunction(returns="i32")
clock_gettime = CFunction(returns="i32")
sched_yield = CFunction(returns="i32")
usleep = CFunction(returns="i32")
pthread_self = CFunction()
pthread_getattr_np = CFunction(returns="i32")
pthread_attr_getstack = CFunction(returns="i32")
pthread_attr_destroy = CFunction(returns="i32")

Py_IncRef = CFunction(returns="void")
Py_DecRef = CFunction(returns="void")
PyBool_FromLong = CFunction()
PyBytes_AsString = CFunction()
PyBytes_FromStringAndSize = CFunction()
PyContextVar_Get = CFunction(returns="i32")
PyCriticalSection_Begin = CFunction(returns="void")
PyCriticalSection_End = CFunction(returns="void")
PyDict_GetItemRef = CFunction(returns="i32")
PyDict_GetItemWithError = CFunction()
PyDict_SetItem = CFunction(returns="i32")
PyErr_CheckSignals = CFunction(returns="i32")
PyErr_Clear = CFunction(returns="void")
PyErr_ExceptionMatches = CFunction(returns="i32")
PyErr_Fetch = CFunction(returns="void")
PyErr_NoMemory = CFunction()
PyErr_NormalizeException = CFunction(returns="void")
PyErr_Occurred = CFunction()
PyErr_SetObject = CFunction(returns="void")
PyErr_WriteUnraisable = CFunction(returns="void")
PyEval_RestoreThread = CFunction(returns="void")
PyEval_SaveThread = CFunction()
PyException_GetContext = CFunction()
PyException_SetContext = CFunction(returns="void")
PyException_SetTraceback = CFunction(returns="i32")
PyFloat_FromDouble = CFunction(takes="double")
PyGILState_Ensure = CFunction(returns="i32")
PyGILState_GetThisThreadState = CFunction()
PyGILState_Release = CFunction(returns="void")
PyList_GetItemRef = CFunction()
PyList_GetSlice = CFunction()
PyLong_AsLongLongAndOverflow = CFunction()
PyLong_AsVoidPtr = CFunction()
PyLong_FromLongLong = CFunction()
PyComplex_FromDoubles = CFunction(takes="double")
PyObject_CallOneArg = CFunction()
PyObject_GenericGetAttr = CFunction()
PyObject_GenericGetDict = CFunction()
PyObject_GenericSetAttr = CFunction(returns="i32")
PyObject_GetAttr = CFunction()
PyObject_RichCompareBool = CFunction(returns="i32")
PyObject_Size = CFunction()
PyObject_Vectorcall = CFunction()
PyThread_acquire_lock = CFunction(returns="i32")
PyThread_allocate_lock = CFunction()
PyThread_get_thread_ident = CFunction()
PyThread_release_lock = CFunction(returns="void")
PyTuple_New = CFunction()
PyErr_NoMemory = CFunction()
PyList_Append = CFunction(returns="i32")
PyList_New = CFunction()
PyList_SetSlice = CFunction(returns="i32")
PySequence_Tuple = CFunction()
PyType_IsSubtype = CFunction(returns="i32")
PyUnicode_AsUCS4 = CFunction()
PyUnicode_FromKindAndData = CFunction()

PyArray_NewCopy = CFunction()
PyArray_NewFromDescr = CFunction()
PyArray_Scalar = CFunction()
PyArray_SetBaseObject = CFunction(returns="i32")

PY_EQUAL = 2
NONE = "_Py_NoneStruct"
TRUE = "_Py_TrueStruct"
HEAD = object.__basicsize__


class PyObject(Struct, start=HEAD - 8):
    type: int


class Boxed(PyObject):
    """A float, a complex number or a NumPy scalar."""

    content: Words = inline(2)


class PyType(PyObject):
    length: int
    name: int
    instance_size: int


class PyDict(PyObject):
    length: int
    version: int


class PyList(PyObject):
    length: int
    items: Words


class PyTuple(PyObject):
    length: int


class PyMemoryView(PyObject):
    header: Words = inline(6)
    exporter: PyObject


TUPLE_ITEMS = tuple.__basicsize__


class DType(PyObject):
    scalar_type: int
    codes: int
    """Bytes that hold the kind, the type character and the byte order."""
    flags: int
    itemsize: int


class PyArray(PyObject):
    data: int
    rank: int = narrow(32)
    shape: Words
    strides: Words
    base: PyObject
    dtype: DType
    flags: int = narrow(32)
    weak_references: int
    buffer_info: int
    allocator: int
