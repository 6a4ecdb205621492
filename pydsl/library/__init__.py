"""The rules for operators, builtins, `math` and NumPy. Importing a module registers its rules.

The long tail of NumPy is left to `lazy.LATE_RULES`.
"""

# Later rules are tried first, so the order matters.
# isort: off
from pydsl.library import containers, iteration, scalars, objects  # noqa: F401
from pydsl.datatypes.enums import rules  # noqa: F401
from pydsl.library import printing, arrays, vectors, errstate  # noqa: F401
