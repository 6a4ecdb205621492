"""Named ops, whose maps, loops and body follow from their name. These are the common ones."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from dialects.linalg import scalars, syntax
from dialects.linalg.ops import INDEXING_MAPS
from dialects.linalg.signature import IndexSignature
from dialects.linalg.structured import (
    Structured,
    build_body,
    element_of,
    shape_of,
)
from ir import kinds
from ir.affine import AffineMap
from ir.attributes import Attribute
from ir.builder import detached
from ir.constraints import AnyShaped, AnyType, RankedTensor
from ir.core import Region, Value
from ir.errors import IRError
from ir.fields import operands, prop, region, results
from ir.verifier import verify_inputs

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

TYPE_FN = kinds.enum("linalg.type_fn", "cast_signed cast_unsigned")

_usual_bodies: dict[Hashable, list[Hashable]] = {}


class Named(Structured):
    """A structured op of one output that builds its own body."""

    inputs: Sequence[Value] = operands(AnyType)
    outputs: Sequence[Value] = operands(AnyShaped)
    payload: Region = region(default=None, kw_only=True)
    result_tensors: Sequence[Value] = results(RankedTensor)
    leading_names: ClassVar[tuple[str, ...]] = ()

    @property
    def input_count(self) -> int:
        return 1

    def compute(self, *elements: Value) -> Value:
        """Build the output's new element from an element of each operand."""
        raise NotImplementedError

    def populate(self) -> None:
        if self.payload.blocks:
            return
        self._verify_counts()
        try:
            with detached(self.location):
                self.payload.set_blocks(build_body(self.operands, self.compute).blocks)
        except IRError as error:
            raise self.error(error.message) from None

    def verify(self) -> None:
        self._verify_counts()
        super().verify()
        self._verify_memoized_maps()

    def _verify_memoized_maps(self) -> None:
        """Upstream trusts this cache, so with other maps in it the op would mean something else."""
        cached = self.attributes.get(syntax.MEMOIZED_MAPS)
        if cached is None:
            return
        given = INDEXING_MAPS.unwrap(cached) if INDEXING_MAPS.accepts(cached) else ()
        if len(given) != len(self.operands):
            raise self.error(f"needs '{syntax.MEMOIZED_MAPS}' to have a map for each operand")
        for number, (found, own) in enumerate(zip(given, self.indexing_maps, strict=True)):
            if _coefficients(found) != _coefficients(own):
                raise self.error(f"must index operand #{number} by {own}, not by {found}")

    def _verify_counts(self) -> None:
        if (len(self.inputs), len(self.outputs)) != (self.input_count, 1):
            raise self.error(
                f"takes {self.input_count} inputs and 1 output, "
                f"not {len(self.inputs)} and {len(self.outputs)}"
            )

    def has_custom_syntax(self) -> bool:
        """The custom form leaves out the body, so it suits only the usual one."""
        key = (type(self), *self.properties.items(), *map(element_of, self.operands))
        if key not in _usual_bodies:
            try:
                with detached(self.location):
                    _usual_bodies[key] = syntax.outline(build_body(self.operands, self.compute))
            except IRError:
                return False
        return super().has_custom_syntax() and syntax.outline(self.payload) == _usual_bodies[key]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        leading = cls.parse_leading(parser)
        attributes, inputs, outputs = syntax.parse_operands(parser)
        attributes = {**leading, **attributes, **parser.attr_dict()}
        types = parser.arrow_types()
        op = parser.build(cls, attributes, inputs=inputs, outputs=outputs, result_tensors=types)
        verify_inputs(op)
        op.populate()
        return op

    def print(self, printer: Printer) -> None:
        self.print_leading(printer)
        printer.attr_dict(self, (syntax.MEMOIZED_MAPS, *self.leading_names))
        syntax.print_operands(printer, self)
        printer.arrow_types(self.results)

    @classmethod
    def parse_leading(cls, parser: Parser) -> dict[str, Attribute]:
        """The properties that come before the attribute dictionary."""
        return {}

    def print_leading(self, printer: Printer) -> None:
        pass


def _coefficients(map: AffineMap) -> list[tuple[int | None, ...]]:
    """What tells linear maps apart, whatever the order of their terms."""
    count = map.input_count
    steps = [
        [size * (n == axis) for n in range(count)] for axis in range(count) for size in (1, 1 << 20)
    ]
    return [map.evaluate(point) for point in ([0] * count, *steps)]


class Pointwise(Named):
    """Its operands have the output's shape, or else no axes."""

    @property
    def indexing_maps(self) -> Sequence[AffineMap]:
        rank = self.loop_count
        whole, scalar = AffineMap.identity(rank), AffineMap(rank, 0, ())
        return tuple(whole if shape_of(value) else scalar for value in self.operands)


