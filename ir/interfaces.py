"""Interfaces: how passes learn about ops, types, attributes and dialects that they do not know.

A class implements one by inheriting from it. From outside, `@Interface.attach(Target)` on a
subclass supplies a model instead, whose `subject` is the thing asked about. Either way,
`Interface.of(thing)` gives the implementation or None.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

from ir import registry
from ir.attributes import Attribute
from ir.core import Block, Op, Region, Value
from ir.types import Type

Model = TypeVar("Model", bound=type)

_models: dict[type, dict[type, Any]] = {}


class Interface:
    """The base of the interfaces of ops, types and attributes. Subclass it for your own."""

    __slots__ = ()

    @classmethod
    def of(cls, subject: object) -> Self | None:
        """The implementation for an op, a type or an attribute, or None."""
        if isinstance(subject, cls):
            return subject
        models = _models.get(cls)
        if models is not None:
            for target in type(subject).__mro__:
                if target in models:
                    model: Self = models[target]()
                    model.subject = subject  # type: ignore[attr-defined]
                    return model
        return None

    @classmethod
    def attach(cls, *targets: type) -> Callable[[Model], Model]:
        """Decorate a subclass, to implement this for classes from outside them."""

        def register(model: Model) -> Model:
            _models.setdefault(cls, {}).update(dict.fromkeys(targets, model))
            return model

        return register


class DialectInterface:
    """An interface of a whole dialect."""

    @classmethod
    def of(cls, dialect: str) -> Self | None:
        """The implementation that is attached to a dialect, or None."""
        known = registry.load_dialect(dialect)
        found = None if known is None else known.interfaces.get(cls)
        return found if isinstance(found, cls) else None

    @classmethod
    def attach(cls, *dialects: str) -> Callable[[Model], Model]:
        """Decorate a subclass, to implement this for dialects."""

        def register(model: Model) -> Model:
            for name in dialects:
                registry.dialect(name).interfaces[cls] = model()
            return model

        return register


class Access(enum.Enum):
    """What an op does to memory."""

    READ = enum.auto()
    WRITE = enum.auto()
    ALLOCATE = enum.auto()
    FREE = enum.auto()


class Effect(NamedTuple):
    """An access, and the buffer that it touches. None stands for any."""

    access: Access
    on: Value | None = None
    """The buffer touched; None stands for anything."""


class MemoryEffects(Interface):
    """An op that says which memory it touches. One that says nothing may do anything."""

    __slots__ = ()

    def effects(self) -> Iterable[Effect]:
        """Those of the op itself, without the ops in its regions."""
        raise NotImplementedError


class Speculatable(Interface):
    """An op that is safe to speculate for some operands only, such as a division."""

    __slots__ = ()

    def is_speculatable(self) -> bool:
        """Whether it is safe to run this op where the program would not have."""
        raise NotImplementedError


class ViewLike(Interface):
    """An op whose first result is a view of the memory of one of its operands."""

    __slots__ = ()

    def view_source(self) -> Value:
        """The operand whose memory the view shares."""
        raise NotImplementedError


class Induction(NamedTuple):
    """An induction variable and its range. A bound is None unless it is one value or number."""

    variable: Value
    lower: Value | int | None
    upper: Value | int | None
    step: Value | int | None


class LoopLike(Interface):
    """An op that repeats its regions. Invariant ops are hoisted out of one."""

    __slots__ = ()

    def loop_regions(self) -> Sequence[Region]:
        """The regions that the loop repeats: by default, all that it has."""
        op: Any = getattr(self, "subject", self)
        regions: Sequence[Region] = op.regions
        return regions

    def inductions(self) -> Sequence[Induction]:
        """The loop's induction variables, if it has any."""
        return ()


class Branch(Interface):
    """A terminator that passes operands to the arguments of its successors."""

    __slots__ = ()

    def successor_operands(self, index: int) -> Sequence[Value]:
        """What the successor at `index` receives."""
        raise NotImplementedError

    def set_successor_operands(self, index: int, values: Sequence[Value]) -> None:
        """Pass other values to that successor."""
        raise NotImplementedError

    def taken_successor(self, constants: Sequence[Attribute | None]) -> int | None:
        """The index of the one successor that these operand values lead to, if known."""
        return None


class Flow(NamedTuple):
    """A control-flow edge between an op and its regions. None stands for the op itself."""

    source: Region | None
    target: Region | None
    values: Sequence[Value]
    into: Sequence[Value]
    """The block arguments or results that receive `values`."""


class RegionBranch(Interface):
    """An op that runs its regions, passing values between them."""

    __slots__ = ()

    def flows(self) -> Iterable[Flow]:
        """Every way in which control can enter a region, or leave one."""
        raise NotImplementedError

    def entered_regions(self, constants: Sequence[Attribute | None]) -> Sequence[Region] | None:
        """The regions that can run first with these operand values; None if that is not known."""
        return None


class Call(Interface):
    """An op that calls a function."""

    __slots__ = ()

    def call_target(self) -> Attribute | Value:
        """A symbol reference, or a function value."""
        raise NotImplementedError

    def call_arguments(self) -> Sequence[Value]:
        """The operands that the function receives."""
        raise NotImplementedError


class CallableOp(Interface):
    """An op that can be called, and so inlined."""

    __slots__ = ()

    def callable_region(self) -> Region | None:
        """The body, or None for a declaration."""
        raise NotImplementedError

    def callable_result_types(self) -> Sequence[Type]:
        """The types that a call gives."""
        raise NotImplementedError


class SymbolUser(Interface):
    """An op whose symbol references need checking, once all ops have been verified."""

    __slots__ = ()

    def verify_symbols(self, lookup: Callable[[Attribute | str], Op | None]) -> None:
        """Raise unless the ops that `lookup` finds suit this one."""
        raise NotImplementedError


class Inliner(DialectInterface):
    """Attach one to allow a dialect's ops to be inlined; the defaults allow everything."""

    def can_inline_call(self, call: Op, callee: Op) -> bool:
        """Asked of the call's dialect."""
        return True

    def can_inline_op(self, op: Op, into: Region) -> bool:
        """Asked of the dialect of each op in the callee."""
        return True

    def cost(self, op: Op) -> int:
        """What an op counts toward the pass's `threshold`."""
        return 1

    def branch_to(self, terminator: Op, block: Block) -> None:
        """Build a jump that passes a return's operands on, for a callee of several blocks."""
        raise NotImplementedError
