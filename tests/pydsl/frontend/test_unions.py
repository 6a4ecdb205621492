"""Numbers keep their own class and value where paths meet."""

import functools
import math
import random
import sys

import numpy as np
import pytest

import pydsl
from pydsl import affine_range, prange
from support.comparison import Call, Comparison, assert_same, epsilon, magnitudes
from support.python_oracle import assert_same_as_python, on, refusal

STAMPS = np.array([1_700_000_000_000_000_003, 1_700_000_000_000_000_001])
BYTES = np.array([1, 2, 200], np.uint8)
SINGLES = np.array([0.1, -2, 3], np.float32)


@on((100_000, np.array([200_000], np.int32)), (100_000, np.array([70_000], np.int32)))
def test_min_keeps_a_python_int_wide(cap, sizes):
    side = min(cap, sizes[0])
    return side * side


@on((BYTES,), (BYTES[:2],), (BYTES[:0],))
def test_sum_of_clamped_bytes(x):
    total = 0
    for v in x:
        total += max(v, 100)
    return total, int(sum(max(v, 100) for v in x))


@on((STAMPS,), (STAMPS[:0],))
def test_minimum_from_infinity_keeps_all_digits(t):
    best, at = math.inf, -1
    for i in range(len(t)):
        if t[i] < best:
            best, at = t[i], i
    return at, best


@on((np.array([2, 1]), SINGLES), (STAMPS[:0], SINGLES))
def test_minimum_from_infinity_is_an_index(slots, weights):
    first = np.inf
    for slot in slots:
        first = min(first, slot)
    return weights[first]


@on((np.array([2, 3]),), (STAMPS[:0],))
def test_minimum_from_infinity_bounds_a_range(counts):
    least, total = np.inf, 0
    for count in counts:
        least = min(least, count)
    for i in range(least):
        total += i
    return total


@on((SINGLES,), (-abs(SINGLES),), (np.ones(0),), (np.ones(3),))
def test_mean_of_nothing_raises(x):
    total, count = 0.0, 0
    for v in x:
        if v > 0:
            total += v
            count += 1
    return total / count


@on((SINGLES, 1e-60), (SINGLES, 0.0), (SINGLES * 100, 1e-60))
def test_python_float_is_not_rounded(x, start):
    while x[2] > 100 and start < 1:
        start += x[2]
    out = np.ones(2)
    out[0] = start
    return start, bool(start), 1 if start else 2, out, out * start


def clamp(v, top):
    return top if v > top else v


@on((BYTES, 150), (BYTES, 1000))
def test_calls_and_tuples_keep_the_class(x, top):
    pair = clamp(x[2], top), 1
    for _ in range(2):
        pair = pair[0] * 2, pair[1]
    return pair


def count_down(x, n):
    return 0 if n == 0 else count_down(x, n - 1) + 300 * (n == 1) + (x[n] if n > 1 else 0)


def test_recursion_keeps_the_class():
    assert_same_as_python(count_down, (BYTES, 1), (BYTES, 2))


@on((BYTES, 0), (BYTES, 2))
def test_optional_union(x, n):
    found = None
    for i in range(n):
        found = x[i] if i % 3 else n * 1000
    return found


@on((BYTES,), (BYTES[:0],), (BYTES[:2],))
def test_builtins_over_iterables_keep_the_class(x):
    product = functools.reduce(lambda a, b: a * b, x, 1)
    return (
        int(max(x, default=1) * 255),
        int(next((v for v in x if v > 9), 255) + 1),
        int(product + 255),
    )


@on((np.array([7], np.uint64), 0), (np.array([7], np.uint64), 1))
def test_uint64_beside_a_constant(x, n):
    state = 1
    for i in range(n):
        state ^= x[i]
    return int((state << 63) >> 63), int(state - 1)


def show(x, n):
    s, w = x[0] if n else 0, x if n else x[:2] > 0
    print(s, (s, 1), f"{s} {s!r} {s:.2f} {s:>{3 if n else x.argmax()}} {w}", "%s" % s, type(s))  # noqa: UP031
    print([x[k] if n > k else 0.1 for k in (0, 1, 2, 0, 1)])
    if n < 2:
        raise ValueError(f"{s!r}", s)


