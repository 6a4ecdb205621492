"""The types of the values that kernels take, compute and return.

A type says how it joins another, how its values pass between Python and native code, and how it is
written to the cache. It needs no compiler: what emits ops is its data model (`frontend/models.py`).
The types here are the core ones; `pydsl/datatypes` has the others.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, MappingView
from dataclasses import dataclass, field, fields, replace
from types import SimpleNamespace
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self, Union

import numpy as np

from pydsl import lazy

# One to a line, or a type checker would not take them for types.
i8 = np.int8
i16 = np.int16
i32 = np.int32
i64 = np.int64
u8 = np.uint8
u16 = np.uint16
u32 = np.uint32
u64 = np.uint64
f16 = np.float16
f32 = np.float32
f64 = np.float64
c64 = np.complex64
c128 = np.complex128

DTYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(bool),
    **{f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    **{f"c{8 * size}": np.dtype(f"c{size}") for size in (8, 16)},
}
"""The element types that compile, by their short names."""


class Lattice(NamedTuple):
    """What the front end hands to `Type.join`."""

    join: Callable[[Type, Type], Type | None]
    join_extents: Callable[[Any, Any], Any]


class Elements(NamedTuple):
    """An array as Python has it."""

    dtype: np.dtype[Any]
    rank: int
    grain: int = 0
    """If not 0, code has it as bytes, with one more axis, and this divides each of its strides."""


class Marshaller(Protocol):
    """Writes the steps of a call plan. `dispatch.plans.PlanWriter` says what each one does."""

    def convert(self, value: object, function: Callable[[Any], Any]) -> Any: ...
    def read_twice(self, value: object) -> None: ...
    def read_constant(self, value: object) -> None: ...
    def read_scalar(self, scalar: Scalar) -> None: ...
    def read_array(self, value: Any, expected: ArrayType) -> None: ...
    def read_bytes(self, value: Any, expected: ArrayType) -> None: ...
    def read_tuple(self, value: tuple[Any, ...]) -> None: ...
    def read_box(self, type: BoxType) -> None: ...
    def make_box(self) -> None: ...
    def read_string(self, type: Any) -> None: ...
    def make_exception(self) -> None: ...
    def make_string(self, type: Any) -> None: ...
    def make_through(self, function: Callable[[Any], Any]) -> None: ...
    def make_constant(self, value: object) -> None: ...
    def make_scalar(self, scalar: Scalar) -> None: ...
    def make_array(self, result: ArrayType) -> None: ...
    def make_tuple(self, items: tuple[Type, ...]) -> None: ...


class Conversion(NamedTuple):
    """`read` takes an instance of `cls` to an object of type `inner`, and `make` takes it back."""

    cls: type
    inner: Type
    read: Callable[[Any], Any]
    make: Callable[[Any], Any]


class Type:
    """The base of all types, which are frozen dataclasses."""

    __slots__ = ()
    by_name: ClassVar[dict[str, type[Type]]] = {}
    boxes_any_bits: ClassVar[bool] = True
    """Whether it is safe to `box` undefined words."""
    has_absent_parts: ClassVar[bool] = False
    """Whether the first child says which of the others are defined."""

    def __init_subclass__(cls) -> None:
        Type.by_name[cls.__name__] = cls

    def children(self) -> tuple[Type, ...]:
        return ()

    def walk(self) -> list[Type]:
        return [self, *(part for child in self.children() for part in child.walk())]

    def map(self, change: Callable[[Type], Type]) -> Type:
        """The type with `change` applied to each part that has no children."""
        return change(self)

    def leaves(self) -> list[Scalar | ArrayType]:
        """The numbers and arrays that hold a value: one SSA value each, or some words of a call."""
        return [leaf for child in self.children() for leaf in child.leaves()]

    def case_names(self) -> list[str]:
        """If the type's one leaf is an index, what a C header calls each of its values."""
        return []

    def join(self, other: Self, lattice: Lattice) -> Type | None:
        """The least type that holds the values of both, if there is one."""
        return self if self == other else None

    def unbox(self, plan: Marshaller, value: Any) -> None:
        """Write the steps that test for an argument like `value`, and read its leaves."""
        raise NotImplementedError

    def box(self, plan: Marshaller) -> None:
        """Write the steps that make a result from its leaves."""
        raise NotImplementedError

    def conversion(self) -> Conversion | None:
        """How a value in a box passes as one of another type, if it does."""
        return None

    def encode(self, encode: Callable[[Any], Any]) -> list[Any]:
        """The constructor's arguments, for the cache. `encode` takes any object to JSON."""
        return [encode(getattr(self, f.name)) for f in fields(self) if f.compare]  # type: ignore[arg-type]

    def objects(self) -> Iterator[Any]:
        """The constants and classes that the type refers to, which guards must watch."""
        for child in self.children():
            yield from child.objects()


