"""Reading and assigning the attributes of instances, in Python's order of lookup."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MemberDescriptorType
from typing import Any, NoReturn

from ir.support.records import frozen_record
from pydsl.datatypes.objects import has_dict
from pydsl.datatypes.objects.values import Unfinished, is_object
from pydsl.errors import CompileError
from pydsl.frontend import flow, outside, registry, variables
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.heap import the_heap
from pydsl.frontend.context import call, current
from pydsl.frontend.frames import Closure, innermost
from pydsl.frontend.numbers import as_bool, truth
from pydsl.frontend.outside import capture, class_member, lift, load_attribute
from pydsl.frontend.raising import fail, require
from pydsl.frontend.registry import fallback_attribute, implements, rule
from pydsl.frontend.scopes import parameters
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import (
    Aggregate,
    ArrayValue,
    Bound,
    BoxValue,
    Maybe,
    Number,
    OrNone,
    Record,
    Symbolic,
    Variant,
    active_heap,
    class_of,
    describe,
    is_number,
    parts,
    type_of,
)
from pydsl.language.captures import MISSING
from pydsl.language.kernels import InterpretedBase, KernelBase
from pydsl.language.types import BOOL, UNBOUND, NotPassed

_HOOKS = ("__getattribute__", "__getattr__", "__setattr__")
_METHODS = (FunctionType, KernelBase, InterpretedBase, type(functools.cache(len)))
_PASSIVE = (*_METHODS, staticmethod, classmethod, MemberDescriptorType)
"""Descriptors whose result no assignment to another attribute can change."""


def is_generated(member: Any) -> bool:
    """Whether `dataclass` wrote this method."""
    return isinstance(member, FunctionType) and member.__code__.co_filename == "<string>"


def special_method(value: Any, name: str) -> Any:
    """What an instance's class has as `__name__`, or None."""
    member = class_member(value, f"__{name}__") if is_object(value) else MISSING
    return None if member is MISSING else member


def check_is_plain(cls: type) -> None:
    """Refuse a class that takes over the reading or the assigning of attributes."""
    for name in _HOOKS:
        member = capture("member", cls, name)
        if member is not MISSING and not is_generated(member):
            raise CompileError(
                f"`{cls.__name__}` has its own `{name}`, so a kernel cannot make or change one",
                help="use properties, or pass the attributes that the kernel needs",
            )


def _member(cls: type, name: str) -> Any:
    """What a class has under a name. A number is only watched, so that it may yet vary."""
    if not is_number(inspect.getattr_static(cls, name, None)):
        return capture("member", cls, name)
    captures = current().captures
    return captures.entries[captures.read("attribute", cls, name)].value


def _bound(member: Any, owner: Any, name: str) -> Any:
    """What a member of its class is to an instance, or to the class itself."""
    if issubclass(class_of(member), _METHODS):
        return member if isinstance(owner, type) else Bound(member, owner)
    if isinstance(member, staticmethod | classmethod):
        function = capture("attribute", member, "__func__")
        cls = owner if isinstance(owner, type) else class_of(owner)
        return function if isinstance(member, staticmethod) else Bound(function, cls)
    if type(member) is property:
        return call(capture("attribute", member, "fget"), owner)
    if type(member) is functools.cached_property:
        value = call(capture("attribute", member, "func"), owner)
        _store_own(owner, name, value)
        return value
    if _is_descriptor(member):
        raise _descriptor_error(class_of(owner), name, member)
    return member


def _is_descriptor(member: Any) -> bool:
    return any(hasattr(class_of(member), name) for name in ("__get__", "__set__"))


def _descriptor_error(cls: type, name: str, member: Any) -> CompileError:
    return CompileError(
        f"`{cls.__name__}.{name}` is a `{class_of(member).__name__}`, which is not supported",
        help="use a plain attribute, a method or a property",
    )


def own_attribute(owner: Any, name: str) -> Any:
    """What the instance itself has under a name: a value, a `Maybe` or `UNBOUND`."""
    if (thing := _in_place(owner, name)) is not None:
        return UNBOUND if (value := capture("attribute", thing, name)) is MISSING else value
    return _stored(owner, name)


def _stored(owner: Record | Unfinished | BoxValue, name: str) -> Any:
    if isinstance(owner, Unfinished) and owner.block is None:
        owner.escape()
    if not isinstance(owner, BoxValue):
        return owner.fields.get(name, UNBOUND)
    the_heap().load_field(owner.shape, name)
    return UNBOUND if owner.shape.held_in(name) is None else box.get(owner, name)


