"""Structured arrays and their records, against NumPy."""

import os
import pickle

import numpy as np
import pytest

import pydsl
from pydsl import prange
from pydsl.backend.target import host
from pydsl.export.linking import export
from pydsl.language.options import Settings
from pydsl.language.typeof import type_of
from support.commands import run_script
from support.python_oracle import load_module, refusal
from support.upstream_runner import call_upstream

FIELDS = [("id", "i4"), ("x", "f8"), ("v", "f4", (3,)), ("n", [("a", "u1"), ("b", "c16")])]
PACKED, ALIGNED = np.dtype(FIELDS), np.dtype(FIELDS, align=True)
PAIR = np.dtype([("id", "i4"), ("x", "f8")])
NUMBERS = ["?", "i1", "u2", "i4", "i8", "f4", "f8", "c8", "c16"]
SEEDS = range(60 if os.environ.get("PYDSL_TEST_EXHAUSTIVE") else 5)


def filled(shape, dtype, seed=0):
    array, random = np.zeros(shape, dtype), np.random.default_rng(seed)

    def fill(part):
        for name in part.dtype.names or ():
            fill(part[name])
        if not part.dtype.names:
            part[...] = random.integers(0, 6, part.shape)

    fill(array)
    return array


def picture(value, memory, argument):
    """All that can be seen of a result: class, dtype, items, identity, and where a view lies."""
    if isinstance(value, tuple | list):
        return type(value), [picture(item, memory, argument) for item in value]
    if not isinstance(value, np.ndarray | np.void):
        return repr(value)
    array = np.asarray(value)
    place = np.shares_memory(array, memory) and array.ctypes.data - memory.ctypes.data
    return repr(value), array.dtype, array.shape, value is argument, repr(place)


def assert_same(function, dtype=PACKED, shape=6, view=lambda a: a, seed=0, kernel=None):
    def run(callee):
        memory = filled(shape, dtype, seed)
        try:
            result = picture(callee(argument := view(memory)), memory, argument)
        except (LookupError, ValueError, TypeError, OverflowError) as error:
            result = type(error)
        return result, memory.tobytes()

    wanted = run(function)
    assert run(kernel or pydsl.compile(function)) == wanted
    return wanted[0]


def bump(record, step):
    record["x"] += step
    return record


def fields(a):
    a["x"][1] = 4
    a["x"] += 1
    a["x"][a["id"] > 2] = 0
    x = a["x"]
    x[::2] *= 3
    x[[1, 2]] = [3, 4]
    a["v"][:, 0] = x[::-1]
    return x, x[1:], x * 2 + a["id"], x.max(), x[a["id"]], a["v"][1], a["n"], a["n"]["b"].imag


def writing_functions(a):
    x = a["x"]
    np.add.at(x, [0, 0], 1)
    np.clip(x, 0, 3, x)
    x.sort()
    np.cumsum(x, out=x)
    np.random.seed(1)
    np.random.shuffle(x)
    a["v"].fill(x.item(-1))
    return np.asarray(x), np.array(x), np.ascontiguousarray(x), x.reshape(2, 3).T, 3.0 in x


def records(a):
    for p in a:
        p["v"][2] -= p["x"]
    a[0], a[1] = a[1], a[0]
    a[2] = (1, 2.5, (1, 2, 3), (4, 5j))
    kept, best = a[3].copy(), None
    for p in a:
        if best is None or p["x"] > best["x"]:
            best = p
    for position in range(2):
        a[4][position] = position + 7
    number, x, v, n = a[2]
    return bump(best, 2), kept, number, x, v, n, a[0].item(), a[1][-3], len(a[0]), a[0] == a[1]


def selections(a):
    a[3:5] = a[2:4]
    a[a["id"] > 3] = a[0]
    a[[0, 1]] = (1, 2, 3, (4, 5))
    a[["id", "x"]][2] = (8, 9)
    a[["id", "x"]] = a[["x", "id"]]
    facts = len(a), a.shape, a.dtype.names, a.nbytes, a.strides
    return a, a[:], a[::-1], a.copy(), a[[1, 2]], a[a["x"] > 1], a != a[::-1], facts


def new_arrays(a):
    zeros = np.zeros(3, PAIR)
    zeros[1:] = [(1, 2), (3, 4)]
    listed = np.array([(1, 2.0), (3, a[0]["x"])], dtype=[("k", "u1"), ("w", "f8")])
    computed = np.array([(p["id"], p["x"]) for p in a], PAIR)
    joined = np.concatenate((zeros, a[["id", "x"]]))
    return zeros, listed, computed, joined, np.zeros_like(a), np.ones((2, 2), PAIR)


def sorting(a):
    ordered, ranks = np.sort(a, order="x"), np.argsort(a, order=["x", "id"])
    a.sort(order="id")
    return ordered, ranks, np.roll(a, 1), np.append(a, a[0])


