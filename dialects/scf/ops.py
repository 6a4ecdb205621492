"""Sequential structured control flow."""

from __future__ import annotations

from collections.abc import Sequence

from ir import fields, traits
from ir.constraints import AnyIndex, AnyInt, Same
from ir.core import Block, Op, Region, Value
from ir.fields import flag, operand, operands, region, results
from ir.types import Type, i1, index

Counter = Same(AnyInt | AnyIndex)
STRUCTURED = traits.RECURSIVE_EFFECTS | traits.SINGLE_BLOCK


class Yield(Op, name="scf.yield", traits=traits.PURE | traits.TERMINATOR | traits.RETURN_LIKE):
    values: Sequence[Value] = operands(default=())
    format = "attr-dict ($values^ `:` type($values))?"


class Condition(Op, name="scf.condition", traits=traits.PURE | traits.TERMINATOR):
    condition: Value = operand(i1)
    values: Sequence[Value] = operands(default=())
    format = "`(` $condition `)` attr-dict ($values^ `:` type($values))?"


class For(Op, name="scf.for", traits=STRUCTURED):
    lower: Value = operand(Counter)
    upper: Value = operand(Counter)
    step: Value = operand(Counter)
    inits: Sequence[Value] = operands(default=())
    unsigned: bool = flag(default=False, name="unsignedCmp")
    body: Region = region(default=None)
    outs: Sequence[Value] = results()

    @property
    def variable(self) -> Value:
        return self.body.entry.arguments[0]

    @property
    def carried(self) -> Sequence[Value]:
        return self.body.entry.arguments[1:]

    def infer_types(self) -> Sequence[Type]:
        return [value.type for value in self.inits]

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block([self.lower.type, *self.infer_types()])


class If(Op, name="scf.if", traits=STRUCTURED):
    condition: Value = operand(i1)
    result_types: Sequence[Type] = fields.result_types(default=())
    then_region: Region = region(default=None)
    else_region: Region = region(default=None)

    def populate(self) -> None:
        if not self.then_region.blocks:
            self.then_region.add_block()
            self.else_region.add_block()


class While(Op, name="scf.while", traits=STRUCTURED | traits.MAY_NOT_END):
    inits: Sequence[Value] = operands()
    result_types: Sequence[Type] = fields.result_types()
    before: Region = region(default=None)
    after: Region = region(default=None)

    def populate(self) -> None:
        if not self.before.blocks:
            self.before.add_block(value.type for value in self.inits)
            self.after.add_block(self.result_types)


class Parallel(Op, name="scf.parallel", traits=STRUCTURED):
    lowers: Sequence[Value] = operands(index)
    uppers: Sequence[Value] = operands(index)
    steps: Sequence[Value] = operands(index)
    inits: Sequence[Value] = operands(default=())
    body: Region = region(default=None)
    outs: Sequence[Value] = results()

    @property
    def variables(self) -> Sequence[Value]:
        return self.body.entry.arguments

    def infer_types(self) -> Sequence[Type]:
        return [value.type for value in self.inits]

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block([index] * len(self.steps))


class Reduce(Op, name="scf.reduce", traits=STRUCTURED | traits.TERMINATOR):
    values: Sequence[Value] = operands()
    reductions: Sequence[Region] = fields.regions()

    def __init__(self, values: Sequence[Value] = ()) -> None:
        regions = tuple(Region([Block([value.type] * 2)]) for value in values)
        self._construct(tuple(values), (), {}, regions, ())


class ReduceReturn(Op, name="scf.reduce.return", traits=traits.PURE | traits.TERMINATOR):
    value: Value = operand()
    format = "$value attr-dict `:` type($value)"
