"""How instances cross the call boundary, and what else works on a kernel that has them."""

import collections
import logging
import pickle
import sys
import threading
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest

import pydsl
from support.commands import run_script
from support.object_graphs import on
from support.upstream_runner import call_upstream


class Meter:
    step = 1

    def __init__(self, axis=0):
        self.count, self.axis = 0, axis
        self.log, self.lock, self.history = logging.getLogger("meter"), threading.Lock(), [object()]

    @pydsl.compile
    def tick(self, x):
        self.count += self.step
        self.last = x.sum(axis=self.axis)
        return self, 1 // (self.count - 3)


def test_only_what_the_kernel_assigns_is_touched():
    x, versions = np.arange(6).reshape(2, 3), len(Meter.tick._versions)
    for meter in (Meter(), Meter()):
        before = dict(vars(meter))
        assert meter.tick(x) == (meter, -1) == meter.tick(x)
        with pytest.raises(ZeroDivisionError):
            meter.tick(x * 2)
        assert (meter.count, meter.last.tolist()) == (3, [6, 10, 14])
        assert all(vars(meter)[name] is before[name] for name in before.keys() - {"count"})
    (version,) = Meter.tick._versions[: -versions or None]
    assert "history" not in repr(version.manifest)


def test_changes_to_a_class_are_seen(monkeypatch):
    @pydsl.compile
    def advance(meters):
        for meter in meters:
            meter.count += meter.step
        return meters[0].count, meters[1].count

    meters = [Meter(), Meter()]
    assert advance(meters) == (1, 1)
    monkeypatch.setattr(Meter, "step", 10)
    assert advance(meters) == (11, 11)
    meters[1].step = 100
    assert advance(meters) == (21, 111)
    monkeypatch.setattr(Meter, "step", property(lambda self: self.count))
    assert advance(meters) == (42, 222)


@dataclass
class Point:
    x: float
    y: float = 0.0


@pydsl.compile
def nudge(points, one, pair):
    for point in points:
        point.x += 1.0
    pair[0].y += 1.0
    return one.x, pair[1].y, one


def test_an_object_is_never_seen_stale():
    a, b, c, d = (Point(0.0) for _ in range(4))
    for _ in range(2):
        assert nudge([a], b, (c, d))[:2] == (b.x, d.y)
        assert nudge([a, b, b], b, (c, d))[:2] == (b.x, d.y)
        assert nudge([a], b, (d, d))[:2] == (b.x, d.y)
        assert nudge([a], b, (c, d))[2] is b
    assert (a, b, c, d) == (Point(8.0), Point(4.0), Point(0.0, 6.0), Point(0.0, 2.0))


def test_a_dataclass_that_does_not_change_is_passed_item_by_item():
    text = pydsl.compile(lambda p: SimpleNamespace(x=p.x).x + p.y).mlir(Point(1.0))
    assert "arith.addf %arg0, %arg1" in text
    clamp = pydsl.compile(lambda p: p if p.x > 0 else Point(0))
    points = [Point(1.0), Point(-1.0), Point(2.0)]
    assert [clamp(point) is point for point in points] == [True, False, True]


TOTALS = Point(0.0)


@pydsl.compile
def account(point):
    point.x += 1.0
    TOTALS.y += TOTALS.x


def test_a_global_instance(monkeypatch):
    for _ in range(2):
        monkeypatch.setattr(sys.modules[__name__], "TOTALS", Point(5.0))
        account(Point(0.0))
        account(TOTALS)
        assert vars(TOTALS) == {"x": 6.0, "y": 11.0}


@dataclass(eq=False)
class Node:
    value: int
    next: object = None
    data: np.ndarray = field(default_factory=lambda: np.zeros(2))


def chain(length):
    node = None
    for value in range(length):
        node = Node(value, node)
    return node


def total(node):
    return 0 if node is None else node.value + total(node.next)


def test_one_version_serves_structures_of_any_size():
    kernel = pydsl.compile(total, cache=False)
    assert [kernel(chain(n)) for n in (40, 3, 500)] == [780, 3, 124750]
    assert len(kernel._versions) == 1


class Stock:
    def __init__(self, count):
        self.count = count


@dataclass
class Shelf:
    number: int
    stock: Stock


STOCK = Stock(1)