def _in_place(owner: Any, name: str) -> Any:
    """The object from outside that the instance is, if this attribute can be read from there."""
    if isinstance(owner, BoxValue):
        shape = owner.shape.root
        return None if name in shape.assigned else shape.sole
    return None if isinstance(owner, Symbolic) else owner


def look_up(owner: Any, name: str, absent: Callable[[], Any], found: Any = MISSING) -> Any:
    """An attribute, or what `absent` gives. With `found`, that stands for any attribute."""
    if isinstance(owner, Record) and owner.fields.get(name) is NotPassed:
        owner = box.boxed(owner)
    owner = owner if isinstance(owner, Symbolic) else lift(owner)
    cls = class_of(owner)
    if name == "__class__":
        return cls if found is MISSING else found
    static = inspect.getattr_static(cls, name, MISSING)
    runs_code = isinstance(static, property | functools.cached_property)
    thing = _in_place(owner, name)
    is_passive = isinstance(static, _PASSIVE) or not _is_descriptor(static)
    if thing is owner or (thing is not None and is_passive):
        is_there = runs_code or capture("attribute", thing, name) is not MISSING
        value = outside.find_attribute(thing, name) if is_there else absent()
        return found if is_there and found is not MISSING else value
    check_is_plain(cls)
    if hasattr(object, name) and static is getattr(object, name):
        raise CompileError(f"`.{name}` of {describe(owner)} is not supported")
    member = _member(cls, name)
    is_slot = isinstance(member, MemberDescriptorType) and name != "__dict__"

    def given(value: Any) -> Any:
        return value if found is MISSING else found

    def shared() -> Any:
        if is_number(member):
            return given(capture("attribute", cls, name))
        return absent() if member is MISSING or is_slot else given(_bound(member, owner, name))

    if hasattr(type(static), "__set__") and not is_slot:
        return shared()
    own = _stored(owner, name)
    if not isinstance(own, Maybe):
        return shared() if own is UNBOUND else given(own)
    is_set = truth(Number(own.bound, BOOL))
    return flow.choose(innermost.get(), is_set, lambda: given(own.value), shared)


def _no_attribute(owner: Any, name: str) -> NoReturn:
    """Other boxes of a variant may have it, and a handler may expect it. Else it is a mistake."""
    the_heap().has_gaps = True
    if not (owner is None or isinstance(owner, BoxValue) or current().watchers):
        raise outside.no_attribute(owner, name)
    fail(AttributeError, f"'{class_of(owner).__name__}' object has no attribute '{name}'")


def _read(owner: Any, name: str) -> Any:
    if owner is None and the_heap().has_gaps and not hasattr(None, name):
        _no_attribute(None, name)
    if not is_object(owner):
        return NotImplemented
    value = look_up(owner, name, functools.partial(_no_attribute, owner, name))
    the_heap().has_gaps |= value is None
    return value


registry.attribute_readers.append(_read)


def _can_be_asked(owner: Any, name: Any, *_: Any) -> bool:
    """None, numbers and arrays are what an instance is most often told from."""
    is_simple = owner is None or is_number(owner) or isinstance(owner, ArrayValue)
    return isinstance(name, str) and (is_object(owner) or (is_simple and bool(active_heap.get())))


@rule(hasattr, when=_can_be_asked)
def _hasattr(owner: Any, name: str) -> Any:
    if not is_object(owner):
        return hasattr(class_of(owner), name)
    return as_bool(truth(look_up(owner, name, lambda: False, found=True)))


@rule(getattr, when=lambda owner, name, default: _can_be_asked(owner, name))
def _getattr(owner: Any, name: str, default: Any) -> Any:
    if not is_object(owner):
        return load_attribute(owner, name) if _hasattr(owner, name) else default
    return look_up(owner, name, lambda: default)


def _is_computed(owner: Any, name: Any, *_: Any) -> bool:
    if not (is_object(owner) and isinstance(name, str)):
        return False
    return isinstance(_member(class_of(owner), name), property | functools.cached_property)


@implements(hasattr, when=_is_computed)
def _can_compute(owner: Any, name: str) -> bool:
    try:
        getattr(owner, name)
    except AttributeError:
        return False
    return True


@implements(getattr, when=lambda owner, name, default: _is_computed(owner, name))
def _computed_or(owner: Any, name: str, default: Any) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        return default


def _store_own(owner: Any, name: str, value: Any) -> None:
    variables.check_storable(f".{name}", value)
    maker = innermost.get().function.outermost
    if any(isinstance(p, Closure) and p.cells and p.outermost is maker for p in parts(value)):
        the_heap().boxed_type(type_of(value))  # The next pass packs it.
        raise CompileError(f"`.{name}` would hold a function that outlives its variables")
    value = the_heap().made(value, name)
    if isinstance(owner, Unfinished):
        owner.store(name, value)
        return
    target = box.boxed(owner)
    target.shape.note_use(target.shape.root.assigned, name)
    box.put(target, name, value)


