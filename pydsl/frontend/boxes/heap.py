"""Which objects of a kernel are boxes, and the fixpoint of their shapes.

A list that never changes is a value, like a tuple: its items stay in registers and may differ in
type. Each such *fixed* object remembers its *origins*, the sites that may have made it. When code
needs it as a box, those sites are marked, and make boxes in the next pass.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeVar

from ir.core import Op, Value
from pydsl import lazy
from pydsl.errors import CompileError
from pydsl.frontend import models
from pydsl.frontend.boxes.shapes import Shape
from pydsl.frontend.boxes.survey import Survey
from pydsl.frontend.context import current, location
from pydsl.frontend.frames import Closure, Frame, innermost
from pydsl.frontend.limits import MAX_FIXED as MAX_FIXED
from pydsl.frontend.members import members_of
from pydsl.frontend.models import Extents, Flag, Model
from pydsl.frontend.values import (
    BoxValue,
    Record,
    Symbolic,
    active_heap,
    class_of,
    items_in,
    type_of,
)
from pydsl.frontend.varying import OutsideNumbers
from pydsl.language.boxes import Form, family_of
from pydsl.language.captures import is_container
from pydsl.language.strings import BUFFER, STRINGS, StringType
from pydsl.language.types import BoxType, Bundle, Constant, OptionalType, Type
from pydsl.language.unions import VariantType

T = TypeVar("T")
Boxer = Callable[[Any, Shape], BoxValue]

MAX_PASSES = 100

boxers: dict[type, Boxer] = {}
"""For each class with fixed values, or open family, what builds a box of some shape from one."""


class Outside(NamedTuple):
    """The origin of an object that the kernel did not make."""

    id: int


@dataclasses.dataclass(frozen=True)
class Received(Type):
    """An argument that arrives as a box, among the trailing ones."""

    thing: Any
    name: str
    ignored: Type = Bundle(())
    """The items of a dataclass instance, which each call passes all the same."""


class Heap:
    """What all the passes of one translation have learnt."""

    def __init__(self) -> None:
        self.changes = 0
        self.has_gaps = False
        """Whether an attribute has been None or missing, which a later store may yet change."""
        self.is_lenient = False
        """Set for a pass in which a refusal only ends its path, so as to find such stores."""
        self.resumable: dict[str, Op] = {}
        """The functions that resume this pass's suspended iterators."""
        self.representatives: set[Shape] = set()
        self._shapes: dict[Hashable, Shape] = {}
        self._boxed: set[Hashable] = set()
        self._survey = Survey(self)
        self._outside: dict[int, Any] = {}
        """What the kernel has read from outside, and could change."""
        self._listed: dict[Hashable, list[Any]] = {}
        self._origins: dict[int, tuple[Any, frozenset[Hashable]]] = {}
        self._visits: Counter[Hashable] = Counter()
        for module in lazy.BOX_RULES:
            lazy.load(module)

    def until_stable(
        self, translate: Callable[[OutsideNumbers], T]
    ) -> Callable[[OutsideNumbers], T]:
        """A pass that changes anything goes on, to learn more, but its IR and errors are void."""

        def repeated(numbers: OutsideNumbers) -> T:
            for _ in range(MAX_PASSES):
                before, self._origins, self.resumable = self.changes, {}, {}
                self._visits.clear()
                try:
                    program = translate(numbers)
                except Exception:
                    if self.changes == before:
                        if self.has_gaps:
                            self._explore(translate, numbers)
                        if self.changes == before:
                            raise
                if self.changes == before:
                    return program
                numbers.restart()
            raise CompileError("the types of what this kernel's containers hold do not converge")

        return repeated

    def _explore(self, translate: Callable[[OutsideNumbers], T], numbers: OutsideNumbers) -> None:
        numbers.restart()
        self.is_lenient, self._origins = True, {}
        self._visits.clear()
        with contextlib.suppress(Exception):
            translate(numbers)
        self.is_lenient = False

    # Sites and shapes

    def site(self, label: Hashable = None) -> Hashable:
        """The node being compiled and the calls that led to it, less those of any recursion."""
        frames: list[Frame] = []
        frame: Frame | None = innermost.get()
        while frame is not None:
            nodes = [each.function.node for each in frames]
            if frame.is_ours or frame.function.node not in nodes:
                frames.append(frame)
            else:
                del frames[nodes.index(frame.function.node) + 1 :]
            frame = frame.caller
        return label, *((frame.node, frame.unrolled) for frame in frames)

    def new_site(self, label: Hashable) -> Hashable:
        """One that this pass has not had yet, for a node that makes any number of boxes."""
        self._visits[site := self.site(label)] += 1
        return site, self._visits[site]

    def shape_at(self, site: Hashable, cls: type) -> Shape:
        if isinstance(site, Outside):
            return self._survey.shape_of(self._outside[site.id])
        if (site, cls) not in self._shapes:
            if (family := family_of(cls)) is None:
                raise CompileError(f"a {cls.__name__} cannot change, or be kept in a container")
            self._shapes[site, cls] = Shape(self, cls, family, len(self._shapes))
        return self._shapes[site, cls]

    def is_boxed_here(self) -> bool:
        """Whether what the node being compiled gives has turned out to need a box."""
        return self.site() in self._boxed

    def mark(self, site: Hashable) -> None:
        self.changes += site not in self._boxed
        self._boxed.add(site)

    def is_marked(self, site: Hashable) -> bool:
        return site in self._boxed

    def forms(self, *types: Type) -> list[Form]:
        """Those of the boxes in some types, and of the boxes inside those. This ends a pass."""
        self._survey.conclude()
        forms: list[Form] = []
        pending = list(types)
        for leaf in itertools.chain.from_iterable(type.leaves() for type in pending):
            if isinstance(leaf, BoxType) and leaf.number not in (
                BUFFER,
                *(f.number for f in forms),
            ):
                if reason := leaf.shape.family.stays_inside:
                    raise CompileError(reason, location(), help="make a list of its items")
                forms.append(leaf.shape.form())
                pending.append(forms[-1])
        return forms

    # Fixed objects

    def origins_of(self, value: Any) -> frozenset[Hashable]:
        return self._origins.get(id(value), (None, frozenset()))[1]

    def note(self, value: Any, origins: frozenset[Hashable]) -> None:
        self._origins[id(value)] = value, origins

    def made(self, value: Any, label: Hashable = None) -> Any:
        """What the node being compiled gives: a new fixed object may have to be a box."""
        if not is_fixed(value) or id(value) in self._origins:
            return value
        self.note(value, frozenset([site := self.site(label)]))
        return self.boxed(value) if site in self._boxed else value

    def boxed_type(self, type: Type) -> Type:
        """The type with boxes for its fixed objects, whose origins make boxes from now on."""
        if isinstance(type, OptionalType):
            return OptionalType(self.boxed_type(type.inner))
        if isinstance(type, Constant) and class_of(type.value) in STRINGS:
            return STRINGS[class_of(type.value)]
        if isinstance(type, Constant) and isinstance(type.value, Closure):
            self.mark(type.value.node)
        if isinstance(type, Constant) and id(type.value) in self._outside:
            type = Bundle((), class_of(type.value), origins=frozenset([Outside(id(type.value))]))
        if not isinstance(type, Bundle):
            return type
        if not (type.origins or (_boxer(type.cls) and type.cls is not tuple)):
            return dataclasses.replace(type, items=tuple(map(self.boxed_type, type.items)))
        self.changes += not type.origins <= self._boxed
        self._boxed |= type.origins
        first, *others = (
            self.shape_at(site, type.cls) for site in type.origins or [self.site("copy")]
        )
        for other in others:
            first.unify(other)
        return first.type

    def joinable(self, first: Type, second: Type) -> tuple[Type, Type]:
        """Two types that have no join, with boxes where those may give them one."""
        pair = [type for type in (first, second) if getattr(type, "cls", None) is tuple]
        counts = {len(type.items) if isinstance(type, Bundle) else None for type in pair}
        # An empty tuple has no leaves, so only as a box can it be optional.
        is_optional = Constant(None) in (first, second)
        is_mixed = len(pair) == 1 and any(map(_can_hold_boxes, (first, second)))
        if len(counts) < 2 and not (counts == {0} if is_optional else is_mixed):
            return self.boxed_type(first), self.boxed_type(second)
        beside = (part for type in (first, second) for part in _alternatives(type))
        shapes = [type.shape for type in beside if isinstance(type, BoxType) and type.cls is tuple]
        # One join may make boxes of tuples, and of the tuples inside those.
        label = "tuple", max(map(_depth, pair))
        shape = shapes[0] if shapes else self.shape_at(self.site(label), tuple)
        # An argument is converted by the marshaller, and so never stored here.
        for item in (item for type in pair if isinstance(type, Bundle) for item in type.items):
            shape.store(next(iter(shape.family.columns)), self.boxed_type(item), location())
        first, second = (shape.type if x in pair else self.boxed_type(x) for x in (first, second))
        return first, second

    def boxed(self, value: Any) -> BoxValue:
        """A box, or the box that a fixed object or one from outside has to be."""
        if isinstance(value, BoxValue):
            return value
        is_tuple = isinstance(value, tuple)
        type = (
            self.shape_at(self.site("tuple"), tuple).type
            if is_tuple
            else self.boxed_type(type_of(value))
        )
        if not isinstance(type, BoxType):
            raise CompileError(f"a {class_of(value).__name__} cannot change in a kernel")
        return BoxValue(models.flatten(value, type)[0], type.shape)

    def keep_identities(self, result: Any) -> None:
        """A fixed object that is returned twice, or that came from outside, must be that object."""
        pending, seen = [result], set[Hashable]()
        for value in pending:
            is_foreign = any(isinstance(origin, Outside) for origin in self.origins_of(value))
            marks = {id(value), *self.origins_of(value)}
            if is_fixed(value) and (marks & seen or is_foreign):
                self.boxed_type(type_of(value))
            seen |= marks
            pending += items_in(value) or ()

    # Objects from outside

    def must_copy(self, thing: Any) -> bool:
        """Whether an object that the kernel finds is copied into a box, or read in place."""
        if isinstance(thing, tuple) or (family := family_of(type(thing))) is None:
            return False
        needs_box = family.is_always_copied or (type(thing) is list and len(thing) > MAX_FIXED)
        if needs_box or Outside(id(thing)) in self._boxed or self._survey.has_met(thing):
            return True
        self._outside[id(thing)] = thing
        return False

    def has_read(self, things: Iterator[int]) -> bool:
        """Whether any of the objects with these `id`s has been read in place."""
        return any(each in self._outside for each in things)

    def copied(self, thing: Any, name: str = "") -> Any:
        self._survey.shape_of(thing, name)
        context = current()
        return context.outside_value(context.captures.index(thing))

    def load_field(self, shape: Shape, name: str) -> None:
        """Have a field of an open family copied in."""
        shape.note_use(shape.root.loaded, name)
        self._survey.catch_up()

    def holds_outside_objects(self, shape: Shape) -> bool:
        return self._survey.has_instances(shape)

    def listed(self, mapping: dict[Any, Any], key: Any) -> Any:
        """The box of a list that holds just one value of a dict, which is itself read in place."""
        items = self._listed.setdefault((id(mapping), key), [mapping[key]])
        current().captures.read("listed", mapping, key, items)
        return self.copied(items)

    def standing_for(self, thing: Any, fixed: T) -> T:
        if id(thing) in self._outside:
            self.note(fixed, frozenset([Outside(id(thing))]))
        return fixed

    def type_of_copy(self, thing: Any) -> Type | None:
        return self._survey.shape_of(thing).type if self._survey.has_met(thing) else None

    def as_received(self, name: str, type: Type) -> Type:
        """The type of a parameter of the entry function."""
        if isinstance(type, Constant) and _is_record(type.value) and not self.must_copy(type.value):
            # Read in place, each length of these would be another version.
            fields = [x for x in type.value.values() if is_container(x) and not _is_record(x)]
            self._boxed.update(Outside(id(field)) for field in fields)
            return type
        if isinstance(type, Constant):
            is_copied = is_container(type.value) or self.must_copy(type.value)
            return Received(type.value, name) if is_copied else type
        if not isinstance(type, Bundle):
            return type
        if (thing := type.argument) is not None and self.must_copy(thing):
            return Received(thing, name, ignored=type)
        items = tuple(self.as_received(name, item) for item in type.items)
        origins = frozenset(() if thing is None else [Outside(id(thing))])
        return dataclasses.replace(type, items=items, origins=origins)


