"""The ops that catch exceptions, and those whose failure `pydsl-lower-try` has given an edge."""

from __future__ import annotations

from collections.abc import Callable

from dialects import llvm, py
from dialects.lowering.to_llvm.values import part_types
from ir.core import Block, Op, Value
from ir.types import i1, i64
from pydsl.backend.calling import Calling, read_words, words_of, write_words
from pydsl.runtime.exceptions import class_number


class Catching(Calling):
    """The part of our lowering that deals with `try`."""

    catches: bool
    _has_failed: Value

    def lower_caught(self, op: Op, lower: Callable[[Op], None]) -> None:
        """Lower an op so that the function goes on if it fails, with null for each result."""
        landing = self.active.landing = Block()
        lower(op)
        self.active.landing = None
        parts = self.parts(op.results)
        join = Block([i1, *(part.type for part in parts)])
        llvm.Br(join, [self.zero(i1), *parts])
        self.continue_in(landing)
        llvm.Br(join, [self.constant(1, i1), *(self.zero(part.type) for part in parts)])
        self.continue_in(join)
        joined = iter(join.arguments)
        self._has_failed = next(joined)
        self.bind(op.results, [self.from_parts(value.type, joined) for value in op.results])

    def lower_exception_op(self, op: Op) -> None:
        context = self.active.context
        match op:
            case py.Failed():
                self.bind(op.results, [self._has_failed])
            case py.Catch():
                self._bind_record(op, self.library("pydsl_catch", context).result)
            case py.Resume():
                self.return_error_if(self.index(1))
            case py.Reraise():
                status = self.library("pydsl_reraise", context, self._record(op.exception))
                self.return_error_if(status.result)
            case py.Handle():
                handling = self.context_field("handling")
                self._bind_record(op, llvm.Load(handling, llvm.ptr).result)
                llvm.Store(self._record(op.exception), handling)
            case py.Matches():
                number = class_number(op.class_name if op.capture is None else op.capture)
                arguments = self._record(op.exception), *map(self.index, (number, int(op.exact)))
                answer = self.library("pydsl_matches", context, *arguments)
                self.bind(op.results, [self.is_nonzero(answer.result)])
            case py.Inspect():
                self._inspect(op)
            case py.Chain():
                self._chain(op)
            case py.Slot():
                self._slot(op)
            case py.Exchange():
                place, types = self.value(op.slot), [op.value.type]
                self.bind(op.results, read_words(self, place, types))
                write_words(self, place, [self.get(op.value)], types)

    def _slot(self, op: py.Slot) -> None:
        types = [user.value.type for user in op.place.users if isinstance(user, py.Exchange)][:1]
        place = self.stack_slot(i64, sum(map(words_of, types)))
        nulls = [self.from_parts(type, map(self.zero, part_types(type))) for type in types]
        write_words(self, place, nulls, types)
        self.bind(op.results, [place])

    def _inspect(self, op: py.Inspect) -> None:
        """Python finds the exception in the words, and leaves the results there."""
        words = self.spill([self.get(op.exception)], [py.EXCEPTION])
        site = self.site(op, "inspect", path=op.path, type=op.type_name, converts=op.converts)
        self.return_error_if(self.library("pydsl_report", self.active.context, site, words).result)
        self.bind(op.results, read_words(self, words, op.result_types))

    def _chain(self, op: py.Chain) -> None:
        cause = self.zero(llvm.ptr) if op.cause is None else self._record(op.cause)
        raised, cause = (llvm.PtrToInt(p, i64).result for p in (self._record(op.exception), cause))
        values = [raised, self.index(int(op.has_from)), cause]
        words, site = self.spill(values, [i64] * 3), self.site(op, "chain")
        self.return_error_if(self.library("pydsl_chain", self.active.context, site, words).result)

    def _record(self, exception: Value) -> Value:
        return self.memref(exception).allocated

    def _bind_record(self, op: Op, record: Value) -> None:
        parts = iter([record, record, self.index(0)])
        self.bind(op.results, [self.from_parts(py.EXCEPTION, parts)])
