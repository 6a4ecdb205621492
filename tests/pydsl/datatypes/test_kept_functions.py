"""Functions in containers and attributes, and functions that are chosen as the kernel runs."""

import functools
import heapq
import math
import operator

import numpy as np
import pytest

import pydsl
from support.python_oracle import on, refusal


def double(x):
    return 2 * x


def compose(f, g):
    return lambda x: f(g(x))


def counter(step):
    count = 0

    def advance():
        nonlocal count
        count += step
        return count

    return advance


@on((0,), (4,))
def test_plain_functions_and_none_share_a_list(n):
    steps = []
    for k in range(n):
        steps.append(double if k % 2 else math.cos if k else None)
    steps.append(np.sqrt)
    x = 3.0
    for step in steps:
        x = x + 1 if step is None else step(abs(x))
    return x, [step is double for step in steps], double in steps


@on((3,))
def test_a_closure_sees_later_assignments_and_a_default_does_not(n):
    late, early = [], []
    for k in range(n):
        late.append(lambda: k)  # noqa: B023
        early.append(lambda *, k=k: k)
    early.append(lambda k=-1: k)
    return [f() for f in late], [f() for f in early], early[1](k=9)


@on((0,), (3,))
def test_each_closure_has_its_own_variables(n):
    counters = [counter(k + 1) for k in range(n)]
    counters += counters[:1]
    return [[advance() for advance in counters] for _ in range(2)]


@on((0,), (5,))
def test_closures_capture_each_other_to_any_depth(n):
    f = abs
    for k in range(n):
        f = compose(f, double if k % 2 else lambda x: x - 7)
    return f(-1)


@on((6,))
def test_a_kept_function_recurses_returns_functions_and_yields(n):
    def factorial(k):
        return k * factorial(k - 1) if k else 1

    def multiples(k):
        yield from range(0, n * k, k)

    kept, makers, sources = [], [], []
    kept.append(factorial)
    makers.append(lambda a: lambda b: a * b + n)
    sources.append(multiples)
    first, second = makers[0](2), makers[0](3)
    return kept[0](n), first(5), second(5), list(sources[0](2))


@on((np.arange(4.0), True), (np.arange(4.0), False))
def test_a_captured_array_or_list_is_shared(a, is_first):
    log = []

    def note(x):
        log.append(x)

    def bump(x):
        a[0] += x

    chosen = note if is_first else bump
    chosen(2)
    return log, a.sum()


class Machine:
    def __init__(self, on_change=None):
        self.value, self.on_change = 0, on_change
        self.operations = {"add": self.add, "twice": self.twice}

    def add(self):
        self.value += 1

    def twice(self):
        self.value *= 2

    def run(self, name):
        self.operations[name]()
        if self.on_change:
            self.on_change(self.value)


@on((["add", "twice", "add"],), (["add", "nothing"],))
def test_methods_and_callbacks_in_attributes(names):
    seen = []
    machines = [Machine(), Machine(seen.append)]
    machines.append(Machine(lambda value: seen.append(-value)))
    for name in names:
        for machine in machines:
            machine.run(name)
    return seen, machines[0].value, callable(machines[0].add)


@on(("+", "-"), ("-", "+"))
def test_tables_in_another_order_meet(first, second):
    these = {"+": operator.add, "-": operator.sub}
    those = {"-": operator.sub, "+": operator.add}
    chosen = []
    for key in (first + second).strip():
        chosen.append(these[key])
        chosen.append(those[key])
    return [f(5, 3) for f in chosen]


def scaled(x, by=1, *, plus=0):
    return x * by + plus


@on((3,))
def test_partial(n):
    steps = [functools.partial(scaled, by=k) for k in range(n)]
    steps.append(functools.partial(operator.sub, n))
    last = functools.partial(scaled, 2, plus=n)
    return [step(10) for step in steps], last(5), last(plus=0), last.args


def _returns_a_list(n):
    made = []
    made.append(lambda: n)
    return made


def _returns_one_of_two(n):
    return (lambda: n) if n else (lambda: 1)


def _returns_a_method(n):
    return Machine().add


