"""Instances in ordinary programs, beside CPython's."""

import abc
import copy
import dataclasses
import functools
import heapq
import math
import random
from dataclasses import InitVar, dataclass, field
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest

import pydsl
from support.object_graphs import on
from support.python_oracle import assert_same_as_python, refusal

X = np.array([3.0, -1.0, 4.0, 1.5, -5.0, 9.0])


class Vec:
    __slots__ = ("x", "y")

    def __init__(self, x, y):
        if x != x:
            raise ValueError("not a number")
        self.x, self.y = x, y

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __rmul__(self, k):
        return type(self)(k * self.x, k * self.y)

    def __abs__(self):
        return math.sqrt(self.x**2 + self.y**2)

    def __eq__(self, other):
        if not isinstance(other, Vec):
            return NotImplemented
        return (self.x, self.y) == (other.x, other.y)

    @classmethod
    def zero(cls):
        return cls(0.0, 0.0)

    @staticmethod
    def dot(a, b):
        return a.x * b.x + a.y * b.y


def walk(x):
    at = Vec.zero()
    for i in range(len(x)):
        at += 0.5 * Vec(float(x[i]), 1.0)
    return at, abs(at), at.dot(at, at), at == Vec(5.75, 3.0), at != 3


test_values = on((X,), (X[:0],), (X * np.nan,))(walk)


def test_what_does_not_escape_is_no_box():
    assert "llvm.ptr" not in pydsl.compile(walk).mlir(X)


class Link:
    def __init__(self, value, next=None):
        self.value, self.next = value, next


def chain(values):
    return functools.reduce(lambda rest, value: Link(value, rest), reversed(values), None)


@on((chain([1, 4, 6]), chain([2, 3, 9, 11])), (None, chain([1])), (None, None))
def test_merging_and_reversing_chains(a, b):
    head = tail = Link(0)
    while a and b:
        if a.value <= b.value:
            tail.next, a = a, a.next
        else:
            tail.next, b = b, b.next
        tail = tail.next
    tail.next = a or b
    slow = fast = head
    while fast is not None and fast.next is not None:
        slow, fast = slow.next, fast.next.next
    previous, node = None, head.next
    while node is not None:
        node.next, previous, node = previous, node, node.next
    return previous, slow, slow is fast, previous.next.value


class Tree:
    def __init__(self, key, parent=None):
        self.key, self.parent = key, parent
        self.left = self.right = None

    def insert(self, key):
        if key < self.key:
            if self.left:
                self.left.insert(key)
            else:
                self.left = Tree(key, self)
        elif self.right is None:
            self.right = Tree(key, parent=self)
        else:
            self.right.insert(key)

    def __contains__(self, key):
        child = self.left if key < self.key else self.right
        return key == self.key or (child is not None and key in child)


@on((Tree(5), [3, 8, 1, 4, 9, 7]), (Tree(5), []))
def test_a_search_tree(root, keys):
    for key in keys:
        root.insert(key)
    order, stack, node = [], [], root
    while stack or node:
        while node:
            stack.append(node)
            node = node.left
        node = stack.pop()
        order.append(node.key)
        node = node.right
    children = [child.key for child in (root.left, root.right) if child]
    return order, getattr(root.left, "key", None), 4 in root, 6 not in root, children


class Ring:
    """Its `__init__` hands out `self`, and sets an attribute on one path only."""

    def __init__(self, value, ring=None):
        self.before = self.after = self
        if ring is not None:
            self.before, self.after = ring.before, ring
            ring.before.after = ring.before = self
            self.value = value


@on((4,), (0,))
def test_cycles(n):
    ring = Ring(0)
    for k in range(n):
        Ring(k * k, ring)
    return ring, hasattr(ring, "value"), getattr(ring.before, "value", -1), ring.after.value


class Shape(abc.ABC):
    sides = 0

    def __init__(self, scale):
        self._scale = scale

    @abc.abstractmethod
    def area(self): ...

    @property
    def scale(self):
        return self._scale

    @scale.setter
    def scale(self, value):
        if value <= 0:
            raise ValueError("a scale is positive")
        self._scale = value


class Circle(Shape):
    def area(self):
        return math.pi * self.scale**2


class Rectangle(Shape):
    sides = 4

    def __init__(self, scale, ratio):
        super().__init__(scale)
        self.__ratio = ratio

    def area(self):
        return self.scale**2 * self.__ratio


class Square(Rectangle):
    def __init__(self, scale):
        Rectangle.__init__(self, scale, 1.0)

    def area(self):
        return super().area() + 0.0


@on(([Circle(1.0), Square(2.0)], 2.0), ([], 0.5), ([Circle(1.0)], -1.0))
def test_several_classes_in_a_list(shapes, factor):
    shapes += [Rectangle(1.0, 3.0), Circle(2.0), Square(0.5)]
    for shape in shapes:
        shape.scale *= factor
    largest = max(shapes, key=lambda shape: shape.area())
    corners = sum(shape.sides for shape in shapes if isinstance(shape, Rectangle))
    return sum(shape.area() for shape in shapes), corners, largest


