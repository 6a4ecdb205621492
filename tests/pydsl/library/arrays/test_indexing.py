"""Loads, stores and augmented assignments through every kind of subscript."""

import numpy as np
import pytest

import pydsl
from support.numpy_oracle import array, check, function_of, integer, scalar
from support.python_oracle import on

INDEX = integer(-7, 7)
POSITIONS = {"kinds": "iiu", "low": -2, "high": 2}


@pytest.mark.parametrize(
    "code",
    [
        "a[i, j], a[-1, 0], a[i][j]",
        "a[i], a[:, j], a[..., -1], a[None, i, ..., None], a[()], a[...]",
        "a[1:], a[:-1, 2:-1], a[::-1], a[-2::-1, :0:-2], a[2:5, -3:], a[7:], a[1::3], a[3:1]",
        "a[1:][:-1] + a[:-2], a[10**30 :], a[:: -(10**30)], a[:: 2**40]",
        "a[i:j], a[:i, j:], a[i:j:-1], a[j::-2]",
        "a[i:j:k], a[:, ::k]",
        "a[np.int8(i), np.array(j)], a[np.array(j)], a[np.uint8(1) :]",
        "a[i, j, 0]",
        "a[i, :: k // 9]",
        "a[i, ::0]",
        "a[..., ...]",
        "a[i / 2]",
        "a.item(j), a.item(0, -1), a[np.s_[i:, ::2]]",
        "sum(row[0] * 1.0 for row in a), len(a), i in a",
    ],
)
def test_basic_loads(code):
    check(code, a=array("nm"), i=INDEX, j=INDEX, k=integer(-3, 3))


@pytest.mark.parametrize(
    "code",
    [
        "a[i, j] = x; None",
        "a[i:j] = x; a[None, 0] = (x,); a.T[0].fill(1); None",
        "a[i] = v; a[:, ::-1] = v[None, None]; None",
        "a[:, i:j] = v[j:]; None",
        "a[1:] = a[:-1]; a[:] = a[::-1, ::-1]; a[0], a[-1] = a[-1], a[0]; None",
        "a[1:] += a[:-1]; a[i, j] *= x; a[:, 0] -= x; None",
        "a.T[:1, :1][()] = v[:1]; None",
        "np.copyto(a, v); np.copyto(a, x, where=v > 0); None",
    ],
)
def test_basic_stores(code):
    check(code, a=array("nm"), v=array("M", low=0), x=scalar(low=0), i=INDEX, j=INDEX)


@pytest.mark.parametrize(
    "subscript",
    [
        "p",
        ":, p, ::-1",
        "p, q[:, None], 0",
        "p, :, p",
        "0, :, p",
        "None, 1:, p, -1",
        ":, p, ..., p",
        "[0, -1], [[0], [0]]",
        "[], ",
        "m",
        "m[:, :, 0]",
        ":, m[0], None",
        "m[:, 0, 0], :, p[:1]",
    ],
)
def test_advanced(subscript):
    code = f"""
        picked = a[{subscript}]
        a[{subscript}] = 1
        b = a.copy()
        a[{subscript}] = picked[::-1]
        a[{subscript}] *= x
        picked, b
    """
    positions = {"p": array("r", **POSITIONS), "q": array("s", **POSITIONS)}
    check(code, a=array("nmk"), m=array("nmk", "b"), x=scalar("bi", 0), **positions)


def test_masks_and_values_must_fit():
    check("a[m] = v; a[m]", a=array("n", "f"), m=array("N", "b"), v=array("k", "if"))


def test_a_lone_mask_takes_values_of_one_axis():
    check("a[a > 0, ...] = a[None, :1]; a[a > 0] = a[None, :1]; None", a=array("3", "f"))


def test_an_array_may_index_itself():
    check("a[a] = a[::-1]; a[a > 1] = a[0]; None", a=array("n", "i", -2, 2))


def test_nonzero():
    check("np.nonzero(a), np.where(a[0]), a.T.nonzero()", a=array("nm", low=0, high=1))


def test_ufunc_at_counts_repeats():
    code = "np.add.at(a, p, v); np.maximum.at(a, (p, 0), 2); np.add.at(a, 0, 1); None"
    check(code, a=array("nm", "if"), p=array("r", **POSITIONS), v=array("rm", "i"))


def test_no_axes():
    code = "a[()] += 1; a[...] *= 2; a[None], a[...], a * 2, -a, float(a), int(a), bool(a), a.T"
    check(code, a=array("", "if"))


@pytest.mark.parametrize(
    "write", ["a[0] = 1", "a[1:][...] = 1", "a += 1", "a[a > 0] = 0", "np.negative(a, a)"]
)
def test_read_only_arrays_raise_on_a_write(write):
    check(f"{write}; a", a=array("3", "f", writable=False))


def test_a_bool_index_adds_an_axis():
    check("a[1:, i > 0] = 1; a[i > 0], a[..., True]", a=array("nm"), i=integer(-1, 2))


def test_trimmed_slices_share_one_extent():
    stencil = function_of("a[1:-1] = a[2:] + a[:-1][:-1]; None", ("a",))
    text = pydsl.compile(stencil).mlir(np.ones(5))
    assert "stretch" not in text and "ValueError" not in text


@on(*[(np.arange(5), np.uint64(n)) for n in (2, 2**63, 2**64 - 1)])
def test_unsigned_slice_bounds_are_clamped(a, n):
    return a[n:], a[:n], a[::n], a[n::-1], a[: np.uint64(2**63)]


@on(*[(np.ones((2, 2, 3)), np.zeros(n, int), np.array([0, 5])) for n in (0, 1)])
def test_indices_that_broadcasting_leaves_unused_are_not_checked(a, p, q):
    a[p, q[:, None]] = 2
    return a[p, q[:, None]]


@on(*[(np.ones(2, np.int8), i, x) for i in (1, 2) for x in (300, np.int64(300), np.nan, 1j)])
def test_a_bad_index_comes_before_a_bad_value(a, i, x):
    a[i] = x
