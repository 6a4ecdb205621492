"""Loops and conditionals whose bounds and conditions are affine."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from dialects.affine import syntax
from dialects.affine.indexing import has_safe_divisors
from dialects.affine.scope import AFFINE_LOOP, verify_inputs
from dialects.arith import ATOMIC_RMW_KIND
from dialects.cf import ReturnLike
from dialects.checks import DenseList, types_of
from ir import kinds, traits
from ir.affine import AffineConstant, AffineMap, IntegerSet
from ir.core import Op, Region, Value
from ir.fields import operands, prop, region, result_types, results
from ir.interfaces import Flow, Induction, LoopLike, RegionBranch, Speculatable
from ir.types import FloatType, IntegerType, Type, i32, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

STRUCTURED = traits.SINGLE_BLOCK | traits.RECURSIVE_EFFECTS
LOOP = STRUCTURED | traits.ALLOCATION_SCOPE | AFFINE_LOOP


class Yield(ReturnLike, name="affine.yield"):
    """End the body of an affine loop or conditional."""

    parents = ("affine.for", "affine.if", "affine.parallel")

    def verify(self) -> None:
        parent = self.parent_op
        if parent and types_of(self.values) != types_of(parent.results):
            raise self.error(f"must yield values of the types of the results of '{parent.name}'")


def yielded(body: Region) -> Sequence[Value]:
    return body.entry.last.operands if body.blocks and body.entry.last else ()


def _verify_body(op: Op, body: Region, arguments: Sequence[Type]) -> None:
    if not body.blocks or not isinstance(body.entry.last, Yield):
        raise op.error("expects each region to end with 'affine.yield'")
    if types_of(body.entry.arguments) != list(arguments):
        raise op.error(f"expects its region to take ({', '.join(map(str, arguments))})")


def _single(map: AffineMap, inputs: Sequence[Value]) -> int | Value | None:
    """A bound as one number or existing value, if it is that simple."""
    match map.results:
        case [AffineConstant(number)]:
            return number
    return inputs[0] if map is syntax.IDENTITY_SYMBOL else None


class For(Op, LoopLike, RegionBranch, name="affine.for", traits=LOOP):
    """Count from the greatest result of `lower_map` to below the least of `upper_map`."""

    lower_map: AffineMap = prop(kinds.AFFINE_MAP, name="lowerBoundMap")
    lower_inputs: Sequence[Value] = operands(index)
    upper_map: AffineMap = prop(kinds.AFFINE_MAP, name="upperBoundMap")
    upper_inputs: Sequence[Value] = operands(index)
    step: int = prop(kinds.INDEX)
    inits: Sequence[Value] = operands(default=())
    body: Region = region(default=None)
    outs: Sequence[Value] = results()

    @property
    def variable(self) -> Value:
        return self.body.entry.arguments[0]

    @property
    def carried(self) -> Sequence[Value]:
        return self.body.entry.arguments[1:]

    def infer_types(self) -> Sequence[Type]:
        return types_of(self.inits)

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block([index, *types_of(self.inits)])

    def verify(self) -> None:
        if self.step < 0:
            raise self.error("cannot have a negative step")
        if not (self.lower_map.results and self.upper_map.results):
            raise self.error("expected each bound's map to have at least one result")
        if types_of(self.inits) != types_of(self.results):
            raise self.error("must have a result of the type of each loop-carried value")
        _verify_body(self, self.body, [index, *types_of(self.inits)])

    def verify_regions(self) -> None:
        verify_inputs(self, self.lower_map, self.lower_inputs)
        verify_inputs(self, self.upper_map, self.upper_inputs)

    def inductions(self) -> Sequence[Induction]:
        lower = _single(self.lower_map, self.lower_inputs)
        upper = _single(self.upper_map, self.upper_inputs)
        return [Induction(self.variable, lower, upper, self.step)]

    def flows(self) -> Iterable[Flow]:
        for source, values in ((None, self.inits), (self.body, yielded(self.body))):
            yield Flow(source, self.body, values, self.carried)
            yield Flow(source, None, values, self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        variable = parser.binding()
        parser.expect("=")
        lower_map, lower_inputs = syntax.parse_bound(parser, "max")
        parser.expect("to")
        upper_map, upper_inputs = syntax.parse_bound(parser, "min")
        step = parser.integer() if parser.accept("step") else 1
        names, uses = parser.assignments() if parser.accept("iter_args") else ([], [])
        types = parser.arrow_types()
        inits = parser.resolve_all(uses, types)
        body = parser.region([(variable, index), *zip(names, types, strict=True)], Yield)
        return parser.build(
            cls,
            parser.attr_dict(),
            lower_map=lower_map,
            lower_inputs=lower_inputs,
            upper_map=upper_map,
            upper_inputs=upper_inputs,
            step=step,
            inits=inits,
            body=body,
            outs=types,
        )

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.variable, " = ")
        syntax.print_bound(printer, "max", self.lower_map, self.lower_inputs)
        printer.write(" to ")
        syntax.print_bound(printer, "min", self.upper_map, self.upper_inputs)
        printer.write("" if self.step == 1 else f" step {self.step}", " ")
        if self.inits:
            printer.write("iter_args")
            printer.assignments(self.carried, self.inits)
            printer.write(" -> (", types_of(self.results), ") ")
        printer.region(self.body, arguments=False, terminator=bool(self.results))
        printer.attr_dict(self, self.definition.props)


class If(Op, RegionBranch, Speculatable, name="affine.if", traits=STRUCTURED):
    """Run one region if `inputs` are a point of the set `condition`, and otherwise the other."""

    condition: IntegerSet = prop(kinds.INTEGER_SET)
    inputs: Sequence[Value] = operands(index)
    types: Sequence[Type] = result_types(default=())
    then_region: Region = region(default=None)
    else_region: Region = region(default=None)
    implicit_terminator = "affine.yield"
    format = (
        "custom<AffineCondition>($condition, $inputs) `` custom<ArrowTypes>(type($types)) "
        "$then_region (`else` $else_region^)? attr-dict"
    )

    def populate(self) -> None:
        if not self.then_region.blocks:
            self.then_region.add_block()
            if self.results:
                self.else_region.add_block()

    def verify(self) -> None:
        verify_inputs(self, self.condition, self.inputs)
        _verify_body(self, self.then_region, ())
        if self.else_region.blocks or self.results:
            _verify_body(self, self.else_region, ())

    def is_speculatable(self) -> bool:
        return has_safe_divisors(self.condition.constraints)

    def flows(self) -> Iterable[Flow]:
        for branch in self.regions:
            if branch.blocks:
                yield Flow(None, branch, (), ())
            yield Flow(branch if branch.blocks else None, None, yielded(branch), self.results)


_LENGTHS = DenseList("32-bit signless integer elements attribute", i32)


def _split(map: AffineMap, lengths: Sequence[int]) -> list[AffineMap]:
    spans = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    return [AffineMap(map.dim_count, map.symbol_count, map.results[a:b]) for a, b in spans]


def _can_reduce(kind: str, type: Type) -> bool:
    if kind == "assign" or kind.endswith("f"):
        return kind == "assign" or isinstance(type, FloatType)
    if not isinstance(type, IntegerType):
        return False
    return type.signedness == {"s": "signed", "u": "unsigned"}.get(kind[-1], type.signedness)


class Parallel(Op, LoopLike, name="affine.parallel", traits=LOOP):
    """A nest of loops whose iterations are independent, and whose yields are combined.

    Each loop has a run of the results of each bound's map; the `groups` give their lengths.
    """

    lower_map: AffineMap = prop(kinds.AFFINE_MAP, name="lowerBoundsMap")
    lower_groups: Sequence[int] = prop(_LENGTHS, name="lowerBoundsGroups")
    upper_map: AffineMap = prop(kinds.AFFINE_MAP, name="upperBoundsMap")
    upper_groups: Sequence[int] = prop(_LENGTHS, name="upperBoundsGroups")
    steps: Sequence[int] = prop(kinds.I64_LIST)
    inputs: Sequence[Value] = operands(index)
    reductions: Sequence[str] = prop(kinds.array_of(ATOMIC_RMW_KIND))
    types: Sequence[Type] = result_types(default=())
    body: Region = region(default=None)

    @property
    def variables(self) -> Sequence[Value]:
        return self.body.entry.arguments

    @property
    def lower_inputs(self) -> Sequence[Value]:
        return self.inputs[: self.lower_map.input_count]

    @property
    def upper_inputs(self) -> Sequence[Value]:
        return self.inputs[self.lower_map.input_count :]

    @property
    def lower_maps(self) -> list[AffineMap]:
        return _split(self.lower_map, self.lower_groups)

    @property
    def upper_maps(self) -> list[AffineMap]:
        return _split(self.upper_map, self.upper_groups)

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block([index] * len(self.steps))

    def verify(self) -> None:
        for map, groups, inputs in (
            (self.lower_map, self.lower_groups, self.lower_inputs),
            (self.upper_map, self.upper_groups, self.upper_inputs),
        ):
            if len(groups) != len(self.steps):
                raise self.error("must have a lower bound, an upper bound and a step for each loop")
            if sum(groups) != len(map.results) or any(length <= 0 for length in groups):
                raise self.error("must give each loop one or more results of each bound's map")
            verify_inputs(self, map, inputs)
        _verify_body(self, self.body, [index] * len(self.steps))
        if len(self.reductions) != len(self.results):
            raise self.error("a reduction must be specified for each output")
        for kind, type in zip(self.reductions, self.types, strict=True):
            if not _can_reduce(kind, type):
                raise self.error(f"cannot reduce values of type {type} with '{kind}'")

    def inductions(self) -> Sequence[Induction]:
        lowers = [_single(map, self.lower_inputs) for map in self.lower_maps]
        uppers = [_single(map, self.upper_inputs) for map in self.upper_maps]
        return list(map(Induction, self.variables, lowers, uppers, self.steps))

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        variables = parser.delimited("(", parser.binding, ")")
        parser.expect("=")
        lower_map, lower_groups, lower_inputs = syntax.parse_groups(parser, "max")
        parser.expect("to")
        upper_map, upper_groups, upper_inputs = syntax.parse_groups(parser, "min")
        steps, reductions = [1] * len(variables), []
        if parser.accept("step"):
            steps = parser.delimited("(", parser.integer, ")")
        if parser.accept("reduce"):
            reductions = parser.delimited("(", lambda: ATOMIC_RMW_KIND.parse(parser), ")")
        types = parser.arrow_types()
        body = parser.region([(variable, index) for variable in variables], Yield)
        return parser.build(
            cls,
            parser.attr_dict(),
            lower_map=lower_map,
            lower_groups=lower_groups,
            upper_map=upper_map,
            upper_groups=upper_groups,
            steps=steps,
            inputs=lower_inputs + upper_inputs,
            reductions=reductions,
            types=types,
            body=body,
        )

    def print(self, printer: Printer) -> None:
        printer.write(" (", self.variables, ") = ")
        syntax.print_groups(printer, "max", self.lower_maps, self.lower_inputs)
        printer.write(" to ")
        syntax.print_groups(printer, "min", self.upper_maps, self.upper_inputs)
        if any(step != 1 for step in self.steps):
            printer.write(" step (", self.steps, ")")
        if self.results:
            quoted = [f'"{kind}"' for kind in self.reductions]
            printer.write(" reduce (", quoted, ") -> (", self.types, ")")
        printer.write(" ")
        printer.region(self.body, arguments=False, terminator=bool(self.results))
        printer.attr_dict(self, self.definition.props)