class Datatype(Type):
    """The type of the instances of a Python class, which a folder of `pydsl/datatypes` adds."""

    __slots__ = ()
    by_class: ClassVar[dict[type, type[Datatype]]] = {}
    is_immutable: ClassVar[bool] = False
    is_stateful: ClassVar[bool] = False
    """Whether a kernel changes instances in place. Like arrays, they are then never constants."""

    @classmethod
    def of(cls, value: Any) -> Type:
        """The type of an instance."""
        raise NotImplementedError

    @staticmethod
    def fingerprint(thing: Any) -> object:
        """All that compiled code may assume of an instance, or of a subclass, as JSON."""
        raise NotImplementedError

    @staticmethod
    def save(thing: Any) -> Any:
        """The state of an instance, if it is stateful."""
        raise NotImplementedError

    @staticmethod
    def restore(thing: Any, saved: Any) -> None:
        raise NotImplementedError


def datatype_of(cls: type) -> type[Datatype] | None:
    known = Datatype.by_class
    for prefixes, module in lazy.DATATYPES.items():
        if cls not in known and f"{cls.__module__}.".startswith(prefixes):
            lazy.load(module)
    found = next((known[base] for base in cls.__mro__ if base in known), None)
    # A subclass may keep and change its state in any way.
    return None if found and found.is_stateful and cls not in known else found


def has_immutable_datatype(value: object) -> bool:
    return (datatype := datatype_of(type(value))) is not None and datatype.is_immutable


def has_stateful_datatype(value: object) -> bool:
    return (datatype := datatype_of(type(value))) is not None and datatype.is_stateful


@dataclass(frozen=True, slots=True)
class Scalar(Type):
    """A NumPy scalar or, with `python`, a bool, int, float or complex, which promotes weakly."""

    dtype: np.dtype[Any]
    python: bool = False
    literals: tuple[int, int] | None = field(default=None, compare=False, repr=False)
    """The least and greatest of the int constants that met in this value, if any did."""

    @property
    def kind(self) -> str:
        """NumPy's letter: b, i, u, f or c."""
        return self.dtype.kind

    @property
    def cls(self) -> type:
        return _PYTHON_CLASSES[self.kind] if self.python else self.dtype.type

    def __str__(self) -> str:
        if self.python:
            return self.cls.__name__
        return "np.bool" if self.kind == "b" else self.dtype.name

    def leaves(self) -> list[Scalar | ArrayType]:
        return [self]

    def unbox(self, plan: Marshaller, value: Any) -> None:
        if type(value) is not self.cls:
            plan.convert(value, self.cls)
        plan.read_scalar(self)

    def box(self, plan: Marshaller) -> None:
        plan.make_scalar(self)


_PYTHON_CLASSES: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}
BOOL, INT, FLOAT, COMPLEX = (Scalar(np.dtype(cls), True) for cls in _PYTHON_CLASSES.values())

SCALARS: dict[type, Scalar] = {
    **{scalar.cls: scalar for scalar in (BOOL, INT, FLOAT, COMPLEX)},
    **{dtype.type: Scalar(dtype) for dtype in DTYPES.values()},
    # Which of these is the class of a dtype above depends on the system.
    np.intc: Scalar(DTYPES["i32"]),
    np.uintc: Scalar(DTYPES["u32"]),
    np.longlong: Scalar(DTYPES["i64"]),
    np.ulonglong: Scalar(DTYPES["u64"]),
}
"""The type of each class of number."""

SCALAR_NAMES: dict[str, Scalar] = {str(scalar): scalar for scalar in SCALARS.values()}

Layout = Literal["C", "F", "R", "A"]
"""C: contiguous by rows. F and R: the first, or the last, axis has unit stride. A: any strides."""
ANY = "?"
"""An unknown extent that may be 1, as may one whose name starts with this."""


@dataclass(frozen=True, slots=True)
class ArrayType(Type):
    """An `ndarray`. An extent is a number, a name (equal wherever it occurs) or None.

    None and plain names are never 1, so they never broadcast. In the front end an extent may also
    be an SSA value, which it is known to equal.
    """

    dtype: np.dtype[Any]
    shape: tuple[Any, ...]
    layout: Layout = "C"
    writable: bool | None = True
    """None if it is known only at run time; a second leaf, an i1, then says."""
    tensor: bool = False
    boxes_any_bits = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __str__(self) -> str:
        extents = [str(extent) if isinstance(extent, int) else ":" for extent in self.shape]
        return f"{self.dtype.name}[{', '.join(extents) or '()'}]"

    def __or__(self, other: object) -> Any:
        """For the annotation of a result that may be one of several."""
        return Union[self, other]  # noqa: UP007

    __ror__ = __or__

    def leaves(self) -> list[Scalar | ArrayType]:
        return [self, BOOL] if self.writable is None else [self]

    def elements(self) -> Elements:
        return Elements(self.dtype, self.ndim)

    def join(self, other: Self, lattice: Lattice) -> Type | None:
        if (self.dtype, self.ndim, self.tensor) != (other.dtype, other.ndim, other.tensor):
            return None
        layouts = {self.layout, other.layout}
        by_rows = layouts <= {"C", "R"} or (self.ndim == 1 and "A" not in layouts)
        return ArrayType(
            self.dtype,
            tuple(map(lattice.join_extents, self.shape, other.shape)),
            self.layout if len(layouts) == 1 else "R" if by_rows else "A",
            self.writable if self.writable == other.writable else None,
            self.tensor,
        )

    def unbox(self, plan: Marshaller, value: Any) -> None:
        plan.read_array(value, self)

    def box(self, plan: Marshaller) -> None:
        plan.make_array(self)


