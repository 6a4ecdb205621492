"""`Tensor[...]`: linalg on tensors, and the writes that values can and cannot stand for."""

import re

import numpy as np
import pytest

import pydsl
from pydsl import Tensor, f32
from support.numpy_oracle import array, check, function_of, integer
from support.upstream import upstream_llvm_ir


def operations(text):
    return re.findall(r"= (\w+\.\w+)", text)


def test_a_fixed_product_is_three_ops_and_a_constant():
    @pydsl.compile
    def product(a: Tensor[f32, 4, 8], b: Tensor[f32, 8, 2]):
        return a @ b

    expected = ["arith.constant", "linalg.fill", "linalg.matmul", "tensor.empty"]
    assert sorted(operations(product.mlir())) == expected


def test_named_extents_need_no_checks():
    @pydsl.compile
    def layer(x: Tensor[f32, "N", "D"], w: Tensor[f32, "D", "H"], b: Tensor[f32, "H"]):  # noqa: F821
        return x @ w + b

    assert "ValueError" not in layer.mlir()


def test_only_a_fixed_extent_of_one_broadcasts():
    @pydsl.compile
    def add(a: Tensor[f32, None], b: Tensor[f32, None]):
        return a + b

    with pytest.raises(ValueError, match="could not be broadcast"):
        add(np.ones(3, f32), np.ones(1, f32))


WEIGHTS = np.arange(3, dtype=f32)


def test_a_global_array_is_a_tensor_too():
    @pydsl.compile
    def scale(a: Tensor[f32, 3]):
        return a * WEIGHTS

    assert "memref" not in scale.mlir()
    assert scale(np.full(3, 2, f32)).tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    "code",
    [
        "a * v + 1, a.T[::-1], a[i], a[1:, None, ::2], a[i, 0], a.real, np.where(a != 0, a, v)",
        "a.sum(), a.mean(-1, keepdims=True), a.argmax(0), a.cumsum(1), a.var(i)",
        "a @ v, a @ a.T, np.einsum('ij,kj,j->ik', a, a, v), a[None, None] @ a.T",
        "a.reshape(-1, 1), a.T.ravel(), a.diagonal(i), np.broadcast_to(v, a.shape), a.copy()",
        "a.reshape(a.shape[::-1]), a[..., None].reshape(len(a), -1, 2), a[:1, :1].reshape(())",
        "a[a != 0], a[[0, -1]], np.nonzero(v), np.array([v, v]), np.array([i, 2]), np.arange(i)",
        "b = a.copy(); b[i] = v; b[1:, ::2] *= b[:-1, ::2]; b[0, 0] = 1; b[b == 0] = 2; b",
        "b = a * 1; b[None, [0, 0]] = v; b[:, v != 0] = 0; b += a; b[...] = b[::-1]; b",
        """
        b = np.zeros(a.size, a.dtype).reshape(a.shape)
        for k in range(len(a)):
            if k != i:
                b[k] += a[k]
        for _ in range(i):
            b = b * b
        b
        """,
    ],
)
def test_results_agree_with_numpy(code):
    arrays = {"a": array("nm", "iffc", -1, 1), "v": array("m", [np.int8])}
    check(code, **arrays, i=integer(-2, 2), on_tensors=True, epsilons=16)


def test_upstream_lowers_a_loop_that_rebinds_a_tensor():
    upstream_llvm_ir(compile_on_tensors("for _ in range(n):\n    a = np.tanh(a - a.mean())\na"))


def test_upstream_lowers_an_early_return_of_a_tensor():
    upstream_llvm_ir(compile_on_tensors("if n:\n    if a[0]:\n        return a * 2\na + 1"))


def test_a_write_in_a_while_loop():
    @pydsl.compile
    def square(a: Tensor[f32, None]):
        b = a + 1
        while b[0] < 100:
            b *= b
        return b

    assert square(np.array([1, 0], f32)).tolist() == [256, 1]


def compile_on_tensors(code):
    function = function_of(code, ("a", "n"))
    function.__annotations__ = {"a": Tensor[f32, None], "n": int}
    return pydsl.compile(function).mlir()


@pytest.mark.parametrize(
    "code",
    ["a[0] = 1; a", "a += 1; a", "b = a[1:]; b *= 2; b", "b = a if n else a * 2; b[0] = 1; b"],
)
def test_a_write_to_an_argument_is_refused(code):
    with pytest.raises(pydsl.CompileError, match="cannot write to a `Tensor` argument"):
        compile_on_tensors(code)


@pytest.mark.parametrize(
    "code",
    [
        "b = a * 2; c = b; b += 1; c",
        "b = a * 2; c = b[1:]; b[1] = 0; c",
        "b = a * 2; c = b[1:]; c += 1; b",
        "b = a * 2; np.negative(a, out=b); b",
        "b = a * 2; c = b if n else a * 3; b[0] = 0; c",
        "b = a * 2; c = b if n else a * 3; c[0] = 0; b",
        "b = c = a * 2\nfor _ in range(n):\n    b[0] = 1\n    c[1] = 2\nb, c",
        "b = a * 2\nfor _ in range(n):\n    c = b\n    c += 1\nn",
        "b, c = a * 2, a * 3\nfor _ in range(n):\n    b += c\n    c = b\nb",
    ],
)
def test_a_write_that_another_name_would_see_is_refused(code):
    with pytest.raises(pydsl.CompileError, match="another name or a view sees it"):
        compile_on_tensors(code)


def test_tensors_and_other_arrays_do_not_mix():
    @pydsl.compile
    def mixed(a: Tensor[f32, None], b):
        return a + b

    with pytest.raises(pydsl.CompileError, match="cannot mix a `Tensor`"):
        mixed(np.ones(2, f32), np.ones(2, f32))
