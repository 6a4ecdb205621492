"""`pydsl.emit`: each form has the ops that it promises, and means what the function means."""

import copy
import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import ir
import pydsl
from kernels.learning import attention, conv_layer, convolution, layer_norm, softmax
from pydsl import Array, emit, f32, prange
from support.commands import pydsl_command
from support.upstream import mlir_opt
from support.upstream_runner import call_upstream


def data(*shapes):
    random = np.random.default_rng(0)
    return tuple(random.uniform(-1, 1, shape) for shape in shapes)


def assert_means_the_same(text, function, args):
    ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
    got, want = call_upstream(text, function.__name__, *ours), function(*theirs)
    for a, b in zip([*got, *ours], [*([] if want is None else [want]), *theirs], strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-10, atol=1e-13)


def saxpy(a, x, y):
    for i in prange(len(x)):
        y[i] += a * x[i]


def statistics(x):
    total, greatest = 1.0, -9.0
    for i in prange(x.shape[0]):
        for j in prange(x.shape[1]):
            total += x[i, j]
            greatest = max(greatest, x[i, j])
    return total * greatest


def running(x):
    for i in prange(1, len(x)):
        x[i] += x[i - 1]


def histogram(x, counts):
    for i in prange(len(x)):
        counts[int(x[i] > 0)] += 1


@pytest.mark.parametrize(
    ("function", "args", "count"),
    [
        (saxpy, (2.0, *data(5, 5)), 1),
        (statistics, data((4, 3)), 1),
        (running, data(5), 0),
        (histogram, data(9, 2), 0),
    ],
)
def test_a_prange_is_parallel_only_if_its_iterations_are_independent(function, args, count):
    text = emit(function, args)
    assert text.count("scf.parallel") == count
    assert "pydsl." not in text
    assert_means_the_same(text, function, args)


def test_a_kernel_for_one_thread_has_no_parallel_loop():
    kernel, args = pydsl.compile(threads=1)(saxpy), (2.0, *data(5, 5))
    assert emit(kernel, args) == kernel.mlir(*args)


