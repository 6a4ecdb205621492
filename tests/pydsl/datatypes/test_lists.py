"""Lists, deques and tuples of any length, beside CPython's."""

import bisect
import copy
import functools
import heapq
import itertools
import math
import operator
import random
from collections import deque, namedtuple

import numpy as np
import pytest

import pydsl
from support.python_oracle import assert_same_as_python, on, refusal

Point = namedtuple("Point", "x y")


def step_list(items, others, op, i, j, k, item):
    match op:
        case 0:
            items.append(item)
        case 1:
            items.insert(i, item)
        case 2:
            others.append(items.pop(i))
        case 3:
            others.append(items.pop())
        case 4:
            items[i] = item
        case 5:
            del items[i]
        case 6:
            items[i:j] = others[:3]
        case 7:
            items[i:j:k] = items[i:j:k][::-1]
        case 8:
            del items[i:j:k]
        case 9:
            items.remove(item)
        case 10:
            items.extend(items if len(items) < 40 else others)
        case 11:
            items.reverse()
        case 12:
            others.clear()
        case 13:
            others *= k
        case 14:
            return items.index(item, i, j)
        case 15:
            return items.count(item) + (item in others)
        case 16:
            return (items == others) + 2 * (items[i:] < others + items.copy())
    return len(items)


def step_deque(queue, op, i, item):
    match op:
        case 0 | 1:
            queue.append(item)
        case 2 | 3:
            queue.appendleft(item)
        case 4:
            return queue.pop()
        case 5:
            return queue.popleft()
        case 6:
            queue.rotate(i)
        case 7:
            queue.insert(i, item)
        case 8:
            queue.extendleft(deque(queue, 3))
        case 9:
            queue.remove(item)
        case 10:
            del queue[i]
        case 11:
            queue[i] = item
        case 12:
            queue += [item] * 20
        case 13:
            for each in queue:
                if each == item:
                    queue.rotate() if i % 2 else queue.reverse()
    return next(reversed(queue), item)


def outcome(function, *args):
    try:
        return repr(function(*args))
    except (IndexError, ValueError, RuntimeError) as error:
        return type(error)


@pytest.mark.parametrize(
    "make", [int, lambda n: (n % 2, [n / 2] * (n % 3))], ids=["ints", "nested"]
)
def test_any_operations_on_a_list(make):
    kernel, rng = pydsl.compile(step_list), random.Random(1)
    ours, theirs = ([[make(1), make(2)], [make(2)]] for _ in range(2))
    for _ in range(3000):
        args = (rng.randrange(17), *(rng.randint(-9, 9) for _ in "ij"), rng.randint(-2, 2))
        item = make(rng.randrange(6))
        assert outcome(kernel, *ours, *args, item) == outcome(step_list, *theirs, *args, item)
        assert repr(ours) == repr(theirs)
        for items in (*ours, *theirs):
            del items[60:]


def run_deque(queue, script):
    log = []
    for op, i, item in script:
        try:
            log.append(step_deque(queue, op, i, item))
        except (IndexError, ValueError, RuntimeError):
            log.append(-1)
    return log, queue.maxlen


def test_any_operations_on_a_deque():
    rng = random.Random(2)
    script = [(rng.randrange(14), rng.randint(-9, 9), rng.randrange(6)) for _ in range(3000)]
    assert_same_as_python(run_deque, *((deque([1], limit), script) for limit in (0, 7, 300, None)))


def run_heap(heap, numbers):
    taken, ordered = [], []
    heapq.heapify(heap)
    for n, x in enumerate(numbers):
        if n % 5 == 0:
            taken.append(heapq.heappop(heap))
        elif n % 5 == 1:
            taken.append(heapq.heappushpop(heap, (x, n)))
        elif n % 5 == 2:
            taken.append(heapq.heapreplace(heap, (x, n)))
        else:
            heapq.heappush(heap, (x, n))
        bisect.insort(ordered, (x, n), key=operator.itemgetter(0))
    return taken, ordered, bisect.bisect_left(ordered, (3.0, 0)), heapq.nlargest(3, heap)


def test_heaps_are_left_as_cpython_leaves_them():
    rng = random.Random(3)
    numbers = [float(rng.randrange(9)) for _ in range(400)]
    assert_same_as_python(run_heap, ([(x, 0) for x in numbers[:50]], numbers), ([], numbers))


