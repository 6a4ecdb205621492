"""Making instances: calling a class, and copying."""

from __future__ import annotations

import copy
import dataclasses
import inspect
from collections.abc import Callable, Hashable
from types import SimpleNamespace
from typing import Any

from pydsl.datatypes.objects import has_dict, slot_names
from pydsl.datatypes.objects.attributes import check_is_plain, own_attribute, store_plainly
from pydsl.datatypes.objects.values import Unfinished, is_object, new_box
from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.boxes.heap import the_heap
from pydsl.frontend.context import call
from pydsl.frontend.outside import capture, class_member, lift, load_attribute
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.values import BoxValue, Maybe, Record, Symbolic, class_of, parts, type_of
from pydsl.language.captures import MISSING
from pydsl.language.types import UNBOUND, Bundle, NotPassed

_COPYING = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__")


def _check_can_be_made(cls: type) -> None:
    check_is_plain(cls)
    own = [name for name in ("__new__", "__del__") if capture("member", cls, name) is not MISSING]
    if own or capture("member", type(cls), "__call__") is not MISSING:
        reason = f"its own `{own[0]}`" if own else "a metaclass with its own `__call__`"
        raise CompileError(
            f"`{cls.__name__}` cannot be made in a kernel, since it has {reason}",
            help="make it outside, and pass it in",
        )
    if inspect.isabstract(cls):
        fail(TypeError, f"Can't instantiate abstract class {cls.__name__}")


def _built(cls: type, initialize: Callable[[Any], None]) -> Any:
    """A new instance: a fixed value, unless earlier passes have found that it needs a box."""
    _check_can_be_made(cls)
    heap = the_heap()
    site = heap.site(("instance", cls))
    if heap.is_marked(("unfinished", site)):
        initialize(made := new_box(heap.shape_at(site, cls), {}))
        return made
    initialize(draft := Unfinished(cls, site))
    draft.block = None
    return _finished(Record(cls, draft.fields), site, draft)


def _finished(record: Record, site: Hashable, draft: Unfinished | None = None) -> Any:
    heap, held = the_heap(), list(parts(record))
    if draft is not None and any(part is draft for part in held):
        draft.escape()
    heap.note(record, frozenset([site]))
    # A class that holds its own kind has values of any depth, which no fixed type describes.
    inner = (part for value in record.held() for part in type_of(value).walk())
    if any(isinstance(part, Bundle) and part.cls is record.cls for part in inner):
        heap.mark(site)
    return heap.boxed(record) if heap.is_marked(site) else record


def instantiate(cls: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    def initialize(instance: Any) -> None:
        method = capture("member", cls, "__init__")
        if method is MISSING:
            method = inspect.getattr_static(cls, "__init__")
        if call(method, instance, *args, **kwargs) is not None:
            fail(TypeError, "__init__() should return None")

    return _built(cls, initialize)


@rule(object.__init__, when=is_object)
def _initialize_object(instance: Any, /, *args: Any, **kwargs: Any) -> None:
    if args or kwargs:
        fail(TypeError, f"{class_of(instance).__name__}() takes no arguments")


@rule(SimpleNamespace.__init__, when=lambda instance: is_object(instance))
def _initialize_namespace(instance: Any, /, **attributes: Any) -> None:
    for name, value in attributes.items():
        store_plainly(instance, name, value)


@rule(copy.copy, when=is_object)
def _copy(original: Any) -> Any:
    if (method := class_member(original, "__copy__")) is not MISSING:
        return call(method, original)
    cls, heap = class_of(original), the_heap()
    _check_can_be_made(cls)
    if any(class_member(original, name) is not MISSING for name in _COPYING):
        raise CompileError(
            f"`{cls.__name__}` says how it is pickled, which `copy.copy` would follow",
            help="give it a `__copy__`",
        )
    fields = all_attributes(original if isinstance(original, Symbolic) else lift(original))
    site = heap.site(("instance", cls))
    if any(isinstance(value, Maybe) for value in fields.values()):
        return new_box(heap.shape_at(site, cls), fields)
    return _finished(Record(cls, fields), site)


def all_attributes(instance: Any) -> dict[str, Any]:
    if isinstance(instance, Record):
        if all(value is not NotPassed for value in instance.fields.values()):
            return dict(instance.fields)
        instance = the_heap().boxed(instance)
    thing, cls = instance, class_of(instance)
    names: list[str] = []
    if isinstance(instance, BoxValue):
        shape = instance.shape.root
        thing, names = shape.sole, [name for name, _ in shape.form().fields]
        if thing is None and the_heap().holds_outside_objects(shape) and has_dict(cls):
            raise CompileError(
                f"this {cls.__name__} may have attributes that the kernel does not know",
                help="call the class, use `dataclasses.replace`, or give it `__slots__`",
            )
    elif isinstance(instance, Unfinished):
        instance.escape()
    if thing is not None and has_dict(cls):
        names += capture("contents", capture("attribute", thing, "__dict__"))
    found = {name: own_attribute(instance, name) for name in (*slot_names(cls), *names)}
    return {name: value for name, value in found.items() if value is not UNBOUND}


@rule(dataclasses.replace, when=lambda value: is_object(value))
def _replace(original: Any, /, **changes: Any) -> Any:
    cls = class_of(original)
    if not dataclasses.is_dataclass(cls):
        fail(TypeError, "replace() should be called on dataclass instances")
    kept = [f.name for f in dataclasses.fields(cls) if f.init and f.name not in changes]
    return call(cls, **{name: load_attribute(original, name) for name in kept}, **changes)


registry.takes_as_given(object.__init__, SimpleNamespace.__init__)
registry.hands_on(dataclasses.replace)
