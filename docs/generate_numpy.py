"""Rewrites the table of functions at the end of numpy.md from the registry."""

import inspect
import operator
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from pydsl.frontend import registry
from pydsl.frontend.values import ArrayValue
from pydsl.library.delegated.table import DELEGATED

PAGE = Path(__file__).with_name("numpy.md")
MARKER = "<!-- What follows is written by `python docs/generate_numpy.py`. -->\n"
_SERIES = ("polynomial", "chebyshev", "legendre", "laguerre", "hermite", "hermite_e")
_PATHS = ("linalg", "fft", "emath", "lib.stride_tricks", *(f"polynomial.{s}" for s in _SERIES))
NAMESPACES = {"": np} | {f"{path}.": operator.attrgetter(path)(np) for path in _PATHS}
NOT_NUMERIC = re.compile(
    r"array(2string|_repr|_str)|.*_repr|.*busday.*|datetime_.*|isnat|format_.*|.*print.*|info|test"
    r"|(load|save|genfrom).*|from(file|regex|string)|(get|set)(_include|bufsize|err|errcall)|show_.*"
    r"|typename|mintypecode|einsum_path|tofile|dumps?"
)
"""What deals with text, dates, files or NumPy's own settings."""


def public() -> dict[str, object]:
    """All that NumPy has to call, by the names after `np.`, aliases included."""
    members = {
        prefix + name: vars(namespace).get(name)
        for prefix, namespace in NAMESPACES.items()
        for name in sorted(getattr(namespace, "__all__", dir(namespace)))
        if not name.startswith("_")
    }
    return {name: member for name, member in members.items() if callable(member)}


def functions() -> dict[str, object]:
    """Those that have a rule."""
    registry.load_all_rules()
    return {
        name: f for name, f in public().items() if registry.lookup(f) or f in registry.foldables
    }


def refused() -> tuple[list[str], list[str]]:
    """The numeric functions, and the members of arrays, that have no rule."""
    supported = functions()
    names = [n for n, f in public().items() if n not in supported and not isinstance(f, type)]
    members = [name for name in dir(np.ndarray) if (ArrayValue, name) not in registry.attributes]
    return (
        [name for name in names if not NOT_NUMERIC.fullmatch(name)],
        [name for name in members if name[0] != "_" and not NOT_NUMERIC.fullmatch(name)],
    )


def is_tabulated(function: object) -> bool:
    """Whether it is one of a family that a table defines: an elementwise ufunc or a scalar type."""
    if isinstance(function, np.ufunc):
        return function.signature is None
    return isinstance(function, type) and issubclass(function, np.generic)


def parameters(function: object) -> str:
    # Rules for Numba's containers are there only once a kernel has used one.
    rules = [r for r in registry.lookup(function) if "numba" not in str(r.function.__module__)]
    if not rules or not inspect.isfunction(rules[0].function):
        return "..."
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    listed = inspect.signature(rules[0].function).parameters.values()
    return ", ".join(stars.get(each.kind, "") + each.name for each in listed)


def spelled(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table() -> str:
    aliases = defaultdict(list)
    for name, function in functions().items():
        aliases[function].append(name)
    ufuncs = sorted(f.__name__ for f in aliases if is_tabulated(f) and isinstance(f, np.ufunc))
    members = sorted(name for cls, name in registry.attributes if cls is ArrayValue)
    rows = [
        f"| {spelled(names)} | `{parameters(function)}` |\n"
        for function, names in aliases.items()
        if not is_tabulated(function) and function not in DELEGATED
    ]
    delegated = defaultdict(list)
    for name, function in functions().items():
        home, _, last = f"np.{name}".rpartition(".")
        delegated[home] += [last] * (function in DELEGATED)
    groups = [f"| `{home}` | {spelled(names)} |\n" for home, names in delegated.items() if names]
    without_rule, absent = refused()
    return (
        f"\n### Ufuncs\n\n{spelled(ufuncs)}\n"
        f"\n### Attributes and methods of arrays\n\n{spelled(members)}\n"
        f"\n### Functions\n\n| `np.` | Parameters |\n|---|---|\n{''.join(rows)}"
        f"\n### Run by NumPy\n\n| In | Functions |\n|---|---|\n{''.join(groups)}"
        f"\n### Refused\n\nThese functions are refused, as are those for text, dates, files and "
        f"settings, and classes such as `matrix` and `poly1d`:\n\n{spelled(without_rule)}\n"
        f"\nSo are these attributes and methods of arrays:\n\n{spelled(absent)}\n"
    )


def page() -> str:
    return PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER + table()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
