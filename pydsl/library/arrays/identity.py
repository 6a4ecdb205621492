"""The operations that make a new array object even if it has all the elements of its base."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from dialects import memref
from pydsl.frontend.context import current
from pydsl.frontend.frames import innermost
from pydsl.frontend.registry import around, attribute
from pydsl.frontend.values import ArrayValue
from pydsl.library.arrays import reshaping, views, windows


def as_new_object(result: Any, base: ArrayValue) -> Any:
    """Note a view that the user's code has made, for `frontend.identity`."""
    if type(result) in (tuple, list):
        return type(result)(as_new_object(piece, base) for piece in result)
    if not isinstance(result, ArrayValue) or innermost.get().is_ours:
        return result
    if result.value is base.value:
        # This cast does nothing, and is folded away.
        result = dataclasses.replace(result, value=memref.Cast(base.value, base.value.type).result)
        if windows.is_known_contiguous(base):
            windows.note_contiguous(result)
    current().views.add(result.value)
    return result


@around(operator.getitem, views.view, np.reshape, reshaping.reshape_method, np.ravel, np.flip)
@around(np.transpose, views.transpose_method, np.swapaxes, np.moveaxis, np.broadcast_to)
@around(np.flipud, np.fliplr, np.rot90, np.matrix_transpose)
@around(np.split, np.array_split, np.hsplit, np.vsplit)
def _making_a_view(_: Any, args: Any, kwargs: Any, compute: Callable[[], Any]) -> Any:
    base = args[0] if args else None
    return as_new_object(compute(), base) if isinstance(base, ArrayValue) else compute()


attribute(ArrayValue, "T")(lambda array: as_new_object(views.transpose(array), array))
attribute(ArrayValue, "mT")(lambda array: as_new_object(views.matrix_transpose(array), array))
