"""Buffers that live as long as the module."""

from __future__ import annotations

from collections.abc import Callable

from dialects.memref.storage import ALIGNMENT
from ir import kinds, traits
from ir.attributes import UNIT, Attribute
from ir.constraints import RankedMemRef
from ir.core import Op
from ir.elements import ElementsAttr
from ir.fields import flag, prop, result_type
from ir.interfaces import SymbolUser
from ir.types import MemRefType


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
