"""Calls of foreign functions through an address, in each convention of `pydsl.indirect`."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence

from dialects import func, llvm
from dialects.lowering.to_llvm import Lowered, MemRef
from dialects.lowering.to_llvm.values import convert_type, size_of, stored_type
from dialects.py.attributes import (
    INDIRECT,
    NEEDS_GIL,
    NUMBA,
    OPAQUE,
    REACHED,
    RETRIED,
    UFUNC,
    WORDS,
    C,
)
from ir.attributes import StringAttr
from ir.core import Op, Value
from ir.types import MemRefType, Type, i32, i64, index
from pydsl.backend.calling import Calling, read_words, words_of

Marks = Container[str]
"""The names of a declaration's attributes."""
_NUMBA_NONE = -2
"""The status with which a function of Numba's returns None."""


class IndirectCalls(Calling):
    """The part of our lowering that calls other libraries."""

    def c_arguments(self, values: Iterable[Value]) -> list[Value]:
        """A memref is passed as the address of its first element."""
        arguments = []
        for value in values:
            if isinstance(value.type, MemRefType):
                first = [0] * value.type.rank
                arguments.append(self.address(self.memref(value), first, value.type.element))
            else:
                arguments += self.to_arguments([self.get(value)], [value.type])
        return arguments

    def call_indirect(self, op: func.Call, declaration: func.Func) -> None:
        marks = declaration.attributes
        convention = given.value if isinstance(given := marks[INDIRECT], StringAttr) else ""
        calls = {C: self._c, UFUNC: self._ufunc, NUMBA: self._numba, WORDS: self._words}
        if convention not in calls or not op.operands or op.operands[0].type is not i64:
            raise op.error(f"calls @{op.callee}, which needs a convention and an i64 address")
        attributes = declaration.arg_attrs or [{}] * len(op.operands)
        pairs = zip(op.operands, attributes, strict=True)
        address, *passed = (value for value, own in pairs if REACHED not in own)
        if OPAQUE in marks and NEEDS_GIL not in marks:
            self.library("pydsl_unlock", self.active.context)
        code = llvm.IntToPtr(self.value(address), llvm.ptr).result
        self.bind(op.results, calls[convention](op, code, passed, marks))

    def _invoke(
        self, code: Value, arguments: Sequence[Value], result: Type | None, marks: Marks
    ) -> llvm.Call:
        state = (
            self.call_external("PyGILState_Ensure", [], i32).result if NEEDS_GIL in marks else None
        )
        call = llvm.Call([code, *arguments], result)
        if state is not None:
            self.call_external("PyGILState_Release", [state])
        return call

    def _take_error(self, op: Op, retry: Callable[[], object] | None = None) -> None:
        """Fail if the callee has set a Python exception."""
        context = self.active.context
        pending = llvm.Load(llvm.Load(self.context_field("pending"), llvm.ptr).result, i64).result
        with self.when(self.is_nonzero(pending), unlikely=True):
            if retry is not None:
                dropped = self.library("pydsl_take_error", context, self.zero(llvm.ptr))
                with self.when(self.is_nonzero(dropped.result)):
                    retry()
            taken = self.library("pydsl_take_error", context, self.site(op, "call"))
            self.return_error_if(taken.result)

    def _c(self, op: Op, code: Value, passed: list[Value], marks: Marks) -> list[Lowered]:
        arguments = self.c_arguments(passed)
        result = convert_type(op.result.type) if op.results else None
        call = self._invoke(code, arguments, result, marks)
        # Like libffi, tell a function that turns out to be variadic how many floats it has.
        inputs = [value.type for value in arguments]
        call.variadic_type = llvm.FunctionType(result or llvm.void, inputs, True)
        if NEEDS_GIL in marks:
            self._take_error(op)
        return self.unpack(call.result, [op.result.type]) if result else []

    def _ufunc(self, op: Op, code: Value, passed: list[Value], marks: Marks) -> list[Lowered]:
        """`void loop(char **places, intp *dimensions, intp *steps, void *data)`.

        The operands are `data`, the dimensions, and then numbers, or memrefs whose first axis is
        the loop's. The results are further outputs, of one element each.
        """
        data, *rest = passed
        dimensions = [self.value(value) for value in rest if value.type is index]
        places, steps, core_steps = list[Value](), list[Value](), list[Value]()
        for value in (*rest[len(dimensions) :], *op.results):
            if isinstance(value.type, MemRefType):
                size = size_of(value.type.element)
                first, *others = (self.multiply(s, size) for s in self.memref(value).strides)
                places += self.c_arguments([value])
                steps.append(self.index(first))
                core_steps += map(self.index, others)
                continue
            places.append(self.stack_slot(i64, words_of(value.type)))
            steps.append(self.index(0))
            if value.owner is not op:
                self.store(self.get(value), places[-1], value.type)

        def run() -> None:
            tables = [self._table(items) for items in (places, dimensions, steps + core_steps)]
            self._invoke(code, [*tables, self.value(data)], None, marks)

        run()
        self._take_error(op, run if RETRIED in marks else None)
        outputs = zip(reversed(places), reversed(op.results), strict=False)
        return [self.load(place, value.type) for place, value in outputs][::-1]

    def _table(self, words: Sequence[Value]) -> Value:
        table = self.stack_slot(i64, len(words))
        for position, word in enumerate(words):
            llvm.Store(word, self.advance(table, position, i64))
        return table

    def _numba(self, op: Op, code: Value, passed: list[Value], marks: Marks) -> list[Lowered]:
        """`i32 f(result *, exception **, arguments...)`. The first result is that it gave one."""
        types = [value.type for value in op.results[1:]]
        layout = llvm.StructType([stored_type(type) for type in types])
        result = self.stack_slot(i64, 1 + sum(map(words_of, types)))
        exception = self.stack_slot(i64)
        arguments = [result, exception, *self.c_arguments(passed)]
        status = self._invoke(code, arguments, i32, marks).result
        is_given = llvm.ICmp("eq", status, self.zero(i32)).result
        is_none = llvm.ICmp("eq", status, self.constant(_NUMBA_NONE, i32)).result
        with self.when(llvm.Or(is_given, is_none).result, unless=True, unlikely=True):
            self._take_error(op)
            words = self.spill([status, llvm.Load(exception, i64).result], [i32, i64])
            self.library("pydsl_report", self.active.context, self.site(op, "numba"), words)
            self.return_error()
        fields = (llvm.GetElementPtr.of(result, [0, n], layout).result for n in range(len(types)))
        return [is_given, *map(self.load, fields, types)]

    def _words(self, op: Op, code: Value, passed: list[Value], marks: Marks) -> list[Lowered]:
        """The packed-argument wrapper of a function in another module of ours."""
        gives = [value.type for value in op.results]
        results = self.stack_slot(i64, 1 + sum(map(words_of, gives)))
        words = self.spill(list(map(self._from_start, passed)), [value.type for value in passed])
        self.save_budget()
        status = self._invoke(code, [self.active.context, results, words], i32, marks).result
        with self.when(self.is_nonzero(status), unlikely=True):
            self.library("pydsl_trace", self.active.context, self.site(op, "call"))
            self.return_error()
        self.load_budget()
        return read_words(self, results, gives)

    def _from_start(self, value: Value) -> Lowered:
        """A memref's offset moves into its pointer, since the callee's type may have none."""
        lowered = self.get(value)
        if not isinstance(lowered, MemRef):
            return lowered
        (first,) = self.c_arguments([value])
        return MemRef(lowered.allocated, first, 0, lowered.sizes, lowered.strides)
