"""The four things that an instance can be while a kernel is compiled.

It is `Unfinished` during its `__init__`, then a `Record` or a box. One from outside is itself, and
is read in place, until it has to be a box.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NoReturn

from ir import builder
from pydsl.datatypes.objects import INSTANCES, Instances
from pydsl.errors import CompileError
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.heap import Outside, boxers, the_heap
from pydsl.frontend.boxes.shapes import Shape
from pydsl.frontend.values import BoxValue, Record, Symbolic, active_heap, class_of
from pydsl.language.boxes import family_of
from pydsl.language.types import UNBOUND, Constant


class Unfinished(Symbolic):
    """An instance whose attributes are being set, each on every path, and that nothing else has."""

    __slots__ = ("block", "cls", "fields", "site")
    needs_inlining = True

    def __init__(self, cls: type, site: Hashable) -> None:
        self.cls, self.site = cls, site
        self.fields: dict[str, Any] = {}
        self.block = _open_block()

    def static_type(self) -> NoReturn:
        """Only what stores it, joins it or passes it to a function asks for this."""
        self.escape()

    def escape(self) -> NoReturn:
        """End this pass. In the next, the instance is a box from the start."""
        the_heap().mark(("unfinished", self.site))
        raise CompileError(f"this {self.cls.__name__} is used before its `__init__` has ended")

    def store(self, name: str, value: Any) -> None:
        if _open_block() is not self.block:
            self.escape()
        self.fields[name] = value


def _open_block() -> object:
    point = builder.current.get()
    return point and point.block


def is_object_class(cls: Any) -> bool:
    return isinstance(cls, type) and active_heap.get() is not None and family_of(cls) is INSTANCES


def is_object(value: Any = None, *_: Any) -> bool:
    """Whether it is an instance of a Python class, in a translation with boxes."""
    if isinstance(value, Symbolic) and not isinstance(value, Record | BoxValue | Unfinished):
        return False
    return is_object_class(class_of(value))


def new_box(shape: Shape, fields: dict[str, Any]) -> BoxValue:
    """An attribute that other boxes of the shape have, and this has not, may be unset in all."""
    for name, _ in shape.form().fields:
        if name not in fields:
            shape.store(name, Constant(UNBOUND), None)
    made = box.allocate(shape)
    for name, value in fields.items():
        box.init(made, name, value)
    return made


def _from_fixed(record: Record, shape: Shape) -> BoxValue:
    """An argument will arrive as a box in the next pass, with only the attributes that are used."""
    is_argument = any(isinstance(each, Outside) for each in the_heap().origins_of(record))
    return box.allocate(shape) if is_argument else new_box(shape, record.fields)


boxers[Instances] = _from_fixed
