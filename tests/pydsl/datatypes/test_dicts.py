"""Dicts, sets and their kin, against CPython's."""

import copy
import enum
import functools
import math
import operator
import os
from collections import Counter, OrderedDict, defaultdict

import numpy as np
import pytest

import pydsl
from support.commands import run_script
from support.python_oracle import refusal
from support.upstream_runner import call_upstream

slow = pytest.mark.skipif(not os.environ.get("PYDSL_TEST_EXHAUSTIVE"), reason="slow to compile")


def spelled(value):
    """Unlike `==`, this shows classes, and the order of a dict. That of a set may differ."""
    if isinstance(value, set | frozenset):
        return type(value), sorted(map(spelled, value), key=repr)
    if isinstance(value, dict | list | tuple):
        return type(value), [
            spelled(x) for x in (value.items() if isinstance(value, dict) else value)
        ]
    return repr(value)


def outcome(function, args):
    args = copy.deepcopy(args)
    try:
        return spelled((function(*args), args))
    except (KeyError, RuntimeError, TypeError) as error:
        return spelled((type(error), error.args if type(error) is KeyError else (), args))


def on(*argument_sets):
    def make_test(function):
        def test():
            kernel = pydsl.compile(function)
            for args in argument_sets:
                assert outcome(kernel, args) == outcome(function, args)

        return test

    return make_test


