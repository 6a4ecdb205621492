"""The rules for operators, builtins, `math` and NumPy. Importing a module registers its rules."""

import importlib
import sys

MODULES = (
    "containers",
    "iteration",
    "scalars",
    "objects",
    "printing",
    "arrays",
    "routines",
)

for _name in MODULES:
    importlib.import_module(f"{__name__}.{_name}")


def load_extras() -> None:
    """Register the rules for vectors, which a program can have only if it has asked for them."""
    if "pydsl.vectors" in sys.modules or "pydsl.intrinsics" in sys.modules:
        importlib.import_module(f"{__name__}.vectors")
