"""`convert-py-to-upstream`: write `py` ops so that any MLIR tool takes them.

What upstream ops can say, they say. Each of the others becomes a call of a private *stand-in*
function, whose body does something reasonable, and whose attributes let `from_upstream` undo this.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from dialects import arith, cf, func, py, scf, ub
from dialects.py.attributes import PY_FORM
from dialects.py.boxes import digest_of, has_boxes, retype
from dialects.py.checks import TEMPLATES, TYPE_NAMES, CheckOp
from dialects.py.exceptions import PLAIN_OPS
from ir import builder, kinds
from ir.attributes import UNIT, Attribute, DictAttr, IntegerAttr, StringAttr
from ir.builtin import Module
from ir.core import Op, Value
from ir.location import UNKNOWN
from ir.passes.manager import register_pass
from ir.symbols import symbols_of
from ir.traits import TERMINATOR
from ir.types import FloatType, FunctionType, IntegerType, i1, i64

STAND_IN = "pydsl.call"
"""On a call: the kind of op that it stands for. The next four hold that op's properties."""
EXCEPTION, ARGUMENTS, TYPES, AXIS = (
    "pydsl.exception",
    "pydsl.arguments",
    "pydsl.types",
    "pydsl.axis",
)
FUNCTION, SIGNATURE, ISOLATED = "pydsl.function", "pydsl.signature", "pydsl.isolated"
"""On the stand-in for a `py.call`: its properties."""
PROPERTIES = "pydsl.properties"
"""On the stand-in for an op on boxes or on exceptions: all of its properties."""
BOXES = "pydsl.boxes"
"""On a module: its pointers in address space 1 stand for `!py.box`."""
TRY = "pydsl.try"
"""On an `scf.execute_region`: it stands for a `py.try`, in which nothing is taken to raise."""
BROADCAST_AXES = "pydsl.stretch"
"""On a `memref.reinterpret_cast`: the axes of the `py.broadcast` that it stands for."""


@register_pass("convert-py-to-upstream")
def to_upstream(root: Op) -> None:
    """Replace `py` ops by upstream ops and calls of stand-in functions."""
    declared: dict[Module, set[str]] = {}
    if has_boxes(root):
        from dialects.py.box_stand_ins import POINTER

        retype(root, py.box, POINTER)
        root.set_attribute(BOXES, UNIT)
    for op in [op for op in root.walk() if op.dialect == "py" and not op.has(TERMINATOR)]:
        with builder.before(op):
            new = _upstream_form(op)
        new.attributes = {**op.attributes, **new.attributes}
        if isinstance(new, func.Call) and (module := op.enclosing(Module)) is not None:
            if module not in declared:
                declared[module] = set(symbols_of(module))
            if new.callee not in declared[module]:
                declared[module].add(new.callee)
                with builder.at_end(module.body.entry, UNKNOWN):
                    _define_stand_in(op, new)
        op.replace(new.results)
    root.set_attribute(PY_FORM, None)


def in_upstream_form(module: Module) -> Module:
    """A copy of a module, without `py` ops."""
    to_upstream(copy := module.clone())
    return copy


def drop_implicit_checks(root: Op) -> None:
    """A module with a `py.try` keeps them, since there a check may decide the result."""
    for op in () if root.find(py.Try) else root.walk():
        if isinstance(op, CheckOp) and op.implicit:
            op.erase()


def drop_checks(root: Op) -> None:
    for op in root.walk():
        if py.Check.of(op) is not None or isinstance(op, py.CheckStack):
            op.erase()


