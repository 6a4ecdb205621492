"""Printing types, attributes and locations, with the aliases and resources that they need."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ir import attributes as attrs
from ir import types
from ir.affine import AffineExpr, AffineMap, IntegerSet
from ir.attributes import UNIT, Attribute, FloatAttr, IntegerAttr
from ir.elements import (
    DenseElementsAttr,
    DenseResourceAttr,
    DenseStringsAttr,
    ElementsAttr,
    Resource,
    SparseElementsAttr,
    number_type,
)
from ir.location import (
    UNKNOWN,
    CallSiteLocation,
    FileLocation,
    FusedLocation,
    Location,
    NameLocation,
)
from ir.parametric import Parametric
from ir.support.deep import deep
from ir.text import literals
from ir.text.literals import bare_or_quoted, float_literal, quoted
from ir.text.scanner import MAX_DIGITS, SUFFIX_ID
from ir.types import FloatType, Type, f64, i1, i64

#: Dense attributes with more elements than this are written in hexadecimal.
_MAX_LISTED_ELEMENTS = 100
#: Tuple types with more members than this get an alias.
_MAX_INLINE_TUPLE = 16
_LEAST_HEXADECIMAL = 10**MAX_DIGITS

_is_pretty = re.compile(r"[a-zA-Z][a-zA-Z0-9_.]*(<.*>)?", re.DOTALL).fullmatch
_INTEGER_PREFIXES = {"signless": "i", "signed": "si", "unsigned": "ui"}


class _AliasDefinition(NamedTuple):
    """An alias. Sorted by `rank`, each comes after those that it uses."""

    rank: tuple[int, bool, str]
    text: str


class AttributePrinter(ABC):
    """The part of the printer that turns types and attributes into strings."""

    def __init__(self, use_aliases: bool, pinned: Mapping[str, object] | None = None) -> None:
        self._use_aliases = use_aliases
        self._cache: dict[object, str] = {}
        self._depths: dict[object, int] = {}
        self._depth = 0
        self._definitions: list[_AliasDefinition] = []
        self.pinned = dict(pinned or {})
        """The aliases that opaque text mentions, which must therefore keep their names."""
        self.has_clash = False
        """Whether such a name was already in use. If so, print again with `pinned`."""
        self._defined: dict[str, object] = {}
        self._alias_counts: Counter[str] = Counter()
        self._distinct_numbers: dict[Attribute, int] = {}
        self._resource_names: dict[Resource, str] = {}
        self._resources: dict[str, Resource] = {}

    @abstractmethod
    def _custom_syntax(self, item: Parametric) -> str:
        """What the `print` method of a dialect's type or attribute writes."""

    def spell(self, item: Any) -> str:
        """The text of a type, attribute, affine map, integer set or affine expression."""
        text = self._cache.get(item)
        if text is None:
            outer, self._depth = self._depth, 0
            text = self._uncached_text(item)
            if self._use_aliases and (stem := _alias_stem(item)):
                text = self._define(self._fresh_alias(item, stem), item, stem, text)
            self._cache[item], self._depths[item] = text, self._depth
            self._depth = outer
        self._depth = max(self._depth, self._depths[item])
        return text

    def _fresh_alias(self, item: object, stem: str) -> str:
        while True:
            name = f"{'!' if isinstance(item, Type) else '#'}{stem}{self._alias_counts[stem] or ''}"
            self._alias_counts[stem] += 1
            if self.pinned.get(name, item) is item and name not in self._defined:
                return name

    def _define(self, name: str, item: object, stem: str, text: str) -> str:
        self._depth += 1
        self._defined[name] = item
        rank = (self._depth, not isinstance(item, Type), stem)
        self._definitions.append(_AliasDefinition(rank, f"{name} = {text}\n"))
        return name

    def _opaque(self, item: types.OpaqueType | attrs.OpaqueAttr) -> str:
        """The text stays as it was, so the aliases in it are defined again, or else written out."""
        written_out = {}
        for name, value in item.aliases:
            if not self._use_aliases or self.pinned.setdefault(name, value) is not value:
                written_out[name] = self.spell(value)
                continue
            text = self.spell(value)
            if name not in self._defined:
                self._define(name, value, name[1:], text)
            self._depth = max(self._depth, self._depths[value] + 1)
            self.has_clash |= self._defined[name] is not value
        body = item.body
        if written_out:
            body = re.sub(f"[!#]{SUFFIX_ID}", lambda name: written_out.get(name[0], name[0]), body)
        return _dialect_symbol(item, item.dialect, body)

    @deep
    def _uncached_text(self, item: Any) -> str:
        if isinstance(item, Parametric) and item.qualified_name:
            dialect, _, mnemonic = item.qualified_name.partition(".")
            return _dialect_symbol(item, dialect, mnemonic + self._custom_syntax(item))
        if isinstance(item, Type):
            return self._builtin_type(item)
        if isinstance(item, Attribute):
            return self._builtin_attribute(item)
        if isinstance(item, AffineExpr):
            return literals.affine_expression(item)
        if isinstance(item, AffineMap):
            return literals.affine_map(item)
        if isinstance(item, IntegerSet):
            return literals.integer_set(item)
        raise TypeError(f"cannot print a {type(item).__name__}")

    def _list(self, items: Iterable[object]) -> str:
        return ", ".join([self.spell(item) for item in items if item is not None])

    def result_types(self, results: Iterable[Type]) -> str:
        """`i32` or `(i32, f32)`, as after an arrow."""
        results = tuple(results)
        if len(results) == 1 and not isinstance(results[0], types.FunctionType):
            return self.spell(results[0])
        return f"({self._list(results)})"

    def _builtin_type(self, type: Type) -> str:
        match type:
            case types.IntegerType(width, signedness):
                return f"{_INTEGER_PREFIXES[signedness]}{width}"
            case FloatType(name):
                return name
            case types.IndexType():
                return "index"
            case types.NoneType():
                return "none"
            case types.FunctionType(inputs, results):
                return f"({self._list(inputs)}) -> {self.result_types(results)}"
            case types.ComplexType(element):
                return f"complex<{self.spell(element)}>"
            case types.TupleType(members):
                return f"tuple<{self._list(members)}>"
            case types.VectorType(shape, element, scalable):
                pairs = zip(shape, scalable, strict=True)
                extents = "".join(f"[{n}]x" if scales else f"{n}x" for n, scales in pairs)
                return f"vector<{extents}{self.spell(element)}>"
            case types.TensorType(shape, element, encoding):
                return f"tensor<{_dimensions(shape)}{self._list([element, encoding])}>"
            case types.UnrankedTensorType(element):
                return f"tensor<*x{self.spell(element)}>"
            case types.MemRefType(shape, element, layout, space):
                contents = self._list([element, layout])
                return f"memref<{_dimensions(shape)}{contents}{self._memory_space(space)}>"
            case types.UnrankedMemRefType(element, space):
                return f"memref<*x{self.spell(element)}{self._memory_space(space)}>"
            case types.OpaqueType():
                return self._opaque(type)
        raise TypeError(f"{type.__class__.__name__} has no name: declare it with name='dialect.x'")

    def _memory_space(self, space: Attribute | None) -> str:
        return "" if space is None else f", {self._brief(space)}"

    def _builtin_attribute(self, attr: Attribute) -> str:
        match attr:
            case IntegerAttr(_, type) if type is i1:
                return self.untyped(attr)
            case IntegerAttr() | FloatAttr() | ElementsAttr():
                return f"{self.untyped(attr)} : {self.spell(attr.type)}"
            case attrs.StringAttr(value, type):
                return quoted(value) + self._optional_type(type)
            case attrs.UnitAttr():
                return "unit"
            case attrs.TypeAttr(type):
                return self.spell(type)
            case attrs.ArrayAttr(items):
                return f"[{', '.join(map(self._brief, items))}]"
            case attrs.DictAttr():
                return self.dictionary(attr.as_dict())
            case attrs.SymbolRefAttr(name, nested):
                return "::".join(f"@{bare_or_quoted(part)}" for part in (name, *nested))
            case attrs.DenseArrayAttr(element, values):
                numbers = ", ".join(_number(value, element) for value in values)
                return f"array<{self.spell(element)}{': ' if values else ''}{numbers}>"
            case attrs.StridedLayout(strides, offset):
                suffix = "" if offset == 0 else f", offset: {self.parameter(offset)}"
                return f"strided<{self.parameter(strides)}{suffix}>"
            case attrs.AffineMapAttr(affine_map):
                return f"affine_map<{self.spell(affine_map)}>"
            case attrs.IntegerSetAttr(integer_set):
                return f"affine_set<{self.spell(integer_set)}>"
            case attrs.LocationAttr(location):
                return f"loc({self._location(location)})"
            case attrs.DistinctAttr(_, content):
                number = self._distinct_numbers.setdefault(attr, len(self._distinct_numbers))
                return f"distinct[{number}]<{'' if content is UNIT else self.spell(content)}>"
            case attrs.OpaqueAttr():
                return self._opaque(attr) + self._optional_type(attr.type)
        raise TypeError(f"{attr.__class__.__name__} has no name: declare it with name='dialect.x'")

    def _optional_type(self, type: Type | None) -> str:
        return "" if type is None else f" : {self.spell(type)}"

    def _brief(self, attr: Attribute) -> str:
        """Without the type, if it is the one that the bare literal would get."""
        if isinstance(attr, (IntegerAttr, FloatAttr)):
            text = self.untyped(attr)
            if attr.type is i64 or (attr.type is f64 and not text.startswith("0x")):
                return text
        return self.spell(attr)

    def untyped(self, attr: Attribute) -> str:
        """An attribute without the `: type` that would follow it."""
        match attr:
            case FloatAttr(_, FloatType() as type):
                return float_literal(attr.bits, type.format)
            case IntegerAttr(value, integer_type):
                return _number(value, integer_type)
            case DenseElementsAttr() | DenseStringsAttr():
                return f"dense<{_elements(attr)}>"
            case SparseElementsAttr(_, indices, values):
                if not indices.type.shape[0]:
                    return "sparse<>"
                return f"sparse<{_coordinates(indices)}, {_elements(values)}>"
            case DenseResourceAttr(_, resource):
                return f"dense_resource<{self._resource_name(resource)}>"
        return self.spell(attr)

    def dictionary(self, entries: Mapping[str, Attribute]) -> str:
        """`{a = 1, b}`, sorted by name."""
        parts = [
            bare_or_quoted(name) + ("" if value is UNIT else f" = {self.spell(value)}")
            for name, value in sorted(entries.items())
        ]
        return f"{{{', '.join(parts)}}}"

    def name(self, text: str) -> str:
        """A bare identifier, or a string if it cannot be one."""
        return bare_or_quoted(text)

    def parameter(self, value: object) -> str:
        """A Python value as `Parser.parameter` reads it: a tuple is `[1, 2]` and None is `?`."""
        match value:
            case None:
                return "?"
            case bool():
                return _number(value, i1)
            case int():
                return str(value)
            case float():
                return _number(value, f64)
            case str():
                return quoted(value)
            case tuple() | list():
                return f"[{', '.join(map(self.parameter, value))}]"
        return self.spell(value)

    @deep
    def _location(self, location: Location) -> str:
        match location:
            case FileLocation(file, line, column, end_line, end_column):
                start = f"{quoted(file)}:{line}:{column}"
                if end_line not in (None, line):
                    return f"{start} to {end_line}:{end_column or 0}"
                return start if end_column in (None, column) else f"{start} to :{end_column}"
            case NameLocation(name, child):
                return quoted(name) + (
                    "" if child is UNKNOWN else f"({self._inner_location(child)})"
                )
            case CallSiteLocation(callee, caller):
                return f"callsite({self._inner_location(callee)} at {self._inner_location(caller)})"
            case FusedLocation(locations, metadata):
                why = "" if metadata is None else f"<{self.spell(metadata)}>"
                return f"fused{why}[{', '.join(map(self._inner_location, locations))}]"
        return "unknown"

    def _inner_location(self, location: Location) -> str:
        if self._use_aliases:
            return self.spell(attrs.LocationAttr(location))
        return self._location(location)

    def _resource_name(self, resource: Resource) -> str:
        if resource not in self._resource_names:
            name, suffix = bare_or_quoted(resource.name), 0
            while name in self._resources:
                suffix += 1
                name = bare_or_quoted(f"{resource.name}_{suffix}")
            self._resource_names[resource], self._resources[name] = name, resource
        return self._resource_names[resource]

    def _alias_definitions(self) -> str:
        return "".join(alias.text for alias in sorted(self._definitions, key=lambda a: a.rank))

    def _resource_section(self) -> str:
        blobs = [
            f'      {name}: "{_hex(resource.alignment.to_bytes(4, "little") + resource.data)}"'
            for resource, name in self._resource_names.items()
            if resource.data is not None
        ]
        if not blobs:
            return ""
        body = ",\n".join(blobs)
        return f"\n\n{{-#\n  dialect_resources: {{\n    builtin: {{\n{body}\n    }}\n  }}\n#-}}"


