"""The table of modules that load by name, which the import contracts cannot see."""

import importlib
import importlib.metadata
import re
import tomllib

import pytest

import dialects
import pydsl
from ir.passes.manager import lookup_pass
from pydsl import cli, lazy, passes  # noqa: F401 (it declares the passes)
from support import ROOT
from support.commands import run_script

CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"][
    "contracts"
]
(LAYERS,) = [c["layers"] for c in CONTRACTS if c.get("containers") == ["pydsl"]]


def depth(module):
    top = module.partition(".")[0]
    return next(number for number, layer in enumerate(LAYERS) if top in layer.split(" | "))


def test_it_has_each_public_name_and_command():
    assert sorted(" ".join(lazy.NAMES.values()).split()) == sorted(pydsl.__all__)
    assert lazy.COMMANDS.keys() == cli.SUBCOMMANDS.keys()


def test_each_pass_is_in_the_module_listed_and_below_the_pipeline():
    for package, table in (("pydsl", lazy.PASSES), ("dialects", dialects.PASSES)):
        for name, module in table.items():
            assert lookup_pass(name).__module__ == f"{package}.{module}"
    assert all(depth(module) > depth("pipeline") for module in lazy.PASSES.values())


@pytest.mark.parametrize("name", [*lazy.MOVED, *lazy.DISSOLVED.split()])
def test_a_former_module_can_be_imported(name):
    assert importlib.import_module(f"pydsl.{name}").prange is pydsl.prange


def test_no_other_module_of_ours_is_loaded_by_name():
    files = [
        path for package in ("ir", "dialects", "pydsl") for path in ROOT.glob(f"{package}/**/*.py")
    ]
    loaders = [path for path in files if re.search(r"import_module\(", path.read_text("utf-8"))]
    assert {path.relative_to(ROOT).as_posix() for path in loaders} == {
        "pydsl/lazy.py",
        "ir/registry.py",  # the dialects and passes that the tables declare
        "ir/passes/manager.py",
        "pydsl/cli/opt.py",  # `--load`, for the user's modules
    }


def test_the_version_is_the_distributions():
    assert pydsl.__version__ == importlib.metadata.version("pydsl-mlir")


LATE = """
import sys
import numpy as np
import pydsl
from pydsl.frontend import registry

a = np.arange(3.0)
print(pydsl.compile(lambda a: np.exp(a).sum() > 0)(a), "pydsl.library.routines" in sys.modules)
early = {target: len(rules) for target, rules in registry.rules.items()}
print(pydsl.compile(lambda a: {use})(a))
print(*[target.__name__ for target, count in early.items() if len(registry.rules[target]) > count])
"""


@pytest.mark.parametrize("use", ["np.diff(a)[0]", "a.take(1)", "np.r_[a, a][4]"])
def test_the_long_tail_loads_when_it_is_used_and_overrides_no_rule(tmp_path, use):
    # The rules for `getitem` are those of `np.r_` and its like, which no other takes.
    assert run_script(tmp_path, LATE.replace("{use}", use)) == ["True", "False", "1.0", "getitem"]
