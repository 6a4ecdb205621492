"""The text of LLVM IR for names, strings, types and constants."""

from __future__ import annotations

import functools
import re
import struct
from collections.abc import Sequence

from dialects.llvm.types import ArrayType, FunctionType, PointerType, StructType, VoidType
from ir.attributes import ArrayAttr, Attribute, FloatAttr, IntegerAttr, StringAttr
from ir.elements import DenseElementsAttr
from ir.errors import IRError
from ir.types import FloatType, IntegerType, Type, VectorType

_FLOAT_NAMES = {
    "f16": "half",
    "bf16": "bfloat",
    "f32": "float",
    "f64": "double",
    "f80": "x86_fp80",
    "f128": "fp128",
}
_ESCAPED = [chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in range(256)]

is_bare_name = re.compile(r"[a-zA-Z$._][\w$.]*", re.ASCII).fullmatch


def quoted(text: str) -> str:
    return '"' + "".join([_ESCAPED[b] for b in text.encode("utf-8", "surrogateescape")]) + '"'


def global_name(name: str) -> str:
    if not name or "\0" in name:
        raise IRError(f"LLVM cannot have a symbol named {name!r}")
    return "@" + (name if is_bare_name(name) else quoted(name))


@functools.cache
def type_text(type: Type) -> str:
    match type:
        case IntegerType() if type.width:
            return f"i{type.width}"
        case FloatType() if type.name in _FLOAT_NAMES:
            return _FLOAT_NAMES[type.name]
        case PointerType(space):
            return f"ptr addrspace({space})" if space else "ptr"
        case VectorType(shape=[count]):
            return f"<{'vscale x ' * type.scalable[0]}{count} x {type_text(type.element)}>"
        case ArrayType(count, element):
            return f"[{count} x {type_text(element)}]"
        case StructType(members=[*members]):
            return _braced(type, [type_text(member) for member in members])
        case FunctionType(result, inputs, variadic):
            listed = ", ".join([*map(type_text, inputs), *["..."] * variadic])
            return f"{type_text(result)} ({listed})"
        case VoidType():
            return "void"
    raise IRError(f"LLVM IR has no type for '{type}'")


def _braced(type: StructType, items: Sequence[str]) -> str:
    text = "{" + ", ".join(items) + "}"
    return f"<{text}>" if type.packed else text


def members_of(type: Type) -> Sequence[Type]:
    match type:
        case StructType(members=[*members]):
            return members
        case ArrayType(count, element) | VectorType([count], element):
            return [element] * count
    raise IRError(f"expected a struct, an array or a vector, not '{type}'")


def aggregate_text(type: Type, members: Sequence[str]) -> str:
    """A constant struct, array or vector, from the text of its members."""
    items = [f"{type_text(t)} {text}" for t, text in zip(members_of(type), members, strict=True)]
    if isinstance(type, StructType):
        return _braced(type, items)
    return ("<{}>" if isinstance(type, VectorType) else "[{}]").format(", ".join(items))


def constant_text(value: Attribute, type: Type) -> str:
    match value:
        case IntegerAttr():
            return _number_text(value.value, type)
        case FloatAttr():
            return _number_text(value.bits if value.type is type else _bits_as(value, type), type)
        case StringAttr():
            return "c" + quoted(value.value)
        case DenseElementsAttr():
            return _elements_text(value, type)
        case ArrayAttr(items) if len(items) == len(members_of(type)):
            return aggregate_text(type, list(map(constant_text, items, members_of(type))))
    raise IRError(f"LLVM IR has no constant of type '{type}' for {value}")


def _bits_as(value: FloatAttr, type: Type) -> int:
    return type.format.encode(value.value) if isinstance(type, FloatType) else value.bits


def _elements_text(value: DenseElementsAttr, type: Type) -> str:
    if value.data.count(0) == len(value.data):
        return "zeroinitializer"
    bits = value.bits
    if isinstance(type, VectorType) and len(bits) == 1:
        return f"splat ({type_text(type.element)} {_number_text(bits[0], type.element)})"
    numbers = iter(bits * (value.type.size or 0) if value.is_splat else bits)

    def text(part: Type) -> str:
        if not isinstance(part, IntegerType | FloatType):
            return aggregate_text(part, [text(member) for member in members_of(part)])
        number = next(numbers, None)
        if number is None:
            raise IRError(f"the elements of '{value.type}' do not fill '{type}'")
        return _number_text(number, part)

    return text(type)


def _number_text(bits: int, type: Type) -> str:
    if isinstance(type, IntegerType):
        if type.width == 1:
            return "true" if bits else "false"
        return str(IntegerAttr(bits, type).signed)
    match type_text(type):
        case "half":
            return f"0xH{bits:04X}"
        case "bfloat":
            return f"0xR{bits:04X}"
        case "float":
            return f"0x{_widened(bits):016X}"
        case "double":
            return f"0x{bits:016X}"
        case "x86_fp80":
            return f"0xK{bits:020X}"
        case "fp128":
            return f"0xL{bits & (1 << 64) - 1:016X}{bits >> 64:016X}"
    raise IRError(f"a number cannot have type '{type}'")


def _widened(single: int) -> int:
    """LLVM writes a float as the double of the same value, and a NaN with the same payload."""
    if single >> 23 & 0xFF == 0xFF:
        return (single >> 31) << 63 | 0x7FF << 52 | (single & 0x7FFFFF) << 29
    (value,) = struct.unpack("<f", single.to_bytes(4, "little"))
    return int.from_bytes(struct.pack("<d", value), "little")
