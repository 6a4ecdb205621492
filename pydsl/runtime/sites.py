"""What Python does when running code reports from a *site*, and the tracebacks of its errors.

A site is a line of JSON inside the generated code, so cached code explains itself. It has a `kind`,
which names a method of `Reporter`, that method's arguments, and `frames`: its file and line,
followed by those of the calls through which it was inlined.
"""

from __future__ import annotations

import builtins
import ctypes
import json
import math
import os
import string
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import CodeType, FunctionType, TracebackType
from typing import Any

import numpy as np

from pydsl import system
from pydsl.errors import NESTED
from pydsl.language.types import SCALAR_NAMES
from pydsl.runtime import pool
from pydsl.runtime.abi import MAX_STACK, STACK_RESERVE, CallContext, ExceptionRecord
from pydsl.runtime.cpython import leak
from pydsl.runtime.exceptions import ExceptionClasses, add_context, set_context
from pydsl.runtime.runner_utils import HELPERS, MemRefView
from pydsl.runtime.words import WORD, Words

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_stacks = threading.local()

Operand = str | list[Any]
"""The name of a scalar type, or that and a rank for an array, which is None if it is unranked."""


def encode(kind: str, frames: Sequence[tuple[str, int]], **details: object) -> str:
    """The text of a site. Frames inside pydsl's own library are left out."""
    shown = [frame for frame in frames if not frame[0].startswith(_PACKAGE)]
    return json.dumps({"kind": kind, "frames": shown, **details}, separators=(",", ":"))


