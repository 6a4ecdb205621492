"""Matches the arguments of a call to a function's parameters, and finds their types."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydsl import datatypes  # noqa: F401 (they register themselves)
from pydsl.dispatch.plans import PlanWriter
from pydsl.errors import CompileError
from pydsl.language import typeof
from pydsl.language.annotations import CONST, Declared, meaning
from pydsl.language.types import ArrayType, Bundle, Scalar, Type


class Passed(NamedTuple):
    """An argument, with its position among all of the call's. A default has none."""

    position: int | None
    value: Any
    type: Type


class Binding(NamedTuple):
    types: tuple[Type, ...]
    """One for each parameter."""
    arguments: list[Passed]
    """In the order of the parameters."""
    positional: int
    keywords: tuple[str, ...]

    def write(self, plan: PlanWriter) -> None:
        for position, value, type in self.arguments:
            if position is None:
                plan.given(value, type)
            else:
                plan.argument(position, value, type)

    def form(self) -> Hashable:
        """Equal for two calls that the same plan would serve."""
        classes = tuple([_classes(passed.value, passed.type) for passed in self.arguments])
        return self.types, self.positional, self.keywords, classes


def _classes(value: Any, described: Type) -> object:
    if isinstance(described, Bundle):
        return tuple(map(_classes, typeof.items_of(value), described.items))
    flags = value.flags.num if isinstance(described, ArrayType) and hasattr(value, "flags") else 0
    return type(value), flags


class _Slot(NamedTuple):
    position: int


class Binder:
    """Binds calls to one signature."""

    def __init__(
        self, name: str, signature: inspect.Signature, declared: Mapping[str, Declared]
    ) -> None:
        self.name = name
        self.signature = signature
        self.declared = declared

    def bind(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], examples: bool = False
    ) -> Binding:
        """With `examples`, an argument may be a type, or be left out if its annotation is one."""
        values = [*args, *kwargs.values()]
        slots = [_Slot(position) for position in range(len(values))]
        bind = self.signature.bind_partial if examples else self.signature.bind
        try:
            bound = bind(*slots[: len(args)], **dict(zip(kwargs, slots[len(args) :], strict=True)))
        except TypeError as error:
            raise TypeError(f"{self.name}() {error}") from None
        extents: dict[str, tuple[int, str]] = {}

        def typed(name: str, slots: Iterator[_Slot]) -> list[Passed]:
            found = [(position, values[position]) for (position,) in slots]
            return [Passed(i, v, self._type_of(name, v, extents, examples)) for i, v in found]

        types: list[Type] = []
        arguments: list[Passed] = []
        for name, parameter in self.signature.parameters.items():
            given = bound.arguments.get(name)
            if parameter.kind is parameter.VAR_POSITIONAL:
                passed = typed(name, iter(given or ()))
                types.append(Bundle(tuple(item.type for item in passed)))
            elif parameter.kind is parameter.VAR_KEYWORD:
                passed = typed(name, iter((given or {}).values()))
                types.append(Bundle(tuple(item.type for item in passed), dict, tuple(given or ())))
            else:
                passed = typed(name, iter([given])) if given else [self._absent(parameter, extents)]
                types.append(passed[0].type)
            arguments += passed
        return Binding(tuple(types), arguments, len(args), tuple(kwargs))

    def _absent(self, parameter: inspect.Parameter, extents: dict[str, tuple[int, str]]) -> Passed:
        name, value = parameter.name, parameter.default
        if value is not parameter.empty:
            return Passed(None, value, self._type_of(name, value, extents, False))
        declared = self.declared.get(name)
        if not isinstance(declared, Scalar | ArrayType):
            raise TypeError(
                f"{self.name}() needs an example value or a type for `{name}`, "
                "since no annotation gives its type"
            )
        return Passed(None, None, declared)

    def _type_of(
        self, name: str, value: Any, extents: dict[str, tuple[int, str]], examples: bool
    ) -> Type:
        declared = self.declared.get(name)
        if examples and declared is not CONST and (named := _named_type(value)) is not None:
            is_converted = isinstance(declared, Scalar) and isinstance(named, Scalar)
            return declared if is_converted and isinstance(declared, Scalar) else named
        try:
            if declared is None:
                return typeof.type_of(value)
            return typeof.conform(name, value, declared, extents)
        except CompileError as error:
            error.message = f"argument `{name}`: {error.message}"
            error.args = (error.message,)
            raise
        except (TypeError, OverflowError) as error:
            about = "" if f"`{name}`" in str(error) else f"argument `{name}`: "
            raise type(error)(f"{self.name}(): {about}{error}") from None


def _named_type(example: Any) -> Type | None:
    """The type that an example names, if it is a type and not a value."""
    if isinstance(example, Type):
        return example
    if type(example) is tuple:
        named = [_named_type(item) for item in example]
        if any(named):
            return Bundle(
                tuple(n or typeof.type_of(v) for n, v in zip(named, example, strict=True))
            )
    found = meaning(example)
    return found if isinstance(found, Scalar) else None
