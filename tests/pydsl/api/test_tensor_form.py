"""Unchanged kernels as values only: writes to arguments, through views and in helpers."""

import numpy as np
import pytest

import pydsl
from support.comparison import Call, Comparison, epsilon
from support.numpy_oracle import function_of
from support.tensor_form import run_by_jit, tensor_differences
from support.upstream_runner import call_upstream

CLOSE = Comparison(tolerance=lambda want: 1000 * epsilon(want))


def check(function, *, run=run_by_jit, counts=range(3), **options):
    """`function(a, b, n)` takes two matrices and a count."""
    kernel = pydsl.compile(function)

    def arguments(n):
        a, b = np.random.default_rng(0).normal(size=(2, 4, 4))
        return a.copy(), b.copy(), n

    for n in counts:
        want = Call.of(function, *arguments(n))
        assert not want.raised
        assert not [*tensor_differences(kernel, arguments(n), want, CLOSE, run, **options)]


def case(code):
    return function_of(code, ("a", "b", "n"))


WRITES = {
    "views": """
        row = a[0]; row += 1; a[1][n] = 5; np.add(a[2], 1, out=a[3]); a.T[n, 1:] = b[0, 1:]
        a[::-1][n] *= 2; a.reshape(-1)[5:9] -= 1; a.reshape(2, -1)[1] += 1; a[None].T[1] *= 3
        np.fill_diagonal(a, 7); a.view(np.int64)[0] &= -256
        z = b + 1j; z.imag[n] = b[0]; z.real[0, 0] = 2
        row, z, a.diagonal(1), a.T.ravel()
        """,
    "picks and early exits": """
        c = b * 2
        for i in range(4):
            if i > n:
                break
            c[i] = 0
        k = 0
        while k < n:
            c[k, 0] = 9
            k += 1
        c[np.array([0, n + 1])] += 1; c[c > 0] += 1
        c
        """,
    "swapped arguments": """
        for _ in range(n):
            b[1:] = a[:-1] + 1
            for i in range(4):
                b[0, i] += a[i, 0]
            a, b = b, a
        a
        """,
    "names that may meet": """
        c = a * 2; d = c if n else b; d[0] = 0; c[1] = 1
        old = new = a * 3
        while n:
            old, new = new, new * 2
            new[0] += old[1]
            old[1] = 0
            n -= 1
        c, d, old, new
        """,
    "slices that the run chooses": """
        row = a[1] if n else b.T[2, ::-1]; row += 1; a[1, 0] = 8; total = row.sum()
        rest = a
        while len(rest) > n:
            rest[0] += total
            a[-1] *= 2
            total += rest[-1, 0]
            rest = rest[1:, 1:].T
        rest
        """,
}


@pytest.mark.parametrize("name", WRITES)
def test_writes_become_values(name):
    check(case(WRITES[name]))


def test_upstream_runs_swapped_arguments():
    check(case(WRITES["swapped arguments"]), run=call_upstream, counts=[3])


def add_into(target, source):
    target += source
    return target[1:]


def fill_down(row, n):
    if n >= 0:
        row[n] = n
        fill_down(row, n - 1)


def test_helpers_that_write():
    def kernel(a, b, n):
        add_into(a[0], a[0])[0] = 3
        fill_down(b[:, 1], n)

    check(kernel)


def test_routines_that_work_in_memory():
    check(case("np.searchsorted(np.abs(a[0]).cumsum(), b[0]), np.linalg.det(a)"), counts=[0])


def test_a_kernel_without_array_parameters():
    def primes(n):
        sieve = np.ones(n, np.uint8)
        for i in range(2, n):
            sieve[2 * i :: i] = 0
        return sieve

    assert not [*tensor_differences(pydsl.compile(primes), (9,), Call.of(primes, 9), CLOSE)]


def test_a_window_that_is_in_bounds_keeps_its_size():
    function = case("for i in range(n % 2, 13):\n    b[i : i + 4] += a[i : i + 4]\nn")
    text = pydsl.emit(function, (np.ones(16), np.ones(16), 0), form="tensor", static=True)
    assert "tensor<4xf64>" in text and "?" not in text


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("n += 1\na.strides", "an array has no strides"),
        ("c = a[:, n:].ravel()\nc[0] = 0\nn", "this write has no tensor form"),
    ],
)
def test_what_has_no_tensor_form_is_refused_at_its_line(code, message):
    with pytest.raises(pydsl.CompileError, match=message) as caught:
        pydsl.emit(case(code), (np.ones((2, 2)), np.ones((2, 2)), 0), form="tensor")
    assert caught.value.location.line == 5