@dataclass(frozen=True)
class Num:
    value: float


@dataclass(frozen=True)
class Neg:
    operand: object


@dataclass(frozen=True)
class Add:
    left: object
    right: object


def evaluate(node):
    match node:
        case Num(value):
            return value
        case Neg(Neg(inner)):
            return evaluate(inner)
        case Neg(operand=inner):
            return -evaluate(inner)
        case Add(Num(0.0), other):
            return evaluate(other)
        case Add():
            return evaluate(node.left) + evaluate(node.right)
    raise TypeError("not a term")


@on((Num(0.0), 5), (Add(Num(1.0), Neg(Num(0.5))), 2))
def test_class_patterns(term, n):
    first = term
    for k in range(n):
        term = Add(term, Num(k * 1.5)) if k % 3 == 0 else Neg(term)
    match n:
        case float() | str():
            n = -1
        case int(count) if count > 2:
            n = count * 2
    return evaluate(term), term, term == first, Neg(term) == Neg(term), n


@dataclass(order=True)
class Task:
    made: ClassVar[int] = 3
    cost: float
    serial: int = 0
    weight: InitVar[float] = 1.0
    needs: list = field(default_factory=list, compare=False)
    times: list = field(default_factory=lambda: [0.5], compare=False)
    doubled: float = field(init=False, compare=False)

    def __post_init__(self, weight):
        self.doubled = 2 * self.cost * weight


@dataclass(slots=True, kw_only=True)
class Options:
    rate: float = 0.5
    steps: int = field(default=2, init=False)


@on((X,))
def test_dataclasses(x):
    queue, options = [], Options(rate=2.0)
    for serial, cost in enumerate(x):
        task = Task(abs(cost), serial, weight=options.rate)
        task.needs.append((serial, Task.made))
        task.times.append(cost)
        heapq.heappush(queue, task)
    done = [heapq.heappop(queue) for _ in range(options.steps)]
    twin = copy.copy(done[0])
    twin.serial += 1
    other = dataclasses.replace(options, rate=1.0)
    return done, sorted(queue), twin, bool(twin > done[0]), twin == done[0], other, options == other


@on((Num(1.0), 0), (Num(1.0), 1), (Num(1.0), 2), (Num(1.0), 3))
def test_stores_that_python_refuses(number, which):
    if which == 0:
        number.value = 2.0
    elif which == 1:
        Vec(1.0, 2.0).z = 3.0
    elif which == 2:
        Window(2).mean = 1.0
    return Shape(1.0)


class Window:
    count = 0

    def __init__(self, size):
        self.size, self.total, self.last = size, None, None

    def __call__(self, row):
        if self.count:
            self.total = np.add(self.total, row)
            self.change = np.abs(row - self.last).max()
        else:
            self.total = row.copy()
        self.last = row
        self.count += 1
        return self

    @property
    def mean(self):
        return self.total / self.count

    @functools.cached_property
    def weights(self):
        return np.arange(self.size) + self.count


@on(*[(Window(2), X.reshape(3, 2)[:n].copy()) for n in (3, 1, 0)])
def test_attributes_that_start_as_none_or_unset(window, rows):
    for row in rows:
        window(row.copy()).weights[0] += 1
    return np.dot(window.total, window.weights), window.mean, window.change


class Bag:
    def __init__(self):
        self.items = []

    def __len__(self):
        return len(self.items)

    def __getitem__(self, key):
        return self.items[key]

    def __setitem__(self, key, item):
        self.items[key] = item

    def __delitem__(self, key):
        del self.items[key]

    def __iadd__(self, item):
        self.items.append(item)
        return self


class Stack(Bag):
    def __iter__(self):
        return reversed(self.items)


class Countdown:
    def __init__(self, n):
        self.n = n

    def __iter__(self):
        return self

    def __next__(self):
        if self.n <= 0:
            raise StopIteration
        self.n -= 1
        return self.n


@on((5,), (1,))
def test_protocols(n):
    bag, stack, numbers = Bag(), Stack(), Countdown(n)
    first = next(numbers)
    for k in numbers:
        bag += k
        stack += k * 0.5
    if bag:
        bag[0] = 9
        del bag[-1]
    return first, next(numbers, -1), list(bag), [*stack], 9 in bag, list(zip(bag, Countdown(2)))  # noqa: B905


class Guard:
    def __init__(self, log):
        self.log = log

    def __enter__(self):
        self.log.append(0)
        return len(self.log)

    def __exit__(self, cls, error, traceback):
        self.log.append(1 if cls is None else 2)
        return cls is not None and isinstance(error, ZeroDivisionError)


@on(*[([], n) for n in range(4)])
def test_context_managers(log, n):
    result = -1
    with Guard(log) as depth, Guard(log):
        result = depth
        if n == 1:
            return 100
        result = 6 // n + log[n - 1]
    return result + 1


@on(([2, 1, 3],), ([1, 1],))
def test_objects_without_an_order_are_compared_only_in_a_tie(keys):
    return sorted((key, Link(key)) for key in keys)