def _upstream_form(op: Op) -> Op:
    match op:
        case py.WrapIndex() | py.Broadcast():
            new = op.expand().owner
            assert isinstance(new, Op)
            if isinstance(op, py.Broadcast):
                new.set_attribute(BROADCAST_AXES, kinds.I64_LIST.wrap(op.axes))
            return new
        case py.RaiseUnless(arguments=[str(template)], values=[], capture=None):
            return cf.Assert(op.condition, f"{op.exception}: {template.format()}")
        case py.RaiseUnless():
            name = op.exception
            known_as = StringAttr(name) if op.capture is None else IntegerAttr(op.capture, i64)
            details = {EXCEPTION: known_as, **_report(op.arguments, op.types)}
            return _call(op, "raise", [name, *_type_names(op)], details)
        case py.Print():
            return _call(op, "print", _type_names(op), _report([op.template], op.types))
        case py.Call():
            details = {FUNCTION: StringAttr(op.function), SIGNATURE: IntegerAttr(op.signature, i64)}
            details |= {ISOLATED: UNIT} if op.isolated else {}
            return _call(op, "python", [str(op.signature), *_type_names(op)], details)
        case py.CheckIndex():
            return _call(op, "check_index", details={AXIS: IntegerAttr(op.axis, i64)})
        case py.CheckOverflow():
            return _call(op, f"check_{op.kind}")
        case py.Clear():
            from dialects import linalg

            return linalg.fill(op.zero, op.buffer)
        case py.Retain():
            return _call(op, "retain", _type_names(op))
        case py.ConstantBox():
            details = {PROPERTIES: DictAttr(op.properties)}
            return _call(op, "constant_box", [digest_of(op.items)], details)
        case _ if isinstance(op, py.BoxOp) or op.name in PLAIN_OPS:
            numbers = [
                "_".join(re.findall(r"\b\d+|unit", str(p))) or "_" for p in op.properties.values()
            ]
            details = {PROPERTIES: DictAttr(op.properties)}
            return _call(op, op.name.removeprefix("py."), [*_type_names(op), *numbers], details)
        case py.Libm():
            call = func.Call(op.function, op.operands, [op.type])
            call.set_attribute(STAND_IN, StringAttr("libm"))
            return call
        case py.Try():
            return _execute_region(op)
    return _call(op, op.name.removeprefix("py."))


def _execute_region(op: py.Try) -> Op:
    for end in op.yields():
        with builder.before(end):
            scf.Yield([arith.constant(False, i1), ub.Poison(py.EXCEPTION).result, *end.values])
        end.erase()
    region = scf.ExecuteRegion(op.result_types, no_inline=True, body=op.body.take())
    region.set_attribute(TRY, UNIT)
    return region


def _call(
    op: Op, kind: str, variant: Sequence[str] = (), details: dict[str, Attribute] | None = None
) -> Op:
    call = func.Call(".".join(["pydsl", kind, *variant]), op.operands, [v.type for v in op.results])
    call.attributes = {STAND_IN: StringAttr(kind), **(details or {})}
    return call


def _type_names(op: Op) -> list[str]:
    values = (*op.operands, *op.results)
    return ["".join(filter(str.isalnum, str(v.type).replace("?", "n"))) for v in values]


def _report(arguments: Sequence[str | int], types: Sequence[str]) -> dict[str, Attribute]:
    return {ARGUMENTS: TEMPLATES.wrap(arguments), TYPES: TYPE_NAMES.wrap(types)}


def _define_stand_in(op: Op, call: func.Call) -> None:
    type = FunctionType([v.type for v in call.operands], [v.type for v in call.results])
    if isinstance(op, py.Libm):
        func.Func.declare(call.callee, type)
        return
    with func.Func(call.callee, type, "private", no_inline=True).body as body:
        if isinstance(op, py.BoxOp):
            from dialects.py.box_stand_ins import build_body

            func.Return(build_body(op, body.arguments))
            return
        _stand_in_body(op, body.arguments)
        func.Return([ub.Poison(result).result for result in type.results])


def _stand_in_body(op: Op, arguments: Sequence[Value]) -> None:
    match op:
        case py.RaiseUnless():
            cf.Assert(arguments[0], op.exception)
        case py.Call():
            cf.Assert(arith.constant(False, i1), f"RuntimeError: `{op.function}` needs Python")
        case py.Reraise():
            cf.Assert(arith.constant(False, i1), "an exception was raised again")
        case py.CheckIndex():
            cf.Assert(arith.CmpI("ult", *arguments).result, "IndexError: index out of bounds")
        case py.CheckOverflow():
            fits = arith.XOrI(op.build_failure(arguments), arith.constant(True, i1)).result
            cf.Assert(fits, "OverflowError: int too large")
        case py.Print():
            from dialects import vector

            for value in arguments:
                if isinstance(value.type, IntegerType | FloatType):
                    vector.Print(value)
