"""Ops that run one of their regions, once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from dialects.checks import require_types
from dialects.scf.common import STRUCTURED, Yield, require_block, require_yield
from ir import fields, kinds, traits
from ir.attributes import Attribute, IntegerAttr
from ir.core import Block, Op, Region, Value
from ir.fields import flag, operand, prop, region
from ir.interfaces import Flow, RegionBranch
from ir.types import Type, i1, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


class Choice(Op, RegionBranch):
    """An op whose results are what one of its regions yields."""

    def yields(self) -> list[Yield]:
        blocks = (block for each in self.regions for block in each.blocks)
        return [block.last for block in blocks if isinstance(block.last, Yield)]

    def flows(self) -> Iterable[Flow]:
        for each in self.regions:
            yield Flow(None, each if each.blocks else None, (), ())
            for block in each.blocks:
                if isinstance(block.last, Yield):
                    yield Flow(each, None, block.last.values, self.results)


class If(Choice, name="scf.if", traits=STRUCTURED | traits.SPECULATABLE):
    """Run one of two regions. Without results, the second may have no block."""

    condition: Value = operand(i1)
    result_types: Sequence[Type] = fields.result_types(default=())
    then_region: Region = region(default=None)
    else_region: Region = region(default=None)

    def populate(self) -> None:
        if not self.then_region.blocks:
            self.then_region.add_block()
            self.else_region.add_block()

    def entered_regions(self, constants: Sequence[Attribute | None]) -> Sequence[Region] | None:
        known = constants[0]
        return [self.regions[1 - known.value]] if isinstance(known, IntegerAttr) else None

    def verify(self) -> None:
        if self.results and not self.else_region.blocks:
            raise self.error("must have an else block if it has results")
        for name, each in (("then region", self.then_region), ("else region", self.else_region)):
            if each.blocks or each is self.then_region:
                require_yield(self, name, require_block(self, name, each, ()), self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        condition = parser.resolve(parser.operand(), i1)
        types = parser.arrow_types()
        then = parser.region(terminator=Yield)
        otherwise = parser.region(terminator=Yield) if parser.accept("else") else Region()
        return parser.create(cls, [condition], types, parser.attr_dict(), [then, otherwise])

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.condition)
        if self.results:
            printer.write(" -> (", self.result_types, ")")
        for keyword, each in ((" ", self.then_region), (" else ", self.else_region)):
            if each.blocks:
                printer.write(keyword)
                printer.region(each, terminator=bool(self.results))
        printer.attr_dict(self)


class IndexSwitch(Choice, name="scf.index_switch", traits=STRUCTURED):
    """Run the region for an index's value, or else the default one."""

    flag: Value = operand(index)
    cases: Sequence[int] = prop(kinds.I64_ARRAY)
    result_types: Sequence[Type] = fields.result_types(default=())
    default_region: Region = region(default=None)
    case_regions: Sequence[Region] = fields.regions(default=())

    def populate(self) -> None:
        if not self.default_region.blocks:
            self.regions = tuple(Region([Block()]) for _ in range(1 + len(self.cases)))
            for each in self.regions:
                each.parent = self

    def entered_regions(self, constants: Sequence[Attribute | None]) -> Sequence[Region] | None:
        if not isinstance(known := constants[0], IntegerAttr):
            return None
        by_case = dict(zip(self.cases, self.case_regions, strict=True))
        return [by_case.get(known.value, self.default_region)]

    def verify(self) -> None:
        cases = self.cases
        if len(cases) != len(self.case_regions):
            raise self.error(f"has {len(self.case_regions)} case regions but {len(cases)} values")
        if len(set(cases)) != len(cases):
            raise self.error(f"has a duplicate case value: {max(cases, key=cases.count)}")
        for each in self.regions:
            require_yield(self, "region", require_block(self, "region", each, ()), self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        flag = parser.resolve(parser.operand(), index)
        attributes = parser.attr_dict()
        types = parser.types() if parser.accept("->") else []
        cases, regions = [], []
        while parser.accept("case"):
            cases.append(parser.integer())
            regions.append(parser.region())
        parser.expect("default")
        regions.insert(0, parser.region(terminator=Yield))
        attributes["cases"] = kinds.I64_ARRAY.wrap(cases)
        return parser.create(cls, [flag], types, attributes, regions)

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.flag)
        printer.attr_dict(self, ["cases"])
        if self.results:
            printer.write(" -> ", self.result_types)
        printer.write(" ")
        for case, each in zip(self.cases, self.case_regions, strict=True):
            printer.newline()
            printer.write(f"case {case} ")
            printer.region(each)
        printer.newline()
        printer.write("default ")
        printer.region(self.default_region, terminator=bool(self.results))


class ExecuteRegion(Choice, name="scf.execute_region", traits=traits.RECURSIVE_EFFECTS):
    """Run a region, which may have several blocks."""

    result_types: Sequence[Type] = fields.result_types(default=())
    no_inline: bool = flag(default=False)
    body: Region = region(default=None)

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block()

    def entered_regions(self, constants: Sequence[Attribute | None]) -> Sequence[Region]:
        return self.regions

    def verify(self) -> None:
        require_block(self, "body", self.body, ())
        for each in self.yields():
            require_types(self, "a body that yields values", each.values, self.results, "it")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        types, no_inline, body = parser.arrow_types(), parser.accept("no_inline"), parser.region()
        attributes = parser.attr_dict()
        return parser.build(cls, attributes, result_types=types, no_inline=no_inline, body=body)

    def print(self, printer: Printer) -> None:
        printer.arrow_types(self.results)
        printer.write(" no_inline " if self.no_inline else " ")
        printer.region(self.body)
        printer.attr_dict(self, ["no_inline"])
