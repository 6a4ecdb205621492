"""The less common named ops, and the base classes of the families in `catalog`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from dialects import arith
from dialects.checks import DenseList
from dialects.linalg import scalars, syntax
from dialects.linalg.named import (
    TYPE_FN,
    Indexed,
    MatrixProduct,
    Pointwise,
    Product,
    Remappable,
    multiply_add,
)
from dialects.linalg.signature import IndexSignature, Steps
from dialects.linalg.structured import PARALLEL, REDUCTION, Index
from ir import kinds
from ir.affine import AffineMap
from ir.attributes import Attribute
from ir.core import Value
from ir.fields import prop
from ir.types import f64, i32, i64

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

ELEMENTWISE_KIND = kinds.enum("linalg.elementwise_kind", " ".join(scalars.ARITIES))
# No op takes these any more, but the dialect still has them.
kinds.enum("linalg.unary_fn", scalars.UNARY)
kinds.enum("linalg.binary_fn", " ".join(scalars.BINARY))
kinds.enum("linalg.ternary_fn", "select")


class Arithmetic(Pointwise):
    """Apply a scalar function at each position."""

    function: ClassVar[str]

    @property
    def input_count(self) -> int:
        return scalars.ARITIES[self.function]

    def compute(self, *elements: Value) -> Value:
        return scalars.apply(self.function, *elements[:-1])


class Elementwise(Remappable, name="linalg.elementwise"):
    """Apply the scalar function `kind` to inputs that `maps` may transpose or broadcast."""

    kind: str = prop(ELEMENTWISE_KIND)
    leading_names = ("kind", "indexing_maps")

    @property
    def input_count(self) -> int:
        return scalars.ARITIES[self.kind]

    def usual_maps(self) -> Sequence[AffineMap]:
        return (AffineMap.identity(self.loop_count),) * len(self.operands)

    def compute(self, *elements: Value) -> Value:
        return scalars.apply(self.kind, *elements[:-1])

    @classmethod
    def parse_leading(cls, parser: Parser) -> dict[str, Attribute]:
        parser.expect("kind")
        parser.expect("=")
        return {"kind": parser.attribute(), **syntax.parse_maps(parser)}

    def print_leading(self, printer: Printer) -> None:
        printer.write(" kind=", self.properties["kind"])
        super().print_leading(printer)


class BatchReduceMatmul(MatrixProduct, name="linalg.batch_reduce_matmul"):
    """Add the product of each pair in two batches of matrices to one output."""

    signature = IndexSignature("bmnk: b m k, b k n -> m n")


class Contract(Remappable, name="linalg.contract"):
    """Add products of two inputs to the output, summing over the loops that it lacks."""

    cast: str = prop(TYPE_FN, default="cast_signed", stored=False, kw_only=True)

    @property
    def input_count(self) -> int:
        return 2

    @property
    def iterator_types(self) -> Sequence[str]:
        output = self.indexing_maps[-1]
        kept = output.positions or ()
        return tuple(PARALLEL if loop in kept else REDUCTION for loop in range(output.dim_count))

    def usual_maps(self) -> Sequence[AffineMap]:
        return ()

    def compute(self, *elements: Value) -> Value:
        return multiply_add(elements, self.cast == "cast_unsigned")

    def verify_structure(self) -> None:
        maps = self.indexing_maps
        if len(maps) != 3 or not all(each.is_projected_permutation for each in maps):
            raise self.error("needs three 'indexing_maps', each of which picks distinct loops")
        lhs, rhs, output = [set(each.positions or ()) for each in maps]
        if unpaired := (lhs ^ rhs) - output:
            raise self.error(f"sums over loop d{min(unpaired)}, which only one input has")
        if not (lhs & rhs) - output:
            raise self.error("needs a loop to sum over")


class QuantizedProduct(Indexed):
    """Add products of two inputs' elements, each less its zero point, to the output."""

    def compute(self, *elements: Value) -> Value:
        a, b, a_zero, b_zero, total = elements

        def centred(*pair: Value) -> Value:
            return scalars.apply("sub", *[scalars.convert(value, total.type) for value in pair])

        product = scalars.apply("mul", centred(a, a_zero), centred(b, b_zero))
        return scalars.apply("add", total, product)


STEPS = DenseList("a list of i64 elements", i64, rank=1)


class Windowed(Indexed):
    """Its first input is read through a window, which has `strides` and `dilations`."""

    strides: Steps | None = prop(STEPS, default=None, kw_only=True)
    dilations: Steps | None = prop(STEPS, default=None, kw_only=True)

    @property
    def indexing_maps(self) -> Sequence[AffineMap]:
        return self.signature.maps(self.strides or (), self.dilations or ())

    def verify_structure(self) -> None:
        count = self.signature.window_count
        for steps in (self.strides, self.dilations):
            if steps is not None and (len(steps) != count or 0 in steps):
                raise self.error(f"needs {count} strides and {count} dilations, none of them 0")


class Convolution(Windowed, Product):
    """Add the correlation of an image with a filter to the output."""


class QuantizedConvolution(Windowed, QuantizedProduct):
    """A convolution that first subtracts a zero point from each input."""


class Pooling(Windowed):
    """Combine each window of an image, shaped like the second input, with the output."""

    function: ClassVar[str]

    def compute(self, *elements: Value) -> Value:
        x, _, total = elements
        unsigned = self.function.endswith("_unsigned")
        return scalars.apply(self.function, total, scalars.convert(x, total.type, unsigned))


class FillRng2D(Indexed, name="linalg.fill_rng_2d"):
    """Fill a matrix with pseudo-random numbers, given their least, their greatest and a seed."""

    signature = IndexSignature("mn: , , -> m n")

    def compute(self, *elements: Value) -> Value:
        least, greatest, seed, target = elements
        apply, convert = scalars.apply, scalars.convert

        def scramble(x: Value) -> Value:
            scaled = apply("mul", x, convert(arith.constant(1103515245, i64), i32))
            return apply("add", scaled, convert(arith.constant(12345, i64), i32))

        offset = convert(arith.constant(2**31 - 1, i64), f64)
        column, row = [convert(Index(loop).result, i32) for loop in (1, 0)]
        noise = scramble(apply("add", column, scramble(apply("add", row, seed))))
        positive = apply("add", offset, convert(noise, f64))
        scale = apply("mul", apply("sub", greatest, least), arith.constant(2.3283064e-10, f64))
        return convert(apply("add", apply("mul", positive, scale), least), target.type)
