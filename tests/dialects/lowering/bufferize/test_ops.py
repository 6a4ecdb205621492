"""Each op on tensors, bufferized and run, against NumPy."""

import numpy as np
import pytest

import dialects  # noqa: F401
import ir
import pydsl
from support.comparison import assert_same
from support.upstream import mlir_opt

T = "tensor<?x?xi64>"
PRELUDE = f"""
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %nine = arith.constant 9 : i64
    %rows = tensor.dim %t, %c0 : {T}
    %columns = tensor.dim %t, %c1 : {T}
    %picks = arith.constant dense<[[2], [0]]> : tensor<2x1xi32>
"""


def changed(array, where, value):
    array = array.copy()
    array[where] = value
    return array


CASES = {
    "elementwise": (
        f"""%s = tensor.splat %nine[%rows, %columns] : {T}
        %low = arith.cmpi slt, %t, %s : {T}
        %square = arith.muli %t, %t : {T}
        %r = arith.select %low, %square, %s : tensor<?x?xi1>, {T}""",
        T,
        lambda t: np.where(t < 9, t * t, 9),
    ),
    "bitcast": (
        f"%r = tensor.bitcast %t : {T} to tensor<?x?xf64>",
        "tensor<?x?xf64>",
        lambda t: t.view(np.float64),
    ),
    "generate": (
        f"""%r = tensor.generate %columns, %rows {{ ^bb0(%i: index, %j: index):
          %x = tensor.extract %t[%j, %i] : {T}
          tensor.yield %x : i64
        }} : {T}""",
        T,
        np.transpose,
    ),
    "constant pad": (
        f"""%r = tensor.pad %t low[1, %c2] high[%c1, 0] {{ ^bb0(%i: index, %j: index):
          tensor.yield %nine : i64
        }} : {T} to {T}""",
        T,
        lambda t: np.pad(t, [(1, 1), (2, 0)], constant_values=9),
    ),
    "computed pad": (
        f"""%r = tensor.pad %t low[0, 0] high[2, 0] {{ ^bb0(%i: index, %j: index):
          %wrapped = arith.subi %i, %rows : index
          %x = tensor.extract %t[%wrapped, %j] : {T}
          tensor.yield %x : i64
        }} : {T} to {T}""",
        T,
        lambda t: np.pad(t, [(0, 2), (0, 0)], mode="wrap"),
    ),
    "concat": (
        f"""%s = tensor.extract_slice %t[0, 1][3, 2][1, 2] : {T} to tensor<3x2xi64>
        %r = tensor.concat dim(1) %s, %t, %s : (tensor<3x2xi64>, {T}, tensor<3x2xi64>) -> {T}""",
        T,
        lambda t: np.hstack([t[:, 1::2], t, t[:, 1::2]]),
    ),
    "reshape": (
        f"""%shape = tensor.from_elements %columns, %rows : tensor<2xindex>
        %r = tensor.reshape %t(%shape) : ({T}, tensor<2xindex>) -> {T}""",
        T,
        lambda t: t.reshape(4, 3),
    ),
    "unranked": (
        f"""%any = tensor.cast %t : {T} to tensor<*xi64>
        %rank = tensor.rank %any : tensor<*xi64>
        %back = tensor.cast %any : tensor<*xi64> to {T}
        %r = tensor.insert %nine into %back[%rank, %c0] : {T}""",
        T,
        lambda t: changed(t, (2, 0), 9),
    ),
    "regroup": (
        f"""%s = tensor.expand_shape %t [[0], [1, 2]] output_shape [%rows, %c2, 2]
          : {T} into tensor<?x?x2xi64>
        %r = tensor.collapse_shape %s [[0, 1], [2]] : tensor<?x?x2xi64> into tensor<?x2xi64>""",
        "tensor<?x2xi64>",
        lambda t: t.reshape(6, 2),
    ),
    "gather": (
        f"""%r = tensor.gather %t[%picks] gather_dims([1])
          : ({T}, tensor<2x1xi32>) -> tensor<2x?xi64>""",
        "tensor<2x?xi64>",
        lambda t: t[:, [2, 0]].T,
    ),
    "scatter": (
        f"""%s = tensor.extract_slice %t[0, 0][2, %columns][1, 1] : {T} to tensor<2x?xi64>
        %r = tensor.scatter %s into %t[%picks] scatter_dims([0]) unique
          : (tensor<2x?xi64>, {T}, tensor<2x1xi32>) -> {T}""",
        T,
        lambda t: changed(t, [2, 0], t[:2]),
    ),
    "transpose onto itself": (
        f"""%view = tensor.extract_slice %t[0, 0][3, 3][1, 1] : {T} to tensor<3x3xi64>
        %s = arith.addi %view, %view : tensor<3x3xi64>
        %r = linalg.transpose ins(%s : tensor<3x3xi64>) outs(%s : tensor<3x3xi64>)
          permutation = [1, 0]""",
        "tensor<3x3xi64>",
        lambda t: 2 * t[:, :3].T,
    ),
    "output read from the body": (
        f"""%s = arith.addi %t, %t : {T}
        %r = linalg.map ins(%t : {T}) outs(%s : {T}) (%x: i64, %old: i64) {{
          %first = tensor.extract %s[%c0, %c1] : {T}
          %sum = arith.addi %x, %first : i64
          linalg.yield %sum : i64
        }}""",
        T,
        lambda t: t + 2 * t[0, 1],
    ),
    "masked transfer": (
        f"""%v = vector.transfer_read %t[%c1, %c0], %nine : {T}, vector<4xi64>
        %mask = vector.create_mask %c2 : vector<4xi1>
        %r = vector.mask %mask {{
          vector.transfer_write %v, %t[%c0, %c1] : vector<4xi64>, {T}
        }} : vector<4xi1> -> {T}""",
        T,
        lambda t: changed(t, (0, slice(1, 3)), t[1, :2]),
    ),
    "pack": (
        f"""%e = tensor.empty(%rows) : tensor<?x2x3xi64>
        %r = linalg.pack %t padding_value(%nine : i64) inner_dims_pos = [1] inner_tiles = [3]
          into %e : {T} -> tensor<?x2x3xi64>""",
        "tensor<?x2x3xi64>",
        lambda t: np.pad(t, [(0, 0), (0, 2)], constant_values=9).reshape(3, 2, 3),
    ),
    "switch in an affine loop": (
        f"""%r = affine.for %i = 0 to 3 iter_args(%s = %t) -> {T} {{
          %next = scf.index_switch %i -> {T}
          case 1 {{ scf.yield %s : {T} }}
          default {{
            %u = tensor.insert %nine into %s[%i, %i] : {T}
            scf.yield %u : {T}
          }}
          affine.yield %next : {T}
        }}""",
        T,
        lambda t: changed(t, ([0, 2], [0, 2]), 9),
    ),
}


