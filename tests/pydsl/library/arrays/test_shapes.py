"""Attributes, views, reshaping and new arrays."""

import numpy as np
import pytest

import pydsl
from support.numpy_oracle import array, check, extent, function_of, integer, scalar
from support.python_oracle import on

AXIS = integer(-4, 3)


@pytest.mark.parametrize(
    "code",
    [
        "a.shape, a.ndim, a.size, a.itemsize, a.nbytes, np.shape(a), np.ndim(i), np.size(a, -1)",
        "a.T, a.mT, a.transpose(1, 2, 0), a.transpose((0, -1, 1)), np.permute_dims(a, (2, 1, 0))",
        "np.matrix_transpose(a), a.swapaxes(0, -1), np.moveaxis(a, (0, 1), (-1, 0))",
        "np.swapaxes(a, i, 0), np.moveaxis(a, 0, i)",
        "np.flip(a), np.flip(a, (0, 2)), np.flip(a, i)",
        "np.expand_dims(a, (0, -1)), np.expand_dims(a, i), a.squeeze(), np.squeeze(a[None], 0)",
        "a[:, :i].squeeze(1)",
        "a.transpose(0, 0, 1)",
        "a.diagonal(), np.diagonal(a, i, 2, 0)",
        "np.broadcast_to(a[:, :i], (2, *a.shape)), np.broadcast_to(i, (2, 3))",
        "a.ravel(), a[1:].ravel(), a[:, :1].ravel(), a.ravel('F'), a.flatten(), a.flatten('F')",
        "np.ascontiguousarray(a), np.asfortranarray(a), np.ascontiguousarray(a[0], complex)",
        "a.reshape(-1), a.reshape(len(a), -1), np.reshape(a, (-1, a.shape[2], 1))",
        "a.reshape(a.shape[::-1]), a.reshape((2, -1), order='F')",
        "a.reshape(i, -1), a[..., ::2].reshape(-1, i, 2)",
        "a[0].reshape(i, 2 - i), a[0, 0, :1].reshape(())",
        "a.copy(), np.copy(a), np.array(a), np.asarray(a), np.asanyarray(a, 'c16')",
    ],
)
def test_views_and_copies(code):
    check(code, a=array("nmk", [np.float32, np.uint8]), i=AXIS)


def test_strides_and_flags():
    flags = "a.flags.c_contiguous, a[:1].flags.f_contiguous, a.flags.writeable"
    check(f"a.strides, a[::2, 1].strides, {flags}", a=array("34"))


def test_views_of_another_dtype():
    code = "b = a * 2; b.view(np.int32)[...] ^= 1 << 22; b, a.view('u4').view('i4'), a.view()"
    check(code, a=array("nm", [np.float32]))


@pytest.mark.parametrize(
    "code",
    [
        "np.array([k / 2 for k in range(i)]), np.array(range(i + 1))",
        "np.array([x for x in a], int)",
        "np.array([[j * k for j in range(i + 1)] for k in range(len(a) + 1)])",
        "np.asarray([a[: max(k, i)] for k in range(i + 1)]), np.array([k for k in range(5000)])",
        "np.array([a[:k] for k in range(i + 1)])",
    ],
)
def test_arrays_from_comprehensions(code):
    check(code, a=array("n", "i"), i=integer(0, 4))


def test_an_empty_comprehension_whose_type_would_differ_raises():
    squares = pydsl.compile(function_of("np.array([k * k for k in range(n)])", ("n",)))
    assert squares(3).tolist() == [0, 1, 4]
    with pytest.raises(ValueError, match="another dtype or rank"):
        squares(0)


def test_extreme_fill_values():
    check("np.full(2, 2**63), np.arange(i, 260, dtype=np.uint8)", i=integer(250, 262))


def test_a_shape_whose_size_wraps_around_is_not_accepted():
    check("a.reshape(2**62 + 1 + i, 4)", a=array("4"), i=integer(0, 0))


@pytest.mark.parametrize(
    "code",
    [
        "np.zeros(i), np.ones((n, i), a.dtype), np.full([2, n], x), np.full(n, x, dtype=bool)",
        "np.zeros_like(a), np.ones_like(a, int), np.full_like(a, x), np.zeros_like(a, shape=n)",
        "np.empty((n, 2)).shape, np.empty_like(a).shape, np.ndarray((n,), np.int8).itemsize",
        "np.zeros(()), np.full((2, n), a), np.zeros(np.array([2, 3])), np.zeros_like(x)",
        "np.array([[x, 1], [i, 2]]), np.array(x), np.array([]), np.array((a, a), ndmin=3)",
        "np.array([x, i], np.uint8), np.asarray(range(3)), np.array([a, a[:i]])",
        "np.arange(n), np.arange(i, n), np.arange(n, i, -2), np.arange(1, n, i, dtype=a.dtype)",
        "np.arange(x), np.arange(0.5, n, 0.3), np.arange(x, -1, -0.75, np.float32)",
    ],
)
def test_creation(code):
    arguments = {"a": array("n", "iuf"), "n": extent("n"), "x": scalar("if", low=0)}
    check(code, **arguments, i=integer(-1, 5))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("np.zeros(3, dtype=object)", "dtype object cannot be compiled"),
        ("np.array(['a'])", "cannot make an array from str"),
        ("a[1:].squeeze()", "cannot tell at compile time which axes"),
        ("a.reshape(3, copy=True)", "`ndarray.reshape` does not support the keyword `copy`"),
        ("a.ravel('K')", "`order='K'` is not supported"),
    ],
)
def test_refusals(code, message):
    with pytest.raises(pydsl.CompileError, match=message):
        pydsl.compile(function_of(code, ("a",)))(np.ones(3))


@on((np.ones(1), 1), (np.ones(1), 2))
def test_rows_that_are_never_made_cannot_be_ragged(a, n):
    return np.array([a[:k] for k in range(n)])


@on((np.ones((2, 0)), -1), (np.ones((0, 2)), -1))
def test_a_negative_count_may_repeat_nothing(a, n):
    return np.repeat(a, n, 1)


def test_zeros_that_the_allocator_provides_are_zero_in_reused_and_fresh_memory():
    @pydsl.compile
    def blank(n):
        grid = np.zeros((n, n))
        grid[1] = 2
        return grid

    assert "its zeros cost nothing until used" in str(blank.specialize(2).explain())
    for n in (2, 2, 100, 100, 2100, 2100):
        grid = blank(n)
        assert np.count_nonzero(grid) == np.count_nonzero(grid[1] == 2) == n
        grid[:] = 1
        del grid
    with pytest.raises(MemoryError):
        blank(1 << 28)
    with pytest.raises(ValueError, match="negative"):
        blank(-1)
