"""Buffers that live as long as the module."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from dialects.memref.storage import ALIGNMENT
from ir import kinds, traits
from ir.attributes import UNIT, Attribute
from ir.constraints import RankedMemRef
from ir.core import Op
from ir.elements import ElementsAttr
from ir.fields import flag, prop, result_type
from ir.interfaces import SymbolUser
from ir.text.custom import register_directive
from ir.types import MemRefType, TensorType

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


class Global(Op, name="memref.global", traits=traits.SYMBOL):
    """A named buffer. Without an initial value it is external; with `unit`, uninitialized."""

    sym_name: str = prop(kinds.SYMBOL_NAME)
    type: MemRefType = prop(kinds.TYPE)
    initial_value: Attribute | None = prop(default=None)
    constant: bool = flag(default=False)
    sym_visibility: str | None = prop(kinds.STRING, default=None)
    alignment: int | None = prop(ALIGNMENT, default=None)
    format = (
        "($sym_visibility^)? (`constant` $constant^)? $sym_name `:` "
        "custom<GlobalContents>($type, $initial_value) attr-dict"
    )

    def verify(self) -> None:
        if not isinstance(self.type, MemRefType) or not self.type.is_static:
            raise self.error(f"type should be a memref of static shape, but got {self.type}")
        value = self.initial_value
        if value is None or value is UNIT:
            return
        if not isinstance(value, ElementsAttr):
            raise self.error(f"initial value should be a unit or elements attribute, not {value}")
        if (value.type.shape, value.type.element) != (self.type.shape, self.type.element):
            raise self.error(f"initial value of type {value.type} does not suit {self.type}")


def _parse_contents(parser: Parser) -> tuple[MemRefType, Attribute | None]:
    type = parser.type()
    if not isinstance(type, MemRefType) or not type.is_static:
        raise parser.error(f"type should be a memref of static shape, but got {type}")
    if not parser.accept("="):
        return type, None
    contents = TensorType(type.shape, type.element)
    return type, UNIT if parser.accept("uninitialized") else parser.attribute(contents)


def _print_contents(printer: Printer, op: Op, type: MemRefType, value: Attribute | None) -> None:
    printer.write(type)
    if value is not None:
        printer.write(" = ", "uninitialized" if value is UNIT else printer.untyped(value))


register_directive("GlobalContents", _parse_contents, _print_contents)


class GetGlobal(Op, SymbolUser, name="memref.get_global", traits=traits.PURE):
    """The buffer of a `memref.global`."""

    symbol: str = prop(kinds.SYMBOL_REF, name="name")
    type: MemRefType = result_type(RankedMemRef)
    format = "$symbol `:` type($type) attr-dict"

    def verify(self) -> None:
        if not self.type.is_static:
            raise self.error("result must have a static shape")

    def verify_symbols(self, lookup: Callable[[Attribute | str], Op | None]) -> None:
        target = lookup(self.symbol)
        if not isinstance(target, Global):
            raise self.error(f"'{self.symbol}' does not reference a valid global memref")
        if target.type is not self.type:
            raise self.error(f"result type {self.type} does not match the global's, {target.type}")
