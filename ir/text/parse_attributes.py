"""Reading attributes, locations and the resources at the end of a file."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from typing_extensions import override

from ir.affine import AffineExpr, AffineMap, IntegerSet
from ir.attributes import (
    UNIT,
    AffineMapAttr,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DictAttr,
    DistinctAttr,
    FloatAttr,
    IntegerAttr,
    IntegerSetAttr,
    LocationAttr,
    StridedLayout,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
)
from ir.elements import DenseResourceAttr, Resource
from ir.location import UNKNOWN, CallSiteLocation, FileLocation, Location, NameLocation, fuse
from ir.text.parse_affine import Variable, parse_expression, parse_map_or_set
from ir.text.parse_elements import (
    elements_type,
    hex_bytes,
    number_bits,
    parse_dense,
    parse_sparse,
    scan_number,
)
from ir.text.parse_types import TypeParser
from ir.text.scanner import bare_id
from ir.types import FloatType, IntegerType, NoneType, Type, f64, i1, i64


class AttributeParser(TypeParser):
    """The part of the parser that reads attributes."""

    def __init__(self, text: str, file: str, first_line: int, allow_unregistered: bool) -> None:
        super().__init__(text, file, first_line, allow_unregistered)
        self._distinct: dict[int, DistinctAttr] = {}
        self._resources: dict[str, Resource] = {}

    @override
    def attribute(self, type: Type | None = None) -> Attribute:
        """Any attribute. If its `type` is given, none follows it in the text."""
        number = self.scan(scan_number)
        if number is None:
            return self.nested(self._attribute, type)
        if number[4]:
            type = i1
        elif type is None:
            type = self.type() if self.accept(":") else f64 if number[2] else i64
        bits = number_bits(self, number, type)
        if isinstance(type, FloatType):
            return FloatAttr.from_bits(bits, type)
        return IntegerAttr(bits, type)

    def at_attribute(self) -> bool:
        if self.text.startswith(("[", "{", '"', "@", "#"), self.position):
            return True
        word = bare_id(self.text, self.position)
        if word and word[1] in _KEYWORD_ATTRIBUTES:
            return True
        return bool(scan_number(self.text, self.position)) or self.at_type()

    def number(self, type: Type) -> Any:
        """A literal of an integer or float type, as a Python number."""
        number = self.scan(scan_number)
        if number is None:
            raise self.error("expected integer or floating point literal")
        if type is i1 and not number[4]:
            raise self.error("expected 'true' or 'false' for an i1", number.start())
        bits = number_bits(self, number, type)
        return type.format.decode(bits) if isinstance(type, FloatType) else bits

    def extent(self) -> int | None:
        """An integer, or None for `?`."""
        return None if self.accept("?") else self.integer()

    def affine_expression(self, variable: Variable) -> AffineExpr:
        """`variable` reads a dimension or a symbol, if one comes next."""
        return parse_expression(self, variable)

    def parameter(self) -> Any:
        """A parameter of a dialect's type or attribute, as the Python value that it looks like."""
        if self.at("["):
            return tuple(self.nested(self.delimited, "[", self.parameter, "]"))
        if self.at('"'):
            return self.string()
        if self.accept("?"):
            return None
        if self.at_type():
            return self.type()
        start = self.position
        number = self.scan(scan_number)
        if number is None or self.at(":"):
            self.position = start
            return self.attribute()
        if number[4]:
            return number[4] == "true"
        self.position = start
        return self.number(f64) if number[2] else self.optional_integer()

    def attr_dict(self, keyword: bool = False) -> dict[str, Attribute]:
        """`{a = 1, b}` if it comes next; with `keyword`, `attributes {a = 1, b}`."""
        entries: dict[str, Attribute] = {}

        def entry() -> None:
            start = self.position
            name = self.string() if self.at('"') else self.optional_keyword()
            if not name:
                raise self.error("expected attribute name", start)
            if name in entries:
                raise self.error(f"duplicate key '{name}' in dictionary attribute", start)
            entries[name] = self.attribute() if self.accept("=") else UNIT

        if self.accept("attributes") if keyword else self.at("{"):
            self.delimited("{", entry, "}")
        return entries

    def _attribute(self, type: Type | None) -> Attribute:
        match self.text[self.position : self.position + 1]:
            case '"':
                text = self.string()
                type = type or (self.type() if self.accept(":") else None)
                return StringAttr(text, None if type is NoneType() else type)
            case "[":
                return ArrayAttr(tuple(self.delimited("[", self.attribute, "]")))
            case "{":
                return DictAttr(self.attr_dict())
            case "@":
                return self._symbol_reference()
            case "#":
                parsed: Attribute = self.dialect_symbol()
                return parsed
        word = bare_id(self.text, self.position)
        if word and word[1] in _KEYWORD_ATTRIBUTES:
            self.position = word.end()
            return _KEYWORD_ATTRIBUTES[word[1]](self, type)
        if not self.at_type():
            raise self.expected("attribute value")
        return TypeAttr(self.type())

    def _symbol_reference(self) -> Attribute:
        names = [self.symbol()]
        while self.accept("::"):
            names.append(self.symbol())
        return SymbolRefAttr(names[0], tuple(names[1:]))

    def _affine(self, wanted: Any) -> Any:
        self.expect("<")
        parsed = parse_map_or_set(self)
        if not isinstance(parsed, wanted):
            raise self.error(f"expected {wanted.__name__}, but got {parsed.__class__.__name__}")
        self.expect(">")
        return parsed

    def _dense_array(self, _: Type | None) -> Attribute:
        self.expect("<")
        start = self.position
        element = self.type()
        if not isinstance(element, (IntegerType, FloatType)):
            raise self.error(f"expected integer or float type, got '{element}'", start)
        if element is not i1 and element.width % 8:
            raise self.error("element type bitwidth must be a multiple of 8", start)
        values = self.separated(lambda: self.number(element)) if self.accept(":") else []
        self.expect(">")
        return DenseArrayAttr(element, tuple(values))

    def _strided(self, _: Type | None) -> Attribute:
        self.expect("<")
        strides = self.delimited("[", self.extent, "]")
        offset: int | None = 0
        if self.accept(","):
            self.expect("offset", ":")
            offset = self.extent()
        self.expect(">")
        return StridedLayout(tuple(strides), offset)

    def _distinct_attribute(self, _: Type | None) -> Attribute:
        self.expect("[")
        if self.at("-"):
            raise self.error("expected distinct ID")
        number = self.integer()
        self.expect("]", "<")
        value = UNIT if self.at(">") else self.attribute()
        self.expect(">")
        distinct = self._distinct.setdefault(number, DistinctAttr.new(value))
        if distinct.value is not value:
            raise self.error(
                f"referenced attribute does not match previous definition: {distinct.value}"
            )
        return distinct

    def _dense_resource(self, type: Type | None) -> Attribute:
        self.expect("<")
        resource = self._resource(self.name())
        self.expect(">")
        return DenseResourceAttr(elements_type(self, type), resource)

    def _resource(self, name: str) -> Resource:
        return self._resources.setdefault(name, Resource(name))

    def _location_attribute(self, _: Type | None) -> Attribute:
        self.expect("(")
        location = self._location()
        self.expect(")")
        return LocationAttr(location)

    def location(self) -> Location:
        """What goes between the brackets of `loc(...)`."""
        return self.nested(self._location)

    def _location(self) -> Location:
        start = self.position
        if self.at("#"):
            attr = self.dialect_symbol()
            if not isinstance(attr, LocationAttr):
                raise self.error(f"expected location attribute, but got {attr}", start)
            return attr.value
        if self.at('"'):
            return self._named_location(self.string())
        if self.accept("unknown"):
            return UNKNOWN
        if self.accept("callsite"):
            self.expect("(")
            callee = self.location()
            self.expect("at")
            caller = self.location()
            self.expect(")")
            return CallSiteLocation(callee, caller)
        if not self.accept("fused"):
            raise self.expected("location instance")
        metadata = None
        if self.accept("<"):
            metadata = self.attribute()
            self.expect(">")
        return fuse(*self.delimited("[", self.location, "]"), metadata=metadata)

    def _named_location(self, name: str) -> Location:
        if self.accept("("):
            child = self.location()
            self.expect(")")
            return NameLocation(name, child)
        if not self.accept(":"):
            return NameLocation(name)
        line = self._coordinate()
        if not self.accept(":"):
            return FileLocation(name, line)
        column = self._coordinate()
        if not self.accept("to"):
            return FileLocation(name, line, column)
        end_line = line if self.at(":") else self._coordinate()
        self.expect(":")
        return FileLocation(name, line, column, end_line, self._coordinate())

    def _coordinate(self) -> int:
        value = self.optional_integer()
        if value is None or not 0 <= value < 1 << 32:
            raise self.expected("integer line or column number in FileLineColRange")
        return value

    def file_metadata(self) -> None:
        """`{-# dialect_resources: {builtin: {name: "0x..."}} #-}`. External ones are dropped."""

        def entries(value: Callable[[str], object]) -> None:
            def entry() -> None:
                key = self.name()
                self.expect(":")
                value(key)

            self.delimited("{", entry, "}")

        def section() -> None:
            kind = self.keyword("dialect_resources", "external_resources")
            self.expect(":")
            entries(dialect if kind == "dialect_resources" else lambda _: entries(skip))

        def dialect(name: str) -> None:
            if name != "builtin":
                raise self.error(f"unexpected resource section for dialect '{name}'")
            entries(self._blob)

        def skip(_: str) -> None:
            self.attribute()

        self.delimited("{-#", section, "#-}")

    def _blob(self, name: str) -> None:
        start = self.position
        data = hex_bytes(self, self.string(), start)
        alignment = int.from_bytes(data[:4], "little")
        if len(data) < 4 or alignment & alignment - 1:
            raise self.error(
                f"expected the blob for '{name}' to start with a 4-byte, power-of-2 alignment",
                start,
            )
        resource = self._resource(name)
        resource.data, resource.alignment = data[4:], alignment


_KEYWORD_ATTRIBUTES: dict[str, Callable[[AttributeParser, Type | None], Attribute]] = {
    "affine_map": lambda parser, _: AffineMapAttr(parser._affine(AffineMap)),
    "affine_set": lambda parser, _: IntegerSetAttr(parser._affine(IntegerSet)),
    "array": AttributeParser._dense_array,
    "dense": parse_dense,
    "dense_resource": AttributeParser._dense_resource,
    "distinct": AttributeParser._distinct_attribute,
    "loc": AttributeParser._location_attribute,
    "sparse": parse_sparse,
    "strided": AttributeParser._strided,
    "unit": lambda parser, _: UNIT,
}
