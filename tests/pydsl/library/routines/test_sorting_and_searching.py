"""Sorting, searching and binning."""

import numpy as np
import pytest

import pydsl
from ir import IRError
from support.comparison import Comparison, assert_same
from support.numpy_oracle import array, check, integer, scalar
from support.python_oracle import on

REAL = "iuff"


@pytest.mark.parametrize(
    "code",
    [
        "np.sort(a), np.sort(a, None), np.sort(a, 0, kind='stable')",
        "a.sort(i); a",
        "np.argsort(a, stable=True), a.argsort(0, 'stable'), np.lexsort((a[0], a[-1]))",
        "np.partition(a, i)[:, i], np.sort(a.ravel()[np.argpartition(a, i, None)[:i]])",
        "np.unique(a), np.unique(a[0], True, True, True)",
        "np.isin(a, x), np.isin(x, (1, 2), invert=True), np.isin(i, a)",
        "b = np.sort(x); np.searchsorted(b, a), b.searchsorted(a, 'right'), np.searchsorted(b, i)",
        "np.searchsorted(x, a, sorter=np.argsort(x))",
    ],
)
def test_sorting(code):
    check(code, a=array("nm", nan=0.1), x=array("k", nan=0.1), i=integer(-2, 2), upstream=True)


@pytest.mark.parametrize(
    "code",
    [
        "np.median(a), np.median(a, 0, keepdims=True), np.median(a, (1, 0))",
        "np.quantile(a, i / 7), np.percentile(a, [10, 50, 100], 1, keepdims=True)",
        "np.quantile(a, 1, 0), np.quantile(x, 0.3, method='nearest')",
        "[np.percentile(x, 12 * i, method=m) for m in ('lower', 'higher', 'midpoint')]",
        "np.digitize(a, np.sort(x)), np.digitize(a, (3, 1, 1, 0), right=True)",
        "np.interp(a, np.unique(x), np.unique(x) ** 2), np.interp(i, [0, 3], [1j, 2], -1, 5)",
    ],
)
def test_ranks(code):
    check(code, a=array("nm", REAL, nan=0.05), x=array("k", REAL), i=integer(-1, 8), upstream=True)


@pytest.mark.parametrize(
    "code",
    [
        "np.histogram(a), np.histogram(a, i, weights=w), np.histogram(a, 3, density=True)",
        "np.histogram(a, 7, (-1, x)), np.histogram(a, 10, range=(0.0, 2.5), weights=w)",
        "np.histogram(a, [-2, 0, 0, x]), np.histogram(a, np.sort(a[0]), weights=w)",
        "np.bincount(k), np.bincount(k, w[0], minlength=i)",
    ],
)
def test_bins(code):
    arguments = {"a": array("nm", REAL), "w": array("nm", "if"), "k": array("m", "bi", low=0)}
    check(code, **arguments, x=scalar("if", low=-1), i=integer(0, 6), upstream=True)


def test_bincount_of_negative_numbers():
    check("np.bincount(k)", k=array("n", [int], low=-1))


@pydsl.compile
def orders(a, k):
    return np.sort(a), np.argsort(a), np.partition(a, k), np.median(a)