def _alias_stem(item: object) -> str:
    match item:
        case attrs.AffineMapAttr():
            return "map"
        case attrs.IntegerSetAttr():
            return "set"
        case attrs.LocationAttr():
            return "loc"
        case attrs.DistinctAttr(_, content) if content is not UNIT:
            return "distinct"
        case types.TupleType(members) if len(members) > _MAX_INLINE_TUPLE:
            return "tuple"
    return item.alias if isinstance(item, Parametric) else ""


def _dialect_symbol(item: Parametric, dialect: str, body: str) -> str:
    sigil = "!" if isinstance(item, Type) else "#"
    return f"{sigil}{dialect}.{body}" if _is_pretty(body) else f"{sigil}{dialect}<{body}>"


def _dimensions(shape: types.Shape) -> str:
    return "".join("?x" if extent is None else f"{extent}x" for extent in shape)


def _number(value: float, type: Type) -> str:
    if isinstance(type, FloatType):
        return float_literal(type.format.encode(value), type.format)
    if type is i1:
        return "true" if value else "false"
    return str(value) if abs(value) < _LEAST_HEXADECIMAL else hex(int(value))


def _hex(data: bytes) -> str:
    return f"0x{data.hex().upper()}"


def _coordinates(indices: DenseElementsAttr) -> str:
    """A lone number stands for one index, so several equal ones are written out."""
    items = [str(value) for value in indices.values]
    if indices.is_splat and indices.type.shape[0] == 1:
        return items[0]
    count = (indices.type.size or 0) if indices.is_splat else 1
    return literals.nested_list(items * count, indices.type.shape)


def _elements(attr: DenseElementsAttr | DenseStringsAttr) -> str:
    """What goes between the brackets of `dense<...>`."""
    element = attr.type.element
    if isinstance(attr, DenseStringsAttr):
        items = [quoted(value) for value in attr.values]
    elif not attr.is_splat and (attr.type.size or 0) > _MAX_LISTED_ELEMENTS:
        return f'"{_hex(_packed_bits(attr.data) if element is i1 else attr.data)}"'
    else:
        items = _numbers(attr)
    return items[0] if len(items) == 1 else literals.nested_list(items, attr.type.shape)


def _numbers(attr: DenseElementsAttr) -> list[str]:
    number = number_type(attr.type.element)
    if isinstance(number, FloatType):
        items = [float_literal(bits, number.format) for bits in attr.bits]
    else:
        items = [_number(attrs.wrap_integer(bits, number), number) for bits in attr.bits]
    if number is attr.type.element:
        return items
    return [f"({real},{imag})" for real, imag in zip(items[::2], items[1::2], strict=True)]


def _packed_bits(flags: bytes) -> bytes:
    groups = (flags[start : start + 8] for start in range(0, len(flags), 8))
    return bytes(sum((flag & 1) << i for i, flag in enumerate(group)) for group in groups)