def attributes(a):
    r = a.view(np.recarray)
    r.x += 1
    r[0].x = 7
    for p in r:
        p.v[0] += p.x
    return r, r.x, r[0], r.n.a, r[0].n.b, r[1:].copy()


def in_containers(a):
    found, by_id = [], {}
    for p in a:
        by_id[int(p["id"])] = p
        try:
            found.append((p["id"], a[p["id"] + 2]["x"]))
        except IndexError:
            p["x"] = -1
    by_id[int(a[0]["id"])]["x"] = 55
    return np.array(found, PAIR), a.tolist(), sorted(a, key=lambda p: p["x"]), f"{a[0]}"


@pytest.mark.parametrize(
    "function",
    [
        fields,
        writing_functions,
        records,
        selections,
        new_arrays,
        sorting,
        attributes,
        in_containers,
    ],
)
def test_programs_on_a_packed_dtype(function):
    assert assert_same(function)[0] is tuple


def test_fields_of_an_aligned_dtype():
    assert assert_same(fields, ALIGNED, 12, lambda a: a[::-2])[0] is tuple


def random_dtype(random, depth=0):
    parts = []
    for number in range(random.integers(2, 4)):
        is_nested = depth == 0 and number and random.random() < 0.3
        item = random_dtype(random, 1) if is_nested else random.choice(NUMBERS)
        parts.append((f"f{number}", item, [(), (), (2,), (2, 3)][random.integers(4)]))
    return np.dtype(parts, align=bool(random.integers(2)))


def leaves(dtype, path=""):
    if dtype.base.names is None:
        return [path]
    return [x for name in dtype.base.names for x in leaves(dtype.base[name], f"{path}[{name!r}]")]


LAYOUTS = [
    (7, lambda a: a),
    (14, lambda a: a[::-2]),
    ((4, 3), lambda a: a),
    ((3, 4), lambda a: a.T),
    ((5, 4, 3), lambda a: a[1:, ::2, ::-1]),
]
STATEMENTS = [
    "a{f} += a{f}[::-1]",
    "a[1]{f} = a[2]{f}",
    "a{f}[-1] = 1",
    "a{f}[a{f} == 1] = 0",
    "a[1:] = a[:-1]",
    "a[0], a[2] = a[2], a[0]",
    "a[[2, 0]] = a[:2]",
    "a[::2]{f} = a[1]{f}",
    "for row in a: row{f} *= row{f}",
    "a[3] = 1",
    "a = a.copy(); a[1]{f} = 1",
    "a = a[::-1].copy(); a{f} += a{f}",
    "old = a.copy(); a[:] = 1; a{f} = old{f}",
    "a = np.concatenate((a[2:], a))",
    "new = np.zeros_like(a); new{f} = a{f}; a = new",
]
RESULTS = ["a{f}", "a[1]{f}", "a{f}.sum()", "a[[3, 1]]", "a == a[1]", "a.T", "a.ravel()", "a[-1]"]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_dtypes_and_layouts(seed, tmp_path):
    random = np.random.default_rng(seed)
    dtype, (shape, view) = random_dtype(random), LAYOUTS[seed % len(LAYOUTS)]

    def some(templates):
        chosen = random.choice(templates, 4, replace=False)
        return [each.format(f=random.choice(leaves(dtype))) for each in chosen]

    lines = [
        "import numpy as np\ndef f(a):",
        *some(STATEMENTS),
        f"return {', '.join(some(RESULTS))}",
    ]
    function = load_module(tmp_path, "\n    ".join(lines)).f
    kernel = pydsl.compile(function)
    for contents in range(3):
        assert assert_same(function, dtype, shape, view, contents, kernel)[0] is tuple


def test_records_and_recarrays_as_arguments():
    assert_same(lambda p: bump(p, 1), view=lambda a: a[2])
    assert_same(lambda r: (r, bump(r[0], r.x[1])), view=lambda a: a.view(np.recarray))


def test_errors_are_numpys():
    def fail(a):
        case = len(a)
        if case == 2:
            a[2]["x"] = 1
        elif case == 3:
            a["missing"] += 1
        elif case == 4:
            a[0] = (1, 2)
        elif case == 5:
            a[0]["id"] = case << 40
        elif case == 6:
            a["x"][:4] = a["x"]
        a[0][case] = 1

    kernel = pydsl.compile(fail)
    errors = [assert_same(fail, shape=case, kernel=kernel) for case in range(2, 8)]
    assert errors == [IndexError, ValueError, ValueError, OverflowError, ValueError, IndexError]


@pytest.mark.parametrize("write", [lambda a: bump(a[0], 1), lambda a: np.negative(a["x"], a["x"])])
def test_a_read_only_array_is_not_written(write):
    assert assert_same(write, view=lambda a: np.broadcast_to(a, a.shape)) is ValueError


