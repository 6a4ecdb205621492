"""What follows from an op's declaration: its accessors, constructor and inferred types."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from types import CodeType
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

from ir import fields, kinds, registry
from ir.attributes import Attribute
from ir.constraints import Bindings, Same
from ir.errors import IRError
from ir.fields import REQUIRED, Arity, Field, Group, Operand, Prop, RegionField, Result, Successor
from ir.types import Type

if TYPE_CHECKING:
    from ir.core import Op

G = TypeVar("G", bound=Group)
Properties = Mapping[str, Attribute]

# Bounds the sharing of property maps for ops, such as constants, that have endless variety.
_MAX_SHARED = 4096


class Definition:
    """The fields of one op class, sorted by what they declare."""

    def __init__(self, declared: Sequence[Field]) -> None:
        self.fields = {field.name: field for field in declared}
        self.operands = _number(declared, Operand)
        self.results = _number(declared, Result)
        self.regions = _number(declared, RegionField)
        self.successors = _number(declared, Successor)
        self.props = {field.key: field for field in declared if isinstance(field, Prop)}
        self.segmented = [
            groups for groups in (self.operands, self.results) if groups and groups[0].varying[1:]
        ]
        self.property_names = {*self.props, *(groups[0].segments for groups in self.segmented)}
        self.members: dict[str, Any] = {f.name: f.accessor() for f in declared}  # type: ignore[attr-defined]
        """What a class gains from its fields."""
        self.members["__match_args__"] = tuple([field.name for field in declared if field.init])
        self._defaults: Properties | None = None
        self._shared: dict[tuple[Any, ...], Properties] = {}

    @property
    def defaults(self) -> Properties:
        """The default properties."""
        if self._defaults is None:
            self._defaults = {
                key: field.kind.wrap(field.default)
                for key, field in self.props.items()
                if field.default is not REQUIRED and not field.is_absent(field.default)
            }
        return self._defaults

    def complete(self, given: Properties) -> Properties:
        """`given` with the defaults, as one map that equal ops share."""
        if not given or given is self._defaults:
            return self.defaults
        key = tuple(given.items())
        shared = self._shared.get(key)
        if shared is None:
            if len(self._shared) >= _MAX_SHARED:
                self._shared.clear()
            shared = self._shared[key] = {**self.defaults, **given}
        return shared

    def bind(self, op: Op) -> Bindings:
        """The type of each type variable, from the first operand or property that names it."""
        bound: Bindings = {}
        for field in self.operands:
            if isinstance(field.constraint, Same) and field.constraint not in bound:
                for value in field.members(op)[:1]:
                    bound[field.constraint] = value.type
        for key, prop in self.props.items():
            if prop.typed is not None and hasattr(op.properties.get(key), "type"):
                bound.setdefault(prop.typed, op.properties[key].type)  # type: ignore[attr-defined]
        return bound

    def result_types(self, op: Op, given: Sequence[Sequence[Type]] = ()) -> Sequence[Type]:
        """The types that the constraints imply, beside those `given` to the constructor."""
        bound = self.bind(op)
        supplied = dict(zip((field for field in self.results if field.init), given, strict=True))
        for field, types in supplied.items():
            if isinstance(field.constraint, Same) and types:
                bound.setdefault(field.constraint, types[0])
        found: list[Type] = []
        for field in self.results:
            if field.init:
                found += supplied[field]
            elif field.arity is Arity.ONE and (type := field.constraint.infer(bound)) is not None:
                found.append(type)
            else:
                message = f"'{op.name}' op cannot infer the type of '{field.name}'"
                raise IRError(message, op.location)
        return found


def _number(declared: Sequence[Field], cls: type[G]) -> tuple[G, ...]:
    groups = tuple([field for field in declared if isinstance(field, cls)])
    if not groups:
        return ()
    varying = tuple([i for i, group in enumerate(groups) if group.arity is not Arity.ONE])
    for position, group in enumerate(groups):
        group.position, group.count, group.varying = position, len(groups), varying
    return groups


@dataclass_transform(
    eq_default=False,
    field_specifiers=(
        fields.operand,
        fields.optional_operand,
        fields.operands,
        fields.result,
        fields.results,
        fields.result_type,
        fields.optional_result_type,
        fields.result_types,
        fields.prop,
        fields.flag,
        fields.region,
        fields.regions,
        fields.successor,
        fields.successors,
    ),
)
class OpMeta(type):
    """Records an op's fields. A class without a `name` is a base that others share."""

    def __new__(
        mcs,
        class_name: str,
        bases: tuple[type, ...],
        namespace: dict[str, Any],
        /,
        name: str = "",
        traits: int = 0,
    ) -> OpMeta:
        for base in bases:
            traits |= getattr(base, "traits", 0)
        own = {key: field for key, field in namespace.items() if isinstance(field, Field)}
        if not RESERVED.isdisjoint(own):
            key = min(RESERVED.intersection(own))
            raise TypeError(f"{class_name}.{key}: every op has a `{key}`; rename the field")
        inherited = [base.definition for base in bases if isinstance(base, OpMeta)]  # type: ignore[attr-defined]
        # Most ops add no field to their base's, and sharing halves the time to import a dialect.
        definition = inherited[0] if len(inherited) == 1 and not own else _extend(inherited, own)
        namespace.setdefault("__slots__", ())
        namespace.setdefault("__init__", _construct_first_time)
        namespace.update(definition.members, definition=definition, traits=traits)
        if name:
            namespace["name"] = name
        cls = super().__new__(mcs, class_name, bases, namespace)
        if name:
            registry.register_op(cls)  # type: ignore[arg-type]
        return cls