@functools.total_ordering
class Version:
    def __init__(self, major, minor):
        self.parts = major, minor

    def __eq__(self, other):
        return self.parts == other.parts

    def __lt__(self, other):
        return self.parts < other.parts

    def __hash__(self):
        return hash(self.parts)


@on((SimpleNamespace(best=None, seen=0), [3, 1, 2]))
def test_namespaces_and_derived_orders(state, numbers):
    for n in numbers:
        version = Version(n % 2, n)
        if state.best is None or version >= state.best:
            state.best = version
        state.seen += 1
    summary = SimpleNamespace(seen=state.seen)
    summary.code = hash(version)
    return summary, SimpleNamespace(a=1.5), max(state.best.parts)


@dataclass
class Labelled:
    label: str
    next: object = None
    hidden: int = field(default=0, repr=False)


class Money(Labelled):
    def __str__(self):
        return f"{self.hidden} {self.label}"

    def __format__(self, spec):
        return f"{self.hidden:{spec}}"


@on((Money("euro"), ["a", "b", "a"]))
def test_text_and_keys(price, words):
    head, counts = None, {}
    for word in words:
        head = Labelled(word, head)
        for key in (Num(len(counts) % 2 * 1.0), Version(1, len(word))):
            counts[key] = counts.get(key, 0) + 1
    links = {Link(1), first := Link(1), first}
    return repr(head), str(price), f"{price:03d} {[price]}", counts, len(links)


class Cell:
    def __init__(self, value):
        self.value, self.link, self.children = value, None, []


def apply_all(cells, steps):
    seen = []
    for op, i, j, value in steps:
        a, b = cells[i], cells[j]
        try:
            match op:
                case 0:
                    a.link = b
                case 1:
                    a.link = None
                case 2:
                    cells[i] = Cell(value)
                case 3:
                    a.link.value += value
                case 4:
                    a.children.append(b.link)
                case 5:
                    cells[j] = a.children.pop() or a
                case 6:
                    a.extra = value / 2
                case 7:
                    seen.append(a.extra + b.link.value)
                case 8:
                    seen.append(a.link is b.link)
                case 9:
                    a.children, b.link.children = b.children, a.children
                case 10:
                    del a.extra
        except (AttributeError, IndexError):
            seen.append(-op)
    return seen


def random_steps(seed):
    draw = random.Random(seed).randrange
    steps = [(draw(11), draw(5), draw(5), draw(99)) for _ in range(30 * seed)]
    return [Cell(k) for k in range(5)], steps


test_random_operations = on(*map(random_steps, range(1, 25)))(apply_all)


class Proxy:
    def __getattr__(self, name):
        return 1


class Checked:
    def __setattr__(self, name, value):
        object.__setattr__(self, name, abs(value))


class Final:
    def __del__(self): ...


class Single:
    def __new__(cls):
        return None


class Counting(type):
    def __call__(cls):
        return 1


class Counted(metaclass=Counting): ...


class Field:
    def __get__(self, owner, cls):
        return 1

    def __set__(self, owner, value): ...


class Described:
    size = Field()


def assign(thing):
    thing.size = 2


def describe(thing):
    thing.other = 2
    return thing.size


def mix(flag):
    link = Link(np.ones(2))
    if flag:
        link.value = (1, 2)
    return link


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (lambda: Proxy().x, (), "`Proxy` has its own `__getattr__`"),
        (assign, (Checked(),), "`Checked` has its own `__setattr__`"),
        (lambda: Final(), (), "its own `__del__`"),
        (lambda: Single(), (), "its own `__new__`"),
        (lambda: Counted(), (), "a metaclass"),
        (assign, (Described(),), "`Described.size` is a `Field`"),
        (describe, (Described(),), "`Described.size` is a `Field`"),
        (assign, (Link,), "`.size` of type cannot be assigned"),
        (lambda: Link(1).valeu, (), "Link has no attribute `valeu`"),
        (lambda: Link(Bag().__len__), (), "bound method that the kernel has made"),
        (mix, (True,), "`.value` of this Link is"),
        (lambda links: links[0].value, ([Link(iter(()))],), "`links[0].value` has no type"),
    ],
)
def test_refusals(function, args, message):
    error = refusal(function, *args)
    assert message in error.message
    assert error.location.line


class Answers:
    def __init__(self, answer):
        self.answer = answer

    def __len__(self):
        return self.answer

    def __bool__(self):
        return self.answer

    def __float__(self):
        return self.answer

    @property
    def late(self):
        if self.answer:
            raise AttributeError("late")
        return 1


@pytest.mark.parametrize("builtin", [len, bool, float])
def test_a_builtin_checks_what_its_special_method_gives(builtin):
    answers = [(True,), (2,), (-2,), (np.int8(2),), (np.True_,), (np.float64(2),)]
    assert_same_as_python(lambda answer: builtin(Answers(answer)), *answers)


@on((0,), (1,))
def test_a_property_that_raises_is_absent(n):
    return hasattr(Answers(n), "late"), getattr(Answers(n), "late", 5)
