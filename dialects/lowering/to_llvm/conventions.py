"""Upstream's conventions for calls, allocation and printing, which a back end may override."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dialects import func, llvm
from dialects.lowering.to_llvm.packing import Packer
from dialects.lowering.to_llvm.values import Index, Lowered
from ir.attributes import Attribute
from ir.core import Op, Value
from ir.types import FloatType, IndexType, IntegerType, Type, f32, f64, i8, i64

#: What `malloc` guarantees.
MALLOC_ALIGNMENT = 16

_PRINTERS = {"( ": "printOpen", " )": "printClose", ", ": "printComma", "\n": "printNewline"}


class Conventions(Packer):
    def symbol(self, name: str) -> str:
        """The name in LLVM of a function or a global that the source module has."""
        return name

    def declare(self, function: func.Func) -> llvm.Func:
        """The LLVM function, without its body."""
        type = function.function_type
        inputs = self.argument_types(type.inputs)
        is_local = function.sym_visibility == "private" and bool(function.body.blocks)
        return llvm.Func(
            self.symbol(function.sym_name) if function.body.blocks else function.sym_name,
            llvm.FunctionType(self.packed_type(type.results), inputs),
            linkage="internal" if is_local else "external",
            arg_attrs=self.argument_attributes(function),
            no_inline=function.no_inline,
        )

    def argument_attributes(self, function: func.Func) -> list[dict[str, Attribute]] | None:
        """Each argument's `llvm.` attributes. Those of a memref go to its aligned pointer."""
        found: list[dict[str, Attribute]] = []
        for type, given in zip(
            function.function_type.inputs, function.arg_attrs or (), strict=False
        ):
            parts: list[dict[str, Attribute]] = [{} for _ in self.argument_types([type])]
            parts[min(1, len(parts) - 1)] = _for_llvm(given)
            found += parts
        return found if any(found) else None

    def enter(self, function: func.Func, arguments: Sequence[Value]) -> list[Lowered]:
        """Start a function's body, and give what its source arguments are."""
        return self.from_arguments(function.function_type.inputs, iter(arguments))

    def leave(self, op: Op, values: Sequence[Lowered]) -> None:
        """Return what the operands of `op` became."""
        llvm.Return(self.pack(values, [value.type for value in op.operands]))

    def call(self, op: Op, callee: str | Value, values: Sequence[Lowered]) -> list[Lowered]:
        """Call a function, by its name in LLVM or through a pointer, and give its results."""
        types = [value.type for value in op.operands[len(op.operands) - len(values) :]]
        arguments = self.to_arguments(values, types)
        results = [value.type for value in op.results]
        returned = self.packed_type(results) if results else None
        if isinstance(callee, str):
            call = llvm.Call(arguments, returned, callee)
        else:
            call = llvm.Call([callee, *arguments], returned)
        return self.unpack(call.result if results else None, results)

    def allocate(self, op: Op, size: Index, alignment: int) -> tuple[Value, Value]:
        """The allocated and the aligned pointer of `size` new bytes on the heap."""
        padding = alignment if alignment > MALLOC_ALIGNMENT else 0
        start = self.call_external("malloc", [self.index(self.add(size, padding))], llvm.ptr).result
        return start, self.align(start, alignment) if padding else start

    def align(self, pointer: Value, alignment: int) -> Value:
        """Round an address up to a multiple of `alignment`."""
        negated = llvm.Sub(self.index(0), llvm.PtrToInt(pointer, i64).result).result
        return self.advance(pointer, llvm.And(negated, self.index(alignment - 1)).result, i8)

    def free(self, op: Op, allocated: Value) -> None:
        self.call_external("free", [allocated])

    def unowned(self, pointer: Value) -> Value:
        """The allocated pointer of a buffer on the stack or in a global."""
        return pointer

    def fail(self, op: Op, message: str) -> None:
        """End the block in which an assertion has failed."""
        self.call_external("puts", [self.string(message)])
        self.call_external("abort", [])
        llvm.Unreachable()

    def print_text(self, op: Op, text: str) -> None:
        """Print text or punctuation for `vector.print`."""
        if text in _PRINTERS:
            self.call_external(_PRINTERS[text], [])
        else:
            self.call_external("printString", [self.string(text)])

    def print_number(self, op: Op, value: Value, type: Type) -> None:
        """Print a number, whose source type is `type`, for `vector.print`."""
        if isinstance(type, FloatType) and type.width <= 64:
            widened = value if type in (f32, f64) else llvm.FPExt(value, f32).result
            self.call_printer(op, "printF64" if type is f64 else "printF32", widened)
        elif isinstance(type, IntegerType | IndexType) and type.width <= 64:
            unsigned = isinstance(type, IndexType) or type.signedness == "unsigned"
            extend = llvm.ZExt if unsigned or type.width == 1 else llvm.SExt
            widened = value if type.width == 64 else extend(value, i64).result
            self.call_printer(op, "printU64" if unsigned else "printI64", widened)
        else:
            raise op.error(f"cannot print a value of type {type}")

    def call_printer(self, op: Op, name: str, number: Value) -> None:
        self.call_external(name, [number])


def _for_llvm(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
    return {key: value for key, value in attributes.items() if key.startswith("llvm.")}
