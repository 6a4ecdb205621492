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
    __slots__ = ()

    @classmethod
    def of(cls, subject: object) -> Self | None:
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
        def register(model: Model) -> Model:
            _models.setdefault(cls, {}).update(dict.fromkeys(targets, model))
            return model

        return register


class DialectInterface:
    """An interface of a whole dialect."""

    @classmethod
    def of(cls, dialect: str) -> Self | None:
        known = registry.load_dialect(dialect)
        found = None if known is None else known.interfaces.get(cls)
        return found if isinstance(found, cls) else None

    @classmethod
    def attach(cls, *dialects: str) -> Callable[[Model], Model]:
        def register(model: Model) -> Model:
            for name in dialects:
                registry.dialect(name).interfaces[cls] = model()
            return model

        return register


class Access(enum.Enum):
    READ = enum.auto()
    WRITE = enum.auto()
    ALLOCATE = enum.auto()
    FREE = enum.auto()


class Effect(NamedTuple):
    access: Access
    on: Value | None = None
    """The buffer touched; None stands for anything."""


class MemoryEffects(Interface):
    """An op that says which memory it touches. One that says nothing may do anything."""

    __slots__ = ()

    def effects(self) -> Iterable[Effect]:
        raise NotImplementedError


class Speculatable(Interface):
    """An op that is safe to speculate for some operands only, such as a division."""

    __slots__ = ()

    def is_speculatable(self) -> bool:
        raise NotImplementedError


class ViewLike(Interface):
    """An op whose first result is a view of the memory of one of its operands."""

    __slots__ = ()

    def view_source(self) -> Value:
        raise NotImplementedError


class Induction(NamedTuple):
    """An induction variable and its range. A bound is None unless it is one value or number."""

    variable: Value
    lower: Value | int | None
    upper: Value | int | None
    step: Value | int | None


class LoopLike(Interface):
    __slots__ = ()

    def loop_regions(self) -> Sequence[Region]:
        """The regions that the loop repeats: by default, all that it has."""
        op: Any = getattr(self, "subject", self)
        regions: Sequence[Region] = op.regions
        return regions

    def inductions(self) -> Sequence[Induction]:
        return ()


class Branch(Interface):
    """A terminator that passes operands to the arguments of its successors."""

    __slots__ = ()

    def successor_operands(self, index: int) -> Sequence[Value]:
        raise NotImplementedError

    def set_successor_operands(self, index: int, values: Sequence[Value]) -> None:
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
        raise NotImplementedError

    def entered_regions(self, constants: Sequence[Attribute | None]) -> Sequence[Region] | None:
        """The regions that can run first with these operand values; None if that is not known."""
        return None


class Call(Interface):
    __slots__ = ()

    def call_target(self) -> Attribute | Value:
        """A symbol reference, or a function value."""
        raise NotImplementedError

    def call_arguments(self) -> Sequence[Value]:
        raise NotImplementedError


class CallableOp(Interface):
    __slots__ = ()

    def callable_region(self) -> Region | None:
        """The body, or None for a declaration."""
        raise NotImplementedError

    def callable_result_types(self) -> Sequence[Type]:
        raise NotImplementedError


class SymbolUser(Interface):
    """An op whose symbol references need checking, once all ops have been verified."""

    __slots__ = ()

    def verify_symbols(self, lookup: Callable[[Attribute | str], Op | None]) -> None:
        raise NotImplementedError


class Inliner(DialectInterface):
    """Attach one to allow a dialect's ops to be inlined; the defaults allow everything."""

    def can_inline_call(self, call: Op, callee: Op) -> bool:
        return True

    def can_inline_op(self, op: Op, into: Region) -> bool:
        return True

    def cost(self, op: Op) -> int:
        return 1

    def branch_to(self, terminator: Op, block: Block) -> None:
        """Build a jump that passes a return's operands on, for a callee of several blocks."""
        raise NotImplementedError
