"""LLVM's functions and globals, and the ops that refer to them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from dialects.checks import types_of
from dialects.func import DICTIONARIES, AttributeLists, Lookup
from dialects.llvm import attributes, types
from dialects.llvm.attributes import FASTMATH, NO_FLAGS
from dialects.llvm.control import Return
from ir import interfaces, kinds, traits
from ir.attributes import Attribute, StringAttr, SymbolRefAttr
from ir.core import Op, Region, Value
from ir.fields import flag, operands, optional_result_type, prop, region, result_type
from ir.text.directives import parse_signature, print_signature
from ir.types import FunctionType, Type, i8

if TYPE_CHECKING:
    from ir.text.parser import Parser, Use
    from ir.text.printer import Printer


class Symbol(Op, traits=traits.SYMBOL | traits.ISOLATED):
    sym_name: str = prop(kinds.SYMBOL_NAME)
    linkage: str = prop(attributes.LINKAGE, default="external", kw_only=True)
    visibility: str = prop(
        attributes.VISIBILITY, default="default", name="visibility_", kw_only=True
    )
    unnamed_addr: str | None = prop(attributes.UNNAMED_ADDRESS, default=None, kw_only=True)
    dso_local: bool = flag(default=False, kw_only=True)
    alignment: int | None = prop(kinds.I64, default=None, kw_only=True)
    section: str | None = prop(kinds.STRING, default=None, kw_only=True)
    comdat: Attribute | None = prop(kinds.ANY, default=None, kw_only=True)


#: The keywords that may come before a name, in order: each field's choices, its default first.
_KEYWORDS = {
    "linkage": ["external", *attributes.LINKAGES.split()],
    "visibility": list(attributes.VISIBILITY.numbers),
    "unnamed_addr": list(attributes.UNNAMED_ADDRESS.numbers),
    "convention": attributes.CONVENTIONS.split(),
    "tail": attributes.TAIL_CALLS.split(),
}


def _parse_keywords(parser: Parser, *fields: str) -> dict[str, Any]:
    return {
        name: parser.optional_keyword(*_KEYWORDS[name]) or _KEYWORDS[name][0] for name in fields
    }


def _print_keywords(printer: Printer, op: Op, *fields: str) -> None:
    for name in fields:
        if getattr(op, name) not in (None, _KEYWORDS[name][0]):
            printer.write(" ", getattr(op, name))


def _parse_clause(parser: Parser, keyword: str, read: Callable[[], object]) -> Any:
    """`keyword(...)`, if that is next."""
    if not parser.accept(keyword):
        return None
    parser.expect("(")
    found = read()
    parser.expect(")")
    return found


def _print_clause(printer: Printer, keyword: str, content: object) -> None:
    if content is not None:
        printer.write(f" {keyword}(", content, ")")


def _print_dictionary(printer: Printer, op: Op, elided: str, keyword: bool = False) -> None:
    """The attributes, and the properties other than the fields that `elided` lists."""
    keys = [key for key, field in op.definition.props.items() if field.name in elided.split()]
    printer.attr_dict(op, keys, keyword=keyword)


def _one_result(parser: Parser, type: FunctionType) -> Type | None:
    if len(type.results) > 1:
        raise parser.error("expected at most one result")
    return type.results[0] if type.results else None


class Func(Symbol, interfaces.CallableOp, name="llvm.func", traits=traits.ALLOCATION_SCOPE):
    """A function. It starts as a declaration; give its body blocks to define it."""

    function_type: types.FunctionType = prop(kinds.TYPE)
    convention: str = prop(attributes.CONVENTION, default="ccc", name="CConv")
    sym_visibility: str | None = prop(kinds.STRING, default=None)
    arg_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    res_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    passthrough: Sequence[str | tuple[str, str]] | None = prop(attributes.PASSTHROUGH, default=None)
    always_inline: bool = flag(default=False)
    no_inline: bool = flag(default=False)
    no_unwind: bool = flag(default=False)
    will_return: bool = flag(default=False)
    memory_effects: Attribute | None = prop(kinds.ANY, default=None)
    body: Region = region(default=None)

    def verify(self) -> None:
        type = self.function_type
        if not isinstance(type, types.FunctionType):
            raise self.error("needs an LLVM function type")
        if not self.body.blocks:
            if self.linkage not in ("external", "extern_weak"):
                raise self.error("without a body must have 'external' or 'extern_weak' linkage")
        elif tuple(value.type for value in self.body.entry.arguments) != type.inputs:
            raise self.error("has entry block arguments that differ from its signature")
        for block in self.body.blocks:
            last = block.last
            if isinstance(last, Return) and tuple(v.type for v in last.operands) != type.results:
                raise last.error(f"does not match the function's result type, {type.result}")

    def callable_region(self) -> Region | None:
        return self.body if self.body.blocks else None

    def callable_result_types(self) -> Sequence[Type]:
        return self.function_type.results

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        keywords = _parse_keywords(parser, "linkage", "visibility", "unnamed_addr", "convention")
        name, signature = parser.symbol(), parse_signature(parser, allow_variadic=True)
        result = _one_result(parser, signature.type) or types.void
        comdat = _parse_clause(parser, "comdat", parser.attribute)
        return parser.build(
            cls,
            parser.attr_dict(keyword=True),
            sym_name=name,
            function_type=types.FunctionType(result, signature.type.inputs, signature.is_variadic),
            arg_attrs=signature.arg_attrs,
            res_attrs=signature.res_attrs,
            comdat=comdat,
            body=parser.region(signature.arguments) if parser.at("{") else None,
            **keywords,
        )

    def print(self, printer: Printer) -> None:
        type, keywords = self.function_type, "linkage visibility unnamed_addr convention"
        _print_keywords(printer, self, *keywords.split())
        printer.write(" ", SymbolRefAttr(self.sym_name))
        signature = FunctionType(type.inputs, type.results)
        print_signature(printer, self, signature, self.body, type.variadic)
        _print_clause(printer, "comdat", self.comdat)
        elided = f"{keywords} sym_name function_type arg_attrs res_attrs comdat"
        _print_dictionary(printer, self, elided, keyword=True)
        if self.body.blocks:
            printer.write(" ")
            printer.region(self.body, arguments=False)


class Global(Symbol, name="llvm.mlir.global"):
    """A variable or a constant, which starts as `value` or as what `initializer` returns."""

    type: Type = prop(kinds.TYPE, name="global_type")
    value: Attribute | None = prop(kinds.ANY, default=None)
    constant: bool = flag(default=False)
    thread_local: bool = flag(default=False, name="thread_local_")
    addr_space: int = prop(kinds.I32, default=0)
    initializer: Region = region(default=None)

    def verify(self) -> None:
        if self.value is not None and self.initializer.blocks:
            raise self.error("cannot have both initializer value and region")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        fields = _parse_keywords(parser, "linkage", "visibility")
        fields["thread_local"] = parser.accept("thread_local")
        fields |= _parse_keywords(parser, "unnamed_addr")
        fields |= {"constant": parser.accept("constant"), "sym_name": parser.symbol()}
        parser.expect("(")
        value = None if parser.at(")") else parser.attribute()
        parser.expect(")")
        fields["comdat"] = _parse_clause(parser, "comdat", parser.attribute)
        given = parser.attr_dict()
        type = _type_of_text(value)
        if type is None or parser.at(":"):
            type = parser.colon_type()
        initializer = parser.region() if parser.at("{") else None
        return parser.build(cls, given, type=type, value=value, initializer=initializer, **fields)

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.linkage)
        _print_keywords(printer, self, "visibility")
        printer.write(" thread_local" * self.thread_local)
        _print_keywords(printer, self, "unnamed_addr")
        printer.write(" constant" * self.constant, " ", SymbolRefAttr(self.sym_name))
        printer.write("(", self.value or "", ")")
        _print_clause(printer, "comdat", self.comdat)
        elided = "linkage visibility thread_local unnamed_addr constant sym_name value comdat type"
        keys = [key for key, p in self.definition.props.items() if p.name not in elided.split()]
        entries = {key: self.properties[key] for key in keys if key in self.properties}
        printer.write(" ", printer.dictionary({**self.attributes, **entries}))
        if self.type is not _type_of_text(self.value):
            printer.write(" : ", self.type)
        if self.initializer.blocks:
            printer.write(" ")
            printer.region(self.initializer, arguments=False)


def _type_of_text(value: Attribute | None) -> Type | None:
    if not isinstance(value, StringAttr):
        return None
    return types.ArrayType(len(value.value.encode("utf-8", "surrogateescape")), i8)


class AddressOf(Op, interfaces.SymbolUser, name="llvm.mlir.addressof", traits=traits.PURE):
    """A pointer to a global or a function."""

    symbol: str = prop(kinds.SYMBOL_REF, name="global_name")
    type: Type = result_type(types.Pointer)
    format = "$symbol attr-dict `:` type($type)"

    def verify_symbols(self, lookup: Lookup) -> None:
        target = lookup(self.symbol)
        if target is None or target.dialect != "llvm":
            raise self.error(f"refers to '{self.symbol}', which is no LLVM global or function")


class AnyCall(Op):
    arguments: Sequence[Value] = operands(types.Compatible)
    type: Type | None = optional_result_type(types.Compatible, default=None)
    bundle_operands: Sequence[Value] = operands(default=(), kw_only=True)
    op_bundle_sizes: Sequence[int] = prop(kinds.I32_ARRAY, default=(), kw_only=True)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS, name="fastmathFlags", kw_only=True)
    arg_attrs: AttributeLists = prop(DICTIONARIES, default=None, kw_only=True)
    res_attrs: AttributeLists = prop(DICTIONARIES, default=None, kw_only=True)

    def has_custom_syntax(self) -> bool:
        return not (self.op_bundle_sizes or self.arg_attrs or self.res_attrs)

    @staticmethod
    def parse_types(parser: Parser, uses: Sequence[Use]) -> dict[str, Any]:
        """`(i32 {attributes}) -> f32`, as fields."""
        signature = parse_signature(parser)
        return {
            "arguments": parser.resolve_all(uses, signature.type.inputs),
            "type": _one_result(parser, signature.type),
            "arg_attrs": signature.arg_attrs,
            "res_attrs": signature.res_attrs,
        }

    def print_types(self, printer: Printer, arguments: Sequence[Value]) -> None:
        inputs = [value.type for value in arguments]
        printer.write(FunctionType(inputs, [value.type for value in self.results]))


class Call(AnyCall, interfaces.SymbolUser, name="llvm.call"):
    """Call `callee`, or without one the function that the first argument points to."""

    callee: str | None = prop(kinds.SYMBOL_REF, default=None)
    variadic_type: types.FunctionType | None = prop(
        kinds.TYPE, default=None, name="var_callee_type"
    )
    convention: str = prop(attributes.CONVENTION, default="ccc", name="CConv")
    tail: str = prop(attributes.TAIL_CALL, default="none", name="TailCallKind")

    def verify(self) -> None:
        pointer = self.arguments[0].type if self.arguments else None
        if self.callee is None and not isinstance(pointer, types.PointerType):
            raise self.error("needs a callee, or a pointer as its first operand")

    def verify_symbols(self, lookup: Lookup) -> None:
        if self.callee is None:
            return
        callee = lookup(self.callee)
        if callee is None or callee.dialect != "llvm":
            raise self.error(f"calls '{self.callee}', which is no LLVM function")
        if isinstance(callee, Func):
            type = callee.function_type
            fixed = self.arguments[: len(type.inputs)] if type.variadic else self.arguments
            if types_of(fixed) != list(type.inputs) or (self.type or types.void) is not type.result:
                raise self.error(f"does not match '{self.callee}', whose type is {type}")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        fields = _parse_keywords(parser, "convention", "tail")
        pointer = parser.optional_operand()
        fields["callee"] = None if pointer else parser.symbol()
        uses = parser.operands("()")
        fields["variadic_type"] = _parse_clause(parser, "vararg", parser.type)
        given = parser.attr_dict()
        parser.expect(":")
        target = []
        if pointer:
            target = [parser.resolve(pointer, parser.type())]
            parser.expect(",")
        fields |= cls.parse_types(parser, uses)
        fields["arguments"] = target + fields["arguments"]
        return parser.build(cls, given, **fields)

    def print(self, printer: Printer) -> None:
        _print_keywords(printer, self, "convention", "tail")
        arguments = self.arguments[self.callee is None :]
        target = self.arguments[0] if self.callee is None else SymbolRefAttr(self.callee)
        printer.write(" ", target, "(", arguments, ")")
        _print_clause(printer, "vararg", self.variadic_type)
        _print_dictionary(printer, self, "convention tail callee variadic_type")
        printer.write(" : ")
        if isinstance(target, Value):
            printer.write(target.type, ", ")
        self.print_types(printer, arguments)


class CallIntrinsic(AnyCall, name="llvm.call_intrinsic"):
    """Call any intrinsic by its name in LLVM, such as `llvm.sqrt`."""

    intrinsic: str = prop(kinds.STRING, name="intrin", kw_only=True)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        name, uses, given = parser.string(), parser.operands("()"), parser.attr_dict()
        parser.expect(":")
        return parser.build(cls, given, intrinsic=name, **cls.parse_types(parser, uses))

    def print(self, printer: Printer) -> None:
        printer.write(" ", StringAttr(self.intrinsic), "(", self.arguments, ")")
        _print_dictionary(printer, self, "intrinsic")
        printer.write(" : ")
        self.print_types(printer, self.arguments)
