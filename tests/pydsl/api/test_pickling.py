"""Kernels travel to other processes, which compile them again."""

import copy
import os
import pickle
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest

from pydsl import compile

DEFINITIONS = '''
from __future__ import annotations
import dataclasses, enum, typing
import numpy as np
import pydsl
from pydsl import Array, Const, f32

SCALE = 3
TABLE = np.arange(4.0)

class Mode(enum.Enum):
    UP = 1
    DOWN = 2

class Pair(typing.NamedTuple):
    low: float
    high: float

@dataclasses.dataclass
class Line:
    slope: float

    @pydsl.compile
    def at(self, x):
        return self.slope * x

def helper(x):
    return x * SCALE

@pydsl.compile
def helped(i):
    """Looks a number up."""
    return helper(TABLE[i])

@pydsl.compile
def is_even(n):
    return n == 0 or is_odd(n - 1)

@pydsl.compile
def is_odd(n):
    return n != 0 and is_even(n - 1)

@pydsl.compile
def annotated(a: Array[f32, None], x: f32, axis: Const[int]):
    return a.sum(axis) + x, x

@pydsl.compile
def step(pair, mode):
    return Pair(pair.low, pair.high + 1) if mode is Mode.UP else Pair(pair.low - 1, pair.high)

@pydsl.compile
class Shapes:
    def square(x):
        return x * x

    def cube(x):
        return Shapes.square(x) * x

def adder(n):
    return pydsl.compile(lambda x: x + n), pydsl.compile(lambda x: x - n)

@pydsl.compile(schedule=lambda s: s.unroll("i", 2), fastmath=True)
def scheduled(a):
    total = 0.0
    for i in range(len(a)):
        total += a[i]
    return total

@pydsl.intrinsic
def ones_in(x):
    from dialects import math
    return math.CtPop(x)

def mystery(x):
    return sum({x})

generated = pydsl.from_source("def twice(x):\\n    return helper(x) * 2", {"helper": helper})

def calls():
    @pydsl.implements(mystery)
    def solved(x):
        return x + 100

    return [
        (pydsl.compile(lambda x: mystery(x) + ones_in(x)), 7),
        (helped, 2),
        (is_even, 7),
        (annotated, np.ones(2, f32), 1, 0),
        (step, Pair(1.0, 2.0), Mode.UP),
        (Shapes.cube, 3),
        (Line(2.0).at, 4),
        (adder(5)[1], 1),
        (scheduled, TABLE),
        (generated, 1),
    ]
'''

EXPECTED = [
    "110",
    "np.float64(6.0)",
    "False",
    "(np.float32(3.0), np.float32(1.0))",
    "Pair(low=1.0, high=3.0)",
    "27",
    "8.0",
    "-4",
    "np.float64(6.0)",
    "6",
]

IN_A_POOL = """
if __name__ == "__main__":
    import multiprocessing, sys
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        for kernel, *args in calls():
            print(repr(pool.apply_async(kernel, args).get(100)))
"""

IN_A_NOTEBOOK = """
import sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell(sys.stdin.read()).raise_error()
shell.run_cell(
    "import cloudpickle, pickle;"
    "open('calls', 'wb').write(cloudpickle.dumps(calls()));"
    "open('plain', 'wb').write(pickle.dumps((Shapes.cube, helped)));"
).raise_error()
"""

IN_A_WORKER = """
import pickle, traceback
for kernel, *args in pickle.load(open("calls", "rb")):
    print(repr(kernel(*args)))
cube, helped = pickle.load(open("plain", "rb"))
print(cube(2), helped.__name__, helped.__doc__)
try:
    helped(4)
except IndexError as error:
    print(traceback.extract_tb(error.__traceback__)[-1].line)
"""


def python(folder, *arguments, stdin=""):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, "IPYTHONDIR": str(folder)},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_kernels_of_a_script_run_in_a_pool(tmp_path, method):
    (tmp_path / "script.py").write_text(DEFINITIONS + IN_A_POOL)
    assert python(tmp_path, "script.py", method) == EXPECTED


def test_kernels_of_a_notebook_run_where_its_source_is_unknown(tmp_path):
    python(tmp_path, "-c", IN_A_NOTEBOOK, stdin=DEFINITIONS)
    (tmp_path / "worker.py").write_text(IN_A_WORKER)
    rest = ["8 helped Looks a number up.", "return helper(TABLE[i])"]
    assert python(tmp_path, "worker.py") == EXPECTED + rest


def test_the_workers_own_file_of_that_name_is_not_mistaken_for_the_source(tmp_path):
    script = "import pickle, pydsl\nk = pydsl.compile(lambda x: x + 1)\n"
    (tmp_path / "script.py").write_text(script + "pickle.dump(k, open('k', 'wb'))")
    python(tmp_path, "script.py")
    use = "print(k(1), pickle.load(open('k', 'rb'))(1))"
    (tmp_path / "script.py").write_text(script.replace("x + 1", "x - 1") + use)
    assert python(tmp_path, "script.py") == ["0 2"]


@compile
def importable(x):
    return x + 1


@pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps])
def test_an_importable_kernel_goes_by_reference(dumps):
    assert len(dumps(importable)) < 100
    assert pickle.loads(dumps(importable)) is importable


def test_a_worker_keeps_a_kernel_unless_it_has_arrays_to_write():
    offset, counts = 2, np.zeros(1, int)

    @compile(checks=False, threads=1)
    def pure(x):
        return x + offset

    @compile
    def count():
        counts[0] += 1
        return counts[0]

    first, second = (pickle.loads(pickle.dumps(pure)) for _ in range(2))
    assert first is second and first(1) == 3 and first._settings == pure._settings
    assert [pickle.loads(pickle.dumps(count))() for _ in range(2)] == [1, 1]
    assert copy.copy(count) is copy.deepcopy(count) is count


def test_bytecode_of_another_python_is_refused():
    load, (_, *rest) = compile(lambda x: x).__reduce__()
    with pytest.raises(pickle.UnpicklingError, match=r"bytecode of Python 3\.5"):
        load("3.5", *rest)
