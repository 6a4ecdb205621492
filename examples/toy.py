"""MLIR's Toy tutorial: own ops, inlining, shape inference, a rewrite and a lowering.

`pydsl opt --load examples/toy.py --inline --toy-infer-shapes` runs its passes on any text.
"""

import numpy as np

import ir
import pydsl
from dialects import affine, arith, func, memref
from ir import Op, Value, kinds, traits
from ir.constraints import AnyTensor, container
from ir.conversion import Converter, Rules, Target, convert
from ir.elements import DenseElementsAttr
from ir.fields import operand, prop, result, result_type
from ir.interfaces import Inliner, Interface
from ir.rewrite import canonical
from ir.types import FunctionType, MemRefType, TensorType, Type, f64

SOURCE = """
!any = tensor<*xf64>

func.func private @multiply_transposed(%a: !any, %b: !any) -> !any {
  %0 = toy.transpose %a : !any to !any
  %1 = toy.transpose %b : !any to !any
  %2 = toy.mul %0, %1 : (!any, !any) -> !any
  return %2 : !any
}

func.func @main(%x: tensor<2x3xf64>) -> !any {
  %table = toy.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf64>
  %a = toy.cast %x : tensor<2x3xf64> to !any
  %b = toy.transpose %table : tensor<3x2xf64> to !any
  %c = call @multiply_transposed(%a, %b) : (!any, !any) -> !any
  %d = toy.add %c, %c : (!any, !any) -> !any
  return %d : !any
}
"""

# The dialect

Floats = container(AnyTensor, f64)
Inliner.attach("toy")(Inliner)


class InfersShape(Interface):
    def inferred_shape(self):
        """The shape of the result, given that each operand has one."""
        raise NotImplementedError


class Constant(Op, name="toy.constant", traits=traits.PURE):
    value: DenseElementsAttr = prop(kinds.instance_of(DenseElementsAttr))
    out: Value = result(Floats)
    format = "$value attr-dict"

    def infer_types(self):
        return [self.value.type]


class Unary(Op, InfersShape, traits=traits.PURE):
    input: Value = operand(Floats)
    type: Type = result_type(Floats)  # given to the constructor; the value is `op.result`
    format = "$input attr-dict `:` type($input) `to` type($type)"


class Cast(Unary, name="toy.cast"):
    """Forget a shape, to call a function that takes any."""

    def inferred_shape(self):
        return self.input.type.shape

    def fold(self, constants):
        return self.input if self.input.type is self.type else None


class Transpose(Unary, name="toy.transpose"):
    def inferred_shape(self):
        return self.input.type.shape[::-1]


class Binary(Op, InfersShape, traits=traits.PURE):
    lhs: Value = operand(Floats)
    rhs: Value = operand(Floats)
    type: Type = result_type(Floats)
    format = "$lhs `,` $rhs attr-dict `:` functional-type(operands, results)"

    def inferred_shape(self):
        if self.lhs.type is not self.rhs.type:
            raise self.error(f"cannot combine {self.lhs.type} with {self.rhs.type}")
        return self.lhs.type.shape


class Add(Binary, name="toy.add"):
    scalar = arith.AddF


class Mul(Binary, name="toy.mul"):
    scalar = arith.MulF


@canonical
def transpose_twice(op: Transpose) -> Value | None:
    match op.input.owner:
        case Transpose(input=source) if source.type is op.type:
            return source
    return None


@ir.register_pass("toy-infer-shapes")
def infer_shapes(module: Op) -> None:
    """Once all calls are inlined, shapes flow from the arguments to the results."""
    for op in module.walk():
        if (inference := InfersShape.of(op)) is not None:
            if not all(isinstance(value.type, TensorType) for value in op.operands):
                raise op.error("has an operand of unknown shape")
            op.result.type = TensorType(inference.inferred_shape(), f64)
        elif isinstance(op, func.Return):
            function, results = op.parent_op, [value.type for value in op.operands]
            function.function_type = FunctionType(function.function_type.inputs, results)


# The lowering to affine loops over buffers

rules = Rules(func.SIGNATURES)


def tabulate(shape, element) -> Value:
    """A new buffer, in which `element(indices)` builds each element."""
    buffer = memref.alloc(shape, f64)

    def nest(*indices):
        if len(indices) == len(shape):
            affine.store(element(indices), buffer, indices)
        else:
            affine.for_loop(0, shape[len(indices)], 1, [], lambda i: nest(*indices, i))

    nest()
    return buffer


@rules.add
def lower_constant(op: Constant, converter: Converter) -> Value:
    buffer = memref.alloc(op.out.type.shape, f64)
    for position, indices in enumerate(np.ndindex(op.out.type.shape)):
        affine.store(arith.Constant(op.value.item(position)).result, buffer, indices)
    return buffer


@rules.add
def lower_transpose(op: Transpose, converter: Converter) -> Value:
    source = converter.value(op.input)
    return tabulate(op.type.shape, lambda indices: affine.load(source, indices[::-1]))


@rules.add
def lower_binary(op: Binary, converter: Converter) -> Value:
    buffers = converter.values(op.operands)
    return tabulate(op.type.shape, lambda at: op.scalar(*(affine.load(b, at) for b in buffers)).out)


@ir.register_pass("toy-to-affine")
def lower_to_affine(module: Op) -> None:
    types = Converter(lambda t: MemRefType(t.shape, f64) if isinstance(t, TensorType) else None)
    convert(module, rules, Target(illegal=["toy"], dynamic={"func": types.is_converted}), types)


if __name__ == "__main__":
    module = ir.parse(SOURCE)
    for pipeline in ("inline,toy-infer-shapes,canonicalize", "toy-to-affine,canonicalize,cse"):
        ir.run_passes(module, pipeline)
        print(f"// After {pipeline}\n{module}")
    x = np.arange(6.0).reshape(2, 3)
    print(answer := pydsl.jit(module).main(x))
    assert (answer == 2 * x.T * [[1, 2], [3, 4], [5, 6]]).all()
