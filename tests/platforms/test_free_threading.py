"""Calls from many threads while another changes what they read, with the GIL or without it.

`PYDSL_TEST_SECONDS=60` runs the race for a minute.
"""

import contextlib
import gc
import os
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pydsl
from pydsl.dispatch import linker
from pydsl.dispatch.versions import Version
from pydsl.runtime import layouts
from pydsl.runtime.library import system
from support.python_oracle import load_module

SECONDS = float(os.environ.get("PYDSL_TEST_SECONDS", "1"))

PROGRAM = """
import numpy as np
import pydsl

NUMBER, TABLE, MODE = 0, np.zeros(4, np.int64), "even"

def even(x): return 2 * x
def odd(x): return 2 * x + 1
helper = even

@pydsl.compile
def number(x): return NUMBER + x

@pydsl.compile
def table(x): return TABLE + x

@pydsl.compile
def choices(x): return helper(x), x if MODE == "even" else -x

@pydsl.compile
def shift(out, a): out[:] = a + len(MODE)
"""


@pytest.fixture
def program(tmp_path):
    return load_module(tmp_path, PROGRAM)


def rebind(program, turn):
    program.NUMBER, program.TABLE = turn, np.full(4, turn)
    program.MODE = "odd" if turn % 2 else "even"
    program.helper = getattr(program, program.MODE)


@contextlib.contextmanager
def switching_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)


def test_four_threads_call_while_a_fifth_rebinds(program):
    """A call sees a turn between the last that had ended before it and the last that had begun."""
    begun = ended = 0
    is_over = threading.Event()

    def call_once():
        first = ended
        number, table, (doubled, signed) = program.number(1), program.table(1), program.choices(5)
        turns = range(first, begun + 1)
        assert number - 1 in turns
        assert table[0] - 1 in turns and (table == table[0]).all()
        parities = {turn % 2 for turn in turns[:2]}
        assert doubled - 10 in parities and {5: 0, -5: 1}[signed] in parities

    def call():
        count = 0
        while not is_over.is_set():
            call_once()
            count += 1
        return count

    for begun in range(4):
        rebind(program, ended := begun)
        call_once()
    with ThreadPoolExecutor(4) as pool, switching_often():
        callers = [pool.submit(call) for _ in range(4)]
        try:
            deadline = time.monotonic() + SECONDS
            while time.monotonic() < deadline:
                begun += 1
                rebind(program, begun)
                ended = begun
                if begun % 8 < 2:  # A stale answer shows only while nothing is changing.
                    time.sleep(0.002)
        finally:
            is_over.set()
    assert all(caller.result() for caller in callers)


def rebind_before(monkeypatch, program, method):
    """Do what another thread might, at the worst moment: just before a method of `Version`."""
    original = getattr(Version, method)

    def interrupted(*args, **kwargs):
        monkeypatch.setattr(Version, method, original)
        rebind(program, 1)
        return original(*args, **kwargs)

    monkeypatch.setattr(Version, method, interrupted)


def test_a_change_while_the_guards_are_written(program, monkeypatch):
    rebind_before(monkeypatch, program, "lasting_plan")
    assert program.choices(5) == (10, 5)
    assert program.choices(5) == (11, -5)


def test_a_change_before_a_second_variant_is_compiled(program, monkeypatch):
    a = np.zeros(3)
    program.shift(np.zeros(3), a)
    rebind_before(monkeypatch, program, "single_plan")
    program.shift(a, a)
    assert a[0] in (len("even"), len("odd"))
    rebind(program, 2)
    a[:] = 0
    program.shift(a, a)
    assert a[0] == len("even")


def test_an_idle_thread_keeps_no_old_global_alive(program):
    old = weakref.ref(program.TABLE)
    with ThreadPoolExecutor(1) as pool:
        assert [pool.submit(program.table, 1).result()[0] for _ in range(2)] == [1, 1]
        rebind(program, 1)
        assert program.table(1)[0] == 2
        gc.collect()
        assert old() is None


def test_workers_that_fail_together_raise_one_error():
    @pydsl.compile(threads=4)
    def fail(a):
        for i in pydsl.prange(len(a)):
            a[i] = a[i + len(a)]

    for _ in range(300):
        with pytest.raises(IndexError):
            fail(np.zeros(64))


@pytest.mark.parametrize(
    ("record", "field", "name"),
    [
        (system.PyTuple, "length", "a tuple"),
        (system.PyMemoryView, "exporter", "a memoryview"),
        (system.DType, "itemsize", "a dtype"),
        (system.PyArray, "base", "an array"),
        (system.PyArray, "allocator", "an array's allocator"),
    ],
)
def test_an_unknown_layout_stops_the_run_time_from_starting(record, field, name, monkeypatch):
    layouts.check()
    monkeypatch.setattr(getattr(record, field), "offset", record.offset_of(field) - 8)
    with pytest.raises(RuntimeError, match=f"NumPy {np.__version__}.* layout of {name}\\."):
        linker._load_part("core")
