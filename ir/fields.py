"""The fields of an op declaration. Each is also the accessor of what it declares.

The constructor takes the fields in the order declared, except those made by `result` and
`results`, whose types are inferred.
"""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING, Any, Literal, Self

from typing_extensions import override

from ir import kinds
from ir.constraints import AnyType, Constraint, Same, as_constraint
from ir.types import Type

if TYPE_CHECKING:
    from ir.core import Op

REQUIRED: Any = object()
OPERAND_SEGMENTS = "operandSegmentSizes"
RESULT_SEGMENTS = "resultSegmentSizes"


class Arity(enum.Enum):
    ONE = enum.auto()
    OPTIONAL = enum.auto()
    MANY = enum.auto()


class Field:
    """One declared part of an op. `init` says whether the constructor takes it."""

    name = ""
    default: Any = REQUIRED
    kw_only = False
    init = True

    def copy(self) -> Self:
        """Far quicker than `copy.copy`, which counts when hundreds of ops are declared."""
        clone = object.__new__(type(self))
        clone.__dict__.update(self.__dict__)
        return clone


class Group(Field):
    """A segment of an op's operands, results, regions or successors."""

    source = ""
    segments = ""
    # Set when the class is defined: the place among the groups of this source, their number,
    # and the places of those that vary in length.
    position = 0
    count = 0
    varying: tuple[int, ...] = ()

    def __init__(self, arity: Arity, default: Any = REQUIRED, kw_only: bool = False) -> None:
        self.arity = arity
        self.default = default
        self.kw_only = kw_only

    def span(self, op: Op) -> tuple[int, int]:
        """Where this group starts and stops."""
        position, varying = self.position, self.varying
        if len(varying) > 1:
            sizes: tuple[int, ...] = kinds.I32_ARRAY.unwrap(op.properties[self.segments])
            start = sum(sizes[:position])
            return start, start + sizes[position]
        if not varying or position < varying[0]:
            return position, position + 1
        stop = len(getattr(op, self.source)) - (self.count - position - 1)
        return (position if position == varying[0] else stop - 1), stop

    def members(self, op: Op) -> tuple[Any, ...]:
        start, stop = self.span(op)
        everything: tuple[Any, ...] = getattr(op, self.source)
        return everything[start:stop]

    def get(self, op: Op) -> Any:
        members = self.members(op)
        if self.arity is Arity.MANY:
            return members
        return members[0] if members else None

    def accessor(self) -> property:
        position, source = self.position, self.source
        if not self.varying or position < self.varying[0]:
            return property(lambda op: getattr(op, source)[position])
        return property(self.get)

    def spread(self, given: Any) -> tuple[Any, ...]:
        """The members that a constructor's argument stands for."""
        if self.arity is Arity.MANY:
            return tuple(given)
        return () if given is None and self.arity is Arity.OPTIONAL else (given,)


class Typed(Group):
    def __init__(
        self,
        constraint: Constraint | Type,
        arity: Arity,
        default: Any = REQUIRED,
        kw_only: bool = False,
    ) -> None:
        super().__init__(arity, default, kw_only)
        self.constraint = as_constraint(constraint)


class Operand(Typed):
    source = "operands"
    segments = OPERAND_SEGMENTS

    @override
    def accessor(self) -> property:
        position = self.position
        if not self.varying or position < self.varying[0]:
            return property(lambda op: op.operands[position], self.set)
        return property(self.get, self.set)

    def set(self, op: Op, given: Any) -> None:
        members = self.spread(given)
        start, stop = self.span(op)
        if len(self.varying) > 1:
            sizes = list(kinds.I32_ARRAY.unwrap(op.properties[self.segments]))
            sizes[self.position] = len(members)
            op.set_property(self.segments, kinds.I32_ARRAY.wrap(tuple(sizes)))
        op.set_operands(op.operands[:start] + members + op.operands[stop:])


class Result(Typed):
    """Results. If the constructor is given their types (`init`), the accessor gives types too."""

    source = "results"
    segments = RESULT_SEGMENTS

    @override
    def accessor(self) -> property:
        return property(self.get_types) if self.init else super().accessor()

    def get_types(self, op: Op) -> Any:
        types = tuple(value.type for value in self.members(op))
        if self.arity is Arity.MANY:
            return types
        return types[0] if types else None


