"""The CPython function behind every kernel. It follows plans, which `steps` describes."""

from __future__ import annotations

import sys

from pydsl.runtime.abi import VERIFIES_BOXES, CallContext
from pydsl.runtime.boxes import Box, View
from pydsl.runtime.library.arrays import (
    BorrowedArray,
    CallFrame,
    pydsl_box_array,
    pydsl_hold,
    pydsl_overlap,
    pydsl_unbox_array,
)
from pydsl.runtime.library.audit import pydsl_audited
from pydsl.runtime.library.guards import pydsl_context_holds, pydsl_item_holds, pydsl_plans
from pydsl.runtime.library.host import pydsl_begin, pydsl_finish
from pydsl.runtime.library.memory import pydsl_sweep
from pydsl.runtime.library.system import (
    PY_EQUAL,
    TRUE,
    TUPLE_ITEMS,
    Boxed,
    Py_DecRef,
    Py_IncRef,
    PyArray,
    PyArray_Scalar,
    PyBool_FromLong,
    PyBytes_FromStringAndSize,
    PyComplex_FromDoubles,
    PyErr_Clear,
    PyErr_ExceptionMatches,
    PyErr_Occurred,
    PyErr_SetObject,
    PyEval_RestoreThread,
    PyException_GetContext,
    PyException_SetContext,
    PyFloat_FromDouble,
    PyList,
    PyLong_AsLongLongAndOverflow,
    PyLong_AsVoidPtr,
    PyLong_FromLongLong,
    PyObject_CallOneArg,
    PyObject_GetAttr,
    PyObject_RichCompareBool,
    PyObject_Vectorcall,
    PyTuple,
    PyTuple_New,
    PyType,
    PyUnicode_FromKindAndData,
    memcpy,
)
from pydsl.runtime.steps import CallPlan, Overlap, PlanStep, StepKind
from pydsl.runtime.words import WORD, Words, invoke, stack, symbol

DECLINED = 1
"""The result of a plan that does not match the call. No object has this address."""


def _items(sequence: int) -> Words:
    return Words(sequence + TUPLE_ITEMS)


def _put(frame: CallFrame, word: int) -> None:
    frame.words[0] = word
    frame.words = Words(frame.words + WORD)


def _take(frame: CallFrame, size: int) -> Words:
    """The place of the next value, which has that many bytes."""
    place = frame.words
    frame.words = Words(place + ((size + WORD - 1) & -WORD))
    return place


def _operand(frame: CallFrame, step: PlanStep) -> Boxed:
    return Boxed(step.subject if step.subject else frame.registers[step.count])


def pydsl_unbox(frame: CallFrame, subject: Boxed) -> bool:
    """Take the next step on an object. False if the object is not what the step expects."""
    step = frame.step
    frame.step = step.following()
    kind = step.kind
    if kind == StepKind.CONSTANT:
        return subject == _operand(frame, step)
    if subject.type != step.holder:
        return False
    if kind == StepKind.ARRAY:
        return pydsl_unbox_array(frame, step, PyArray(subject))
    if kind == StepKind.FLOAT:
        _put(frame, subject.content[0])
    elif kind == StepKind.INT:
        overflow = Words(stack(8))
        overflow[0] = 0
        _put(frame, PyLong_AsLongLongAndOverflow(subject, overflow))
        return not overflow[0]
    elif kind == StepKind.OBJECT:
        _put(frame, subject)
    elif kind == StepKind.STRING:
        view = _take(frame, View.SIZE)
        view[0] = subject
        return not frame.context or not invoke(step.key, frame.context, step.subject, view)
    elif kind == StepKind.BOOL:
        _put(frame, subject == symbol(TRUE))
    elif kind == StepKind.EQUAL:
        return Words(PyObject_RichCompareBool(subject, step.subject, PY_EQUAL)) == 1
    elif kind == StepKind.ATTRIBUTE:
        converted = Boxed(pydsl_hold(frame, PyObject_GetAttr(subject, step.key)))
        return converted != 0 and pydsl_unbox(frame, converted)
    elif kind == StepKind.HOLD:
        frame.registers[step.count] = subject
        for index in range(step.count * step.mask):
            if frame.registers[index] == subject:
                return False
    elif kind == StepKind.CONVERT:
        converted = Boxed(pydsl_hold(frame, PyObject_CallOneArg(step.subject, subject)))
        return converted != 0 and pydsl_unbox(frame, converted)
    elif kind == StepKind.TWICE:
        return pydsl_unbox(frame, subject) and pydsl_unbox(frame, subject)
    elif kind == StepKind.TUPLE:
        if PyTuple(subject).length != step.count:
            return False
        for index in range(step.count):
            if not pydsl_unbox(frame, Boxed(_items(subject)[index])):
                return False
    else:
        memcpy(_take(frame, step.size), subject.content, step.size)
    return True


