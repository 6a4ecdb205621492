"""`pydsl.implements`, and the refusal of what nobody has implemented."""

import functools
import math

import numpy as np
import pytest

import pydsl
from pydsl.language import extensions
from support.numpy_oracle import function_of

VECTOR = np.array([3.0, 1.0, 2.0])


@pytest.fixture(autouse=True)
def forget_rules(monkeypatch):
    monkeypatch.setattr(extensions, "supplied", {})


def test_a_missing_function_is_supplied():
    @pydsl.implements(np.ediff1d)
    def ediff1d(ary):
        return np.diff(np.ravel(ary))

    kernel = pydsl.compile(lambda a: (np.ediff1d(a), sum(map(np.ediff1d, (a, a)))))
    np.testing.assert_array_equal(kernel(VECTOR), [[-2, 1], [-4, 2]])
    np.testing.assert_array_equal(ediff1d(VECTOR), [-2, 1])


def test_the_users_function_wins_and_may_call_the_one_it_replaces():
    @pydsl.implements(np.sort)
    def descending(a):
        return np.sort(a)[::-1]

    bound = functools.partial(np.sort, VECTOR)
    np.testing.assert_array_equal(pydsl.compile(lambda a: np.sort(a))(VECTOR), [3, 2, 1])
    np.testing.assert_array_equal(pydsl.compile(lambda: bound())(), [3, 2, 1])


def test_constants_are_not_folded_past_it():
    pydsl.implements(math.exp)(lambda x: 1 + x)
    assert pydsl.compile(lambda x: (math.exp(x), math.exp(2.0)))(2.0) == (3, 3)


def test_the_library_keeps_its_meaning():
    pydsl.implements(np.sum)(lambda a: 0)
    total, mean, chosen = pydsl.compile(lambda a: (np.sum(a), np.mean(a), a[a > 1]))(VECTOR)
    assert (total, mean, list(chosen)) == (0, 2, [3, 2])


def test_compiled_and_cached_kernels_follow_each_new_rule():
    def middle(a):
        return np.median(a)

    kernel = pydsl.compile(middle)
    assert [kernel(VECTOR), kernel(VECTOR)] == [2, 2]
    for rule, expected in ((lambda a: a[0], 3), (lambda a: a[1], 1)):
        pydsl.implements(np.median)(rule)
        assert [pydsl.compile(middle)(VECTOR), kernel(VECTOR), kernel(VECTOR)] == [expected] * 3


def test_what_a_rule_reads_is_watched():
    gain = 2
    pydsl.implements(np.i0)(lambda x: gain * x)
    kernel = pydsl.compile(lambda x: np.i0(x))
    assert [kernel(1), kernel(1)] == [2, 2]
    gain = 5
    assert kernel(1) == 5


@pytest.mark.parametrize(("targets", "function"), [((), abs), (("sort",), abs), ((np.i0,), abs)])
def test_misuse(targets, function):
    with pytest.raises(TypeError, match="@implements"):
        pydsl.implements(*targets)(function)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("np.asmatrix(a)", "`np.asmatrix` is not supported"),
        ("np.isin(a, a, kind='table')", "`np.isin` does not support the keyword `kind`"),
        ("np.take(a, 1, mode='fold')", "`mode='fold'` is not supported"),
    ],
)
def test_refusals(code, message):
    with pytest.raises(pydsl.CompileError, match=message):
        pydsl.compile(function_of(code, ("a",)))(VECTOR)
