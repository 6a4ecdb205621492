"""Strings and bytes at run time, against CPython's."""

import enum
import itertools
import os
import random
import re
import string
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest

import pydsl
from support import python_oracle
from support.commands import run_script
from support.python_oracle import refusal
from support.upstream_runner import call_upstream

ROUNDS = 20_000 if os.environ.get("PYDSL_TEST_EXHAUSTIVE") == "1" else 1000
ODD = "aAbZ 1_\t\r\n\x1c\x85éÉßǅΣ²٣😀\ud800'\"\\\0"


def texts(alphabet, longest, seed=0):
    draw = random.Random(seed)
    for _ in range(ROUNDS):
        yield "".join(draw.choices(alphabet, k=draw.randint(0, longest)))


def ints(low, high, seed):
    draw = random.Random(seed)
    return (draw.randint(low, high) for _ in range(ROUNDS))


def outcome(function, args):
    try:
        return repr(function(*args))
    except pydsl.CompileError:
        raise
    except Exception as error:
        return repr(error)


def on(*columns):
    """A test that one version of a kernel gives Python's results and messages on all the rows."""

    def make_test(function):
        def test(capsys):
            kernel = pydsl.compile(function)
            for args in zip(*columns, strict=False):
                want = outcome(function, args), capsys.readouterr().out
                assert (outcome(kernel, args), capsys.readouterr().out) == want, args
            assert len(kernel._versions) == 1

        return test

    return make_test


@on(texts("ab😀", 8), texts("ab", 2, 1), ints(-9, 9, 2), ints(-9, 9, 3))
def test_searching_and_slicing(s, t, i, j):
    found = s.find(t), s.rfind(t, i), s.find(t, i, j), s.count(t, i, j), t in s
    edges = s.startswith(t, i, j), s.endswith((t, "b"), i), s.removeprefix(t), s.removesuffix(t)
    slices = s[i:j], s[i:], s[:j], s[i:j:-2], s * i, s.replace(t, "xy", i), s < t, s == t
    return found, edges, slices, (s[i], s.index(t), s[::j]) if i == j else None


@on(texts("ab ,\n\r\x85", 8), texts("a,", 2, 1), ints(-2, 12, 2))
def test_splitting_and_padding(s, t, i):
    words = s.split(None, i), s.rsplit(None, i), s.splitlines(i > 5), t.join(s)
    trimmed = s.strip(), s.lstrip(t), s.rstrip(t), s.center(i), s.ljust(i, "*"), ("-" + s).zfill(i)
    if i == 0 or t:
        return words, trimmed, s.split(t, i), s.rsplit(t, i), s.partition(t), s.rpartition(t)
    return None


@on(texts(ODD, 3))
def test_classes_and_cases(s):
    tests = s.isalnum(), s.isalpha(), s.isdecimal(), s.isdigit(), s.isnumeric(), s.isprintable()
    more = s.isspace(), s.islower(), s.isupper(), s.istitle(), s.isascii(), hash(s)
    cases = s.lower(), s.upper(), s.capitalize(), s.title(), s.swapcase(), repr(s)
    each = [(c.upper(), c.isupper(), chr(ord(c) + 1), c in "aeiou", "a" <= c <= "z") for c in s]
    return tests, more, cases, each, s.encode("utf-8", "surrogatepass")


@on(texts("01239 -+_.eainfx٣", 7), ints(0, 3, 1))
def test_parsing(s, kind):
    return float(s) if kind < 2 else int(s) if kind == 2 else int(s, len(s) * 5)


def test_an_int_must_fit():
    kernel = pydsl.compile(lambda s: int(s))
    assert kernel(str(-(2**63))) == -(2**63)
    with pytest.raises(OverflowError):
        kernel(str(2**63))


@on([0, -1, 7, 12345, -(2**63), 2**63 - 1], itertools.cycle(["a", "é'"]))
def test_formatting(i, s):
    x = i / 7
    specs = (
        f"{i:5d}|{i:<6}|{i:08b}|{i:X}|{i:*^9}|{i:,}|{x:.2f}|{x}|{i > 0}|{s!r:>7}|{s:{len(s) + 2}}"
    )
    others = "%s=%5d %-4s|%x" % (s, i, s, i), "{0} {n:>{1}}".format(s, 4, n=i), (s + "{}").format(i)  # noqa: UP031
    return [specs, str(np.uint8(i & 255)), str((x, s)), bin(i), hex(i)], others