def _accepts(plan: CallPlan, frame: CallFrame, arguments: Words) -> bool:
    start = frame.words
    step = plan.arguments
    while step.kind != StepKind.END:
        kind = step.kind
        frame.step = step.following()
        if kind == StepKind.ARGUMENT:
            passes = pydsl_unbox(frame, Boxed(arguments[step.count]))
        elif kind == StepKind.ITEM:
            passes = pydsl_item_holds(step)
        elif kind == StepKind.MEMBER:
            passes = step.key[0] == step.subject
        elif kind == StepKind.CONTEXT:
            passes = pydsl_context_holds(step)
        elif kind == StepKind.GIVEN:
            passes = pydsl_unbox(frame, _operand(frame, step))
        else:
            passes = start[step.count] == start[step.size]
        if not passes:
            return False
        step = frame.step
    return True


def pydsl_box_string(view: View, unit: int) -> int:
    """A new reference to a `str` or a `bytes`, or null on an error. An empty view needs no box."""
    box = Box(view.box)
    if view.length and box.origin and view.length == box.length:
        Py_IncRef(box.origin)
        return box.origin
    items = box.items + view.start * unit if view.length else view
    if unit == 1:
        return Words(PyBytes_FromStringAndSize(items, view.length))
    return Words(PyUnicode_FromKindAndData(unit, items, view.length))


def pydsl_box(frame: CallFrame) -> int:
    """A new reference to the object that the next step makes, or null on an error."""
    step = frame.step
    frame.step = step.following()
    kind = step.kind
    if kind == StepKind.CONSTANT:
        constant = _operand(frame, step)
        Py_IncRef(constant)
        return constant
    if kind == StepKind.ARRAY:
        return pydsl_box_array(frame, step)
    if kind == StepKind.TUPLE:
        made = Words(PyTuple_New(step.count))
        for index in range(step.count):
            if made:
                _items(made)[index] = item = pydsl_box(frame)
                if not item:
                    Py_DecRef(made)
                    made = Words(0)
        return made
    if kind == StepKind.CONVERT:
        item = pydsl_box(frame)
        if not item:
            return 0
        made = Words(PyObject_CallOneArg(step.subject, item))
        Py_DecRef(item)
        return made
    if kind == StepKind.STRING:
        return pydsl_box_string(View(_take(frame, View.SIZE)), step.size)
    value = _take(frame, step.size)
    if kind == StepKind.OBJECT:
        made = Words(value[0] if value[0] else step.subject)
        Py_IncRef(made)
        return made
    if kind == StepKind.FLOAT:
        return Words(PyFloat_FromDouble(value[0]))
    if kind == StepKind.INT:
        return Words(PyLong_FromLongLong(value[0]))
    if kind == StepKind.BOOL:
        return Words(PyBool_FromLong(value[0] & 1))
    if kind == StepKind.COMPLEX:
        return Words(PyComplex_FromDoubles(value[0], value[1]))
    return Words(PyArray_Scalar(value, step.subject, 0))


def _entry(plan: CallPlan, overlap: int) -> int:
    """The code to run, which Python compiles or loads the first time."""
    if not plan.entries[overlap]:
        number = PyLong_FromLongLong(overlap)
        found = PyObject_CallOneArg(plan.load, number)
        Py_DecRef(number)
        if found:
            plan.entries[overlap] = PyLong_AsVoidPtr(found)
            Py_DecRef(found)
    return plan.entries[overlap]


def _raise(context: CallContext) -> None:
    """Have the host give the error its traceback, and raise it."""
    pydsl_finish(context)
    # Raising would replace this by any exception that the caller is handling.
    earlier = PyException_GetContext(context.error)
    PyErr_SetObject(Boxed(context.error).type, context.error)
    if earlier:
        PyException_SetContext(context.error, earlier)
    Py_DecRef(context.error)


