"""Operators and ufuncs on arrays. What each does to one element is tested with the scalars."""

import numpy as np
import pytest

import pydsl
from pydsl.library.ufuncs import UFUNCS
from support.numpy_oracle import EXHAUSTIVE, array, check, function_of, integer, scalar
from support.python_oracle import assert_same_as_python, on


def takes(ufunc, letter):
    return any(signature.startswith(letter * ufunc.nin) for signature in ufunc.types)


def batches(items, size):
    size = 1 if EXHAUSTIVE else size
    return [items[start : start + size] for start in range(0, len(items), size)]


@pytest.mark.parametrize(
    ("kinds", "batch"),
    [
        (kinds, batch)
        for kinds, group in (
            ("f", [ufunc for ufunc in UFUNCS if takes(ufunc, "d")]),
            ("i", [ufunc for ufunc in UFUNCS if not takes(ufunc, "d")]),
        )
        for batch in batches(group, 12)
    ],
    ids=lambda value: value if isinstance(value, str) else value[0].__name__,
)
def test_every_ufunc(kinds, batch):
    calls = [f"np.{ufunc.__name__}({', '.join('ab'[: ufunc.nin])})" for ufunc in batch]
    kinds = "biufc" if EXHAUSTIVE else kinds
    check(", ".join(calls), a=array("nm", kinds, 1), b=array("m", kinds, 1, 3))


@pytest.mark.parametrize(
    "code",
    [
        "a + b, a * x, x * b, a == b, a != x, abs(a)",
        "a - b, -a, a / (b + 5), a**2, (1, 2.5) * a[..., None]",
        "a < b, x >= a, a.T + a.T[::-1], a[:, None] * a",
        "a[i:] + b[j:], a[:, :i] * a[:, :j] + b[:, i:]",
        "a += b; a *= x; a",
        "a /= 4; a **= 2; a -= a[:1]; a",
        "np.add(a, b, out=a), np.multiply(x, 2, a), np.less(a, b, out=(a,))",
        "np.add(a, b, dtype=np.float32), np.add(a, 1.0, out=a, casting='unsafe')",
        "np.add(a, a, out=a, where=b != 0)",
        "np.multiply.outer(a, b[0]), np.add([1, 2], (x, x))",
        "np.where(a, a, b), np.where(b != 0, x, a), np.where(i > 0, x, 1.5)",
        "np.clip(a, x, b), a.clip(max=x), np.clip(a, -1000, 1000), np.clip(x, i, 2)",
        "np.round(a), np.around(b * 7.0, 1), a.round(-1), np.round(x)",
        "a.astype(bool), a.astype('c8'), a.astype(a.dtype, copy=False), np.float32(b)",
        "a.astype(b.dtype, casting='safe')",
        "a.real, a.imag, np.real(b.T[::-1]), np.imag(x), a.conj(), a.conjugate()",
    ],
)
def test_broadcasting_and_promotion(code):
    arrays = {"a": array("nm", low=0), "b": array("NM", low=0)}
    check(code, **arrays, x=scalar("biuf", low=0), i=integer(-2, 2), j=integer(-2, 2))


def test_integer_operators():
    code = "a &= b; a <<= 1; a // b, a % x, a | b, a ^ x, ~a, a >> b, divmod(a, b), a**b"
    check(code, a=array("n", "iu"), b=array("n", [np.int8, np.uint8]), x=integer(0, 3))


def test_python_ints_that_do_not_fit():
    a, x = array("n", [np.uint8]), integer(-300, 600)
    check("a < x, a == 1000, np.where(a > 1, a, x)", a=a, x=x)
    check("a + x", a=a, x=x)
    if np.lib.NumpyVersion(np.__version__) >= "2.1.0":
        check("np.clip(a, x, x + 200)", a=a, x=x)


def test_parts_of_complex_arrays_are_views():
    check("a.real *= 2; a.imag[1:] = 7; a[::-1].imag", a=array("nm", "c"))


def test_truth_and_conversion():
    check("1 if a[:i] else 0", a=array("n"), i=integer(0, 2))
    check("float(a[:1])", a=array("n", "f"))


def test_an_unknown_keyword_is_refused_by_name():
    with pytest.raises(pydsl.CompileError, match="signature"):
        pydsl.compile(function_of("np.add(a, a, signature='dd->d')", ("a",)))(np.ones(3))


@on((np.arange(3, dtype=np.uint64),), (np.arange(3, dtype=np.int8),))
def test_where_takes_a_constant_that_does_not_fit_as_this_numpy_does(a):
    return np.where(a > 1, a, -200)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_clipping_between_numbers_keeps_the_sign_of_a_zero(dtype):
    def clipped(a, zero):
        return np.clip(a, 0, 1), np.clip(a, zero, 1), np.clip(a, -1, zero), a.clip(-zero, 1)

    assert_same_as_python(clipped, (np.array([-0.0, 0.0, -2, np.nan] * 9, dtype), 0.0))
