"""The methods that `dataclass` writes, which have no source."""

from __future__ import annotations

import dataclasses
import operator
from types import FunctionType
from typing import Any

from pydsl.datatypes.objects.attributes import store_plainly
from pydsl.frontend import registry
from pydsl.frontend.binding import bind_signature
from pydsl.frontend.boxes.heap import the_heap
from pydsl.frontend.context import call, current
from pydsl.frontend.frames import innermost
from pydsl.frontend.outside import capture, lift, load_attribute
from pydsl.frontend.values import class_of
from pydsl.language.annotations import signature_of

_ORDERS = {f"__{f.__name__}__": f for f in (operator.lt, operator.le, operator.gt, operator.ge)}


def call_generated(method: FunctionType, instance: Any, /, *args: Any, **kwargs: Any) -> Any:
    name = method.__name__
    owners = [base for base in class_of(instance).__mro__ if vars(base).get(name) is method]
    if not (owners and dataclasses.is_dataclass(owners[0])):
        return NotImplemented
    fields = dataclasses.fields(owners[0])
    if name == "__init__":
        return _initialize(owners[0], method, instance, args, kwargs)
    if name == "__hash__":
        hashed = [f.name for f in fields if (f.compare if f.hash is None else f.hash)]
        return call(_hash, instance, tuple(hashed))
    compared = tuple(f.name for f in fields if f.compare)
    if name == "__eq__" or name in _ORDERS:
        return call(_compare, _ORDERS.get(name, operator.eq), instance, *args, compared)
    return NotImplemented


@registry.primitive
def _values(instance: Any, names: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple(load_attribute(instance, name) for name in names)


@registry.recursive
def _compare(relation: Any, first: Any, second: Any, names: tuple[str, ...]) -> Any:
    return relation(_values(first, names), _values(second, names))


@registry.recursive
def _hash(instance: Any, names: tuple[str, ...]) -> Any:
    return hash(_values(instance, names))


def _initialize(
    cls: Any, method: FunctionType, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> None:
    signature = signature_of(method)
    values = bind_signature(signature, cls.__name__, (instance, *args), kwargs)
    given = signature.bind(instance, *args, **kwargs).arguments
    values = {name: value if name in given else lift(value) for name, value in values.items()}
    fields = dataclasses.fields(cls)
    for position, field in enumerate(fields):
        name = field.name
        if field.default_factory is not dataclasses.MISSING and name not in given:
            store_plainly(instance, name, _from_factory(cls, name, position))
        elif field.init:
            store_plainly(instance, name, values[name])
        elif name in (*method.__code__.co_names, *method.__code__.co_consts):
            store_plainly(instance, name, capture("attribute", _field(cls, name), "default"))
    if "__post_init__" in method.__code__.co_names:
        stored = {field.name for field in fields}
        passed = [values[n] for n in cls.__dataclass_fields__ if n in values and n not in stored]
        call(load_attribute(instance, "__post_init__"), *passed)


def _field(cls: type, name: str) -> Any:
    captures = current().captures
    fields = captures.entries[captures.read("member", cls, "__dataclass_fields__")].value
    return captures.entries[captures.read("item", fields, name)].value


def _from_factory(cls: type, name: str, position: int) -> Any:
    """Each field is a site of its own, as if a loop over them were unrolled."""
    frame = innermost.get()
    outer, frame.unrolled = frame.unrolled, (*frame.unrolled, position)
    try:
        return the_heap().made(call(capture("attribute", _field(cls, name), "default_factory")))
    finally:
        frame.unrolled = outer