@dataclass(frozen=True, slots=True)
class Bundle(Type):
    """A tuple, or with `names` a NamedTuple or dataclass instance of class `cls`."""

    items: tuple[Type, ...]
    cls: type = tuple
    names: tuple[str, ...] = ()
    origins: frozenset[Hashable] = field(default=frozenset(), compare=False, repr=False)
    """Of what could change: the sites that would have to make a box instead, if it did."""
    argument: Any = field(default=None, compare=False, repr=False)
    """The dataclass instance that a call has given, for a kernel that needs the object itself."""

    def __str__(self) -> str:
        items = ", ".join(map(str, self.items))
        if self.cls is tuple:
            return f"({items}{',' if len(self.items) == 1 else ''})"
        return f"[{items}]" if self.cls is list else f"{self.cls.__name__}({items})"

    def children(self) -> tuple[Type, ...]:
        return self.items

    def map(self, change: Callable[[Type], Type]) -> Type:
        items = tuple(item.map(change) for item in self.items)
        return Bundle(items, self.cls, self.names, self.origins, self.argument)

    def join(self, other: Self, lattice: Lattice) -> Type | None:
        if (self.cls, self.names, len(self.items)) != (other.cls, other.names, len(other.items)):
            return None
        items = tuple(filter(None, map(lattice.join, self.items, other.items)))
        joined = replace(self, items=items, origins=self.origins | other.origins)
        return joined if len(items) == len(self.items) else None

    def unbox(self, plan: Marshaller, value: Any) -> None:
        types = self.items
        if not isinstance(value, tuple):
            plan.read_twice(value)
            plan.read_constant(value)
            passed = {n: t for n, t in zip(self.names, types, strict=True) if t != NOT_PASSED}
            value = plan.convert(value, _attribute_reader(value, tuple(passed)))
            types = tuple(passed.values())
        elif hasattr(value, "__dict__"):
            plan.convert(value, _checking_names(value, lambda it: it))
        plan.read_tuple(value)
        for item, item_type in zip(value, types, strict=True):
            item_type.unbox(plan, item)

    def box(self, plan: Marshaller) -> None:
        if self.cls is not tuple:
            plan.make_through(_assembler(self.cls, self.names))
        plan.make_tuple(self.items)

    def conversion(self) -> Conversion | None:
        if self.cls is tuple:
            return None
        read = tuple if issubclass(self.cls, tuple) else _attributes(self.names)
        return Conversion(self.cls, Bundle(self.items), read, _assembler(self.cls, self.names))

    def objects(self) -> Iterator[Any]:
        yield self.cls
        yield from () if self.argument is None else [self.argument]
        yield from Type.objects(self)


class NotPassed:
    """Stands for an attribute of a dataclass instance that compiled code does not get."""


def _attribute_reader(example: object, names: tuple[str, ...]) -> Callable[[Any], object]:
    """What gives these attributes as a tuple."""
    return _checking_names(example, _attributes(names))


def _attributes(names: tuple[str, ...]) -> Callable[[Any], object]:
    if len(names) > 1:
        return operator.attrgetter(*names)
    return lambda it: (getattr(it, names[0]),) if names else ()


def _checking_names(example: object, read: Callable[[Any], object]) -> Callable[[Any], object]:
    """`read`, but giving None for an instance whose attributes have other names than these."""
    if not hasattr(example, "__dict__"):
        return read
    own = set(vars(example))
    return lambda it: read(it) if it.__dict__.keys() == own else None


def make_sequence(cls: Any, items: Iterable[Any]) -> Any:
    """A tuple or list of some subclass, made without running its constructor."""
    if issubclass(cls, tuple):
        return tuple.__new__(cls, items)
    made = list.__new__(cls)
    list.extend(made, items)
    return made


def blank_maker(cls: Any) -> Callable[[], Any]:
    """What makes an instance without attributes, and without running its constructor."""
    base: Any = SimpleNamespace if issubclass(cls, SimpleNamespace) else object
    return functools.partial(base.__new__, cls)


