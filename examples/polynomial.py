"""A dialect of polynomials: from Python spelling, through a rewrite and a lowering, to native code.

`pydsl opt --load examples/polynomial.py` reads and transforms its text too.
"""

import ir
import pydsl
from dialects import arith, vector
from ir import Op, Value, traits
from ir.constraints import instance
from ir.conversion import Converter, Rules, Target, convert
from ir.fields import operand, operands, result
from ir.interfaces import Inliner
from ir.rewrite import canonical
from ir.types import Type, VectorType, f64


class Poly(Type, name="poly.poly"):
    degree: int


AnyPoly = instance("a polynomial", Poly)
Inliner.attach("poly")(Inliner)


class Make(Op, name="poly.make", traits=traits.PURE):
    """A polynomial from its coefficients, lowest power first."""

    coefficients: list[Value] = operands(f64)
    out: Value = result(AnyPoly)
    format = "$coefficients attr-dict `:` qualified(type($out))"

    def infer_types(self):
        return [Poly(len(self.coefficients) - 1)]

    def verify(self):
        if not self.coefficients or self.out.type is not self.infer_types()[0]:
            raise self.error("needs one coefficient more than its degree")


class Mul(Op, name="poly.mul", traits=traits.PURE | traits.COMMUTATIVE):
    left: Value = operand(AnyPoly)
    right: Value = operand(AnyPoly)
    out: Value = result(AnyPoly)
    format = "operands attr-dict `:` functional-type(operands, results)"

    def infer_types(self):
        return [Poly(self.left.type.degree + self.right.type.degree)]


class Eval(Op, name="poly.eval", traits=traits.PURE):
    polynomial: Value = operand(AnyPoly)
    x: Value = operand(f64)
    out: Value = result(f64)
    format = "$polynomial `at` $x attr-dict `:` qualified(type($polynomial))"


@canonical
def evaluate_factors(op: Eval) -> Op | None:
    """Evaluating a product needs no product of polynomials, so `poly.mul` needs no lowering."""
    match op.polynomial.owner:
        case Mul(left, right):
            return arith.MulF(Eval(left, op.x).result, Eval(right, op.x).result)
    return None


rules = Rules()


@rules.add
def lower_make(op: Make, converter: Converter) -> Op:
    return vector.FromElements(op.coefficients, converter.type(op.out.type))


@rules.add
def lower_eval(op: Eval, converter: Converter) -> Value:
    """Horner's rule."""
    coefficients, degree = converter.value(op.polynomial), op.polynomial.type.degree
    total = vector.extract(coefficients, degree)
    for power in reversed(range(degree)):
        scaled = arith.MulF(total, op.x).result
        total = arith.AddF(scaled, vector.extract(coefficients, power)).result
    return total


@ir.register_pass("lower-poly")
def lower_poly(module: Op) -> None:
    types = Converter(lambda t: VectorType([t.degree + 1], f64) if isinstance(t, Poly) else None)
    convert(module, rules, Target(illegal=["poly"]), types)


ir.register_lowering("poly", "canonicalize,lower-poly")

polynomial = pydsl.intrinsic(lambda *coefficients: Make(coefficients))
multiply = pydsl.intrinsic(lambda left, right: Mul(left, right))
evaluate = pydsl.intrinsic(lambda polynomial, x: Eval(polynomial, x))


@pydsl.compile
def cubic(root: float, x: float):
    return evaluate(multiply(polynomial(-root, 1.0), polynomial(1.0, 0.0, 1.0)), x)


if __name__ == "__main__":
    stages = cubic.specialize().stages
    print(stages["frontend"], stages["dialects"], sep="\n")
    print("(x - 2)(x² + 1) at 5 is", cubic(2, 5))