class RegionField(Group):
    source = "regions"


class Successor(Group):
    source = "successors"


class Prop(Field):
    """A property, read and written as the plain Python value that its kind stands for."""

    def __init__(
        self,
        kind: kinds.Kind,
        default: Any,
        key: str,
        kw_only: bool,
        stored: bool = True,
        typed: Same | None = None,
    ) -> None:
        self.kind = kind
        self.default = default
        self.key = key
        self.kw_only = kw_only
        self.stored = stored
        self.typed = typed

    def get(self, op: Op) -> Any:
        attribute = op.properties.get(self.key)
        return self.default if attribute is None else self.kind.unwrap(attribute)

    def is_absent(self, given: Any) -> bool:
        return given is None or (not self.stored and given == self.default)

    def set(self, op: Op, given: Any) -> None:
        op.set_property(self.key, None if self.is_absent(given) else self.kind.wrap(given))

    def accessor(self) -> property:
        return property(self.get, self.set)


def operand(constraint: Constraint | Type = AnyType) -> Any:
    """One operand."""
    return Operand(constraint, Arity.ONE)


def optional_operand(
    constraint: Constraint | Type = AnyType, *, default: Any = REQUIRED, kw_only: bool = False
) -> Any:
    """An operand or None."""
    return Operand(constraint, Arity.OPTIONAL, default, kw_only)


def operands(
    constraint: Constraint | Type = AnyType, *, default: Any = REQUIRED, kw_only: bool = False
) -> Any:
    """Any number of operands."""
    return Operand(constraint, Arity.MANY, default, kw_only)


def result(constraint: Constraint | Type = AnyType, *, init: Literal[False] = False) -> Any:
    """A result whose type follows from its constraint, or from the op's `infer_types`."""
    field = Result(constraint, Arity.ONE)
    field.init = init
    return field


def results(constraint: Constraint | Type = AnyType, *, init: Literal[False] = False) -> Any:
    """Any number of results, whose types come from the op's `infer_types`."""
    field = Result(constraint, Arity.MANY)
    field.init = init
    return field


def result_type(constraint: Constraint | Type = AnyType, *, kw_only: bool = False) -> Any:
    """A result's type, which the constructor is given. The value itself is `op.result`."""
    return Result(constraint, Arity.ONE, REQUIRED, kw_only)


def optional_result_type(
    constraint: Constraint | Type = AnyType, *, default: Any = REQUIRED, kw_only: bool = False
) -> Any:
    """Like `result_type`, with None for no result."""
    return Result(constraint, Arity.OPTIONAL, default, kw_only)


def result_types(
    constraint: Constraint | Type = AnyType, *, default: Any = REQUIRED, kw_only: bool = False
) -> Any:
    """The types of any number of results. The values themselves are `op.results`."""
    return Result(constraint, Arity.MANY, default, kw_only)


def prop(
    kind: kinds.Kind = kinds.ANY,
    *,
    default: Any = REQUIRED,
    name: str = "",
    kw_only: bool = False,
    stored: bool = True,
    typed: Same | None = None,
) -> Any:
    """A property; `name` is its name in MLIR where that differs from the field's.

    With `default=None` it is optional. Any other default is written into each op, as upstream
    does, unless `stored` is false. `typed` binds a type variable to the attribute's type.
    """
    return Prop(kind, default, name, kw_only, stored, typed)


def flag(*, default: bool = False, name: str = "", kw_only: bool = False) -> Any:
    """A unit property, which is there or not."""
    return Prop(kinds.UNIT_FLAG, default, name, kw_only, stored=False)


def region(*, default: Any = None, kw_only: bool = False) -> Any:
    """A region. Left out of the constructor, it starts empty, for `populate` to fill."""
    return RegionField(Arity.ONE, default, kw_only)


def regions(*, default: Any = REQUIRED, kw_only: bool = False) -> Any:
    """Any number of regions."""
    return RegionField(Arity.MANY, default, kw_only)


def successor() -> Any:
    """A block that the op may branch to."""
    return Successor(Arity.ONE)


def successors(*, default: Any = REQUIRED, kw_only: bool = False) -> Any:
    """Any number of such blocks."""
    return Successor(Arity.MANY, default, kw_only)
