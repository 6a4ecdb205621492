"""Patterns and comparisons of tuples, which look at an item only if they must."""

from dataclasses import dataclass

import numpy as np

from support.python_oracle import on


def evaluate(term):
    match term:
        case int(number) | float(number):
            return number
        case ("+" | "plus", left, right):
            return evaluate(left) + evaluate(right)
        case ("-", inner) | ("minus", _, inner):
            return -evaluate(inner)
    raise ValueError("no term")


@on((("+", 1, ("-", 2.5)),), (("minus", 0, 3),), (("x",),))
def test_alternatives_bind_names_in_a_tree_of_tuples(term):
    return evaluate(term)


@on((3,), (0,), (1,))
def test_a_sequence_that_may_be_none(n):
    match (n - 1, 1) if n else None:
        case (0, y) | (y, 1):
            return y
    return -1


@dataclass
class Share:
    parts: int

    @property
    def size(self):
        return 10 // self.parts

    def __eq__(self, other):
        return self.size == other


@on((0,), (1,))
def test_a_pattern_stops_at_its_first_mismatch(n):
    match n, Share(n):
        case 2, 5:
            return -2
        case 1, Share(size=size):
            return size
    return -1


@on((0,), (1,))
def test_a_comparison_stops_at_the_items_that_decide(n):
    return (n, Share(n)) == (1, 10), 0 in (n, Share(n))


@on((1,), (2,))
def test_later_items_need_no_order(n):
    return (n, None) < (2, None), (n, 1j) <= (3, 2j), (n, "a") < (2, 5)


@on((np.float32(0.1),), (np.float32(0.5),), (0.1,))
def test_a_set_goes_by_exact_values_and_a_tuple_by_equality(x):
    return x in {0.1, 0.5}, x in (0.1, 0.5)
