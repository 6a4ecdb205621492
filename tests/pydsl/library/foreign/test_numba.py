"""Kernels that call Numba's functions, or use its names, against the plain function."""

from typing import NamedTuple

import numpy as np
import pytest

import pydsl
from support.commands import require_module, run_script
from support.python_oracle import assert_same_as_python, on, refusal

numba = require_module("numba")
GRID = np.arange(12.0).reshape(3, 4)


class Limits(NamedTuple):
    low: float
    high: int


@numba.njit
def total(a, scale=1):
    result = 0
    for value in a:
        result += value
    return result * scale


@on((np.full(9, 200, np.uint8),))
def test_a_sum_widens_as_in_numba(a):
    return total(a), total(a[::-2], scale=0.5)


@numba.njit
def mixed(flag, z, limits, nothing):
    if limits.low > limits.high:
        raise ValueError("upside down", limits.high)
    return not flag, np.float32(z.real), z * 2, np.int8(1 // limits.high)


def test_tuples_and_exceptions():
    def function(low, high):
        return mixed(low > 0, 0.1 + 2j, Limits(low, high), None)

    assert_same_as_python(function, (0.5, 1), (-1.0, 0), (3.0, 2))
    with pytest.raises(ValueError, match=r"\('upside down', 2\)"):
        pydsl.compile(function)(3.0, 2)


@numba.njit("optional(int64)(float64[::1], float32)")
def bump(row, limit):
    for i in range(len(row)):
        row[i] += 1
        if row[i] > limit:
            return i
    return None


@on((GRID, 3), (GRID, 50), (GRID[:, ::2], 3), (GRID.astype("f4"), 3))
def test_a_signature_converts_and_checks(a, limit):
    before = a[0, 0]
    return bump(a[0], limit), bump(a[-1, :], limit), a[0, 0] - before


@numba.njit
def ends(a):
    return a[1:], np.zeros(2)


@on((np.arange(4.0),))
def test_an_array_result_may_be_a_view(a):
    rest, new = ends(a)
    rest[0] = 9.0
    return a[1], rest, new + 1


@numba.njit
def inverse(x):
    return 1 / x


@on((np.arange(1.0, 50_000),), (np.arange(50_000.0)[::-1].copy(),))
def test_it_may_raise_on_any_thread(x):
    out = np.empty_like(x)
    for i in numba.prange(len(x)):
        out[i] = inverse(x[i])
    return out


@on((np.arange(-2.0, 3),))
def test_a_try_catches_its_exception(x):
    total = 0.0
    for value in x:
        try:
            total += inverse(value) + halve(value)
        except ZeroDivisionError:
            total += 100
        except KeyError:
            total += 1000
    return total


def test_recompiling_is_seen():
    shift = 1
    shifted = numba.njit(lambda x: x + shift)
    kernel = pydsl.compile(lambda x: shifted(x))
    assert [kernel(1), kernel(1)] == [2, 2]
    shift = 5
    shifted.recompile()
    assert kernel(1) == 6


@numba.vectorize
def halve(n):
    if n < 0:
        raise KeyError("negative")
    return n // 2


@numba.guvectorize("(f8[:], f8, f8[:], f8[:])", "(n),()->(n),()")
def running(a, start, sums, last):
    for i in range(len(a)):
        sums[i] = start = start + a[i]
    last[0] = start


@numba.cfunc("f8(f8)")
def cube(x):
    return x**3


def test_vectorize_guvectorize_and_cfunc():
    def function(a, n):
        sums = np.zeros(4)
        running(a[0], 1, sums)
        scalars = halve(n), cube(1.5), cube.ctypes(n)
        return halve(a), scalars, running(a.T, a[0]), running(a[1], 0.5), sums

    pydsl.compile(function)(GRID, 7)
    assert_same_as_python(function, (GRID, 7), (GRID, -7))


@on((GRID,))
def test_its_names(a):
    out, kinds = np.empty_like(a), 0.0
    for index in numba.pndindex(a.shape):
        out[index] = numba.float32(a[index] / 3) + numba.boolean(a[index])
    for item in numba.literal_unroll((1, 2.5)):
        kinds += item
    return out, kinds, numba.uint8(np.int64(300)), numba.get_num_threads()


@on((GRID[0].astype("f4") / 3,))
def test_typed_lists_convert_their_items(a):
    found, small = numba.typed.List(a), numba.typed.List.empty_list(numba.int8)
    for i, x in enumerate(found):
        small.append(100 * i)
        found[i] = np.float32(x * x)
    small.insert(0, 1)
    pairs = [a * b for a, b in zip(found, small[1:], strict=True)]
    return found.pop(), sum(found), 100 in small, np.array(small), small.copy(), pairs


@on((GRID[1],))
def test_typed_dicts_convert_their_keys_and_values(a):
    sums, places = numba.typed.Dict.empty(numba.int64, numba.float32), numba.typed.Dict()
    for i, x in enumerate(a):
        sums[i % 3] = sums.get(i % 3, 0.0) + x / 3
        places[i, i] = x
    del places[0, 0]
    return sums, 7 in sums, list(places.items())


def test_what_a_typed_list_cannot_do():
    def mixed():
        items = numba.typed.List([1])
        items.append(2.5)

    assert "state the type" in refusal(mixed).message
    assert "cannot leave" in refusal(lambda: numba.typed.List([numba.typed.List([1])])).message


def test_a_scalar_type_is_a_dtype():
    assert pydsl.compile(lambda: np.zeros(2, dtype=numba.int16))().dtype == np.int16


def test_what_is_refused():
    def stub(x):
        pass

    kernel = pydsl.compile(lambda x: stub(x))
    numba.extending.overload(stub)(lambda x: lambda x: x)
    with pytest.raises(pydsl.CompileError, match="`stub` is a stub"):
        kernel(1)
    assert "cannot be passed" in refusal(lambda: total([1, 2])).message
    assert "Numba cannot compile `total`" in refusal(lambda: total(1.5)).message


WARM = """
import sys
import pydsl

print(pydsl.compile(lambda x: x + 1)(1), "numba" in sys.modules)
import numba

twice = numba.njit(lambda x: 2 * x)
kernel = pydsl.compile(lambda x: twice(x))
print(kernel(4), "pydsl.driver" in sys.modules)
"""


def test_numba_is_not_imported_unasked_and_its_callers_are_cached(tmp_path):
    assert run_script(tmp_path, WARM) == ["2", "False", "8", "True"]
    assert run_script(tmp_path) == ["2", "False", "8", "False"]


@pytest.mark.parametrize(
    ("arguments", "options", "advice"),
    [
        ((), {"parallel": True}, "`prange`"),
        ((), {"nogil": True}, "releases the GIL"),
        ((), {"locals": {}}, "where it is assigned"),
        ((), {"inline": "always"}, "inlined"),
        (("f8(f8[:], i8)",), {"cache": True}, "annotations"),
        (([numba.f8(numba.f8)],), {}, "annotations"),
        ((total,), {}, "remove Numba's decorator"),
    ],
)
def test_its_options_get_our_spelling(arguments, options, advice):
    with pytest.raises(TypeError, match=advice):
        pydsl.compile(*arguments, **options)


def test_our_own_parallel_ndindex_and_count_of_threads():
    @pydsl.compile
    def kernel(a):
        total = 0.0
        for i, j in pydsl.pndindex(a.shape):
            total += a[i, j] * j
        return total, pydsl.get_num_threads()

    assert kernel(GRID) == kernel.py_func(GRID)
    assert "runs on threads" in kernel.specialize(GRID).explain()
