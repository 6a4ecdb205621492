"""Dialect conversion: rewrite each illegal op once, changing types along the way.

There is no rollback, so a rule must decide whether it applies before it changes anything. Where
converted and unconverted code meet, an `unrealized_conversion_cast` joins them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ir import builder
from ir.attributes import TypeAttr
from ir.builtin import UnrealizedCast
from ir.core import Block, BlockArgument, Op, Value
from ir.errors import IRError
from ir.rewrite import Replacement, annotated_roots
from ir.types import FunctionType, Type

Rule = Callable[[Any, "Converter"], Replacement]
Selector = str | type[Op]

_SIGNATURE = "function_type"


class Target:
    """The conversion target: which ops are legal, by their class, name or dialect's name."""

    def __init__(
        self,
        legal: Iterable[Selector] = (),
        illegal: Iterable[Selector] = (),
        dynamic: dict[Selector, Callable[[Any], bool]] | None = None,
    ) -> None:
        self._legality: dict[str, Callable[[Any], bool]] = {}
        for predicates in (
            dict.fromkeys(legal, lambda op: True),
            dict.fromkeys(illegal, lambda op: False),
            dynamic or {},
        ):
            for selector, predicate in predicates.items():
                self._legality[selector if isinstance(selector, str) else selector.name] = predicate

    def is_legal(self, op: Op) -> bool | None:
        """None if the target does not say."""
        predicate = self._legality.get(op.name) or self._legality.get(op.dialect)
        return None if predicate is None else predicate(op)


class Rules:
    """Conversion rules. Each is like a pattern, and also takes the `Converter`."""

    def __init__(self, *included: Rules) -> None:
        self._included = included
        self._rules: list[Rule] = []

    def add(self, rule: Rule) -> Rule:
        """Add a rule; use it as a decorator. Own rules are tried before included ones."""
        self._rules.append(rule)
        return rule

    def for_class(self, cls: type[Op]) -> list[Rule]:
        own = [rule for rule in self._rules if issubclass(cls, annotated_roots(rule))]
        return own + [rule for rules in self._included for rule in rules.for_class(cls)]


class Converter:
    """The type converter, which gives rules the converted types and values."""

    def __init__(self, convert_type: Callable[[Type], Type | None] | None = None) -> None:
        self._convert_type = convert_type
        self._casts: list[Op] = []

    def type(self, old: Type) -> Type:
        """What a type becomes. By default a function type has its parts converted."""
        new = None if self._convert_type is None else self._convert_type(old)
        if new is None and isinstance(old, FunctionType):
            return FunctionType([*map(self.type, old.inputs)], [*map(self.type, old.results)])
        return new or old

    def value(self, old: Value) -> Value:
        """An operand, as a value of its converted type."""
        return self.cast(old, self.type(old.type))

    def values(self, old: Iterable[Value]) -> list[Value]:
        """Each operand, as `value` gives it."""
        return [self.value(value) for value in old]

    def cast(self, value: Value, type: Type) -> Value:
        """A value as another type, through an `unrealized_conversion_cast` if need be."""
        if value.type is type:
            return value
        match value.owner:
            case UnrealizedCast(inputs=[source]) if source.type is type:
                return source
        self._casts.append(UnrealizedCast([value], [type]))
        return self._casts[-1].result

    def convert_arguments(self, block: Block) -> None:
        """Give a block's arguments their converted types."""
        arguments = list(block.arguments)
        with builder.at_start(block):
            for index, old in enumerate(arguments):
                if (type := self.type(old.type)) is not old.type:
                    new = arguments[index] = BlockArgument(block, index, type, old.location)
                    new.name = old.name
                    old.replace_uses(self.cast(new, old.type))
        block.set_arguments(arguments)

    def retype(self, op: Op) -> Op:
        """Rebuild an op with converted operands, results, block arguments and signature."""
        regions = [region.take() for region in op.regions]
        types = [self.type(result.type) for result in op.results]
        new = builder.insert(op.recreate(self.values(op.operands), types, regions, op.successors))
        if (signature := _signature(op)) is not None:
            new.set_property(_SIGNATURE, TypeAttr(self.type(signature)))
        for region in regions:
            for block in region.blocks:
                self.convert_arguments(block)
        return new

    def is_converted(self, op: Op) -> bool:
        """Whether nothing that `retype` would convert needs another type."""
        arguments = [a for region in op.regions for b in region.blocks for a in b.arguments]
        types = [value.type for value in (*op.operands, *op.results, *arguments)]
        return all(self.type(type) is type for type in (*types, _signature(op)) if type is not None)

    def drop_unused_casts(self) -> None:
        for cast in reversed(self._casts):
            if cast.parent is not None and not cast.result.is_used:
                cast.erase()


def _signature(op: Op) -> FunctionType | None:
    held = op.properties.get(_SIGNATURE)
    type = held.value if isinstance(held, TypeAttr) else None
    return type if isinstance(type, FunctionType) else None


def convert(
    root: Op,
    rules: Rules,
    target: Target,
    converter: Converter | None = None,
    *,
    full: bool = False,
) -> None:
    """Convert what is inside `root`, and then whatever the rules build.

    A partial conversion fails only on an op declared illegal; a `full` one on any not legal.
    """
    converter = converter or Converter()
    found: dict[type[Op], list[Rule]] = {}
    pending = list(root.walk())[:0:-1]
    created: list[Op] = []
    with builder.detached() as point:
        point.created = created
        while pending:
            op = pending.pop()
            if op.parent is None or target.is_legal(op):
                continue
            if type(op) not in found:
                found[type(op)] = rules.for_class(type(op))
            point.block, point.anchor, point.location = op.parent, op, op.location
            for rule in found[type(op)]:
                if (outcome := rule(op, converter)) is not None:
                    _commit(op, outcome, converter)
                    break
            pending += [inner for new in reversed(created) for inner in list(new.walk())[::-1]]
            created.clear()
    converter.drop_unused_casts()
    for op in root.walk():
        legal = op is root or target.is_legal(op)
        if legal is False or (full and legal is None):
            raise IRError(f"failed to legalize operation '{op.name}'", op.location)


def _commit(op: Op, outcome: Value | Op | Sequence[Value], converter: Converter) -> None:
    if outcome is op:
        return
    if isinstance(outcome, Op):
        outcome = outcome.results
    values = [outcome] if isinstance(outcome, Value) else outcome
    op.replace([converter.cast(new, old.type) for new, old in zip(values, op.results, strict=True)])
