"""Translates a part of the run-time library to LLVM IR.

The language is Python's statements over machine words: no objects, no exceptions, and arithmetic
that wraps. A variable takes its `Struct` class from its first assignment. Names that the function
does not bind are constants, and are looked up in the module.
"""

from __future__ import annotations

import ast
import inspect
import itertools
from collections.abc import Callable, Iterable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from pydsl.runtime import abi, steps
from pydsl.runtime.words import WORD, CFunction, Primitive, Struct, StructField

_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "sdiv",
    ast.Mod: "srem",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "lshr",
}
_PREDICATES = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "slt",
    ast.LtE: "sle",
    ast.Gt: "sgt",
    ast.GtE: "sge",
}
_BUILTINS = {min: "smin", max: "smax"}
_SPIN_HINTS = {"x86_64": "@llvm.x86.sse2.pause()", "aarch64": "@llvm.aarch64.hint(i32 1)"}


class Word(NamedTuple):
    text: str
    type: Any = int


class LValue(NamedTuple):
    pointer: str
    type: Any = int
    field: Any = StructField()
    """A `StructField`, which type checkers would take for a descriptor here."""


def translate(modules: Iterable[ModuleType], triple: str) -> str:
    """The LLVM IR of the modules' functions. Those whose names start with `_` are internal."""
    declarations: dict[str, str] = {}
    definitions: dict[str, str] = {}
    for module in modules:
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.FunctionDef):
                if node.name in definitions:
                    raise NameError(f"{module.__name__}: another module defines {node.name}")
                definitions[node.name] = _Translator(module, declarations, triple).define(node)
    return "\n".join((declarations | definitions).values())


def _resolve(annotation: str, scope: dict[str, Any]) -> Any:
    return scope.get(annotation) or vars(abi).get(annotation) or vars(steps).get(annotation) or int


def _signature(function: FunctionType) -> tuple[list[Any], Any]:
    """The classes of the parameters and of the result, which may be None."""
    *takes, returns = function.__annotations__.values()
    scope = function.__globals__
    result = None if returns == "None" else _resolve(returns, scope)
    return [_resolve(annotation, scope) for annotation in takes], result


def _spelled(cls: Any) -> str:
    """The LLVM type that a class has in signatures."""
    if cls is None:
        return "void"
    return "ptr" if issubclass(cls, Struct) else "i64"


def _callee(name: str, returns: str) -> str:
    return f"{abi.CONVENTIONS.get(name, '')} {returns} @{name}"


