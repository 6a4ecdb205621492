"""The rules for operators, builtins, `math` and NumPy. Importing a module registers its rules."""

# Later rules are tried first, so the order matters.
# isort: off
from pydsl.library import containers, iteration, scalars, objects, printing  # noqa: F401
from pydsl.library import arrays, routines, vectors  # noqa: F401
