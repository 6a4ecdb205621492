"""The func dialect: functions, calls and returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Self

from ir import fields, interfaces, kinds, traits
from ir.attributes import Attribute
from ir.core import Op, Region, Value
from ir.fields import flag, operands, prop, region
from ir.types import FunctionType, Type

Lookup = Callable[[Attribute | str], Op | None]
AttributeLists = Sequence[dict[str, Attribute]] | None
DICTIONARIES = kinds.array_of(kinds.DICTIONARY)


class Func(
    Op,
    interfaces.CallableOp,
    name="func.func",
    traits=traits.SYMBOL | traits.ISOLATED | traits.AFFINE_SCOPE | traits.ALLOCATION_SCOPE,
):
    """A named function. One without a body is a declaration."""

    sym_name: str = prop(kinds.SYMBOL_NAME)
    function_type: FunctionType = prop(kinds.FUNCTION_TYPE)
    sym_visibility: str | None = prop(kinds.STRING, default=None)
    arg_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    res_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    no_inline: bool = flag(default=False)
    body: Region = region(default=None)

    @classmethod
    def declare(cls, name: str, type: FunctionType) -> Self:
        """Build a private function without a body."""
        function = cls(name, type, "private")
        function.body.set_blocks([])
        return function

    @property
    def arguments(self) -> Sequence[Value]:
        return self.body.entry.arguments

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block(self.function_type.inputs)

    def callable_region(self) -> Region | None:
        return self.body if self.body.blocks else None

    def callable_result_types(self) -> Sequence[Type]:
        return self.function_type.results


class Return(Op, name="func.return", traits=traits.PURE | traits.TERMINATOR | traits.RETURN_LIKE):
    """Leave the function, with its results."""

    values: Sequence[Value] = operands(default=())
    parents = ("func.func",)
    format = "attr-dict ($values^ `:` type($values))?"


class Call(Op, interfaces.Call, name="func.call"):
    """Call a function by its name."""

    callee: str = prop(kinds.SYMBOL_REF)
    arguments: Sequence[Value] = operands(default=())
    result_types: Sequence[Type] = fields.result_types(default=())
    arg_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    res_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    no_inline: bool = flag(default=False)
    format = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $result_types)"

    def call_target(self) -> Attribute:
        return self.properties["callee"]

    def call_arguments(self) -> Sequence[Value]:
        return self.operands
