"""What the front end refuses, and what it says."""

import ast
import sys
import traceback

import numpy as np
import pytest

import pydsl
from pydsl.frontend import syntax, translation, walking  # noqa: F401 (it loads every handler)
from support.python_oracle import load_module, refusal

COMPILED_WITH_THEIR_PARENT = (
    *(ast.mod, ast.expr_context, ast.boolop, ast.excepthandler, ast.type_ignore),
    *(ast.arguments, ast.arg, ast.keyword, ast.alias, ast.withitem, ast.match_case),
    *(ast.comprehension, getattr(ast, "type_param", ast.mod)),
)


def node_classes():
    """The classes that the parser makes: each one's docstring is its line of the grammar."""
    classes = [c for c in vars(ast).values() if isinstance(c, type) and issubclass(c, ast.AST)]
    concrete = [c for c in classes if (c.__doc__ or "").partition("(")[0] == c.__name__]
    return [c for c in concrete if not issubclass(c, COMPILED_WITH_THEIR_PARENT)]


def test_every_node_class_is_compiled_or_refused_by_name():
    walkers = walking.EXPRESSIONS, walking.PATTERNS, walking.STATEMENTS
    compiled = {cls for walker in walkers for cls in walker.handlers} | set(syntax.OPERATORS)
    assert len(node_classes()) > 80
    for cls in node_classes():
        assert (cls in compiled) != (cls.__name__ in syntax.REFUSED), cls


REFUSED = {
    "async def g(): pass": "`async def`",
    "if False: yield from x": "is a generator",
    "try: pass\n    except* Exception: pass": "`except*`",
    "class C: pass": "a `class` statement",
    "import this": "the first to import `this`",
    "from . import path": "the first to import `.`",
    "with open('f'): pass": "`with`",
    "global G; G = 1": "cannot assign the global",
    "raise": "a bare `raise`",
    "del x[0]": "`del`",
    "items = x.flat": "would hold an iterator",
    "k = 1\n    for v in (k for _ in x): k += 1": "which its generator expression reads",
    "return ((), x)[len(x)]": "no common type",
    "return x if len(x) else ()": "either float64[:] or ()",
    "return undefined_name": "`undefined_name` is not defined",
    "return np.asmatrix(x)": "`np.asmatrix`",
    "return x.sum(colour=1)": "keyword `colour`",
    "return open('f')": "`open` is not supported",
    "return lambda: x": "cannot be given to Python",
    "return x()": "not a function",
    "return len(x) is len(x)": "`is`",
    "return x[:] is x": "`is`",
}
if sys.version_info >= (3, 12):
    REFUSED["type T = int"] = "a `type` statement"


@pytest.mark.parametrize("body", REFUSED)
def test_a_refusal_names_the_construct_and_its_place(body, tmp_path):
    module = load_module(tmp_path, f"import numpy as np\ndef f(x):\n    {body}\n".encode())
    error = refusal(module.f, np.ones(3))
    assert REFUSED[body] in error.message
    assert error.location.file == module.__file__
    assert error.location.line >= 2
    assert "^" in str(error)
    assert error.help or "not a function" in error.message


def test_an_error_shows_both_places_and_the_chain_of_calls(tmp_path, monkeypatch):
    module = load_module(
        tmp_path,
        """\
        import numpy as np, pydsl
        def peak(table):
            best = 0.0, 0.0
            for row in table:
                best = np.maximum(best, row)
            return best
        def outer(table):
            return peak(table)
        """,
    )
    monkeypatch.chdir(tmp_path)
    error = refusal(module.outer, np.ones((2, 3)))
    file = f"{module.__name__}.py"
    assert str(error).splitlines()[:7] == [
        f"{file}:5:9: error: `best` is (float, float) before the loop but float64[:] inside it",
        "3 |     best = 0.0, 0.0",
        "  |     ---- (float, float) here",
        "5 |         best = np.maximum(best, row)",
        "  |         ^^^^ float64[:] here",
        "help: only numbers, None and a few kinds of array or object may stand in for each other: "
        "make both alike, or use two variables",
        f"note: compiling peak(table: float64[:, :]), called at {file}:8",
    ]
    assert "note: compiling outer(table: float64[:, :])" in str(error)
    frames = traceback.extract_tb(error.__traceback__)
    assert not [frame for frame in frames if "pydsl/frontend" in frame.filename]


def test_the_caret_counts_characters_and_not_bytes(tmp_path):
    module = load_module(tmp_path, "def f(größe):\n\treturn größe + nope\n")
    lines = str(refusal(module.f, 1)).splitlines()
    assert lines[1].index("nope") == lines[2].index("^^^")


def test_a_map_of_a_file_is_an_array_unless_a_subclass_changes_it(tmp_path):
    class Saturating(np.memmap):
        def __add__(self, other):
            return np.minimum(np.asarray(self) + other, 1)

    class Labelled(np.memmap):
        label = "samples"

    kernel = pydsl.compile(lambda a: a + 2)
    mapped = np.memmap(tmp_path / "data", np.float64, "w+", shape=3)
    assert kernel(mapped).tolist() == kernel(mapped.view(Labelled)).tolist() == [2, 2, 2]
    with pytest.raises(pydsl.CompileError, match="subclass of ndarray"):
        kernel(mapped.view(Saturating))
