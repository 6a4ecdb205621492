"""Annotations and syntax that differ between releases of Python."""

import itertools
import math
import pickle
import random
import sys

import cloudpickle
import numpy as np
import pytest

import pydsl
from support.python_oracle import load_module

HEAD = """
import dataclasses, typing
import numpy as np
from pydsl import Array, Const, Vector, compile, f32, f64, i8
if typing.TYPE_CHECKING:
    from numpy.typing import NDArray
    from nowhere import Absent
"""
POSTPONED = "from __future__ import annotations"


def since(minor):
    return pytest.mark.skipif(sys.version_info < (3, minor), reason=f"needs Python 3.{minor}")


late = pytest.mark.parametrize("first_line", [POSTPONED, pytest.param("", marks=since(14))])


def sent(module, kernel):
    """What a worker that cannot import the module would get."""
    cloudpickle.register_pickle_by_value(module)
    try:
        data = pickle.dumps(kernel)
    finally:
        cloudpickle.unregister_pickle_by_value(module)
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(sys.modules, module.__name__)
        return pickle.loads(data)


LOOP = """
kernels = []
for dt in (f32, f64):
    @compile
    def plain(x: dt): return x
    @compile
    def partly(x: dt, y: Absent = 0, z: Later = 0): return x
    @compile
    def quoted(x: "dt"): return x
    kernels.append((plain, partly, quoted))
Absent = Later = int
"""


@late
def test_an_annotation_means_what_it_did_at_the_decorator(tmp_path, first_line):
    module = load_module(tmp_path, first_line + HEAD + LOOP)
    for dtype, kernels in zip((np.float32, np.float64), module.kernels, strict=True):
        assert [type(kernel(1)) for kernel in kernels] == [dtype] * 3
    assert [type(sent(module, kernel)(1)) for kernel in module.kernels[0]] == [np.float32] * 3


UNIMPORTED = """
@dataclasses.dataclass
class Point:
    x: Absent

class Pair(typing.NamedTuple):
    first: Absent

def helper(a: NDArray[f32]) -> Absent:
    def inner(b: Absent) -> Absent: return b
    return inner(Pair(Point(a[0]).x).first)

@compile
def kernel(a: NDArray[f32], by: f32, later: Small, rest: Absent | None = None) -> Absent:
    return helper(a), by, later

@compile
class Module:
    def same(x: f32) -> Absent: return x

@compile
def sized(a: Array[f32, SIZE]): return a[0]

Small = i8
"""


@late
def test_names_that_only_type_checkers_import(tmp_path, first_line):
    module = load_module(tmp_path, first_line + HEAD + UNIMPORTED)
    found = module.kernel(np.ones(1), 2, 3)
    assert [*map(type, found)] == [np.float64, np.float32, np.int8]
    assert "%x: f32" in module.Module.mlir()
    with pytest.raises(pydsl.CompileError, match=r"cannot evaluate `Array\[f32, SIZE\]`"):
        module.sized(np.ones(2, np.float32))
    module.SIZE = 2
    with pytest.raises(TypeError, match="2"):
        module.sized(np.ones(3, np.float32))


ALIASES = """
type R = f32
type Again = R
type Row = Array[R, 2]
type Same[T] = T
type Noted[T] = typing.Annotated[T, "metres"]
type Hidden = Absent
type Cycle = Cycle
type Rows[T] = Array[T, None]

@compile
def scalars(a: R, b: Again, c: Same[R], d: Noted[f32], e: Hidden, f: Cycle):
    return a, b, c, d, e, f

@compile
def row(a: Row): return a[0]

@compile
def generic(a: Rows[f32]): return a[0]

@compile
def parameter[R](a: R): return a

kernels = []
for dt in (f32, f64):
    type Each = dt
    @compile
    def each(x: Each): return x
    kernels.append(each)
lanes = Vector[R, 4]
"""


@since(12)
@pytest.mark.parametrize("first_line", ["", POSTPONED])
def test_type_statements(tmp_path, first_line):
    module = load_module(tmp_path, first_line + HEAD + ALIASES)
    for kernel in (module.scalars, sent(module, module.scalars)):
        assert [*map(type, kernel(*range(6)))] == [np.float32] * 4 + [int] * 2
    assert [type(kernel(1)) for kernel in module.kernels] == [np.float32, np.float64]
    assert type(module.parameter(1)) is int
    assert module.lanes == pydsl.Vector[np.float32, 4]
    with pytest.raises(TypeError, match="float32"):
        module.row(np.ones(2))
    with pytest.raises(pydsl.CompileError, match="an alias of `Array`"):
        module.generic(np.ones(2))


@pytest.mark.parametrize("classes", [(complex, complex), (complex, float), (float, complex)])
def test_complex_arithmetic_is_that_of_this_python(classes):
    """3.14 changed the signs of zeros, and which results are NaN."""
    parts = (0.0, -0.0, 1.0, -2.0, 2.0**1000, math.inf, -math.inf, math.nan)
    values = {float: parts, complex: [complex(*pair) for pair in itertools.product(parts, parts)]}

    def operate(a, b):
        return a + b, a - b, a * b, a / b if b else 0j

    kernel = pydsl.compile(operate)
    for a, b in itertools.product(*map(values.get, classes)):
        assert repr(kernel(a, b)) == repr(operate(a, b)), (a, b)


def test_annotations_that_are_replaced_take_effect():
    def same(x: "np.float32"):
        return x

    assert type(pydsl.compile(same)(1)) is np.float32
    same.__annotations__ = {"x": np.int8}
    assert type(pydsl.compile(same)(1)) is np.int8


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("type T = int", marks=since(12)),
        pytest.param("print(t'{x}')", marks=since(14)),
        pytest.param("return [*(i, x) for i in range(2)]", marks=since(15)),
        pytest.param("return sum(*(i, x) for i in range(x))", marks=since(15)),
        pytest.param("return {**{'a': x} for i in range(2)}['a']", marks=since(15)),
    ],
)
def test_new_syntax_is_refused_in_place(body):
    with pytest.raises(pydsl.CompileError) as caught:
        pydsl.from_source(f"def f(x):\n    {body}")(1)
    assert caught.value.location.line == 2


def _sums(items):
    inner = sum(float(x) for x in items)
    return sum(items), sum(items, 0.5), sum(items, np.float64(1)), inner, sum((0.1, inner, -inner))


@pytest.mark.filterwarnings("ignore:overflow")
def test_sum_rounds_as_this_python_does():
    pick = random.Random(0)
    floats = [0.1, -0.3, 1e16, -1e16, 1.0, -0.0, 3e-9]
    pools = floats, [*floats, 3, True], [*floats, 1, np.float64(0.7)], [*floats, 1e308, math.inf]
    lists = [pick.choices(pool, k=pick.randrange(12)) for pool in pools for _ in range(40)]
    kernel = pydsl.compile(_sums)
    for items in lists:
        assert repr([*map(float, kernel(items))]) == repr([*map(float, _sums(items))]), items
