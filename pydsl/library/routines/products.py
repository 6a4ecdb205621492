"""Products of vectors, matrices and tensors."""

# mypy: allow-untyped-defs, allow-untyped-calls

from __future__ import annotations

import numpy as np

from pydsl.frontend.registry import implements


@implements(np.outer)
def outer(a, b, out=None):
    return np.multiply(np.reshape(a, -1)[:, None], np.reshape(b, -1), out)