class Fill(Pointwise, name="linalg.fill"):
    """Set each element of the output to one value."""

    def compute(self, *elements: Value) -> Value:
        return elements[0]

    def verify_structure(self) -> None:
        value, element = self.inputs[0], element_of(self.outputs[0])
        if value.type is not element:
            raise self.error(f"needs a value of type {element}, not {value.type}")


class Copy(Pointwise, name="linalg.copy"):
    """Copy the input to the output, converting its elements."""

    cast: str = prop(TYPE_FN, default="cast_signed", stored=False, kw_only=True)

    def compute(self, *elements: Value) -> Value:
        source, target = elements
        return scalars.convert(source, target.type, self.cast == "cast_unsigned")


class Indexed(Named):
    """Its maps and loops are written as an `IndexSignature`."""

    signature: ClassVar[IndexSignature]

    @property
    def input_count(self) -> int:
        return self.signature.input_count

    @property
    def indexing_maps(self) -> Sequence[AffineMap]:
        return self.signature.maps()

    @property
    def iterator_types(self) -> Sequence[str]:
        return self.signature.iterator_types


def multiply_add(elements: Sequence[Value], unsigned: bool = False) -> Value:
    """Build `total + a * b`, in the type of `total`."""
    *factors, total = elements
    a, b = [scalars.convert(factor, total.type, unsigned) for factor in factors]
    return scalars.apply("add", total, scalars.apply("mul", a, b))


class Product(Indexed):
    """Adds products of its two inputs' elements to the output."""

    def compute(self, *elements: Value) -> Value:
        return multiply_add(elements)


class Dot(Product, name="linalg.dot"):
    """Add the inner product of two vectors to an output of no axes."""

    signature = IndexSignature("k: k, k ->")


class Matvec(Product, name="linalg.matvec"):
    """Add the product of a matrix and a vector to the output."""

    signature = IndexSignature("mk: m k, k -> m")


class Vecmat(Product, name="linalg.vecmat"):
    """Add the product of a vector and a matrix to the output."""

    signature = IndexSignature("nk: k, k n -> n")


class Remappable(Named):
    """It takes `maps` in place of its usual ones."""

    maps: Sequence[AffineMap] | None = prop(
        INDEXING_MAPS, default=None, name="indexing_maps", kw_only=True
    )
    leading_names: ClassVar[tuple[str, ...]] = ("indexing_maps",)

    def usual_maps(self) -> Sequence[AffineMap]:
        raise NotImplementedError

    @property
    def indexing_maps(self) -> Sequence[AffineMap]:
        return self.maps or self.usual_maps()

    def populate(self) -> None:
        super().populate()
        self.maps = self.indexing_maps

    @classmethod
    def parse_leading(cls, parser: Parser) -> dict[str, Attribute]:
        return syntax.parse_maps(parser)

    def print_leading(self, printer: Printer) -> None:
        if self.indexing_maps != self.usual_maps():
            printer.write(" indexing_maps = ", self.properties["indexing_maps"])


class MatrixProduct(Remappable, Indexed):
    """A product whose `maps`, if given, may transpose or broadcast the inputs."""

    cast: str = prop(TYPE_FN, default="cast_signed", stored=False, kw_only=True)

    def usual_maps(self) -> Sequence[AffineMap]:
        return self.signature.maps()

    def compute(self, *elements: Value) -> Value:
        return multiply_add(elements, self.cast == "cast_unsigned")

    def verify_structure(self) -> None:
        # A wrong number of maps is reported later.
        pairs = zip(self.indexing_maps, self.signature.maps(), strict=False)
        for number, (given, usual) in enumerate(pairs):
            if given is not usual and not self._allows(number, given, usual):
                raise self.error(f"cannot index operand #{number} by {given}")

    def _allows(self, number: int, given: AffineMap, usual: AffineMap) -> bool:
        """An input keeps the reduced loop, and an operand's batch stays its first axis."""
        axes, usual_axes = given.positions or (), usual.positions or ()
        if not given.is_projected_permutation or not set(axes) <= set(usual_axes):
            return False
        if number == 2:
            return axes == usual_axes or self.loop_count == 3
        if len(axes) == len(usual_axes):
            return len(axes) == 2 or axes[0] == usual_axes[0]
        reduced = self.loop_count - 1
        without_batch = usual_axes[-2:]
        return axes in ((reduced,), without_batch, (usual_axes[0], reduced))


class Matmul(MatrixProduct, name="linalg.matmul"):
    """Add the product of two matrices to the output."""

    signature = IndexSignature("mnk: m k, k n -> m n")


class BatchMatmul(MatrixProduct, name="linalg.batch_matmul"):
    """`matmul` for each of a batch of matrices."""

    signature = IndexSignature("bmnk: b m k, b k n -> b m n")


def fill(value: Value, output: Value) -> Fill:
    return Fill([value], [output])


def copy(source: Value, output: Value) -> Copy:
    return Copy([source], [output])
