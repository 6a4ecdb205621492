"""The one function of `np.polynomial` that inner loops call. NumPy itself runs the others."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from pydsl.frontend.registry import implements
from pydsl.library.errstate import tested_by_steps
from pydsl.library.routines.tools import in_numpy, inexact, operand


@implements(polynomial.polyval)
def polyval(x: Any, c: Any, tensor: Any = True) -> Any:
    if np.ndim(c) > 1:
        return in_numpy(polynomial.polyval, x, c, tensor)
    coefficients, x = np.atleast_1d(inexact(c)), operand(x)
    value = coefficients[-1] + x * 0
    for k in range(len(coefficients) - 2, -1, -1):
        value = coefficients[k] + value * x
    return value


tested_by_steps(polynomial.polyval)
