"""Writes the plans that the native dispatcher follows, and keeps a kernel's table of them."""

from __future__ import annotations

import array
import ctypes
import functools
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from types import CellType, FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from pydsl.dispatch import linker
from pydsl.errors import InternalError
from pydsl.language import typeof
from pydsl.language.types import ArrayType, Bundle, Constant, EnumType, OrNone, Scalar, Type, leaves
from pydsl.runtime import cpython
from pydsl.runtime.steps import (
    ANY_EXTENT,
    C_CONTIGUOUS,
    F_CONTIGUOUS,
    NOT_ONE,
    WRITABLE,
    Kind,
    Plan,
    Step,
)
from pydsl.runtime.words import WORD, Words

MAX_PLANS = 64
"""A kernel keeps its newest plans only. Any other call takes the slow path again."""

_METH_FASTCALL_WITH_KEYWORDS = 0x82
_PYTHON_KINDS = {"b": Kind.BOOL, "i": Kind.INT, "f": Kind.FLOAT, "c": Kind.COMPLEX}
_STEP_FIELDS = tuple(Step.__annotations__)[1:]
_COMPARED_BY_VALUE = (int, str, range, MethodType)
_DICTS_HAVE_VERSIONS = sys.version_info < (3, 14)

Ready = tuple[int, object]
"""A finished plan: its address, and all that must stay alive for it."""


class Callee(NamedTuple):
    """What a plan needs to know of the code that it calls."""

    load: Callable[[bool], int]
    """Gives the address of the code for overlapping arguments, or for disjoint ones."""
    result: Type
    written: Sequence[bool]
    host: Callable[[int], None]
    threads: int | None = None


def words_of(type: Type) -> int:
    """How many words a value takes among arguments or results."""
    count = 0
    for leaf in leaves(type):
        if isinstance(leaf, ArrayType):
            count += 3 + 2 * leaf.ndim
        else:
            count += 2 if isinstance(leaf, Scalar) and leaf.dtype.itemsize > WORD else 1
    return count


