"""Reading numbers, and the `dense<...>` and `sparse<...>` literals made of them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ir.elements import (
    DenseElementsAttr,
    DenseStringsAttr,
    SparseElementsAttr,
    byte_width,
    number_type,
)
from ir.text.parse_types import TypeParser
from ir.text.scanner import Scanner, token
from ir.types import (
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    ShapedType,
    TensorType,
    Type,
    i1,
    i64,
)

#: The groups are the sign, then a float, an integer or a truth value.
scan_number = token(
    r"(?:(-?)\s*+(?:([0-9]++\.[0-9]*+(?:[eE][-+]?[0-9]++)?)|(0x[0-9a-fA-F]++|[0-9]++))"
    r"|(true|false)(?![\w$.]))"
)
_hex_string = re.compile(r"0x((?:[0-9a-fA-F]{2})*+)").fullmatch
Number = re.Match[str]


def number_bits(scanner: Scanner, number: Number, type: Type) -> int:
    """The integer, or the bits of the float, that a literal means as a `type`."""
    sign, real, whole, truth = number.groups()
    start = number.start()
    if truth:
        if not isinstance(type, IntegerType) or type.width != 1:
            raise scanner.error("expected i1 type for 'true' or 'false' values", start)
        return int(truth == "true")
    if isinstance(type, FloatType):
        if real:
            return type.format.encode(float(sign + real))
        if not whole.startswith("0x"):
            raise scanner.error(
                "unexpected decimal integer literal for a floating point value; "
                "add a trailing dot to make the literal a float",
                start,
            )
        if sign:
            raise scanner.error("hexadecimal float literal should not have a leading minus", start)
        bits = scanner.digits(whole, start)
        if bits >> type.width:
            raise scanner.error("hexadecimal float constant out of range for type", start)
        return bits
    if real:
        raise scanner.error("floating point value not valid for specified type", start)
    if not isinstance(type, (IntegerType, IndexType)):
        raise scanner.error("integer literal not valid for specified type", start)
    if sign and type.signedness == "unsigned":
        raise scanner.error("negative integer literal not valid for unsigned integer type", start)
    magnitude = scanner.digits(whole, start)
    needs_sign_bit = bool(sign) or type.signedness == "signed" or isinstance(type, IndexType)
    if magnitude and (magnitude - len(sign)).bit_length() + needs_sign_bit > type.width:
        raise scanner.error("integer constant out of range for attribute", start)
    return -magnitude if sign else magnitude


def hex_bytes(scanner: Scanner, text: str, position: int) -> bytes:
    """The bytes of a string such as `0x01FF`."""
    found = _hex_string(text)
    if found is None:
        raise scanner.error("expected string containing hex digits starting with `0x`", position)
    return bytes.fromhex(found[1])


@dataclass
class _Elements:
    """The elements as read, before their type is known. A splat has no `shape`."""

    parser: TypeParser
    start: int
    shape: tuple[int, ...] | None = None
    numbers: list[Number] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)
    pairs: int = 0

    @staticmethod
    def read(parser: TypeParser) -> _Elements:
        literal = _Elements(parser, parser.position)
        literal.shape = literal._item() or None
        return literal

    def _item(self) -> tuple[int, ...]:
        """Read an element or a list, and give its shape."""
        parser = self.parser
        if number := parser.scan(scan_number):
            self.numbers.append(number)
        elif parser.at("["):
            shapes = parser.nested(parser.delimited, "[", self._item, "]")
            if len(set(shapes)) > 1:
                raise parser.error(
                    "tensor literal is invalid; ranks are not consistent between elements"
                )
            return (len(shapes), *(shapes[0] if shapes else ()))
        elif parser.at('"'):
            self.strings.append(parser.string())
        elif parser.accept("("):
            self.pairs += 1
            for closer in ",)":
                self.numbers.append(self._number())
                parser.expect(closer)
        else:
            self._number()
        return ()

    def _number(self) -> Number:
        number = self.parser.scan(scan_number)
        if number is None:
            raise self.parser.error("expected element literal of primitive type")
        return number

    def build(self, type: ShapedType) -> DenseElementsAttr | DenseStringsAttr:
        parser, element = self.parser, type.element
        if self.shape is not None and self.shape != type.shape:
            raise parser.error(
                f"inferred shape of elements literal ({list(self.shape)}) does not match type "
                f"({list(type.shape)})",
                self.start,
            )
        if not (self.numbers or self.strings) and type.size:
            raise parser.error(f"parsed zero elements, but type ({type}) expected at least 1")
        if not isinstance(element, (IntegerType, IndexType, FloatType, ComplexType)):
            if self.numbers:
                raise parser.error(f"expected strings as elements of '{type}'", self.start)
            return DenseStringsAttr(type, self.strings)
        if self.strings:
            if self.shape is not None:
                raise parser.error(f"expected numbers as elements of '{type}'", self.start)
            return self._from_hex(type)
        if 2 * self.pairs != (len(self.numbers) if isinstance(element, ComplexType) else 0):
            raise parser.error("complex elements, and only they, are written as pairs", self.start)
        number = number_type(element)
        parser.spare_bytes -= len(self.numbers) * byte_width(number)
        if parser.spare_bytes < 0:
            raise parser.error("elements literal is too large for so wide a type", self.start)
        bits = [number_bits(parser, literal, number) for literal in self.numbers]
        return DenseElementsAttr.from_bits(type, bits)

    def _from_hex(self, type: ShapedType) -> DenseElementsAttr:
        data = hex_bytes(self.parser, self.strings[0], self.start)
        count = type.size or 0
        if type.element is i1:  # packed eight to a byte
            if data in (b"\x00", b"\xff"):
                return DenseElementsAttr.splat(type, data[0] & 1)
            if len(data) == (count + 7) // 8:
                return DenseElementsAttr.of(type, [data[i // 8] >> i % 8 & 1 for i in range(count)])
        elif len(data) in (byte_width(type.element), byte_width(type.element) * count):
            return DenseElementsAttr(type, data)
        raise self.parser.error(f"elements hex data size is invalid for provided type: {type}")


def elements_type(parser: TypeParser, type: Type | None) -> ShapedType:
    """The type that follows an elements literal, unless it is already known."""
    type = type or parser.colon_type()
    if not isinstance(type, ShapedType):
        raise parser.error("elements literal must be a shaped type with a static shape")
    if not type.is_static:
        raise parser.error("elements literal type must have static shape")
    return type


def parse_dense(parser: TypeParser, type: Type | None) -> DenseElementsAttr | DenseStringsAttr:
    parser.expect("<")
    literal = _Elements(parser, parser.position) if parser.at(">") else _Elements.read(parser)
    parser.expect(">")
    return literal.build(elements_type(parser, type))


def parse_sparse(parser: TypeParser, type: Type | None) -> SparseElementsAttr:
    parser.expect("<")
    indices = values = _Elements(parser, parser.position)
    if not parser.at(">"):
        indices = _Elements.read(parser)
        parser.expect(",")
        values = _Elements.read(parser)
    parser.expect(">")
    shaped = elements_type(parser, type)
    index_shape = indices.shape or (0 if indices is values else 1, shaped.rank)
    coordinates = indices.build(TensorType(index_shape, i64))
    assert isinstance(coordinates, DenseElementsAttr)
    contents = values.build(TensorType(values.shape or index_shape[:1], shaped.element))
    return SparseElementsAttr(shaped, coordinates, contents)
