"""`linalg.generic`, and the ops that are a generic with simpler maps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from dialects.linalg import syntax
from dialects.linalg.structured import (
    PARALLEL,
    REDUCTION,
    BodyFunction,
    Structured,
    Yield,
    build_body,
    shape_of,
)
from dialects.shaped.loop_traits import parse_traits, print_traits
from ir import kinds
from ir.affine import AffineMap
from ir.builder import detached
from ir.constraints import AnyShaped, AnyType, RankedMemRef, RankedTensor
from ir.core import Region, Value
from ir.fields import operand, operands, prop, region, results

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

ITERATOR_TYPE = kinds.enum("linalg.iterator_type", f"{PARALLEL} {REDUCTION}")
INDEXING_MAPS = kinds.array_of(kinds.AFFINE_MAP)
TensorOrMemRef = RankedTensor | RankedMemRef


class Generic(Structured, name="linalg.generic"):
    """A structured op with explicit indexing maps, iterator types and body."""

    inputs: Sequence[Value] = operands(AnyType)
    outputs: Sequence[Value] = operands(AnyShaped)
    indexing_maps: Sequence[AffineMap] = prop(INDEXING_MAPS)
    iterator_types: Sequence[str] = prop(kinds.array_of(ITERATOR_TYPE))
    payload: Region = region(default=None)
    doc: str | None = prop(kinds.STRING, default=None)
    library_call: str | None = prop(kinds.STRING, default=None)
    result_tensors: Sequence[Value] = results(RankedTensor)

    def argument_names(self, region: Region) -> Sequence[str]:
        return ["in"] * len(self.inputs) + ["out"] * len(self.outputs)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parse_traits(parser, ITERATOR_TYPE)
        given, inputs, outputs = syntax.parse_operands(parser)
        if parser.accept("attrs"):
            parser.expect("=")
            given |= parser.attr_dict()
        return parser.build(
            cls,
            attributes | given,
            inputs=inputs,
            outputs=outputs,
            payload=parser.region(),
            result_tensors=parser.arrow_types(),
        )

    def print(self, printer: Printer) -> None:
        print_traits(printer, self)
        syntax.print_operands(printer, self)
        if self.attributes:
            printer.write(" attrs =  ", printer.dictionary(self.attributes))
        printer.write(" ")
        printer.region(self.payload)
        printer.arrow_types(self.results)


class Map(Structured, name="linalg.map"):
    """Apply the body to the elements at each position of operands that have one shape."""

    inputs: Sequence[Value] = operands(TensorOrMemRef)
    init: Value = operand(TensorOrMemRef)
    payload: Region = region(default=None)
    mapped: Sequence[Value] = results(RankedTensor)
    result_name = "mapped"

    def verify_structure(self) -> None:
        if any(shape_of(value) != shape_of(self.init) for value in self.inputs):
            raise self.error("needs each input to have the shape of its output")

    def argument_names(self, region: Region) -> Sequence[str]:
        return ["in"] * len(self.inputs) + ["init"]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        short = syntax.parse_short_body(parser)
        parsed = syntax.parse_operands(parser)
        attributes = parsed.attributes | dict(parser.attr_dict())
        if short is None:
            body = syntax.parse_long_body(parser)
        else:
            body = short.build(parser, parsed.all, range(len(parsed.all) - 1))
        return parser.create(cls, parsed.all, parsed.result_types, attributes, [body])

    def print(self, printer: Printer) -> None:
        is_short = syntax.print_short_body(printer, self, range(len(self.inputs)))
        syntax.print_operands(printer, self)
        printer.attr_dict(self)
        if not is_short:
            syntax.print_long_body(printer, self)


class Reduce(Structured, name="linalg.reduce"):
    """Fold each input along `dimensions` into an output, which holds the starting values."""

    values: Sequence[Value] = operands(TensorOrMemRef)
    dimensions: Sequence[int] = prop(kinds.I64_ARRAY)
    payload: Region = region(default=None)
    reduced: Sequence[Value] = results(RankedTensor)
    result_name = "reduced"

    def __init__(
        self,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        dimensions: Sequence[int],
        payload: Region | None = None,
    ) -> None:
        properties = {"dimensions": kinds.I64_ARRAY.wrap(dimensions)}
        self._construct((*inputs, *outputs), (), properties, (payload,), ())

    @property
    def inputs(self) -> Sequence[Value]:
        return self.operands[: len(self.operands) // 2]

    @property
    def outputs(self) -> Sequence[Value]:
        return self.operands[len(self.operands) // 2 :]

    @property
    def indexing_maps(self) -> Sequence[AffineMap]:
        rank, count = self.loop_count, len(self.inputs)
        kept = AffineMap.projection(rank, _other_axes(rank, self.dimensions))
        return (AffineMap.identity(rank),) * count + (kept,) * count

    @property
    def iterator_types(self) -> Sequence[str]:
        axes = range(len(shape_of(self.operands[0])))
        return tuple(REDUCTION if axis in self.dimensions else PARALLEL for axis in axes)

    def verify_structure(self) -> None:
        if not self.inputs or len(self.inputs) != len(self.outputs):
            raise self.error("needs one or more inputs, and an output for each")
        shape, dimensions = shape_of(self.inputs[0]), list(self.dimensions)
        if dimensions != sorted({axis for axis in dimensions if 0 <= axis < len(shape)}):
            raise self.error(f"needs increasing dimensions below {len(shape)}, not {dimensions}")
        if any(shape_of(value) != shape for value in self.inputs):
            raise self.error("needs all its inputs to have one shape")
        kept = tuple(shape[axis] for axis in _other_axes(len(shape), dimensions))
        if any(shape_of(value) != kept for value in self.outputs):
            raise self.error("needs each output to have its input's shape, less the dimensions")

    def argument_names(self, region: Region) -> Sequence[str]:
        return ["in"] * len(self.inputs) + ["init"] * len(self.outputs)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        short = syntax.parse_short_body(parser)
        parsed = syntax.parse_operands(parser)
        attributes = parsed.attributes | syntax.parse_axes(parser, "dimensions")
        if short is None:
            body = syntax.parse_long_body(parser)
        else:
            body = short.build(parser, parsed.all, _last_first(len(parsed.all)))
        if len(parsed.inputs) != len(parsed.outputs):
            raise parser.error("expected as many outputs as inputs")
        return parser.create(cls, parsed.all, parsed.result_types, attributes, [body])

    def print(self, printer: Printer) -> None:
        is_short = syntax.print_short_body(printer, self, _last_first(len(self.operands)))
        syntax.print_operands(printer, self)
        syntax.print_axes(printer, self, "dimensions")
        if not is_short:
            syntax.print_long_body(printer, self)


def _last_first(count: int) -> list[int]:
    """The one op of a reduction's short form takes the accumulator first."""
    return [count - 1, *range(count - 1)]


