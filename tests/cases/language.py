"""Scalar Python and array element access."""

import math

import numpy as np
from cases import case

NAN = math.nan
INF = math.inf
GAIN = 0.1
OFFSET = 1
TABLE = np.array([3, 1, 4, 1, 5], dtype=np.int16)


def vec(dtype, *values):
    return np.array(values, dtype=dtype)


# Division


@case(
    lambda: (7, 2),
    lambda: (-7, 2),
    lambda: (7, -2),
    lambda: (-7, -2),
    lambda: (-6, 3),
    lambda: (1 - 2**63, -1),
)
def int_floordiv_mod_signs(a, b):
    return a // b, a % b


@case(lambda: (-9,), lambda: (-8,), lambda: (9,))
def floordiv_by_constant_power_of_two(a):
    return a // 4, a % 4, a // -4, a % -4, -9 // 4


@case(
    lambda: (1.0, 0.1),
    lambda: (-5.5, 2.0),
    lambda: (6.0, -3.0),
    lambda: (-1e-20, 1.0),
    lambda: (-1.0, INF),
    lambda: (1e22, 7.0),
)
def float_floordiv_mod(a, b):
    return a // b, a % b


@case(lambda: (1, 0), lambda: (1.0, 0.0), lambda: (1.0, -0.0), lambda: (7, 2))
def python_division_by_zero(a, b):
    return a / b


@case(lambda: (5, 0), lambda: (5, 2))
def unused_division_still_raises(a, b):
    a % b
    return a


@case(lambda: (vec("i8", 7, 0),), lambda: (vec("f8", -1, 0),), lambda: (vec("u1", 0, 0),))
def numpy_scalar_division_by_zero(x):
    return x[0] / x[1], x[0] // x[1], x[0] % x[1]


@case(lambda: (vec("f8", 2, 0), False), lambda: (vec("f8", 2, 0), True))
def float_call_restores_python_division(x, convert):
    if convert:
        return float(x[0]) / float(x[1])
    return 1.0 / x[1]


@case(lambda: (vec("i8", -(2**63), -1),), lambda: (vec("i4", -(2**31), -1),))
def most_negative_over_minus_one(x):
    return x[0] // x[1], x[0] % x[1]


