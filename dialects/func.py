"""The func dialect: functions, calls and returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from dialects import cf
from dialects.checks import require_types
from ir import fields, interfaces, kinds, registry, traits
from ir.attributes import Attribute, SymbolRefAttr
from ir.constraints import instance
from ir.conversion import Converter, Rules
from ir.core import Block, Op, Region, Value
from ir.fields import flag, operand, operands, prop, region, result_type, results
from ir.rewrite import Replacement, canonical
from ir.text.directives import parse_signature, print_signature
from ir.types import FunctionType, Type
from ir.verifier import verify

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

Lookup = Callable[[Attribute | str], Op | None]
AttributeLists = Sequence[dict[str, Attribute]] | None
DICTIONARIES = kinds.array_of(kinds.DICTIONARY)
_IN_HEADING = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")


class Func(
    Op,
    interfaces.CallableOp,
    name="func.func",
    traits=traits.SYMBOL | traits.ISOLATED | traits.AFFINE_SCOPE | traits.ALLOCATION_SCOPE,
):
    """A named function. One without a body is a declaration."""

    sym_name: str = prop(kinds.SYMBOL_NAME)
    function_type: FunctionType = prop(kinds.FUNCTION_TYPE)
    sym_visibility: str | None = prop(kinds.STRING, default=None)
    arg_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    res_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    no_inline: bool = flag(default=False)
    body: Region = region(default=None)
    default_dialect = "func"

    @classmethod
    def declare(cls, name: str, type: FunctionType) -> Self:
        """Build a private function without a body."""
        function = cls(name, type, "private")
        function.body.set_blocks([])
        return function

    @property
    def arguments(self) -> Sequence[Value]:
        return self.body.entry.arguments

    def __call__(self, *arguments: Value) -> Value | Sequence[Value]:
        """Build a call, and give its one result, or else all of them."""
        call = Call(self.sym_name, arguments, self.function_type.results)
        call.verify_symbols(lambda _: self)
        return call.results[0] if len(call.results) == 1 else call.results

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block(self.function_type.inputs)

    def callable_region(self) -> Region | None:
        return self.body if self.body.blocks else None

    def callable_result_types(self) -> Sequence[Type]:
        return self.function_type.results

    def verify(self) -> None:
        inputs = self.function_type.inputs
        if not self.body.blocks:
            if self.sym_visibility in (None, "public"):
                raise self.error("has no body, so it cannot have public visibility")
        else:
            require_types(self, "entry block arguments", self.arguments, inputs, "its signature")
        self._verify_attributes("argument", self.arg_attrs, len(inputs))
        self._verify_attributes("result", self.res_attrs, len(self.function_type.results))

    def _verify_attributes(self, noun: str, lists: AttributeLists, count: int) -> None:
        if lists is None:
            return
        if len(lists) != count:
            raise self.error(f"has {count} {noun}s, but attributes for {len(lists)}")
        for key in (key for entries in lists for key in entries if "." not in key):
            raise self.error(f"{noun}s may only have dialect attributes, not '{key}'")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        visibility = parser.optional_keyword("public", "private", "nested")
        name = parser.symbol()
        signature = parse_signature(parser)
        start, attributes = parser.position, parser.attr_dict(keyword=True)
        for key in _IN_HEADING[:3]:
            if key in attributes:
                raise parser.error(f"'{key}' is inferred, and cannot be given here", start)
        start, body = parser.position, None
        if parser.at("{"):
            body = parser.region(signature.arguments)
            if not body.blocks:
                raise parser.error("expected non-empty function body", start)
        return parser.build(
            cls,
            attributes,
            sym_name=name,
            function_type=signature.type,
            sym_visibility=visibility,
            arg_attrs=signature.arg_attrs,
            res_attrs=signature.res_attrs,
            body=body,
        )

    def print(self, printer: Printer) -> None:
        if self.sym_visibility is not None:
            printer.write(" ", self.sym_visibility)
        printer.write(" ", SymbolRefAttr(self.sym_name))
        print_signature(printer, self, self.function_type, self.body)
        printer.attr_dict(self, _IN_HEADING, keyword=True)
        if self.body.blocks:
            printer.write(" ")
            printer.region(self.body, arguments=False)


class Return(cf.ReturnLike, name="func.return"):
    """Leave the function, with its results."""

    parents = ("func.func",)

    def verify(self) -> None:
        function = self.parent_op
        if isinstance(function, Func):
            wanted = function.function_type.results
            require_types(self, "operands", self.values, wanted, f"@{function.sym_name}")


def _find_function(user: Op, name: str, lookup: Lookup) -> Func:
    function = lookup(name)
    if not isinstance(function, Func):
        raise user.error(f"refers to @{name}, which is not a function")
    return function


class Call(Op, interfaces.Call, interfaces.SymbolUser, name="func.call"):
    """Call a function by its name."""

    callee: str = prop(kinds.SYMBOL_REF)
    arguments: Sequence[Value] = operands(default=())
    result_types: Sequence[Type] = fields.result_types(default=())
    arg_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    res_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    no_inline: bool = flag(default=False)
    format = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $result_types)"

    def call_target(self) -> Attribute:
        return self.properties["callee"]

    def call_arguments(self) -> Sequence[Value]:
        return self.operands

    def verify_symbols(self, lookup: Lookup) -> None:
        signature = _find_function(self, self.callee, lookup).function_type
        require_types(self, "operands", self.operands, signature.inputs, f"@{self.callee}")
        require_types(self, "results", self.results, signature.results, f"@{self.callee}")


class Constant(
    Op, interfaces.SymbolUser, name="func.constant", traits=traits.PURE | traits.CONSTANT
):
    """A function as a value."""

    value: str = prop(kinds.SYMBOL_REF)
    type: Type = result_type()
    format = "attr-dict $value `:` type($type)"
    result_name = "f"

    def fold(self, constants: Sequence[Attribute | None]) -> Attribute:
        return self.properties["value"]

    def verify_symbols(self, lookup: Lookup) -> None:
        signature = _find_function(self, self.value, lookup).function_type
        require_types(self, "results", self.results, [signature], f"@{self.value}")


class CallIndirect(Op, interfaces.Call, name="func.call_indirect"):
    """Call a function value."""

    callee: Value = operand(instance("a function", FunctionType))
    arguments: Sequence[Value] = operands(default=())
    arg_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    res_attrs: AttributeLists = prop(DICTIONARIES, default=None)
    outs: Sequence[Value] = results()

    @property
    def signature(self) -> FunctionType:
        if not isinstance(self.callee.type, FunctionType):
            raise self.error(f"can only call a function, not {self.callee.type}")
        return self.callee.type

    def infer_types(self) -> Sequence[Type]:
        return self.signature.results

    def call_target(self) -> Value:
        return self.callee

    def call_arguments(self) -> Sequence[Value]:
        return self.arguments

    def verify(self) -> None:
        require_types(self, "arguments", self.arguments, self.signature.inputs, "the callee")
        require_types(self, "results", self.results, self.signature.results, "the callee")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        callee, arguments = parser.operand(), parser.operands("()")
        attributes = parser.attr_dict()
        parser.expect(":")
        type = parser.function_type()
        values = [parser.resolve(callee, type), *parser.resolve_all(arguments, type.inputs)]
        return parser.create(cls, values, type.results, attributes)

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.callee, "(", self.arguments, ")")
        printer.attr_dict(self)
        printer.write(" : ", self.callee.type)


@canonical
def call_directly(op: CallIndirect) -> Replacement:
    """A call of a known function can name it."""
    source = op.callee.owner
    if not isinstance(source, Constant):
        return None
    call = Call(source.value, op.arguments, op.signature.results, op.arg_attrs, op.res_attrs)
    call.attributes = op.attributes
    return call


SIGNATURES = Rules()
"""Converts the types of functions, and those of their calls and returns."""


@SIGNATURES.add
def _retype(op: Func | Return | Call | CallIndirect | Constant, converter: Converter) -> Op | None:
    return None if converter.is_converted(op) else converter.retype(op)


@interfaces.Inliner.attach("func")
class _Inliner(interfaces.Inliner):
    def can_inline_call(self, call: Op, callee: Op) -> bool:
        return "no_inline" not in call.properties and "no_inline" not in callee.properties

    def branch_to(self, terminator: Op, block: Block) -> None:
        cf.Branch(block, terminator.operands)


def _materialize(attribute: Attribute, type: Type) -> Op | None:
    if isinstance(attribute, SymbolRefAttr) and isinstance(type, FunctionType):
        return Constant(attribute.name, type)
    return None


registry.dialect("func").materialize = _materialize


def define(*inputs: Type, private: bool = False) -> Callable[[Callable[..., Any]], Func]:
    """Decorate a Python function that builds a body, to get the verified `func.func`.

    Its parameters are the arguments, of these types, and what it returns sets the results.
    """

    def build(body: Callable[..., Any]) -> Func:
        function = Func(body.__name__, FunctionType(inputs, ()), "private" if private else None)
        for argument, name in zip(function.arguments, body.__code__.co_varnames, strict=False):
            argument.name = name
        try:
            with function.body:
                returned = body(*function.arguments)
                values = returned.results if isinstance(returned, Op) else returned or ()
                values = [values] if isinstance(values, Value) else values
                types = [value.type for value in Return(values).operands]
            function.function_type = FunctionType(inputs, types)
            # An intrinsic builds it amid the ops of a kernel, from where it moves to the module.
            block, following = function.parent, function.next
            verify(function.detach() if block else function)
            if block:
                block.insert(function, following)
        except Exception:
            function.discard()
            raise
        return function

    return build
