"""How Python's meaning is written in upstream dialects: marks on ops, and tagged calls.

What no upstream op expresses is a call to a private *stand-in* function. Its body does something
reasonable under upstream's passes; our back end replaces the call, going by the call's tag.
"""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith, cf, func
from ir import builder
from ir import types as mlir
from ir.attributes import UNIT, ArrayAttr, Attribute, IntegerAttr, StringAttr
from ir.builtin import Module
from ir.core import Op, Value
from ir.location import UNKNOWN
from ir.symbols import symbols_of

UNSIGNED = "pydsl.unsigned"
"""On an argument or result: its integers are unsigned."""
DISJOINT = "pydsl.disjoint"
"""On the entry function: no argument that is written overlaps another, or itself."""
CHECKED = "pydsl.checked"
"""On addi, subi and muli: overflow raises. On a load, store, extract or insert: so does an index
out of bounds. On a subview or extract_slice it lists the axes whose offset is such an index.
Negative indices are already wrapped. On an alloc or empty: so does a size beyond 64 bits."""
PARALLEL = "pydsl.parallel"
"""On an `scf.for`: it is a `prange`, whose carried values must be reductions."""
ROWS = "pydsl.rows"
"""On an `scf.for` from 0 in steps of 1: each iteration works on rows of its own, in any order."""
AFFINE = "pydsl.affine"
"""On an `scf.for`: it is an `affine_range`, which the front end goes on to make an `affine.for`."""
MASKED = "pydsl.masked"
"""On a nest of loops over a mask: it is `packed = array[mask]`, or `array[mask] = packed`."""
PACK, UNPACK = "pack", "unpack"
COLD = "pydsl.cold"
"""On a loop: it is a fallback that seldom runs, so it is not worth optimising."""
OPTIMIZED = "pydsl.optimized"
"""On a module: its loops are already as they should run, so they need only be lowered."""

MAX_EXTENT = 2**62
"""No array is longer on any axis, so a little arithmetic on extents cannot overflow."""
IN_ORDER = "pydsl.in_order"
"""On what was a parallel loop: why it runs in order after all."""
PAID = "pydsl.paid"
"""On an `scf.for`: a poll further out has paid for all of its work."""

TAG = "pydsl.call"
"""On a call to a stand-in: which of the following it is."""
RAISE = "raise"
"""(ok, values...): unless ok, raise EXCEPTION with ARGUMENTS."""
PRINT = "print"
"""(values...): write the one template of ARGUMENTS to `sys.stdout`."""
CHECK_INDEX = "check_index"
"""(index, extent): raise IndexError unless 0 <= index < extent. The call has an AXIS. A negative
index was wrapped, so the message subtracts the extent again."""
CHECK_OVERFLOW = {"arith.addi": "check_add", "arith.subi": "check_sub", "arith.muli": "check_mul"}
"""(a, b): raise OverflowError if the signed i64 operation overflows."""
LIBM = "libm"
"""A call to the C library's function of that name, which has no effects, and no stand-in body."""
RETAIN = "retain"
"""(memref): count one more reference to its buffer, which a `memref.dealloc` takes away."""
POLL = "poll"
"""(work): about this many operations follow; now and then, look for a reason to stop."""
CHECK_STACK = "check_stack"
"""(): raise RecursionError if the stack is nearly full."""

FORK = "pydsl.fork"
"""On a call `f(0, count, ...)`: threads may share it, each calling `f(first, last, ...)`."""
ROUTINE = "pydsl.routine"
"""On a declaration: the family of routines that the function belongs to."""

EXCEPTION = "pydsl.exception"
"""The name of a builtin exception, or the index of the capture that found another class."""
ARGUMENTS = "pydsl.arguments"
"""Each is a `str.format` template over the values, or the number of a value to pass as it is."""
TYPES = "pydsl.types"
"""For each value, the `str` of its scalar type, or of its elements' if it is a memref."""
AXIS = "pydsl.axis"

_VARIADIC = (RAISE, PRINT, RETAIN)