def _extend(inherited: Sequence[Definition], own: Mapping[str, Field]) -> Definition:
    declared: dict[str, Field] = {}
    for definition in inherited:
        declared |= {key: f.copy() for key, f in definition.fields.items() if key not in declared}
    for key, field in own.items():
        field.name = key
        if isinstance(field, Prop):
            field.key = field.key or key
    return Definition(list({**declared, **own}.values()))


RESERVED = frozenset(
    {"name", "operands", "results", "result", "regions", "successors", "properties", "attributes"}
    | {"location", "parent", "prev", "next", "traits", "definition", "format", "block"}
)


def _construct_first_time(op: Op, *args: Any, **kwargs: Any) -> None:
    cls = type(op)
    cls.__init__ = constructor(cls)  # type: ignore[method-assign]
    cls.__init__(op, *args, **kwargs)


@functools.cache
def _compiled(source: str) -> CodeType:
    return compile(source, "<string>", "exec")


def constructor(cls: type[Op]) -> Callable[..., None]:
    """Write the constructor as source, so that Python itself binds and checks its arguments."""
    definition = cls.definition
    scope: dict[str, Any] = {"__name__": __name__, "__wrap_sizes": kinds.I32_ARRAY.wrap}
    positional: list[str] = []
    keyword: list[str] = []
    lines = ["_given = {}"]
    for name, field in definition.fields.items():
        if not field.init:
            continue
        scope[f"_{name}"] = field
        default = "" if field.default is REQUIRED else f"=_{name}.default"
        after_default = bool(positional) and "=" in positional[-1] and not default
        (keyword if field.kw_only or after_default else positional).append(name + default)
        if isinstance(field, Prop):
            lines.append(
                f"if {name} is not _{name}.default and not _{name}.is_absent({name}): "
                f"_given[{field.key!r}] = _{name}.kind.wrap({name})"
            )
        elif isinstance(field, Group) and field.arity is not Arity.ONE:
            lines.append(f"{name} = _{name}.spread({name})")
    for groups in definition.segmented:
        sizes = "".join("1, " if g.arity is Arity.ONE else f"len({g.name}), " for g in groups)
        lines.append(f"_given[{groups[0].segments!r}] = __wrap_sizes(({sizes}))")

    def joined(groups: Sequence[Group]) -> str:
        return (
            "("
            + "".join(("" if g.arity is Arity.ONE else "*") + f"{g.name}, " for g in groups)
            + ")"
        )

    types = "".join(f"{joined([field])}, " for field in definition.results if field.init)
    lines.append(
        f"_op._construct({joined(definition.operands)}, ({types}), _given, "
        f"{joined(definition.regions)}, {joined(definition.successors)})"
    )
    parameters = ", ".join(["_op", *positional, *(["*", *keyword] if keyword else [])])
    exec(_compiled(f"def __init__({parameters}):\n    " + "\n    ".join(lines)), scope)
    function: Callable[..., None] = scope["__init__"]
    function.__qualname__ = cls.__qualname__
    return function
