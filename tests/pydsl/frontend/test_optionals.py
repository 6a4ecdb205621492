"""Variables and results that are None on some paths."""

import enum

import numpy as np

import pydsl
from support.python_oracle import on
from support.upstream import upstream_llvm_ir

VALUES = np.array([3, -1, 4, 0], np.int32)
KEYS = (VALUES, 4), (VALUES, 3), (VALUES, 9), (VALUES[:0], 0)


def find(a, key):
    for i, x in enumerate(a):
        if x == key:
            return i
    return None


@on(*KEYS)
def test_a_result(a, key):
    return find(a, key)


@on(*KEYS)
def test_falling_off_the_end(a, key):
    if key in a:
        return a[0], key * 0.5


@on(*KEYS)
def test_a_running_best(a, key):
    best = place = None
    for i, x in enumerate(a):
        if x < key and (best is None or x > best):
            best, place = x, i
    return best, place, -1 if place is None else int(a[place])


@on(*KEYS)
def test_uses_that_take_none(a, key):
    i = find(a, key)
    return i == 0, i != None, not i, i or 7, isinstance(i, int), i is not None and int(a[i]) > 3  # noqa: E711


@on(*KEYS)
def test_arithmetic_on_none_raises(a, key):
    return find(a, key) + 1


@on(*KEYS)
def test_unpacking_none_raises(a, key):
    pair = (key, 1.5) if key in a else None
    first, second = pair
    return first * second


@on(*KEYS)
def test_an_attribute_of_none_raises(a, key):
    doubled = a * 2 if key in a else None
    return doubled.sum()


@on(*KEYS)
def test_an_array_from_the_pass_before(a, key):
    previous, passes = None, 0
    while previous is None or (previous != a).any():
        previous, a = a, a // 2
        passes += 1
    assert previous is not None
    return np.abs(previous), passes


def scaled(x, factor=None):
    if factor is None:
        factor = 10
    return x * factor


@on(*KEYS)
def test_as_an_argument(a, key):
    return scaled(a, find(a, key))


def depth(a, key):
    if not len(a):
        return None
    if a[0] == key:
        return 0
    below = depth(a[1:], key)
    return None if below is None else below + 1


@on(*KEYS)
def test_through_recursion(a, key):
    return depth(a, key)


@on(*KEYS)
def test_a_test_that_assigns_proves_nothing(a, key):
    i = find(a, key)
    if i is not None and (i := find(a, 9)) != 5:
        return i
    return -1


@on(*KEYS[:3])
def test_where_none_has_a_meaning_of_its_own(a, key):
    found = find(a, key)
    return a[found].ndim, a[:found], (found, 1) == (None, 1), np.maximum(a, found)


@on(*KEYS)
def test_none_as_a_bound_or_a_keyword(a, key):
    return a[: find(a, key)], np.clip(a, 0, a_max=find(a, key))


def test_upstream_lowers_the_text():
    assert "@find" in upstream_llvm_ir(pydsl.compile(find).mlir(VALUES, 4))


@on((None,), (0,), ("fast",))
def test_equality_with_constants(option):
    return option == "fast", option is None, option != None, type(option) is int  # noqa: E711


class Sign(enum.Enum):
    PLUS = 1
    MINUS = 2


GRID = np.arange(6.0).reshape(2, 3)


@on((GRID, 0), (GRID, 1), (GRID, 2), (GRID[:0], 1), (np.asfortranarray(GRID), 0), (GRID.T, 1))
def test_an_array_or_an_enum_may_be_none_in_a_result(m, n):
    total = None
    for row in m[:n]:
        total = row * 2 if total is None else total + row
    fixed = np.ones((2, 3)).T if n else None
    nested = (m[:, ::2], Sign.MINUS if n > 1 else None) if n else None
    return total, m if n else None, fixed, nested, Sign.MINUS if n else None


def length_unless(optional, a):
    return len(a) if optional is None else 0


@on((VALUES, True), (VALUES, False))
def test_an_absent_array_gives_no_extent_to_another_argument(a, is_present):
    return length_unless(a * 2 if is_present else None, a)