def sort_several_ways(numbers, reverse):
    by_key = sorted(numbers, key=lambda x: x // 3, reverse=reverse)
    counts = [int(x) for x in numbers]
    counts.sort(reverse=reverse)
    numbers.sort(key=numbers.count)
    return by_key, counts


def test_sorting_is_stable():
    rng = random.Random(4)
    lists = [
        [rng.choice([int, float])(rng.randrange(9)) for _ in range(n)] for n in range(70, -1, -3)
    ]
    assert_same_as_python(sort_several_ways, *((each, len(each) % 2 == 0) for each in lists))


def test_sorting_nans_is_an_error():
    with pytest.raises(ValueError, match="NaN"):
        pydsl.compile(lambda items: sorted(items))([2.0, math.nan, 1.0])


@on((5,), (0,))
def test_backtracking_in_a_closure(n):
    found = []

    def go(path, used):
        if len(path) == n % 4:
            found.append(path[:])
            return
        for i in range(n):
            if not used[i]:
                used[i] = True
                path.append(i)
                go(path, used)
                path.pop()
                used[i] = False

    go([], [False] * n)
    return found


@on((7,), (0,))
def test_stars_and_zips(n):
    rows = [[1]]
    for _ in range(n):
        last = rows[-1]
        rows.append([1] + [a + b for a, b in zip(last[1:], last, strict=False)] + [1])
    first, *middle, end = rows[-1]
    columns = [list(column) for column in zip(*rows[2:])]  # noqa: B905
    return (
        first,
        end,
        [*middle, 0, *rows[2]],
        columns,
        list(enumerate(zip(middle, rows[1], strict=True))),
    )


@on((4,))
def test_a_tuple_that_grows(n):
    squares = ()
    for i in range(n):
        squares += (i * i,)
    return squares[1:], squares == (0, 1, 4, 9), squares.index(4), [squares, (1, 2)]


@on(([1, 2, 3],), ([],), ([1],), ([4, 4],))
def test_patterns(items):
    match items:
        case []:
            return 0
        case [x]:
            return x
        case [4, y]:
            return -y
        case [x, *rest]:
            return x + sum(rest)


@on((5,))
def test_items_keep_their_classes(n):
    memo = [None] * n
    memo[1], memo[2], memo[3] = 0, np.float32(1.5), 2**60 + 1
    return memo, None in memo, [m * 2 for m in memo if m], [Point(1, 2.0)] * n


@on((np.arange(6),), (np.arange(0),))
def test_an_empty_list_makes_an_array_of_floats(x):
    places = [i for i in range(len(x)) if x[i] % 2]
    pairs = [(i, 2 * i) for i in places]
    return np.array(places) * 2, x[places], np.sum(places), np.array(pairs)


@on((np.arange(6.0).reshape(3, 2),), (np.ones((0, 2)),))
def test_lists_of_arrays(x):
    rows = [row * 2 for row in x]
    joined = np.stack(rows), np.vstack(rows), np.hstack(rows), np.column_stack(rows)
    return joined, np.mean(rows, axis=0), x.tolist(), x[0] + x[1].tolist()


def disagree(n):
    pairs = []
    pairs.append((n, n))
    pairs.append(np.ones(n))
    return pairs


def test_a_disagreement_shows_both_places():
    error = refusal(disagree, 3)
    assert "(int, int) in one place but float64[:] in another" in error.message
    assert "pairs.append((n, n))" in str(error)
    assert "pairs.append(np.ones(n))" in str(error)


@on((5,))
def test_a_recursion_that_assigns_nonlocals_and_grows_its_arguments(n):
    count, last = 0, None

    def place(board, sums):
        nonlocal count, last
        if len(board) == n:
            count, last = count + 1, board
        for column in range(n):
            if column not in board and column + len(board) not in sums:
                place([*board, column], (*sums, column + len(board)))

    place([], ())
    return count, last


def add(a, b, c):
    return a + b + c


@on(([3, 1, 2], [[0.0] * 2] * 2), ([1], [[1.0]]))
def test_spreading_copying_and_comparing(items, grid):
    copied = copy.deepcopy(grid)
    copied[0][0] = add(*items) + max(*items)
    falling = sorted(map(str, items), key=functools.cmp_to_key(lambda a, b: (a < b) - (a > b)))
    least = [min(items, key=lambda v: v * k % 3) for k in range(len(items))]
    return copied, falling, least, np.cumsum(items).tolist(), np.array_split(np.ones(7), items[0])


def _value_of(tree):
    if not isinstance(tree, tuple):
        return tree
    name, left, right = tree
    return _value_of(left) + _value_of(right) if name == "+" else _value_of(left) * _value_of(right)


@on((0,), (1,), (5,))
def test_trees_of_tuples(n):
    tree = 2
    for k in range(n):
        tree = ("+", tree, k) if k % 2 else ("*", 3, tree)
    return tree, _value_of(tree)


@on((("+", 1, ("*", 2, ("+", 3, 4))),), (7,))
def test_a_tree_of_tuples_from_python(tree):
    return _value_of(tree), [tree, "leaf", (1, 2)][_value_of(tree) % 3]


def _nested(depth, leaf):
    return [_nested(depth - 1, leaf), "x", {"k": _nested(depth - 1, 0)}] if depth else [leaf]


@on((2, 1, 1), (3, 1, 2))
def test_lists_that_hold_their_own_kind_are_compared_and_shown(depth, a, b):
    first, second = _nested(depth, a), _nested(depth, b)
    return first == second, second[0] in first, str(first)


@on((3, 1, 1), (3, 1, 2))
def test_tuples_that_hold_their_own_kind_are_ordered_and_hashed(depth, a, b):
    first, second = (a,), (b,)
    for k in range(depth):
        first, second = (k, first), (k, second)
    return first < second, len({first, second}), repr(first)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, axes: a.sum(axis=tuple(axes)),
        lambda a, axes: np.max(a, tuple(axes)),
        lambda a, axes: np.flip(a, axes),
        lambda a, axes: a.transpose(axes),
        lambda a, axes: np.expand_dims(a, axes),
        lambda a, axes: np.roll(a, axes, axes),
        lambda a, axes: np.moveaxis(a, axes, [0, 1]),
        lambda a, axes: np.tile(a, axes),
        lambda a, axes: np.pad(a, axes),
        lambda a, axes: np.rot90(a, 1, axes),
        lambda a, axes: np.split(a, axes),
        lambda a, axes: np.fft.fftn(a, axes=axes),
    ],
)
def test_axes_of_any_number_are_right_or_refused(function):
    def with_growing_list(a, n):
        return function(a, [k for k in (1, 0) if k < n])

    try:
        assert_same_as_python(with_growing_list, (np.arange(6).reshape(2, 3), 2))
    except pydsl.CompileError as error:
        assert error.location.file == __file__


