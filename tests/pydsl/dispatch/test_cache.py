"""No edit to a program lets the disk cache give the result of the old one."""

import dataclasses
import importlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from pydsl import compile, intrinsic
from pydsl.dispatch import cache
from support.commands import pydsl_command

PRELUDE = """
import dataclasses, enum, functools, typing
import numpy as np
import pydsl
from dialects import arith
from pydsl import Vector, f32, f64, i8, i16, i32
"""

# In each, `<old|new>` is the edit, and `f()` is what the kernel calls.
EDITS = {
    "default": "def f(x=<1|2>): return x",
    "keyword default": "def f(*, x=(1, <1|2>)): return x[1]",
    "zero's sign": "Z = <0.0|-0.0>\ndef f(): return np.copysign(1.0, Z)",
    "list": "L = [1, [<1|2>]]\ndef f(): return L[1][0]",
    "dict": "D = {'a': <1|2>}\ndef f(): return D['a']",
    "dtype": "T = <i8|i16>\ndef f(): return np.ones(1, T).itemsize",
    "array's dtype": "A = np.ones(2, <i8|i16>)\ndef f(): return A.itemsize",
    "library function": "g = np.<floor|ceil>\ndef f(): return g(1.5)",
    "partial": "def g(x): return x\nh = functools.partial(g, <1|2>)\ndef f(): return h()",
    "closure": "def make(n): return lambda: n\nf = make(<1|2>)",
    "class constant": "class C:\n  N = <1|2>\ndef f(): return C.N",
    "annotation": "@pydsl.compile\ndef g(x: <f32|f64>): return x\nf = lambda: g(0.1) + 0.0",
    "class kernel": """
        @pydsl.compile
        class C:
            def g(x): return x + <1|2>
            def h(x): return C.g(x)
        f = lambda: C.h(1)""",
    "inherited method": """
        class Base:
            def g(self): return <1|2>
        class C(Base): pass
        c = C()
        f = lambda: c.g()""",
    "classmethod": """
        class C:
            @classmethod
            def g(cls): return <1|2>
        f = lambda: C.g()""",
    "record's classmethod": """
        class P(typing.NamedTuple):
            x: int
            @classmethod
            def g(cls): return <1|2>
        f = lambda: P(1).g()""",
    "record's property": """
        class P(typing.NamedTuple):
            x: int
            @property
            def g(self): return self.x + <1|2>
        f = lambda: P(1).g""",
    "record's default": "class P(typing.NamedTuple):\n  x: int = <1|2>\nf = lambda: P().x",
    "long default": """
        @dataclasses.dataclass
        class P:
            x: tuple = (0,) * 40 + (<1|2>,)
        f = lambda: P().x[40]""",
    "record's constant": "P = typing.NamedTuple('P', [('x', int)])\np = P(<1|2>)\nf = lambda: p.x",
    "enum's value": "E = enum.Enum('E', {'A': <1|2>})\nf = lambda: E.A.value",
    "enum's order": "E = enum.Enum('E', '<A B|B A>')\nf = lambda: E(1) is E.A",
    "enum's attribute": """
        class E(enum.Enum):
            A = 1
            def __init__(self, value): self.weight = value * <1|2>
        f = lambda: E.A.weight""",
    "enum's method": """
        class E(enum.Enum):
            A = 1
            def g(self): return <1|2>
        f = lambda: E.A.g()""",
    "vector type": "V = Vector[i32, <4|8>]\nf = lambda: V.splat(1).sum()",
    "intrinsic": "g = pydsl.intrinsic(lambda x: arith.<AddI|MulI>(x, x))\nf = lambda: g(3)",
    "def intrinsic": "@pydsl.intrinsic\ndef g(x): return arith.<AddI|MulI>(x, x)\nf = lambda: g(3)",
    "intrinsic's constant": """
        N = <1|2>
        @pydsl.intrinsic
        def g(x): return arith.constant(N, x.type)
        f = lambda: g(3)""",
}


