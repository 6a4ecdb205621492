"""`convert-upstream-to-py`: read the text that `to_upstream`, or any release, has written."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable
from typing import Any

from dialects import arith, cf, func, memref, py, scf
from dialects.memref.layouts import can_cast
from dialects.py.attributes import CAUGHT, PY_FORM
from dialects.py.boxes import retype
from dialects.py.broadcast import broadcast_type
from dialects.py.checks import TEMPLATES, TYPE_NAMES
from dialects.py.exceptions import PLAIN_OPS, Yield
from dialects.py.to_upstream import (
    ARGUMENTS,
    AXIS,
    BOXES,
    BROADCAST_AXES,
    EXCEPTION,
    FUNCTION,
    ISOLATED,
    PROPERTIES,
    SIGNATURE,
    STAND_IN,
    TRY,
    TYPES,
    to_upstream,
)
from dialects.shaped import mixed
from dialects.shaped.extents import is_extent, trace_extent
from ir import builder, kinds
from ir.attributes import UNIT, DictAttr, IntegerAttr
from ir.builtin import Module
from ir.core import Op, Value
from ir.passes import manager
from ir.passes.manager import PassFunction
from ir.types import MemRefType, ShapedType, i64, index

CHECKED = "pydsl.checked"
"""Stands for a check before its op: of overflow, of a new array's size, or of each index. On a
slice it lists the axes whose offsets are checked."""

_WITH_PROPERTIES = {cls.name: cls for cls in py.BoxOp.__subclasses__()} | PLAIN_OPS


@manager.register_pass("convert-upstream-to-py")
def from_upstream(root: Op) -> None:
    """Replace stand-in calls, and the other upstream forms of `py` ops, by those ops."""
    # In a module that the front end made, only a user's own ops can be in upstream form.
    is_foreign = PY_FORM not in root.attributes
    stand_ins = set()
    if BOXES in root.attributes:
        from dialects.py.box_stand_ins import POINTER

        retype(root, POINTER, py.box)
        root.set_attribute(BOXES, None)
    for op in list(root.walk()):
        if isinstance(op, cf.Assert):
            _read_assertion(op)
        elif isinstance(op, arith.Select) and is_foreign:
            _read_wrap(op)
        elif isinstance(op, func.Call) and STAND_IN in op.attributes:
            stand_ins.add(op.callee)
            with builder.before(op):
                new = _read_stand_in(op)
            new.set_attribute(CAUGHT, op.attributes.get(CAUGHT))
            op.replace(new.results)
        elif isinstance(op, scf.ExecuteRegion) and TRY in op.attributes:
            _read_try(op)
        elif isinstance(op, memref.ReinterpretCast) and BROADCAST_AXES in op.attributes:
            _read_broadcast(op)
        elif CHECKED in op.attributes and op.dialect != "affine":
            with builder.before(op):
                _read_checked(op)
            op.set_attribute(CHECKED, None)
    if stand_ins:
        stand_ins -= {call.callee for call in root.find(func.Call)}
        for function in root.find(func.Func):
            if function.sym_name in stand_ins:
                function.erase()
    root.set_attribute(PY_FORM, UNIT)


def register_pass(name: str) -> Callable[[PassFunction], PassFunction]:
    """Name a pass that works on `py` ops. Given a module in upstream form, it leaves it so."""

    def register(function: PassFunction) -> PassFunction:
        def run(root: Op, **options: Any) -> None:
            module = root if isinstance(root, Module) else root.enclosing(Module) or root
            is_foreign = PY_FORM not in module.attributes
            if is_foreign:
                from_upstream(module)
            function(root, **options)
            if is_foreign:
                to_upstream(module)

        functools.update_wrapper(run, function)
        run.__kwdefaults__ = function.__kwdefaults__
        manager.register_pass(name)(run)
        return function

    return register


@register_pass("pydsl-insert-checks")
def insert_checks(module: Op) -> None:
    """Put a check before each op that is marked `pydsl.checked`, as reading the module does."""


def _attribute(op: Op, name: str, kind: kinds.Kind) -> Any:
    attribute = op.attributes.get(name)
    if attribute is None or not kind.accepts(attribute):
        raise op.error(f"requires '{name}', as {kind.description}")
    return kind.unwrap(attribute)


def _read_stand_in(call: func.Call) -> Op:
    def read(name: str, kind: kinds.Kind) -> Any:
        return _attribute(call, name, kind)

    match read(STAND_IN, kinds.STRING), call.operands:
        case "raise", [condition, *values]:
            capture = None
            if isinstance(call.attributes.get(EXCEPTION), IntegerAttr):
                name, capture = call.callee.split(".")[2], read(EXCEPTION, kinds.I64)
            else:
                name = read(EXCEPTION, kinds.STRING)
            arguments, types = read(ARGUMENTS, TEMPLATES), read(TYPES, TYPE_NAMES)
            return py.RaiseUnless(condition, name, arguments, values, types, capture)
        case "print", values:
            template = "".join(read(ARGUMENTS, kinds.array_of(kinds.STRING)))
            return py.Print(template, values, read(TYPES, TYPE_NAMES))
        case "python", arguments:
            function, signature = read(FUNCTION, kinds.STRING), read(SIGNATURE, kinds.I64)
            results = [value.type for value in call.results]
            return py.Call(function, signature, arguments, results, ISOLATED in call.attributes)
        case "check_index", [position, extent]:
            axis = read(AXIS, kinds.I64) if AXIS in call.attributes else 0
            return py.CheckIndex(position, extent, axis)
        case ("check_add" | "check_sub" | "check_mul") as kind, [lhs, rhs]:
            return py.CheckOverflow(kind.removeprefix("check_"), lhs, rhs)
        case "libm", arguments:
            return py.Libm(call.callee, arguments, call.result.type)
        case kind, operands if isinstance(given := call.attributes.get(PROPERTIES), DictAttr):
            if (cls := _WITH_PROPERTIES.get(f"py.{kind}")) is not None:
                types = [value.type for value in call.results]
                return builder.insert(cls.create(operands, types, given.as_dict()))
        case "retain", [buffer]:
            return py.Retain(buffer)
        case "poll", [cost]:
            return py.Poll(cost)
        case "check_stack", []:
            return py.CheckStack()
    raise call.error(f"is marked '{STAND_IN}', but stands for no op that takes these operands")


def _read_try(region: scf.ExecuteRegion) -> None:
    for end in region.yields():
        with builder.before(end):
            Yield(end.values[2:])
        end.erase()
    with builder.before(region):
        op = py.Try(region.result_types, region.body.take())
    op.verify()
    region.replace(op.results)


def _read_assertion(op: cf.Assert) -> None:
    """A message that starts with the name of a builtin exception raises that."""
    name, colon, message = op.message.partition(": ")
    cls = getattr(builtins, name, None)
    if colon and isinstance(cls, type) and issubclass(cls, BaseException):
        with builder.before(op):
            py.raise_unless(op.condition, name, message).attributes = op.attributes
        op.erase()


def _read_wrap(op: arith.Select) -> None:
    """`select(i < 0, i + n, i)`."""
    test, shifted, position = op.operands[0].owner, op.operands[1].owner, op.operands[2]
    if not (isinstance(test, arith.CmpI) and isinstance(shifted, arith.AddI)):
        return
    is_sign_test = test.predicate == "slt" and arith.constant_value(test.rhs) == 0
    is_wrap = is_sign_test and test.lhs is position and position in shifted.operands
    if is_wrap and position.type in (index, i64):
        with builder.before(op):
            op.replace(py.WrapIndex(position, shifted.operands[shifted.lhs is position]).results)
        for part in (test, shifted):
            if not part.result.is_used:
                part.erase()


def _read_broadcast(op: memref.ReinterpretCast) -> None:
    """Another tool may have folded a slice into the source. Then the op stays as it is."""
    axes, source = _attribute(op, BROADCAST_AXES, kinds.I64_LIST), op.source
    op.set_attribute(BROADCAST_AXES, None)
    if not isinstance(source.type, MemRefType) or source.type.rank != op.type.rank:
        return
    for axis, (size, stride) in enumerate(zip(op.mixed_sizes, op.mixed_strides, strict=True)):
        own = _extent_behind(stride) if axis in axes else size
        if own is not None and not _is_extent(own, source, axis):
            return
    sizes = [size if axis in axes else None for axis, size in enumerate(op.mixed_sizes)]
    if can_cast(broadcast_type(source, sizes), op.type):
        with builder.before(op):
            op.replace([memref.cast(py.broadcast(source, sizes), op.type)])


def _is_extent(size: mixed.Index, buffer: Value, axis: int) -> bool:
    parts = size.owner if isinstance(size, Value) else None
    if isinstance(parts, memref.ExtractStridedMetadata) and size in parts.sizes:
        return trace_extent(parts.source, parts.sizes.index(size)) == trace_extent(buffer, axis)
    return is_extent(size, buffer, axis)


def _extent_behind(stride: mixed.Index) -> mixed.Index | None:
    """The extent of the source that the stride of a broadcast axis shows, if it shows one."""
    match stride.owner if isinstance(stride, Value) else None:
        case arith.Select(condition=Value(owner=arith.CmpI(lhs=extent))):
            return extent
    return 1 if mixed.known(stride) == 0 else None


def _read_checked(op: Any) -> None:
    if isinstance(op, arith.AddI | arith.SubI | arith.MulI):
        py.CheckOverflow.of_operation(op.name, op.lhs, op.rhs)
        return
    if op.name in ("memref.alloc", "tensor.empty"):
        py.check_size(mixed.as_values(op.mixed_sizes))
        return
    from dialects import tensor

    # Of an insert_slice's two tensors, the destination is the later.
    array = next(value for value in reversed(op.operands) if isinstance(value.type, ShapedType))
    extent_of = memref.extent if isinstance(array.type, MemRefType) else tensor.extent
    indices = op.mixed_offsets if hasattr(op, "mixed_offsets") else op.indices
    listed = [
        kind for kind in (kinds.I64_LIST, kinds.I64_ARRAY) if kind.accepts(op.attributes[CHECKED])
    ]
    for axis in _attribute(op, CHECKED, listed[0]) if listed else range(len(indices)):
        py.check_index(indices[axis], extent_of(array, axis), axis)
