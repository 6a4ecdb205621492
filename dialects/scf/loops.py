"""Sequential loops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from dialects import arith
from dialects.checks import require_types, types_of
from dialects.scf.common import (
    ENDING,
    STRUCTURED,
    Yield,
    ending,
    require_block,
    require_ending,
    require_yield,
)
from ir import fields, traits
from ir.attributes import IntegerAttr
from ir.constraints import AnyIndex, AnyInt, Same
from ir.core import Op, Region, Value
from ir.fields import flag, operand, operands, region, results
from ir.interfaces import Flow, Induction, LoopLike, RegionBranch, Speculatable
from ir.types import Type, i1, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

Counter = Same(AnyInt | AnyIndex)


class For(
    Op,
    LoopLike,
    RegionBranch,
    Speculatable,
    name="scf.for",
    traits=STRUCTURED | traits.ALLOCATION_SCOPE,
):
    """Count from `lower` up to before `upper` by a positive `step`, carrying values along."""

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

    @property
    def yielded(self) -> Sequence[Value]:
        return ending(self.body).operands

    @property
    def trip_count(self) -> int | None:
        """How many times the body runs, if that is known."""
        if self.lower is self.upper:
            return 0
        lower, upper, step = (self._number(value) for value in self.operands[:3])
        if lower is None or upper is None:
            return None
        if upper <= lower:
            return 0
        return None if step is None or step <= 0 else -((lower - upper) // step)

    def _number(self, value: Value) -> int | None:
        if not isinstance(known := value.constant, IntegerAttr):
            return None
        return known.unsigned if self.unsigned else known.signed

    def infer_types(self) -> Sequence[Type]:
        return types_of(self.inits)

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block([self.lower.type, *self.infer_types()])

    def inductions(self) -> Sequence[Induction]:
        return [Induction(self.variable, self.lower, self.upper, self.step)]

    def flows(self) -> Iterable[Flow]:
        for source, values in ((None, self.inits), (self.body, self.yielded)):
            yield Flow(source, self.body, values, self.carried)
            yield Flow(source, None, values, self.results)

    def is_speculatable(self) -> bool:
        return arith.constant_int(self.step) == 1

    def verify(self) -> None:
        require_types(self, "results", self.results, self.inits, "what it carries")
        block = require_block(self, "body", self.body, [self.lower, *self.inits])
        require_yield(self, "body", block, self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        unsigned, variable = parser.accept("unsigned"), parser.operand()
        bounds = []
        for keyword in ("=", "to", "step"):
            parser.expect(keyword)
            bounds.append(parser.operand())
        carries = parser.accept("iter_args")
        names, inits = parser.assignments() if carries else ([], [])
        types = parser.arrow_types() if carries else []
        if len(names) != len(types):
            raise parser.error("mismatch in number of loop-carried values and defined values")
        counter = parser.type() if parser.accept(":") else index
        lower, upper, step = parser.resolve_all(bounds, counter)
        values = parser.resolve_all(inits, types)
        body = parser.region(zip([variable, *names], [counter, *types], strict=True), Yield)
        return parser.build(
            cls,
            parser.attr_dict(),
            lower=lower,
            upper=upper,
            step=step,
            inits=values,
            unsigned=unsigned,
            body=body,
            outs=types,
        )

    def print(self, printer: Printer) -> None:
        printer.write(" unsigned " if self.unsigned else " ", self.variable)
        printer.write(" = ", self.lower, " to ", self.upper, " step ", self.step)
        if self.results:
            printer.write(" iter_args")
            printer.assignments(self.carried, self.inits)
            printer.write(" -> (", types_of(self.results), ")")
        if self.lower.type is not index:
            printer.write("  : ", self.lower.type)
        printer.write(" ")
        printer.region(self.body, arguments=False, terminator=bool(self.results))
        printer.attr_dict(self, ["unsignedCmp"])


class Condition(Op, name="scf.condition", traits=ENDING):
    """End a while loop's first region: pass values to its second, or else out as its results."""

    condition: Value = operand(i1)
    values: Sequence[Value] = operands(default=())
    parents = ("scf.while",)
    format = "`(` $condition `)` attr-dict ($values^ `:` type($values))?"


class While(Op, LoopLike, RegionBranch, name="scf.while", traits=STRUCTURED | traits.MAY_NOT_END):
    """Run `before`; while its condition holds, run `after` and then `before` again."""

    inits: Sequence[Value] = operands()
    result_types: Sequence[Type] = fields.result_types()
    before: Region = region(default=None)
    after: Region = region(default=None)

    @property
    def test(self) -> Condition:
        return require_ending(self, "before region", self.before.entry, Condition)

    @property
    def yielded(self) -> Sequence[Value]:
        return ending(self.after).operands

    def populate(self) -> None:
        if not self.before.blocks:
            self.before.add_block(types_of(self.inits))
            self.after.add_block(self.result_types)

    def flows(self) -> Iterable[Flow]:
        before, after, passed = self.before, self.after, self.test.operands[1:]
        yield Flow(None, before, self.inits, before.entry.arguments)
        yield Flow(before, after, passed, after.entry.arguments)
        yield Flow(before, None, passed, self.results)
        yield Flow(after, before, self.yielded, before.entry.arguments)

    def verify(self) -> None:
        require_block(self, "before region", self.before, self.inits)
        after = require_block(self, "after region", self.after, self.results)
        passed = self.test.operands[1:]
        require_types(self, "a condition that passes values", passed, self.results, "it")
        require_yield(self, "after region", after, self.inits)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        names, uses = parser.assignments() if parser.at("(") else ([], [])
        parser.expect(":")
        start, type = parser.position, parser.function_type()
        if len(type.inputs) != len(uses):
            raise parser.error(f"expected as many input types as operands ({len(uses)})", start)
        inits = parser.resolve_all(uses, type.inputs)
        before = parser.region(zip(names, type.inputs, strict=True))
        parser.expect("do")
        regions = [before, parser.region()]
        return parser.create(cls, inits, type.results, parser.attr_dict(keyword=True), regions)

    def print(self, printer: Printer) -> None:
        if self.inits:
            printer.write(" ")
            printer.assignments(self.before.entry.arguments, self.inits)
        printer.write(" : ")
        printer.function_type(self.inits, self.results)
        printer.write(" ")
        printer.region(self.before, arguments=False)
        printer.write(" do ")
        printer.region(self.after)
        printer.attr_dict(self, keyword=True)
