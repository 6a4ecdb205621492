"""Buffers that live as long as the module."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from dialects.memref.storage import ALIGNMENT
from ir import kinds, traits
from ir.attributes import UNIT, Attribute, SymbolRefAttr
from ir.constraints import RankedMemRef
from ir.core import Op
from ir.elements import ElementsAttr
from ir.fields import flag, prop, result_type
from ir.interfaces import SymbolUser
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

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        visibility = parser.string() if parser.at('"') else None
        constant = parser.accept("constant")
        name, type = parser.symbol(), parser.colon_type()
        if not isinstance(type, MemRefType) or not type.is_static:
            raise parser.error(f"type should be a memref of static shape, but got {type}")
        value: Attribute | None = None
        if parser.accept("="):
            contents = TensorType(type.shape, type.element)
            value = UNIT if parser.accept("uninitialized") else parser.attribute(contents)
        return parser.build(
            cls,
            parser.attr_dict(),
            sym_name=name,
            type=type,
            initial_value=value,
            constant=constant,
            sym_visibility=visibility,
        )

    def print(self, printer: Printer) -> None:
        if self.sym_visibility is not None:
            printer.write(" ", self.properties["sym_visibility"])
        printer.write(" constant " if self.constant else " ", SymbolRefAttr(self.sym_name))
        printer.write(" : ", self.type)
        if (value := self.initial_value) is not None:
            printer.write(" = ", "uninitialized" if value is UNIT else printer.untyped(value))
        printer.attr_dict(self, self.definition.props.keys() - {"alignment"})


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