@box.step
def store_plainly(owner: Any, name: Any, value: Any) -> None:
    """`object.__setattr__`."""
    if not (is_object(owner) and isinstance(name, str)):
        raise outside.not_assignable(owner, name)
    owner = owner if isinstance(owner, Symbolic) else lift(owner)
    cls = class_of(owner)
    check_is_plain(cls)
    member = _member(cls, name)
    if type(member) is property:
        if (setter := capture("attribute", member, "fset")) is None:
            fail(AttributeError, f"property '{name}' of '{cls.__name__}' object has no setter")
        call(setter, owner, value)
    elif isinstance(member, MemberDescriptorType) and name != "__dict__":
        _store_own(owner, name, value)
    elif hasattr(type(static := inspect.getattr_static(cls, name, None)), "__set__"):
        raise _descriptor_error(cls, name, static)
    elif has_dict(cls):
        _store_own(owner, name, value)
    else:
        fail(AttributeError, f"'{cls.__name__}' object has no attribute '{name}'")


rule(object.__setattr__)(store_plainly)
registry.takes_as_given(object.__setattr__, setattr)


def _is_frozen(owner: Any, name: str) -> bool:
    """A subclass of a frozen dataclass can take attributes other than the fields."""
    cls: Any = class_of(owner)
    is_refused = "__dataclass_fields__" in vars(cls) or name in getattr(
        cls, "__dataclass_fields__", ()
    )
    return is_generated(class_member(owner, "__setattr__")) and is_refused


@rule(setattr)
def _setattr(owner: Any, name: Any, value: Any) -> None:
    if active_heap.get() is None:
        raise outside.not_assignable(owner, name)
    if isinstance(owner, OrNone | Variant):
        split(owner, lambda member: _setattr(member, name, value))
    elif owner is None:
        _no_attribute(None, name)
    elif is_object(owner) and isinstance(name, str) and _is_frozen(owner, name):
        fail(dataclasses.FrozenInstanceError, f"cannot assign to field '{name}'")
    else:
        store_plainly(owner, name, value)


@rule(delattr, when=lambda owner, name: is_object(owner) and isinstance(name, str))
def _delattr(owner: Any, name: str) -> None:
    member = inspect.getattr_static(class_of(owner), name, None)
    is_own = isinstance(member, MemberDescriptorType) or not hasattr(type(member), "__delete__")
    if not is_own or class_member(owner, "__delattr__") is not MISSING:
        raise outside.not_assignable(owner, name)
    class_member(owner, name)
    own = _stored(target := box.boxed(owner), name)
    if own is UNBOUND:
        _no_attribute(target, name)
    if isinstance(own, Maybe):
        require(own.bound, AttributeError, "{} has no attribute '{}'", describe(owner), name)
    _store_own(target, name, UNBOUND)


@frozen_record
class Super(Aggregate):
    """What `super()` gives: the receiver, and the class after which lookups start."""

    start: type
    receiver: Any
    cls: type = super

    def held(self) -> tuple[Any, ...]:
        return (self.receiver,)


@rule(super, when=lambda *_: active_heap.get() is not None)
def _super(*given: Any) -> Super:
    if len(given) == 2:
        return Super(*given)
    frame = innermost.get()
    function = frame.function
    if given or function.is_nested or "__class__" not in function.outermost.__code__.co_freevars:
        raise CompileError("`super` needs a method, or two arguments", help="use `super(C, self)`")
    receiver = variables.load(frame, parameters(function.node)[0].arg)
    return Super(outside.load_global(function.outermost, "__class__"), receiver)


registry.takes_as_given(super)


@fallback_attribute(Super)
def _inherited(proxy: Super, name: str) -> Any:
    receiver = proxy.receiver
    if isinstance(receiver, OrNone | Variant):
        return split(receiver, lambda each: load_attribute(Super(proxy.start, each), name))
    order = (receiver if isinstance(receiver, type) else class_of(receiver)).__mro__
    if proxy.start not in order:
        fail(TypeError, "super(type, obj): obj must be an instance or subtype of type")
    for base in order[order.index(proxy.start) + 1 :]:
        member = _member(base, name)
        if name in vars(base):
            break
    else:
        fail(AttributeError, f"'super' object has no attribute '{name}'")
    return (
        Bound(vars(base)[name], receiver) if member is MISSING else _bound(member, receiver, name)
    )