@on(*itertools.product((1, 2), range(9), (False, True)))
def test_a_deque_that_changes_in_a_loop(length, change, backwards):
    queue, seen = deque(range(length)), []
    for item in reversed(queue) if backwards else iter(queue):
        seen.append(item)
        match change:
            case 0:
                queue.pop()
            case 1:
                queue.reverse()
            case 2:
                queue.rotate(0)
            case 3:
                queue[0] = 7
            case 4:
                queue.extend(seen[:0])
            case 5:
                queue.clear()
            case 6:
                queue.remove(item)
            case 7:
                del queue[0]
            case 8:
                queue.insert(1, 5)
    return seen


@on((1, np.random.default_rng(1)), (0, np.random.default_rng(2)))
def test_a_library_changes_a_short_list_of_optionals(n, generator):
    items = [n or None, 2, 3]
    generator.shuffle(items)
    return items


@on((5, 2), (0, 1), (4, -1))
def test_a_slice_of_a_range(n, step):
    numbers = range(n, -3, -2)
    taken = numbers[1::step]
    return list(numbers[::-1]), list(taken), taken.stop, taken == range(3, -3, -4), taken != numbers


@on((3,), (0,), (-1,))
def test_a_deque_is_repeated(n):
    limited = same = deque([1, 2], maxlen=5)
    limited *= n
    return same, n * deque([n]), limited * 10**9


@on((0,), (2,))
def test_when_a_key_is_called(n):
    log = []

    def note(x):
        log.append(x)
        return x

    heapq.nsmallest(n, [7, 8], key=note)
    return max([note(x) for x in range(n + 1)], key=lambda x: note(-x)), log


def _multiples(count, k):
    return [k * j for j in range(count)]


@on((3, 0), (3, 1), (1, 0))
def test_an_array_of_a_comprehension_whose_rows_are_lists(n, growth):
    rows = np.array([_multiples(n + growth * k, k) for k in range(1, n)])
    return rows, np.stack([[k] * n for k in range(n)])


@on((3, np.random.default_rng(1)))
def test_a_library_changes_a_short_list_of_several_kinds(n, generator):
    items = [n, "a", 2.5]
    generator.shuffle(items)
    return items
