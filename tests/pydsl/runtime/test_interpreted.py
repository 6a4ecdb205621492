"""Calls from a kernel into Python: values both ways, errors, lifetimes and threads."""

import dataclasses
import gc
import pickle
import threading
import traceback
import typing
import weakref

import numpy as np
import pytest

import pydsl
from pydsl import Array, f32, f64, interpreted, prange
from support.commands import run_script
from support.upstream import upstream_llvm_ir

KEPT = []
TABLE = np.zeros(4)
COUNT = 0


class Pair(typing.NamedTuple):
    low: f32
    rest: Array[f64, "N", "N"]  # noqa: F821


@interpreted
def echo(*args, **kwargs) -> None:
    KEPT.append((args, kwargs))


@interpreted
def give(n) -> "tuple[int, Pair, Array[f64, 2] | None]":
    return KEPT[n]


@interpreted
def evens(a) -> Array[f64, None]:
    KEPT.append(a)
    return a[::2]


@pytest.fixture(autouse=True)
def _forget():
    KEPT.clear()


def test_arguments_arrive_as_python_would_pass_them():
    def passing(a, x):
        best = a[0] if x > 0 else 0
        echo(a, a[::-1], (x, a[1], None), best, "text", np.float32, flag=x > 1, part=slice(x, 5))

    a = np.arange(3, dtype=np.float32)
    a.flags.writeable = False
    kernel = pydsl.compile(passing)
    for x in (2, -1):
        passing(a, x), kernel(a, x)
        assert repr(KEPT[-1]) == repr(KEPT[-2])
    same, view = KEPT[-1][0][:2]
    assert same is a and view.base is a and not view.flags.writeable
    upstream_llvm_ir(kernel.mlir(a, 1))
    assert "calls `echo` in Python" in kernel.specialize(a, 1).explain()
    with pytest.raises(pydsl.CompileError, match="`echo` has no tensor form: it runs in Python"):
        pydsl.emit(kernel, (a, 1), form="tensor")
    with pytest.raises(RuntimeError, match="only the kernel itself"):
        pydsl.jit(kernel.mlir(a, 1)).passing(a, 1)


def test_results_are_checked():
    @pydsl.compile
    def taking(n):
        count, pair, maybe = give(n)
        return count + 1, pair.rest.sum() + pair.low, -1.0 if maybe is None else maybe[1]

    pair = Pair(np.float32(2), np.eye(6)[::2, ::-2])
    KEPT.extend([(1, pair, None), (2, pair, np.arange(2.0))])
    assert [taking(0), taking(1)] == [taking.py_func(0), taking.py_func(1)]
    wrong = [
        None,
        (1, pair),
        (True, pair, None),
        (1, tuple(pair), None),
        (1, pair._replace(low=2.0), None),
        (1, pair._replace(rest=np.ones((2, 3))), None),
        (1, pair, np.ones(3)),
        (1, pair, np.ones(2, ">f8")),
        (1, pair, np.ones(2, "f8,i1")["f0"]),
        (1, pair, np.ma.ones(2)),
    ]
    for KEPT[0] in wrong:
        with pytest.raises(TypeError, match=r"`give` must return \(int, Pair\(float32, float64\[N"):
            taking(0)
    KEPT[0] = 1 << 70, pair, None
    with pytest.raises(OverflowError):
        taking(0)


def test_a_float_keeps_its_class():
    pick = interpreted(lambda n: [0.0, np.float64(0)][n], returns=float)
    kernel = pydsl.compile(lambda n: 1.0 / pick(n))
    assert kernel(1) == np.inf
    with pytest.raises(ZeroDivisionError):
        kernel(0)


def test_arrays_are_shared_and_outlive_the_call():
    def sharing(n):
        small, large = np.ones(4), np.arange(n) + 1.0
        view = evens(small)
        view[1] = 7
        doubled = large * 2
        tail = evens(large)[1:]
        for i in range(3):
            evens(np.full(4, float(i)))
        return small[2], tail, doubled + large * 3

    want, kept = sharing(20_000), KEPT[:]
    KEPT.clear()
    got = pydsl.compile(sharing)(20_000)
    np.testing.assert_equal((got, KEPT), (want, kept))
    assert np.shares_memory(got[1], KEPT[1])
    watched = [weakref.ref(array) for array in KEPT]
    KEPT.clear()
    assert [ref() is not None for ref in watched] == [False, True, False, False, False]


