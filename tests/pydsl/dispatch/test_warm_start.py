"""A new process takes its code from the disk cache, and imports no compiler."""

from support.commands import run_script

MAIN = """
import sys
import numpy as np
import pydsl
import helpers

OFFSET = 1

@pydsl.compile
def kernel(a):
    if a[0] < 0:
        raise helpers.Negative(a[0])
    return helpers.Pair(helpers.scale(a[1]) + OFFSET, helpers.TABLE[1])

try:
    kernel(np.array([-1.0, 2.0]))
except helpers.Negative:
    print(*kernel(np.array([1.0, 2.0])), "ir" in sys.modules)
"""


HELPERS = """
import typing
import numpy as np

TABLE = np.array([5, 6])

class Negative(Exception):
    pass

class Pair(typing.NamedTuple):
    first: float
    second: int

def scale(x, by=10):
    return x * by
"""


def test_the_cache_serves_a_new_process_until_anything_changes(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    assert run_script(tmp_path, MAIN) == ["21.0", "6", "True"]
    assert run_script(tmp_path) == ["21.0", "6", "False"]
    (tmp_path / "helpers.py").write_text(HELPERS.replace("[5, 6]", "[7, 8]"))
    assert run_script(tmp_path) == ["21.0", "8", "False"]
    (tmp_path / "helpers.py").write_text(HELPERS.replace("x * by", "x + by"))
    assert run_script(tmp_path) == ["13.0", "6", "True"]
    assert run_script(tmp_path, MAIN.replace("OFFSET = 1", "OFFSET = 2")) == ["14.0", "6", "True"]


SCALAR = """
import sys
import pydsl

@pydsl.compile(cache=False)
def successor(x):
    return x + 1

print(successor(1), "dialects.vector" in sys.modules, "fractions" in sys.modules)
"""


def test_a_scalar_kernel_does_not_import_what_vectors_need(tmp_path):
    assert run_script(tmp_path, SCALAR) == ["2", "False", "False"]
