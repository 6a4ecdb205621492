"""`@`, `dot` and `einsum`."""

import numpy as np
import pytest

import pydsl
from support.numpy_oracle import array, check, function_of

SMALL = {"low": -2, "high": 2}


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("k", "K"),
        ("mk", "k"),
        ("k", "kn"),
        ("mk", "Kn"),
        ("bmk", "kn"),
        ("bmk", "k"),
        ("k", "bkn"),
        ("mk", "bkn"),
        ("bmk", "Bkn"),
        ("aBmk", "bkn"),
        ("", "k"),
    ],
)
def test_matmul_and_dot(left, right):
    code = "a.dot(b), a @ b" if left else "a.dot(b)"
    # The sign of a zero depends on whether NumPy calls BLAS: its own `dot` and `@` disagree.
    check(code, a=array(left, **SMALL), b=array(right, **SMALL), any_zero_sign=True)


def test_products_into_an_operand():
    code = "a @= b; a[:] = b @ a; np.matmul(a, a.T, out=b); np.linalg.matmul(a, b)"
    check(code, a=array("nn", [np.int64]), b=array("nn", [np.int64]))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk", "nm Mk"),
        ("ij,kj->ki", "nm km"),
        ("bhqd,bhkd->bhqk", "abnd abmd"),
        ("i,j", "n m"),
        ("ij,ij->i", "nm NM"),
        ("ii", "nN"),
        ("iji->ij", "nmn"),
        ("ji", "nm"),
        ("ij->", "nm"),
        ("...i, i... -> ...", "nMk km"),
        ("ij,jk,kl->il", "nm mk kl"),
        ("i,ij,j,", "n nm m "),
        ("ij,j->k", "nm m"),
        ("i", "nm"),
    ],
)
def test_einsum(subscripts, shapes):
    arrays = dict(zip("abcd", (array(shape, **SMALL) for shape in shapes.split(" ")), strict=False))
    check(f"np.einsum({subscripts!r}, {', '.join(arrays)})", epsilons=16, **arrays)


@pytest.mark.parametrize(
    ("code", "op"),
    [
        ("a @ a.T", "linalg.matmul"),
        ("a @ a[0]", "linalg.matvec"),
        ("a[0] @ a", "linalg.vecmat"),
        ("np.dot(a[0], a[1])", "linalg.dot"),
        ("np.einsum('ij,kj->ik', a, a)", "linalg.matmul"),
        ("a[None] @ a[None]", "linalg.batch_matmul"),
    ],
)
def test_products_use_named_ops(code, op):
    assert f"{op} " in pydsl.compile(function_of(code, ("a",))).mlir(np.ones((3, 3)))
