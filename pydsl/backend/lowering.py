"""Lowers to the llvm dialect, replacing each `py` op by code that uses the run-time library."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from typing_extensions import override

from dialects import func, llvm, memref, py
from dialects.analysis.aliasing import Aliases
from dialects.hints import PURE
from dialects.lowering.to_llvm import Index, Lowered, Unranked, descriptors
from dialects.lowering.to_llvm.values import convert_type, size_of
from dialects.py.attributes import CAUGHT, FOREIGN, FORK, INDIRECT, ROUTINE
from dialects.py.boxes import retype
from dialects.py.exceptions import PLAIN_OPS
from dialects.py.from_upstream import register_pass
from ir.attributes import StringAttr
from ir.core import Op, Value
from ir.types import ContainerType, MemRefType, Type, element_type, i1, i8, i64
from pydsl.backend.boxes import BoxLowering
from pydsl.backend.calling import is_exported, read_words, words_of
from pydsl.backend.catching import Catching
from pydsl.backend.indirect import IndirectCalls
from pydsl.backend.target import is_c_function
from pydsl.runtime.abi import ALIGNMENT, FOREIGN_PREFIX
from pydsl.runtime.exceptions import class_number
from pydsl.runtime.runner_utils import HELPERS, dtype_name

_CALL_COST = 32

_OVERFLOWS = {
    "add": ("sadd.with.overflow", "addition"),
    "sub": ("ssub.with.overflow", "subtraction"),
    "mul": ("smul.with.overflow", "multiplication"),
}


class NativeLowering(IndirectCalls, BoxLowering, Catching):
    @override
    def lower_module(self) -> None:
        self.boxes = retype(self.module, py.box, llvm.ptr)
        calls = self.module.find(func.Call)
        self.polling = {poll.enclosing(func.Func) for poll in self.module.find(py.Poll)}
        self.shares_memory = Aliases(self.module).has_opaque_calls
        self.catches = bool(self.module.find(py.Catch))
        self.foreign: dict[str, func.Func] = {}
        exported = []
        for op in self.module.children():
            if not isinstance(op, func.Func):
                continue
            if op.body.blocks:
                exported += [op] if is_exported(op) and PURE not in op.attributes else []
            elif ROUTINE not in op.attributes and PURE not in op.attributes:
                self.foreign[op.sym_name] = op
                op.detach()
        tasks = {call.callee for call in calls if FORK in call.attributes}
        called = {call.callee for call in calls}
        self.called_by_wrapper = tasks | {function.sym_name for function in exported} - called
        super().lower_module()
        for function in exported:
            if ROUTINE not in function.attributes:
                name, types = self.names[function.sym_name], function.function_type.inputs
                self.point.location = function.location
                self.define_wrapper(name, types, leading=[llvm.ptr], linkage="external")

    @override
    def enter(self, function: func.Func, arguments: Sequence[Value]) -> list[Lowered]:
        values = super().enter(function, arguments)
        if function in self.polling:
            self.active.budget = self.stack_slot(i64)
            self.load_budget()
        return values

    @override
    def lower(self, op: Op) -> None:
        if CAUGHT in op.attributes and self.active.landing is None:
            self.lower_caught(op, self.lower)
        elif isinstance(op, memref.Global) and op.initial_value is None:
            if op.sym_name in {user.symbol for user in self.module.find(memref.GetGlobal)}:
                raise op.error("has no initial value, and nothing outside the module defines it")
            super().lower(op)
        elif op.dialect == "py":
            self._lower_py(op)
        elif isinstance(op, func.Call) and op.callee in self.foreign:
            self._foreign(op)
        elif self.boxes and isinstance(op, memref.Store):
            with self.alias_class("array"):
                super().lower(op)
        else:
            super().lower(op)

    def _lower_py(self, op: Op) -> None:
        match op:
            case py.CheckIndex():
                self._check_index(op)
            case py.CheckOverflow():
                self._overflow(op)
            case py.RaiseUnless():
                self._raise(op)
            case py.Print():
                self._print(op, op.template, op.values, _types(op))
            case py.Call():
                self._call_python(op)
            case py.Poll():
                self._poll(op, self.value(op.cost))
            case py.CheckStack():
                self._check_stack(op)
            case py.Retain():
                self._retain(op)
            case py.BoxOp():
                self.lower_box_op(op)
            case py.Clear():
                pass  # `allocate` has done it.
            case py.Libm():
                self._libm(op)
            case py.WrapIndex() | py.Broadcast():
                self.bind(op.results, [self.expand(op.expand)])
            case _ if op.name in PLAIN_OPS:
                self.lower_exception_op(op)
            case _:
                super().lower(op)

    # Reports

    def report(self, op: Op, kind: str, operands: Sequence[Value] = (), **details: object) -> Value:
        """Have Python act on a site with the values of these operands. Gives 1 if it raised."""
        site = self.site(op, kind, **details)
        words = self.spill(list(map(self.shown, operands)), [v.type for v in operands])
        return self.library("pydsl_report", self.active.context, site, words).result

    def _raise_at(
        self, op: Op, cls: str | int, kind: str, operands: Sequence[Value] = (), **details: object
    ) -> None:
        """Fail at a site. If that may be caught, Python is needed only to copy an array."""
        types = [value.type for value in operands]
        *starts, count = itertools.accumulate(map(words_of, types), initial=0)
        strings = sum(1 << at for at, v in zip(starts, operands, strict=True) if v in self.boxes)
        is_copied = any(isinstance(type, MemRefType) for type in types) or (strings and count > 63)
        if self.active.landing is None or is_copied:
            self.report(op, kind, operands, **details)
        else:
            site = self.site(op, kind, **details)
            words = self.spill(list(map(self.shown, operands)), types)
            numbers = map(self.index, (count, class_number(cls), strings))
            self.library("pydsl_defer", self.active.context, site, words, *numbers)
        self.return_error()

    @override
    def throw(self, op: Op, exception: str, message: str) -> None:
        self._raise_at(op, exception, "raise", exception=exception, arguments=[py.escape(message)])

    @override
    def fail(self, op: Op, message: str) -> None:
        self.throw(op, "AssertionError", message)

    def _raise(self, op: py.RaiseUnless) -> None:
        with self.when(self.value(op.condition), unless=True, unlikely=True):
            cls = op.exception if op.capture is None else op.capture
            details = {"exception": cls, "arguments": op.arguments, "types": _types(op)}
            self._raise_at(op, cls, "raise", op.values, **details)

    def _print(self, op: Op, template: str, values: Sequence[Value], types: list[object]) -> None:
        self.return_error_if(self.report(op, "print", values, arguments=[template], types=types))

    def _call_python(self, op: py.Call) -> None:
        site, gives = self.site(op, "python", name=op.function), [v.type for v in op.results]
        words = self.spill([self.get(v) for v in op.operands], [v.type for v in op.operands])
        results = self.stack_slot(i64, sum(map(words_of, gives))) if gives else self.zero(llvm.ptr)
        arguments = self.active.context, site, self.index(op.signature), words, results
        self.return_error_if(self.library("pydsl_call_python", *arguments).result)
        self.bind(op.results, read_words(self, results, gives))

    def _check_index(self, op: py.CheckIndex) -> None:
        with self.when(llvm.ICmp("uge", *self.values(op.operands)).result, unlikely=True):
            self._raise_at(op, "IndexError", "index", op.operands, axis=op.axis)

    def _overflow(self, op: py.CheckOverflow) -> None:
        intrinsic, noun = _OVERFLOWS[op.kind]
        operands = self.values(op.operands)
        pair = llvm.intrinsic(intrinsic, operands, llvm.StructType([operands[0].type, i1]))
        with self.when(llvm.ExtractValue(pair.result, (1,)).result, unlikely=True):
            self.throw(op, "OverflowError", f"the result of an int {noun} does not fit in 64 bits")

    def _check_stack(self, op: Op) -> None:
        here = llvm.PtrToInt(llvm.StackSave(llvm.ptr).result, i64).result
        limit = llvm.Load(self.context_field("stack_limit"), i64).result
        with self.when(llvm.ICmp("ult", here, limit).result, unlikely=True):
            self.return_error_if(self.report(op, "stack"))
        self._poll(op, self.index(_CALL_COST))

    def _poll(self, op: Op, cost: Value) -> None:
        """A safepoint: take `cost` from the budget, and call the library once that is spent."""
        budget = self.active.budget or self.context_field("budget")
        left = llvm.Sub(llvm.Load(budget, i64).result, cost).result
        llvm.Store(left, budget)
        with self.when(llvm.ICmp("slt", left, self.index(0)).result, unlikely=True):
            status = self.library("pydsl_poll", self.active.context, self.site(op, "poll"))
            self.load_budget()
            self.return_error_if(status.result)

    # Memory

    @override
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
        is_clear = any(isinstance(user, py.Clear) for user in op.results[0].users)
        name = "pydsl_allocate_zeros" if is_clear else "pydsl_allocate"
        data: Value = self.library(name, self.active.context, site, words).result
        with self.when(self.is_nonzero(data), unless=True, unlikely=True):
            self.return_error()
        header = self.advance(data, -ALIGNMENT, i8, inbounds=False)
        return header, self.align(data, alignment) if padding else data

    @override
    def free(self, op: Op, allocated: Value) -> None:
        if isinstance(op, memref.Dealloc):
            # Tested here, so that a buffer on the stack costs no call.
            with self.when(self.is_nonzero(allocated)):
                if self.catches and op.memref.type is py.EXCEPTION:
                    self.library("pydsl_forget", allocated)
                else:
                    self.library("pydsl_release", self.active.context, allocated)

    @override
    def unowned(self, pointer: Value) -> Value:
        return self.zero(llvm.ptr)

    def _retain(self, op: Op) -> None:
        if op.operands[0] in self.boxes:
            self.retain(op.operands[0], self.get(op.operands[0]))
            return
        allocated = descriptors.pointers(self, self.get(op.operands[0]))[0]
        with self.when(self.is_nonzero(allocated)):
            self.library("pydsl_retain", allocated)

    # Functions that the module only declares

    def _libm(self, op: py.Libm) -> None:
        result = self.call_pure(
            op.function, self.c_arguments(op.operands), convert_type(op.result.type)
        )
        self.bind(op.results, self.unpack(result, [op.result.type]))

    def _foreign(self, op: func.Call) -> None:
        declaration = self.foreign[op.callee]
        if INDIRECT in declaration.attributes:
            self.call_indirect(op, declaration)
            return
        name = op.callee.removeprefix("_mlir_ciface_")
        types = [value.type for value in op.operands]
        if name in HELPERS and not op.results:
            self.helper(op, name, [self.get(value) for value in op.operands], types)
            return
        by_value: Sequence[Value] = (*op.operands, *op.results)
        if isinstance(bound := declaration.attributes.get(FOREIGN), StringAttr):
            name, by_value = FOREIGN_PREFIX + bound.value, op.results
        in_memory = any(isinstance(value.type, ContainerType) for value in by_value)
        if in_memory or len(op.results) > 1 or not (bound or is_c_function(name)):
            raise op.error(f"calls @{op.callee}, which has no body and is no function of C")
        result = convert_type(op.result.type) if op.results else None
        call = self.call_external(name, self.c_arguments(op.operands), result)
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
        words = self.spill(values, types)
        self.return_error_if(self.library("pydsl_report", self.active.context, site, words).result)

    @override
    def print_text(self, op: Op, text: str) -> None:
        self._print(op, py.escape(text), (), [])

    @override
    def call_printer(self, op: Op, name: str, number: Value) -> None:
        self.helper(op, "printF64" if name == "printF32" else name, [number], [number.type])


def _types(op: py.RaiseUnless | py.Print) -> list[object]:
    """The type of each value that an op shows, as a site gives it."""
    return [
        [name, value.type.rank] if isinstance(value.type, MemRefType) else name
        for name, value in zip(op.types, op.values, strict=True)
    ]


@register_pass("pydsl-convert-to-llvm")
def convert_to_llvm(module: Op) -> None:
    """Lower to the llvm dialect, with a context argument, a status and counted buffers."""
    NativeLowering(module).run()
