"""Reading types, aliases, and the types and attributes of dialects."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from ir import registry
from ir.attributes import OpaqueAttr
from ir.support.floats import FORMATS
from ir.text.scanner import BARE_ID, SUFFIX_ID, Scanner, bare_id, token
from ir.types import (
    Attribute,
    ComplexType,
    FloatType,
    FunctionType,
    IntegerType,
    MemRefLayout,
    MemRefType,
    NoneType,
    OpaqueType,
    Signedness,
    TensorType,
    TupleType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    index,
)

#: The most characters that one alias may stand for, unless the text itself is longer.
MAX_ALIAS_SIZE = 1 << 20

#: Matches the whole text of most types, which is their key in the cache of types.
_whole_type = token(r'(!?[a-z][\w$.\-]*+(?:<[^<>"/]*+(?:<[^<>"/]*+>[^<>"/]*+)?>)?)(?!<)')
_integer_type = re.compile(r"([su]?)i([0-9]+)").fullmatch
_extent = token(r"(?:([0-9]++)|(\?)|\[\s*+([0-9]++)\s*+\])\s*+(x?)")
_times = token("x")
sigil_name = re.compile(f"[!#]({SUFFIX_ID})").match
alias_mentions = re.compile(f"[!#]{SUFFIX_ID}").findall

_SIGNEDNESS: dict[str, Signedness] = {"": "signless", "s": "signed", "u": "unsigned"}
_PLAIN_TYPES = {"index": index, "none": NoneType()} | {name: FloatType(name) for name in FORMATS}


class Alias(NamedTuple):
    """What an alias stands for, with its depth and size were it written out."""

    value: Any
    depth: int
    size: int


class TypeParser(Scanner, ABC):
    """The part of the parser that reads types."""

    def __init__(self, text: str, file: str, first_line: int, allow_unregistered: bool) -> None:
        super().__init__(text, file, first_line)
        self.allow_unregistered = allow_unregistered
        self.aliases: dict[str, Alias] = {}
        self.spare_bytes = (1 << 24) + 16 * len(text)
        """The bytes that elements literals may still take: a short one can have a wide type."""
        self._alias_size = 0
        self._known_types: dict[str, Type] = {}

    @abstractmethod
    def attribute(self, type: Type | None = None) -> Attribute: ...

    def type(self) -> Type:
        found = _whole_type(self.text, self.position)
        if found is None:
            return self.nested(self._type)
        known = self._known_types.get(found[1])
        if known is not None and not self.depth:
            self.position = found.end()
            return known
        parsed = self.nested(self._type)
        if self.position == found.end():
            self._known_types[found[1]] = parsed
        return parsed

    def at_type(self) -> bool:
        found = bare_id(self.text, self.position)
        if found is None:
            return self.at("(") or self.at("!")
        word = found[1]
        return word in _PLAIN_TYPES or word in _BRACKETED or bool(_integer_type(word))

    def types(self) -> list[Type]:
        """`i32, f32`: one or more."""
        return self.separated(self.type)

    def colon_type(self) -> Type:
        """`: i32`."""
        self.expect(":")
        return self.type()

    def result_types(self) -> list[Type]:
        """`i32` or `(i32, f32)`, as after an arrow."""
        return self.delimited("(", self.type, ")") if self.at("(") else [self.type()]

    def arrow_types(self) -> list[Type]:
        """`-> i32`, `-> (i32, f32)` or nothing."""
        return self.result_types() if self.accept("->") else []

    def function_type(self) -> FunctionType:
        """`(i32, f32) -> f32`."""
        if not self.at("("):
            start = self.position
            parsed = self.type()
            if not isinstance(parsed, FunctionType):
                raise self.error("expected function type", start)
            return parsed
        inputs = self.delimited("(", self.type, ")")
        self.expect("->")
        return FunctionType(tuple(inputs), tuple(self.result_types()))

    def dimensions(self) -> list[int | None]:
        """`4x?x`: extents, each followed by an `x`."""
        shape, scalable = self._dimensions()
        if any(scalable):
            raise self.error("only a vector may have scalable dimensions")
        return shape

    def _dimensions(self) -> tuple[list[int | None], list[bool]]:
        shape: list[int | None] = []
        scalable = []
        while found := self.scan(_extent):
            extent = None if found[2] else self.digits(found[1] or found[3], found.start())
            if extent is not None and extent >= 1 << 63:
                raise self.error("invalid dimension", found.start())
            if not found[4] and not self.scan(_times):
                raise self.expected("'x' in dimension list")
            shape.append(extent)
            scalable.append(bool(found[3]))
        return shape, scalable

    def _type(self) -> Type:
        if self.at("("):
            return self.function_type()
        if self.at("!"):
            parsed: Type = self.dialect_symbol()
            return parsed
        if not self.at_type():
            raise self.expected("non-function type")
        start = self.position
        word = self.keyword()
        if word in _PLAIN_TYPES:
            return _PLAIN_TYPES[word]
        if integer := _integer_type(word):
            return IntegerType(self.digits(integer[2], start), _SIGNEDNESS[integer[1]])
        self.expect("<")
        parsed = _BRACKETED[word](self)
        self.expect(">")
        return parsed

    def _unranked(self) -> bool:
        if not self.accept("*"):
            return False
        if not self.scan(_times):
            raise self.expected("'x' in dimension list")
        return True

    def _complex(self) -> Type:
        return ComplexType(self.type())

    def _tuple(self) -> Type:
        return TupleType(() if self.at(">") else self.types())

    def _vector(self) -> Type:
        shape, scalable = self._dimensions()
        return VectorType(tuple(extent or 0 for extent in shape), self.type(), tuple(scalable))

    def _tensor(self) -> Type:
        if self._unranked():
            element = self.type()
            if self.at(","):
                raise self.error("cannot apply encoding to unranked tensor")
            return UnrankedTensorType(element)
        shape, element = tuple(self.dimensions()), self.type()
        return TensorType(shape, element, self.attribute() if self.accept(",") else None)

    def _memref(self) -> Type:
        shape = None if self._unranked() else tuple(self.dimensions())
        element = self.type()
        layout = space = None
        while self.accept(","):
            attr = self.attribute()
            if not isinstance(attr, MemRefLayout):
                if space is not None:
                    raise self.error("multiple memory spaces specified in memref type")
                space = attr
            elif shape is None:
                raise self.error("cannot have affine map for unranked memref type")
            elif space is not None:
                raise self.error("expected memory space to be last in memref type")
            else:
                layout = attr
        if shape is None:
            return UnrankedMemRefType(element, space)
        return MemRefType(shape, element, layout, space)

    def dialect_symbol(self) -> Any:
        """An alias, or a dialect's type or attribute as `!d.name<...>` or `!d<name<...>>`."""
        start = self.position
        found = sigil_name(self.text, start)
        sigil = self.text[start]
        root = Type if sigil == "!" else Attribute
        if found is None:
            raise self.error(f"invalid {root.__name__.lower()} identifier")
        has_body = self.text.startswith("<", found.end())
        self.skip_to(found.end())
        dialect, dot, mnemonic = found[1].partition(".")
        if not dot and not has_body:
            return self.expand_alias(found[0], start)
        known = registry.load_dialect(dialect)
        if not dot and (inner := bare_id(self.text, self.position + 1)):
            if declared := root.registered.get(f"{dialect}.{inner[1]}"):
                self.position = inner.end()
                parsed = declared.parse(self)  # type: ignore[arg-type]
                self.expect(">")
                return parsed
        elif declared := root.registered.get(found[1]):
            return declared.parse(self)  # type: ignore[arg-type]
        if known is None and not self.allow_unregistered:
            raise self.error(
                f"'{found[0]}' is of an unregistered dialect; {UNREGISTERED_HINT}", start
            )
        if known is not None and not known.is_open:
            kind = root.__name__.lower()
            raise self.error(f"unknown {kind} '{found[0]}' in dialect '{dialect}'", start)
        if not re.fullmatch(BARE_ID, dialect):
            raise self.error(f"invalid dialect namespace '{dialect}'", start)
        body = self.balanced() if has_body else ""
        body = mnemonic + body if dot else body[1:-1]
        mentioned = dict.fromkeys(name for name in alias_mentions(body) if name in self.aliases)
        aliases = tuple((name, self.expand_alias(name, start, inside=True)) for name in mentioned)
        if root is Type:
            return OpaqueType(dialect, body, aliases)
        typed = self.type() if self.accept(":") else None
        return OpaqueAttr(dialect, body, None if typed is NoneType() else typed, aliases)

    def define_alias(self) -> None:
        """`!name = type` or `#name = attribute`."""
        start = self.position
        found = sigil_name(self.text, start)
        if found is None:
            raise self.error("invalid alias name")
        kind, parse = ("type", self.type) if found[0][0] == "!" else ("attribute", self.attribute)
        if found[0] in self.aliases:
            raise self.error(f"redefinition of {kind} alias id '{found[1]}'")
        if "." in found[1]:
            raise self.error(f"{kind} names with a '.' are reserved for dialect-defined names")
        self.skip_to(found.end())
        self.expect("=")
        self.deepest = self._alias_size = 0
        value = self.nested(parse)
        size = self._alias_size + self.position - start
        if size > max(MAX_ALIAS_SIZE, len(self.text)):
            raise self.error(f"alias stands for more than {MAX_ALIAS_SIZE} characters", start)
        self.aliases[found[0]] = Alias(value, self.deepest - 1, size)

    def expand_alias(self, name: str, position: int, inside: bool = False) -> Any:
        alias = self.aliases.get(name)
        if alias is None:
            raise self.error(f"undefined symbol alias id '{name[1:]}'", position)
        self.reach(self.depth + alias.depth - (not inside))
        self._alias_size += alias.size
        return alias.value


UNREGISTERED_HINT = "to pass it through, use allow_unregistered or --allow-unregistered-dialect"

_BRACKETED: dict[str, Callable[[TypeParser], Type]] = {
    "complex": TypeParser._complex,
    "memref": TypeParser._memref,
    "tensor": TypeParser._tensor,
    "tuple": TypeParser._tuple,
    "vector": TypeParser._vector,
}
