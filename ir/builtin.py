"""The ops of the builtin dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ir import kinds, traits
from ir.attributes import Attribute
from ir.core import Folded, Op, Region, Value, hooks
from ir.fields import operands, prop, region, result_types
from ir.interfaces import Inliner
from ir.types import Type


class Module(
    Op,
    name="builtin.module",
    traits=traits.ISOLATED
    | traits.SYMBOL
    | traits.SYMBOL_TABLE
    | traits.GRAPH_REGIONS
    | traits.SINGLE_BLOCK
    | traits.NO_TERMINATOR
    | traits.NO_REGION_ARGUMENTS
    | traits.AFFINE_SCOPE,
):
    """A container of functions and other symbols."""

    sym_name: str | None = prop(kinds.SYMBOL_NAME, default=None)
    sym_visibility: str | None = prop(kinds.STRING, default=None)
    body: Region = region(default=None)
    default_dialect = "builtin"
    format = "($sym_name^)? attr-dict-with-keyword $body"

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as text, since pickle itself would recurse along the list of ops."""
        root = self if self.parent is None else self.clone()
        text = hooks["text"](root, generic=True, locations=True)
        return hooks["parse"], (text, True)

    def __deepcopy__(self, memo: object) -> Module:
        return self.clone()

    def verify(self) -> None:
        if not self.body.blocks:
            raise self.error("must have one block")
        for key in self.attributes:
            if "." not in key:
                raise self.error(f"can only have attributes with a dialect prefix, not '{key}'")


class UnrealizedCast(Op, name="builtin.unrealized_conversion_cast", traits=traits.PURE):
    """Stands between the types before and after a conversion, until it cancels out."""

    inputs: Sequence[Value] = operands()
    outputs: Sequence[Type] = result_types()
    format = "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict"

    def verify(self) -> None:
        if not self.results:
            raise self.error("needs at least one result")

    def fold(self, constants: Sequence[Attribute | None]) -> Folded:
        if tuple(value.type for value in self.inputs) == self.outputs:
            return self.inputs
        source = self.inputs[0].owner if self.inputs else None
        if isinstance(source, UnrealizedCast) and source.results == self.operands:
            round_trip = tuple(value.type for value in source.inputs) == self.outputs
            return source.inputs if round_trip else None
        return None


Inliner.attach("builtin")(Inliner)
