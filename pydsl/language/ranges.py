"""Ranges that choose how their loop is compiled. In plain Python they only count."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, SupportsIndex

import numpy as np


def prange(*bounds: SupportsIndex, independent: bool = False) -> range:
    """A `range` whose iterations compiled code may run on several threads at once.

    A loop that seems to have a data race runs in order, with a warning. `independent=True` vouches
    that, reductions apart, no iteration uses what another writes.
    """
    return range(*bounds)


def pndindex(*shape: Any) -> Iterator[tuple[int, ...]]:
    """An `np.ndindex` whose first axis is a `prange`."""
    return np.ndindex(*shape)


def static_range(*bounds: SupportsIndex) -> range:
    """A range that is unrolled at compile time, so that its variable is a constant."""
    return range(*bounds)


def affine_range(*bounds: SupportsIndex) -> range:
    """A range whose loop is an `affine.for`, with `affine.load` and `affine.store` inside."""
    return range(*bounds)
