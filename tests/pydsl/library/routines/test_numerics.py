"""Products, differences, averages and comparisons."""

import numpy as np
import pytest

from support.numpy_oracle import array, check, integer, scalar

NUMBERS = "iuffc"


@pytest.mark.parametrize(
    "code",
    [
        "np.outer(a, b), np.inner(a, b), np.inner(a[0], b[0]), np.inner(a, 2), np.vdot(a, a[::-1])",
        "np.tensordot(a, b, (1, -1)), np.tensordot(a, b, 0), np.tensordot(a, a)",
        "np.tensordot(a[None], b.T, 1), np.tensordot(a, a.T, ([1, 0], [0, 1]))",
        "np.kron(a, b), np.kron(a[0], b), np.vecdot(a[:, None], b)",
    ],
)
def test_products(code):
    check(code, a=array("nm"), b=array("kM"), upstream=True)


def test_cross():
    code = "np.cross(a, b), np.cross(b, b[::-1]), np.cross(a.T, a.T[::-1], axis=0)"
    check(code, a=array("n3", NUMBERS), b=array("3", NUMBERS), upstream=True)


@pytest.mark.parametrize("function", ["np.convolve", "np.correlate"])
def test_convolution(function):
    calls = ", ".join(f"{function}(a, v, {mode!r})" for mode in ("full", "same", "valid"))
    check(calls, a=array("n"), v=array("m"), upstream=True)


def test_a_long_convolution_is_not_padded_with_zeros():
    code = (
        "v[0] = np.inf; np.convolve(np.tile(a, 300), v), np.convolve(np.tile(a, 9), v[1:], 'same')"
    )
    check(code, a=array("9", [float], low=1), v=array("4", [float]))


@pytest.mark.parametrize(
    "code",
    [
        "np.diff(a), np.diff(a, i, 0), np.diff(a, 2, prepend=0, append=a)",
        "np.diff(a, axis=i)",
        "np.gradient(a), np.gradient(a, 0.5, axis=-1), np.gradient(a, np.arange(len(a)) ** 2, 2)",
        "np.trapezoid(a), np.trapezoid(a, x), np.trapezoid(a, dx=0.5, axis=0), np.trapezoid(a, a)",
        "np.polyval(x, a / 4), np.polyval([1, 0, 2], i), np.polyval(x, 1)",
        "np.average(a), np.average(a, 0, returned=True), np.average(a, 1, x, True, keepdims=True)",
        "np.average(a, weights=a), np.average(a, (1, 0), a)",
        "np.cov(a), np.cov(x), np.cov(a, x, bias=True), np.cov(a, rowvar=False, ddof=i)",
        "np.corrcoef(a), np.corrcoef(x, x[::-1])",
    ],
)
def test_statistics(code):
    arguments = {"a": array("nm", NUMBERS), "x": array("m", NUMBERS)}
    check(code, **arguments, i=integer(-1, 2), epsilons=16, upstream=True)


@pytest.mark.parametrize(
    "code",
    [
        "np.isclose(a, b, 0.3), np.isclose(a, x, atol=1, equal_nan=True), np.isclose(x, 1)",
        "np.allclose(a, a), np.allclose(a, b, atol=9, equal_nan=True), np.isclose(1 / a, 1 / b)",
        "np.array_equal(a, b), np.array_equal(a, a), np.array_equal(a, a, True)",
        "np.nan_to_num(a / b), np.nan_to_num(x), np.nan_to_num(a, False, 2, 3, -3)",
        "np.isposinf(a / b), np.isneginf(a / b)",
        "np.angle(a), np.angle(x, deg=True), np.sinc(a), np.sinc(x)",
    ],
)
def test_pointwise(code):
    a, b = array("nm", nan=0.1), array("M", nan=0.1)
    check(code, a=a, b=b, x=scalar(), epsilons=8, upstream=True)


def test_narrow_integers_are_compared_as_floats():
    check("np.isclose(a, b, atol=3)", a=array("n", [np.uint8]), b=array("n", [np.uint8]))


def test_questions_about_types():
    code = """
        t = np.promote_types(np.result_type(a, x), np.dtype("i2"))
        kinds = np.issubdtype(t, np.floating), np.isdtype(t, "integral"), np.can_cast(a.dtype, t)
        sorts = np.iscomplexobj(a), np.isrealobj(x), np.isscalar(a), np.isscalar(x)
        np.astype(np.ravel(a), t), kinds, sorts, np.finfo(np.float32).eps, np.iinfo(np.int8).min
    """
    check(code, a=array("nm"), x=scalar(), examples=3, upstream=True)
