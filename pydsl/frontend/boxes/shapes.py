"""What boxes hold, as inferred from all that is stored in them anywhere.

Each site that makes boxes has a *shape*. Where boxes of two shapes meet, the shapes are unified, so
that all names for one object agree on its form. Shapes only grow, and the kernel is translated
again until none has.
"""

from __future__ import annotations

import dataclasses
import reprlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ir.core import Value
from ir.location import Location
from pydsl.errors import CompileError
from pydsl.frontend import lattice
from pydsl.frontend.source import is_internal
from pydsl.frontend.values import Conflict, MlirType, Symbolic
from pydsl.language.boxes import Family, Form, public
from pydsl.language.types import ArrayType, BoxType, Layout, Type

if TYPE_CHECKING:
    from pydsl.frontend.boxes.heap import Heap


class Slot(NamedTuple):
    """The join of what a field or a column holds, and each store that widened it."""

    type: Type
    stores: tuple[tuple[Type, Location | None], ...] = ()


class Shape:
    """A node of a union-find forest. Only a root has slots."""

    def __init__(self, heap: Heap, cls: type, family: Family, number: int) -> None:
        self.heap, self.cls, self.family, self.number = heap, cls, family, number
        self._parent = self
        declared = {**family.fields, **family.columns}
        self._slots = {name: Slot(type) for name, type in declared.items() if type is not None}
        self._is_written = False
        self.loaded: set[str] = set()
        self.assigned: set[str] = set()
        self.sole: Any = None
        """The instance from outside that every box of this shape is, if there is one."""
        self._form: tuple[int, Form] | None = None

    @property
    def root(self) -> Shape:
        root = self
        while root._parent is not root:
            root = root._parent
        self._parent = root
        return root

    @property
    def type(self) -> BoxType:
        return BoxType(self.cls, self.root.number, self.root)

    def __str__(self) -> str:
        return _spell(self.root)

    def held_in(self, name: str) -> Type | None:
        """The type of a field or a column. None if nothing is ever stored there."""
        slot = self.root._slots.get(name)
        return None if slot is None else lattice.widen(slot.type).map(_current)

    def form(self) -> Form:
        root = self.root
        if root._form is None or root._form[0] != self.heap.changes:
            parts = [(name, type) for name in root._slots if (type := root.held_in(name))]
            columns = tuple(part for part in parts if part[0] in self.family.columns)
            fields = tuple(part for part in parts if part not in columns)
            items = columns if self.family.columns else None
            uses = tuple(sorted(root.loaded)), tuple(sorted(root.assigned))
            root._form = self.heap.changes, Form(self.cls, root.number, fields, items, False, *uses)
        return (
            dataclasses.replace(root._form[1], is_written=True)
            if root._is_written
            else root._form[1]
        )

    def mark_written(self) -> None:
        """An argument of this shape must be written back."""
        self.root._is_written = True

    def note_use(self, uses: set[str], name: str) -> None:
        """Add a field to the root's `loaded` or `assigned`."""
        self.heap.changes += name not in uses
        uses.add(name)

    def share(self) -> None:
        """Its boxes may now be any objects."""
        self.heap.changes += self.root.sole is not None
        self.root.sole = None

    def store(self, name: str, type: Type, at: Location | None) -> None:
        """Make room for values of a type, which `Heap.boxed_type` has given."""
        type = _storable(self, type)
        self._widen(name, Slot(type, () if is_internal(at) else ((type, at),)))

    def _widen(self, name: str, new: Slot) -> None:
        old, before = self.root._slots.get(name), self.held_in(name)
        if old is not None:
            joined = lattice.join(old.type, new.type)
            if isinstance(joined, Conflict):
                raise _disagreement(self, name, old, new)
            # That join may have unified this very shape with another, and so widened the slot.
            if (now := self.root._slots[name]) is not old:
                return self._widen(name, Slot(joined, (*now.stores, *new.stores)[-8:]))
            stores = old.stores if joined == old.type else (*old.stores, *new.stores)
            new = Slot(_storable(self, joined), stores)
        self.root._slots[name] = new
        self.heap.changes += self.held_in(name) != before
        return None

    def representative(self) -> Shape:
        """A shape for which code may be compiled that is to serve all with these very parts."""
        form, heap = self.form(), self.heap
        made = heap.shape_at(("representative", form.fields, form.columns), self.cls)
        if made not in heap.representatives:
            heap.representatives.add(made)
            made._slots = {name: Slot(type) for name, type in (*form.fields, *(form.columns or ()))}
        return made

    def include(self, other: Shape) -> None:
        """Make room for all that another shape holds, without becoming one with it."""
        for name, slot in list(other.root._slots.items()):
            self._widen(name, slot)

    def unify(self, other: Shape) -> Shape:
        root, child = sorted((self.root, other.root), key=lambda shape: shape.number)
        if root is not child:
            child._parent = root
            root._is_written |= child._is_written
            root.loaded |= child.loaded
            root.assigned |= child.assigned
            root.sole = None
            self.heap.changes += 1
            for name, slot in child._slots.items():
                root._widen(name, slot)
        return root.root


@reprlib.recursive_repr()
def _spell(shape: Shape) -> str:
    held = [shape.held_in(name) for name in public(shape.family.columns)]
    is_generic = (
        held and all(held) and not any(map(shape.family.columns.get, public(shape.family.columns)))
    )
    spelled = ", ".join(lattice.spell(type) for type in held if type)
    return f"{shape.cls.__name__}[{spelled}]" if is_generic else shape.cls.__name__


def _current(part: Type) -> Type:
    return part.shape.type if isinstance(part, BoxType) else part


def _storable(shape: Shape, type: Type) -> Type:
    """The type without what holds only here: extents that are values, and uncommon layouts."""

    def extent(length: Any) -> Any:
        return lattice.forget(length) if isinstance(length, Value | str) else length

    def stored(part: Type) -> Type:
        if isinstance(part, MlirType) or isinstance(getattr(part, "value", None), Symbolic):
            raise CompileError(
                f"a {shape.cls.__name__} cannot hold this {lattice.spell(part)}",
                help="store numbers, arrays, strings, tuples, containers or objects",
            )
        if isinstance(part, BoxType):
            part.shape.share()
        if not isinstance(part, ArrayType):
            return _current(part)
        layout: Layout = "C" if part.layout == "C" else "A"
        return replace(part, shape=tuple(map(extent, part.shape)), layout=layout, tensor=False)

    return type.map(stored)


def _disagreement(shape: Shape, name: str, old: Slot, new: Slot) -> CompileError:
    noun = shape.cls.__name__
    is_column = name in shape.family.columns
    subject = f"the {name}s of this {noun} are" if is_column else f"`.{name}` of this {noun} is"
    first, second = lattice.spell(old.type), lattice.spell(new.type)
    marks = [
        (at, f"{lattice.spell(type)} here")
        for type, at in (*old.stores[-1:], *new.stores[-1:])
        if at is not None
    ]
    place, label = marks.pop() if marks else (None, "")
    return CompileError(
        f"{subject} {first} in one place but {second} in another",
        place,
        label=label,
        others=marks,
        help="make both alike, or keep them apart",
    )
