"""Fusion as a user meets it: what it leaves of NumPy code, and that NumPy's meaning stays."""

import resource
import sys

import numpy as np
import pytest

import pydsl
from ir import remarks
from support.array_programs import check_program
from support.comparison import assert_same
from support.numpy_oracle import assert_same_call, function_of


def arguments(n=6):
    generator = np.random.default_rng(n)
    return {name: generator.integers(-9, 9, (n, n)).astype(float) for name in "ab"}


def compiled(code):
    function = function_of(code, ("a", "b"))
    kernel = pydsl.compile(function, cache=False)
    for n in (2, 3, 6, 70):
        assert_same_call(function, kernel, arguments(n), arguments(n), epsilons=64)
    return kernel


ONE_LOOP = [
    "b[1:-1, 1:-1] = 0.25 * (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2]); None",
    "d = a[1:] - a[:-1]; b[1:-1] -= d[1:] - d[:-1]; None",
    "a[1:] = a[1:] + b[:-1]; None",
    "t = a * b; t += a; t *= 2; b[:] = t; None",
    "a[::2] = a[1::2] + 1; None",
    "a[a > 0] += b[a > 0] * 2; None",
    "b[:] = np.arange(len(a)) + a[:, :1]; None",
]


@pytest.mark.parametrize("code", ONE_LOOP)
def test_is_one_loop_with_no_temporary(code):
    text = compiled(code).mlir(**arguments())
    assert text.count("linalg.generic") == 1
    assert "memref.alloc" not in text and "scf.for" not in text


@pytest.mark.parametrize(
    "code", ["b[a > 0].sum()", "(a[b < 9] * b[b < 9]).max()", "a.min(), a.max(), (a * b).sum()"]
)
def test_reduces_with_no_temporary(code):
    text = compiled(code).mlir(**arguments())
    assert "memref.alloc(%" not in text and "scf.for" not in text


MUST_WAIT = [
    "a[1:] = a[:-1] + 1; None",
    "a += a.T; None",
    "a[:] = a[::-1] * 2; None",
    "a -= a[0]; a *= a[:, 1:2]; None",
    "t = a + 1; a[0] = 7; b[:] = t; None",
    "m = a > 0; x = a[m]; a[0] = 5; x.sum()",
    "m = a > 0; x = a[m]; m[0] = False; x.sum(), a[m].sum()",
    "a[a > 0] = a[a > 0][::-1]; None",
    "(a[0, :1][a[0, :1] > -99] + np.zeros(len(a))).sum()",
    "a += 1; b[:, 1:] += a; None",
    "a[0] = a[1][np.arange(len(a)) + 1]; None",
    "x = a.sum(axis=0); y = a.sum(axis=0); x += 1; x, y",
    "a[:] = a @ b; None",
    "x = a\nfor _ in range(len(a)):\n    x[0] = 1\n    x = x * 2\nx",
    "x = a\nfor _ in range(len(a)):\n    a[0] = 1\n    x = x * 2\nx",
    "x = a\nfor _ in range(len(a) - 2):\n    x = x * 2 + a\nx",
    "x = y = a + b\nfor _ in range(len(a) - 2):\n    x, y = x + 1, y * 2\nx, y",
]


@pytest.mark.parametrize("code", MUST_WAIT)
def test_keeps_what_numpy_does(code):
    compiled(code)


def test_a_costly_function_is_computed_once():
    kernel = compiled("e = np.exp(a - a.max(axis=1, keepdims=True)); e / e.sum(axis=1)[:, None]")
    assert kernel.mlir(**arguments()).count("math.exp") == 1
    assert "pydsl.rows" in kernel.specialize(**arguments()).stages["fuse"]


@pytest.mark.parametrize("shape", [(0, 3, 5), (3, 2, 0), (7, 300, 3), (5, 7, 200), (2, 3, 1500)])
def test_tiles_cover_rows_of_any_length(shape):
    function = function_of(
        "t = a * np.arange(a.shape[1])[:, None]; t - t.sum(axis=2, keepdims=True)", ("a",)
    )
    a = np.random.default_rng(0).integers(-9, 9, shape)
    assert_same(pydsl.compile(function)(a), function(a))


def test_says_what_it_did_and_where():
    version = compiled("t = a * b\nb[1:] = b[:-1] + t[1:]\nNone").specialize(**arguments())
    with remarks.collecting() as found:
        assert "fuse" in version.stages
    said = {(remark.location.line, remark.sentence) for remark in found}
    assert (4, "fused into the loop of line 5") in said
    assert (5, "stored in a temporary, since it overlaps its target") in said


@pytest.mark.skipif(sys.platform != "linux", reason="counts Linux's page faults")
def test_large_temporaries_stay_mapped_between_calls():
    function = function_of("t = np.cumsum(a); u = np.cumsum(t); (t * u[::-1]).max()", ("a",))
    kernel, a = pydsl.compile(function, threads=1), np.ones(100_000)
    assert kernel(a) == function(a)
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    for _ in range(20):
        kernel(a)
    assert resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before < a.nbytes / 4096


@pytest.mark.parametrize("seed", range(1, 6))
def test_random_programs(seed):
    check_program(seed)
