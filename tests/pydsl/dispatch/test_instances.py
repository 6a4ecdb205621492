"""All instances of a class share one version, which keeps none of them alive."""

import contextlib
import dataclasses
import functools
import gc
import pickle
import types
import weakref

import numpy as np
import pytest

from pydsl import Const, PerformanceWarning, Tensor, compile, f64, intrinsic, prange, static_range
from pydsl.driver import Compilation


@dataclasses.dataclass
class Limits:
    low: float
    high: float
    unread: int


class Stage:
    __slots__ = ("__weakref__", "shift")

    def __init__(self, shift):
        self.shift = shift

    def __call__(self, x):
        return x + self.shift


def scaled(x, by):
    return x * by


class Filter:
    SCALE = 2

    def __init__(self, n):
        self.gain, self.count, self.taps = n / 7, n - 9, np.arange(n % 5 + 2.0)
        self.limits, self.stages = Limits(-n - 0.5, n + 0.5, n), [Stage(n), Stage(np.float32(n))]
        self.size, self.options = (n, (n + 1, "name")), {"rate": 0.5 * n, "unread": n}
        self.callback, self.partial = self.first, functools.partial(scaled, by=n)
        self.closure = lambda x: x - n + self.count

    def first(self):
        return self.taps[1]

    @property
    def width(self):
        return self.size[0] + self.size[1][0]

    def apply(self, x):
        total = 0.0
        for i in range(len(self.taps)):
            total += self.taps[i] * self.gain * x
        if self.count > 0:
            total = min(max(total, self.limits.low), self.limits.high)
        for stage in self.stages:
            total = stage(total)
        rest = self.callback() + self.partial(x) + self.closure(x) + self.options["rate"]
        return total * self.SCALE + self.width + rest, self.limits, self


def test_300_instances_share_one_plan_and_all_die(monkeypatch):
    kernel, references = compile(Filter.apply), []
    for n in range(300):
        instance = Filter(n)
        result = kernel(instance, 1.5)
        assert result == instance.apply(1.5) and result[1] is instance.limits
        parts = instance, instance.taps, instance.limits, instance.stages[0], instance.closure
        references += map(weakref.ref, parts)
        if n == 1:
            monkeypatch.setattr(kernel, "_bind", None)
    del instance, parts, result
    gc.collect()
    assert len(kernel._versions) == 1 and not any(reference() for reference in references)


def test_another_kernel_finds_the_version_on_the_disk(monkeypatch):
    compile(Filter.apply)(Filter(3), 1.0)
    monkeypatch.setattr(Compilation, "_translate", None)
    assert compile(Filter.apply)(Filter(8), 1.0)[0] == Filter(8).apply(1.0)[0]


def holder(**attributes):
    return types.SimpleNamespace(**attributes)


def by_branch(self, a):
    if self.k > 0:
        return a.astype(np.float32) * self.gain
    return a * self.gain


def unrolled(self, a):
    return sum(a[0, i] * self.gain for i in static_range(self.k))


NEEDING_CONSTANTS = [
    (lambda self, a: a.sum(self.k) * self.gain, [0, 1]),
    (lambda self, a: (self.gain * (1.5, a)[self.k] + a)[1], [0, 1]),
    (lambda self, a: np.full(2, (1, 2.5)[self.k]) * np.int8(self.gain), [0, 1]),
    (lambda self, a: np.full(2, 1 if self.k else 2.5) + np.int8(self.gain), [0, 1]),
    (lambda self, a: len(a) ** self.k + self.gain, [2, -2]),
    (lambda self, a: ((1 << self.k) - 1) % 1000 + self.gain, [3, 64]),
    (lambda self, a: self.k * 6364136223846793005 % 1000 + self.gain, [1, 9]),
    (lambda self, a: self.k**0.5 + self.gain, [-4.0]),
    (lambda self, a: np.array([a[0] * self.gain for _ in range(self.k)]), [1, 0]),
    (lambda self, a: (range(self.k), slice(1, self.k), self.gain), [2]),
    (by_branch, [0, 1]),
    (unrolled, [1, 2]),
]


@pytest.mark.parametrize(("function", "values"), NEEDING_CONSTANTS)
def test_only_a_number_that_must_be_a_constant_is_one(function, values, monkeypatch):
    kernel, a = compile(function), np.arange(4.0).reshape(2, 2)
    for gain in (2.0, 3.0):
        for k in values:
            self = holder(k=k, gain=gain)
            assert repr(kernel(self, a)) == repr(function(self, a))
        monkeypatch.setattr(kernel, "_bind", None)


