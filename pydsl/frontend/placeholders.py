"""What a kernel returns for the absent parts of an optional or a variant.

The dispatcher boxes every part before it looks at the flag or the tag, so each must be valid.
"""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

import numpy as np

from dialects.scf.builders import if_else
from ir.core import Value
from pydsl.frontend import models
from pydsl.frontend.context import call, inside
from pydsl.frontend.numbers import literal
from pydsl.frontend.unions.model import has_tag
from pydsl.language.types import ArrayType, BoxType, OptionalType, Scalar, Type, needs_placeholders


def boxable(type: Type, leaves: list[Value]) -> list[Value]:
    """The leaves, with placeholders for the arrays and enum members that are absent."""
    if not needs_placeholders(type):
        return leaves
    rest = iter(leaves)
    items = [(item, [*itertools.islice(rest, len(item.leaves()))]) for item in type.children()]
    if not type.has_absent_parts:
        return [leaf for item, own in items for leaf in boxable(item, own)]
    filled = [tag := leaves[0]]
    for position, (item, own) in enumerate(items[1:]):
        is_present = tag if isinstance(type, OptionalType) else has_tag(tag, position)
        sides = partial(boxable, item, own), partial(_placeholders, item)
        filled += if_else(is_present, *sides, scope=inside)
    return filled


def _placeholders(type: Type) -> list[Value]:
    return list(map(_placeholder, type.leaves()))


def _placeholder(leaf: Scalar | ArrayType | BoxType) -> Value:
    """A zero, or the least array of a type."""
    if isinstance(leaf, Scalar):
        return literal(0, leaf.dtype)
    if isinstance(leaf, BoxType):
        return models.undefined(leaf)[0]
    shape = tuple(extent if isinstance(extent, int) else 0 for extent in leaf.shape)
    array: Any = call(np.empty, shape[::-1] if leaf.layout == "F" else shape, leaf.dtype)
    return models.flatten(call(np.transpose, array) if leaf.layout == "F" else array, leaf)[0]