def test_text_shows_the_class(capfd):
    kernel = pydsl.compile(show)
    for n in range(3):
        got, printed = Call.of(kernel, SINGLES, n), capfd.readouterr().out
        want = Call.of(show, SINGLES, n)
        assert (repr(got.outcome), printed) == (repr(want.outcome), capfd.readouterr().out)


def usual_uses(x, out):
    total, least = 0.0, math.inf
    for i in range(len(x)):
        total += x[i]
        least = min(least, x[i])
        out[i] = min(max(x[i], 0.0), 1.0)
    return total, least


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_usual_uses_need_no_tag(dtype):
    text = pydsl.compile(usual_uses).mlir(np.ones(3, dtype), np.ones(3, dtype))
    assert "i8" not in text
    assert ("f64" in text) == (dtype is np.float64)


def test_tag_of_a_sum_is_not_carried_round_its_loop():
    @pydsl.compile
    def mean(x):
        total = 0.0
        for v in x:
            total += v
        return total / len(x)

    (loop,) = [line for line in mean.mlir(np.ones(3)).splitlines() if "scf.for" in line]
    assert loop.endswith("-> (f64) {")


def test_emitted_text_returns_the_common_type():
    @pydsl.compile
    def first_or(x, default):
        return x[0] if len(x) > 3 else default

    assert first_or(SINGLES, 0.1) == 0.1
    assert ") -> f32 {" in first_or.mlir(SINGLES, 0.1)


def test_emitted_text_checks_that_an_integer_is_not_rounded():
    def least(x):
        return min(x, default=math.inf)

    assert "would round it" in pydsl.compile(least).mlir(STAMPS)
    assert "i8" not in pydsl.compile(usual_array_uses).mlir(np.ones(3), np.ones(3, np.int32), 2)


# From 3.14 on, Python multiplies complex infinities in another way than NumPy, so the class matters.
COMPLEX_ZERO = 0j if sys.version_info < (3, 14) else np.complex128(0)


def usual_array_uses(x, counts, n):
    total, z, start = 0.0, COMPLEX_ZERO, 0
    for v in x:
        total += v
        z = z * z + v * np.complex128(1j)
        start += v
    n = min(n, counts[0])
    x -= start
    return np.full(n, total), np.where(x > start, x, start), np.clip(x, start, total), z.real


def test_too_many_cases_are_refused():
    def length(x, n):
        return math.hypot(*[x[0] if n > k else 1 for k in range(9)])

    assert "in over 256 ways" in refusal(length, SINGLES, 3).message


NUMBERS = ["0", "1", "-1", "300", "0.0", "0.1", "math.inf", "True", "2j"]
ARGUMENTS = {
    "b": True,
    "i": 2**53 + 1,
    "k": -3,
    "f": 0.1,
    "z": 1.5 - 2j,
    "nb": np.True_,
    "u8": np.uint8(200),
    "i8": np.int8(-100),
    "i32": np.int32(2**31 - 1),
    "i64": np.int64(2**53 + 1),
    "f16": np.float16(0.3),
    "f32": np.float32(0.7),
    "f64": np.float64(0.0),
    "c64": np.complex64(1 + 0.5j),
}
FORMS = [f"u {op} v" for op in ("+", "-", "*", "/", "//", "%", "&", "<", "==", ">=")] * 2
FORMS += ["-u", "abs(u)", "~u", "not u", "int(u)", "float(u)", "round(u)", "round(u, 1)", "u ** 2"]
FORMS += ["np.add(u, v)", "np.less(u, v)", "np.sqrt(u)", "math.floor(u)", "math.sqrt(u)", "u or v"]
FORMS += ["np.float32(u)", "np.uint8(u)", "np.int32(u)", "min(u, v)", "max(v, u)", "u * u"]
CLASSES = "bool, int, float, complex, np.generic, np.uint8, np.int32, np.float32, np.floating"
NEAR = Comparison(
    tolerance=lambda want: 4 * epsilon(want) * magnitudes(want) * (want.dtype.kind == "c"),
    any_nan_part=True,
    any_exact_type=True,
    any_error_subclass=True,
)