def programs(kinds):
    """Random steps on few keys and on many, which may be multiples of a large power of two."""
    for seed, (spread, shift) in enumerate([(4, 0), (40, 0), (40, 58), (900, 0), (900, 20)] * 2):
        rng = np.random.default_rng(seed)
        weights = rng.dirichlet(np.ones(kinds))
        keys = rng.integers(-spread // 2, spread // 2, 3000) << shift
        yield list(zip(rng.choice(kinds, 3000, p=weights).tolist(), keys.tolist(), strict=True))


@on(*((steps, OrderedDict({1: [2], 3: []})) for steps in programs(9)))
def test_random_steps_on_an_ordered_dict(steps, table):
    log = []
    for count, (kind, key) in enumerate(steps):
        try:
            if kind < 2:
                table[key] = [count]
            elif kind == 2:
                log.append(len(table[key]))
            elif kind == 3:
                del table[key]
            elif kind == 4:
                table.setdefault(key, []).append(count)
            elif kind == 5:
                log.append(table.popitem(count % 2)[0])
            elif kind == 6:
                table.move_to_end(key, count % 3 == 0)
            elif kind == 7:
                log.append(next(reversed(table), 0))
            elif count % 50 == 0:
                table.clear()
        except KeyError:
            log.append(-1)
        log.append(len(table))
    return log


@on(*((steps, {0}, {1, 2}) for steps in programs(8)))
def test_random_steps_on_sets(steps, first, second):
    log = []
    for kind, key in steps:
        if kind < 3:
            first.add(key)
        elif kind == 3:
            first.discard(key)
        elif kind == 4:
            first, second = second, first
        elif kind == 5:
            log.append(first <= second)
        elif kind == 6 and key % 5 == 0:
            first ^= second
        elif key % 7 == 0:
            first = first - second if key < 0 else first & second
        log.append(key in second)
    return log, first


@slow
@on(({1, 2, 3}, {2, 3, 4}), (set(), {1}))
def test_the_methods_of_sets(a, b):
    c = a.copy()
    c &= b
    c |= {9}
    c -= {2}
    a.update([7], (8,))
    b.difference_update([4])
    a.remove(8)
    frozen = frozenset(a)
    made = a.union([0], b), a.intersection(b, [2]), a.symmetric_difference([1, 0]), frozen | b
    tests = a.issubset(range(9)), a >= b, a > b, a.isdisjoint(b), frozen == a, a != None  # noqa: E711
    return c, made, tests, {*a, *b}, {x % 2 for x in a}, {5}.pop(), {7} in {frozen: 0}.keys() | ()


@slow
@on(({1: 2, 3: 4}, {3: 4, 5: 6}), ({1: 2}, {1: 2}))
def test_views_and_the_methods_of_dicts(a, b):
    sets = a.keys() & b.keys(), a.items() ^ b.items(), a.keys() - [1], [7] | b.keys()
    tests = 4 in a.values(), (3, 4) in a.items(), a == b, a.keys() == {1, 3}
    made = a | b, {**a, 9: 1, **b}, dict.fromkeys(b, 0), dict(zip(a, b, strict=True))
    a.update([(7, 8)])
    return sets, tests, made, b.popitem(), a.pop(3, None), max(a, key=a.get), a.values() is None


@slow
@on(([1, 1, 2, 3], [1, 3, 3, 4]))
def test_the_arithmetic_of_counters(a, b):
    x, y = Counter(a), Counter(b)
    z = x.copy()
    z.subtract(y)
    return x + y, x - y, x | y, x & y, z, +z, -z, x == y, x <= x + y, x.total(), [*x.elements()]


@on(("the cat and the hat and the bat", 2), ("", 1), ("a b b", 1))
def test_counting_words(text, n):
    counts = Counter(text.split())
    return counts.most_common(n), counts["dog"], counts


@on(([(0, 1), (1, 2), (0, 1)],))
def test_factories(edges):
    n = len(edges)
    rows, weights = defaultdict(lambda: [0] * n), defaultdict(lambda: defaultdict(int))
    for a, b in edges:
        rows[a][b] = 1
        weights[a][b] += 1
    return rows, weights


def test_a_factory_works_after_the_call():
    @pydsl.compile
    def make(n):
        return defaultdict(lambda: n + 1)

    assert (make(2)[0], make(5)[0]) == (3, 6)


def test_a_factory_cannot_read_what_is_assigned_again():
    def late(n):
        table = defaultdict(lambda: n)
        n += 1
        return table[0]

    assert "`n`, which may be assigned later" in str(refusal(late, 1))


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


NUMBERS = [0.0, -0.0, 0, True, 1, 1.0, 2**53 + 1, 2.0**53, 0.1, np.float32(0.1), math.inf, 2.0**63]


@on((NUMBERS, 1), (NUMBERS[::-1], 2))
def test_equal_numbers_are_one_key(keys, level):
    counts = {}
    for key in keys:
        counts[key] = counts.get(key, 0) + 1
    return counts, Level(level) in counts, np.uint64(2**63) in counts


def test_two_nans_raise_as_keys():
    kernel = pydsl.compile(lambda x: len(set(x)))
    assert kernel(np.array([1.0, math.nan])) == 2
    with pytest.raises(ValueError, match="two NaNs"):
        kernel(np.array([math.nan, math.nan]))


@on(({("a", 1): 2}, "a", 1), ({("a", 1): 2}, "{b}", 1), ({("a", 1): 2}, "a", 0))
def test_a_missing_key_is_the_argument_of_its_error(table, name, n):
    return table[name, n or None]


@on(({1: 1, 2: 4}, 0), ({1: 1, 2: 4}, 10))
def test_a_loop_notices_a_change_of_size(table, shift):
    for key in table:
        table[key + shift] = 0


class Point:
    def __init__(self, x, table=None):
        self.x, self.table = x, table

    def __hash__(self):
        return hash((self.x, "point"))

    def __eq__(self, other):
        if self.table is not None:
            self.table.clear()
        return self.x == other.x

    def __repr__(self):
        return f"Point({self.x})"


def test_objects_are_hashed_only_once_they_are_complete():
    @pydsl.compile
    def mark(point, meddles):
        point.x += 1
        points = {point, Point(0), Point(point.x)}
        if meddles:
            points.add(Point(9, points))
            points.add(Point(9))
        return points

    assert mark(Point(1), False) == {Point(2), Point(0)}
    with pytest.raises(RuntimeError, match="has changed the dict or set"):
        mark(Point(1), True)


def test_hash_is_cpythons_or_is_refused():
    kernel = pydsl.compile(lambda n, x: (hash(n), hash(x), hash((n, (x,)))))
    for n, x in [(-1, -1.0), (2**63 - 1, 1e300), (-(2**63), 5e-324), (2**61 - 1, -math.inf)]:
        assert kernel(n, x) == kernel.py_func(n, x)
    assert "would not be CPython's" in str(refusal(lambda n: hash((n, None)), 1))


SQUARES, ODD, SEEN = {1: 1, 2: 4}, {1, 3}, {0}
OPERATORS = {"+": operator.add, "*": operator.mul}


def test_globals_are_never_stale(monkeypatch):
    @pydsl.compile
    def look(n):
        SEEN.add(n)
        return SQUARES.get(n), n in ODD, SQUARES[1]

    assert (look(2), look(3)) == ((4, False, 1), (None, True, 1))
    monkeypatch.setitem(SQUARES, 3, 9)
    assert (look(3), SEEN, len(look._versions)) == ((9, True, 1), {0, 2, 3}, 1)


@on((["+", "*"],), (["-"],))
def test_a_dict_of_functions(names):
    return [OPERATORS[name](3, 4) for name in names]


@on(([{"name": "a", "age": 3}, {"name": "b", "age": 5}],), ([{"name": 1, "age": "old"}],))
def test_records_of_mixed_values(people):
    return [person["name"] for person in people if person["age"] > 3]


@on(([{1: 0, 0: 1}, 5], 0), ([{1: 0, 0: 1}, 5], 1))
def test_a_loop_over_what_may_be_a_dict(things, n):
    return [key + 1 for key in things[n]]


@on(({"op": 1, "by": 2.5},), ({"op": 2},), ({"by": 0.5},))
def test_mapping_patterns(message):
    match message:
        case {"op": 1, "by": amount}:
            return amount
        case {"op": _}:
            return -1.0


def test_settings_are_run_time_values():
    kernel = pydsl.compile(lambda s: (s["w"][: s["n"]].sum(), len(s["name"]), s), cache=False)
    for n in range(5):
        settings = {"n": n, "name": "x" * n, "w": np.ones(n + 2), "unused": object()}
        total, length, same = kernel(settings)
        assert (total, length, same is settings) == (n, n, True)
    assert len(kernel._versions) == 2


def test_keys_that_disagree_show_both_places():
    def mixed(n):
        table = {(n, n): 1}
        table[Level(n)] = 2

    message = str(refusal(mixed, 1))
    assert "(int, int) here" in message and "table[Level(n)] = 2" in message


@on((5, 2), (5, 0), (9, 100))
def test_a_nested_cache_evicts_as_pythons_does(n, size):
    calls = []

    @functools.lru_cache(maxsize=size)
    def paths(i, j):
        calls.append(i * 10 + j)
        return 1 if i == 0 or j == 0 else paths(i - 1, j) + paths(i, j - 1)

    return paths(n, n), calls


WEIGHTS = np.ones(3)


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@functools.cache
def weight(n):
    return WEIGHTS[n]


@functools.cache
def row(n):
    return [0] * n


def test_a_cache_from_outside_needs_a_pure_function():
    assert pydsl.compile(lambda n: fibonacci(n))(90) == 2880067194370816120
    assert fibonacci.cache_info().currsize == 0
    assert "`weight` reads something from outside" in str(refusal(lambda n: weight(n), 1))
    assert "`row` takes or returns" in str(refusal(lambda n: row(n), 1))


STEP = 1


@functools.cache
def stepped(n):
    return n + STEP


def test_a_cache_from_outside_cannot_read_a_number_that_changes(monkeypatch):
    kernel = pydsl.compile(lambda n: stepped(n), cache=False)
    assert kernel(1) == 2
    monkeypatch.setitem(globals(), "STEP", 2)
    with pytest.raises(pydsl.CompileError, match="`stepped` reads something from outside"):
        kernel(1)


SIZES = (1, 2)


def first_size():
    return SIZES[0]


@functools.cache
def sized(n):
    return n * first_size()


def test_a_cache_from_outside_cannot_outlive_a_constant(monkeypatch):
    kernel = pydsl.compile(lambda n: sized(n), cache=False)
    assert (kernel(3), kernel(2.0)) == (3, 2.0)
    monkeypatch.setitem(globals(), "SIZES", (5, 2))
    with pytest.raises(pydsl.CompileError, match="`sized` reads something from outside"):
        kernel(3)


def test_hashing_is_no_floating_point_fault():
    kernel = pydsl.compile(lambda x: len({(v, str(len(x)), frozenset([1])) for v in x}))
    with np.errstate(all="raise"):
        assert kernel(np.array([1e300, 0.5, 0.5])) == 2


@slow
@on(([{1, 2}, {2, 3}],), ([],))
def test_any_number_of_sets(sets):
    return set().union(*sets), set.intersection(*sets)


def distinct(x):
    last = {}
    for i in range(len(x)):
        last[x[i] % 37] = i
        last.pop(x[i] % 5, 0)
    return sum(last.values())


def test_the_text_runs_upstream():
    x = np.arange(200) ** 2
    assert call_upstream(pydsl.compile(distinct).mlir(x), "distinct", x) == [distinct(x)]


WARM = """
import sys
import pydsl

@pydsl.compile
def squares(n):
    return {i: i * i for i in range(n)}

print(squares(3) == {0: 0, 1: 1, 2: 4}, "pydsl.frontend" in sys.modules)
"""


def test_a_warm_start_imports_no_compiler(tmp_path):
    assert run_script(tmp_path, WARM) == ["True", "True"]
    assert run_script(tmp_path, WARM) == ["True", "False"]