class _Rearrangement(Structured):
    """Copies each element of `init` from some place in `input`."""

    input: Value = operand(TensorOrMemRef)
    init: Value = operand(TensorOrMemRef)
    axes_name: ClassVar[str]

    def source_axes(self) -> Sequence[int]:
        """The axis of the output that each axis of the input becomes."""
        raise NotImplementedError

    @property
    def indexing_maps(self) -> Sequence[AffineMap]:
        rank = self.loop_count
        return AffineMap.projection(rank, self.source_axes()), AffineMap.identity(rank)

    def populate(self) -> None:
        if not self.regions[0].blocks:
            with detached(self.location):
                self.regions[0].set_blocks(build_body(self.operands, lambda x, _: x).blocks)

    def verify_shapes(self) -> None:
        output_shape = shape_of(self.init)
        if shape_of(self.input) != tuple(output_shape[axis] for axis in self.source_axes()):
            raise self.error(f"cannot make {self.init.type} from {self.input.type}")

    def has_custom_syntax(self) -> bool:
        """The custom form leaves out the body, so it suits only the usual one."""
        usual: list[object] = [(Yield.name, frozenset(), 0)]
        return super().has_custom_syntax() and syntax.outline(self.regions[0]) == usual

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parsed = syntax.parse_operands(parser)
        attributes = parsed.attributes | syntax.parse_axes(parser, cls.axes_name)
        if (len(parsed.inputs), len(parsed.outputs)) != (1, 1):
            raise parser.error("expected one input and one output")
        op = parser.create(cls, parsed.all, parsed.result_types, attributes, [Region()])
        op.populate()
        return op

    def print(self, printer: Printer) -> None:
        syntax.print_operands(printer, self)
        syntax.print_axes(printer, self, self.axes_name)


class Transpose(_Rearrangement, name="linalg.transpose"):
    """Copy, so that axis `i` of the output is axis `permutation[i]` of the input."""

    permutation: Sequence[int] = prop(kinds.I64_ARRAY)
    payload: Region = region(default=None)
    transposed: Sequence[Value] = results(RankedTensor)
    result_name = "transposed"
    axes_name = "permutation"

    def source_axes(self) -> Sequence[int]:
        permutation = self.permutation
        return [permutation.index(axis) for axis in range(len(permutation))]

    def verify_structure(self) -> None:
        if sorted(self.permutation) != list(range(self.loop_count)):
            raise self.error(
                f"needs a permutation of {self.loop_count} axes, not {list(self.permutation)}"
            )
        self.verify_shapes()


class Broadcast(_Rearrangement, name="linalg.broadcast"):
    """Repeat the input along the `dimensions` of the output that it lacks."""

    dimensions: Sequence[int] = prop(kinds.I64_ARRAY)
    payload: Region = region(default=None)
    broadcasted: Sequence[Value] = results(RankedTensor)
    result_name = "broadcasted"
    axes_name = "dimensions"

    def source_axes(self) -> Sequence[int]:
        return _other_axes(self.loop_count, self.dimensions)

    def verify_structure(self) -> None:
        rank, dimensions = self.loop_count, list(self.dimensions)
        if len(self.source_axes()) + len(dimensions) != rank:
            raise self.error(f"needs distinct dimensions below {rank}, not {dimensions}")
        self.verify_shapes()


def _other_axes(rank: int, excluded: Sequence[int]) -> list[int]:
    return [axis for axis in range(rank) if axis not in excluded]


def generic(
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    maps: Sequence[AffineMap],
    iterators: Sequence[str],
    body: BodyFunction,
) -> Generic:
    """Build a `Generic`. `body` takes an element of each operand, and returns what to yield."""
    return Generic(inputs, outputs, maps, iterators, build_body([*inputs, *outputs], body))


def map_elements(inputs: Sequence[Value], output: Value, body: BodyFunction) -> Map:
    """Build a `Map`. `body` takes an element of each input, and returns that of the output."""
    return Map(inputs, output, build_body([*inputs, output], lambda *values: body(*values[:-1])))


def reduce(
    inputs: Sequence[Value], outputs: Sequence[Value], dimensions: Sequence[int], body: BodyFunction
) -> Reduce:
    """Build a `Reduce`. `body` takes an element of each input and then the accumulators."""
    return Reduce(inputs, outputs, dimensions, build_body([*inputs, *outputs], body))