@pytest.mark.parametrize("seed", range(50))
def test_operations_on_any_members(seed):
    pick = random.Random(seed).choice
    u0, u1, v0, v1 = (pick([*NUMBERS, *ARGUMENTS]) for _ in range(4))
    source = f"""
def kernel(p, q, {", ".join(ARGUMENTS)}):
    u = {u0} if p else {u1}
    v = {v0} if q else {pick([v0, v1])}
    r = {pick(FORMS)}
    return r, tuple([isinstance(r, cls) for cls in ({CLASSES})])
"""
    scope = {"np": np, "math": math}
    kernel = pydsl.from_source(source, scope, cache=False)
    exec(source, scope)
    for flags in [(False, False), (False, True), (True, False), (True, True)]:
        want = Call.of(scope["kernel"], *flags, *ARGUMENTS.values())
        if not want.raised and type(want.outcome[0]) is int and abs(want.outcome[0]) >= 2**63:
            want = want._replace(outcome=OverflowError())
        got = Call.of(kernel, *flags, *ARGUMENTS.values())
        assert not list(NEAR.call_differences(got, want)), (source, flags)


GRID = np.arange(6.0).reshape(2, 3)


@on((SINGLES, GRID[1]), (SINGLES, GRID[1, :1]), (SINGLES, GRID[1, :0]))
def test_a_number_becomes_an_array(x, coefficients):
    y = 0.0
    for c in coefficients:
        y = y * x + c
    return y, np.sum(y), isinstance(y, float), np.ndim(y)


@on((BYTES, 0), (BYTES, 1), (BYTES, 5))
def test_a_dtype_widens_in_a_loop(x, steps):
    for _ in range(steps):
        x = x - 0.25 * (2 * x - 1)
    x[0] += 100
    x += 1
    return x, float(x[0]), int(x.max()), len(x), x.shape[0], x.dtype == np.uint8, x[1:]


def last(shape):
    return shape[-1], len(shape)


def last_extent(a, b):
    return a.shape[-1] + len(b)


@on((GRID[1], 0), (GRID[1], 1), (GRID[1], 3))
def test_a_rank_changes(series, order):
    rows = series
    for lag in range(order):
        rows = np.vstack((rows, series * lag))
    shape, dtype = rows.shape, rows.dtype
    return (
        shape,
        dtype,
        last(shape),
        rows,
        rows.ndim,
        rows[0],
        rows.T,
        last_extent(rows, series),
        len(rows.shape),
    )


@on(*[(GRID, BYTES, n) for n in range(5)])
def test_variants_join_and_may_be_none(a, b, n):
    v = a if n == 0 else b
    w = 1 if n == 2 else v
    w = a[0] if n == 3 else w
    return (None if n == 4 else w), v is None, (v, 1)[0] * 2


@on((BYTES, True), (BYTES, False))
def test_a_write_through_a_variant_is_seen(x, in_place):
    y = x if in_place else x * 0.5
    before = x + 1
    y[:] = 7
    return before * 2, x + 1, y


def test_a_rank_that_grows_without_end_is_refused():
    def deepen(x, n):
        for _ in range(n):
            x = x[None]
        return x

    assert "before the loop" in refusal(deepen, GRID, 2).message


BOTH = (BYTES, 0), (BYTES, 1)


@on(*BOTH, (SINGLES, 0), (SINGLES, 1))
def test_the_class_decides_the_dtype_of_a_new_array(x, n):
    s = x[2] if n else 3
    return np.full(2, s) * 100, np.array([s, x[0]]), np.asarray(s), np.sum([s, s]), x[:2].clip(s)


@on(*BOTH)
def test_a_list_of_a_union_is_concatenated(x, n):
    return np.concatenate(([x[0] if n else 0], x))


@on(*BOTH)
def test_the_class_decides_the_dtype_beside_an_array(x, n):
    s, big, w = (0.5, x[0], np.int16(2)) if n else (0, 300, 2)
    return x + s, x > big, x / big, np.ldexp(x, w), np.where(x > 1, x, s), (x > 1) ** w


@on(*BOTH)
def test_a_constant_must_fit_the_array_beside_it(x, n):
    return x * (x[0] if n else 300)


