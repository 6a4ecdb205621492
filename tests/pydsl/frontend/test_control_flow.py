"""Branches, loops, jumps and `match`."""

import enum
import functools
import itertools

import numpy as np
import pytest

import pydsl
from support.python_oracle import on

BIG = 2**63 - 1


def ints(*values, dtype="i8"):
    return np.array(values, dtype)


@on((-5,), (0,), (3,), (50,))
def test_elif_with_early_returns(n):
    if n < 0:
        return -1
    elif n == 0:
        y = 7
    elif n < 10:
        return n * 2
    else:
        y = n
    return y + 1


@on((10,), (0,), (4,))
def test_continue_and_break_at_depth(n):
    total = 0
    for i in range(n):
        if i % 2:
            if i == 3:
                continue
            total += 100
        elif i > 6:
            total -= 1
            if total % 2:
                break
        total += i
    return total


@on((27,), (1,))
def test_while_true(n):
    steps = 0
    while True:
        if n == 1:
            break
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@on((ints(1, 2, 3, dtype="f4"), True), (ints(1, 2, 3, dtype="f4"), False))
def test_a_jump_does_not_change_the_types_of_the_code_it_skips(x, leave):
    total = np.float32(0)
    for value in x:
        last = value
        if leave:
            last = np.float64(0.1)
            break
        total += last / 3
    return total


@on((ints(5, 200, dtype="u1"), 300), (ints(5, 200, dtype="u1"), 1))
def test_a_path_not_taken_converts_nothing(x, n):
    for i in range(len(x)):
        if x[i] == n:
            found = n
            break
    else:
        found = x[0]
    return int(found)


@on((True,), (False,))
def test_dead_variables_may_differ_in_type(flag):
    if flag:
        scratch = np.zeros(3)
        n = len(scratch)
    else:
        scratch = 2
        n = scratch
    return n


def test_a_constant_that_does_not_fit_widens_the_joined_type():
    @pydsl.compile
    def largest(x):
        best = -1
        for value in x:
            if value > best:
                best = value
        return best

    assert repr(largest(ints(3, 250, dtype="u1"))) == "np.int16(250)"
    assert largest(ints(dtype="u1")) == -1


@on(
    *[(a, b, c) for a in (-BIG - 1, BIG) for b in (-BIG - 1, BIG) for c in (BIG, -BIG - 1, 2**62)],
    (9, -9, -4),
    (0, 0, 0),
)
def test_ranges_at_the_limits(start, stop, step):
    count, last = 0, 0
    for i in range(start, stop, step):
        count, last = count + 1, i
    for i in reversed(range(start, stop, step)):
        last ^= i >> count
    return count, last


@on((-BIG - 1, BIG), (BIG - 1, BIG), (5, 2))
def test_break_out_of_an_endless_range(start, stop):
    last = 0
    for count, last in enumerate(range(start, stop)):
        if count == 3:
            break
    return last


@on((2, 20, 3, 8), (20, 2, -3, 8), (2, 20, 3, 9), (5, 5, 1, 5))
def test_range_objects(start, stop, step, n):
    numbers = range(start, stop, step)
    return len(numbers), n in numbers, numbers.step, numbers[-1] if numbers else 0


@on((0,), (2,), (9,))
def test_loop_over_a_mixed_tuple(stop):
    total = 0.0
    for position, item in enumerate((1, 2.5, True, 4)):
        if position == stop:
            break
        if position == 1:
            continue
        total += item
    else:
        total = -total
    return total


@on((ints(1, 2, 3), ints(4, 5, 6)), (ints(1, 2, 3), ints(4, 5)))
def test_strict_zip_raises_after_the_common_part(a, b):
    for i, (x, y) in enumerate(zip(a, b, strict=True)):
        a[i] = x * y


@on((ints(1, 2, 3, 4),), (ints(7),))
def test_zip_of_a_tuple_and_an_array(x):
    return int(sum(weight * value for weight, value in zip((3, 5, 7), x, strict=False)))


@on((np.arange(6.0).reshape(3, 2),), (np.arange(6.0).reshape(2, 3),))
def test_unpacking_rows(points):
    total = np.float64(0)
    for x, y in reversed(points):
        total = total * 2 + x * y
    return total


