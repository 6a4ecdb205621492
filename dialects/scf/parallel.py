"""Loops whose iterations may run in any order, or at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dialects import arith
from dialects.checks import require_types, types_of
from dialects.scf.common import ENDING, STRUCTURED, require_block, require_ending
from dialects.shaped import mixed
from ir import fields, kinds, traits
from ir.attributes import OpaqueAttr
from ir.constraints import RankedTensor
from ir.core import Block, Op, Region, Value
from ir.fields import operand, operands, prop, region, results
from ir.interfaces import Induction, LoopLike
from ir.text.directives import DYNAMIC, parse_index_list
from ir.types import Type, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

# Devices are named by the attributes of dialects, such as gpu, that pass through as text.
_DEVICE_MAPPING = kinds.Kind("device mapping attribute", OpaqueAttr)
_RANGE_KEYWORDS = ("=", "to", "step")


class Parallel(Op, LoopLike, name="scf.parallel", traits=STRUCTURED | traits.ALLOCATION_SCOPE):
    """A nest of counted loops. Each result combines its initial value with one per iteration."""

    lowers: Sequence[Value] = operands(index)
    uppers: Sequence[Value] = operands(index)
    steps: Sequence[Value] = operands(index)
    inits: Sequence[Value] = operands(default=())
    body: Region = region(default=None)
    outs: Sequence[Value] = results()

    @property
    def variables(self) -> Sequence[Value]:
        return self.body.entry.arguments

    @property
    def reduce(self) -> Reduce:
        return require_ending(self, "body", self.body.entry, Reduce)

    def infer_types(self) -> Sequence[Type]:
        return types_of(self.inits)

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block([index] * len(self.steps))

    def inductions(self) -> Sequence[Induction]:
        return list(map(Induction, self.variables, self.lowers, self.uppers, self.steps))

    def verify(self) -> None:
        if not 0 < len(self.lowers) == len(self.uppers) == len(self.steps):
            raise self.error(
                "needs equally many lower bounds, upper bounds and steps, at least one"
            )
        if any(step is not None and step <= 0 for step in map(arith.constant_int, self.steps)):
            raise self.error("constant step operand must be positive")
        require_block(self, "body", self.body, self.steps)
        require_types(self, "results", self.results, self.inits, "what it starts from")
        require_types(self.reduce, "operands", self.reduce.values, self.results, "its loop")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        names = parser.delimited("(", parser.binding, ")")
        given: dict[str, Any] = {}
        for keyword, field in zip(_RANGE_KEYWORDS, ("lowers", "uppers", "steps"), strict=True):
            parser.expect(keyword)
            given[field] = parser.resolve_all(parser.operands("()"), [index] * len(names))
        uses = parser.operands("()") if parser.accept("init") else []
        types = parser.arrow_types()
        inits = parser.resolve_all(uses, types)
        body = parser.region([(name, index) for name in names], Reduce)
        return parser.build(cls, parser.attr_dict(), inits=inits, body=body, outs=types, **given)

    def print(self, printer: Printer) -> None:
        printer.write(" (", self.variables, ") = (", self.lowers, ") to (", self.uppers, ")")
        printer.write(" step (", self.steps, ")")
        if self.inits:
            printer.write(" init (", self.inits, ")")
        printer.arrow_types(self.results)
        printer.write(" ")
        printer.region(self.body, arguments=False)
        printer.attr_dict(self)


class Reduce(Op, name="scf.reduce", traits=STRUCTURED | traits.TERMINATOR):
    """End a parallel loop's body. Each value has a region that says how to combine two."""

    values: Sequence[Value] = operands()
    reductions: Sequence[Region] = fields.regions()
    parents = ("scf.parallel",)
    format = "(`(` $values^ `:` type($values) `)`)? $reductions attr-dict"

    def __init__(self, values: Sequence[Value] = ()) -> None:
        regions = tuple(Region([Block([value.type] * 2)]) for value in values)
        self._construct(tuple(values), (), {}, regions, ())

    def verify(self) -> None:
        if len(self.regions) != len(self.values):
            raise self.error("needs one region for each operand")
        for value, each in zip(self.values, self.regions, strict=True):
            block = require_block(self, "region", each, [value, value])
            last = require_ending(self, "region", block, ReduceReturn)
            require_types(last, "operands", last.operands, [value], "its reduction")


class ReduceReturn(Op, name="scf.reduce.return", traits=ENDING):
    """Give the combination of two values."""

    value: Value = operand()
    parents = ("scf.reduce",)
    format = "$value attr-dict `:` type($value)"


