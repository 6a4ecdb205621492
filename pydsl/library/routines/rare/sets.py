"""Sorted vectors as sets."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.routines.tools import in_numpy, known


def _members(a: Any, assume_unique: Any) -> Any:
    return np.ravel(a) if assume_unique else np.unique(a)


@implements(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    return np.unique(np.concatenate((np.asarray(ar1), np.asarray(ar2)), axis=None))


@implements(np.intersect1d)
def intersect1d(ar1: Any, ar2: Any, assume_unique: Any = False, return_indices: Any = False) -> Any:
    if known(return_indices, "return_indices"):
        return in_numpy(np.intersect1d, ar1, ar2, assume_unique, True)
    both = np.sort(np.concatenate((_members(ar1, assume_unique), _members(ar2, assume_unique))))
    return both[:-1][both[1:] == both[:-1]]


@implements(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    members = _members(ar1, assume_unique)
    return members[np.isin(members, ar2, invert=True)]
