"""The shapes of objects from outside, from all that can be reached from them.

Objects that lie in one place, such as the items of a list, are taken together, a class at a time.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any

import numpy as np

from ir.support.records import record
from pydsl.errors import CompileError
from pydsl.frontend import lattice
from pydsl.frontend.boxes.shapes import Shape
from pydsl.frontend.context import current, location
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import Conflict
from pydsl.language import typeof
from pydsl.language.boxes import family_of
from pydsl.language.strings import STRINGS
from pydsl.language.types import (
    ANY,
    SCALARS,
    UNBOUND,
    Bundle,
    Constant,
    Type,
    has_stateful_datatype,
)

if TYPE_CHECKING:
    from pydsl.frontend.boxes.heap import Heap


class _UntypedError(Exception):
    def __init__(self, item: object, reason: str, advice: str = "") -> None:
        self.item, self.reason, self.advice = item, reason, advice


@record
class _Instances:
    """Objects of an open family, of whose attributes only those that the kernel reads count."""

    root: tuple[Any, str]
    above: tuple[Shape, ...]
    things: list[Any] = field(default_factory=list)
    surveyed: dict[str, int] = field(default_factory=dict)
    """For each attribute, in how many of the objects it has been."""


class Survey:
    def __init__(self, heap: Heap) -> None:
        self._heap = heap
        self._met: dict[int, tuple[Any, Shape]] = {}
        self._pending: deque[tuple[Shape, list[Any], tuple[Shape, ...]]] = deque()
        self._instances: dict[Shape, _Instances] = {}
        self._root: tuple[Any, str] = None, ""
        self._refusal: CompileError | None = None

    def has_met(self, thing: object) -> bool:
        return id(thing) in self._met

    def shape_of(self, thing: Any, name: str = "") -> Shape:
        if id(thing) not in self._met:
            before = dict(self._met)
            try:
                self._root = thing, name
                shape = self._boxes([thing], ("outside", id(thing)), ())
                shape.sole = thing if shape.family.is_open else None
                while self._pending:
                    self._look_into(*self._pending.popleft())
            except _UntypedError as error:
                self._met, self._pending = before, deque()
                raise self._located(error) from None
            self._heap.changes += self._heap.has_read(iter(self._met.keys() - before.keys()))
        return self._met[id(thing)][1]

    def _located(self, error: _UntypedError) -> CompileError:
        thing, name = self._root
        name = f"{name or _name_of(thing)}{_path(thing, error.item)}"
        return CompileError(f"`{name}` {error.reason}", location(), help=error.advice)

    def has_instances(self, shape: Shape) -> bool:
        return any(each.root is shape.root for each in self._instances)

    def catch_up(self) -> None:
        """Look at each attribute that the kernel reads, in all the instances that may have it."""
        if self._refusal is not None:
            raise self._refusal
        known = len(self._met)
        try:
            while any(self._follow(*each) for each in self._instances.items()):
                while self._pending:
                    self._look_into(*self._pending.popleft())
        except _UntypedError as error:
            self._pending, self._refusal = deque(), self._located(error)
            raise self._refusal from None
        new = itertools.islice(reversed(self._met), len(self._met) - known)
        self._heap.changes += self._heap.has_read(new)

    def conclude(self) -> None:
        """An attribute that the kernel never reads is not copied in, so it starts as unset."""
        self.catch_up()
        for shape in self._instances:
            for name, _ in shape.form().fields:
                if name not in shape.root.loaded:
                    shape.store(name, Constant(UNBOUND), None)

    def _follow(self, shape: Shape, group: _Instances) -> bool:
        """Whether there was anything new to look at."""
        things, surveyed = group.things, group.surveyed
        names = [name for name in sorted(shape.root.loaded) if surveyed.get(name, 0) < len(things)]
        readers = [shape.family.reader(shape.cls, name) for name in names]
        # A long chain is taken all at once.
        position = min((surveyed.get(name, 0) for name in names), default=len(things))
        while position < len(things):
            for read in readers:
                if type(part := read(things[position])) is shape.cls and id(part) not in self._met:
                    self._met[id(part)] = part, shape
                    things.append(part)
            position += 1
        self._root = group.root
        for name, read in zip(names, readers, strict=True):
            held = list(map(read, things[surveyed.get(name, 0) :]))
            surveyed[name] = len(things)
            self._hold(shape, name, held, group.above)
        return bool(names)

    def _look_into(self, shape: Shape, things: list[Any], above: tuple[Shape, ...]) -> None:
        if shape.family.is_open:
            self._instances.setdefault(shape, _Instances(self._root, above)).things += things
            return
        values: dict[str, list[Any]] = {}
        for thing in things:
            for name, part in shape.family.parts_of(thing).items():
                values.setdefault(name, []).extend(part if name in shape.family.columns else [part])
        for name, held in values.items():
            if held and {**shape.family.fields, **shape.family.columns}.get(name) is None:
                self._hold(shape, name, held, above)

    def _hold(self, shape: Shape, name: str, held: list[Any], above: tuple[Shape, ...]) -> None:
        place = ("outside", shape.number, name)
        type = self._type_of(held, place, above if shape in above else (*above, shape))
        try:
            shape.store(name, type, None)
        except CompileError as error:
            reason = f"is unlike others in its place: {error.message}"
            raise _UntypedError(held[0], reason) from None

    def _type_of(self, values: Sequence[Any], place: Hashable, above: tuple[Shape, ...]) -> Type:
        """The join of the types of values that lie in one place."""
        alike: dict[type, list[Any]] = {cls: [] for cls in dict.fromkeys(map(type, values))}
        for value in values if len(alike) > 1 else ():
            alike[type(value)].append(value)
        joined: Type | None = None
        for group in alike.values():
            for example, found in self._types(group or values, place, above):
                wider = found if joined is None else lattice.join(joined, found)
                if isinstance(wider, Conflict):
                    assert joined is not None
                    reason = f"is {lattice.spell(found)}, but others are {lattice.spell(joined)}"
                    raise _UntypedError(example, reason, "make them alike, or use a tuple")
                joined = wider
        assert joined is not None
        return joined

    def _types(
        self, values: Sequence[Any], place: Hashable, above: tuple[Shape, ...]
    ) -> Iterator[tuple[Any, Type]]:
        """The types among values of one class, each with an example."""
        first, cls = values[0], type(values[0])
        if cls in SCALARS:
            ends = (min(values), max(values)) if cls is int else (first,)
            yield from ((value, _leaf_type(value)) for value in ends)
        elif cls in STRINGS:
            yield first, STRINGS[cls]
        elif family_of(cls) is not None and not isinstance(first, tuple):
            yield first, self._boxes(values, place, above).type
        elif (names := typeof.field_names(first)) is not None:
            if len(place) > typeof.MAX_NESTING:  # type: ignore[arg-type]
                raise _UntypedError(first, "nests too deeply")
            rows = sorted(values, key=len) if cls is tuple else values
            for _, group in itertools.groupby(rows, len if cls is tuple else type):
                same = list(group)
                columns = enumerate(zip(*map(typeof.items_of, same), strict=True))
                items = (self._type_of(column, (*place, k), above) for k, column in columns)  # type: ignore[misc]
                yield same[0], Bundle(tuple(items), cls, names)
        else:
            examples = {_leaf_type(value): value for value in {id(v): v for v in values}.values()}
            yield from ((value, found) for found, value in examples.items())

    def _boxes(self, things: Iterable[Any], place: Hashable, above: tuple[Shape, ...]) -> Shape:
        """One shape for objects of one class. An instance takes that of one that it lies in."""
        things = list(things)
        cls = type(things[0])
        outer = [shape for shape in above if shape.cls is cls and not shape.family.columns]
        if len(above) > typeof.MAX_NESTING:
            raise _UntypedError(things[0], "nests too deeply")
        shape = outer[0] if outer else self._heap.shape_at(place, cls)
        new = []
        for thing in things:
            if (known := self._met.get(id(thing))) is None:
                self._met[id(thing)] = thing, shape
                new.append(thing)
            elif known[1] is not shape:
                shape.unify(known[1])
        if new:
            self._pending.append((shape, new, above))
        return shape


def _leaf_type(value: Any) -> Type:
    if value is UNBOUND:
        return Constant(value)
    try:
        if not (typeof.has_memory(value) or is_plain(value) or has_stateful_datatype(value)):
            raise CompileError(f"a `{type(value).__name__}` cannot be kept in a container")
        if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.recarray):
            raise CompileError("it is a subclass of ndarray", help="use `np.asarray(...)` of it")
        found = typeof.type_of(value)
    except (CompileError, OverflowError) as error:
        reason = f"has no type in compiled code: {getattr(error, 'message', error)}"
        raise _UntypedError(value, reason, getattr(error, "help", "")) from None
    return found if isinstance(found, Constant) else lattice.map_extents(found, lambda _: ANY)


def _name_of(thing: Any) -> str:
    captures = current().captures
    index = captures.index(thing)
    key = captures.entries[index].key
    return key if isinstance(key, str) else captures.path(index)


def _path(root: Any, item: object) -> str:
    """The subscripts and attributes that lead from one object to another."""
    pending, seen = [(root, "")], {id(root)}
    for thing, path in pending:
        if thing is item:
            return path
        for step, part in _steps(thing):
            if id(part) not in seen:
                seen.add(id(part))
                pending.append((part, path + step if len(path) < 200 else path))
    return ""


def _steps(thing: Any) -> Iterator[tuple[str, Any]]:
    if (names := typeof.field_names(thing)) is not None:
        for position, part in enumerate(typeof.items_of(thing)):
            yield f".{names[position]}" if names else f"[{position}]", part
    elif (family := family_of(type(thing))) is not None:
        for name, part in family.parts_of(thing).items():
            if name not in family.columns:
                yield f".{name}", part
            elif family.columns[name] is None:
                yield from ((family.spell_item(thing, name, k), x) for k, x in enumerate(part))
