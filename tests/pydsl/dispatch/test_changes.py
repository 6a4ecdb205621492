"""Whatever changes of what a kernel can see, it agrees with its plain function."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
import pytest

from pydsl import CompileError, compile
from support import ROOT, changing_program
from support.commands import run_script
from support.python_oracle import refusal


def test_random_changes_in_this_process_and_in_one_that_shares_its_cache(tmp_path):
    count = changing_program.walk(seed=0)
    script = f"""
        import sys
        sys.path[:0] = {[str(ROOT), str(ROOT / "tests")]}
        from support.changing_program import walk
        print(walk(seed=1))
    """
    assert run_script(tmp_path, script) == [str(count)]


def test_calls_stay_native_while_nothing_changes(monkeypatch):
    for function, *args in changing_program.PROBES.values():
        kernel = compile(function)
        kernel(*args)
        monkeypatch.setattr(kernel, "_bind", None)
        assert kernel(*args) == function(*args)


def test_equal_ranges_are_different_arguments():
    kernel = compile(lambda steps: (steps.start, steps.stop, steps.step))
    for steps in (range(0, 3, 2), range(0, 4, 2), range(0), range(5, 5), range(1), range(0, 1, 7)):
        assert kernel(steps) == (steps.start, steps.stop, steps.step)


@dataclasses.dataclass
class Disc:
    radius: float
    scale = 1.0

    def __post_init__(self):
        self.scale = 2 * self.radius


def test_an_attribute_that_hides_the_classs_is_passed_and_returned():
    kernel = compile(lambda disc: (disc.scale, disc))
    for radius in (5.0, 6.0):
        scale, disc = kernel(Disc(radius))
        assert scale == 2 * radius and vars(disc) == vars(Disc(radius))
    assert len(kernel._versions) == 1


def test_another_attribute_can_be_read_and_is_never_lost():
    disc, same = Disc(5.0), compile(lambda disc: disc)
    assert same(disc) is disc
    disc.history = [disc]
    assert compile(lambda disc: disc.radius)(disc) == 5.0
    assert compile(lambda disc: disc.history)(disc) is disc.history
    assert same(disc) is disc


class Point(NamedTuple("Point", [("x", int)])):
    scale = 1

    @functools.cached_property
    def norm(self):
        return abs(self.x)


def test_a_tuple_whose_attribute_hides_the_classs_is_refused():
    point = Point(2)
    passed, seen = compile(lambda p: p.scale), compile(lambda: point.scale)
    assert (point.norm, passed(point), seen()) == (2, 1, 1)
    point.scale = 3
    for call in (lambda: passed(point), seen):
        with pytest.raises(CompileError, match="hides that of its class"):
            call()


class Rows(list):
    pass


def test_a_subclass_of_list_keeps_its_class_and_its_arrays():
    rows = Rows([np.arange(2), np.arange(3)])
    kernel = compile(lambda: (isinstance(rows, Rows), rows[1].sum()))
    assert kernel() == (True, 3)
    rows[1] = np.arange(4)
    assert kernel() == (True, 6)


def test_a_list_with_its_own_iterator_is_refused():
    class Backwards(list):
        def __iter__(self):
            return reversed(self)

    items = Backwards([1, 2])
    assert "its own `__iter__`" in refusal(lambda: tuple(items)).message


def test_a_tuple_with_its_own_iterator_is_refused():
    class Pair(NamedTuple):
        first: int
        second: int

    pair = Pair(1, 2)
    functions = (lambda p: tuple(p), lambda _: tuple(pair), lambda p: tuple(Pair(p[0], 2)))
    calls = [
        functools.partial(compile(f), p) for f, p in zip(functions, (pair, 0, (1,)), strict=True)
    ]
    assert [call() for call in calls] == [(1, 2)] * 3
    Pair.__iter__ = lambda self: iter((self.second, self.first))
    for call in calls:
        with pytest.raises(CompileError, match="its own `__iter__`"):
            call()
