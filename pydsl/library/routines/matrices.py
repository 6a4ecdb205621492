"""Diagonals and triangles."""

# mypy: allow-untyped-defs, allow-untyped-calls

from __future__ import annotations

import operator

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.routines.tools import one_of, tabulate


@implements(np.eye)
def eye(N, M=None, k=0, dtype=float, order="C"):
    one_of(order, "order", "C", "F")
    offset = operator.index(k)
    return tabulate((N, N if M is None else M), dtype, lambda i, j: j - i == offset)