class PlanWriter:
    """Collects steps. Arguments must come in the order of the entry function's parameters."""

    def __init__(self) -> None:
        self._steps = array.array("q")
        self._kept: list[object] = [self._steps]
        self._words = 0
        self._arrays = 0
        self._held = 0
        self._named_extents: dict[str, int] = {}
        self._equal_extents: list[tuple[int, int]] = []
        self._guarded: set[Hashable] = set()

    def _keep(self, thing: object) -> int:
        self._kept.append(thing)
        return id(thing)

    def _table(self, numbers: Sequence[int]) -> int:
        table = array.array("q", numbers)
        self._keep(table)
        return table.buffer_info()[0]

    def _step(self, kind: Kind, **fields: int) -> None:
        self._steps.extend([kind, *[fields.get(name, 0) for name in _STEP_FIELDS]])

    # Arguments

    def argument(
        self, position: int, value: object, type: Type, check: Callable[[Any], Any] | None = None
    ) -> None:
        """Expect an argument like `value`, which must also get through `check`."""
        self._step(Kind.ARGUMENT, count=position)
        self._unbox(value if check is None else self._convert(value, check), type)

    def given(self, value: object, type: Type) -> None:
        """Pass this very object: a default, or a global array."""
        self._step(Kind.GIVEN, subject=self._keep(value))
        self._unbox(value, type)

    def _convert(self, value: object, function: Callable[[Any], Any]) -> Any:
        self._step(Kind.CONVERT, holder=self._keep(type(value)), subject=self._keep(function))
        self._held += 1
        return function(value)

    def _expect(self, value: object) -> None:
        cls = type(value)
        if cls in _COMPARED_BY_VALUE or isinstance(value, np.dtype | np.integer):
            self._step(Kind.EQUAL, holder=self._keep(cls), subject=self._keep(value))
        elif isinstance(value, float | complex | np.inexact):
            # `==` confuses the two zeros, and never finds a NaN.
            self._expect(self._convert(value, repr))
        elif cls is tuple and isinstance(value, tuple):
            self._step(Kind.TUPLE, holder=id(tuple), count=len(value))
            for item in value:
                self._expect(item)
        else:
            self._step(Kind.CONSTANT, subject=self._keep(value))

    def _unbox(self, value: Any, expected: Type) -> None:
        match expected:
            case Constant():
                self._expect(value)
            case Scalar():
                if type(value) is not expected.cls:
                    self._convert(value, expected.cls)
                self._scalar(expected)
                self._words += words_of(expected)
            case EnumType(cls):
                places = {id(member): place for place, member in enumerate(cls)}
                self._convert(value, lambda member: places[id(member)])
                self._step(Kind.INT, holder=id(int))
                self._words += 1
            case Bundle(items):
                if not isinstance(value, tuple):
                    value = self._convert(value, typeof.items_of)
                self._step(Kind.TUPLE, holder=self._keep(type(value)), count=len(items))
                for item, item_type in zip(value, items, strict=True):
                    self._unbox(item, item_type)
            case ArrayType():
                self._unbox_array(value, expected)

    def _scalar(self, scalar: Scalar) -> None:
        kind = _PYTHON_KINDS[scalar.kind] if scalar.python else Kind.SCALAR
        dtype = scalar.dtype
        self._step(kind, holder=id(scalar.cls), subject=self._keep(dtype), size=dtype.itemsize)

    def _unbox_array(self, value: Any, expected: ArrayType) -> None:
        if not isinstance(value, np.ndarray):
            value = self._convert(value, typeof.array_viewer(value) or np.asarray)
        if expected.tensor and not value.flags.c_contiguous:
            value = self._convert(value, _contiguous)
        found = typeof.array_type_of(value)
        free = ANY_EXTENT if expected.tensor else NOT_ONE
        flags = {"C": C_CONTIGUOUS, "F": F_CONTIGUOUS}.get(found.layout, 0)
        ignored = F_CONTIGUOUS if found.layout == "C" else 0
        self._step(
            Kind.ARRAY,
            holder=self._keep(type(value)),
            subject=self._keep(expected.dtype),
            key=self._table([e if isinstance(e, int) else free for e in expected.shape]),
            count=expected.ndim,
            size=expected.dtype.itemsize,
            mask=(C_CONTIGUOUS | F_CONTIGUOUS | WRITABLE) & ~ignored,
            flags=flags | (WRITABLE if found.writable else 0),
            rows=found.layout == "R",
        )
        for word, extent in enumerate(expected.shape, self._words + 3):
            if isinstance(extent, str) and self._named_extents.setdefault(extent, word) != word:
                self._equal_extents.append((self._named_extents[extent], word))
        self._words += 3 + 2 * expected.ndim
        self._arrays += 1

    # Guards

    def _is_new(self, *guard: Hashable) -> bool:
        known = guard in self._guarded
        self._guarded.add(guard)
        return not known

    def guard_item(self, mapping: dict[Any, Any], key: Any) -> None:
        """Expect a dict to hold the same object under a key as now, or still to hold none."""
        if self._is_new(id(mapping), key):
            found = self._keep(mapping[key]) if key in mapping else 0
            place = {"holder": self._keep(mapping), "key": self._keep(key)}
            self._step(Kind.ITEM, **place, subject=found, count=-1, mask=_DICTS_HAVE_VERSIONS)

    def guard_member(self, holder: FunctionType | CellType, name: str) -> None:
        """Expect one of the `member_offsets` of an object to stay as it is."""
        address = self._keep(holder) + member_offsets()[name]
        if self._is_new(address):
            found = Words(address)[0]
            if found:
                self._keep(getattr(holder, name))
            self._step(Kind.MEMBER, key=address, subject=found)

    def guard_read(self, holder: object, read: Callable[[Any], object]) -> None:
        """Expect any other read to give what it gives now."""
        self._step(Kind.GIVEN, subject=self._keep(holder))
        self._expect(self._convert(holder, read))

    # Results

    def _box(self, result: Type) -> None:
        match result:
            case Constant(value):
                self._step(Kind.CONSTANT, subject=self._keep(value))
            case Scalar():
                self._scalar(result)
            case EnumType(cls):
                self._step(Kind.CONVERT, subject=self._keep(tuple(cls).__getitem__))
                self._step(Kind.INT, size=WORD)
            case Bundle(items, cls, names):
                if cls is not tuple:
                    self._step(Kind.CONVERT, subject=self._keep(_assembler(cls, names)))
                self._step(Kind.TUPLE, count=len(items))
                for item in items:
                    self._box(item)
            case ArrayType(dtype, shape, _, writable, tensor):
                self._step(
                    Kind.ARRAY,
                    subject=self._keep(dtype),
                    count=len(shape),
                    size=dtype.itemsize,
                    mask=writable is None,
                    flags=0 if writable is False and not tensor else WRITABLE,
                )
                self._held += 1

    def finish(self, positional: int, keywords: tuple[str, ...], callee: Callee) -> Ready:
        for first, second in self._equal_extents:
            self._step(Kind.SAME, count=first, size=second)
        self._step(Kind.END)
        results_start = len(self._steps) * WORD
        self._box(callee.result)
        plan = Plan(self._table([0] * (Plan.SIZE // WORD)))
        start = self._steps.buffer_info()[0]
        plan.positional = positional
        plan.keywords = self._keep(keywords) if keywords else 0
        plan.arguments = Step(start)
        plan.results = Step(start + results_start)
        plan.argument_words = self._words
        plan.result_words = words_of(callee.result)
        plan.arrays = self._arrays
        plan.written = Words(self._table(callee.written) if any(callee.written) else 0)
        plan.held = self._held
        plan.host = self._keep(callee.host)
        plan.threads = callee.threads or 0
        plan.load = self._keep(callee.load)
        return int(plan), self._kept


def _contiguous(value: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    return np.asarray(value, order="C")


def _assembler(cls: Any, names: tuple[str, ...]) -> Callable[[tuple[Any, ...]], object]:
    """What makes a bundle from its items, without running its constructor a second time."""
    if cls is list:
        return list
    if cls is dict:
        return lambda items: dict(zip(names, items, strict=True))
    if cls is OrNone:
        return lambda items: items[1] if items[0] else None
    if issubclass(cls, tuple):
        return functools.partial(tuple.__new__, cls)

    def assemble(items: tuple[Any, ...]) -> object:
        made = object.__new__(cls)
        for name, item in zip(names, items, strict=True):
            object.__setattr__(made, name, item)
        return made

    return assemble


@functools.cache
def member_offsets() -> dict[str, int]:
    """Where this CPython keeps some members of functions and cells, found by looking."""

    def function(first: int = 0, *, second: int = 0) -> None: ...

    holders = dict.fromkeys(("__code__", "__defaults__", "__kwdefaults__"), function)
    offsets = {}
    for name, holder in {**holders, "cell_contents": CellType(function)}.items():
        words = [Words(id(holder))[index] for index in range(type(holder).__basicsize__ // WORD)]
        offsets[name] = WORD * operator.indexOf(words, id(getattr(holder, name)))
    return offsets


@functools.cache
def _definition() -> int:
    """The `PyMethodDef` of the dispatcher."""
    name, code = cpython.c_string("kernel"), linker.address_of("pydsl_dispatch")
    definition = array.array("q", [name, code, _METH_FASTCALL_WITH_KEYWORDS, 0])
    cpython.leak(definition)
    return definition.buffer_info()[0]


def _declined(*args: object, **kwargs: object) -> None:
    raise InternalError("the arguments changed while their types were being found")


def dispatcher(plans: list[Ready], miss: Callable[..., Any] = _declined) -> Callable[..., Any]:
    """A built-in function that follows the first of `plans` that fits, or else calls `miss`."""
    new_function = cpython.python_function(
        "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    function: Callable[..., Any] = new_function(_definition(), (plans, miss), None)
    return function


class PlanTable:
    """A kernel's plans, newest first. A new plan replaces one with the same key."""

    def __init__(self, miss: Callable[..., Any]) -> None:
        self._by_key: dict[Hashable, Ready] = {}
        self._plans: list[Ready] = []
        self.function = dispatcher(self._plans, miss)

    def add(self, key: Hashable, plan: Ready) -> None:
        self._by_key.pop(key, None)
        self._by_key[key] = plan
        if len(self._by_key) > MAX_PLANS:
            del self._by_key[next(iter(self._by_key))]
        self._plans[:] = reversed(self._by_key.values())
