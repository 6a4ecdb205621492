"""What cannot be lowered is named, with its line, and the module is left as it was."""

import pytest

import dialects  # noqa: F401
import ir


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%t = tensor.empty() : tensor<4xf32>", "'tensor.empty' op has no lowering"),
        ("scf.if %c { }", "'scf.if' op has no lowering"),
        ("%t = arith.constant dense<1> : tensor<4xi32>", "type 'tensor<4xi32>' cannot be lowered"),
        ("%v = vector.broadcast %x : f64 to vector<[4]xf64>", r"'vector<\[4\]xf64>' cannot be"),
        ("%v = vector.broadcast %x : f64 to vector<999x999xf64>", "the limit is 32768 elements"),
        ("%y = arith.truncf %x : f64 to f8E5M2", "type 'f8E5M2' cannot be lowered"),
        ("%y = arith.truncf %x upward : f64 to f32", "rounding mode 'upward'"),
        ("%n = builtin.unrealized_conversion_cast %x : f64 to i8", r"from \(f64\) to \(i8\)"),
        (
            "%m = memref.alloca() : memref<2xvector<3xi32>> "
            "%v = vector.type_cast %m : memref<2xvector<3xi32>> to memref<vector<2x3xi32>>",
            "pads each vector<3xi32>",
        ),
        ("%y = math.erf %x : f64", "needs the C function 'erf'"),
    ],
)
def test_refusal(line, message):
    module = ir.parse(f"func.func @erf(%c: i1, %x: f64) {{\n {line}\n return\n}}")
    before = str(module)
    with pytest.raises(ir.IRError, match=message) as caught:
        ir.run_passes(module, "convert-to-llvm")
    assert caught.value.location.line == 2
    assert str(module) == before