def _returns_its_owner(n):
    return Machine()


@pytest.mark.parametrize(
    "function", [_returns_a_list, _returns_one_of_two, _returns_a_method, _returns_its_owner]
)
def test_python_is_not_given_a_function_that_a_kernel_made(function):
    assert "cannot be given to Python" in refusal(function, 1).message


@on((2,))
def test_identity_and_equality(n):
    made, machine = [counter(0) for _ in range(n)], Machine()
    distinct = [counter(0) for _ in range(n)]
    made += [made[0], double, machine.add, Machine().add, machine.twice]
    return (
        [f == made[0] for f in made],
        [f != machine.add for f in made],
        [f is double for f in made],
        len({*distinct, *distinct[:1]}),
    )


class Scalar:
    def __init__(self, value, inputs=()):
        self.value, self.slope, self.inputs = value, 0.0, list(inputs)
        self.pull_back = lambda: None

    def __mul__(self, other):
        other = other if isinstance(other, Scalar) else Scalar(other)
        product = Scalar(self.value * other.value, (self, other))

        def pull_back():
            self.slope += other.value * product.slope
            other.slope += self.value * product.slope

        product.pull_back = pull_back
        return product


@on((3.0, 0), (3.0, 3))
def test_reverse_mode_differentiation(start, n):
    tape = [x := Scalar(start)]
    for _ in range(n):
        tape.append(tape[-1] * x)
        tape.append(tape[-1] * 0.5)
    tape[-1].slope = 1.0
    for each in reversed(tape):
        each.pull_back()
    return x.slope


@on((3,))
def test_a_queue_of_callbacks(n):
    queue, log = [], []

    def tick(time):
        log.append(time)
        if time < n:
            heapq.heappush(queue, (time + 1, len(log), tick))

    heapq.heappush(queue, (0, 0, tick))
    heapq.heappush(queue, (2, -1, lambda time: log.append(-time)))
    while queue:
        time, _, callback = heapq.heappop(queue)
        callback(time)
    return log


def test_a_kept_function_that_is_rebound_is_noticed(monkeypatch):
    @pydsl.compile
    def kernel(n):
        steps = []
        for k in range(n):
            steps.append(double if k else abs)
        return [step(-3) for step in steps], steps

    assert kernel(2) == ([3, -6], [abs, double])
    monkeypatch.setitem(globals(), "double", operator.neg)
    assert kernel(2) == ([3, 3], [abs, operator.neg])


def _kept(function):
    made = []
    made.append(function)
    return made[0]


@on((3,))
def test_every_later_assignment_is_seen(n):
    x, y = 1, 2
    first = _kept(lambda: n)
    n += 1
    second, x = _kept(lambda: x), 7
    try:
        third = _kept(lambda: y)
        raise ValueError
    except ValueError:
        y = 5
    fourth, _ = (lambda a: (_kept(lambda: a), a := 9))(1)
    return first(), second(), third(), fourth()


@on(([1],))
def test_the_classes_of_methods(items):
    return [(callable(f), type(f).__name__) for f in (items.append, Machine().add)]


def _factorial(n, then):
    return then(1) if n == 0 else _factorial(n - 1, lambda value: then(value * n))


@on((5,), (0,))
def test_a_recursion_that_passes_on_continuations(n):
    return _factorial(n, lambda value: value)


def _iterated(function, n):
    return _iterated(compose(function, function), n - 1) if n else function


@on((3,), (0,))
def test_a_recursion_that_composes(n):
    return _iterated(double, n)(3)


@on((1,), (0,))
def test_a_tuple_of_constants_may_be_none(n):
    pairs = [None, (double, abs) if n else None]
    pairs.reverse()
    return pairs[0] and pairs[0][0](3), (None, ()) if n else None


@on((3,), (0,))
def test_nested_recursions_have_closures_of_their_own(n):
    def even(k):
        total = k

        def add():
            nonlocal total
            total += 100

        below = odd(k - 1) if k else 0
        add()
        return total + below

    def odd(k):
        return max(range(3), key=lambda j: j * k % 3) + (even(k - 1) + odd(k - 1) if k else 0)

    return even(n)
