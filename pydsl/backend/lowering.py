"""Lowers to the llvm dialect, replacing each stand-in by code that uses the run-time library."""

from __future__ import annotations

import builtins
import ctypes
import functools
from collections.abc import Callable, Sequence

from dialects import func, llvm, memref
from dialects.hints import PURE
from dialects.lowering.to_llvm import Index, Lowered, Unranked, descriptors
from dialects.lowering.to_llvm.conventions import Conventions
from dialects.lowering.to_llvm.values import convert_type, size_of
from dialects.py import conventions
from dialects.py.conventions import tag_of
from ir.attributes import ArrayAttr, Attribute, IntegerAttr, StringAttr
from ir.core import Op, Value
from ir.passes.manager import register_pass
from ir.types import (
    ContainerType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    element_type,
    f32,
    f64,
    i1,
    i8,
    i64,
)
from pydsl.backend.calling import Calling, is_exported
from pydsl.runtime.abi import ALIGNMENT
from pydsl.runtime.runner_utils import HELPERS, dtype_name

_CALL_WORK = 32

_OVERFLOWS = {
    "check_add": ("sadd.with.overflow", "addition"),
    "check_sub": ("ssub.with.overflow", "subtraction"),
    "check_mul": ("smul.with.overflow", "multiplication"),
}