def tag_of(op: Op) -> str | None:
    """Which stand-in an op calls, if any. None of them writes to an array."""
    tag = op.attributes.get(TAG)
    return tag.value if isinstance(tag, StringAttr) else None


def unwrapped(op: object) -> tuple[Value, Value] | None:
    """The index and the extent, if this is `select(i < 0, i + n, i)`."""
    if not isinstance(op, arith.Select) or op.result.type not in (mlir.index, mlir.i64):
        return None
    negative, shifted, position = op.operands[0].owner, op.operands[1].owner, op.operands[2]
    if not (isinstance(negative, arith.CmpI) and isinstance(shifted, arith.AddI)):
        return None
    is_sign_test = negative.predicate == "slt" and arith.constant_value(negative.operands[1]) == 0
    if not is_sign_test or negative.operands[0] is not position or position not in shifted.operands:
        return None
    return position, shifted.operands[shifted.operands[0] is position]


def mark_checked(op: Op, axes: Attribute = UNIT) -> None:
    op.set_attribute(CHECKED, axes)


def tagged_call(tag: str, operands: Sequence[Value], variant: str = "", **details: Attribute) -> Op:
    """Call a stand-in. `declare_stand_ins` adds the function itself."""
    types = [str(value.type) for value in operands] if tag in _VARIADIC else []
    spelled = ["".join(filter(str.isalnum, type.replace("?", "n"))) for type in types]
    name = ".".join(filter(None, ["pydsl", tag, variant, *spelled]))
    call = func.Call(name, operands, ())
    call.attributes = {TAG: StringAttr(tag), **{f"pydsl.{k}": v for k, v in details.items()}}
    return call


def report_details(arguments: Sequence[str | int], types: Sequence[str]) -> dict[str, Attribute]:
    """The ARGUMENTS and TYPES of a `raise` or a `print`."""
    return {
        "arguments": ArrayAttr(tuple(map(text_or_number, arguments))),
        "types": ArrayAttr(tuple(map(StringAttr, types))),
    }


def text_or_number(value: str | int) -> Attribute:
    return StringAttr(value) if isinstance(value, str) else IntegerAttr(value, mlir.i64)


def call_libm(name: str, operands: Sequence[Value], result: mlir.Type) -> Value:
    call = func.Call(name, operands, (result,))
    call.set_attribute(TAG, StringAttr(LIBM))
    return call.result


def declare_stand_ins(module: Module) -> None:
    """Add the function of each tagged call that has none yet."""
    known = set(symbols_of(module))
    for call in module.find(func.Call):
        tag = tag_of(call)
        if tag is None or call.callee in known:
            continue
        known.add(call.callee)
        signature = mlir.FunctionType(
            tuple(value.type for value in call.operands), tuple(r.type for r in call.results)
        )
        with builder.at_end(module.body.entry, UNKNOWN):
            function = func.Func(call.callee, signature)
            function.set_property("sym_visibility", StringAttr("private"))
            if tag == LIBM:
                function.regions[0].set_blocks([])
                continue
            function.set_property("no_inline", UNIT)
            with function.regions[0] as body:
                _stand_in_body(tag, call.callee, body.arguments)
                func.Return(())


def _stand_in_body(tag: str, name: str, arguments: Sequence[Value]) -> None:
    if tag == RAISE:
        cf.Assert(arguments[0], name.split(".")[2])
    elif tag == CHECK_INDEX:
        cf.Assert(arith.CmpI("ult", *arguments).result, "IndexError: index out of bounds")
    elif tag == PRINT:
        from dialects import vector

        for value in arguments:
            if isinstance(value.type, mlir.IntegerType | mlir.FloatType):
                vector.Print(value)
    elif tag in CHECK_OVERFLOW.values():
        operation = {"check_add": arith.AddI, "check_sub": arith.SubI, "check_mul": arith.MulI}[tag]
        wide = mlir.IntegerType(128)
        a, b = arguments
        exact = operation(arith.ExtSI(a, wide).result, arith.ExtSI(b, wide).result).result
        wrapped = arith.ExtSI(operation(a, b).result, wide).result
        cf.Assert(arith.CmpI("eq", exact, wrapped).result, "OverflowError: int too large")
