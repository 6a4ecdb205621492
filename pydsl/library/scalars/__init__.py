"""The rules for single numbers: operators, conversions, builtins, `math` and `cmath`."""

from pydsl.library.scalars import attributes, builtins, cmath, counting, math, unions  # noqa: F401
from pydsl.library.scalars.conversions import stored

__all__ = ["stored"]