def test_views_of_one_box_stay_apart():
    def apply(steps):
        held = ["", "a", "é😀", ""]
        for kind, a, b, n in steps:
            if kind == 0:
                held[a] += held[b]
            elif kind == 1:
                held[a] += chr(97 + n * 50)
            elif kind == 2:
                held[a] = held[b][n:]
            elif kind == 3:
                held[a] = held[b][:n]
            else:
                held[a] = f"{held[b][-9:]}{n}"
        return held

    kernel, draw = pydsl.compile(apply), random.Random(0)
    for _ in range(ROUNDS):
        steps = [tuple(map(draw.randrange, (5, 4, 4, 6))) for _ in range(25)]
        assert kernel(steps) == apply(steps)


@on([3_000_000])
def test_appending_and_searching_take_linear_time(n):
    """Either would take hours if it were quadratic."""
    s = ""
    for i in range(n):
        s += "b" if i == n - 9 else "a"
    part = s[: n // 2] + "b"
    return s.find(part), s.rfind(s[: n // 2] + "c"), s.rfind(s[: n // 2]), s[-12:]


@dataclass
class Person:
    name: str
    hidden: int = field(default=0, repr=False)


class Tag:
    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return f"<{self.text}>"


class Pair(NamedTuple):
    key: str
    count: int

    def __str__(self):
        return self.key * self.count


class Color(enum.Enum):
    RED = "r"
    GREEN = "g"


@on(["gg r", "r"])
def test_printing_containers(s):
    words = s.split()
    print(words, {w: len(w) for w in words}, deque(words, 1), {words[0]}, tuple(words))
    print(*words, None, sep=s, end=s)
    return f"{Counter(s)} {defaultdict(int)}"


@on(["gg", "r", "x"])
def test_printing_objects(s):
    color = Color(s[:1])
    print([Person(s + s)], Tag(s), Pair(s, 2), f"{Pair(s, 2)!r} {color} {color.name:>6}")


@on(["12", "x", "", "7 7"])
def test_exceptions_keep_their_text(s):
    messages = []
    try:
        try:
            raise KeyError(s + "!", int(s))
        finally:
            messages.append(s + "?")  # It takes the block of the string that was raised.
    except (KeyError, ValueError) as error:
        messages.append(f"{type(error).__name__}: {error}")
    raise LookupError(s, "|".join(messages))


@on(["go north", "look", "", "a b c", "Ab, c!"])
def test_matching_and_translating(line):
    match line.split():
        case ["go", where]:
            return "to " + where
        case ["look" | "see"]:
            return None
    return line.translate(str.maketrans(string.ascii_lowercase, string.ascii_uppercase, ",!"))


@on([3, 1])
def test_a_string_may_grow_in_a_recursion(n):
    found = []

    def extend(text, opened, closed):
        if closed == n:
            found.append(text)
        if opened < n:
            extend(text + "(", opened + 1, closed)
        if closed < opened:
            extend(text + ")", opened, closed + 1)

    extend("", 0, 0)
    return found


@on([b"ab c", b"\xff 0", b"xyz"])
def test_bytes(data):
    own = bytes(data)
    pieces = own[1:], own[0], own.upper(), own + b"!", data.split(), own.hex(), list(own), 97 in own
    return pieces, own == b"ab c", bytes(2), f"{own}", data.decode()


@on([30, 2], ["abc", "é"])
def test_bytearrays(n, s):
    sieve = bytearray([1]) * (n + 1)
    for i in range(2, n):
        sieve[i * i :: i] = bytes(len(range(i * i, n + 1, i)))
    data = bytearray(s, "utf-8")
    data += b"xy"
    data.append(data.pop() + 1)
    data[0] ^= 32
    print(data, data.find(b"x"), data == b"Abcxz")
    return sum(sieve), sieve[2:], data, bytes(data), data.decode(errors="replace")


def test_the_boundary():
    @pydsl.compile
    def rotate(words, last):
        words.append(last[1:])
        return words.pop(0), last, (last + " ").split() * 2000 + words[int(last[0])].split()

    words = [first := "".join(["a", "\ud800"]), "b"]
    given, text, many = rotate(words, last := "0ab cd abe " * 3 + "😀")
    assert (given is first, text is last, words) == (True, True, ["b", last[1:]])
    assert many == [*last.split() * 2000, "b"]
    with pytest.raises(IndexError):
        rotate(words, "9z")
    assert words == [last[1:], "z"]


@pydsl.interpreted
def first_match(pattern, text) -> str | None:
    return (found := re.search(pattern, text)) and found[0]


@on(["ab 12", "é"])
def test_python_takes_and_gives_strings(s):
    return (first_match(r"\d+", s + " ") or "none").upper()


def reduced(x, mode, label=""):
    if mode == "sum":
        return x.sum()
    if mode.lower() in ("max", "peak"):
        return x.max()
    raise ValueError(f"no mode {mode!r}")


def test_a_mode_stays_a_constant():
    kernel, x = pydsl.compile(reduced), np.arange(4.0)
    assert [kernel(x, mode) for mode in ("sum", "MAX", "sum")] == [6, 3, 6]
    assert [version.manifest.strings for version in kernel._versions] == [[], []]
    assert "pydsl.boxes" not in kernel.mlir(x, "sum")


def test_only_what_must_be_a_constant_is():
    def named(label, dtype, fixed: pydsl.Const[str]):
        print(label, fixed)
        return np.zeros(len(label), dtype)

    kernel = pydsl.compile(named)
    assert [kernel(label, "int8", "c").tolist() for label in ("a", "bb")] == [[0], [0, 0]]
    assert [version.manifest.strings for version in kernel._versions] == [[0]]


def test_a_string_with_many_values_is_no_mode(monkeypatch):
    monkeypatch.setattr("pydsl.dispatch.dispatcher.MAX_MODES", 2)
    kernel = pydsl.compile(lambda word: word == "5")
    assert [kernel(str(k)) for k in range(9)] == [k == 5 for k in range(9)]
    assert len(kernel._versions) == 3

    def declared(word: pydsl.Const[str]):
        return word

    kernel = pydsl.compile(declared)
    assert [*map(kernel, "abcd"), len(kernel._versions)] == [*"abcd", 4]


class Reader:
    def __init__(self, text, dtype):
        self.text, self.dtype = text, dtype

    def word(self, n):
        return self.text.split()[n]

    @pydsl.compile
    def lengths(self, n):
        return np.full(1, len(self.word(n)), self.dtype), self.dtype


def test_attributes_vary_unless_they_must_be_constants():
    for text, dtype in [("ab c", "int8"), ("int8", "int8"), ("é", "int8"), ("a b", "int16")]:
        lengths, name = Reader(text, dtype).lengths(0)
        assert (lengths[0], lengths.dtype, name) == (len(text.split()[0]), dtype, dtype)
    assert len(Reader.lengths._versions) == 2


def test_what_has_no_text_is_refused():
    class Plain:
        pass

    assert (
        "would show its address" in refusal(lambda n: str([Plain() for _ in range(n)]), 1).message
    )


def digits_of_squares(n):
    text = ""
    for i in range(n):
        text += str(i * i) + "é"
    return text.count("4") + ord(text[-1])


def test_the_text_runs_here_and_upstream():
    text = pydsl.compile(digits_of_squares).mlir(30)
    assert pydsl.jit(text).digits_of_squares(30) == digits_of_squares(30)
    assert call_upstream(text, "digits_of_squares", 30) == [digits_of_squares(30)]


WARM = """
import os, sys
import pydsl

@pydsl.compile
def shout(text, mode):
    return f"{text.upper()}{len(text) / 2}" if mode == "loud" else text

print(shout(os.environ["WORD"], "loud") == shout.py_func(os.environ["WORD"], "loud"))
print("pydsl.driver" in sys.modules)
"""


def test_a_warm_start_serves_another_string(tmp_path):
    assert run_script(tmp_path, WARM, WORD="one") == ["True", "True"]
    assert run_script(tmp_path, WARM, WORD="stra\u00dfe") == ["True", "False"]


@python_oracle.on(
    *itertools.product(
        (0, -1, 127, 128, -128, -129, 65535, 2**63 - 1, -(2**63)),
        (-1, 0, 1, 2, 8, 9),
        ("big", "little", "middle"),
        (False, True),
    )
)
def test_ints_to_bytes_and_back(number, length, order, signed):
    data = number.to_bytes(length, order, signed=signed)
    return data, int.from_bytes(data, order, signed=signed), int.from_bytes([1, length])


def _spaced_texts():
    """Words and gaps that end on every side of a block of the scan."""
    pick = random.Random(0)
    for length in (0, 1, 31, 32, 33, 63, 64, 65, 100):
        for alphabet in ("a", " ", "ab \t\x1c", "aaaaaaaaaaaa ", "aé😀 \xa0\u2003"):
            yield "".join(pick.choices(alphabet, k=length))


@python_oracle.on(*itertools.product(_spaced_texts(), (-1, 0, 1, 9)))
def test_splitting_at_white_space(text, most):
    return text.split(None, most), text.encode().split(None, most)
