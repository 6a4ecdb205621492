"""`np.linalg`."""

import numpy as np
import pytest

import pydsl
from support.numpy_oracle import array, check, integer

# A large diagonal out of place keeps the matrix well conditioned, and forces rows to be exchanged.
REGULAR = "m = a + (np.eye(a.shape[-1], dtype=bool)[::-1] * np.uint8(60)).astype(a.dtype); "


@pytest.mark.parametrize(
    ("code", "extents"),
    [
        ("np.linalg.solve(m, b), np.linalg.solve(m, b[:, 0]), np.linalg.inv(m)", "nn"),
        ("np.linalg.solve(m, b), np.linalg.inv(m)", "knn"),
        ("np.linalg.det(m), np.linalg.slogdet(m), np.linalg.slogdet(m[None]).sign", "nn"),
        ("np.linalg.det(m)", "knn"),
        (
            "np.linalg.cholesky(m[..., ::-1, :]), np.linalg.cholesky(m[..., ::-1], upper=True)",
            "knn",
        ),
        ("np.linalg.matrix_power(a, i), np.linalg.matrix_power(m, -2)", "nn"),
    ],
)
def test_small_matrices(code, extents):
    arguments = {"a": array(extents, "iffc"), "b": array("Nr", "iffc"), "i": integer(0, 5)}
    check(REGULAR + code, **arguments, epsilons=128, upstream=True)


@pytest.mark.parametrize(
    "code",
    [
        "np.linalg.norm(a), np.linalg.norm(a, axis=i, keepdims=True), np.linalg.norm(a, 'fro')",
        "[np.linalg.norm(a, p, 1) for p in (0, 1, 2, 3, -0.5)], np.linalg.norm(a[0], i)",
        "[np.linalg.norm(a, p) for p in (1, -1, np.inf, -np.inf)], np.linalg.norm(a, 1, (1, 0))",
    ],
)
def test_norms(code):
    check(code, a=array("3m"), i=integer(-2, 2), epsilons=16, upstream=True)


@pytest.mark.parametrize(
    "code",
    [
        "np.linalg.inv(a[:, 1:])",
        "np.linalg.det(a[0])",
        "a[1] = 0; np.linalg.solve(a, a)",
        "a[:, 1] = 0; np.linalg.det(a), np.linalg.slogdet(a)",
        "a[2, 2] = -1; np.linalg.cholesky(a)",
    ],
)
def test_matrices_without_an_answer(code):
    check(code, a=array("33", [float], layouts="C"))


@pydsl.compile
def factorizations(a, positive):
    x = np.linalg.solve(a, positive)
    return x, np.linalg.slogdet(a), np.linalg.cholesky(positive)


@pytest.mark.parametrize("unit", [1, 1j])
def test_matrices_of_several_blocks(unit):
    for size in (32, 33, 64, 131):
        real, imaginary = np.random.default_rng(size).normal(size=(2, size, size))
        a = real + unit * imaginary
        positive = a @ a.conj().T + np.eye(size)
        expected = factorizations.py_func(a, positive)
        for ours, theirs in zip(factorizations(a, positive), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-10 * np.abs(theirs).max())
