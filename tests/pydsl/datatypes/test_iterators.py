"""Generators, iterators that are kept, and `itertools`, beside CPython's."""

import heapq
import itertools as it
import math
from collections.abc import Iterable, Iterator

import numpy as np
import pytest

import pydsl
from support.python_oracle import load_module, on, refusal
from support.upstream_runner import call_upstream


def neighbours(row, col, size):
    for r in range(max(row - 1, 0), min(row + 2, size)):
        for c in range(max(col - 1, 0), min(col + 2, size)):
            if (r, c) != (row, col):
                yield r, c


def border(size):
    yield from neighbours(0, 0, size)
    yield size - 1, size - 1


@on((np.arange(16).reshape(4, 4) * 2,))
def test_generators_feed_loops_that_jump(grid):
    total = sum(grid[r, c] for r, c in neighbours(1, 3, len(grid)))
    for r, c in border(len(grid)):
        if grid[r, c] > 7:
            break
        grid[r, c] = 0
    else:
        total = -1
    k = 0.0
    for a in neighbours(1, 1, 3):
        for b in neighbours(a[0], a[1], 3):
            if b == (2, 2):
                continue
            k += b[0]
            if k > 100:
                return total, k, []
    return total, k, list(border(3))


def fib():
    a, b = 0, 1
    while True:
        yield a
        a, b = b, a + b


@on((5,))
def test_a_generator_in_a_variable(n):
    numbers = fib()
    next(numbers)
    head = [next(numbers) for _ in range(n)]
    return head, [a * b for a, b in zip(head, numbers)], list(it.islice(numbers, 2)), next(numbers)


class Tree:
    def __init__(self, k):
        self.k = k
        self.left = None
        self.right = None

    def add(self, k):
        if k < self.k:
            if self.left is None:
                self.left = Tree(k)
            else:
                self.left.add(k)
        else:
            if self.right is None:
                self.right = Tree(k)
            else:
                self.right.add(k)

    def __iter__(self):
        if self.left:
            yield from self.left
        yield self.k
        if self.right is not None:
            yield from self.right


def walk(n):
    if n is not None:
        yield from walk(n.left)
        yield n.k
        yield from walk(n.right)


@on(([5, 3, 8, 1, 4, 9],))
def test_recursive_generators_walk_a_tree(ks):
    t = Tree(ks[0])
    for k in ks[1:]:
        t.add(k)
    return list(walk(t)), [-k for k in t]


def perms(xs):
    if len(xs) <= 1:
        yield xs
        return
    for i in range(len(xs)):
        for p in perms(xs[:i] + xs[i + 1 :]):
            yield [xs[i], *p]


@on(([1, 2, 3],))
def test_a_recursive_generator_of_lists(xs):
    return list(perms(xs))


def sieve(src, p):
    for x in src:
        if x % p:
            yield x


@on((8,))
def test_a_chain_of_generators_that_grows(n):
    s = it.count(2)
    out = []
    for _ in range(n):
        p = next(s)
        out.append(p)
        s = sieve(s, p)
    return out


@on((np.arange(7.0), [1, 2, 3]))
def test_builtin_iterators_in_variables(x, items):
    z = zip(x, items)
    e = enumerate(x)
    i = iter(items)
    g = (v * 2 for v in x)
    a = next(z)
    next(e)
    first = next(i)
    return (
        a,
        list(z),
        list(e),
        first,
        sum(i),
        next(i, -1),
        max(g),
        list(g),
        list(zip(*[iter(x)] * 2)),
        list(zip((v for v in x if v > 2), fib())),
    )


def rows(x):
    for r in x:
        t = r * 2
        yield t
        t += 1
        yield t.copy()


@on((np.arange(6.0).reshape(3, 2),))
def test_arrays_live_across_a_yield(x):
    g = rows(x)
    a = next(g)
    b = next(g)
    p, q = it.islice(fib(), 2)
    return a, b, [r.sum() for r in g], p, q