def load(path, text):
    """The module of a file as a new process would see it."""
    path.write_text(PRELUDE + textwrap.dedent(text) + "\nkernel = pydsl.compile(lambda: f())\n")
    sys.modules.pop(path.stem, None)
    importlib.invalidate_caches()
    return importlib.import_module(path.stem)


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path / "edited.py"
    sys.modules.pop("edited", None)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_changes_the_result(program, name):
    before, _, rest = EDITS[name].partition("<")
    choices, _, after = rest.partition(">")
    old, new = (load(program, before + choice + after).kernel() for choice in choices.split("|"))
    assert float(old) != float(new)


STEP = 1


@intrinsic
def step(x):
    from dialects import arith

    return arith.constant(STEP, x.type)


def test_an_intrinsic_keeps_a_kernel_off_the_disk_and_its_globals_are_watched(
    tmp_path, monkeypatch
):
    compile(lambda: 0)()
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path))
    kernel = compile(lambda x: x + step(x))
    assert kernel(1) == 2
    monkeypatch.setitem(globals(), "STEP", 5)
    assert kernel(1) == 6
    assert not cache.contents()


def test_each_schedule_and_option_has_its_own_entry(tmp_path, monkeypatch):
    def total(n):
        found = 0
        for i in range(n):
            found += i
        return found

    compile(total)(1)
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path))
    options = [{"schedule": lambda s, n=n: s.unroll("i", n)} for n in (2, 3)]
    options += [{}, {"fastmath": True}, {"checks": False}, {"threads": 1}]
    assert {compile(**chosen)(total)(5) for chosen in options * 2} == {10}
    assert len(cache.contents()) == len(options)


WRITER = """
import sys
from pydsl.dispatch import cache
image = sys.argv[1].encode() * 100_000
for turn in range(60):
    cache.write("key", "code", cache.Cached({}, image))
    found = cache.read("key", "code")
    assert found is None or (len(set(found.image)), len(found.image)) == (1, 100_000)
    if turn % 20 == 0:
        cache.trim(0)
"""


def test_processes_write_read_and_clear_one_entry_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path / "cache"))
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, letter]) for letter in "abc"]
    assert [writer.wait(120) for writer in writers] == [0, 0, 0]
    (file,) = cache.contents()
    assert cache.read_file(file.path) is not None
    if os.name == "posix":
        assert {folder.stat().st_mode & 0o777 for folder in Path(file.path).parents[:2]} == {0o700}


@pytest.mark.skipif(os.name != "posix", reason="needs user ids")
def test_another_users_entry_counts_as_absent(tmp_path, monkeypatch):
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path))
    cache.write("key", "code", cache.Cached({}, b"code"))
    assert cache.read("key", "code") is not None
    other = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: other)
    assert cache.read("key", "code") is None


@pytest.mark.parametrize("part", ["sys.version", "numpy.__version__", "llvmlite.__version__"])
def test_the_key_covers_versions(monkeypatch, part):
    before = cache.environment.__wrapped__()
    monkeypatch.setattr(part, "0")
    assert cache.environment.__wrapped__() != before


@pytest.mark.parametrize("part", ["triple", "cpu", "features"])
def test_the_key_covers_the_processor_that_is_compiled_for(monkeypatch, part):
    before, emulated = (
        cache.environment.__wrapped__(),
        dataclasses.replace(cache.host(), **{part: ""}),
    )
    monkeypatch.setattr(cache, "host", lambda: emulated)
    assert cache.environment.__wrapped__() != before


def test_clearing_keeps_tuning_results_unless_asked(tmp_path, monkeypatch):
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(tmp_path))
    (tmp_path / "tuning").mkdir()
    (saved := tmp_path / "tuning" / f"{cache.digest()}.json").write_text("{}")
    cache.write("key", "code", cache.Cached({}, b"code"))
    assert "entries: 1" in (shown := pydsl_command("cache")[1]) and "tuning:  1" in shown
    assert pydsl_command("cache", "clear")[0] == 0
    assert saved.exists() and not cache.contents()
    assert pydsl_command("cache", "clear", "--tuning")[0] == 0
    assert not list(tmp_path.iterdir())
