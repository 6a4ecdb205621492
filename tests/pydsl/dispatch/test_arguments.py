"""What may be passed to a kernel, and what comes back."""

import array
import dataclasses
import enum
import gc
import inspect
import pickle
import sys
import types
import weakref
from typing import NamedTuple

import numpy as np
import pytest

from pydsl import Array, CompileError, Const, Tensor, compile, f32, f64, u8
from pydsl.language.types import DTYPES
from pydsl.runtime.steps import Overlap


@compile
def same(x):
    return x


@compile
def total(a):
    s = 0.0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            s += a[i, j] * (i + 2 * j + 1)
    return s


class Point(NamedTuple):
    x: float
    y: np.ndarray


@dataclasses.dataclass(frozen=True)
class Spring:
    k: float
    rest: tuple


class Colour(enum.Enum):
    RED = "r"
    GREEN = "g"


def twice(kernel, *args, **kwargs):
    """The first call leaves a plan, which serves the second natively."""
    return kernel(*args, **kwargs), kernel(*args, **kwargs)


@pytest.mark.parametrize(
    "cls", [bool, int, float, complex, *(dtype.type for dtype in DTYPES.values())]
)
def test_scalars_keep_their_class(cls):
    value = cls(3 - 2j) if np.dtype(cls).kind == "c" else cls(3)
    for result in twice(same, value):
        assert type(result) is cls and result == value


@pytest.mark.parametrize(
    "value", [None, "text", Colour.GREEN, (), (1, (2.5, None), np.int8(-3)), Spring(2.0, (1, 2))]
)
def test_other_values_come_back_equal(value):
    for result in twice(same, value):
        assert type(result) is type(value) and result == value


def test_a_named_tuple_holds_the_same_array():
    point = Point(1.0, np.ones(3))
    for result in twice(same, point):
        assert type(result) is Point and result.y is point.y


def test_an_int_beyond_64_bits_overflows_even_after_a_plan_exists():
    assert twice(same, -(2**63)) == (-(2**63),) * 2
    with pytest.raises(OverflowError, match="`x`"):
        same(2**63)


def test_every_layout_is_read_in_place():
    a = np.arange(48.0).reshape(6, 8)
    frozen = np.broadcast_to(a[0], (3, 8))
    views = [a, a.T, a[1:, 2:], a[::2, ::3], a[::-1], a[:, ::-1], a[:1], a[:, :1], a[:0], frozen]
    for view in [*views, *views, pickle.loads(pickle.dumps(a))]:
        assert total(view) == total.py_func(view)
        assert same(view) is view


def test_an_array_may_have_more_than_2_to_the_31_elements():
    @compile
    def ends(n):
        a = np.empty(n, np.uint8)
        a[-1] = 7
        return a[n - 1], a

    last, a = ends(2**31 + 5)
    assert last == a[-1] == 7 and same(a[::-1])[0] == 7 and len(a) == 2**31 + 5


def test_a_returned_view_keeps_its_base_alive():
    tail = compile(lambda a: a[1:])
    a = np.arange(4.0)
    alive = weakref.ref(a)
    view = tail(a)
    assert view.base is a
    del a
    gc.collect()
    assert alive() is not None and view.tolist() == [1, 2, 3]
    del view
    assert alive() is None


def test_a_view_of_a_read_only_array_is_read_only():
    a = np.arange(4.0)
    a.flags.writeable = False
    assert not compile(lambda a: a[1:])(a).flags.writeable


def test_a_new_array_owns_its_data():
    @compile
    def make(n):
        a = np.ones(n)
        return a, a, a[::2]

    a, again, evens = make(5)
    assert a is again and a.base is None and a.flags.owndata and evens.base is a
    del again, evens
    a.resize(1000, refcheck=False)
    assert a.sum() == 5
    assert pickle.loads(pickle.dumps(a)).sum() == 5


def test_views_of_a_new_array_share_it():
    @compile
    def halves():
        a = np.zeros(6)
        return a[:4], a[2:]

    left, right = halves()
    left[3] = 7
    del left
    assert right.tolist() == [0, 7, 0, 0]


