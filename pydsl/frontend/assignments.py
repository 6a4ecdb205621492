"""Assignment statements and their targets."""

from __future__ import annotations

import ast
import dataclasses
import operator
from types import MemberDescriptorType
from typing import Any

import numpy as np

from dialects import arith, func, memref, scf
from ir import builder
from ir.interfaces import ViewLike
from pydsl.errors import CompileError
from pydsl.frontend import variables
from pydsl.frontend.context import call
from pydsl.frontend.frames import Frame
from pydsl.frontend.iterables import has_fixed_count, kept, unpack, unrolled, with_star
from pydsl.frontend.optionals import present
from pydsl.frontend.outside import class_member, load_attribute, not_assignable
from pydsl.frontend.raising import fail
from pydsl.frontend.scopes import parameters
from pydsl.frontend.syntax import OPERATORS
from pydsl.frontend.values import (
    UNBOUND,
    ArrayValue,
    Record,
    active_heap,
    class_of,
    parts,
    scalar_type,
)
from pydsl.frontend.walking import STATEMENTS, TARGETS, assign, evaluate
from pydsl.language.captures import MISSING, has_plain_instances

_HANDING_ON = (arith.Select, func.Call, memref.Cast, scf.For, scf.While, scf.Yield, scf.Condition)
"""Ops through which another value may come to be the same array object."""


@TARGETS.on(ast.Name)
def _to_name(frame: Frame, node: ast.Name, value: Any) -> None:
    variables.store(frame, node.id, value)


@TARGETS.on(ast.Subscript)
def _to_item(frame: Frame, node: ast.Subscript, value: Any) -> None:
    call(operator.setitem, evaluate(frame, node.value), evaluate(frame, node.slice), value)


@TARGETS.on(ast.Attribute)
def _to_attribute(frame: Frame, node: ast.Attribute, value: Any) -> None:
    owner = evaluate(frame, node.value)
    if isinstance(owner, ArrayValue) and isinstance(node.value, ast.Name) and node.attr == "shape":
        _store_shape(frame, node.value.id, owner, value)
    else:
        _store_attribute(owner, node.attr, value)


def _store_attribute(owner: Any, name: str, value: Any) -> None:
    if not (isinstance(owner, ArrayValue) and name in ("real", "imag")):
        if active_heap.get() is None and class_of(owner) not in (np.recarray, np.record):
            raise not_assignable(owner, name)
        call(setattr, owner, name, value)
        return
    if name == "imag" and owner.dtype.kind != "c":
        fail(TypeError, "array does not have imaginary part to set")
    call(operator.setitem, load_attribute(owner, name), ..., value)


def _store_shape(frame: Frame, name: str, array: ArrayValue, shape: Any) -> None:
    """`a.shape = ...` changes the array object, and so the type of every name for it.

    It compiles to `a = a.reshape(...)`, provided that the array is new and has only that one name.
    """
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
    is_made_here = point is not None and value.block is point.block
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


@TARGETS.on(ast.Tuple, ast.List)
def _to_several(frame: Frame, node: ast.Tuple | ast.List, value: Any) -> None:
    targets = list(node.elts)
    star = next((i for i, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if star is None:
        items = list(unpack(value, len(targets)))
    elif not has_fixed_count(value):
        items = call(with_star, value, star, len(targets) - star - 1)
    else:
        items = list(unrolled(value))
        if len(items) < len(targets) - 1:
            expected = f"expected at least {len(targets) - 1}, got {len(items)}"
            fail(ValueError, f"not enough values to unpack ({expected})")
        stop = len(items) - (len(targets) - star - 1)
        items[star:stop] = [items[star:stop]]
    for target, item in zip(targets, items, strict=True):
        assign(frame, target.value if isinstance(target, ast.Starred) else target, item)


@STATEMENTS.on(ast.Assign)
def _assignment(frame: Frame, node: ast.Assign) -> None:
    value = evaluate(frame, node.value)
    if len(node.targets) > 1 or isinstance(node.targets[0], ast.Attribute):
        value = kept(value)
    for target in node.targets:
        assign(frame, target, value)


@STATEMENTS.on(ast.AnnAssign)
def _annotated(frame: Frame, node: ast.AnnAssign) -> None:
    """As in Python, a variable's annotation does nothing."""
    if node.value is not None:
        assign(frame, node.target, evaluate(frame, node.value))


@STATEMENTS.on(ast.AugAssign)
def _augmented(frame: Frame, node: ast.AugAssign) -> None:
    def update(old: Any) -> Any:
        return call(OPERATORS[type(node.op)].in_place, old, evaluate(frame, node.value))

    target = node.target
    if isinstance(target, ast.Name):
        assign(frame, target, update(evaluate(frame, target)))
        return
    owner = evaluate(frame, target.value)
    if isinstance(target, ast.Attribute):
        owner = present(owner, AttributeError)
        old = load_attribute(owner, target.attr)
        new = update(old)
        if not (_changed_in_place(old, new) and _takes_attribute(owner, target.attr)):
            _store_attribute(owner, target.attr, new)
        return
    key = evaluate(frame, target.slice)
    old = call(operator.getitem, owner, key)
    new = update(old)
    is_view = isinstance(owner, ArrayValue) and _is_basic_index(key)
    if not (_changed_in_place(old, new) and (is_view or class_of(owner) in (list, dict))):
        call(operator.setitem, owner, key, new)


def _changed_in_place(old: Any, new: Any) -> bool:
    """If so, storing the result where it came from does nothing."""
    return new is old and isinstance(old, ArrayValue)


def _takes_attribute(owner: Any, name: str) -> bool:
    """Whether Python would simply store it."""
    cls: Any = class_of(owner)
    if active_heap.get() and has_plain_instances(cls):
        member, hook = (class_member(owner, each) for each in (name, "__setattr__"))
        return hook is MISSING and (member is MISSING or isinstance(member, MemberDescriptorType))
    is_field = isinstance(owner, Record) and name in owner.fields
    return is_field and dataclasses.is_dataclass(cls) and cls.__setattr__ is object.__setattr__


def _is_basic_index(key: Any) -> bool:
    return all(
        item is None
        or item is ...
        or isinstance(item, slice)
        or ((type := scalar_type(item)) is not None and type.kind in "iu")
        for item in (key if isinstance(key, tuple) else [key])
    )


@STATEMENTS.on(ast.Delete)
def _delete(frame: Frame, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            call(operator.delitem, evaluate(frame, target.value), evaluate(frame, target.slice))
            continue
        if isinstance(target, ast.Attribute) and active_heap.get():
            call(delattr, present(evaluate(frame, target.value), AttributeError), target.attr)
            continue
        if not isinstance(target, ast.Name) or frame.key(target.id) != target.id:
            raise CompileError(
                "`del` works only on items, attributes and variables that no other function sees",
                help="leave it out",
            )
        evaluate(frame, target)
        variables.store(frame, target.id, UNBOUND)
