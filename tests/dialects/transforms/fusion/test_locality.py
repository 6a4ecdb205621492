"""Loops over slices, stencils and shared matrices, on arrays large enough to be tiled."""

import traceback

import numpy as np
import pytest

import pydsl
from support.comparison import assert_same
from support.numpy_oracle import assert_same_call, function_of
from support.tiled_programs import check_tiled_program


def grids(shape, weights):
    generator = np.random.default_rng(0)
    a, b = generator.uniform(-1, 1, (2, *shape))
    return {"a": a.copy(), "b": b.copy(), "w": generator.uniform(-1, 1, weights), "steps": 150}


TILED = {
    "filter": """
for k in range(steps):
    if w[k] > -0.9:
        b[:-2] += w[k] * a[k % 3 : len(a) - 2 + k % 3]
""",
    "carried": """
out = a[:-2]
for k in range(steps):
    out = out * w[k] + a[k % 3 : len(a) - 2 + k % 3]
b[2:] = out
""",
    "swapped": """
n = len(a)
for t in range(steps // 10):
    b[1:-1] = 0.5 * (a[2:] + a[:-2]) + w[t]
    b[n - 1] = b[n - 2]
    b[n // 2, 0] += a[n // 2, 0]
    a, b = b, a
""",
    "renewed": """
for t in range(steps // 10):
    new = a.copy()
    new[1:-1:2] = a[2::2] - a[:-2:2] * w[t]
    a = new
b[:] = a
""",
}


@pytest.mark.parametrize("name", TILED)
def test_tiles_keep_bits_exceptions_and_the_writes_before_them(name):
    function = function_of(f"{TILED[name].strip()}\nNone", ("a", "b", "w", "steps"))
    kernel = pydsl.compile(function, cache=False, threads=2)
    for case in [((3, 2), 150), ((9, 7), 150), ((701, 90), 150), ((701, 90), 11)]:
        assert_same_call(function, kernel, grids(*case), grids(*case), epsilons=0)
    assert "tiles0" in kernel.specialize(**grids((9, 7), 150)).stages["tile"]


def test_a_tiled_loop_adds_no_frame_to_a_traceback():
    function = function_of(f"{TILED['swapped'].strip()}\nNone", ("a", "b", "w", "steps"))
    lines = []
    for each in (function, pydsl.compile(function)):
        with pytest.raises(IndexError) as caught:
            each(**grids((701, 90), 11))
        frames = traceback.extract_tb(caught.tb)
        lines.append([x.lineno for x in frames if x.filename == function.__code__.co_filename])
    assert lines[0] == lines[1]


def test_a_shared_matrix_gives_accurate_sums_whatever_the_threads():
    function = function_of("(a @ x) @ a", ("a", "x"))
    a = np.random.default_rng(0).uniform(0, 1, (200_000, 20)).astype(np.float32)
    one, two = (pydsl.compile(function, threads=count) for count in (1, 2))
    assert "tiles0" in one.specialize(a, a[0]).stages["tile"]
    assert_same(one(a, a[0]), two(a, a[0]))
    np.testing.assert_allclose(one(a, a[0]), function(a.astype(float), a[0]), rtol=3e-7)


@pytest.mark.parametrize("seed", range(4))
def test_random_programs(seed):
    check_tiled_program(seed)