class NativeLowering(Calling):
    def lower_module(self) -> None:
        calls = self.module.find(func.Call)
        stand_ins = {call.callee for call in calls if tag_of(call)}
        self.polling = {c.enclosing(func.Func) for c in calls if tag_of(c) == conventions.POLL}
        self.foreign = set()
        exported = []
        for op in self.module.children():
            if not isinstance(op, func.Func):
                continue
            if op.sym_name in stand_ins:
                op.erase()
            elif op.body.blocks:
                exported += [op] if is_exported(op) and PURE not in op.attributes else []
            elif conventions.ROUTINE not in op.attributes and PURE not in op.attributes:
                self.foreign.add(op.sym_name)
                op.erase()
        tasks = {call.callee for call in calls if conventions.FORK in call.attributes}
        called = {call.callee for call in calls}
        self.entered_by_twin = tasks | {function.sym_name for function in exported} - called
        super().lower_module()
        for function in exported:
            if conventions.ROUTINE not in function.attributes:
                name, types = self.names[function.sym_name], function.function_type.inputs
                self.point.location = function.location
                self.define_twin(name, types, leading=[llvm.ptr], linkage="external")

    def enter(self, function: func.Func, arguments: Sequence[Value]) -> list[Lowered]:
        values = super().enter(function, arguments)
        if function in self.polling:
            self.active.fuel = self.stack_slot(i64)
            self.load_fuel()
        return values

    def lower(self, op: Op) -> None:
        if isinstance(op, memref.Global) and op.initial_value is None:
            if op.sym_name in {user.symbol for user in self.module.find(memref.GetGlobal)}:
                raise op.error("has no initial value, and nothing outside the module defines it")
            super().lower(op)
        elif not isinstance(op, func.Call):
            super().lower(op)
        elif (tag := tag_of(op)) is not None:
            lower: Callable[[func.Call], None] = getattr(
                self, "_overflow" if tag in _OVERFLOWS else f"_{tag}"
            )
            lower(op)
        elif op.callee in self.foreign:
            self._foreign(op)
        else:
            super().lower(op)

    # Reports

    def report(
        self, site: Value, values: Sequence[Lowered] = (), types: Sequence[Type] = ()
    ) -> Value:
        return self.library(
            "pydsl_report", self.active.context, site, self.spill(values, types)
        ).result

    def report_operands(self, site: Value, operands: Sequence[Value]) -> Value:
        return self.report(site, [self.get(v) for v in operands], [v.type for v in operands])

    def throw(self, op: Op, exception: str, message: str) -> None:
        template = message.replace("{", "{{").replace("}", "}}")
        self.report(self.site(op, "raise", exception=exception, arguments=[template]))
        self.give_up()

    def fail(self, op: Op, message: str) -> None:
        name, colon, text = message.partition(": ")
        cls = getattr(builtins, name, None)
        if colon and isinstance(cls, type) and issubclass(cls, BaseException):
            self.throw(op, name, text)
        else:
            self.throw(op, "AssertionError", message)

    def _raise(self, op: func.Call) -> None:
        ok, *values = op.operands
        with self.when(self.value(ok), unless=True, unlikely=True):
            exception = _plain(op.attributes[conventions.EXCEPTION])
            site = self.site(op, "raise", exception=exception, **_details(op, values))
            self.report_operands(site, values)
            self.give_up()

    def _print(self, op: func.Call) -> None:
        site = self.site(op, "print", **_details(op, op.operands))
        self.give_up_if(self.report_operands(site, op.operands))

    def _check_index(self, op: func.Call) -> None:
        with self.when(llvm.ICmp("uge", *self.values(op.operands)).result, unlikely=True):
            axis = _plain(op.attributes[conventions.AXIS])
            self.report_operands(self.site(op, "index", axis=axis), op.operands)
            self.give_up()

    def _overflow(self, op: func.Call) -> None:
        intrinsic, noun = _OVERFLOWS[tag_of(op) or ""]
        operands = self.values(op.operands)
        pair = llvm.intrinsic(intrinsic, operands, llvm.StructType([operands[0].type, i1]))
        with self.when(llvm.ExtractValue(pair.result, (1,)).result, unlikely=True):
            self.throw(op, "OverflowError", f"the result of an int {noun} does not fit in 64 bits")

    def _check_stack(self, op: func.Call) -> None:
        here = llvm.PtrToInt(llvm.StackSave(llvm.ptr).result, i64).result
        limit = llvm.Load(self.context_field("stack_limit"), i64).result
        with self.when(llvm.ICmp("ult", here, limit).result, unlikely=True):
            self.give_up_if(self.report(self.site(op, "stack")))
        self._spend(op, self.index(_CALL_WORK))

    def _poll(self, op: func.Call) -> None:
        self._spend(op, self.value(op.operands[0]))

    def _spend(self, op: Op, work: Value) -> None:
        fuel = self.active.fuel or self.context_field("fuel")
        left = llvm.Sub(llvm.Load(fuel, i64).result, work).result
        llvm.Store(left, fuel)
        with self.when(llvm.ICmp("slt", left, self.index(0)).result, unlikely=True):
            status = self.library("pydsl_poll", self.active.context, self.site(op, "poll"))
            self.load_fuel()
            self.give_up_if(status.result)

    # Memory

    def allocate(self, op: Op, size: Index, alignment: int) -> tuple[Value, Value]:
        padding = alignment if alignment > ALIGNMENT else 0
        if isinstance(op, memref.Alloc) and op.type.layout is None and not padding:
            # The library multiplies these itself, so that it can notice an overflow.
            unit, extents = size_of(op.type.element), self.indices(op.mixed_sizes)
        else:
            unit, extents = 1, [self.add(size, padding)]
        numbers = [self.index(number) for number in (unit, len(extents), *extents)]
        words = self.spill(numbers, [i64] * len(numbers))
        site = self.site(op, "allocate")
        data: Value = self.library("pydsl_allocate", self.active.context, site, words).result
        with self.when(self.is_nonzero(data), unless=True, unlikely=True):
            self.give_up()
        header = self.advance(data, -ALIGNMENT, i8, inbounds=False)
        if padding:
            negated = llvm.Sub(self.index(0), llvm.PtrToInt(data, i64).result).result
            data = self.advance(data, llvm.And(negated, self.index(alignment - 1)).result, i8)
        return header, data

    def free(self, op: Op, allocated: Value) -> None:
        if isinstance(op, memref.Dealloc):
            # Tested here, so that a buffer on the stack costs no call.
            with self.when(self.is_nonzero(allocated)):
                self.library("pydsl_release", self.active.context, allocated)

    def unowned(self, pointer: Value) -> Value:
        return self.zero(llvm.ptr)

    def _retain(self, op: func.Call) -> None:
        allocated = descriptors.pointers(self, self.get(op.operands[0]))[0]
        with self.when(self.is_nonzero(allocated)):
            self.library("pydsl_retain", allocated)

    # Functions that the module only declares

    def _libm(self, op: func.Call) -> None:
        result = self.call_pure(op.callee, self._c_arguments(op), convert_type(op.result.type))
        self.bind(op.results, self.unpack(result, [op.result.type]))

    def _c_arguments(self, op: Op) -> list[Value]:
        return self.to_arguments([self.get(v) for v in op.operands], [v.type for v in op.operands])

    def _foreign(self, op: func.Call) -> None:
        name = op.callee.removeprefix("_mlir_ciface_")
        types = [value.type for value in op.operands]
        if name in HELPERS and not op.results:
            self.helper(op, name, [self.get(value) for value in op.operands], types)
            return
        in_memory = any(isinstance(v.type, ContainerType) for v in (*op.operands, *op.results))
        if in_memory or len(op.results) > 1 or not hasattr(_process(), name):
            raise op.error(f"calls @{op.callee}, which has no body and is no function of C")
        result = convert_type(op.result.type) if op.results else None
        call = self.call_external(name, self._c_arguments(op), result)
        self.bind(op.results, self.unpack(call.result, [op.result.type]) if result else [])

    def helper(self, op: Op, name: str, values: Sequence[Lowered], types: Sequence[Type]) -> None:
        """Call one of the functions that upstream's runner has, which are written in Python."""
        operands = []
        for value, type in zip(values, types, strict=True):
            if (dtype := dtype_name(str(element_type(type)))) is None:
                raise op.error(f"cannot print a value of type {type}")
            rank = type.rank if isinstance(type, MemRefType) else None
            operands.append(
                [dtype, rank] if rank is not None or isinstance(value, Unranked) else dtype
            )
        site = self.site(op, "helper", name=name, types=operands)
        self.give_up_if(self.report(site, values, types))

    def print_text(self, op: Op, text: str) -> None:
        template = text.replace("{", "{{").replace("}", "}}")
        self.give_up_if(self.report(self.site(op, "print", arguments=[template], types=[])))

    def print_number(self, op: Op, value: Value, type: Type) -> None:
        if isinstance(type, FloatType) and type.width <= 64:
            widened = value if type in (f32, f64) else llvm.FPExt(value, f32).result
            self.helper(op, "printF64", [widened], [widened.type])
        elif isinstance(type, IntegerType | IndexType) and type.width <= 64:
            unsigned = isinstance(type, IndexType) or type.signedness == "unsigned"
            extend = llvm.ZExt if unsigned or type.width == 1 else llvm.SExt
            widened = value if type.width == 64 else extend(value, i64).result
            self.helper(op, "printU64" if unsigned else "printI64", [widened], [i64])
        else:
            Conventions.print_number(self, op, value, type)


@functools.cache
def _process() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _plain(attribute: Attribute) -> object:
    if isinstance(attribute, ArrayAttr):
        return [_plain(item) for item in attribute.items]
    assert isinstance(attribute, StringAttr | IntegerAttr)
    return attribute.value


def _details(op: Op, values: Sequence[Value]) -> dict[str, object]:
    """What a `raise` or a `print` makes of its values, and their types."""
    names = _plain(op.attributes[conventions.TYPES])
    assert isinstance(names, list)
    types = [
        [name, value.type.rank] if isinstance(value.type, MemRefType) else name
        for name, value in zip(names, values, strict=True)
    ]
    return {"arguments": _plain(op.attributes[conventions.ARGUMENTS]), "types": types}


@register_pass("pydsl-convert-to-llvm")
def convert_to_llvm(module: Op) -> None:
    """Lower to the llvm dialect, with a context argument, a status and counted buffers."""
    NativeLowering(module).run()