@case(lambda: (vec("f8"), 0), lambda: (vec("f8", 1, 2), 4))
def division_in_loop_that_never_runs(x, d):
    total = 0.0
    for i in range(len(x)):
        total += x[i] * (8 // d)
    return total


# Shifts, powers, rounding


@case(lambda: (-5, 1), lambda: (-5, 64), lambda: (5, 200), lambda: (5, -1))
def python_right_shift(a, n):
    return a >> n


@case(lambda: (vec("u1", 255), 1), lambda: (vec("i4", -7), 32), lambda: (vec("u8", 2**63), 64))
def numpy_shift_keeps_width(x, n):
    return x[0] << n, x[0] >> n


@case(lambda: (3, 39), lambda: (-2, 5), lambda: (0, 0))
def int_power_is_exact(a, n):
    return a**n


@case(lambda: (2,), lambda: (-4,), lambda: (0,))
def int_to_negative_literal_power(a):
    return a**-1, a**-2


@case(lambda: (vec("i8", 2, 5),), lambda: (vec("i8", 2, -1),))
def numpy_int_negative_power(x):
    return x[0] ** x[1]


@case(lambda: (-2.0, 3.0), lambda: (NAN, 0.0), lambda: (0.0, -1.0), lambda: (10.0, 400.0))
def python_float_power(a, b):
    return a**b


@case(
    lambda: (0.5,),
    lambda: (1.5,),
    lambda: (-2.5,),
    lambda: (0.49999999999999994,),
    lambda: (2.0**52 + 1,),
)
def round_half_to_even(x):
    return round(x)


@case(lambda: (2.675, 2), lambda: (0.125, 2), lambda: (1250.0, -2), lambda: (-0.04, 1))
def round_to_digits(x, digits):
    return round(x, digits)


@case(lambda: (-2.7,), lambda: (2.7,), lambda: (NAN,), lambda: (INF,))
def float_to_int(x):
    return int(x), math.floor(x), math.ceil(x)


# Booleans, NaN, signed zero, comparisons


@case(lambda: (True, True), lambda: (False, True))
def python_bool_arithmetic(a, b):
    return a + b, a - b, -b, a * 2.5, a & b, a ^ b


@case(lambda: (vec("f8", 1, 2),), lambda: (vec("f8", -1, 2),))
def numpy_bool_addition_is_or(x):
    return (x[0] > 0) + (x[1] > 0), ~(x[0] > 0), (x[0] > 0) + 1


@case(lambda: (NAN, 1.0), lambda: (1.0, NAN), lambda: (0.0, -0.0), lambda: (-0.0, 0.0))
def builtin_min_max_keep_first(a, b):
    return min(a, b), max(a, b)


@case(lambda: (NAN, 1.0), lambda: (NAN, NAN), lambda: (1.0, 1.0))
def nan_comparisons(a, b):
    return a < b, not a >= b, a == b, a != b, a == a, 1 if a else 0


@case(lambda: (0.0,), lambda: (-0.0,), lambda: (-3.0,), lambda: (INF,))
def identities_that_do_not_hold(x):
    return -x, 0.0 - x, x + 0.0, x * 0.0, x - x, abs(x)


@case(lambda: (1e16, 1.0, 1 + 2.0**-30))
def no_reassociation_or_fma(big, small, near):
    return (big + small) - big, near * near - (1 + 2.0**-29)


@case(
    lambda: (vec("u8", 2**63), vec("i8", 2**63 - 1)), lambda: (vec("u8", 2**64 - 1), vec("i8", -1))
)
def uint64_int64_compare(u, s):
    return u[0] > s[0], u[0] == s[0], u[0] + s[0]


@case(lambda: (2**53 + 1, 2.0**53), lambda: (2**63 - 1, 2.0**63), lambda: (3, 3.0))
def int_float_compare_is_exact(i, f):
    return i == f, i > f, i < f


# Promotion


@case(lambda: (vec("f4", 0.1), 3.0, 2))
def python_scalars_are_weak(x, f, i):
    return x[0] * f, x[0] + i, x[0] * GAIN, x[0] == 0.1, x[0] * np.float64(f)


@case(lambda: (vec("u1", 200), 100), lambda: (vec("u1", 200), 300), lambda: (vec("u1", 1), -1))
def python_int_must_fit(x, n):
    return x[0] + n


@case(lambda: (vec("u1", 44), 300), lambda: (vec("u1", 255), -1))
def compare_with_int_that_does_not_fit(x, n):
    return x[0] == n, x[0] < n


@case(lambda: (vec("f4", 2**24, 1, 1, 1, 1),), lambda: (vec("f8", 2**24, 1, 1, 1, 1),))
def float32_accumulator(x):
    total = 0.0
    for value in x:
        total += value
    return total, total - x[0]


@case(lambda: (vec("u1", 200, 100, 7),), lambda: (vec("i1", 100, 100),))
def small_int_accumulator_wraps(x):
    total = 0
    for i in range(x.shape[0]):
        total += x[i]
    return total


@case(lambda: (vec("i1", -128, 100),), lambda: (vec("u2", 3, 60000),))
def small_int_wraparound(x):
    return -x[0], abs(x[0]), x[0] - x[1], (x[1] + x[1]) // 2, x[1] + x[1] > x[1]


@case(lambda: (vec("i1", -3), vec("u1", 250), vec("i4", 2**24 + 1), vec("f4", 1)))
def mixed_scalar_promotion(a, b, c, f):
    return a[0] + b[0], a[0] * f[0], c[0] * f[0], a[0] / a[0]


@case(
    lambda: (vec("i4", 0), -2.9),
    lambda: (vec("?", False), 0.25),
    lambda: (vec("u1", 0), 256),
    lambda: (vec("i8", 0), NAN),
)
def store_converts_value(x, value):
    x[0] = value


@case(lambda: (1 + 2j, 3 - 4j), lambda: (1e200 + 1e200j, 1e200 - 1e200j), lambda: (1j, 0j))
def complex_division_and_abs(a, b):
    return a / b, abs(a), a.conjugate() + b.real


# Evaluation order


def tick(log, value):
    log[0] = log[0] * 10 + value
    return value


@case(
    lambda: (vec("i8", 0), 1, 2, 3),
    lambda: (vec("i8", 0), 2, 1, 3),
    lambda: (vec("i8", 0), 1, 3, 2),
)
def chained_comparison_evaluates_once(log, a, b, c):
    return tick(log, a) < tick(log, b) <= tick(log, c)


@case(lambda: (vec("i8", 4, 2, 9), 0), lambda: (vec("i8", 4, 0, 9), 0), lambda: (vec("i8"), 0))
def short_circuit_guards_index(x, stop):
    i = 0
    while i < len(x) and x[i] != stop:
        i += 1
    return i


@case(lambda: (0, 5), lambda: (2, 5), lambda: (2, 0))
def and_or_return_an_operand(a, b):
    return a or b, a and b, a and b // a, b % a if a else -1


@case(lambda: (vec("i8", 0), vec("i8", 0, 0, 0, 0, 0)))
def assignment_evaluation_order(log, x):
    x[tick(log, 1)] = tick(log, 2)
    x[tick(log, 3)] += tick(log, 4)


@case(lambda: (1000,), lambda: (1,))
def walrus_in_loop_condition(n):
    total = 0
    while (n := n // 3) > 1:
        total += n
    return total, n, n + (n := 50) + n


@case(lambda: (0,), lambda: (1,), lambda: (7,))
def rotate_three_variables(n):
    a, b, c = 1, 2, 3
    for _ in range(n):
        a, b, c = b, c, a + b
    return a, b, c


@case(lambda: (vec("i8", 2, 0, 3, 1), 0))
def swap_with_dependent_index(p, i):
    p[i], p[p[i]] = p[p[i]], p[i]


@case(lambda: ((1, (2.5, True)), (4, 5, 6), -1), lambda: ((1, (2.5, False)), (4, 5, 6), 3))
def nested_tuples(t, row, i):
    a, (b, c) = t
    return (c, a + b), row[i], row[1:], len(row)


# Control flow


@case(lambda: (vec("i8", 1, 2, 3), 3), lambda: (vec("i8", 1, 2, 3), 9), lambda: (vec("i8"), 1))
def for_else(x, key):
    for i in range(len(x)):
        if x[i] == key:
            break
    else:
        i = -1
    return i


@case(lambda: (49,), lambda: (53,), lambda: (2,))
def while_else(n):
    d = 2
    while d * d <= n:
        if n % d == 0:
            break
        d += 1
    else:
        return 0
    return d


@case(lambda: (5, 12), lambda: (5, 23))
def break_in_else_leaves_outer_loop(n, target):
    steps = 0
    for i in range(1, n):
        for j in range(1, n):
            steps += 1
            if i * j > target - 9:
                break
        else:
            if i == 3:
                break
            continue
        steps += 100
    return steps, i, j


@case(lambda: (np.arange(12).reshape(3, 4), 6), lambda: (np.arange(12).reshape(3, 4), 99))
def return_from_nested_loops(x, key):
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            if x[i, j] == key:
                return i, j
            if j % 2:
                continue
            x[i, j] = -1
    return -1, -1


@case(
    lambda: (10, -1, -3),
    lambda: (0, 10, 4),
    lambda: (0, 10, -1),
    lambda: (5, 5, 1),
    lambda: (0, 5, 0),
    lambda: (2**63 - 6, 2**63 - 1, 4),
)
def range_with_runtime_step(start, stop, step):
    count, last = 0, -99
    for i in range(start, stop, step):
        count += 1
        last = i
    return count, last


@case(lambda: (10,), lambda: (1,), lambda: (0,))
def loop_variable_after_loop(n):
    i = 77
    for i in range(n, 0, -3):
        pass
    return i


@case(lambda: (4,))
def loop_variable_and_bound_reassigned(n):
    total = 0
    for i in range(n):
        i *= 10
        n -= 1
        total += i
    return total, i, n


@case(lambda: (3,))
def loop_variable_reused(n):
    total = 0
    for i in range(n):
        for i in range(i + 2):
            total += i
        total += 100 * i
    while i < 6:
        i += 1
        total += 1000
    return total


@case(lambda: (True,), lambda: (False,))
def unbound_after_branch(flag):
    if flag:
        y = 2
    return y


@case(lambda: (vec("f8", 1, 4, 9),), lambda: (vec("f8"),))
def bound_only_by_earlier_iteration(x):
    for i in range(len(x)):
        if i > 0:
            x[i] -= previous
        previous = x[i]
    return previous


@case(lambda: (7,))
def name_rebound_to_another_type(n):
    v = n // 2
    w = v << 1
    v = v / 2
    v = v > 1
    return v, w


@case(lambda: (vec("i8", 1, 2, 3), vec("f8", 0.5, 0.25, 2, 8)))
def enumerate_zip_reversed(a, b):
    total = 0.0
    for k, (p, q) in enumerate(zip(a, b), 1):
        total += k * p * q
    for i in reversed(range(1, 9, 3)):
        total = total * 2 + i
    return total


@case(lambda: (vec("i8", 1, 1, 1, 1),))
def iteration_sees_writes(x):
    for i, value in enumerate(x):
        if i + 1 < len(x):
            x[i + 1] += value


@case(lambda: (6,), lambda: (0,))
def generator_sum_has_own_scope(n):
    i = -5
    total = sum(i * j for i in range(n) if i % 2 for j in range(i))
    return total, i


@case(lambda: (vec("i8", 1, -1), 5), lambda: (vec("i8", 1, 2), 2), lambda: (vec("i8", 1, 2), 0))
def any_all_stop_early(x, n):
    return any(x[i] < 0 for i in range(n)), all(x[i] > 0 for i in range(n))


# Calls


def twice(v):
    return v + v


@case(lambda: (3, 0.25, vec("i1", 100)))
def callee_used_at_three_types(i, f, x):
    return twice(i), twice(f), twice(x[0])


def affine(x, scale=2, shift=0.5):
    return x * scale + shift


@case(lambda: (3,), lambda: (3, 10))
def defaults_and_keywords(x, k=4):
    return affine(x), affine(x, shift=k), affine(shift=1, scale=k, x=x)


@case(lambda: (2, 3), lambda: (0, 0))
def recursion_ackermann(m, n):
    if m == 0:
        return n + 1
    if n == 0:
        return recursion_ackermann(m - 1, 1)
    return recursion_ackermann(m - 1, recursion_ackermann(m, n - 1))


@case(lambda: (3,))
def closure_binds_late(n):
    k = 1

    def scaled(v):
        return v * k

    first = scaled(n)
    k = 10
    return first, scaled(n)


def with_offset(value, *args):
    global OFFSET
    OFFSET = value
    return args


@case(lambda: with_offset(1, 10), lambda: with_offset(2, 10))
def global_rebound_between_calls(n):
    return n + OFFSET


@case(lambda: (vec("f8", 1, 2),), lambda: (vec("f8", 1, 2), 0.0), lambda: (vec("f8", 1, 2), None))
def optional_argument(x, start=None):
    if start is None:
        start = x[0]
    return start + x[-1]


@case(lambda: (4,), lambda: (-5,), lambda: (5,))
def global_array_lookup(i):
    return TABLE[i] * 10000


@case(lambda: (0.7, -2.0), lambda: (3.0, 0.0))
def math_functions(x, y):
    return math.atan2(y, -x), math.hypot(x, y), math.erf(x), math.log1p(x * 1e-18), math.tanh(y)


@case(
    lambda: (4.0, 1.0),
    lambda: (-1.0, 1.0),
    lambda: (0.0, 1.0),
    lambda: (4.0, 1000.0),
    lambda: (NAN, INF),
)
def math_domain_errors(x, y):
    return math.sqrt(x), math.log(x), math.exp(y)


@case(lambda: (vec("f4", 2),))
def math_returns_python_float(x):
    return math.sqrt(x[0]), np.sqrt(x[0]), math.sqrt(2.0) * x[0], np.sqrt(2.0) * x[0]


# Errors


def checked(v):
    if v < 0:
        raise ValueError("negative")
    assert v != 13
    return v * 2


@case(lambda: (vec("i8", 1, 2, 3),), lambda: (vec("i8", 1, -2, 3),), lambda: (vec("i8", 1, 13, 3),))
def raise_in_callee_keeps_earlier_writes(x):
    for i in range(len(x)):
        x[i] = checked(x[i])
    return len(x)


@case(
    lambda: (np.arange(6).reshape(2, 3), -1, -3),
    lambda: (np.arange(6).reshape(2, 3), 0, 3),
    lambda: (np.arange(6).reshape(2, 3), 1, -4),
)
def index_checked_per_axis(x, i, j):
    return x[i, j]


@case(lambda: (np.zeros(8)[:4], 4), lambda: (np.zeros(8)[:4], 6))
def store_past_the_end(x, n):
    for i in range(n):
        x[i] = x[i - 1] + 1
