"""A kernel notices when anything that it read has changed, in memory and on disk."""

import os
import sys
import types
from pathlib import Path

import numpy as np
import pytest

from pydsl import compile, implements
from pydsl.dispatch import cache
from pydsl.driver import Compilation
from support.permissions import is_private, let_all_write

GAIN = 2.0
TABLE = np.array([1.0, 2.0])
WEIGHTS = [1, 2]
OPTIONS = {"bias": 0.0}
SETTINGS = types.SimpleNamespace(power=1)


def helper(x):
    return x + 1


def other_helper(x):
    return x + 100


def mixture(x):
    total = helper(x) * GAIN + TABLE[1] + OPTIONS["bias"] + abs(x) ** SETTINGS.power
    for weight in WEIGHTS:
        total += weight
    return total


def test_every_kind_of_read_is_guarded(monkeypatch):
    module, kernel = sys.modules[__name__], compile(mixture)
    monkeypatch.setattr(module, "WEIGHTS", [1, 2])
    changes = [
        lambda: None,
        lambda: monkeypatch.setattr(module, "GAIN", -0.5),
        lambda: monkeypatch.setattr(module, "TABLE", np.array([3.0, 4.0])),
        lambda: TABLE.fill(9),
        lambda: monkeypatch.setattr(module, "TABLE", np.array([5, 6, 7])),
        lambda: monkeypatch.setitem(OPTIONS, "bias", 7.0),
        lambda: monkeypatch.setattr(SETTINGS, "power", 2),
        lambda: WEIGHTS.append(3),
        lambda: monkeypatch.setattr(module, "abs", other_helper, raising=False),
        lambda: monkeypatch.setattr(helper, "__code__", other_helper.__code__),
    ]
    for change in changes:
        change()
        assert [kernel(-3.0), kernel(-3.0)] == [mixture(-3.0)] * 2


def test_an_unchanged_call_stays_native(monkeypatch):
    kernel = compile(mixture)
    kernel(1.0)
    monkeypatch.setattr(kernel, "_bind", None)
    assert kernel(2.0) == mixture(2.0)


def test_a_closure_variable_is_guarded():
    n = 1
    kernel = compile(lambda x: x + n)
    for n in (1, 2, 2.5, 1):
        assert kernel(1) == 1 + n
    assert len(kernel._versions) == 3


def adder(n, **options):
    return compile(**options)(lambda x: x + n)


@pytest.fixture
def translations(monkeypatch, tmp_path):
    """An empty cache, and a list that grows whenever the front end runs."""
    adder(0)(0)
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path / "cache"))
    made, translate = [], Compilation._translate
    monkeypatch.setattr(Compilation, "_translate", lambda self: made.append(1) or translate(self))
    return made


def test_closures_of_one_function_share_the_cache_by_value(translations):
    assert [adder(n)(1) for n in (1, 2, 1, 2)] == [2, 3, 2, 3]
    assert len(translations) == 2
    assert adder(1, checks=False)(1) == adder(1, cache=False)(1) == 2
    assert len(translations) == 4


def swap(paths):
    first, second = (path.read_bytes() for path in paths)
    paths[0].write_bytes(second)
    paths[1].write_bytes(first)


@pytest.mark.parametrize(
    "damage",
    [
        lambda paths: [path.write_bytes(path.read_bytes()[:-9]) for path in paths],
        lambda paths: [path.write_bytes(b"") for path in paths],
        lambda paths: [let_all_write(path) for path in paths],
        lambda paths: [(path.unlink(), path.mkdir()) for path in paths],
        pytest.param(
            lambda paths: [(path.unlink(), os.mkfifo(path)) for path in paths],
            marks=pytest.mark.skipif(os.name != "posix", reason="needs FIFOs"),
        ),
        swap,
    ],
)
def test_a_damaged_or_foreign_entry_means_a_compilation(translations, damage):
    assert (adder(1)(1), adder(2)(1)) == (2, 3)
    paths = [Path(file.path) for file in cache.contents()]
    assert [is_private(path) for path in paths] == [True] * 2
    damage(paths)
    assert (adder(1)(1), adder(2)(1)) == (2, 3) and len(translations) == 4


def test_an_unwritable_cache_is_no_error(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert adder(5)(1) == 6


def test_the_cache_drops_what_was_used_longest_ago(translations, monkeypatch):
    monkeypatch.setenv("PYDSL_CACHE_LIMIT_MB", "1")
    for number in range(6):
        cache.write(f"key {number}", "code", cache.Cached({}, bytes(300_000)))
        for file in cache.contents():
            os.utime(file.path, (file.used - 1, file.used - 1))
        assert cache.read("key 0", "code") is not None
    assert [bool(cache.names(f"key {n}")) for n in range(6)] == [1, 0, 0, 0, 1, 1]


def test_a_users_rule_is_part_of_the_key(translations, monkeypatch):
    from pydsl.language import extensions

    monkeypatch.setattr(extensions, "supplied", {})

    def mystery(x):
        return x

    def call(x):
        return mystery(x)

    assert compile(call)(1) == 1
    implements(mystery)(other_helper)
    assert compile(call)(1) == 101
