"""Signatures, calls and returns, as `pydsl.runtime.abi` specifies them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from typing_extensions import override

from dialects import func, llvm
from dialects.lowering.to_llvm import Lowered, Lowering, MemRef
from dialects.lowering.to_llvm.packing import Packer
from dialects.lowering.to_llvm.values import alignment_of, size_of
from dialects.py.attributes import FORK, ROUTINE
from ir.attributes import UNIT, IntegerAttr, StringAttr
from ir.core import Block, Op, Value
from ir.location import CallSiteLocation, Location
from ir.types import MemRefType, Type, UnrankedMemRefType, i8, i32, i64
from pydsl.runtime import sites
from pydsl.runtime.abi import CONVENTIONS, ENTRY_SUFFIX, SYMBOL_PREFIX, CallContext
from pydsl.runtime.words import WORD

SITE = "pydsl.site"
"""Marks a global whose text is a site, as `sites.encode` writes it."""

_COLD: dict[str, Any] = {"passthrough": ["cold"]}

LIBRARY: dict[str, tuple[Type | None, dict[str, Any]]] = {
    "pydsl_allocate": (llvm.ptr, {"res_attrs": [{"llvm.noalias": UNIT}]}),
    "pydsl_allocate_zeros": (llvm.ptr, {"res_attrs": [{"llvm.noalias": UNIT}]}),
    "pydsl_retain": (None, {}),
    "pydsl_release": (None, {}),
    "pydsl_report": (i64, _COLD),
    "pydsl_trace": (None, _COLD),
    "pydsl_defer": (i64, _COLD),
    "pydsl_catch": (llvm.ptr, {}),
    "pydsl_matches": (i64, {}),
    "pydsl_chain": (i64, {}),
    "pydsl_reraise": (i64, {}),
    "pydsl_forget": (None, {}),
    "pydsl_poll": (i64, _COLD),
    "pydsl_parallel": (i64, {}),
    "pydsl_call_python": (i64, {}),
    "pydsl_take_error": (i64, _COLD),
    "pydsl_unlock": (None, {}),
    "pydsl_new_box": (llvm.ptr, {}),
    "pydsl_splice": (i64, {}),
    "pydsl_destroy": (None, {}),
}
"""The result and the properties of each function of the run-time library that code may call."""


@dataclass
class Activation:
    """The hidden arguments and stack slots of the function being lowered."""

    context: Value
    results: Value
    budget: Value | None = None
    """A local copy of the context's poll budget, which LLVM keeps in a register."""
    landing: Block | None = None
    """Where the op being lowered goes if it fails, unless it leaves the function."""
    scratch: dict[int, Value] = field(default_factory=dict)


