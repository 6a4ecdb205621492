"""The comparison sees every kind of difference, and each option allows only its own."""

import ast
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from support import comparison
from support.comparison import EXACT, Call, Comparison, assert_same, epsilon, largest
from support.guard_pages import GUARDED, guarded_copies

NAN, INF = math.nan, math.inf


class Pair(NamedTuple):
    left: object
    right: object


@dataclass
class Box:
    item: object


def differ(got, want, **allowed):
    return any(Comparison(**allowed).differences(got, want))


ALWAYS = [
    (NAN, 1.0),
    (NAN, INF),
    (INF, -INF),
    (INF, 1e308),
    (complex(1, NAN), 1 + 0j),
    (1, True),
    (1, 1.0),
    (2**63 - 1, 2**63),
    (2**70, 2**70 + 1),
    (np.int64(2**62), np.int64(2**62 + 1)),
    (np.float32(1), 1.0),
    (np.array(1.0), np.float64(1)),
    (np.ones(2, "i4"), np.ones(2, "i8")),
    (np.ones(2), np.ones((1, 2))),
    (np.ones(0), np.ones((0, 2))),
    (np.array([2], np.uint8).view(bool), np.array([True])),
    ([1, 2], (1, 2)),
    ((1, 2), (1, 2, 3)),
    ((1, 2), Pair(1, 2)),
    (Box((1, [2])), Box((1, [3]))),
    (None, 0),
    ("a", "b"),
    (ValueError(), TypeError()),
    (ValueError(), None),
]
OPTIONAL = {
    "any_zero_sign": [
        (0.0, -0.0),
        (np.float16(0.0), np.float16(-0.0)),
        (np.array([[1, 0.0]], "f4"), np.array([[1, -0.0]], "f4")),
        (complex(0.0, 1), complex(-0.0, 1)),
        (np.array([complex(1, 0.0)], "c8"), np.array([complex(1, -0.0)], "c8")),
        (Box((0.0,)), Box((-0.0,))),
    ],
    "any_nan_part": [(complex(NAN, 1), complex(1, NAN)), (complex(NAN, 1), complex(NAN, 2))],
    "any_scalar_class": [(1.0, np.float64(1)), (1, np.int64(1)), (True, np.True_)],
    "any_error_subclass": [(IndexError(), LookupError())],
}
EVERYTHING = dict.fromkeys(OPTIONAL, True) | {"tolerance": lambda want: INF}


@pytest.mark.parametrize(("a", "b"), ALWAYS, ids=repr)
def test_no_option_hides(a, b):
    assert not differ(a, a) and not differ(b, b)
    for allowed in ({}, EVERYTHING, EVERYTHING | {"tolerance_by_part": True}):
        assert differ(a, b, **allowed) and differ(b, a, **allowed)


@pytest.mark.parametrize(
    ("option", "got", "want"),
    [(option, *pair) for option, pairs in OPTIONAL.items() for pair in pairs],
    ids=repr,
)
def test_only_its_own_option_hides(option, got, want):
    assert differ(got, want) and differ(want, got)
    assert differ(got, want, **EVERYTHING | {option: False})
    assert not differ(got, want, **{option: True})


def test_a_nan_has_no_sign():
    assert not differ(NAN, -NAN)


def test_tolerances():
    want = np.array([0, 4, INF], "f4")
    one_ulp = {"tolerance": lambda want: epsilon(want) * largest(want)}
    assert differ(np.nextafter(want, np.float32(INF)), want)
    assert not differ(want + np.float32(2**-21), want, **one_ulp)
    assert differ(want + np.float32(2**-20), want, **one_ulp)


@pytest.mark.parametrize(("got", "want"), [(2 + 2j, 1 + 1j), (complex(INF, 2), complex(INF, 1))])
def test_a_tolerance_bounds_the_modulus_unless_by_part(got, want):
    assert differ(got, want, tolerance=lambda want: 1)
    assert not differ(got, want, tolerance=lambda want: 1, tolerance_by_part=True)
    assert differ(got, want, tolerance=lambda want: 0.9, tolerance_by_part=True)


def test_a_private_error_of_numpy_is_known_by_its_public_base():
    private = Call.of(np.add, np.ones(1), np.ones(1), np.ones(1, int)).outcome
    assert differ(TypeError(), private)
    assert not differ(TypeError(), private, any_error_subclass=True)
    assert differ(LookupError(), IndexError(), any_error_subclass=True)


def test_the_message_names_the_place():
    with pytest.raises(AssertionError, match=r"^item 1 of the value is 0.0 at \[1\], not -0.0$"):
        assert_same((1, np.array([1, 0.0])), (1, np.array([1, -0.0])))


def write(a):
    a[1] = 7


def write_and_raise(a):
    a[1] = 7
    raise KeyError


def write_between(a):
    a.base[1] = 7


@pytest.mark.parametrize("place", [tuple, guarded_copies])
@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        (np.copy, lambda a: a[:], "views"),
        (lambda a: np.broadcast_to(a, 3), lambda a: a[:], "views"),
        (write, lambda a: None, "array argument 0"),
        (write_and_raise, lambda a: {}[0], "array argument 0"),
        (write_between, lambda a: None, "base of array 0"),
        (lambda a: a[9], lambda a: a[0], "IndexError"),
    ],
)
def test_calls(place, ours, theirs, message):
    got, again, want = (
        Call.of(function, *place([np.arange(6.0)[::2]])) for function in (ours, ours, theirs)
    )
    EXACT.assert_same_call(got, again)
    with pytest.raises(AssertionError, match=message):
        EXACT.assert_same_call(got, want)
    assert any(Comparison(any_views=True).call_differences(got, want)) == (message != "views")


def test_some_exceptions_are_not_outcomes():
    with pytest.raises(KeyError):
        Call.of(write_and_raise, np.ones(2), unless=KeyError)


@pytest.mark.parametrize("allocate", GUARDED)
def test_guarded_copies_keep_strides_and_overlaps(allocate):
    whole = np.arange(24.0).reshape(4, 6)
    views = (
        whole[::-1, ::2],
        whole[1:2][:, :0],
        whole.T,
        np.broadcast_to(whole[1], (3, 6)),
        np.array(5),
    )
    *copies, number = guarded_copies((*views, 7), allocate)
    assert_same((*copies, number), (*views, 7))
    for copy, view in zip(copies, views, strict=True):
        assert (copy.strides, copy.flags.writeable) == (view.strides, view.flags.writeable)
        assert np.shares_memory(copy, copies[2]) == np.shares_memory(view, whole)
        assert not np.shares_memory(copy, view)


def test_it_imports_nothing_of_the_product():
    nodes = list(ast.walk(ast.parse(Path(comparison.__file__).read_text(encoding="utf-8"))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    assert not {name.partition(".")[0] for name in modules} & {"pydsl", "dialects", "ir", "support"}