class Forall(Op, LoopLike, name="scf.forall", traits=STRUCTURED | traits.ALLOCATION_SCOPE):
    """A nest of counted loops whose iterations each fill a part of the shared output tensors."""

    dynamic_lowers: Sequence[Value] = operands(index)
    dynamic_uppers: Sequence[Value] = operands(index)
    dynamic_steps: Sequence[Value] = operands(index)
    static_lowers: Sequence[int] = prop(kinds.I64_ARRAY, name="staticLowerBound")
    static_uppers: Sequence[int] = prop(kinds.I64_ARRAY, name="staticUpperBound")
    static_steps: Sequence[int] = prop(kinds.I64_ARRAY, name="staticStep")
    outputs: Sequence[Value] = operands(RankedTensor, default=())
    mapping: Sequence[OpaqueAttr] | None = prop(kinds.array_of(_DEVICE_MAPPING), default=None)
    body: Region = region(default=None)
    outs: Sequence[Value] = results()

    @property
    def rank(self) -> int:
        return len(self.static_uppers)

    @property
    def variables(self) -> Sequence[Value]:
        return self.body.entry.arguments[: self.rank]

    @property
    def shared(self) -> Sequence[Value]:
        """The block arguments that stand for `outputs`."""
        return self.body.entry.arguments[self.rank :]

    def _ranges(self) -> Sequence[tuple[Sequence[Value], Sequence[int]]]:
        return [
            (self.dynamic_lowers, self.static_lowers),
            (self.dynamic_uppers, self.static_uppers),
            (self.dynamic_steps, self.static_steps),
        ]

    def bounds(self) -> list[list[Value | int]]:
        """The lower bounds, the upper bounds and the steps."""
        return [mixed.join(static, dynamic) for dynamic, static in self._ranges()]

    def infer_types(self) -> Sequence[Type]:
        return types_of(self.outputs)

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block([*[index] * self.rank, *self.infer_types()])

    def inductions(self) -> Sequence[Induction]:
        return list(map(Induction, self.variables, *self.bounds()))

    def verify(self) -> None:
        for dynamic, static in self._ranges():
            if len(static) != self.rank or static.count(DYNAMIC) != len(dynamic):
                raise self.error("needs a lower bound, an upper bound and a step for each variable")
        require_types(self, "results", self.results, self.outputs, "what it shares")
        block = require_block(self, "body", self.body, [*[index] * self.rank, *self.outputs])
        require_ending(self, "body", block, InParallel)
        if self.mapping and sum(not _is_mask(each) for each in self.mapping) != self.rank:
            raise self.error(f"needs a mapping for each of its {self.rank} variables")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        names = parser.delimited("(", parser.binding, ")")
        given: dict[str, Any] = {
            "static_lowers": [0] * len(names),
            "static_steps": [1] * len(names),
        }
        parts = zip(_RANGE_KEYWORDS, ("lowers", "uppers", "steps"), strict=True)
        for keyword, part in [("in", "uppers")] if parser.at("in") else parts:
            parser.expect(keyword)
            uses, given[f"static_{part}"] = parse_index_list(parser, "()")
            given[f"dynamic_{part}"] = parser.resolve_all(uses, index)
        shared, uses = parser.assignments() if parser.accept("shared_outs") else ([], [])
        types = parser.arrow_types()
        outputs = parser.resolve_all(uses, types)
        body = parser.region(zip(names + shared, [*[index] * len(names), *types], strict=True))
        block = body.blocks[-1] if body.blocks else body.add_block()
        if block.terminator is None:
            block.append(
                InParallel.create(regions=[Region([Block()])], location=parser.op_location)
            )
        attributes = parser.attr_dict()
        return parser.build(cls, attributes, outputs=outputs, body=body, outs=types, **given)

    def print(self, printer: Printer) -> None:
        lowers, uppers, steps = self.bounds()
        printer.write(" (", self.variables, ")")
        if set(lowers) <= {0} and set(steps) <= {1}:
            printer.write(" in (", uppers, ")")
        else:
            printer.write(" = (", lowers, ") to (", uppers, ") step (", steps, ")")
        if self.outputs:
            printer.write(" shared_outs")
            printer.assignments(self.shared, self.outputs)
            printer.write(" -> (", types_of(self.results), ")")
        printer.write(" ")
        printer.region(self.body, arguments=False, terminator=bool(self.results))
        printer.attr_dict(self, ("staticLowerBound", "staticUpperBound", "staticStep"))


def _is_mask(mapping: OpaqueAttr) -> bool:
    """A mask says which of a device's units take part, and maps no variable."""
    return mapping.body.startswith("mask")


class InParallel(
    Op,
    name="scf.forall.in_parallel",
    traits=ENDING | traits.NO_TERMINATOR | traits.GRAPH_REGIONS | traits.SINGLE_BLOCK,
):
    """End a forall's body, with the ops that write its parts of the shared outputs."""

    body: Region = region(default=None)
    parents = ("scf.forall",)
    format = "$body attr-dict"

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block()

    def verify_regions(self) -> None:
        loop = self.parent_op
        shared = loop.shared if isinstance(loop, Forall) else ()
        for op in require_block(self, "body", self.body, ()):
            if op.name != "tensor.parallel_insert_slice":
                raise self.error(f"can only hold parallel insertions, not '{op.name}'")
            if op.operands[1] not in shared:
                raise op.error("may only insert into an output block argument")
