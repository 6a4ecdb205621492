"""Sums of floats are as accurate as NumPy's, and the same for any number of threads."""

import math

import numpy as np
import pytest

import pydsl
from pydsl.api.check import OPTIONAL, without


def total(a):
    return a.sum()


def column_totals(a):
    return a.sum(axis=0)


def row_totals(a):
    return a.sum(axis=1)


def dot(a):
    return a @ a


@pytest.fixture(params=["optimised", "plain"])
def compile(request):
    stages = OPTIONAL if request.param == "plain" else ()
    return lambda function: without(pydsl.compile(function), stages)


def test_a_hundred_million_ones(compile):
    assert compile(total)(np.broadcast_to(np.float32(1), (10**8,))) == 10**8


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_error_stays_within_an_ulp_or_two(compile, dtype):
    values = np.random.default_rng(0).random(10**6).astype(dtype)
    wide = values.astype(np.longdouble)
    cases = [
        (total, lambda a: a),
        (total, lambda a: a[::-3]),
        (total, lambda a: a.reshape(-1, 5)[:, 1:]),
        (column_totals, lambda a: a.reshape(-1, 4)),
        (column_totals, lambda a: a.reshape(4, -1).T[::2]),
        (row_totals, lambda a: a.reshape(2, -1)),
        (dot, lambda a: a),
    ]
    for function, view in cases:
        exact = function(view(wide))
        error = abs(compile(function)(view(values)) - exact) / exact
        assert np.all(error <= 2 * np.finfo(dtype).eps), function.__name__


def test_halves_accumulate_in_single_precision(compile):
    values = np.full(30_000, 0.1, np.float16)
    assert compile(total)(values) == np.float16(values.sum(dtype=np.float64))


def test_infinities_and_overflow_give_no_spurious_nan(compile):
    kernel, values = compile(total), np.ones(5000)
    values[17] = math.inf
    assert kernel(values) == math.inf
    assert kernel(np.full(5000, -1e308)) == -math.inf
    values[4000] = -math.inf
    assert math.isnan(kernel(values))


@pytest.mark.parametrize("function", [total, column_totals, row_totals, lambda a: a[0] @ a.T])
def test_the_number_of_threads_changes_no_bit(function):
    values = np.random.default_rng(1).standard_normal((701, 1303)).astype(np.float32)
    alone, *shared = (pydsl.compile(function, threads=n, cache=False)(values) for n in (1, 2, 3))
    assert all(result.tobytes() == alone.tobytes() for result in shared)