def _alternatives(type: Type) -> tuple[Type, ...]:
    inner = type.inner if isinstance(type, OptionalType) else type
    return inner.members if isinstance(inner, VariantType) else (inner,)


def _can_hold_boxes(type: Type) -> bool:
    """Whether it makes a variant with a tuple that is a box, as in a tree of tuples."""
    return all(
        isinstance(each, BoxType | StringType)
        or bool(members_of(each))
        or (isinstance(each, Constant) and class_of(each.value) in STRINGS)
        or (isinstance(each, Bundle) and each.cls is list)
        for each in _alternatives(type)
    )


def _depth(type: Type) -> int:
    return 1 + max(map(_depth, type.children()), default=0)


def _is_record(thing: Any) -> bool:
    return (family := family_of(type(thing))) is not None and family.is_record(thing)


def _boxer(cls: type) -> Boxer | None:
    return boxers.get(cls) or boxers.get(type(family_of(cls)))


def is_fixed(value: Any) -> bool:
    """Whether it is a value that stands for an object that could change."""
    return isinstance(value, list | Record) and _boxer(class_of(value)) is not None


def the_heap() -> Heap:
    """The error for a translation without one leads to another, with one."""
    if (heap := active_heap.get()) is None:
        raise CompileError("a list or other container that changes has no tensor form")
    return heap


class ReceivedModel(Model, of=Received):
    def unflatten(self, type: Received, leaves: Iterator[Value], named: Extents) -> Any:
        for _ in type.ignored.leaves():
            next(leaves)
        return the_heap().copied(type.thing, type.name)


class BoxModel(Model, of=BoxType):
    def flatten(self, value: Any, type: BoxType, when: Flag) -> list[Value]:
        if not isinstance(value, Symbolic | list | tuple):
            value = the_heap().copied(value)
        if not isinstance(value, BoxValue):
            boxer = _boxer(class_of(value))
            assert boxer is not None
            value = boxer(value, type.shape)
        return [value.value]

    def unflatten(self, type: BoxType, leaves: Iterator[Value], named: Extents) -> Any:
        return BoxValue(next(leaves), type.shape)
