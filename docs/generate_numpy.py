"""Rewrites the table of functions at the end of numpy.md from the registry."""

import importlib
import inspect
from collections import defaultdict
from pathlib import Path

import numpy as np

from pydsl.frontend import registry
from pydsl.frontend.values import ArrayValue

PAGE = Path(__file__).with_name("numpy.md")
MARKER = "<!-- What follows is written by `python docs/generate_numpy.py`. -->\n"
NAMESPACES = {"": np, "linalg.": np.linalg, "lib.stride_tricks.": np.lib.stride_tricks}

importlib.import_module("pydsl.library")


def functions() -> dict[str, object]:
    """NumPy's functions that have a rule, by their names after `np.`, aliases included."""
    members = {
        prefix + name: vars(namespace).get(name)
        for prefix, namespace in NAMESPACES.items()
        for name in sorted(dir(namespace))
    }
    registry.load_late_rules()
    is_supported = {*registry.rules, *registry.foldables}.__contains__
    return {name: f for name, f in members.items() if callable(f) and is_supported(f)}


def is_tabulated(function: object) -> bool:
    """Whether it is one of a family that a table defines: an elementwise ufunc or a scalar type."""
    if isinstance(function, np.ufunc):
        return function.signature is None
    return isinstance(function, type) and issubclass(function, np.generic)


def parameters(function: object) -> str:
    rules = registry.lookup(function)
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
        if not is_tabulated(function)
    ]
    return (
        f"\n### Ufuncs\n\n{spelled(ufuncs)}\n"
        f"\n### Attributes and methods of arrays\n\n{spelled(members)}\n"
        f"\n### Functions\n\n| `np.` | Parameters |\n|---|---|\n{''.join(rows)}"
    )


def page() -> str:
    return PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER + table()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