@on(([1, 1, 2, 3, 3, 3], 3), ([], 2))
def test_itertools(items, r):
    return (
        list(it.accumulate(items)),
        list(it.accumulate(items, max, initial=2)),
        list(it.pairwise(items)),
        list(it.chain(items, range(2), [7.5])),
        list(it.chain.from_iterable([items, items])),
        [(k, list(g)) for k, g in it.groupby(items)],
        list(it.zip_longest(items, range(2))),
        list(it.takewhile(lambda v: v < 3, items)),
        list(it.dropwhile(lambda v: v < 3, items)),
        list(it.islice(it.cycle(items), 1, 9, 3)),
    )


@on(([1, 2, 3, 4], 3), ([], 2), ([1], 0))
def test_combinatorics(items, r):
    return (
        list(it.combinations(items, 2)),
        list(it.combinations(items, r)),
        list(it.permutations(items, r)),
        list(it.permutations(items)),
        list(it.combinations_with_replacement(items, 2)),
        list(it.product(items, range(2))),
        list(it.product(items, repeat=2)),
        list(it.repeat(1, r)),
    )


def pairs(src):
    while True:
        yield next(src), next(src)


@on(([1, 2, 3],))
def test_stop_iteration_becomes_a_runtime_error(items):
    return list(pairs(iter(items)))


def total(items):
    s = 0
    for v in items:
        s += v
    return s


def evens(items):
    return (v for v in items if v % 2 == 0)


@on(([1, 2, 3, 4],))
def test_iterators_are_passed_returned_and_stored(items):
    def near(k):
        for v in items:
            if abs(v - k) <= 1:
                yield v

    s = 0
    for k in items:
        g = (v * k for v in items)
        s += sum(g)
    gs = [near(k) for k in items]
    return (
        total(v * v for v in items),
        list(evens(items)),
        s,
        [next(h) for h in gs],
        3 in evens(items),
        sorted(near(2)),
    )


@on((3,))
def test_a_product_can_be_left(n):
    total = 0
    for a, b, c in it.product(range(n), range(n), range(n)):
        total += a * 9 + b * 3 + c
        if total > 200:
            break
    return total


@on(([1, 2],))
def test_a_kept_iterator_shares_the_cells_of_its_maker(items):
    taken, k = 0, 1

    def counted():
        nonlocal taken
        for item in heapq.merge(items, range(3)):
            taken += 1
            yield item

    scaled = map(lambda v: v * k, counted())  # noqa: C417
    first, k = next(scaled), 5
    return first, taken, list(scaled), taken, [list(each) for each in ([{1: 2}, items] * k)]


def sum_near(grid):
    return sum(grid[r, c] for r, c in border(len(grid)))


def third_and_fourth(x):
    numbers = rows(x)
    next(numbers), next(numbers)
    return next(numbers).sum() * next(numbers)[0]


@on(([3, 1, 2],))
def test_a_loop_may_assign_what_its_generator_was_given(items):
    def doubled(values):
        for value in values:
            yield 2 * value

    for x in doubled(items):
        items = [*items, x]
    for x in (y + 1 for y in items):
        items = [x, *items]
    return items


@on(([3, 1, 2], True), ([3, 1, 2], False))
def test_a_choice_of_iterators(items, is_backwards):
    found = list(reversed(items) if is_backwards else items)
    for k in reversed(range(3)) if is_backwards else iter(range(2)):
        found.append(k)
    return found


@on(({1: 2, 3: 4},))
def test_views_are_zipped(table):
    mixed = {"a": 1, "b": (2, 3)}
    return list(zip(table.values(), range(3))), list(zip(mixed.values(), (5, 6)))[1][0][1]


@on((0,), (1,), (4,))
def test_ranges_meet(n):
    found = list(range(3) if n else range(2, -1, -1))
    columns = range(2)
    for _ in range(n):
        found += columns
        columns = range(n, 0, -2)
    return found, len(columns)


class Squares:
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, k):
        return k * k


