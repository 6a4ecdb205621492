"""Writes the plans that the native dispatcher follows, and keeps a kernel's table of them."""

from __future__ import annotations

import array
import contextlib
import ctypes
import functools
import operator
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from types import CellType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pydsl.dispatch import linker, watching
from pydsl.dispatch.reads import is_interchangeable
from pydsl.errors import InternalError
from pydsl.language import typeof
from pydsl.language.boxes import ITEM_FIELDS
from pydsl.language.captures import MISSING, is_instance
from pydsl.language.strings import StringType
from pydsl.language.types import INT, SCALARS, ArrayType, BoxType, Scalar, Type
from pydsl.runtime import cpython
from pydsl.runtime.steps import (
    ANY_EXTENT,
    ANY_ROWS,
    C_CONTIGUOUS,
    F_CONTIGUOUS,
    NOT_ONE,
    WRITABLE,
    CallPlan,
    PlanStep,
    StepKind,
)
from pydsl.runtime.words import WORD, Words

if TYPE_CHECKING:
    from pydsl.dispatch.boundary import BoundaryWriter

MAX_PLANS = 64
"""A kernel keeps its newest plans only. Any other call takes the slow path again."""

_METH_FASTCALL_WITH_KEYWORDS = 0x82
_PYTHON_KINDS = {"b": StepKind.BOOL, "i": StepKind.INT, "f": StepKind.FLOAT, "c": StepKind.COMPLEX}
_STEP_FIELDS = tuple(PlanStep.__annotations__)[1:]
_COMPARED_BY_VALUE = (int, str, bytes, MethodType)

Check = Callable[[Any], Any] | None
Ready = tuple[int, list[object]]
"""A finished plan: its address, and all that must stay alive for it."""


class Callee(NamedTuple):
    """What a plan needs to know of the code that it calls."""

    load: Callable[[int], int]
    """Gives the address of the code for an `Overlap`, or 0 to decline the call."""
    result: Type
    written: Sequence[bool]
    host: Callable[[int], None]
    threads: int | None = None
    views: Sequence[bool] = ()
    """For each array among the results, whether it is sure to be a view."""
    boundary: BoundaryWriter | None = None