class Reporter(ExceptionClasses):
    """Serves the reports of one version of a kernel."""

    def __init__(
        self,
        name: str,
        address_of: Callable[[str], int],
        exceptions: Mapping[int, Any] | None = None,
        codes: Sequence[CodeType] = (),
    ) -> None:
        self.name = name
        self.address_of = address_of
        """Finds a function of the run-time library."""
        self.exceptions = exceptions or {}
        self.codes = codes
        super().__init__(self.exceptions)

    def __call__(self, address: int) -> None:
        context = CallContext(address)
        if context.site:
            self._serve(context, context.site, Words(context.words))
            return
        if not context.error:
            leak(error := self._exception(context, context.raised))
            context.error = id(error)
        self._add_traceback(_object_at(context.error), context)

    def _serve(self, context: CallContext, site: int, words: Words) -> None:
        details = _decode(site)
        del details["frames"]
        getattr(self, f"on_{details.pop('kind')}")(context, words, **details)

    def on_raise(
        self,
        context: CallContext,
        words: Words,
        exception: str | int,
        arguments: list[str | int],
        types: Sequence[Operand] = (),
    ) -> None:
        cls = exception_class(exception, self.exceptions)
        raise cls(*_fill(arguments, self._shown(context, words, types)))

    def on_print(
        self, context: CallContext, words: Words, arguments: list[str | int], types: list[Operand]
    ) -> None:
        print(*_fill(arguments, self._shown(context, words, types)), sep="", end="")

    def on_inspect(
        self, context: CallContext, words: Words, path: str, type: str, converts: bool
    ) -> None:
        value = string.Formatter().get_field(f"0{path}", [self._exception(context, words[0])], {})[
            0
        ]
        scalar = SCALAR_NAMES[type]
        value = scalar.cls(value) if converts else value
        words[0] = found = value.__class__ is scalar.cls
        data = np.array(value if found else 0, scalar.dtype).tobytes()
        ctypes.memmove(words + WORD, data, len(data))

    def on_chain(self, context: CallContext, words: Words) -> None:
        error = self._exception(context, words[0])
        if context.handling:
            set_context(error, self._linked(context, context.handling))
        if words[1]:
            error.__cause__ = self._linked(context, words[2]) if words[2] else None

    def on_index(self, context: CallContext, words: Words, axis: int) -> None:
        index, size = words[0], words[1]
        written = index - size if index < 0 else index
        raise IndexError(f"index {written} is out of bounds for axis {axis} with size {size}")

    def on_allocate(self, context: CallContext, words: Words) -> None:
        shape = tuple(words[2 + axis] for axis in range(words[1]))
        if any(extent < 0 for extent in shape):
            raise ValueError("negative dimensions are not allowed")
        size = math.prod(filter(None, shape), start=words[0])
        if size >= 1 << 63:
            raise ValueError(f"array is too big: one of shape {shape} needs {size:,} bytes")
        raise MemoryError(f"Unable to allocate {size:,} bytes for an array with shape {shape}")

    def on_stack(self, context: CallContext, words: Words) -> None:
        """A recursion has passed its limit, which at first is only a conservative guess."""
        if not hasattr(_stacks, "limit"):
            _stacks.limit = _stack_limit(context)
        if context.stack_limit <= _stacks.limit:
            raise RecursionError("maximum recursion depth exceeded")
        context.stack_limit = _stacks.limit

    def on_parallel(self, context: CallContext, words: Words) -> None:
        pool.start_workers(words[0], self.address_of("pydsl_serve"))

    def on_python(self, context: CallContext, words: Words, name: str) -> None:
        """A kernel's plan makes such a call itself, so this module came from text."""
        raise RuntimeError(f"`{name}` runs in Python, so only the kernel itself can call it")

    def on_numba(self, context: CallContext, words: Words) -> None:
        from pydsl.runtime.foreign_numba import exception

        raise exception(ctypes.c_int32(words[0]).value, Words(words[1]))

    def on_helper(
        self, context: CallContext, words: Words, name: str, types: list[Operand]
    ) -> None:
        print(HELPERS[name](*_read(words, types, describe_memref)), end="")

    def _shown(self, context: CallContext, words: Words, types: Sequence[Operand]) -> list[Any]:
        return _read(words, types, _copy, lambda record: self._exception(context, record))

    def _exception(self, context: CallContext, address: int) -> BaseException:
        """The object for a record, linked to those of its context and its cause, and so on."""
        pending = [ExceptionRecord(address)]
        while pending:
            record = pending.pop()
            error = self._made(context, record)
            if record.is_linked:
                continue
            record.is_linked = True
            handled, cause = ExceptionRecord(record.context), ExceptionRecord(record.cause)
            if handled:
                add_context(error, self._traced(context, handled))
            if record.has_from:
                error.__cause__ = self._traced(context, cause) if cause else None
            pending += filter(None, (handled, cause))
        return _object_at(ExceptionRecord(address).owner)

    def exception_at(self, address: int) -> BaseException:
        """No site that a record can have needs the context."""
        return self._linked(CallContext(0), address)

    def _linked(self, context: CallContext, address: int) -> BaseException:
        self._exception(context, address)
        return self._traced(context, ExceptionRecord(address))

    def _traced(self, context: CallContext, record: ExceptionRecord) -> BaseException:
        self._add_traceback(error := self._made(context, record), record)
        return error

    def _made(self, context: CallContext, record: ExceptionRecord) -> BaseException:
        if not record.owner:
            try:
                self._serve(context, record.site, Words(record.following()))
            except BaseException as error:
                leak(error.with_traceback(None))
                record.owner = id(error)
        return _object_at(record.owner)

    def _add_traceback(self, error: BaseException, holder: CallContext | ExceptionRecord) -> None:
        """Move the sites that an exception has passed through to its object."""
        sites = Words(holder + holder.offset_of("traceback"))
        # The frames of Python code that the kernel called come after the kernel's own.
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_code.co_filename.startswith(_PACKAGE):
            traceback = traceback.tb_next
        for index in range(holder.depth):
            for file, line in _decode(sites[index])["frames"]:
                frame = _frame(file, line, self._name_at(file, line))
                traceback = TracebackType(traceback, frame, -1, line)
        error.__traceback__, holder.depth = traceback, 0

    def _name_at(self, file: str, line: int) -> str:
        """The innermost function that has code on that line."""
        holders = [
            code
            for outer in self.codes
            if outer.co_filename == file
            for code in _with_nested(outer)
            if any(line == number for _, _, number in code.co_lines())
        ]
        return max(holders, key=lambda code: code.co_firstlineno).co_name if holders else self.name