def matmul(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


MATRICES = data((5, 6), (6, 7), (5, 7))


def test_the_default_is_the_text_of_mlir():
    for function, args in [(matmul, MATRICES), (layer_norm, data((3, 4), 4, 4))]:
        assert emit(function, args) == pydsl.compile(function).mlir(*args)


def test_the_schedule_is_applied():
    def schedule(steps):
        steps.tile("i", 4)
        steps.parallelize("i.tile")

    text = emit(pydsl.compile(schedule=schedule)(matmul), MATRICES, checks=False)
    assert re.search(r"scf.parallel .* step \(%c4\)", text)
    assert_means_the_same(text, matmul, MATRICES)


def test_upstream_tiles_the_affine_form():
    text = emit(matmul, MATRICES, form="affine")
    assert not re.search(r"scf\.|memref.load|memref.store", text)
    tiled = mlir_opt(text, "--affine-loop-tile=tile-size=4")
    assert tiled.count("affine.for") == 6
    assert_means_the_same(tiled, matmul, MATRICES)


def flip(a, n):
    b = a * 2
    for i in range(n):
        for j in range(a.shape[1] - 1, i, -1):
            b[i, j] = a[n - 1 - i, j] + a[i - 1, j]
    return b


def test_only_an_index_that_may_be_negative_is_not_affine():
    args = (*data((4, 5)), 4)
    text = emit(flip, args, form="affine")
    assert not re.search(r"scf\.|linalg|memref.store", text)
    assert text.count("memref.load") == 1
    assert_means_the_same(text, flip, args)


def guarded(a, i):
    assert i != 7
    if i > 100:
        raise ValueError(f"{i} is too far")
    return a[i * i] // i


@pytest.mark.parametrize("form", ["memref", "tensor", "affine"])
def test_checks(form):
    args = np.arange(5), 2
    assert not re.search(r"assert|pydsl\.", emit(guarded, args, form=form, checks=False))
    usual = emit(guarded, args, form=form)
    assert "AssertionError" in usual
    assert "pydsl.check_" not in usual
    checked = emit(pydsl.compile(checks=False)(guarded), args, form=form, checks=True)
    assert "pydsl.check_index" in checked
    assert "pydsl.check_mul" in checked


def test_a_check_in_a_gather_still_raises():
    def gather(x, places):
        return x[places]

    (x,) = data(3)
    run = pydsl.jit(emit(gather, (x, np.arange(2)), checks=True)).gather
    assert list(run(x, np.array([-3, 2]))) == [x[0], x[2]]
    with pytest.raises(IndexError):
        run(x, np.array([0, 3]))


def test_static_shapes_reach_into_tuples_and_need_an_example():
    def first(pair, *rest):
        return pair[0][0] + rest[0][0, 0]

    a, b = data(3, (2, 5))
    assert re.search(r"memref<3xf64>.*memref<2x5xf64>", emit(first, ((a, 1), b), static=True))
    assert "memref<2x3xf32>" in emit(softmax, (Array[f32, 2, 3],), static=True)
    with pytest.raises(TypeError, match="need an example array or fixed extents"):
        emit(softmax, (Array[f32, 2, None],), static=True)


def test_locations():
    assert "test_emit.py" not in emit(matmul, MATRICES)
    assert "test_emit.py" in mlir_opt(
        emit(matmul, MATRICES, locations=True), "--mlir-print-debuginfo"
    )


def test_wrong_arguments():
    with pytest.raises(ValueError, match="'memref', 'tensor', 'affine', not 'gpu'"):
        emit(softmax, data(3), form="gpu")
    with pytest.raises(TypeError, match="a tuple of examples, not ndarray"):
        emit(softmax, np.ones(3))
    with pytest.raises(TypeError, match="a kernel or a Python function, not str"):
        emit("softmax")


def tail(a):
    return a[1:]


def test_upstream_lowers_a_helper_that_returns_a_view():
    def second(a):
        return tail(a)[0]

    assert_means_the_same(emit(second, data(3)), second, data(3))


def max_pool(x):
    out = np.full((2, 3, 3, 4), -np.inf)
    for i in range(3):
        for j in range(3):
            out = np.maximum(out, x[:, i : i + 5 : 2, j : j + 5 : 2])
    return out


def dilated(x, w):
    out = np.zeros((2, 4, 5))
    for i in range(1, 3):
        out += x[:, 2 * i : 2 * i + 4] @ w[i]
    return out


def windowed(x, w):
    return np.einsum("nchwij,fcij->nfhw", sliding_window_view(x, (2, 3), axis=(2, 3)), w)


def windowed_sum(x):
    return sliding_window_view(x, 3, axis=1).sum(axis=-1)


def columns(x):
    e = np.exp(x - x.max(axis=0))
    e /= e.sum(axis=0)[None]
    return e


@pytest.mark.parametrize(
    ("function", "shapes", "named", "most"),
    [
        (softmax, [(3, 4)], "linalg.softmax dimension(1)", 5),
        (columns, [(3, 4)], "linalg.softmax dimension(0)", 5),
        (layer_norm, [(3, 4), 4, 4], "linalg.reduce", 36),
        (attention, [(2, 2, 3, 4)] * 3, "linalg.softmax", 28),
        (convolution, [(6, 7), (3, 2)], "linalg.conv_2d ", 12),
        (conv_layer, [(2, 5, 6, 3), (3, 2, 3, 4)], "linalg.conv_2d_nhwc_hwcf", 12),
        (windowed, [(2, 3, 5, 6), (4, 3, 2, 3)], "linalg.conv_2d_nchw_fchw", 12),
        (windowed_sum, [(2, 7, 4)], "linalg.pooling_nwc_sum", 12),
        (max_pool, [(2, 7, 7, 4)], "linalg.pooling_nhwc_max", 12),
        (dilated, [(2, 9, 3), (3, 3, 5)], "linalg.conv_1d_nwc_wcf {dilations = dense<2>", 14),
    ],
)
def test_the_tensor_form_is_about_as_short_as_hand_written_ops(function, shapes, named, most):
    args = data(*shapes)
    text = emit(function, args, form="tensor", static=True, checks=False)
    assert named in text
    assert len([*ir.parse(text).walk()]) <= most
    assert_means_the_same(text, function, args)


def test_the_tensor_form_has_no_poison_and_no_test_of_an_extent():
    def search(x):
        y = np.zeros(len(x)) + x
        for i in range(len(x)):
            if y[i] > 0:
                return y[i]
        return 0.0

    args = data(6)
    assert "ub.poison" in emit(search, args)
    text = emit(search, args, form="tensor")
    assert not re.search("poison|negative|memref", text)
    assert_means_the_same(text, search, args)


def test_the_command_has_the_same_options():
    target = "emit", f"{__file__}:saxpy", "--args", "f32, f32[4], f32[4]"
    types = f32, Array[f32, 4], Array[f32, 4]
    assert pydsl_command(*target)[1] == pydsl.compile(saxpy).mlir(*types)
    flags = "--form", "affine", "--static", "--no-checks", "--locations"
    options = {"form": "affine", "static": True, "checks": False, "locations": True}
    assert pydsl_command(*target, *flags)[1] == emit(saxpy, types, **options)
    assert pydsl_command(*target, "--checks")[1] == emit(saxpy, types, checks=True)
    status, _, errors = pydsl_command(*target, "--static", "--stage", "llvm")
    assert status != 0
    assert "--stage goes with none of" in errors