class _Translator:
    def __init__(self, part: ModuleType, declarations: dict[str, str], triple: str) -> None:
        self.part = part
        self.scope = {"min": min, "max": max, "abs": abs, **vars(part)}
        self.declarations = declarations
        self.architecture = abi.architecture(triple)
        self.numbers = itertools.count()
        self.slots: list[str] = []
        self.lines: list[str] = []
        self.variables: dict[str, LValue] = {}
        self.loops: list[tuple[str, str]] = []
        self.returns = "void"

    def define(self, node: ast.FunctionDef) -> str:
        takes, returns = _signature(self.scope[node.name])
        self.returns = _spelled(returns)
        parameters = []
        for argument, cls in zip(node.args.args, takes, strict=True):
            parameters.append(f"{_spelled(cls)} %{argument.arg}")
            word = Word(self.to_word(f"%{argument.arg}", _spelled(cls)), cls)
            self.store(self.variable(argument.arg, cls), word)
        self.run(node.body)
        self.lines.append("ret void" if returns is None else "unreachable")
        linkage = "internal " if node.name.startswith("_") else ""
        callee = _callee(node.name, self.returns)
        head = f"define {linkage}{callee}({', '.join(parameters)}) nounwind {{"
        return "\n".join([head, *self.slots, *self.lines, "}"])

    # Instructions

    def emit(self, instruction: str) -> str:
        name = f"%.{next(self.numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def labels(self, count: int) -> list[str]:
        return [f"block.{next(self.numbers)}" for _ in range(count)]

    def end(self, terminator: str, following: str | None = None) -> None:
        """Finish the block and start the next."""
        self.lines += [terminator, f"{following or self.labels(1)[0]}:"]

    def slot(self, size: int | str = WORD) -> str:
        name = f"%.{next(self.numbers)}"
        self.slots.append(f"{name} = alloca [{size} x i8], align 16")
        return name

    def to_word(self, value: str, type: str) -> str:
        cast = {"i64": None, "ptr": "ptrtoint", "double": "bitcast", "i1": "zext", "i8": "zext"}
        if instruction := cast.get(type, "sext"):
            return self.emit(f"{instruction} {type} {value} to i64")
        return value

    def from_word(self, word: str, type: str) -> str:
        """A typed operand."""
        if instruction := {"i64": None, "ptr": "inttoptr", "double": "bitcast"}.get(type, "trunc"):
            word = self.emit(f"{instruction} i64 {word} to {type}")
        return f"{type} {word}"

    def variable(self, name: str, cls: Any) -> LValue:
        if name not in self.variables:
            self.variables[name] = LValue(f"ptr {self.slot()}", cls)
        return self.variables[name]

    def place(self, node: ast.expr) -> LValue:
        match node:
            case ast.Name(name):
                return self.variables[name]
            case ast.Attribute(record, name):
                base = self.value(record)
                field = getattr(base.type, name)
                pointer = self.element(base, "i8", field.offset)
                return LValue(pointer, _resolve(field.type, self.scope), field)
            case ast.Subscript(array, index):
                return LValue(self.element(self.value(array), "i64", self.value(index).text))
        raise self.unsupported(node)

    def element(self, base: Word, unit: str, index: int | str) -> str:
        pointer = self.from_word(base.text, "ptr")
        return "ptr " + self.emit(f"getelementptr {unit}, {pointer}, i64 {index}")

    def address(self, place: LValue) -> Word:
        return Word(self.emit(f"ptrtoint {place.pointer} to i64"), place.type)

    def load(self, place: LValue) -> Word:
        if place.field.inline:
            return self.address(place)
        type = f"i{place.field.bits}"
        if place.field.shared:
            loaded = self.emit(f"load atomic i64, {place.pointer} seq_cst, align 8")
        else:
            loaded = self.emit(f"load {type}, {place.pointer}")
        return Word(self.to_word(loaded, type), place.type)

    def store(self, place: LValue, word: Word) -> None:
        operands = f"{self.from_word(word.text, f'i{place.field.bits}')}, {place.pointer}"
        atomic = f"store atomic {operands} seq_cst, align 8"
        self.lines.append(atomic if place.field.shared else f"store {operands}")

    def unsupported(self, node: ast.AST) -> NotImplementedError:
        return NotImplementedError(f"{self.part.__name__}: cannot translate {ast.unparse(node)}")

    # Statements

    def run(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Expr(value):
                self.value(value)
            case ast.Assign(targets, value):
                word = self.value(value)
                for target in targets:
                    if isinstance(target, ast.Name):
                        self.variable(target.id, word.type)
                    self.store(self.place(target), word)
            case ast.AugAssign(target, operator, value):
                self.store(self.place(target), self.value(ast.BinOp(target, operator, value)))
            case ast.Return(None):
                self.end("ret void")
            case ast.Return(ast.expr() as value):
                self.end(f"ret {self.from_word(self.value(value).text, self.returns)}")
            case ast.If(test, body, orelse) if isinstance(known := self.constant(test), bool):
                # The other branch may name functions that this Python does not have.
                self.run(body if known else orelse)
            case ast.If(test, body, orelse):
                self.choose(test, lambda: self.run(body), lambda: self.run(orelse))
            case ast.While(test, body):
                self.loop(test, body, [])
            case ast.For(ast.Name() as counter, ast.Call(ast.Name("range"), [stop]), body):
                self.statement(ast.Assign([counter], ast.Constant(0)))
                step = ast.AugAssign(counter, ast.Add(), ast.Constant(1))
                self.loop(ast.Compare(counter, [ast.Lt()], [stop]), body, [step])
            case ast.Continue():
                self.end(f"br label %{self.loops[-1][0]}")
            case ast.Break():
                self.end(f"br label %{self.loops[-1][1]}")
            case _:
                raise self.unsupported(node)

    def choose(self, test: ast.expr, then: Callable[[], None], other: Callable[[], None]) -> None:
        yes, no, done = self.labels(3)
        self.branch(test, yes, no, yes)
        then()
        self.end(f"br label %{done}", no)
        other()
        self.end(f"br label %{done}", done)

    def loop(self, test: ast.expr, body: list[ast.stmt], step: list[ast.stmt]) -> None:
        head, inside, latch, done = self.labels(4)
        self.end(f"br label %{head}", head)
        self.branch(test, inside, done, inside)
        self.loops.append((latch, done))
        self.run(body)
        self.loops.pop()
        self.end(f"br label %{latch}", latch)
        self.run(step)
        self.end(f"br label %{head}", done)

    def branch(self, test: ast.expr, yes: str, no: str, following: str) -> None:
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self.branch(operand, no, yes, following)
            case ast.BoolOp(operator, [*leading, last]):
                for operand, rest in zip(leading, self.labels(len(leading)), strict=True):
                    targets = (rest, no) if isinstance(operator, ast.And) else (yes, rest)
                    self.branch(operand, *targets, rest)
                self.branch(last, yes, no, following)
            case _:
                self.end(f"br i1 {self.truth(test)}, label %{yes}, label %{no}", following)

    def truth(self, node: ast.expr) -> str:
        match node:
            case ast.Compare(left, [operator], [right]):
                operands = f"{self.value(left).text}, {self.value(right).text}"
                return self.emit(f"icmp {_PREDICATES[type(operator)]} i64 {operands}")
        return self.emit(f"icmp ne i64 {self.value(node).text}, 0")

    # Expressions

    def constant(self, node: ast.expr) -> Any:
        """The object that a global name, or an attribute of one, stands for; otherwise None."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self.variables:
                return self.scope[name]
            case ast.Attribute(base, name) if (holder := self.constant(base)) is not None:
                return getattr(holder, name)
        return None

    def value(self, node: ast.expr) -> Word:
        if (known := self.constant(node)) is not None:
            return Word(str(int(known)))
        match node:
            case ast.BinOp(left, operator, right):
                operands = f"{self.value(left).text}, {self.value(right).text}"
                return Word(self.emit(f"{_ARITHMETIC[type(operator)]} i64 {operands}"))
            case ast.UnaryOp(ast.USub(), operand):
                return Word(self.emit(f"sub i64 0, {self.value(operand).text}"))
            case ast.Compare():
                return Word(self.to_word(self.truth(node), "i1"))
            case ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return self.value(ast.IfExp(node, ast.Constant(1), ast.Constant(0)))
            case ast.IfExp(test, body, orelse):
                chosen = LValue(f"ptr {self.slot()}")
                self.choose(
                    test,
                    lambda: self.store(chosen, self.value(body)),
                    lambda: self.store(chosen, self.value(orelse)),
                )
                return self.load(chosen)
            case ast.Call(ast.Attribute(record, "following")):
                word = self.value(record)
                return Word(self.emit(f"add i64 {word.text}, {word.type.SIZE}"), word.type)
            case ast.Call(ast.Name(name), arguments):
                return self.apply(name, arguments)
        return self.load(self.place(node))

    def apply(self, name: str, arguments: list[ast.expr]) -> Word:
        callee = self.scope[name]
        if isinstance(callee, Primitive):
            primitive: Callable[..., Word] = getattr(self, f"primitive_{name}")
            return primitive(*arguments)
        words = [self.value(argument).text for argument in arguments]
        if isinstance(callee, type):
            return Word(words[0], callee)
        if callee is abs:
            return Word(self.emit(f"call i64 @llvm.abs.i64(i64 {words[0]}, i1 false)"))
        if isinstance(callee, CFunction):
            return Word(self.call(name, words, [callee.takes] * len(words), callee.returns))
        if callee in _BUILTINS:
            return Word(self.call(f"llvm.{_BUILTINS[callee]}.i64", words, ["i64"] * 2, "i64"))
        takes, returns = _signature(callee)
        types = [_spelled(cls) for cls in takes]
        return Word(self.call(name, words, types, _spelled(returns)), returns)

    def call(self, name: str, words: list[str], takes: list[str], returns: str) -> str:
        self.declarations[name] = f"declare {_callee(name, returns)}({', '.join(takes)}) nounwind"
        operands = [self.from_word(word, type) for word, type in zip(words, takes, strict=True)]
        instruction = f"call {_callee(name, returns)}({', '.join(operands)})"
        if returns == "void":
            self.lines.append(instruction)
            return "0"
        return self.to_word(self.emit(instruction), returns)

    # Primitives, which `words` explains

    def primitive_stack(self, size: ast.expr) -> Word:
        if (known := self.constant(size)) is not None:
            return Word(self.to_word(self.slot(known), "ptr"))
        pointer = self.emit(f"alloca i8, i64 {self.value(size).text}, align 16")
        return Word(self.to_word(pointer, "ptr"))

    def primitive_address(self, subject: ast.expr) -> Word:
        return self.address(self.place(subject))

    def primitive_symbol(self, name: ast.expr) -> Word:
        spelled = self.constant(name)
        self.declarations[spelled] = f"@{spelled} = external global i8"
        return Word(self.to_word(f"@{spelled}", "ptr"))

    def primitive_static(self, name: ast.expr, size: ast.expr) -> Word:
        spelled, type = self.constant(name), f"[{self.value(size).text} x i8]"
        self.declarations[spelled] = (
            f"@{spelled} = internal global {type} zeroinitializer, align 64"
        )
        return Word(self.to_word(f"@{spelled}", "ptr"))

    def primitive_fetch_add(self, field: ast.expr, amount: ast.expr, how: str = "add") -> Word:
        operands = f"{self.place(field).pointer}, i64 {self.value(amount).text}"
        return Word(self.emit(f"atomicrmw {how} {operands} seq_cst"))

    def primitive_exchange(self, field: ast.expr, value: ast.expr) -> Word:
        return self.primitive_fetch_add(field, value, "xchg")

    def primitive_claim(self, field: ast.expr, value: ast.expr) -> Word:
        operands = f"{self.place(field).pointer}, i64 0, i64 {self.value(value).text}"
        pair = self.emit(f"cmpxchg {operands} seq_cst seq_cst")
        return Word(self.to_word(self.emit(f"extractvalue {{i64, i1}} {pair}, 1"), "i1"))

    def primitive_overflows(self, left: ast.expr, right: ast.expr) -> Word:
        operands = f"i64 {self.value(left).text}, i64 {self.value(right).text}"
        pair = self.emit(f"call {{i64, i1}} @llvm.smul.with.overflow.i64({operands})")
        return Word(self.to_word(self.emit(f"extractvalue {{i64, i1}} {pair}, 1"), "i1"))

    def primitive_invoke(self, code: ast.expr, *arguments: ast.expr) -> Word:
        operands = ", ".join(f"i64 {self.value(argument).text}" for argument in arguments)
        target = self.emit(f"inttoptr i64 {self.value(code).text} to ptr")
        return Word(self.to_word(self.emit(f"call i32 {target}({operands})"), "i32"))

    def primitive_pause(self) -> Word:
        if self.architecture in _SPIN_HINTS:
            self.lines.append(f"call void {_SPIN_HINTS[self.architecture]}")
        return Word("0")
