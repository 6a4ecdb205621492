"""What a kernel returns beside the flag of an optional that is None.

The dispatcher boxes an optional's value before it looks at the flag, so the value must be valid.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from dialects.scf.builders import if_else
from ir.core import Value
from pydsl.frontend import models
from pydsl.frontend.context import call, inside
from pydsl.frontend.numbers import literal
from pydsl.language.types import ArrayType, OptionalType, Scalar, Type, needs_placeholders


def boxable(type: Type, leaves: list[Value]) -> list[Value]:
    """The leaves, with placeholders for the arrays and enum members that are absent."""
    if not needs_placeholders(type):
        return leaves
    if not isinstance(type, OptionalType):
        rest = iter(leaves)
        items = [(item, [*itertools.islice(rest, len(item.leaves()))]) for item in type.children()]
        return [leaf for item, own in items for leaf in boxable(item, own)]
    is_present, *inner = leaves
    sides = lambda: boxable(type.inner, inner), lambda: [*map(_placeholder, type.inner.leaves())]
    return [is_present, *if_else(is_present, *sides, scope=inside)]


def _placeholder(leaf: Scalar | ArrayType) -> Value:
    """A zero, or the least array of a type."""
    if isinstance(leaf, Scalar):
        return literal(0, leaf.dtype)
    shape = tuple(extent if isinstance(extent, int) else 0 for extent in leaf.shape)
    array: Any = call(np.empty, shape[::-1] if leaf.layout == "F" else shape, leaf.dtype)
    return models.flatten(call(np.transpose, array) if leaf.layout == "F" else array, leaf)[0]
