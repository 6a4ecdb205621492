"""Short ways to build llvm ops: constants, index arithmetic, control flow and external calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from dialects import llvm
from dialects.hints import LIKELY_WEIGHTS
from dialects.llvm.attributes import NO_FLAGS
from dialects.lowering.to_llvm.values import Index
from ir import builder
from ir.attributes import Attribute, FloatAttr, IntegerAttr, StringAttr
from ir.core import Block, Op, Value
from ir.elements import DenseElementsAttr
from ir.errors import IRError
from ir.types import FloatType, Type, VectorType, i8, i64

_NO_WRAP = frozenset({"nsw"})


@dataclass(slots=True)
class FunctionState:
    """The function being built. Its `prologue` gathers the constants and the stack slots."""

    prologue: Block = field(default_factory=Block)
    blocks: list[Block] = field(default_factory=list)
    constants: dict[tuple[Attribute | None, Type], Value] = field(default_factory=dict)
    computed: dict[tuple[object, ...], Value] = field(default_factory=dict)
    """The index arithmetic and the addresses that each block already has."""


def _address(pointer: Value, count: Value, type: Type, inbounds: bool) -> Op:
    return llvm.GetElementPtr.of(pointer, [count], type, inbounds=inbounds)


class Emitter:
    """Ops go to the end of `block`; new functions and globals gather in `symbols`."""

    def __init__(self) -> None:
        self.point = builder.detached()
        self.frame = FunctionState()
        self.symbols: dict[str, Op] = {}
        self._strings: dict[str, str] = {}

    # Functions and globals

    def add_symbol(self, name: str, op: Op) -> None:
        if self.symbols.setdefault(name, op.detach()) is not op:
            raise IRError(f"there is already a symbol named '{name}'", op.location)

    @contextmanager
    def defining(self, function: llvm.Func) -> Iterator[Sequence[Value]]:
        """Build a function's body, given its arguments. This may interrupt another function."""
        outer = self.frame, self.point.block, self.point.location
        frame = self.frame = FunctionState()
        entry = self.continue_in(Block(function.function_type.inputs))
        self.point.location = function.location
        yield entry.arguments
        for op in reversed(frame.prologue):
            entry.insert(op.detach(), entry.first)
        function.body.set_blocks(frame.blocks)
        self.frame, self.point.block, self.point.location = outer

    def call_external(
        self, name: str, arguments: Sequence[Value], result: Type | None = None, **properties: Any
    ) -> Op:
        """Call a function of C, declaring it, with these properties, the first time."""
        type = llvm.FunctionType(result or llvm.void, tuple([value.type for value in arguments]))
        if name not in self.symbols:
            self.add_symbol(name, llvm.Func(name, type, no_unwind=True, **properties))
        known = self.symbols[name]
        if not isinstance(known, llvm.Func) or known.function_type is not type:
            message = f"this needs the C function '{name}', but the module has its own '{name}'"
            raise IRError(message, self.point.location, [("defined here", known.location)])
        return llvm.Call(arguments, result, name)

    def call_pure(self, name: str, arguments: Sequence[Value], result: Type) -> Value:
        """Call a function of C that touches no memory, such as those of libm."""
        return self.call_external(
            name, arguments, result, memory_effects=llvm.NO_MEMORY, will_return=True
        ).result

    def string(self, text: str) -> Value:
        """A pointer to constant text that ends with a zero byte."""
        if text not in self._strings:
            name = self._strings[text] = self.fresh_name(f".text{len(self._strings)}")
            size = len(text.encode("utf-8", "surrogateescape")) + 1
            type, value = llvm.ArrayType(size, i8), StringAttr(text + "\0")
            self.add_symbol(name, llvm.Global(name, type, value, True, linkage="private"))
        return llvm.AddressOf(self._strings[text], llvm.ptr).result

    def fresh_name(self, name: str) -> str:
        while name in self.symbols:
            name += "_"
        return name

    # Constants

    def literal(self, value: Attribute | None, type: Type) -> Value:
        """The function's one constant for an attribute; for None, the one with no bit set."""
        found = self.frame.constants.get((value, type))
        if found is None:
            if value is None:
                op: Op = llvm.Zero.create((), (type,))
            else:
                op = llvm.Constant.create((), (type,), {"value": value})
            self.frame.prologue.insert(op)
            found = self.frame.constants[value, type] = op.results[0]
        return found

    def constant(self, number: float, type: Type) -> Value:
        """For a vector type, `number` is in every lane."""
        if isinstance(type, VectorType):
            return self.literal(DenseElementsAttr.splat(type, number), type)
        if isinstance(type, FloatType):
            return self.literal(FloatAttr(number, type), type)
        return self.literal(IntegerAttr(int(number), type), type)

    def zero(self, type: Type) -> Value:
        """Zero, false or null."""
        return self.literal(None, type)

    # Index arithmetic, done at compile time where it can be

    def index(self, index: Index) -> Value:
        return self.literal(IntegerAttr(index, i64), i64) if isinstance(index, int) else index

    def add(self, a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return a + b
        if a == 0 or b == 0:
            return b if a == 0 else a
        return self._once(llvm.Add, self.index(a), self.index(b))

    def multiply(self, a: Index, b: Index, *, fits: bool = False) -> Index:
        """`fits` promises that the product does not overflow."""
        if isinstance(a, int) and isinstance(b, int):
            return a * b
        if a == 0 or b == 0:
            return 0
        if a == 1 or b == 1:
            return b if a == 1 else a
        return self._once(llvm.Mul, self.index(a), self.index(b), _NO_WRAP if fits else NO_FLAGS)

    def product(self, factors: Sequence[Index]) -> Index:
        product: Index = 1
        for factor in factors:
            product = self.multiply(product, factor)
        return product

    def advance(self, pointer: Value, count: Index, type: Type, *, inbounds: bool = True) -> Value:
        """The address `count` values of an LLVM type past `pointer`."""
        if count == 0:
            return pointer
        return self._once(_address, pointer, self.index(count), type, inbounds)

    def _once(self, build: Callable[..., Op], *arguments: object) -> Value:
        """Build an op once per block: neighbouring accesses share most of their arithmetic."""
        key = (self.point.block, build, *arguments)
        found = self.frame.computed.get(key)
        if found is None:
            found = self.frame.computed[key] = build(*arguments).results[0]
        return found

    def stack_slot(self, type: Type, count: int = 1, alignment: int | None = None) -> Value:
        """Room on the stack that is set aside once, when the function starts."""
        size = self.index(count)
        with builder.at_end(self.frame.prologue):
            return llvm.Alloca(size, type, llvm.ptr, alignment).result

    # Vectors

    def lane(self, vector: Value, position: Index) -> Value:
        return llvm.ExtractElement(vector, self.index(position)).result

    def vector_of(self, lanes: Sequence[Value]) -> Value:
        vector: Value = llvm.Poison(VectorType((len(lanes),), lanes[0].type)).result
        for position, value in enumerate(lanes):
            vector = llvm.InsertElement(vector, value, self.index(position)).result
        return vector

    def shuffle(self, vector: Value, lanes: Sequence[int]) -> Value:
        if isinstance(vector.type, VectorType) and list(lanes) == list(range(vector.type.shape[0])):
            return vector
        return llvm.ShuffleVector(vector, vector, lanes).result

    def splat(self, value: Value, count: int) -> Value:
        return self.shuffle(self.vector_of([value]), [0] * count)

    def each_lane(self, compute: Callable[..., Value], *values: Value) -> Value:
        """Apply a function of scalars to scalars, or to each lane of vectors."""
        type = values[0].type
        if not isinstance(type, VectorType):
            return compute(*values)
        lanes = [compute(*[self.lane(v, i) for v in values]) for i in range(type.shape[0])]
        return self.vector_of(lanes)

    # Control flow

    @property
    def block(self) -> Block:
        return self.frame.blocks[-1]

    def continue_in(self, block: Block) -> Block:
        self.frame.blocks.append(block)
        self.point.block = block
        return block

    @contextmanager
    def when(
        self, condition: Value, *, unlikely: bool = False, unless: bool = False
    ) -> Iterator[None]:
        """Build ops that run only if the condition holds, or with `unless` only if it does not.

        They may end with a terminator of their own.
        """
        inside, after = Block(), Block()
        order = -1 if unless else 1
        weights = LIKELY_WEIGHTS[::-order] if unlikely else None
        first, second = (inside, after)[::order]
        llvm.CondBr(condition, first, second, branch_weights=weights)
        self.continue_in(inside)
        yield
        if self.block.terminator is None:
            llvm.Br(after)
        self.continue_in(after)

    def loop_while(
        self,
        starts: Sequence[Value],
        test: Callable[..., Value],
        step: Callable[..., Sequence[Value]],
    ) -> Sequence[Value]:
        """While `test(*values)` holds, `step(*values)` gives the next values. Gives the last."""
        head, body, after = Block(value.type for value in starts), Block(), Block()
        llvm.Br(head, starts)
        self.continue_in(head)
        llvm.CondBr(test(*head.arguments), body, after)
        self.continue_in(body)
        llvm.Br(head, step(*head.arguments))
        self.continue_in(after)
        return head.arguments

    def loop(
        self,
        count: Index,
        body: Callable[..., Sequence[Value] | None],
        starts: Sequence[Value] = (),
    ) -> Sequence[Value]:
        """Run `body(i, *carried)` for each `i` below `count`. It gives the next carried values."""

        def step(i: Value, *carried: Value) -> Sequence[Value]:
            following = body(i, *carried) or ()
            return [llvm.Add(i, self.index(1), _NO_WRAP).result, *following]

        def test(i: Value, *carried: Value) -> Value:
            return llvm.ICmp("slt", i, self.index(count)).result

        return self.loop_while([self.index(0), *starts], test, step)[1:]