def test_calls_leak_no_references():
    a, point = np.ones((2, 2)), Spring(1.5, (np.ones(2),))
    twice(same, (a, point))
    before = sys.getrefcount(a), sys.getrefcount(point.rest[0]), sys.getrefcount(a.dtype)
    for _ in range(100):
        same((a, point))
    gc.collect()
    after = sys.getrefcount(a), sys.getrefcount(point.rest[0]), sys.getrefcount(a.dtype)
    assert after <= before


class Exported:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


def test_buffer_and_dlpack_objects_are_not_copied():
    @compile
    def bump(a):
        a[0] += 1

    numbers, values = array.array("d", [0.0, 0.0]), np.zeros(2)
    for holder in (numbers, memoryview(numbers)):
        twice(bump, holder)
    assert numbers[0] == 4
    assert all(np.shares_memory(result, values) for result in twice(same, Exported(values)))


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (np.ones(2, ">f8"), "byte-swapped"),
        (np.zeros(2, "c16,f8")["f0"], "unaligned"),
        (np.ma.array([1.0, 2.0]), "masked"),
        (np.array([1, None]), "dtype object"),
        (np.array(["a", "b"]), "dtype <U1"),
        (types.MappingProxyType({}), "a mappingproxy"),
        (np.longdouble(1), "longdouble"),
    ],
)
def test_refusals_give_the_reason(value, reason):
    twice(same, np.ones(2))
    twice(same, np.ones(4, complex)[::2])
    with pytest.raises(CompileError, match=reason) as caught:
        same(value)
    assert "argument `x`" in str(caught.value) and caught.value.location.file == __file__


def test_defaults_and_keywords():
    @compile
    def mix(a, b=2, *rest, c=3.0):
        return a + 10 * b + 100 * c + len(rest)

    calls = [((1,), {}), ((1, 5), {}), ((), {"b": 1, "a": 4}), ((1, 2, 3, 4), {"c": 0.5})]
    for args, kwargs in calls * 2:
        assert mix(*args, **kwargs) == mix.py_func(*args, **kwargs)
    mix.py_func.__defaults__ = (7,)
    assert mix(1) == 371
    mix.py_func.__kwdefaults__["c"] = 0.0
    assert mix(1) == 71
    with pytest.raises(TypeError, match=r"mix\(\) missing .*'a'"):
        mix()


def test_a_scalar_annotation_converts():
    @compile
    def scale(x: f32, n: "u8", by: float = 2):
        return x, n, by

    for result in twice(scale, 0.1, 7):
        assert [type(item) for item in result] == [f32, u8, float] and result[0] == f32(0.1)
    with pytest.raises(OverflowError):
        scale(0.1, 256)
    with pytest.raises(TypeError, match="`x` must be a number"):
        scale("1", 1)


@pytest.mark.parametrize("kind", [Array, Tensor])
def test_an_array_annotation_checks(kind):
    @compile
    def rows(a: kind[f64, "N", 2], b: kind[f64, "N"]):  # noqa: F821
        return a[:, 1] * b

    a = np.arange(6.0).reshape(3, 2)
    for first, second in [(a, np.ones(3)), (a[::-1], a[:, 0]), (a[:1], np.ones(1))] * 2:
        assert rows(first, second).tolist() == (first[:, 1] * second).tolist()
    for wrong, message in [
        ((a, np.ones(4)), "N is 3 in `a`, but 4 in `b`"),
        ((np.ones((3, 3)), np.ones(3)), r"`a` must be float64\[:, 2\]"),
        ((a, np.ones(3, f32)), "not float32"),
        ((a, 1.0), "must be an array"),
    ]:
        with pytest.raises(TypeError, match=message):
            rows(*wrong)
    assert "?x2xf64>" in rows.mlir()


def test_each_constant_has_its_own_version():
    @compile
    def inverse(x: Const[float]):
        return np.copysign(1.0, x)

    assert [inverse(x) for x in (0.0, -0.0, 0.0, -0.0)] == [1, -1, 1, -1]