def _object_at(address: int) -> BaseException:
    error: BaseException = ctypes.cast(address, ctypes.py_object).value
    return error


def _decode(site: int) -> Any:
    return json.loads(ctypes.string_at(site))


def exception_class(name: str | int, exceptions: Mapping[int, Any]) -> Any:
    """The class that a site names, or numbers among those that the kernel has captured."""
    if isinstance(name, int):
        return exceptions[name]
    return getattr(builtins, name, None) or getattr(np.linalg, name, None) or AssertionError


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _frame(file: str, line: int, name: str) -> Any:
    """A frame that seems to be running that line."""
    code = _DUMMY.replace(co_filename=file, co_firstlineno=line, co_name=name, co_qualname=name)
    # A generator's frame, unlike one that has run, keeps none of its callers alive.
    return FunctionType(code, {})().gi_frame


_DUMMY = (lambda: (yield)).__code__


def _fill(arguments: Sequence[str | int], values: Sequence[Any]) -> list[Any]:
    def filled(item: Any) -> Any:
        if isinstance(item, list):
            return tuple(map(filled, item))
        if isinstance(item, str) and item.startswith(NESTED):
            return filled(json.loads(item.removeprefix(NESTED)))
        if isinstance(item, str):
            return item.format(*values)
        return None if item is None else values[item]

    return list(map(filled, arguments))


def _read(
    words: Words,
    types: Sequence[Operand],
    array: Callable[..., Any],
    exception: Callable[[int], Any] = int,
) -> list[Any]:
    values: list[Any] = []
    for type in types:
        if type in ("str", "bytes"):
            # The next two operands say which of the bytes at this address it has.
            data = ctypes.string_at(words[0] + words[1], words[2])
            values.append(data if type == "bytes" else data.decode("utf-32-le", "surrogatepass"))
            words = Words(words + WORD)
        elif isinstance(type, str):
            scalar = SCALAR_NAMES[type]
            size = scalar.dtype.itemsize
            value = np.frombuffer(ctypes.string_at(words, size), scalar.dtype)[0]
            values.append(value.item() if scalar.python else value)
            words = Words(words + max(size, WORD))
        elif type[0] == BaseException.__name__:
            values.append(exception(words[0]))
            words = Words(words + 3 * WORD)
        elif type[1] is None:
            values.append(array(Words(words[1]), SCALAR_NAMES[type[0]].dtype, words[0]))
            words = Words(words + 2 * WORD)
        else:
            name, rank = type
            values.append(array(words, SCALAR_NAMES[name].dtype, rank))
            words = Words(words + (3 + 2 * rank) * WORD)
    return values


class _Memory:
    def __init__(self, **interface: object) -> None:
        self.__array_interface__ = {"version": 3, **interface}


def view_of(memref: Words, dtype: np.dtype[Any], rank: int) -> np.ndarray[Any, Any]:
    """The memory that a descriptor refers to."""
    shape = tuple(memref[3 + axis] for axis in range(rank))
    if 0 in shape:
        return np.empty(shape, dtype)
    strides = tuple(memref[3 + rank + axis] * dtype.itemsize for axis in range(rank))
    data = (memref[1] + memref[2] * dtype.itemsize, False)
    return np.asarray(_Memory(data=data, shape=shape, strides=strides, typestr=dtype.str))


def _copy(memref: Words, dtype: np.dtype[Any], rank: int) -> np.ndarray[Any, Any]:
    return np.array(view_of(memref, dtype, rank))


def describe_memref(memref: Words, dtype: np.dtype[Any], rank: int) -> MemRefView:
    view = _copy(memref, dtype, rank).view(MemRefView)
    view.address, view.offset = memref[1], memref[2]
    view.steps = tuple(memref[3 + rank + axis] for axis in range(rank))
    return view


def _stack_limit(here: int) -> int:
    """The lowest address that a recursion on this thread may reach."""
    stack = system.stack_bounds()
    if not stack:
        return here - STACK_RESERVE
    return max(stack.start + min(STACK_RESERVE, len(stack) // 2), here - MAX_STACK)
