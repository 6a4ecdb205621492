"""The rules for operators, builtins, `math` and NumPy. Importing a module registers its rules."""

import importlib

MODULES = (
    "containers",
    "iteration",
    "scalars",
    "objects",
    "printing",
    "arrays",
)

for _name in MODULES:
    importlib.import_module(f"{__name__}.{_name}")
