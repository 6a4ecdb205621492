"""What a box holds, where each part lies, and how it stands for a Python object.

This needs no compiler. Each folder of `pydsl/datatypes` whose values are boxes has a `Family`.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import MemberDescriptorType
from typing import Any, ClassVar, NamedTuple

from pydsl import lazy
from pydsl.language.captures import has_plain_instances
from pydsl.language.types import ArrayType, BoxType, Type

ITEM_FIELDS = 32
"""The bytes at the start of a box with items that say how many there are, and where."""
_WORD = 8


class Converters(NamedTuple):
    """The Python side of copying. *Parts* are the public fields, and then a tuple for each column.

    `contents(object)` gives the parts, each column as any iterable; None means that the object is
    the one column. `fill(object, *parts)` replaces the contents of an argument, or of what
    `blank()` has made. Without a `blank` the object cannot change, and `fill(*parts)` makes it.
    """

    contents: Callable[[Any], tuple[Any, ...]] | None
    blank: Callable[[], Any] | None
    fill: Callable[..., Any] | None
    """None for a list."""


class Family:
    """`class F(Family, of=[C])` says how the instances of class `C` lie in boxes.

    `fields` and `columns`, the parts of each item, have their types, or None for one that is
    inferred from what is stored. Python never sees a part whose name starts with `_`, and it is
    zero in an argument.
    """

    by_class: ClassVar[dict[type, Family]] = {}
    fields: ClassVar[Mapping[str, Type | None]] = {}
    columns: ClassVar[Mapping[str, Type | None]] = {}
    deleted: ClassVar[str | None] = None
    """A column of bools, which marks the items that do not count."""
    stays_inside: ClassVar[str] = ""
    """If Python cannot be given such a box, the message that says so."""
    is_open: ClassVar[bool] = False
    """Whether its fields are whichever attributes the kernel uses. The marshaller gets and sets
    those itself, and needs only a `blank`."""
    shares_code: ClassVar[bool] = False
    """Whether one function may serve several of its forms, which passes must then take for one."""
    is_always_copied: ClassVar[bool] = False
    """Whether one from outside needs a box even to be read."""
    is_hashed: ClassVar[bool] = False
    """Whether `fill` hashes the first column, whose objects must therefore be filled before."""

    def __init_subclass__(cls, of: Iterable[type] = ()) -> None:
        Family.by_class.update(dict.fromkeys(of, cls()))

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        """`fields` are the names of the public ones."""
        raise NotImplementedError

    def reader(self, cls: type, name: str) -> Callable[[Any], Any]:
        """Of an open family: what gives an object's own attribute, or `UNBOUND`."""
        raise NotImplementedError

    def parts_of(self, thing: Any) -> Mapping[str, Any]:
        """An object's public parts, by name."""
        fields, columns = public(self.fields), public(self.columns)
        contents = self.converters(type(thing), fields).contents
        parts = (thing,) if contents is None else contents(thing)
        return dict(zip((*fields, *columns), parts, strict=True))

    def is_record(self, thing: Any) -> bool:
        """Whether an argument is read in place, unless the kernel turns out to need its box."""
        return False

    def spell_item(self, thing: Any, column: str, position: int) -> str:
        """What follows an object's name, to name a part of one of its items in a message."""
        return f"[{position}]"


def public(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in names if not name.startswith("_"))


def slot_of(cls: type, name: str) -> MemberDescriptorType | None:
    """The descriptor of an attribute that lies in `__slots__`."""
    member = inspect.getattr_static(cls, name, None)
    return member if isinstance(member, MemberDescriptorType) and name != "__dict__" else None


def family_of(cls: type) -> Family | None:
    if (module := lazy.family_module(cls)) is not None:
        lazy.load(module)
    has_own_rules = f"{cls.__module__}.".startswith(sum(lazy.FOREIGN_RULES, ()))
    if cls not in Family.by_class and has_plain_instances(cls) and not has_own_rules:
        family: Family = lazy.load(lazy.INSTANCES).INSTANCES
        return family
    return Family.by_class.get(cls)


class Places(NamedTuple):
    """Where the parts of a record lie."""

    offsets: dict[str, list[int]]
    """Of each part's leaves."""
    size: int
    references: list[int]
    """The offset of each box, and 1 more than that of each array."""


Parts = tuple[tuple[str, Type], ...]


@dataclass(frozen=True)
class Form(Type):
    """The types of all that some boxes hold. A part in which nothing is ever stored is left out."""

    cls: type
    number: int
    fields: Parts
    columns: Parts | None
    """None if the box has no items."""
    is_written: bool
    loaded: tuple[str, ...] = ()
    assigned: tuple[str, ...] = ()
    """Of an open family: the fields that the kernel may read, and those that it may replace."""

    def children(self) -> tuple[Type, ...]:
        return tuple(type for _, type in (*self.fields, *(self.columns or ())))

    @functools.cached_property
    def field_places(self) -> Places:
        places = _lay_out(self.fields, 0 if self.columns is None else ITEM_FIELDS)
        return places._replace(size=-(-places.size // _WORD) * _WORD)

    @functools.cached_property
    def item_places(self) -> Places:
        places = _lay_out(self.columns or (), 0)
        return places._replace(size=max(places.size, self.columns is not None))


def size_of(leaf: Any) -> int:
    """The bytes of a number, of an array's descriptor or of a reference to a box."""
    return _WORD * (3 + 2 * leaf.ndim) if isinstance(leaf, ArrayType) else int(leaf.dtype.itemsize)


def _lay_out(parts: Parts, start: int) -> Places:
    """The widest leaves come first, so that none needs padding."""
    offsets = {name: [0] * len(type.leaves()) for name, type in parts}
    leaves = [(name, *each) for name, type in parts for each in enumerate(type.leaves())]
    references, end, alignment = [], start, 1
    for name, position, leaf in sorted(leaves, key=lambda each: -min(size_of(each[2]), _WORD)):
        offsets[name][position] = end
        if isinstance(leaf, ArrayType | BoxType):
            references.append(end + isinstance(leaf, ArrayType))
        end += size_of(leaf)
        alignment = max(alignment, min(size_of(leaf), _WORD))
    return Places(offsets, -(-end // alignment) * alignment, references)