def words_of(type: Type) -> int:
    return -(-size_of(type) // WORD)


def write_words(to: Packer, words: Value, values: Sequence[Lowered], types: Sequence[Type]) -> None:
    offset = 0
    for value, type in zip(values, types, strict=True):
        place = to.advance(words, offset, i64)
        if isinstance(value, MemRef):
            for index, part in enumerate(to.fields(value)):
                llvm.Store(part, to.advance(place, index, i64))
        else:
            to.store(value, place, type, alignment_of(type))
        offset += words_of(type)


def read_words(to: Packer, words: Value, types: Sequence[Type]) -> list[Lowered]:
    values, offset = [], 0
    for type in types:
        place = to.advance(words, offset, i64)
        if isinstance(type, MemRefType):
            parts = enumerate(to.argument_types([type]))
            loads = (llvm.Load(to.advance(place, i, i64), part).result for i, part in parts)
            values += to.from_arguments([type], loads)
        else:
            values.append(to.load(place, type, alignment_of(type)))
        offset += words_of(type)
    return values


def frames_of(location: Location) -> list[tuple[str, int]]:
    """A place, and then the calls through which it was inlined."""
    frames, pending = [], [location]
    while pending:
        place = pending.pop()
        if isinstance(place, CallSiteLocation):
            pending += [place.caller, place.callee]
        elif place.line:
            frames.append((place.file, place.line))
    return frames


def declared_sites(module: Op) -> dict[str, dict[str, Any]]:
    """The details of each site of a lowered module, by the name of its global."""
    return {
        op.sym_name: json.loads(op.value.value.removesuffix("\0"))
        for op in module.children()
        if SITE in op.attributes
        and isinstance(op, llvm.Global)
        and isinstance(op.value, StringAttr)
    }


def is_exported(function: func.Func) -> bool:
    """Whether Python can call the function."""
    type = function.function_type
    ranked = not any(isinstance(t, UnrankedMemRefType) for t in (*type.inputs, *type.results))
    return function.sym_visibility != "private" and bool(function.body.blocks) and ranked


class Calling(Lowering):
    """The part of our lowering that deals with functions."""

    active: Activation
    called_by_wrapper: set[str]
    shares_memory = False
    """Whether outside code may use an argument's memory meanwhile, so that none is `noalias`."""

    # The context and the library

    def library(self, name: str, *arguments: Value) -> Op:
        result, properties = LIBRARY[name]
        convention = CONVENTIONS.get(name, "ccc")
        call = self.call_external(name, arguments, result, convention=convention, **properties)
        assert isinstance(call, llvm.Call)
        call.convention = convention
        return call

    def site(self, op: Op, kind: str, **details: object) -> Value:
        address = self.string(sites.encode(kind, frames_of(op.location), **details))
        assert isinstance(address.owner, llvm.AddressOf)
        self.symbols[address.owner.symbol].set_attribute(SITE, UNIT)
        return address

    def context_field(self, name: str) -> Value:
        return self.advance(self.active.context, CallContext.offset_of(name), i8)

    def is_nonzero(self, value: Value) -> Value:
        return llvm.ICmp("ne", value, self.zero(value.type)).result

    def return_error(self) -> None:
        if self.active.landing is None:
            llvm.Return(self.constant(1, i32))
        else:
            llvm.Br(self.active.landing)

    def return_error_if(self, status: Value) -> None:
        with self.when(self.is_nonzero(status), unlikely=True):
            self.return_error()

    def save_budget(self) -> None:
        if self.active.budget is not None:
            llvm.Store(llvm.Load(self.active.budget, i64).result, self.context_field("budget"))

    def load_budget(self) -> None:
        if self.active.budget is not None:
            llvm.Store(llvm.Load(self.context_field("budget"), i64).result, self.active.budget)

    def spill(self, values: Sequence[Lowered], types: Sequence[Type]) -> Value:
        """The address of words that hold the values, until the next are spilled."""
        if not values:
            return self.zero(llvm.ptr)
        count = max(8, 1 << sum(map(words_of, types)).bit_length())
        if count not in self.active.scratch:
            self.active.scratch[count] = self.stack_slot(i64, count)
        write_words(self, self.active.scratch[count], values, types)
        return self.active.scratch[count]

    # Functions

    @override
    def symbol(self, name: str) -> str:
        return SYMBOL_PREFIX + name

    @override
    def declare(self, function: func.Func) -> llvm.Func:
        inputs = [llvm.ptr, llvm.ptr, *self.argument_types(function.function_type.inputs)]
        attributes = None if self.shares_memory else self.argument_attributes(function)
        is_local = ROUTINE not in function.attributes
        return llvm.Func(
            self.symbol(function.sym_name),
            llvm.FunctionType(i32, inputs),
            linkage="internal" if is_local else "external",
            arg_attrs=attributes and [{}, {}, *attributes],
            # Inlining a function into its wrapper would only have LLVM optimise it twice.
            no_inline=function.no_inline or function.sym_name in self.called_by_wrapper,
            no_unwind=True,
        )

    @override
    def enter(self, function: func.Func, arguments: Sequence[Value]) -> list[Lowered]:
        self.active = Activation(arguments[0], arguments[1])
        return super().enter(function, arguments[2:])

    @override
    def leave(self, op: Op, values: Sequence[Lowered]) -> None:
        types = [value.type for value in op.operands]
        kept = [self._outliving(value, type) for value, type in zip(values, types, strict=True)]
        write_words(self, self.active.results, kept, types)
        self.save_budget()
        llvm.Return(self.constant(0, i32))

    def _outliving(self, value: Lowered, type: Type) -> Lowered:
        """A value to return. An unranked memref's descriptor moves from the stack to the heap."""
        packed = self.pack([value], [type]) if isinstance(type, UnrankedMemRefType) else None
        return value if packed is None else packed

    @override
    def call(self, op: Op, callee: str | Value, values: Sequence[Lowered]) -> list[Lowered]:
        takes = [value.type for value in op.operands[len(op.operands) - len(values) :]]
        gives = [value.type for value in op.results]
        results = self.stack_slot(i64, sum(map(words_of, gives))) if gives else self.zero(llvm.ptr)
        self.save_budget()
        if FORK in op.attributes and isinstance(callee, str):
            status = self._fork(op, callee, values, takes)
        else:
            arguments = [self.active.context, results, *self.to_arguments(values, takes)]
            if isinstance(callee, str):
                status = llvm.Call(arguments, i32, callee).result
            else:
                status = llvm.Call([callee, *arguments], i32).result
        with self.when(self.is_nonzero(status), unlikely=True):
            # The body of a parallel loop adds no frame to the traceback.
            if FORK not in op.attributes:
                self.library("pydsl_trace", self.active.context, self.site(op, "call"))
            self.return_error()
        self.load_budget()
        return [
            self.unpack(self.to_struct(value, type), [type])[0]
            if isinstance(type, UnrankedMemRefType)
            else value
            for value, type in zip(read_words(self, results, gives), gives, strict=True)
        ]

    def _fork(self, op: Op, task: str, values: Sequence[Lowered], types: Sequence[Type]) -> Value:
        if task + ENTRY_SUFFIX not in self.symbols:
            self.define_wrapper(task, types[2:], leading=[i64, i64], linkage="internal")
        code = llvm.AddressOf(task + ENTRY_SUFFIX, llvm.ptr).result
        words, count = self.spill(values[2:], types[2:]), self.value(op.operands[1])
        site = self.site(op, "parallel")
        mark = op.attributes[FORK]
        lanes = self.constant(mark.value if isinstance(mark, IntegerAttr) else 1, i64)
        arguments = self.active.context, site, code, words, count, lanes
        return self.library("pydsl_parallel", *arguments).result

    def define_wrapper(
        self, name: str, types: Sequence[Type], leading: Sequence[Type], linkage: str
    ) -> None:
        """Define a function's packed-argument wrapper, which reads the arguments from words."""
        type = llvm.FunctionType(i32, [llvm.ptr, *leading, llvm.ptr])
        wrapper = llvm.Func(name + ENTRY_SUFFIX, type, linkage=linkage, no_unwind=True)
        self.add_symbol(wrapper.sym_name, wrapper)
        with self.defining(wrapper) as (context, *given, words):
            results = [] if llvm.ptr in leading else [self.zero(llvm.ptr)]
            rest = self.to_arguments(read_words(self, words, types), types)
            llvm.Return(llvm.Call([context, *results, *given, *rest], i32, name).result)