def words_of(type: Type) -> int:
    """How many words a value takes among arguments or results."""
    return sum(
        3 + 2 * leaf.ndim if isinstance(leaf, ArrayType) else -(-leaf.dtype.itemsize // WORD)
        for leaf in type.leaves()
    )


def element_fields(type: ArrayType, keep: Callable[[object], int]) -> dict[str, int]:
    """Those of an `ARRAY` step that give the dtype and the rank."""
    dtype, rank, grain = type.elements()
    return {"subject": keep(dtype), "count": rank, "size": dtype.itemsize, "grain": grain}


def string_layout(type: StringType) -> list[int]:
    """The words of the `BoxLayout` of a string's box."""
    return [ITEM_FIELDS, type.unit, 0, 0]


class PlanWriter:
    """Collects steps. Arguments must come in the order of the entry function's parameters."""

    def __init__(self) -> None:
        self._registers = 0
        self._register_of: dict[int, int] = {}
        """By the `id` of the object that stands for what a call will have there."""
        self._steps = array.array("q")
        self._kept: list[object] = [self._steps]
        self._words = 0
        self._arrays = 0
        self._held = 0
        self._named_extents: dict[str, int] = {}
        self._equal_extents: list[tuple[int, int]] = []
        self._views: Iterator[bool] = iter(())
        self._guarded: set[Hashable] = set()
        self.objects: list[tuple[int, Type | None]] = []
        """The words among the arguments that hold objects, with the box that each becomes."""
        self._callouts: list[int] = []
        self.exception_at: Callable[[int], BaseException]

    def _keep(self, thing: object) -> int:
        self._kept.append(thing)
        return id(thing)

    def _table(self, numbers: Sequence[int]) -> int:
        table = array.array("q", numbers)
        self._keep(table)
        return table.buffer_info()[0]

    def _step(self, kind: StepKind, **fields: int) -> None:
        self._steps.extend([kind, *[fields.get(name, 0) for name in _STEP_FIELDS]])

    # Arguments

    def argument(self, position: int | None, value: Any, type: Type, check: Check = None) -> None:
        """Expect an argument like `value`, which must also get through `check`.

        Without a position, pass this very object: a default, or a global array.
        """
        if position is None:
            self._step(StepKind.GIVEN, subject=self._keep(value))
        else:
            self._step(StepKind.ARGUMENT, count=position)
        type.unbox(self, value if check is None else self.convert(value, check))

    def convert(self, value: object, function: Callable[[Any], Any]) -> Any:
        """Expect an object of this class, and have the next steps read `function` of it."""
        self._step(StepKind.CONVERT, holder=self._keep(type(value)), subject=self._keep(function))
        self._held += 1
        return function(value)

    def read_attribute(self, value: object, name: str) -> Any:
        """Like `convert`, for an attribute."""
        self._step(
            StepKind.ATTRIBUTE, holder=self._keep(type(value)), key=self._keep(sys.intern(name))
        )
        self._held += 1
        return getattr(value, name)

    def read_twice(self, value: object) -> None:
        """Expect an object of this class, which each of the next two reads takes."""
        self._step(StepKind.TWICE, holder=self._keep(type(value)))

    def read_constant(self, value: object) -> None:
        if is_interchangeable(value):
            self.hold(value)
        else:
            self.expect(value)

    def expect(self, value: object) -> None:
        """Expect this constant, or one that is interchangeable with it."""
        cls = type(value)
        if cls in _COMPARED_BY_VALUE or isinstance(value, np.dtype | np.integer):
            self._step(StepKind.EQUAL, holder=self._keep(cls), subject=self._keep(value))
        elif isinstance(value, float | complex | np.inexact):
            # `==` confuses the two zeros, and never finds a NaN.
            self.expect(self.convert(value, repr))
        elif cls is range:
            # `==` compares only the items, so `range(0, 3, 2)` equals `range(0, 4, 2)`.
            self.expect(self.convert(value, operator.attrgetter("start", "stop", "step")))
        elif cls is tuple and isinstance(value, tuple):
            self.read_tuple(value)
            for item in value:
                self.expect(item)
        else:
            self._step(StepKind.CONSTANT, subject=self._keep(value))

    def read_tuple(self, value: tuple[Any, ...]) -> None:
        """Expect a tuple of this class and length, whose items the next steps read."""
        self._step(StepKind.TUPLE, holder=self._keep(type(value)), count=len(value))

    def read_scalar(self, scalar: Scalar) -> None:
        self.make_scalar(scalar)  # The step is the same in both directions.
        self._words += words_of(scalar)

    def read_array(self, value: Any, expected: ArrayType) -> None:
        if not isinstance(value, np.ndarray):
            value = self.convert(value, typeof.array_viewer(value) or np.asarray)
        if expected.tensor and not value.flags.c_contiguous:
            value = self.convert(value, functools.partial(np.asarray, order="C"))
        found = typeof.array_type_of(value)
        free = ANY_EXTENT if expected.tensor else NOT_ONE
        flags = {"C": C_CONTIGUOUS, "F": F_CONTIGUOUS}.get(found.layout, 0)
        ignored = F_CONTIGUOUS if found.layout == "C" else 0
        mask = (C_CONTIGUOUS | F_CONTIGUOUS | WRITABLE) & ~ignored
        flags |= WRITABLE if found.writable else 0
        self._read_array(value, expected, free, mask=mask, flags=flags, rows=found.layout == "R")

    def read_bytes(self, value: Any, expected: ArrayType) -> None:
        """Read an array of which the code has the bytes, with one more axis."""
        flags = C_CONTIGUOUS * (expected.layout == "C") | WRITABLE * bool(expected.writable)
        mask = C_CONTIGUOUS | WRITABLE
        self._read_array(value, expected, NOT_ONE, mask=mask, flags=flags, rows=ANY_ROWS)

    def _read_array(self, value: Any, expected: ArrayType, free: int, **tests: int) -> None:
        self._step(
            StepKind.ARRAY,
            holder=self._keep(type(value)),
            key=self._table([e if isinstance(e, int) else free for e in expected.shape]),
            **element_fields(expected, self._keep),
            **tests,
        )
        for word, extent in enumerate(expected.shape, self._words + 3):
            if isinstance(extent, str) and self._named_extents.setdefault(extent, word) != word:
                self._equal_extents.append((self._named_extents[extent], word))
        self._words += words_of(expected)
        self._arrays += 1

    def read_any_array(self, expected: ArrayType) -> None:
        """Read an array of this dtype and rank, whose layout and extents are known to fit."""
        flags = C_CONTIGUOUS if expected.layout == "C" else 0
        self._step(
            StepKind.ARRAY,
            holder=id(np.ndarray),
            key=self._table([ANY_EXTENT] * expected.ndim),
            **element_fields(expected, self._keep),
            mask=flags,
            flags=flags,
            rows=ANY_ROWS,
        )

    def read_box(self, type: BoxType) -> None:
        self.read_object(type.cls, type)

    def read_string(self, type: StringType) -> None:
        layout, reader = self._table(string_layout(type)), linker.address_of("pydsl_read_string")
        self._step(StepKind.STRING, holder=id(type.cls), subject=layout, key=reader)
        self.objects.append((self._words, type))
        self._words += words_of(type)

    def read_object(self, cls: type, box: BoxType | None = None) -> None:
        self._step(StepKind.OBJECT, holder=self._keep(cls))
        self.objects.append((self._words, box))
        self._words += 1

    # Registers, which hold what may be another object in each call

    def holds(self, value: object) -> bool:
        return id(value) in self._register_of

    def hold(self, value: object) -> int:
        """Expect any object of this class, and give its register. The plan does not keep `value`.

        What is one object now must be so then, and instances that differ now must differ then.
        """
        if self.holds(value):
            self._step(StepKind.CONSTANT, count=self._register_of[id(value)])
            return self._register_of[id(value)]
        register, cls = self._registers, self._keep(type(value))
        self._step(StepKind.HOLD, holder=cls, count=register, mask=is_instance(value))
        self._registers += 1
        if type(value) not in SCALARS and type(value) is not str:
            self._register_of[id(value)] = register
        return register

    def select(self, value: object) -> None:
        """Have the next step take this object, or what stands in its register."""
        self._step(StepKind.GIVEN, **self._operand(value))

    def pass_register(self, register: int, value: Any, type: Type) -> None:
        self._step(StepKind.GIVEN, count=register)
        type.unbox(self, value)

    def _operand(self, value: object) -> dict[str, int]:
        if self.holds(value):
            return {"count": self._register_of[id(value)]}
        return {"subject": self._keep(value)}

    # Guards

    def _is_new(self, *guard: Hashable) -> bool:
        known = guard in self._guarded
        self._guarded.add(guard)
        return not known

    def guard_item(self, mapping: dict[Any, Any], key: Any, found: object) -> None:
        """Expect a dict to hold this object under a key, or for `MISSING` to hold none."""
        if self._is_new(id(mapping), key, id(found)):
            subject = 0 if found is MISSING else self._keep(found)
            version, is_followed = watching.version_of(mapping)
            place = {"holder": self._keep(mapping), "key": self._keep(key), "subject": subject}
            self._step(StepKind.ITEM, **place, count=-1, mask=version, flags=is_followed)

    def guard_member(
        self, holder: FunctionType | CellType | type, name: str, found: object
    ) -> None:
        """Expect one of the `member_offsets` of an object to be this, or for `MISSING` null."""
        address = self._keep(holder) + member_offsets()[name]
        if self._is_new(address, id(found)):
            subject = 0 if found is MISSING else self._keep(found)
            self._step(StepKind.MEMBER, key=address, subject=subject)

    def guard_context(self, variable: ContextVar[Any], holds: Callable[[], bool]) -> None:
        """Expect what depends on a context variable. It is asked again only for a new value."""
        accepted = CellType()

        def accepts(value: Any) -> bool:
            if answer := holds():
                accepted.cell_contents = value
            return answer

        fields = {"holder": self._keep(variable), "subject": self._keep(accepts)}
        self._step(StepKind.CONTEXT, **fields, key=id(accepted) + member_offsets()["cell_contents"])

    # Results

    def make_through(self, function: Callable[[Any], Any]) -> None:
        """The result is `function` of what the next steps make."""
        self._step(StepKind.CONVERT, subject=self._keep(function))

    def make_constant(self, value: object) -> None:
        self._step(StepKind.CONSTANT, **self._operand(value))

    def make_scalar(self, scalar: Scalar) -> None:
        kind = _PYTHON_KINDS[scalar.kind] if scalar.python else StepKind.SCALAR
        dtype = scalar.dtype
        self._step(kind, holder=id(scalar.cls), subject=self._keep(dtype), size=dtype.itemsize)

    def make_array(self, result: ArrayType) -> None:
        self._step(
            StepKind.ARRAY,
            **element_fields(result, self._keep),
            mask=result.writable is None,
            rows=next(self._views, False),
            flags=0 if result.writable is False and not result.tensor else WRITABLE,
        )

    def make_box(self) -> None:
        self._step(StepKind.OBJECT, subject=id(None), size=WORD)

    def make_string(self, type: StringType) -> None:
        self._step(StepKind.STRING, size=type.unit)

    def make_exception(self) -> None:
        """From a descriptor, whose first word is the address of the exception's record."""
        exception_at = self.exception_at
        self.make_through(lambda words: exception_at(words[0]))
        self.make_tuple((INT,) * 3)

    def make_tuple(self, items: tuple[Type, ...]) -> None:
        self._step(StepKind.TUPLE, count=len(items))
        for item in items:
            item.box(self)

    @contextlib.contextmanager
    def callout(self) -> Iterator[None]:
        """Write, apart from the others, steps that make one object and then read it."""
        steps, words, held, objects = self._steps, self._words, self._held, self.objects
        self._steps, self.objects = array.array("q"), []
        yield
        self._callouts.append(self._table([self._held - held, *self._steps]))
        self._steps, self._words, self._held, self.objects = steps, words, held, objects

    def finish(self, positional: int, keywords: tuple[str, ...], callee: Callee) -> Ready:
        for first, second in self._equal_extents:
            self._step(StepKind.SAME, count=first, size=second)
        self._step(StepKind.END)
        results_start = len(self._steps) * WORD
        self._views = iter(callee.views)
        callee.result.box(self)
        plan = CallPlan(self._table([0] * (CallPlan.SIZE // WORD)))
        start = self._steps.buffer_info()[0]
        plan.positional = positional
        plan.keywords = self._keep(keywords) if keywords else 0
        plan.arguments = PlanStep(start)
        plan.results = PlanStep(start + results_start)
        plan.argument_words = self._words
        plan.result_words = words_of(callee.result)
        plan.arrays = self._arrays
        plan.written = Words(self._table(callee.written) if any(callee.written) else 0)
        plan.held = self._held
        plan.registers = self._registers
        plan.callouts = Words(self._table(self._callouts) if self._callouts else 0)
        plan.host = self._keep(callee.host)
        plan.threads = callee.threads or 0
        plan.load = self._keep(callee.load)
        if callee.boundary is not None:
            self._keep(callee.boundary)
            callee.boundary.attach(plan, self.objects, callee.result)
        return int(plan), self._kept


@functools.cache
def member_offsets() -> dict[str, int]:
    """Where this CPython keeps some members of functions, cells and classes, found by searching."""

    def function(first: int = 0, *, second: int = 0) -> None: ...

    holders: dict[str, object] = {"cell_contents": CellType(function), "__mro__": PlanWriter}
    holders |= dict.fromkeys(("__code__", "__defaults__", "__kwdefaults__"), function)
    offsets = {}
    for name, holder in holders.items():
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


def _native_function(table: tuple[object, object, object]) -> Callable[..., Any]:
    new_function = cpython.python_function(
        "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    function: Callable[..., Any] = new_function(_definition(), table, None)
    return function


def dispatcher(plans: list[Ready]) -> Callable[..., Any]:
    """A built-in function that follows the first of `plans` that fits."""
    return _native_function(([plans], {}, _declined))


class PlanTable:
    """A kernel's plans, newest first. A new plan replaces one with the same key."""

    def __init__(self, miss: Callable[..., Any]) -> None:
        self._by_key: dict[Hashable, Ready] = {}
        self._latest: list[list[Ready]] = [[]]
        """Its one item is replaced, never changed, since calls may be going through it."""
        self._copies: dict[int, list[Ready]] = {}
        """Without the GIL, each thread's copy of that item."""
        self.function = _native_function((self._latest, self._copies, miss))

    def add(self, key: Hashable, plan: Ready) -> None:
        self._by_key.pop(key, None)
        self._by_key[key] = plan
        if len(self._by_key) > MAX_PLANS:
            del self._by_key[next(iter(self._by_key))]
        self._latest[0] = [*reversed(self._by_key.values())]
        self._copies.clear()
