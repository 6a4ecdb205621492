"""`Tensor[...]`: linalg on tensors."""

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
    return kernel_of(code).mlir()


@pytest.mark.parametrize("code", ["a[0] = 1; a", "a += 1; a", "b = a[1:]; b *= 2; b"])
def test_a_write_to_an_argument_is_refused(code):
    with pytest.raises(pydsl.CompileError, match="cannot write to a `Tensor` argument"):
        compile_on_tensors(code)


def kernel_of(code):
    function = function_of(code, ("a", "n"))
    function.__annotations__ = {"a": Tensor[f32, None], "n": int}
    return pydsl.compile(function)


def test_a_write_that_may_be_to_an_argument_raises_if_it_is():
    kernel = kernel_of("b = a if n else a * 2; b[0] = 1; b")
    a = np.full(2, 3, f32)
    assert kernel(a, 0).tolist() == [1, 6]
    with pytest.raises(ValueError, match="read-only"):
        kernel(a, 1)


def test_a_choice_of_tensors_is_one_result():
    assert "-> tensor<?xf32> {" in compile_on_tensors("a if n else a * 2")


def test_a_recursive_kernel_is_on_tensors():
    @pydsl.compile
    def halve(a: Tensor[f32, None], n: int):
        if n == 0:
            return a * 1
        b = halve(a, n - 1)
        b /= 2
        return b

    assert "memref" not in halve.mlir()
    assert halve(np.full(2, 8, f32), 2).tolist() == [2, 2]


def test_a_kernel_with_other_arrays_works_in_memory():
    @pydsl.compile
    def mixed(a: Tensor[f32, None], out):
        out += a
        return a[1:], out[1:]

    new, view = mixed(a := np.ones(2, f32), out := np.ones(2, f32))
    assert out.tolist() == [2, 2] and np.shares_memory(view, out)
    assert new.tolist() == [1] and new.flags.writeable and not np.shares_memory(new, a)


def test_a_kernel_without_a_tensor_form_works_in_memory():
    kernel = kernel_of("b = a * 2; c = b[1:] if n else b.reshape(-1, 3).T[0]; c[0] = 0; b")
    assert kernel(np.ones(3, f32), 1).tolist() == [2, 0, 2]
    assert "memref" in kernel.mlir()
