"""Joining, splitting, rearranging and making arrays."""

import numpy as np
import pytest

import pydsl
from support.numpy_oracle import array, check, extent, function_of, integer, scalar


@pytest.mark.parametrize(
    "code",
    [
        "np.concatenate((a, b, a), i)",
        "np.concatenate([a, b, 1], None), np.concatenate(a[None]), np.concatenate(a, None)",
        "np.concatenate((a, b), dtype=np.float32)",
        "np.concatenate((b[:1], b[1:]), out=a) is None",
        "np.stack((a, b), i)",
        "np.hstack(a), np.vstack(a), np.hstack(a[None]), np.vstack(a[0])",
        "np.fromiter((x != 0 for x in a.flat), np.int8, i)",
        "np.stack(a, 1), np.stack([i, 2.5]), np.append(a, b), np.append(a, b, 0)",
        "np.hstack((a, b)), np.hstack((i, a[0])), np.vstack([a, b[0]]), np.dstack((a, b))",
        "np.column_stack((a[:, 0], b)), np.atleast_1d(i, a), np.atleast_2d(a[0])",
        "np.atleast_3d(a, a[0], i), np.array_split(a, 3, 1), np.split(a, [i, 3], -1)",
        "np.split(a, 2, i)",
        "np.r_[a, b], np.r_[0, a[0], i:3, 0:1:3j], np.c_[a, a[:, 0]], np.c_[i, 2]",
        "np.hsplit(a, (1,)), np.vsplit(a, 1), np.broadcast_shapes(a.shape, b.shape, 1)",
    ],
)
def test_joining(code):
    check(code, a=array("nm"), b=array("Nm"), i=integer(-3, 2), upstream=True)


@pytest.mark.parametrize(
    "code",
    [
        "np.roll(a, i), np.roll(a, (i, 7), (1, 0)), np.roll(a, -1, (0, 0)), np.roll(a, (1, i), 1)",
        "np.roll(a, 1, i)",
        "np.repeat(a, i, 1), a.repeat(2), np.repeat(i, 3)",
        "np.repeat(a, counts, 0), a.repeat([2], axis=-1)",
        "np.tile(a, i), np.tile(a, (2, 1, 2)), np.tile(i, 2)",
        "np.flipud(a), np.fliplr(a), np.rot90(a), np.rot90(a, i, (1, 0))",
        "np.lib.stride_tricks.sliding_window_view(a, (2, i))",
        "np.lib.stride_tricks.sliding_window_view(a, (1, 2), axis=(-1, 1)).sum(-1)",
        "np.pad(a, i), np.pad(a, ((0, 1), (2, i)), constant_values=((1, 2), (3, 4)))",
        "np.pad(a, (1, 2), 'edge'), np.pad(a, 1, 'empty')[1:-1, 1:-1]",
        "np.pad(a, (i, 11), 'reflect'), np.pad(a[0], 12, 'symmetric'), np.pad(a[0], 7, 'wrap')",
        "np.triu(a, i), np.tril(a, i), np.tril(a[0]), np.triu(a[None])",
        "np.diag(a, i), np.diag(a[0], i), np.trace(a, i), a.trace(dtype=complex)",
        "np.fill_diagonal(a, counts); np.fill_diagonal(a[1:], 1); a",
    ],
)
def test_rearranging(code):
    check(code, a=array("nm"), counts=array("N", "bi", low=0), i=integer(-1, 4), upstream=True)


@pytest.mark.parametrize(
    "code",
    [
        "np.take(a, k), a.take(k, 1), np.take(a, i, 0), np.take(a, i)",
        "np.take(a, k, i)",
        "np.delete(a, i), np.delete(a, k[0], 1), np.delete(a, a[:, 0] != 0, 0)",
        "np.take(a[0], 5 * k, mode='wrap'), np.take(a, 3 * k, 0, mode='clip')",
        "np.take_along_axis(a, k, 1), np.take_along_axis(a, k[0], None)",
        "np.flatnonzero(a), np.argwhere(a), np.argwhere(i), a[np.ix_(k[0], a[0] != 0)]",
        "np.unravel_index(abs(k), a.shape), np.unravel_index(i, (2, 1, 2))",
        "np.select([a == 0, a == 1], [7, a], i), np.select((a != 1,), (a[0],))",
    ],
)
def test_selecting(code):
    check(code, a=array("nm"), k=array("nk", "i", -2, 1), i=integer(-2, 2), upstream=True)


@pytest.mark.parametrize(
    "code",
    [
        "np.eye(i), np.eye(n, 3, i, a.dtype), np.identity(n, bool), np.tri(i, n, -1, int)",
        "np.triu_indices(n, i), np.tril_indices(n, i, 3), np.diag_indices(n)",
        "np.linspace(x, 7, i), np.linspace(-1, x, n, False, True), np.linspace(0, 5e-324, 4)",
        "np.linspace(a, x, n, axis=-1), np.linspace(-3, 9, 5, dtype=int)",
        "np.logspace(0, x, n), np.logspace(-1, 1, 3, base=2, dtype=np.float32)",
        "np.meshgrid(a, np.arange(3), x), np.meshgrid(a, a[1:], indexing='ij', sparse=True)",
        "np.mgrid[0:n, i:3], np.mgrid[i:n:2], np.mgrid[-1:1:4j, 0:2:0.5], np.mgrid[0:n:3j]",
        "np.ogrid[:n, 1:i:3j], np.indices((n, 2)), np.indices((2, n), a.dtype, sparse=True)",
        "np.fromfunction(lambda r, c: (r * c + 1) % 3 / 2, (n, i), dtype=a.dtype)",
    ],
)
def test_grids(code):
    arguments = {"a": array("n", "iuf"), "n": extent("n"), "x": scalar("if")}
    check(code, **arguments, i=integer(-1, 5), epsilons=8, upstream=True)


@pytest.mark.parametrize(
    "code",
    [
        "np.concatenate((a, a), 1), np.stack((a, a)), np.roll(a, 1, 0), np.tile(a, 2), np.triu(a)",
        "np.pad(a, 1), np.pad(a, 2, 'edge'), np.repeat(a, 2, 0), np.diff(a), np.outer(a, a)",
        "np.lib.stride_tricks.sliding_window_view(a, 2, 1), np.linspace(0, 1, len(a)), np.eye(3)",
    ],
)
def test_on_tensors(code):
    check(code, a=array("nm", "f"), on_tensors=True, upstream=True)


def test_assigning_the_shape_of_a_new_array():
    code = "b = a * 2; r, c = np.mgrid[:3, :i]; c.shape = b.shape = -1; r, c, b"
    check(code, a=array("nm", "f", layouts="C"), i=integer(0, 3))


@pytest.mark.parametrize(
    "code",
    [
        "a.shape = -1; a",
        "b = a; b.shape = -1; a",
        "b = a * 2; c = (b, 1); b.shape = -1; c",
        "b = a * 2; c = b if a[0, 0] else -a; b.shape = -1; c",
        "b = (a * 2).T; b.shape = -1; b",
    ],
)
def test_a_shape_that_another_name_would_see_is_refused(code):
    with pytest.raises(pydsl.CompileError, match="can be assigned only if the array is new"):
        pydsl.compile(function_of(code, ("a",)))(np.ones((2, 2)))


def test_sorting_a_tensor():
    @pydsl.compile
    def ordered(a: pydsl.Tensor[pydsl.f32, None]):
        return np.sort(a)

    assert "memref" not in ordered.mlir()
    assert ordered(np.array([2, 3, 1], np.float32)).tolist() == [1, 2, 3]