def awkward_vectors(dtype, length):
    random = np.random.default_rng(length)
    bits = random.integers(0, 256, length * dtype.itemsize, np.uint8).view(dtype)
    yield bits
    yield np.sort(bits)
    yield np.sort(bits)[::-1].copy()
    yield random.choice(bits[:3], length)
    yield (2.0 ** random.uniform(0, 8 * dtype.itemsize - 2, length)).astype(dtype)
    yield random.normal(0, 9, length).round().astype(dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize("length", [17, 100, 30_001])
def test_long_vectors(dtype, length):
    # 0.0 and -0.0 are equal, so only a stable sort fixes their order.
    any_order = Comparison(any_zero_sign=True)
    for a in awkward_vectors(np.dtype(dtype), length):
        k = length // 3
        values, order, parted, median = orders(a, k)
        any_order.assert_same(values, np.sort(a))
        assert_same(order, np.argsort(a, stable=True))
        halves = [np.sort(parted[:k]), parted[k : k + 1], np.sort(parted[k + 1 :])]
        any_order.assert_same(np.concatenate(halves), values)
        with np.errstate(all="ignore"):
            any_order.assert_same(median, np.median(a))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numbers_on_and_beside_edges_fall_in_numpys_bins(dtype):
    kernel = pydsl.compile(lambda a, bins: np.histogram(a, bins))
    for bins in range(1, 60):
        edges = np.linspace(dtype(-0.3), dtype(bins / 7), bins + 1)
        a = np.concatenate([edges, np.nextafter(edges[1:], -9), np.nextafter(edges[:-1], 99)])
        for actual, expected in zip(kernel(a, bins), np.histogram(a, bins), strict=True):
            assert_same(actual, expected)


def test_calls_share_one_function():
    kernel = pydsl.compile(lambda a, b: (np.sort(a), np.sort(b), np.sort(a[1:])))
    text = kernel.mlir(np.ones(5), np.ones(7, np.int32))
    assert text.count("func.func private @sort_rows") == 1


def test_sorts_call_numpy_by_name_and_keep_a_body_for_other_tools():
    kernel, a = pydsl.compile(lambda a: np.sort(a)), np.array([2, np.nan, -1, 0], np.float32)
    text = kernel.mlir(a)
    assert 'pydsl.foreign = "numpy.sort.float32"' in text
    assert "@pydsl.foreign.numpy.sort.float32(" in kernel.specialize(a).llvm_ir()
    # Without the C function, the body runs.
    for spelling in (text, text.replace("numpy.sort.", "numpy.lacking.")):
        (name,) = dir(module := pydsl.jit(spelling))
        assert_same(module[name](a), np.sort(a))


def test_a_foreign_function_that_is_lacking_needs_a_body():
    with pytest.raises(IRError, match=r"'numpy\.sort\.object', which this process lacks"):
        pydsl.jit('func.func private @f() attributes {pydsl.foreign = "numpy.sort.object"}')


@pydsl.compile
def row_orders(a, k, ks):
    return np.sort(a), np.argsort(a), np.argpartition(a, k), np.partition(a, ks)


@pytest.mark.parametrize("dtype", [np.float32, np.uint64, np.int8])
def test_rows_of_every_length(dtype):
    same, random = Comparison(any_zero_sign=True).assert_same, np.random.default_rng(0)
    for length in (2, 16, 17, 32, 33, 64, 65, 128, 129, 191, 192, 513, 5000):
        a = np.stack([*awkward_vectors(np.dtype(dtype), length)])
        if dtype is np.float32:
            a[-1, random.random(length) < 0.7] = np.nan
        least = -np.inf if dtype is np.float32 else np.iinfo(dtype).min
        a[-2, random.random(length) < 0.5] = least
        expected = np.sort(a)
        for count in (2, 3, 20):
            ks = random.integers(-length, length, count)
            values, order, around, parted = row_orders(a, ks[0], ks)
            same(values, expected)
            assert_same(order, np.argsort(a, stable=True))
            assert_same(np.sort(around), np.sort(order))
            for found, places in ((np.take_along_axis(a, around, 1), ks[:1]), (parted, ks)):
                cuts = np.unique([places % length, places % length + 1])
                same(np.hstack([np.sort(piece) for piece in np.split(found, cuts, 1)]), expected)


@on((np.array([1, np.nan]), np.array([complex(np.nan, np.nan), complex(1, np.nan), np.nan])))
def test_complex_nans_among_real_numbers(items, values):
    return np.searchsorted(items, values), np.searchsorted(items, values, "right")


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
def test_isin_of_few_close_and_scattered_items(dtype):
    kernel, limits = pydsl.compile(lambda a, items: np.isin(a, items)), np.iinfo(dtype)
    random = np.random.default_rng(0)
    ends = [np.arange(low, low + 60, dtype=dtype) for low in (limits.min, limits.max - 60)]
    a = np.concatenate([*ends, np.array([0, limits.max], dtype)])
    for pool in (a, *ends):
        for count in (0, 12, 13, 40):
            items = random.choice(pool, count)
            assert_same(kernel(a, items), np.array([x in items.tolist() for x in a.tolist()]))


def test_uneven_bins_of_many_weighted_numbers():
    random = np.random.default_rng(0)
    a, weights = random.integers(-9, 99, (2, 1000))
    edges = np.sort(random.integers(0, 90, 30))
    found = pydsl.compile(lambda a, edges, w: np.histogram(a, edges, weights=w)[0])
    assert_same(found(a, edges, weights), np.histogram(a, edges, weights=weights)[0])