def _finish(
    plan: CallPlan, frame: CallFrame, context: CallContext, results: Words, failed: int
) -> int:
    """The result of code that has run, or null on an error."""
    if context.thread_state:
        PyEval_RestoreThread(context.thread_state)
    if plan.boundary and invoke(plan.write_boxes, context, plan.boundary, 0 if failed else results):
        if not failed:
            return 0
        PyErr_Clear()
    if failed:
        _raise(context)
        return 0
    frame.step = plan.results
    frame.words = results
    return pydsl_box(frame)


def _run(
    plan: CallPlan, frame: CallFrame, arguments: Words, results: Words, first: BorrowedArray
) -> int:
    overlap = pydsl_overlap(first, plan.arrays, plan.written) if plan.written else Overlap.NONE
    code = 0 if overlap == Overlap.FILE and PyErr_Occurred() else _entry(plan, overlap)
    if not code:
        return 0 if PyErr_Occurred() else DECLINED
    context = CallContext(stack(CallContext.SIZE))
    pydsl_begin(context, context)
    context.host = plan.host
    context.callouts = plan.callouts
    context.registers = frame.registers
    context.threads = plan.threads
    answer = DECLINED
    if not plan.boundary or not invoke(plan.read_boxes, context, plan.boundary, arguments):
        answer = _finish(plan, frame, context, results, invoke(code, context, results, arguments))
        if VERIFIES_BOXES:
            answer = pydsl_audited(context, plan, results, answer)
    if context.kept:
        Py_DecRef(context.kept)
    if context.live or context.spare:
        pydsl_sweep(context)
    return answer


def _attempt(plan: CallPlan, arguments: Words) -> int:
    """The result of the call, null on an error, or `DECLINED`."""
    frame = CallFrame(stack(CallFrame.SIZE))
    count = plan.argument_words + plan.result_words + plan.held + plan.registers
    words = frame.words = Words(stack(count * WORD + plan.arrays * BorrowedArray.SIZE))
    results = Words(words + plan.argument_words * WORD)
    frame.held = Words(results + plan.result_words * WORD)
    frame.held_count = 0
    frame.context = CallContext(0)
    frame.registers = Words(frame.held + plan.held * WORD)
    first = frame.argument = BorrowedArray(words + count * WORD)
    answer = DECLINED
    if _accepts(plan, frame, arguments):
        answer = _run(plan, frame, words, results, first)
    if answer == DECLINED and PyErr_Occurred():
        # The slow path will raise the same again, with a better message, unless it is a Ctrl-C.
        if PyErr_ExceptionMatches(Words(symbol("PyExc_Exception"))[0]):
            PyErr_Clear()
        else:
            answer = 0
    for index in range(frame.held_count):
        Py_DecRef(frame.held[index])
    return answer


def _same_names(names: PyTuple, expected: PyTuple) -> bool:
    if not names or not expected:
        return names == expected
    return Words(PyObject_RichCompareBool(names, expected, PY_EQUAL)) == 1


def pydsl_dispatch(table: PyTuple, arguments: Words, positional: int, names: PyTuple) -> int:
    """A `METH_FASTCALL` function. `table` has what `pydsl_plans` takes, and the slow path."""
    plans = pydsl_plans(PyList(_items(table)[0]), _items(table)[1])
    if not plans:
        return 0
    if names and not names.length:
        names = PyTuple(0)
    for index in range(plans.length):
        # Each item is a plan's address and what keeps it valid.
        plan = CallPlan(PyLong_AsVoidPtr(_items(plans.items[index])[0]))
        if plan.positional == positional and _same_names(names, PyTuple(plan.keywords)):
            answer = _attempt(plan, arguments)
            if answer != DECLINED:
                Py_DecRef(plans)
                return answer
    Py_DecRef(plans)
    return Words(PyObject_Vectorcall(_items(table)[2], arguments, positional, names))


def pydsl_call(kernel: Boxed, arguments: Words, count_and_flag: int, names: PyTuple) -> int:
    """The `vectorcall` function of an object whose last word is its table."""
    table = Words(kernel + PyType(kernel.type).instance_size - WORD)[0]
    return pydsl_dispatch(PyTuple(table), arguments, count_and_flag & sys.maxsize, names)