@on((3,))
def test_iter_and_reversed_take_what_python_does(n):
    letters = iter("abc")
    first = next(iter(k + 1 for k in range(n))), next(letters), next(letters)
    return first, list(reversed(Squares(n)))


def test_a_generator_that_a_loop_consumes_needs_no_box():
    assert "llvm.ptr" not in pydsl.compile(sum_near).mlir(np.ones((3, 3)))


def test_the_text_of_a_suspended_one_runs_upstream():
    x = np.arange(6.0).reshape(3, 2)
    text = pydsl.compile(third_and_fourth).mlir(x)
    assert call_upstream(text, "third_and_fourth", x) == third_and_fourth(x)
    assert pydsl.jit(text).third_and_fourth(x) == third_and_fourth(x)


REFUSED = {
    "k = 1; g = (v * k for v in x); k = 2; return list(g)": "kept while `k`",
    "gs = []\n    for k in x: gs.append(v * k for v in x)\n    return len(gs)": "kept while `k`",
    "return len([(v * k for v in x) for k in x])": "kept while `k`",
    "gs = [(v * k for v in x) for k in (1, 2)]\n    return list(gs[0])": "kept while `k`",
    "return iter(x)": "cannot give an iterator to Python",
    "yield x": "only another kernel can call it",
    "def g(): y = yield\n    return list(g())": "the value of a `yield`",
    "def g():\n        try: yield\n        finally: pass\n    return list(g())": "`finally`",
}


@pytest.mark.parametrize("body", REFUSED)
def test_refusals(body, tmp_path):
    error = refusal(load_module(tmp_path, f"def f(x):\n    {body}\n".encode()).f, np.ones(3))
    assert REFUSED[body] in error.message
    assert error.location.line


def parsed(words):
    for word in words:
        try:
            yield int(word)
        except ValueError:
            continue
        else:
            yield -1


@on((["1", "x", "20"], "3"), (["1", "x", "20"], "y"))
def test_a_generator_does_not_catch_its_consumers_exceptions(words, other):
    kept = parsed(words)
    return next(kept), [number + int(other) for number in parsed(words)], list(kept)


@on(([1, 2, 4], 3), ([], 0))
def test_tee_takes_each_item_once(items, n):
    first, second = it.tee(v * 2 for v in items)
    next(second, None)
    return list(zip(first, second, strict=False)), [sum(each) for each in it.tee(items, n)]


@on(([[1, 2], [3], [4, 5]], 1), ([[4, 6], [8, 10]], 2), ([[1], []], 1), ([], 1), ([[1]], -1))
def test_any_number_of_iterables(rows, repeat):
    found = [*it.product(*rows, repeat=repeat)], [*it.zip_longest(*rows, fillvalue=-1)]
    columns = []
    try:
        for column in zip(*rows, strict=True):
            columns.append((math.gcd(*column), math.lcm(*column)))
    except ValueError:
        columns.append((-1, -1))
    return found, columns


@on((5,))
def test_a_short_comprehension_of_iterators(n):
    sources = [it.repeat(n + k, 2) for k in range(3)]
    return next(sources[1]), [sum(each) for each in sources]


@on((0,), (1,))
def test_zip_of_a_short_list_that_is_filtered(n):
    chosen = filter(lambda item: item % 2, [n, n + 1, 3])
    pairs = [*zip(filter(lambda item: item > n, [n, 1, 3]), range(3), strict=False)]
    return pairs, [*zip(range(3), chosen, strict=False)]


@on((1,), (0,))
def test_tools_on_sources_and_items_of_several_kinds(n):
    source, item = ({1, 2}, "ab") if n else ([3], [4])
    lengths = [len(each) for each in it.islice(it.cycle([item] * 2), 3)]
    return lengths, sum(it.chain(source, source)), list(it.product(source, (item,)))


@on((1,), (0,))
def test_tools_with_arguments_that_may_be_none(n):
    test, start = ((lambda v: v > 1), 4) if n else (None, None)
    kept = list(filter(test, range(4))), list(it.filterfalse(test, range(4)))
    return kept, list(it.accumulate([1, 2], initial=start)), list(it.chain([start], (1,)))


