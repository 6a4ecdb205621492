"""Exceptions that a kernel raises."""

import traceback

import numpy as np
import pytest

import pydsl
from support.comparison import Call


class TooLarge(ValueError):
    def __init__(self, message, limit=0):
        super().__init__(message)
        self.limit = limit


def complain(kind, x, n):
    if kind == 0:
        raise TooLarge(f"{x[0]:>8.{n}f} is over {n!r} in {x.shape} {{sic}}", n)
    if kind == 1:
        raise KeyError(n) from None
    if kind == 2:
        raise StopIteration
    if kind == 3:
        raise ValueError("got " + str(n) + " and {0}, {y:.1f}".format(x, y=x[1]))
    if kind == 4:
        return x[n]
    if kind == 5:
        return x[-n]
    assert kind == 6, f"{kind=}"
    assert n < 0
    return x[0]


@pytest.mark.parametrize("kind", range(8))
def test_exceptions_are_pythons_own(kind, kernel=pydsl.compile(complain)):  # noqa: B008
    args = (kind, np.array([0.5, 1.25], "f4"), 3)
    got, want = Call.of(kernel, *args).outcome, Call.of(complain, *args).outcome
    assert type(got) is type(want)
    assert vars(got) == vars(want)
    # pytest adds to the message of a failed assert.
    assert got.args == want.args or (kind >= 6 and str(want).startswith(str(got)))
    ours, theirs = (traceback.extract_tb(error.__traceback__)[-1] for error in (got, want))
    assert (ours.filename, ours.lineno) == (theirs.filename, theirs.lineno)


def test_print(capsys):
    def report(x, n):
        print()
        for i in range(n):
            print("step", i, x[i], (i, x[i] > 0), None, sep=", ", end="!\n")
        print("%d%% of %s, %+8.3f, %r %03i" % (x[1], x, x[0], x[0], n))  # noqa: UP031
        print(f"{n:04d} 100% {{", x, 1j * n, repr(x[0]))

    args = np.array([0.1, -2], "f4"), 2
    report(*args)
    want = capsys.readouterr().out
    pydsl.compile(report)(*args)
    assert capsys.readouterr().out == want


def test_without_checks_a_raise_stays():
    @pydsl.compile(checks=False)
    def get(x, i):
        if i > 10:
            raise ValueError("too far")
        return x[i]

    assert get(np.arange(3), -1) == 2
    assert "check_index" not in get.specialize(np.arange(3), 0).stages["checks"]
    with pytest.raises(ValueError, match="too far"):
        get(np.arange(3), 11)


def _advance(x):
    x += 1
    return 1


def _report(x, is_array):
    either, message = x if is_array else 2, f"{x}"
    error = ValueError(f"was {x}")
    print(f"{either} {(x, [either])} {_advance(x)}", str(x), x, _advance(x), message)
    raise error


@pytest.mark.parametrize("is_array", [0, 1])
def test_text_shows_an_array_as_it_was_then(is_array, capsys):
    outputs = []
    for function in (pydsl.compile(_report), _report):
        with pytest.raises(ValueError, match=r"was \[0\. 0\.\]"):
            function(np.zeros(2), is_array)
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]