def test_python_may_write_to_what_it_can_reach():
    @interpreted
    def bump() -> None:
        TABLE[0] += TABLE[1]

    def helper(a):
        a[1] += 1
        bump()
        return a[0]

    def reaching(a, n):
        before, total = a + 1, 0.0
        for _ in range(n):
            total += helper(a) + a[0]
        return total, before * 2

    results = []
    for function in (reaching, pydsl.compile(reaching)):
        TABLE[:] = 0
        results.append(function(TABLE, 5))
    np.testing.assert_equal(*results)


def test_an_exception_keeps_its_traceback_and_nothing_leaks():
    @interpreted
    def fresh(a, fails) -> Array[f64, None]:
        made = a + 1
        KEPT.extend([weakref.ref(a), weakref.ref(made)])
        if fails:
            raise KeyError(sum(ref() is not None for ref in KEPT))
        return made

    @pydsl.compile
    def looping(n):
        a = np.zeros(3)
        for i in range(n):
            a = fresh(a * 2, i == 50)
        return a[0]

    assert looping(3) == 7
    with pytest.raises(KeyError) as caught:
        looping(99)
    assert caught.value.args[0] <= 3
    assert [frame.name for frame in traceback.extract_tb(caught.tb)][-2:] == ["looping", "fresh"]
    del caught
    gc.collect()
    assert not any(ref() is not None for ref in KEPT)


def test_a_handler_catches_it_and_errstate_reaches_python():
    log = interpreted(lambda x: [np.log(x)][int(x)], returns=np.float64)

    def guarded(x):
        try:
            with np.errstate(divide="ignore"):
                quiet = log(x)
            return quiet + log(x)
        except FloatingPointError:
            return quiet
        except IndexError:
            return np.float64(1)

    kernel = pydsl.compile(guarded)
    with np.errstate(all="raise"):
        assert [kernel(x) for x in (0.0, 0.5, 2.0)] == [guarded(x) for x in (0.0, 0.5, 2.0)]


def test_workers_can_call_python():
    meeting = threading.Barrier(2, timeout=20)

    @interpreted
    def row(table, i, bad) -> Array[f64, None]:
        if threading.get_ident() not in KEPT:
            KEPT.append(threading.get_ident())
            meeting.wait()
        return table * (1 // (i - bad) * 0 + i)

    @pydsl.compile(threads=2)
    def parallel(n, bad):
        table, out = np.arange(3.0), np.empty(n)
        for i in prange(n):
            out[i] = row(table, i, bad).sum()
        return out

    np.testing.assert_equal(parallel(200, -1), np.arange(200) * 3.0)
    with pytest.raises(ZeroDivisionError):
        parallel(200, 170)


class Counter:
    def __init__(self, step):
        self.step, self.calls = step, 0

    @interpreted
    def tick(self, changes) -> int:
        self.calls += 1
        self.step += changes
        return self.calls

    @pydsl.compile
    def run(self, changes):
        return self.tick(changes) * self.step


def test_a_method_gets_its_own_instance_and_may_not_change_what_the_kernel_read():
    first, second = Counter(2), Counter(3)
    assert [each.run(0) for each in (first, second, first, second, second)] == [2, 3, 4, 6, 9]
    with pytest.raises(RuntimeError, match=r"`Counter.tick` changed `.step`"):
        first.run(1)


@dataclasses.dataclass
class Open:
    x: float


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: echo(Open(x)), "would get a copy of this Open"),
        (lambda x: (KEPT.append(x), echo()), "copy of `KEPT`, which `echo` would not see"),
        (lambda x: echo(lambda: x), "cannot be passed to `echo`"),
        (lambda x, f=interpreted(print, returns=object): f(x), "cannot return object"),  # noqa: B008
    ],
)
def test_refusals(function, message):
    with pytest.raises(pydsl.CompileError, match=message):
        pydsl.compile(function)(1.0)


def test_the_decorator():
    assert pickle.loads(pickle.dumps(evens)) is evens
    assert pickle.loads(pickle.dumps(interpreted(abs, returns=int)))(-2) == 2
    with pytest.raises(TypeError, match="needs the result's type"):
        interpreted(lambda: 1)


WARM = """
import sys
import pydsl

def make(offset):
    shift = pydsl.interpreted(lambda x: x + offset, returns=int)
    return pydsl.compile(lambda x: shift(x) * 2)

print(make(1)(1), make(2)(1), "pydsl.driver" in sys.modules)
"""


def test_cached_code_calls_the_function_of_this_process(tmp_path):
    assert [run_script(tmp_path, WARM) for _ in range(2)] == [
        ["4", "6", "True"],
        ["4", "6", "False"],
    ]