def function(name):
    body, type, _ = CASES[name]
    return f"func.func @f(%t: {T}) -> {type} {{{PRELUDE}{body}\nreturn %r : {type}}}"


@pytest.mark.parametrize("name", ["generate", "constant pad", "concat", "transpose onto itself"])
def test_op_agrees_with_upstreams_bufferization(name):
    flags = "--convert-elementwise-to-linalg", "--one-shot-bufferize=bufferize-function-boundaries"
    theirs = pydsl.jit(mlir_opt(function(name), *flags, "--lower-affine"))
    array = np.arange(12).reshape(3, 4)
    assert_same(pydsl.jit(function(name)).f(array), theirs.f(array.copy()))


@pytest.mark.parametrize("name", CASES)
def test_op_agrees_with_numpy(name):
    module, expected = ir.parse(function(name)), CASES[name][-1]
    ir.run_passes(module, "one-shot-bufferize")
    assert "tensor" not in str(module)
    whole = np.arange(48).reshape(6, 8)
    strided = whole[::-2, ::2]
    assert_same(pydsl.jit(module).f(strided), expected(strided.copy()))
    assert whole.ravel().tolist() == list(range(48))
    mlir_opt(str(module))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('"other.use"(%t) : (tensor<*xf32>) -> ()', "'other.use' op works on tensors"),
        ("", "copy of a tensor of unknown rank"),
    ],
)
def test_what_cannot_be_bufferized_is_named(body, message):
    text = (
        f"func.func @f(%t: tensor<*xf32>) -> tensor<*xf32> {{\n{body} return %t : tensor<*xf32>}}"
    )
    with pytest.raises(ir.IRError, match=message) as caught:
        ir.run_passes(ir.parse(text, allow_unregistered=True), "one-shot-bufferize")
    assert caught.value.location.line == 2