def is_typed_container(cls: type) -> bool:
    return cls.__module__.startswith("numba.typed.")


def _typed_container(cls: Any, contents: Any, stated: tuple[Any, ...]) -> object:
    """One of Numba's, with the items of a list or a dict."""
    is_list = isinstance(contents, list)
    made = (cls.empty_list if is_list else cls.empty)(*stated) if stated else cls()
    (made.extend if is_list else made.update)(contents)
    return made


def _assembler(cls: Any, names: tuple[str, ...]) -> Callable[[tuple[Any, ...]], object]:
    """What makes a bundle from its items, without running its constructor a second time."""
    if cls is list:
        return list
    if issubclass(cls, list):
        return functools.partial(make_sequence, cls)
    if cls in (range, slice):
        return lambda items: cls(*items)
    if issubclass(cls, MappingView):
        return lambda items: getattr(items[0], cls.__name__.partition("_")[2])()
    if is_typed_container(cls):
        return lambda items: _typed_container(cls, *items[:2])
    if cls is dict:
        return lambda items: dict(zip(names, items, strict=True))
    if issubclass(cls, tuple):
        return functools.partial(tuple.__new__, cls)

    blank = blank_maker(cls)

    def assemble(items: tuple[Any, ...]) -> object:
        made = blank()
        for name, item in zip(names, items, strict=True):
            object.__setattr__(made, name, item)
        return made

    return assemble


@dataclass(frozen=True, slots=True)
class OptionalType(Type):
    """An `inner`, or None: a flag that says which, and the leaves of `inner`."""

    inner: Type
    has_absent_parts = True

    def __str__(self) -> str:
        return f"{self.inner} or None"

    def children(self) -> tuple[Type, ...]:
        return BOOL, self.inner

    def map(self, change: Callable[[Type], Type]) -> Type:
        return OptionalType(self.inner.map(change))

    def box(self, plan: Marshaller) -> None:
        plan.make_through(lambda items: items[1] if items[0] else None)
        plan.make_tuple(self.children())


UNBOUND: Any = object()
"""The value of a variable, or of an attribute, that has none."""


@dataclass(frozen=True)
class MaybeType(Type):
    """An `inner`, or `UNBOUND`."""

    inner: Type

    def children(self) -> tuple[Type, ...]:
        return BOOL, self.inner

    def map(self, change: Callable[[Type], Type]) -> Type:
        return MaybeType(self.inner.map(change))


@dataclass(frozen=True, slots=True)
class BoxType(Type):
    """A reference to a box. `number` is that of its `Form`, which says what the box holds."""

    cls: type
    number: int
    shape: Any = field(default=None, compare=False, repr=False)
    """While compiling, what has been inferred of the form so far."""
    dtype: ClassVar[np.dtype[Any]] = np.dtype(np.intp)

    def __str__(self) -> str:
        return self.cls.__name__ if self.shape is None else str(self.shape)

    def leaves(self) -> list[Any]:
        return [self]

    def join(self, other: Self, lattice: Lattice) -> Type | None:
        return self.shape.unify(other.shape).type if self.cls is other.cls else None

    def unbox(self, plan: Marshaller, value: Any) -> None:
        plan.read_box(self)

    def box(self, plan: Marshaller) -> None:
        plan.make_box()


def needs_placeholders(type: Type) -> bool:
    """Whether a part that may be absent cannot be boxed from undefined words."""
    optionals = [part for part in type.walk() if part.has_absent_parts]
    return not all(part.boxes_any_bits for optional in optionals for part in optional.walk())


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Type):
    """A value that is compiled in."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and _identity(self.value) == _identity(other.value)

    def __hash__(self) -> int:
        return hash(_identity(self.value))

    def __str__(self) -> str:
        value = self.value
        if type(value) in SCALARS:
            return str(SCALARS[type(value)])
        if isinstance(value, Collection) and not isinstance(value, str | tuple | range | type):
            return type(value).__name__
        return getattr(value, "__name__", None) or repr(value)

    def unbox(self, plan: Marshaller, value: Any) -> None:
        plan.read_constant(value)

    def box(self, plan: Marshaller) -> None:
        plan.make_constant(self.value)

    def objects(self) -> Iterator[Any]:
        yield self.value


NOT_PASSED = Constant(NotPassed)


def _identity(value: Any) -> object:
    """Equal just for interchangeable values: 1 is not True, and 0.0 is not -0.0."""
    if type(value) in SCALARS:
        return type(value), value if type(value) is int else np.asarray(value).tobytes()
    if isinstance(value, tuple):
        return type(value), tuple(map(_identity, value))
    if isinstance(value, str | np.dtype | range):
        return type(value), repr(value)
    return id(value)
