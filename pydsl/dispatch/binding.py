"""Matches the arguments of a call to a function's parameters, and finds their types."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any, NamedTuple

from pydsl import datatypes  # noqa: F401 (they register themselves)
from pydsl.dispatch.reads import generalized
from pydsl.errors import CompileError
from pydsl.language import typeof
from pydsl.language.annotations import CONST, Declared, meaning
from pydsl.language.strings import loosened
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

    def taking(self, strings: Collection[int]) -> Binding:
        """The binding for a version that takes these strings as run-time values."""
        types = loosened((passed.type for passed in self.arguments), strings)
        arguments = [old._replace(type=new) for old, new in zip(self.arguments, types, strict=True)]
        return self._replace(types=loosened(self.types, strings), arguments=arguments)

    def form(self) -> Hashable:
        """Equal for two calls that the same plan would serve."""
        classes = tuple([_classes(passed.value, passed.type) for passed in self.arguments])
        return generalized(self.types), self.positional, self.keywords, classes


def _classes(value: Any, described: Type) -> object:
    if isinstance(described, Bundle):
        return tuple(map(_classes, typeof.items_of(value), described.items))
    flags = value.flags.num if isinstance(described, ArrayType) and hasattr(value, "flags") else 0
    return type(value), flags


class Binder:
    """Binds one call. With `examples`, an argument may be a type, or be left out if annotated."""

    def __init__(self, name: str, declared: Mapping[str, Declared], examples: bool = False) -> None:
        self.name = name
        self.declared = declared
        self.examples = examples
        self.extents: dict[str, tuple[int, str]] = {}

    def bind(self, signature: Signature, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Binding:
        values = [*args, *kwargs.values()]
        bind = signature.bind_partial if self.examples else signature.bind
        try:
            keywords = {key: position for position, key in enumerate(kwargs, len(args))}
            positions = bind(*range(len(args)), **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{self.name}() {error}") from None

        def typed(name: str, *chosen: int) -> list[Passed]:
            return [Passed(i, values[i], self._argument_type(name, values[i])) for i in chosen]

        types: list[Type] = []
        arguments: list[Passed] = []
        for name, parameter in signature.parameters.items():
            given = positions.get(name)
            if parameter.kind is parameter.VAR_POSITIONAL:
                passed = typed(name, *given or ())
                types.append(Bundle(tuple(item.type for item in passed)))
            elif parameter.kind is parameter.VAR_KEYWORD:
                passed = typed(name, *(given or {}).values())
                types.append(Bundle(tuple(item.type for item in passed), dict, tuple(given or ())))
            else:
                passed = [self._absent(parameter)] if given is None else typed(name, given)
                types.append(passed[0].type)
            arguments += passed
        return Binding(tuple(types), arguments, len(args), tuple(kwargs))

    def _absent(self, parameter: Parameter) -> Passed:
        name, value = parameter.name, parameter.default
        if value is not parameter.empty:
            return Passed(None, value, self._value_type(name, value))
        declared = self.declared.get(name)
        if not isinstance(declared, Scalar | ArrayType):
            raise TypeError(
                f"{self.name}() needs an example value or a type for `{name}`, "
                "since no annotation gives its type"
            )
        return Passed(None, None, declared)

    def _argument_type(self, name: str, value: Any) -> Type:
        declared = self.declared.get(name)
        if not self.examples or declared is CONST or (named := _named_type(value)) is None:
            return self._value_type(name, value)
        return declared if isinstance(declared, Scalar) and isinstance(named, Scalar) else named

    def _value_type(self, name: str, value: Any) -> Type:
        try:
            if name not in self.declared:
                return typeof.type_of(value)
            return typeof.conform(name, value, self.declared[name], self.extents)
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
    if type(example) is tuple and any(named := [_named_type(item) for item in example]):
        return Bundle(tuple(n or typeof.type_of(v) for n, v in zip(named, example, strict=True)))
    found = meaning(example)
    return found if isinstance(found, Scalar) else None
