"""`static_range` and `affine_range`."""

import numpy as np

import pydsl
from pydsl import affine_range, static_range
from support.python_oracle import assert_same_as_python, on, refusal
from support.upstream_runner import call_upstream


@on((2.0,))
def test_a_static_range_gives_constants(x):
    items = (x, 3, True)
    for k in static_range(len(items) - 1, -1, -1):
        x = x * 2 + items[k]
    return x


def test_a_static_range_needs_constants():
    assert "compile time" in refusal(lambda n: sum(static_range(n)), 3).message


def blur(a, out, picks):
    total = 0.0
    for i in affine_range(1, a.shape[0]):
        for j in affine_range(i, a.shape[1] - 1):
            out[i, j] = a[i - 1, j] + a[i, j + 1] + a[0, picks[0]]
            total += out[i, j]
    return float(total)


def test_affine_loops():
    a, picks = np.arange(30.0).reshape(5, 6), np.array([-2])
    assert_same_as_python(blur, (a, np.zeros((5, 6)), picks), (a, np.zeros((3, 6)), picks))
    text = pydsl.compile(blur).mlir(a, a.copy(), picks)
    assert text.count("affine.for") == 2
    assert "affine.load %a[%i - 1, %j]" in text
    assert "affine.store" in text
    assert call_upstream(text, "blur", a, a.copy(), picks) == [blur(a, a.copy(), picks)]


def test_affine_bounds_must_be_affine():
    def ragged(lengths):
        for i in affine_range(len(lengths)):
            for _ in affine_range(lengths[i]):
                lengths[i] = 0

    assert "not affine" in refusal(ragged, np.arange(3)).message
