"""Errors and output at run time, and what they leave behind."""

import contextlib
import ctypes
import io
import threading
import traceback

import numpy as np
import pytest

from pydsl import CompileError, compile, pipeline
from pydsl.errors import InternalError


class TooHot(Exception):
    pass


def checked(x):
    if x > 3:
        raise TooHot(f"{x} is over {3}", x)
    return x


@compile
def climb(n):
    return checked(n) + (climb(n + 1) if n else 0)


def test_the_traceback_runs_through_the_kernels_lines():
    with pytest.raises(TooHot) as caught:
        climb(2)
    assert caught.value.args == ("4 is over 3", 4)
    frames = traceback.extract_tb(caught.tb)[-4:]
    assert [frame.name for frame in frames] == ["climb", "climb", "climb", "checked"]
    assert frames[-1].filename == __file__ and frames[-1].line.startswith("raise TooHot")


@pytest.mark.parametrize("index", [3, -4])
def test_an_index_error_says_what_numpy_says(index):
    read = compile(lambda a, i: a[0, i])
    with pytest.raises(IndexError) as expected:
        read.py_func(np.ones((2, 3)), index)
    with pytest.raises(IndexError) as caught:
        read(np.ones((2, 3)), index)
    assert str(caught.value) == str(expected.value)


@pytest.mark.parametrize(
    ("shape", "error"),
    [((1 << 40, 1 << 40), ValueError), ((1 << 30, 1 << 26), MemoryError), ((2, -1), ValueError)],
)
def test_impossible_allocations_raise_as_in_numpy(shape, error):
    make = compile(lambda m, n: np.empty((m, n)))
    for function in (make.py_func, make):
        with pytest.raises(error):
            function(*shape)


@compile
def depth(n):
    return 0 if n == 0 else depth(n - 1) * 3 % 7 + 1


def test_runaway_recursion_raises_in_any_thread():
    outcomes = []

    def run():
        outcomes.append(depth(500) == depth.py_func(500))
        try:
            depth(-1)
        except RecursionError:
            outcomes.append(True)

    run()
    old = threading.stack_size(1 << 19)
    try:
        thread = threading.Thread(target=run)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(old)
    assert outcomes == [True] * 4


def test_print_goes_through_sys_stdout():
    @compile
    def show(a, x):
        print("a{}", a[::-1], x, np.float32(0.1), 1j, x > 1, sep="|")

    texts = []
    for function in (show.py_func, show):
        with contextlib.redirect_stdout(io.StringIO()) as out:
            function(np.arange(3), 2.5)
        texts.append(out.getvalue())
    assert texts[0] == texts[1]
    out.close()
    with contextlib.redirect_stdout(out), pytest.raises(ValueError, match="closed"):
        show(np.arange(3), 2.5)


def allocated_bytes():
    class Info(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    mallinfo2 = getattr(ctypes.pythonapi, "mallinfo2", None)
    if mallinfo2 is None:
        pytest.skip("needs glibc")
    mallinfo2.restype = Info
    counts = mallinfo2().counts
    return counts[4] + counts[7]


def test_temporaries_die_during_the_call():
    class Meter(io.StringIO):
        def write(self, text):
            readings.append(allocated_bytes())

    def step(a, i):
        return a[::-1] if i % 3 == 0 else np.sqrt(a + i)

    @compile
    def churn(a, n):
        for i in range(n):
            a = step(a, i)
            if i % (n // 4) == 1:
                print()
        return a

    readings = []
    with contextlib.redirect_stdout(Meter()):
        churn(np.ones(64), 200_000)
    assert max(readings) - min(readings) < 100_000


def test_failed_calls_free_their_buffers():
    @compile
    def fail(n, i):
        a, b = np.ones(n), np.ones(n)
        return a[i] + b[i], a, b

    def run(count):
        for _ in range(count):
            with contextlib.suppress(IndexError):
                fail(1000, 1000)
            fail(1000, 0)
        return allocated_bytes()

    before = run(10)
    assert run(1000) - before < 100_000


@pytest.mark.parametrize("method", ["__call__", "mlir", "specialize", "check"])
def test_a_compile_error_shows_none_of_the_compiler(method):
    with pytest.raises(CompileError) as caught:
        getattr(compile(lambda: globals()), method)()
    assert len(traceback.extract_tb(caught.tb)) <= 2 and caught.value.__cause__ is None


def test_an_internal_error_says_how_to_reproduce_it(monkeypatch, tmp_path):
    from ir.passes import manager

    def broken(module):
        raise KeyError("oops")

    monkeypatch.setitem(manager._passes, "broken", broken)
    monkeypatch.setattr(pipeline, "STAGES", [pipeline.Stage("bad", "broken"), *pipeline.STAGES])
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(InternalError, match=r"pydsl opt \S+ --pass-pipeline=broken"):
        compile(cache=False)(lambda x: x + 1.0)(1.0)
    (saved,) = tmp_path.iterdir()
    assert "arith.addf" in saved.read_text()