def test_objects_that_are_one_in_one_instance_and_two_in_another():
    def step(self):
        for i in range(1, 4):
            self.new[i] = self.old[i - 1] + self.first.k - self.second.k
        return self.first is self.second

    def make(shares_object, shares_array, k):
        first, a = holder(k=k), np.arange(6.0)
        new = {"same": a, "view": a[:], "other": a.copy()}[shares_array]
        return holder(first=first, second=first if shares_object else holder(k=1), old=a, new=new)

    kernel = compile(step)
    cases = [(True, "same"), (False, "other"), (False, "view"), (True, "other"), (False, "same")]
    for k, case in enumerate(cases * 2):
        ours, theirs = make(*case, k), make(*case, k)
        assert kernel(ours) is step(theirs) and ours.new.tolist() == theirs.new.tolist()


def test_a_tuple_that_two_attributes_share():
    kernel, pair = compile(lambda self: self.a[0] - self.b[0]), (1, 2)
    cases = [(pair, pair), ((5, 2), pair), (pair, (9, 2)), (pair, (4, 2, 0)), (pair, pair)]
    assert [kernel(holder(a=a, b=b)) for a, b in cases] == [0, 4, -8, -3, 0]


def test_a_constant_argument_that_is_also_an_attribute():
    @compile
    def first(self, given: Const[object]):
        return self.items[0] + len(given)

    for given in ((1, 2), [1, 2]):
        assert [first(holder(items=x), given) for x in (given, type(given)((5, 6)))] == [3, 7]


def test_a_race_at_a_distance_that_an_attribute_gives_is_found():
    @compile
    def shift(self, a, out):
        for i in prange(len(a) - self.lag):
            a[i + self.lag] = a[i] + 1
        for i in prange(len(out) // self.width):
            out[i * self.width] = i

    for width in (1, 2):
        a, out = np.zeros(50_000), np.zeros(8)
        with pytest.warns(PerformanceWarning) if width == 1 else contextlib.nullcontext():
            shift(holder(lag=1, width=width), a, out)
        assert a[-1] == len(a) - 1 and out[2 * width] == 2
    assert len(shift._versions) == 1


RATE = 1.0


def test_a_number_that_has_changed_becomes_a_run_time_value(monkeypatch):
    offset = 0
    kernel = compile(
        lambda x: x * RATE + offset + Filter.SCALE,
    )
    for offset in range(20):
        monkeypatch.setitem(globals(), "RATE", offset / 4)
        monkeypatch.setattr(Filter, "SCALE", -offset)
        assert kernel(3) == kernel.py_func(3)
        if offset == 1:
            monkeypatch.setattr(kernel, "_bind", None)
    assert len(kernel._versions) == 2


def test_text_has_the_present_numbers_as_constants():
    kernel, instance = compile(lambda self, x: x * self.gain), holder(gain=2.5)
    assert kernel(instance, 2.0) == 5.0
    text = kernel.mlir(instance, 2.0)
    assert "2.5" in text and text == f"{kernel.specialize(instance, 2.0).module}\n"


class Layer:
    def __init__(self, weights):
        self.weights = weights

    @compile
    def forward(self, x: Tensor[f64, 2]):
        return x.sum() + self.weights.sum()


def test_tensors_of_other_shapes_and_a_pickled_method():
    for n in (2, 3):
        forward = pickle.loads(pickle.dumps(Layer(np.ones(n)))).forward
        assert forward(np.ones(2)) == 2 + n


def test_a_bound_method_is_an_argument_like_its_instance():
    kernel = compile(lambda f, x: f(x))
    assert [kernel(Stage(n).__call__, 1) for n in range(3)] == [1, 2, 3]
    assert len(kernel._versions) == 1


def test_what_an_intrinsic_reads_of_an_instance_is_constant():
    @intrinsic
    def twice(settings: Const[object]):
        return 2 * settings.k

    kernel = compile(lambda self: self.k + twice(self))
    assert [kernel(holder(k=k)) for k in (1, 2)] == [3, 6]


class Red:
    pass


class Blue:
    pass


def test_a_new_object_at_a_dead_ones_address_is_told_from_it():
    kernel = compile(lambda thing: isinstance(thing, Red))
    for cls in (Red, Blue) * 3:
        assert kernel(cls()) is (cls is Red)
    assert kernel(None) is False


@pytest.mark.parametrize("first", [2.0, 1.7])
def test_a_float_exponent_keeps_numpys_exact_cases(first):
    class Curve:
        def __init__(self, p):
            self.p = p

        @compile
        def apply(self, x):
            return x**self.p

    x = np.random.default_rng(0).random(500)
    np.testing.assert_allclose(Curve(first).apply(x), x**first, rtol=1e-15)
    for p, exact in ((2.0, x * x), (0.5, np.sqrt(x)), (-1.0, 1 / x), (1.0, x)):
        np.testing.assert_array_equal(Curve(p).apply(x), exact)
