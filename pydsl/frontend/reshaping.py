"""`a.shape = ...`, which changes the array object and so the type of every name for it.

It compiles to `a = a.reshape(...)`, provided that the array is new and has only that one name.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from dialects import arith, func, memref, scf
from ir import builder
from ir.interfaces import ViewLike
from pydsl.errors import CompileError
from pydsl.frontend import variables
from pydsl.frontend.context import call
from pydsl.frontend.frames import Frame
from pydsl.frontend.scopes import parameters
from pydsl.frontend.values import ArrayValue, parts

_HANDING_ON = (arith.Select, func.Call, memref.Cast, scf.For, scf.While, scf.Yield, scf.Condition)
"""Ops through which another value may come to be the same array object."""


def assign_shape(frame: Frame, name: str, array: ArrayValue, shape: Any) -> None:
    if _is_new(array) and _has_one_name(frame, name, array):
        view = call(np.reshape, array, shape)
        # A branch would stand for a copy, where NumPy raises.
        if not isinstance(view.value.owner, scf.If):
            variables.store(frame, name, view)
            return
    raise CompileError(
        f"`{name}.shape` can be assigned only if the array is new, and has no other name",
        help=f"write `{name} = {name}.reshape(...)`",
    )


def _is_new(array: ArrayValue) -> bool:
    value, point = array.value, builder.current.get()
    is_made_here = point is not None and value.block is point.block and not array.is_tensor
    is_made_here &= isinstance(value.owner, memref.Allocation | ViewLike)
    return is_made_here and not any(
        isinstance(op, _HANDING_ON) for op in (value.owner, *value.users)
    )


def _has_one_name(frame: Frame, name: str, array: ArrayValue) -> bool:
    is_private = not frame.cells and not frame.scope.has_functions
    if not is_private or any(each.arg == name for each in parameters(frame.function.node)):
        return False
    others = [value for key, past in frame.assignments.items() if key != name for _, value in past]
    return not any(isinstance(x, ArrayValue) and x.value is array.value for x in parts(others))