@on((Shelf(1, Stock(2)), Stock(3), 1), (Shelf(1, STOCK), STOCK, 1), (Shelf(1, STOCK), Stock(4), 0))
def test_what_a_boxed_dataclass_holds_is_boxed_with_it(shelf, other, n):
    if n:
        shelf = Shelf(n, shelf.stock)
    shelf.number += 1
    shelf.stock.count += 1
    return other.count


@dataclass(frozen=True)
class Ticket:
    number: int
    owner: int = field(compare=False)


@on(({Ticket(1, 7): 0}, {(1, 0.0)}))
def test_a_key_that_is_replaced_by_an_equal_one_is_written_back(table, pairs):
    del table[Ticket(1, 8)]
    table[Ticket(1, 8)] = 0
    pairs.clear()
    pairs.add((1, -0.0))


class Link:
    def __init__(self, following):
        self.following = following


def test_a_million_links_are_freed_returned_and_passed():
    @pydsl.compile
    def lengthened(head, count):
        dropped = None
        for _ in range(count):
            head, dropped = Link(head), Link(dropped)
        length, link = int(dropped is None), head
        while link is not None:
            length, link = length + 1, link.following
        return head, length

    head, length = lengthened(Link(Link(None)), 10**6)
    assert (length, lengthened(head, 1)[1]) == (10**6 + 2, 10**6 + 3)


def grow(node, n):
    for value in range(n):
        node.next = Node(value, node.next)
        node.data += 1
    node.next.next.next = node
    return node.next


def count_down(n):
    node, result = chain(n), 0
    while node:
        result, node = result * 3 + node.value, node.next
    return result


def test_tools_take_kernels_with_instances():
    node, meter = Node(1), Meter()
    pydsl.compile(grow).check(node, 3)
    Meter.tick.check(meter, np.ones((2, 2)))
    assert (node.next, node.data.tolist(), meter.count) == (None, [0, 0], 0)
    assert not hasattr(meter, "last")
    kernel = pydsl.compile(count_down)
    assert pickle.loads(pickle.dumps(kernel))(5) == count_down(5)
    assert "Node" in kernel.specialize(5).explain()
    assert call_upstream(kernel.mlir(5), "count_down", 5) == [count_down(5)]


def test_check_names_the_attribute_that_differs():
    def spoil(nodes):
        nodes[0].value = 1

    def truthful(nodes):
        nodes[0].value = 2

    kernel = pydsl.compile(spoil)
    kernel.py_func = truthful
    with pytest.raises(AssertionError, match=r"`nodes`\[0\].value after the call is 1"):
        kernel.check([Node(0)])


WARM = """
import sys
from dataclasses import dataclass, field
import pydsl

@dataclass
class Count:
    n: int = 0
    seen: list = field(default_factory=list)

class Slots:
    __slots__ = ("n", "unset")

    def add(self, count):
        count.n += {step}
        self.n = count.n

@pydsl.compile
def bump(count, slots):
    slots.add(count)
    return Count(slots.n)

print(bump(Count(), Slots()).n, "pydsl.frontend" in sys.modules)
"""


def test_the_disk_cache_serves_instances_until_their_class_changes(tmp_path):
    runs = [run_script(tmp_path, WARM.format(step=step)) for step in (1, 1, 2)]
    assert runs == [["1", "True"], ["1", "False"], ["2", "True"]]


RECENT = collections.deque([1, 2, 3], 3)
ROWS = [[1], [2]]


def test_a_global_deque_is_read():
    assert pydsl.compile(lambda k: RECENT[k] + sum(RECENT))(1) == 8
    # The rules for boxes are loaded by now, and the translation without any meets them.
    assert pydsl.compile(lambda k: RECENT.count(k))(1) == 1


@on((0,), (1,))
def test_lists_that_never_change_keep_their_identity_in_a_result(n):
    first, second = [n], [n]
    return first, second, first if n else second, [[0]] * 2


def test_a_global_list_is_returned_as_itself():
    assert pydsl.compile(lambda k: ROWS[k])(1) is ROWS[1]


def test_a_list_that_no_box_can_hold_is_still_returned_twice():
    @pydsl.compile
    def twice(x):
        mixed = [(1, 2), x]
        return mixed, mixed

    assert twice(1.5) == ([(1, 2), 1.5], [(1, 2), 1.5])


@on((0,), (1,))
def test_tuples_of_tuples_meet_with_other_lengths(n):
    return ((n, 2),) if n else ((1, n), (3, 4, 5))
