"""How boxes cross the call boundary, and what else works on a kernel that has them."""

import enum
import pickle
import sys

import numpy as np
import pytest

import pydsl
from dialects.py import boxes
from pydsl.backend.target import host
from pydsl.export.linking import export
from pydsl.language.boxes import ITEM_FIELDS
from pydsl.language.typeof import type_of
from pydsl.runtime.boxes import Box
from support.commands import run_script
from support.python_oracle import refusal
from support.upstream_runner import call_upstream


def test_the_dialect_and_the_library_agree_on_the_fields():
    offsets = tuple(map(Box.offset_of, ("length", "capacity", "items")))
    assert (*offsets, Box.SIZE) == (boxes.LENGTH, boxes.CAPACITY, boxes.ITEMS, ITEM_FIELDS)


@pydsl.compile
def push(rows, row, item):
    row.append(item)
    rows.append([len(rows[0])])
    return rows[0], rows[-1], rows[-1], rows[item]


def test_objects_keep_their_identity():
    for _ in range(2):
        row = [1]
        rows = [row]
        first, new, again, _ = push(rows, row, 0)
        assert (first is row, new is again is rows[1], rows) == (True, True, [[1, 0], [2]])
        apart = [[1]]
        assert push(apart, row, 0)[1] == [1]


def test_changes_survive_an_exception():
    rows, row = [[1]], []
    with pytest.raises(IndexError):
        push(rows, row, 7)
    assert (rows, row) == ([[1], [1]], [7])


def test_a_list_that_holds_itself():
    @pydsl.compile
    def knot(items):
        items.append(items)
        return items[-1][-1]

    items = [1]
    assert knot(items) is items is items[1]


def test_one_version_serves_lists_that_fit_it():
    kernel = pydsl.compile(lambda items: [x * 2 for x in items], cache=False)
    given = [[1, 2.5], [3] * 50, [], [0.5], [np.float32(1)], [True, 1]]
    assert [repr(kernel(items)) for items in given] == [repr([x * 2 for x in i]) for i in given]
    assert len(kernel._versions) == 3


LOG = [0]
SHAPE = [2, 3]


@pydsl.compile
def log_size(items):
    items.append(4)
    LOG.append(len(SHAPE))
    return LOG


def test_a_global_is_written_back_and_never_seen_stale(monkeypatch):
    here = sys.modules[__name__]
    monkeypatch.setattr(here, "LOG", [0])
    monkeypatch.setattr(here, "SHAPE", [2, 3])
    assert log_size([1]) is LOG
    assert log_size(SHAPE) == [0, 2, 3]
    assert log_size(LOG) == [0, 2, 3, 4, 3]


class Colour(enum.Enum):
    RED, BLUE = 1, 2


def test_items_of_every_kind_come_back():
    @pydsl.compile
    def turn(items):
        items.reverse()

    frozen = np.ones((2, 2))
    frozen.flags.writeable = False
    items = [
        (Colour.RED, 1j, None, True, np.float16(2), frozen, abs),
        (Colour.BLUE, 2j, (1, 2), False, np.uint8(3), np.eye(4)[::2, 1:], abs),
        (Colour.BLUE, 3j, (), False, 4, np.eye(2).T, abs),
    ]
    expected = items[::-1]
    turn(items)
    assert repr(items) == repr(expected)
    assert all(new[5] is old[5] for new, old in zip(items, expected, strict=True))


def test_an_array_in_a_list_may_be_an_argument_too():
    @pydsl.compile
    def shift(arrays, x):
        first = arrays[0]
        for i in range(1, len(x)):
            x[i] = first[i - 1] + 1

    x = np.zeros(40)
    shift([x], x)
    assert x.tolist() == list(range(40))


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([[1], [2, 2**70]], "`items[1][1]` has no type"),
        ([(1, 2), (3, iter(()))], "`items[1][1]` has no type"),
        ([np.ones(2), (1, 2)], "`items[1]` is (int, int), but others are float64[:]"),
    ],
)
def test_an_item_without_a_type_is_named(items, message):
    error = refusal(lambda items: items[0], items)
    assert message in error.message
    assert error.location.line


def evens(x):
    found = []
    for i in range(len(x)):
        if x[i] % 2 == 0:
            found.insert(0, x[i : i + 1] * 2)
    return sum(piece[0] for piece in found[1:]) + np.int64(len(found))


def test_the_text_runs_here_and_upstream():
    kernel, x = pydsl.compile(evens), np.arange(40)
    text = kernel.mlir(x)
    assert pydsl.jit(text).evens(x) == evens(x)
    assert call_upstream(text, "evens", x) == evens(x)


def test_tools_take_kernels_with_boxes():
    kernel, x = pydsl.compile(evens), np.arange(9)
    kernel.check(x)
    push.check([[1]], [2], 0)
    assert "list[int64[:]]" in kernel.specialize(x).explain()
    assert pickle.loads(pickle.dumps(kernel))(x) == evens(x)
    with pytest.raises(pydsl.CompileError, match="has no tensor form"):
        pydsl.emit(kernel, (x,), form="tensor")
    with pytest.raises(pydsl.CompileError, match="exported function cannot have a list"):
        export("evens", evens, (type_of(x),), kernel._settings, host())


WARM = """
import sys
import pydsl

@pydsl.compile
def total(rows):
    rows.append([sum(row) for row in rows])

rows, floats = [[1, 2], []], [[0.5]]
total(rows), total(floats)
print(rows[-1] == [3, 0], floats[-1] == [0.5], "pydsl.frontend" in sys.modules)
"""


def test_a_warm_start_imports_no_compiler(tmp_path):
    assert run_script(tmp_path, WARM) == ["True", "True", "True"]
    assert run_script(tmp_path, WARM) == ["True", "True", "False"]


PLAIN = """
import sys
import numpy as np
import pydsl

print(pydsl.compile(lambda a: np.zeros([2, len(a)]).size + [1, 2][len(a)])(np.ones(1)))
folders = "pydsl.frontend.boxes", "pydsl.datatypes.lists"
print(*[name for name in sys.modules if name.startswith(folders)])
"""


def test_other_kernels_import_none_of_it(tmp_path):
    assert run_script(tmp_path, PLAIN) == ["4"]


def sums_of_rows(rows, out, log):
    for i in pydsl.prange(len(out)):
        own = []
        for j in range(len(rows[i])):
            own.append([rows[i][j]] * (j % 3))
        out[i] = sum(map(sum, own))
        if log is not None:
            log.append(i)


@pytest.mark.filterwarnings("error")
def test_threads_share_the_boxes_that_they_only_read():
    rows = [list(range(i % 50)) for i in range(3000)]
    kernel, (out, expected) = pydsl.compile(sums_of_rows, threads=4), np.zeros((2, 3000), int)
    kernel(rows, out, None)
    sums_of_rows(rows, expected, None)
    assert out.tolist() == expected.tolist()
    with pytest.warns(pydsl.PerformanceWarning, match="changes, or keeps a part of, a container"):
        kernel(rows, out, log := [])
    assert log == list(range(3000))


def test_a_list_may_follow_an_array_that_may_be_read_only():
    def either(x, frozen, n):
        return (x if n else frozen), [k for k in range(n) if k]

    frozen = np.broadcast_to(1.0, 3)
    for n in (0, 3):
        array, items = pydsl.compile(either)(np.ones(3), frozen, n)
        assert (array.flags.writeable, items) == (bool(n), [1, 2][:n])