@on((ints(3, -9, 4, 9),), (ints(),))
def test_min_and_max_of_generators(x):
    return min(v * v for v in x if v), max(x, key=abs), max(range(len(x)), key=lambda i: x[i])


@on((0,), (4,))
def test_max_with_a_default(n):
    return max((i % 3 for i in range(n)), default=-1), sum(map(abs, filter(None, range(-n, n))))


@on((5, 6), (3, 100))
def test_break_leaves_all_of_a_generators_loops(n, limit):
    total = 0
    for product in (i * j for i in range(n) for j in range(i)):
        if product > limit:
            break
        total += product
    else:
        total = -total
    return total


@on((4,), (0,))
def test_more_consumers(n):
    import math
    from operator import mul as times

    pairs = sum([i * j for i, j in itertools.product(range(n), (1, 2)) if i in {1, 3}])
    first = next((i for i in range(n) if i > 1), -1)
    return pairs, first, functools.reduce(times, range(1, n), math.pi), next(i for i in range(n))


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.3.0", reason="takes no root there")
@on(*[(np.array([-0.0, -np.inf, 4]), p) for p in (0.5, 2.0)])
def test_a_run_time_power_of_a_half(x, p):
    return 1 / x**p, 1 / x ** np.full(3, p), x[1] ** p, np.power(x[1], p)


@on((3,))
def test_comprehensions_of_fixed_length(n):
    squares = [n * k for k in range(4) if k != 2]
    first, *rest = squares
    return tuple(v + 1 for v in squares), first, rest, (*rest, n)


@on(*[(n,) for n in (-1, 0, 1, 2, 7, 8)])
def test_match_on_literals(n):
    match n:
        case 0:
            return 10
        case 1 | 2:
            n += 20
        case odd if odd % 2 and odd > 0:
            n = -odd
        case -1:
            pass
    return n


@on((0, 0), (0, 3), (4, 4), (4, 5))
def test_match_on_tuples(x, y):
    match x, y:
        case (0, 0):
            return 0
        case (0, other):
            return other
        case (a, b) if a == b:
            return -a
        case _:
            return 99


class Mode(enum.Enum):
    WRAP = "wrap"
    CLIP = "clip"


@on((Mode.WRAP, "a"), (Mode.CLIP, "b"), (Mode.CLIP, None))
def test_match_on_enums_and_constants(mode, name):
    match name:
        case None:
            return 0
        case "a":
            extra = 1
        case _:
            extra = 2
    match mode:
        case Mode.WRAP:
            return extra
        case Mode.CLIP:
            return -extra
    raise AssertionError


@on((np.ones(2),), (np.ones((2, 2)),), (2.5,))
def test_only_the_side_taken_is_compiled(x):
    if isinstance(x, int | float):
        return x
    if x.ndim == 1:
        return x[0]
    return x[0, 0], x.shape


@on((None, 1), (ints(0), 1), (ints(4), 1), (ints(4), 0))
def test_operands_of_a_condition_need_no_common_type(x, n):
    return 1 if x is not None and n and x[0] else 0


@on((3,), (0,))
def test_types_that_widen_through_a_chain(n):
    a, b, c = 0, 0, 0
    for _ in range(n):
        for _ in range(2):
            a, b, c = b, c, c + 0.5
    return float(a), float(b), float(c)


@on((1,))
def test_del_unbinds(n):
    m = n
    del m
    return m  # noqa: F821


@on((ints(1, 0, dtype="f8"),))
def test_errstate_is_accepted(x):
    with np.errstate(divide="ignore"):
        return x[0] / x[1]


def test_a_loop_without_jumps_is_an_scf_for():
    @pydsl.compile
    def total(n):
        s = 0
        for i in range(n):
            if i % 3 == 0:
                continue
            s += i
        return s

    text = total.mlir(5)
    assert "scf.for %i" in text
    assert "iter_args(%s" in text
    assert "scf.while" not in text
    assert "cf.br" not in text


def test_a_run_time_int_that_does_not_fit_the_common_type_stays_an_int():
    @pydsl.compile
    def pick(x, n, flag):
        return n if flag else x[0]

    assert pick(ints(7, dtype="u1"), 300, False) == 7
    assert pick(ints(7, dtype="u1"), 300, True) == 300