def test_arguments_that_overlap():
    def shift(a, b, numbers):
        for i in range(len(a)):
            a[i]["x"] = b[i]["x"] + numbers[i]

    ours, theirs = filled(6, ALIGNED), filled(6, ALIGNED)
    pydsl.compile(shift)(ours[1:], ours[:-1], ours["x"])
    shift(theirs[1:], theirs[:-1], theirs["x"])
    assert ours.tobytes() == theirs.tobytes()


def test_each_dtype_has_its_own_version():
    kernel = pydsl.compile(lambda a: a[1]["x"])
    for dtype in (PAIR, [("x", "i4"), ("id", "f8")], [("id", "i4"), ("x", "i8")], PAIR):
        assert_same(kernel.py_func, dtype, kernel=kernel)


def test_globals_and_attributes():
    class Holder:
        def __init__(self, a):
            self.a, self.first = a, a[0]

    table = filled(3, PAIR)
    kernel = pydsl.compile(lambda it: bump(it.a[1], table[2]["x"] + bump(it.first, 1)["x"])["x"])
    for dtype in (PAIR, PAIR, ALIGNED):
        table = filled(3, dtype, seed=dtype.itemsize)
        assert kernel(Holder(filled(2, dtype))) == kernel.py_func(Holder(filled(2, dtype)))


def test_fields_that_are_not_numbers_are_moved_but_not_read():
    dtype = np.dtype([("name", "U3"), ("x", "f8"), ("when", "M8[s]"), ("big", ">i4")])

    def move(a):
        a[0] = bump(a[1], 1)
        return a[a["x"] > 1]

    assert_same(move, dtype)
    for read in (lambda a: a["name"], lambda a: a[0]["big"]):
        assert "a field of dtype" in refusal(read, np.zeros(2, dtype)).message


@pytest.mark.parametrize(
    ("function", "dtype", "message"),
    [
        (lambda a: len(a), [("x", "f8"), ("o", "O")], "holds Python objects"),
        (lambda a: a + 1, PAIR, "`+` is not supported for record(id, x)[:]"),
        (lambda a: np.broadcast_to(a["x"], (2, 2)), PAIR, "strides are no whole elements"),
        (lambda a: a["x"].byteswap(True), PAIR, "strides are no whole elements"),
        (lambda a: np.expand_dims(a["x"], 0), PAIR, "strides are no whole elements"),
        (lambda a: np.asfortranarray(a["x"]), PAIR, "strides are no whole elements"),
    ],
)
def test_refusals(function, dtype, message):
    assert message in refusal(function, np.zeros(2, dtype)).message


def test_a_race_between_records_keeps_the_loop_in_order():
    def count(a):
        for i in prange(len(a)):
            a[a[i]["id"]]["x"] += 1

    with pytest.warns(pydsl.PerformanceWarning, match="same element"):
        assert_same(count, PAIR, 100, kernel=pydsl.compile(count, threads=2))


def total(a):
    for p in a:
        p["x"] += p["id"]
    a[0] = a[1]
    return a["x"].sum()


def test_check_and_pickling():
    kernel = pickle.loads(pickle.dumps(pydsl.compile(total)))
    kernel.check(filled(6, PAIR))
    pydsl.compile(lambda p, r: (bump(p, 1), r[1:])).check(
        filled(2, PAIR)[1], filled(3, PACKED).view(np.recarray)
    )
    assert_same(total, PAIR, kernel=kernel)


def test_upstream_lowers_the_text():
    a = filled(6, PAIR)
    text = pydsl.compile(total).mlir(a)
    assert call_upstream(text, "total", a.copy().view("u1").reshape(6, 12)) == [total(a)]


def test_c_export_and_the_tensor_form_are_refused():
    with pytest.raises(pydsl.CompileError, match="cannot take, read or return a structured"):
        export("total", total, (type_of(filled(2, PAIR)),), Settings(), host())
    with pytest.raises(pydsl.CompileError, match="a structured array has no tensor form"):
        pydsl.emit(pydsl.compile(total), (filled(2, PAIR),), form="tensor")


WARM = """
import sys
import numpy as np
import pydsl

PAIR = np.dtype([("id", "i4"), ("x", "f8")])

@pydsl.compile
def make(n):
    a = np.zeros(n, PAIR)
    a[1] = (2, 3.5)
    return a

@pydsl.compile
def last(a):
    return np.sort(a, order="x")[-1]

print(last(make(3))["x"], "pydsl.frontend" in sys.modules)
"""


def test_a_warm_start_imports_no_compiler(tmp_path):
    cache = {"PYDSL_CACHE": "1", "PYDSL_CACHE_DIR": str(tmp_path / "cache")}
    assert run_script(tmp_path, WARM, **cache) == ["3.5", "True"]
    assert run_script(tmp_path, **cache) == ["3.5", "False"]
