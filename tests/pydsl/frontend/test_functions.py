"""Calls, closures and recursion."""

import functools
import math

import numpy as np
import pytest

import pydsl
from support.python_oracle import assert_same_as_python, load_module, on, refusal


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@on((10,), (7,))
def test_mutual_recursion(n):
    return is_even(n), is_odd(n)


def halved(n):
    if n > 0:
        return halved(n - 1) / 2
    return 1


@on((3,))
def test_recursion_that_widens_its_result(n):
    return halved(n)


def merge_sorted(x):
    if len(x) < 2:
        return x.copy()
    left, right = merge_sorted(x[: len(x) // 2]), merge_sorted(x[len(x) // 2 :])
    out, i, j = np.empty_like(x), 0, 0
    for k in range(len(out)):
        if j == len(right) or (i < len(left) and left[i] <= right[j]):
            out[k], i = left[i], i + 1
        else:
            out[k], j = right[j], j + 1
    return out


def test_recursion_on_views():
    assert_same_as_python(merge_sorted, (np.array([5, 3, 9, 1, 4, 4, 0]),), (np.zeros(1),))


WEIGHTS = np.array([1, 10, 100])


def weighted(n):
    return 0 * n if n < 0 else weighted(n - 1) + int(WEIGHTS[n])


@on((2,), (3,))
def test_a_global_array_reaches_a_recursive_callee(n):
    return weighted(n)


def bisect(f, low, high, depth):
    middle = (low + high) / 2
    if depth == 0:
        return middle
    return (
        bisect(f, middle, high, depth - 1) if f(middle) < 0 else bisect(f, low, middle, depth - 1)
    )


@on((2.0,), (9.0,))
def test_a_closure_passed_down_a_recursion(target):
    return bisect(lambda x: x * x - target, 0.0, target, 30)


@on((10, 2))
def test_a_recursive_nested_function(n, base):
    def fibonacci(k):
        return base if k < 2 else fibonacci(k - 1) + fibonacci(k - 2)

    return fibonacci(n)


@on((5,), (0,))
def test_nonlocal(n):
    calls = 0

    def counted(v):
        nonlocal calls
        if v % 2:
            calls += 1
        return v

    total = sum(counted(i) for i in range(n))
    while counted(n) > 0:
        n -= 1
    return total, calls


def make_scaler(factor):
    def scale(v, offset=1):
        return v * factor + offset

    return scale


@on((3, 0.5))
def test_closures_that_outlive_their_call(n, x):
    by_n, by_x = make_scaler(n), make_scaler(x)
    return by_n(2), by_x(2, offset=n), (lambda v, k=n: v + k)(1)


@on((math.sqrt, 4.0), (np.sin, 0.0), (make_scaler(3), 2.0), (lambda v: -v, 1.0))
def test_functions_as_arguments(f, x):
    return f(x) + f(2 * x)


def flexible(first, /, *rest, scale=1, **more):
    return (first + sum(rest)) * scale + more.get("bias", 0)


@on((2,))
def test_star_arguments(n):
    pair = (n, 3)
    return flexible(1), flexible(*pair, 4, scale=n), flexible(n, **{"bias": n, "scale": 5})


def doubling(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@doubling
@doubling
def decorated(x, y=1):
    return x + y


PARTIAL = functools.partial(decorated, y=10)


@on((3,))
def test_decorated_and_partial_callees(n):
    return decorated(n), decorated(n, y=2), PARTIAL(n)


def test_the_wrapper_is_compiled_and_not_what_it_wraps():
    assert pydsl.compile(decorated)(3, y=2) == 20


def nth(items, position):
    return items[position]


@on((np.ones(2),))
def test_a_callee_that_needs_a_constant_gets_it(x):
    return nth((x, 2), 0), nth((x, 2), 1)


@pydsl.compile
def to_single(x: pydsl.f32, repeats: pydsl.Const[int]):
    return (x,) * repeats


def test_a_kernels_annotations_hold_when_a_kernel_calls_it():
    assert repr(pydsl.compile(lambda: to_single(0.1, 2))()) == repr((np.float32(0.1),) * 2)
    assert "`Const`" in refusal(lambda n: to_single(0.1, n), 2).message


@pydsl.compile
def inner_product(a: pydsl.Array[float, "N"], b: pydsl.Array[float, "N"]):  # noqa: F821
    return a @ b


def test_array_annotations_are_checked_between_kernels():
    outer = pydsl.compile(lambda a, b: inner_product(a, b))
    assert outer(np.ones(3), np.ones(3)) == 3
    for wrong in (np.ones(4), np.ones(3, "f4")):
        with pytest.raises(TypeError):
            outer(np.ones(3), wrong)


def test_one_version_for_each_set_of_types():
    def twice(v):
        return v + v

    text = pydsl.compile(lambda n, x: (twice(n), twice(n + 1), twice(x))).mlir(1, 1.0)
    assert text.count("func.func private @twice") == 2


def test_runaway_specialisation_is_refused():
    def grow(items):
        return grow((items,))

    assert "nest" in refusal(grow, 1).message


def test_nothing_goes_stale(tmp_path):
    helpers = load_module(tmp_path, "GAIN = 2\nTABLE = [1, 2]\ndef f(x, k=1): return x * GAIN + k")
    offset = 0
    kernel = pydsl.compile(lambda x: helpers.f(x) + helpers.TABLE[-1] + offset)
    assert kernel(1) == 5
    helpers.GAIN = 3
    assert kernel(1) == 6
    helpers.TABLE.append(10)
    assert kernel(1) == 14
    helpers.f.__defaults__ = (2,)
    assert kernel(1) == 15
    offset = 100
    assert kernel(1) == 115
    helpers.f = abs
    assert kernel(-1) == 111