@on(*[(np.array(values, np.uint8),) for values in ([3, 1, 2], [3, 2], [0, 1])])
def test_a_comprehension_has_the_dtype_of_the_items_that_it_met(x):
    rows = np.array([[v if v > 1 else 0 for v in x] for _ in x])
    some = np.array([v if v > 1 else 0 for v in x if v != 1])
    return np.array([v if v > 1 else 0 for v in x]) * 100, rows, some


@on((STAMPS, 0), (STAMPS, STAMPS[1]), (STAMPS[:0], 0))
def test_a_comprehension_keeps_all_digits(t, limit):
    return np.array([v if v > limit else 0.5 for v in t])


@on((SINGLES, 0), (SINGLES, 5), (SINGLES, 12))
def test_a_long_list_of_unions(x, n):
    items = [x[k % 3] if k < n else k for k in range(12)]
    return np.array(items), np.array(items, np.int8), np.max(items), float(math.prod(items[1:4]))


@on(*BOTH)
def test_type_and_attributes(x, n):
    s = x[2] if n else 200
    kept = type(s) is int, int(type(s)(2.5) * 200), np.zeros(1, type(s)), np.result_type(s, x)
    return kept, isinstance(s.real, int), isinstance(s.conjugate(), int), s.itemsize


@on((BYTES,), (BYTES[:2],))
def test_a_consumer_of_a_generator_keeps_the_class(x):
    total = 0
    return any((total := total + max(v, 200)) > 300 for v in x), int(total)


@on(*BOTH)
def test_a_bool_is_no_index(x, n):
    return x[True if n else 2], x[: True if n else 2], (4, 5, 6)[True if n else 2]


@on(*[(np.array([2**64 - 1], np.uint64), n) for n in (-1, 0, 1)])
def test_a_negative_int_meets_uint64(x, n):
    s, t = (x[0], x[0]) if n > 0 else (-1, n)
    return s, t, bool(s < 0), bool(t == x[0]), float(t), x[s if s < 5 else 0], np.array([s, t])


@on((BYTES, 0), (BYTES[:2], 7), (BYTES[:0], 0), (STAMPS, 0), (SINGLES, 0.1))
def test_parallel_and_affine_loops_keep_the_class(x, start):
    total, least = start, math.inf
    for i in prange(len(x)):
        total += max(x[i], 100)
        least = min(least, x[i])
    other = start
    for i in affine_range(len(x)):
        other += max(x[i], 100)
    return float(total * 2), float(least % 7), float(other * 2), isinstance(total, int | float)


def mean_of_positives(x):
    total, least = 0, math.inf
    for i in prange(len(x)):
        total += max(x[i], 0)
        least = min(least, x[i])
    return total / len(x), least


def alternating(x):
    last = 0
    for v in x:
        last = v if v > last * last else 300
    return last


def test_explain_names_only_a_union_that_stays():
    settling = pydsl.compile(mean_of_positives, threads=2).specialize(STAMPS).explain()
    assert "in order" not in settling and "the type of" not in settling
    assert "the type of `last`" in pydsl.compile(alternating).specialize(BYTES).explain()


@on(*BOTH)
def test_a_variant_is_iterated(x, n):
    w, total = np.full((2, 2), x[2] if n else 200), 0
    rows, _ = w.shape
    for k, (first, second) in enumerate(w):
        total += (first + second) * k
    return int(total), rows


def flat_sum(x, n):
    return sum(v for v in np.full(2, x[0] if n else 0).flat)


def test_where_a_variant_cannot_go_the_class_is_checked():
    kernel = pydsl.compile(flat_sum)
    assert kernel(SINGLES, 1) == flat_sum(SINGLES, 1)
    with pytest.raises(ValueError, match=r"to give float32\[:\], but would give int64\[:\]"):
        kernel(SINGLES, 0)


def test_tensors_vary_too():
    def shifted(x: pydsl.Tensor[pydsl.i32, "N"], n):  # noqa: F821
        return (x + (0.5 if n else 0)) * 2

    def halved(x: pydsl.Tensor[pydsl.i32, "N"], n):  # noqa: F821
        for _ in range(n):
            x = x / 2
        return x

    x = np.arange(3, dtype=np.int32)
    assert_same_as_python(shifted, (x, 0), (x, 2))
    assert_same_as_python(halved, (x, 2))
    assert_same(pydsl.compile(halved)(x, 0), x)
