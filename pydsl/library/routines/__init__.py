"""The long tail of NumPy, written in the DSL. Importing the package registers its rules."""

import importlib

MODULES = (
    "averages",
    "calculus",
    "grids",
    "joining",
    "linalg",
    "matrices",
    "padding",
    "pointwise",
    "products",
    "rearranging",
    "searching",
    "selecting",
    "sorting",
)

for _name in MODULES:
    importlib.import_module(f"{__name__}.{_name}")
