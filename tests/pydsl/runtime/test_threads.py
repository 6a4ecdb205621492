"""Parallel loops, and kernels among Python's threads."""

import gc
import threading
import time
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pydsl import PerformanceWarning, compile, prange, set_num_threads
from pydsl.runtime import pool


def is_forked(kernel, *args):
    return "pydsl.fork" in kernel.specialize(*args).stages["prange"]


def statistics(a):
    total, count, low, high, product, last, seen = 0.5, 3, 1e9, -1e9, 1, -1.0, False
    for i in prange(len(a)):
        x = a[i]
        total -= x
        for j in range(i % 3):
            if x > j:
                count += j
        low = min(low, x)
        if x > high:
            high = x
        product *= -1
        last = x
        seen |= x == 5
    return total, count, low, high, product, last, seen


def test_reductions_match_the_plain_loop():
    kernel = compile(threads=3)(statistics)
    assert is_forked(kernel, np.ones(3))
    for size in (0, 2, 127, 129, 1001):
        a = np.random.default_rng(size).integers(-9, 9, size).astype(float)
        assert kernel(a) == statistics(a)


def test_the_number_of_threads_changes_no_bit():
    @compile
    def total(a):
        s = 0.0
        for i in prange(len(a)):
            s += a[i]
        return s

    a, before = np.random.default_rng(0).normal(size=10_001), pool.shared().threads
    results = set()
    for count in (1, 2, 5, before):
        set_num_threads(count)
        results.add(total(a))
    assert len(results) == 1 and results.pop() == pytest.approx(a.sum())
    with pytest.raises(ValueError, match="from 1 to"):
        set_num_threads(0)


def row_sum(row):
    s = 0.0
    for j in prange(len(row)):
        s += row[j]
    return s


@compile(threads=4)
def rows(a, out):
    for i in prange(len(a) - 1, -1, -2):
        out[i] = row_sum(a[i] * 2)


def test_loops_nest_and_allocate_from_many_callers():
    a = np.arange(2000.0).reshape(100, 20)
    assert is_forked(rows, a, np.zeros(100))

    def run(_):
        out = np.zeros(100)
        rows(a, out)
        return out.tolist()

    want = np.zeros(100)
    rows.py_func(a, want)
    with ThreadPoolExecutor(4) as executor:
        assert all(out == want.tolist() for out in executor.map(run, range(200)))


def test_an_error_in_a_worker_reaches_the_caller():
    @compile(threads=4)
    def gather(a, places, out):
        for i in prange(len(places)):
            for _ in range(2000):
                out[i] += np.sin(a[places[i]] + out[i])

    for bad in (0, 30, 63):
        places = np.zeros(64, int)
        places[bad] = 9
        with pytest.raises(IndexError, match="index 9") as caught:
            gather(np.ones(2), places, np.zeros(64))
        assert "out[i] +=" in traceback.extract_tb(caught.tb)[-1].line


def test_workers_print(capsys):
    @compile(threads=3)
    def count(n):
        for i in prange(n):
            print(i)

    count(50)
    assert sorted(map(int, capsys.readouterr().out.split())) == list(range(50))


def recurrence(a, out):
    for i in prange(1, len(a)):
        out[i] = out[i - 1] + a[i]


def horner(a, out):
    s = 0.0
    for i in prange(len(a)):
        s = s * 0.5 + a[i]
    out[0] = s


@pytest.mark.parametrize("function", [recurrence, horner])
def test_iterations_that_would_race_run_in_order(function):
    kernel, a = compile(threads=4)(function), np.arange(300.0)
    got, want = np.zeros(300), np.zeros(300)
    with pytest.warns(PerformanceWarning):
        kernel(a, got)
    function(a, want)
    assert got.tolist() == want.tolist() and not is_forked(kernel, a, got)


def red_black(a, out):
    for i in prange(1, len(out) - 1, 2):
        out[i] = out[i - 1] + out[i + 1]


def sparse_rows(a, out):
    for i in prange(len(a) - 1):
        for k in range(int(a[i]), int(a[i + 1])):
            out[k] += i


@pytest.mark.parametrize("function", [red_black, sparse_rows])
def test_iterations_that_only_seem_to_race_do_not(function):
    assert is_forked(compile(function), np.arange(9.0), np.zeros(9))


def test_a_long_kernel_releases_the_gil():
    @compile
    def wait(flags):
        flags[0] = 1
        turns = 0
        while flags[turns % 2 + 1] == 0 and turns < 10**10:
            turns += 1
        return turns

    flags = np.zeros(3)
    wait(np.ones(3))
    with ThreadPoolExecutor(1) as executor:
        turns = executor.submit(wait, flags)
        while not flags[0]:
            time.sleep(0.001)
        flags[1:] = 1
    assert turns.result() < 10**10


def test_many_threads_make_the_first_call():
    kernel, barrier = compile(cache=False)(lambda x: x * 2), threading.Barrier(8)

    def first(i):
        barrier.wait()
        return kernel(i if i % 2 else float(i))

    with ThreadPoolExecutor(8) as executor:
        assert list(executor.map(first, range(8))) == list(range(0, 16, 2))
    assert len(kernel._versions) == 2


def test_a_dropped_kernel_releases_its_code():
    kernel = compile(lambda n: np.arange(n))
    result = kernel(3)
    version, _ = kernel._find(kernel._request(kernel._bind((3,), {}).types))
    code = weakref.ref(version._loaded[False].owner)
    del kernel, version
    gc.collect()
    assert code() is None and result.tolist() == [0, 1, 2]


def oscillators(x, steps):
    out, visits = np.empty(len(x)), np.zeros(len(x), np.int64)
    for i in prange(len(x)):
        p, v = x[i], 0.0
        for _ in range(steps):
            v += 0.01 * ((1 - p * p) * v - p)
            p += 0.01 * v
        out[i] = p
        visits[i] += 1
    return out, visits


@pytest.mark.parametrize("threads", [2, 3, 9])
def test_threads_take_whole_blocks_of_a_loop_on_lanes(threads):
    kernel = compile(oscillators, threads=threads)
    assert "pydsl.fork = " in kernel.specialize(np.ones(3), 5).stages["lanes"]
    for count in (0, 1, 7, 31, 32, 33, 63, 64, 65, 100, 1000, 4099):
        x = np.linspace(0, 1, count)
        np.testing.assert_equal(kernel(x, 5), oscillators(x, 5))


def pair_sums(x):
    total, last = 0, -1
    for i in prange(len(x)):
        for j in range(i % 5):
            total += int(x[i]) * j
        last = i
    return total, last


@pytest.mark.parametrize("count", [255, 256, 257, 287, 4095, 4096, 4129, 9001])
def test_pieces_of_whole_blocks_cover_every_iteration(count):
    x = np.arange(count)
    assert compile(pair_sums, threads=3)(x) == pair_sums(x)
