"""Structured ops, run natively, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

import pydsl
from support.comparison import assert_same

rng = np.random.default_rng(0)


def numbers(*shape):
    return rng.integers(-9, 10, shape).astype(np.float64)


def spelled(array, container="tensor", dynamic=True):
    extents = "".join("?x" if dynamic else f"{extent}x" for extent in array.shape)
    return f"{container}<{extents}f64>"


def run(op, inputs, output, tail=None):
    """What an op on tensors gives. `tail` stands in place of the usual result type."""
    types = [spelled(array) for array in inputs]
    names, out = [f"%a{number}" for number in range(len(inputs))], spelled(output)
    parameters = "".join(f"{name}: {type}, " for name, type in zip(names, types, strict=True))
    tail = tail or f"-> {out}"
    text = f"""
    func.func @f({parameters}%out: {out}) -> {out} {{
      %0 = {op} ins({", ".join(names)} : {", ".join(types)}) outs(%out : {out}) {tail}
      return %0 : {out}
    }}"""
    return pydsl.jit(text).f(*inputs, output)


PRODUCTS = {
    "dot": "k,k->",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "batch_matvec": "bmk,bk->bm",
    "batch_reduce_matmul": "bmk,bkn->mn",
    "mmt4d": "abmk,cbnk->acmn",
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_products(name):
    extents = dict(zip("abcmnk", range(2, 8), strict=True))
    letters = PRODUCTS[name].replace("->", ",").split(",")
    a, b, start = (numbers(*[extents[letter] for letter in operand]) for operand in letters)
    expected = start + np.einsum(PRODUCTS[name], a, b)
    assert_same(run(f"linalg.{name}", [a, b], np.array(start)), np.asarray(expected))


def test_product_over_nothing_keeps_its_output():
    start = numbers(2, 3)
    assert_same(run("linalg.matmul", [numbers(2, 0), numbers(0, 3)], start), start)


STEPS = "{strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}"


def windows(image):
    """Windows of 3 by 2, with the strides and dilations of `STEPS`, as two last axes."""
    return sliding_window_view(image, (3, 3), (1, 2))[:, ::2, :, :, :, ::2]


def test_convolution():
    image, weights = numbers(2, 9, 7, 3), numbers(3, 2, 3, 4)
    expected = np.einsum("nhwcyx,yxcf->nhwf", windows(image), weights)
    found = run(f"linalg.conv_2d_nhwc_hwcf {STEPS}", [image, weights], np.zeros(expected.shape))
    assert_same(found, expected)


def test_pooling():
    image = numbers(2, 9, 7, 3)
    expected = windows(image).max(axis=(4, 5))
    start = np.full(expected.shape, -np.inf)
    found = run(f"linalg.pooling_nhwc_max {STEPS}", [image, np.empty((3, 2))], start)
    assert_same(found, expected)


def test_rearrangements_and_reductions():
    a = numbers(2, 3, 4)
    found = run("linalg.transpose", [a], np.empty((3, 4, 2)), "permutation = [1, 2, 0]")
    assert_same(found, a.transpose(1, 2, 0))
    found = run("linalg.broadcast", [a[0]], np.empty((3, 5, 4)), "dimensions = [1]")
    assert_same(found, np.broadcast_to(a[0][:, None], (3, 5, 4)))
    found = run("linalg.reduce { arith.subf }", [a], np.zeros(3), "dimensions = [0, 2]")
    assert_same(found, -a.sum(axis=(0, 2)))


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def test_softmax_of_large_numbers():
    x = numbers(2, 3, 4) + 1000
    assert_allclose(run("linalg.softmax dimension(1)", [x], np.empty_like(x)), softmax(x, 1))


def test_softmax_in_place():
    x = numbers(3, 4)
    expected, type = softmax(x, 0), spelled(x, "memref")
    pydsl.jit(f"""
    func.func @f(%x: {type}) {{
      linalg.softmax dimension(0) ins(%x : {type}) outs(%x : {type})
      return
    }}""").f(x)
    assert_allclose(x, expected)


def test_pack_and_unpack():
    tiling = "outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles = [%n, 2]"
    plain, packed = "tensor<5x2x?xf64>", "tensor<2x?x3x?x2xf64>"
    module = pydsl.jit(f"""
    func.func @pack(%a: {plain}, %p: {packed}, %n: index, %x: f64) -> {packed} {{
      %0 = linalg.pack %a padding_value(%x : f64) {tiling} into %p : {plain} -> {packed}
      return %0 : {packed}
    }}
    func.func @unpack(%p: {packed}, %a: {plain}, %n: index) -> {plain} {{
      %0 = linalg.unpack %p {tiling} into %a : {packed} -> {plain}
      return %0 : {plain}
    }}""")
    a = numbers(5, 2, 7)
    padded = np.pad(a, ((0, 1), (0, 0), (0, 1)), constant_values=0.5)
    expected = padded.reshape(3, 2, 2, 2, 4).transpose(2, 3, 0, 4, 1).copy()
    assert_same(module.pack(a, np.empty(expected.shape), 4, 0.5), expected)
    assert_same(module.unpack(expected, np.empty(a.shape), 4), a)


def test_counters_and_index_arithmetic():
    module = pydsl.jit("""
    func.func @f(%a: memref<?xi64>, %b: memref<?x?xi64>) {
      linalg.generic {
        indexing_maps = [affine_map<(i, j) -> ((i - j) mod 3 + j floordiv 2)>,
                         affine_map<(i, j) -> (i, j)>],
        iterator_types = ["parallel", "parallel"]
      } ins(%a : memref<?xi64>) outs(%b : memref<?x?xi64>) {
      ^bb0(%x: i64, %old: i64):
        %j = linalg.index 1 : index
        %weight = arith.index_cast %j : index to i64
        %product = arith.muli %x, %weight : i64
        linalg.yield %product : i64
      }
      return
    }""")
    a, b = np.arange(10, 16), np.zeros((4, 6), np.int64)
    module.f(a, b)
    i, j = np.indices(b.shape)
    assert_same(b, a[(i - j) % 3 + j // 2] * j)