def test_overlapping_arguments_get_other_code():
    @compile
    def shift(out, source):
        for i in range(len(out)):
            out[i] = source[i] + 1

    for overlap in (False, True, False, True):
        got, want = np.zeros(100), np.zeros(100)
        shift(got[1:], got[:-1] if overlap else np.zeros(99))
        shift.py_func(want[1:], want[:-1] if overlap else np.zeros(99))
        assert got.tolist() == want.tolist()


def test_a_kernel_is_a_method_with_its_name_and_signature():
    class Scaler:
        factor = 2.0

        @compile
        def apply(self, x: float = 1.0):
            """Scale x."""
            return self.factor * x

    scaler = Scaler()
    assert twice(scaler.apply, 3) == (6, 6)
    scaler.factor = 5.0
    assert scaler.apply(3) == 15
    assert (Scaler.apply.__name__, Scaler.apply.__doc__) == ("apply", "Scale x.")
    assert str(inspect.signature(scaler.apply)) == "(x: float = 1.0)"


def test_a_specialization_takes_only_its_types():
    version = total.specialize(Array[f64, None, None])
    assert version(np.ones((2, 2))) == 10
    with pytest.raises(TypeError, match="cannot take"):
        version(np.ones((2, 2), f32))
    assert list(version.stages)[:2] == ["ast", "frontend"]
    assert "define" in version.llvm_ir() and "total" in version.assembly()
    assert f"{version.module}\n" == total.mlir(np.ones((2, 2)))


def test_disabling_runs_plain_python(monkeypatch):
    monkeypatch.setenv("PYDSL_DISABLE", "1")
    assert compile(lambda items: sorted(items))([2, 1]) == [1, 2]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c16", "i8"])
@pytest.mark.parametrize("start", [1, 4])
def test_an_array_may_start_at_any_address(dtype, start):
    def shift(a, b):
        a[:] = b + b
        return a[1:], b.sum()

    def arguments():
        size = np.dtype(dtype).itemsize
        memory = np.zeros(71 * size + start, np.uint8)
        whole = memory[start:].view(dtype)
        whole[:] = np.arange(71) % 3
        return whole[1:], whole[:-1]

    ours, theirs = arguments(), arguments()
    (view, total), (expected_view, expected_total) = compile(shift)(*ours), shift(*theirs)
    assert np.array_equal(view, expected_view) and total == expected_total
    assert view.ctypes.data == ours[0][1:].ctypes.data


def trimmed(a, n):
    if n < 0:
        return a[...]
    return a[:n]


def test_a_view_of_all_of_an_argument_is_another_object():
    def function(a, n):
        views = a[:], a.T, a.view(), a.reshape(a.shape), a.ravel(), trimmed(a, n)
        counted = shrinking = a[:]
        for _ in range(n):
            counted = counted[:]
        while len(shrinking) > 3:
            shrinking = shrinking[1:]
        views += (counted, shrinking, np.split(a, 1)[0], np.flipud(np.flipud(a)))
        return views, (a, np.asarray(a), a if n else a[1:], np.ascontiguousarray(a))

    kernel, a = compile(function), np.arange(3.0)
    for n in (-1, 3):
        views, same = kernel(a, n)
        assert all(view is not a and view.base is a for view in views)
        assert all(each is a for each in same)


def test_two_maps_of_one_file_are_the_same_memory(tmp_path):
    @compile
    def carry(source, target):
        for i in range(len(target)):
            target[i] = source[i] + 1

    def mapped(name, **options):
        return np.memmap(tmp_path / name, np.int64, "r+", **options)

    for name in "ab":
        np.zeros(2000, np.int64).tofile(tmp_path / name)
    carry(mapped("a"), mapped("b"))
    carry(mapped("b")[:1000], mapped("b", offset=8000))
    # Only Linux tells where the bytes of a map lie.
    overlap = Overlap.NONE if sys.platform == "linux" else Overlap.FILE
    assert [list(version._loaded) for version in carry._versions] == [[overlap]]
    raw = np.frombuffer(mapped("a").base, np.int64)
    for source, start in ((mapped("a"), 1), (raw[600:], 601)):
        np.asarray(source)[:] = 0
        carry(source, target := mapped("a", offset=8 * start))
        assert target.tolist() == list(range(1, 2001 - start))
