"""`copy.deepcopy`: the copy shares nothing with its original, and within itself all that it did."""

import copy
import dataclasses
from collections import Counter, defaultdict, deque

import numpy as np

from support.python_oracle import on, refusal


@on((3,))
def test_a_list_that_lies_at_two_depths_stays_one(n):
    row = [n]
    original = [[row], [row, [0]]], {"row": row, "none": None}, row
    nested, table, top = copy.deepcopy(original)
    top.append(1)
    return original, nested, table, nested[0][0] is top, top is row


@on((2,))
def test_each_family(n):
    groups = defaultdict(list)
    groups[n, "k"].append([1.5])
    original = groups, Counter("aab"), deque([{n}], 2), tuple([k] for k in range(n))
    made = copy.deepcopy(original)
    made[0][n, "k"][0].append(2.5)
    made[0][0, ""].append([0.5])
    made[1]["a"] += 1
    made[2][0].add(7)
    made[3][0].append(7)
    return original, made, made[2].maxlen


class Node:
    def __init__(self, value, parent=None):
        self.value, self.parent, self.children = value, parent, []
        if parent is not None:
            parent.children.append(self)


@on((1,), (4,))
def test_a_tree_with_cycles(n):
    root = last = Node(0)
    for k in range(n):
        last = Node(k + 1, last if k % 2 else root)
    last.mark = "end"
    twin = copy.deepcopy(root)
    twin.children[0].value = -1
    return (
        [(c.value, c.parent is twin, getattr(c, "mark", "")) for c in twin.children],
        [c.value for c in root.children],
    )


@dataclasses.dataclass
class Board:
    rows: list
    turn: str = "x"


@on((Board([[0, 0], [0, 1]]),))
def test_an_argument(board):
    following = copy.deepcopy(board)
    following.rows[0][0], following.turn = 2, "o"
    return following


def test_an_array_inside_is_refused():
    """Nothing tells whether two arrays are one object."""
    assert "cannot copy this" in refusal(lambda a: copy.deepcopy([a, a]), np.ones(2)).message
