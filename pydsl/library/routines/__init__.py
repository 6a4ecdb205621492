"""The long tail of NumPy, written in the DSL. Importing the package registers its rules."""

import importlib

MODULES = ("grids", "joining", "matrices", "products")

for _name in MODULES:
    importlib.import_module(f"{__name__}.{_name}")