@on((1,), (0,))
def test_a_source_that_is_none_raises_at_the_call(n):
    it.cycle([1] if n else None)


def _survivors(items):
    found = []
    for _ in range(6):
        try:
            found.append(next(items, "end"))
        except Exception:
            found.append("error")
    return found


@on((["1", "x", "3"],))
def test_adapters_go_on_after_an_exception_and_generators_end(words):
    simple = _survivors(map(int, words)), _survivors(filter(int, ["0", "x", "2"]))
    ended = _survivors(int(word) for word in words)
    return simple, ended


@on((["1", "x", "3"],))
def test_adapters_of_adapters_go_on_after_an_exception(words):
    numbered = enumerate(map(int, words), 5)
    pairs = zip(words, map(int, words), strict=False)
    return [str(item) for item in _survivors(numbered)], [str(item) for item in _survivors(pairs)]


def test_a_tool_that_has_raised_is_refused_whatever_the_kernel_catches():
    error = refusal(lambda words: _survivors(it.accumulate(map(int, words))), ["1", "x", "3"])
    assert "cannot go on after it has raised" in error.message


@on((5,))
def test_a_zip_that_has_ended_still_takes_from_its_first_source(n):
    shared = iter(range(2 * n))
    first = zip(shared, [1], strict=False)
    second = zip((k + next(shared) for k in (1, 2, 3)), (1,), strict=False)
    return list(first), next(first, None), list(second), next(second, None), list(shared)


class Erratic:
    def __init__(self):
        self.calls = self.starts = 0

    def __iter__(self):
        self.starts += 1
        return self

    def __next__(self):
        self.calls += 1
        if self.calls == 2:
            raise ValueError
        if self.calls == 4:
            raise StopIteration
        return self.calls


@on(())
def test_an_instance_is_its_own_iterator():
    first, second = Erratic(), Erratic()
    items = iter(first)
    return items is first, _survivors(items), _survivors(map(abs, second)), second.starts


@on(())
def test_tee_does_not_start_an_instance_again_for_each_item():
    source = Erratic()
    source.calls = 4
    first, second = it.tee(source)
    starts = source.starts
    return next(first), next(first), next(second), source.starts - starts


def _one_more(items):
    return _first_of(items) + 1


def _first_of(items):
    return next(items)


@on((3,))
def test_a_function_that_stops_ends_its_adapter(n):
    a, b, c = iter(range(n)), iter(range(n)), iter(range(n))
    mapped = list(map(_one_more, [a] * 9))
    taken = list(it.takewhile(lambda _: next(b) >= 0, range(9)))
    return mapped, taken, list(iter(lambda: next(c), 7)), list(map(next, [iter([n]), a, b]))


@on((3,))
def test_a_helper_s_helper_that_stops_is_an_error_in_a_generator(n):
    items = iter(range(n))
    return sum(_one_more(items) for _ in range(9))


@on(())
def test_tools_start_their_sources_at_the_call():
    source = Erratic()
    made = it.islice(source, 2), it.cycle(source), it.pairwise(source), it.chain(source)
    return source.starts, len(made)


@on(({1: 2},))
def test_a_tool_sees_a_dict_change_before_its_first_item(table):
    keys = it.islice(table, 5)
    table[3] = 4
    return list(keys)


@on((2,))
def test_an_iterator_is_told_from_other_things(n):
    items = iter([1] * n)
    return isinstance(items, Iterator), isinstance(items, Iterable), isinstance(items, list | str)


def test_one_kind_of_iterator_is_not_told_from_another():
    for function in (lambda n: isinstance(map(abs, range(n)), map), lambda n: type(zip([1] * n))):
        assert "class of this iterator is not known" in refusal(function, 2).message


@on((0,), (1,))
def test_adapters_that_meet_may_have_other_sources(n):
    items = map(max, [0, 3], range(1, 3)) if n else filter(None, [2, 0])
    return list(items)
