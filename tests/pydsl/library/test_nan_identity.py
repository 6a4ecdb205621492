"""Tuples and lists take an item to be equal to itself, even if it is NaN."""

import math

import numpy as np
import pytest

import pydsl
from support.python_oracle import assert_same_as_python, on

NANS = np.array([np.nan, np.nan, 1.0])


@on((np.nan,), (1.0,))
def test_an_object_is_itself(x):
    pair = (x, 2.0)
    return x in pair, pair == (x, 2.0), pair < (x, 3.0), pair.index(x), pair.count(x)


@on(())
def test_constants():
    items = (None, math.nan, np.nan)
    return items.index(np.nan), items.count(math.nan), items.count(float("nan"))


@on((NANS, np.nan))
def test_new_objects_are_distinct(a, x):
    best = max((a[i], i) for i in range(len(a)))
    return a[0] in (np.nan, None), x * 2 in (np.nan, x), (a[0], 1) == (a[1], 1), best


@on((np.nan, np.nan, 1), (1.0, np.nan, 0))
def test_identity_that_does_not_matter(x, y, n):
    return (n, x) == (0, y), (n, x) < (0, y), x in (y, x)


@on((1,), (2,))
def test_an_item_that_may_be_none(n):
    wanted = None if n == 1 else 2.0
    return (1.0, None, 2.0).index(wanted), (wanted, 2.0).count(2.0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: x in (np.nan, None),
        lambda x, y: (x, 1) == (y, 1),
        lambda x, y: [x, 1] <= [y, 1],
        lambda x, y: (0.0, y).index(x),
        lambda x, y: (0.0, y).count(x),
    ],
)
def test_identity_that_cannot_be_known(function):
    assert_same_as_python(function, (1.0, 1.0), (1.0, np.nan))
    with pytest.raises(ValueError, match="whether two NaNs are one object"):
        pydsl.compile(function)(np.nan, np.nan)
