"""A small dialect that uses each way of declaring things."""

from collections.abc import Sequence

from ir import Block, Op, Region, Value, kinds, traits
from ir.attributes import Attribute, IntegerAttr
from ir.constraints import AnyInt, Derived, Same, bool_like
from ir.fields import (
    flag,
    operand,
    operands,
    optional_operand,
    prop,
    region,
    result,
    result_type,
    successors,
)
from ir.passes.manager import register_pass
from ir.registry import dialect
from ir.text.custom import register_directive
from ir.types import Type, index

T = Same(AnyInt)
MODE = kinds.enum("demo.mode", "up down")
HINTS = kinds.flags("demo.hints", "hot cold small", everything="all")


class Poly(Type, name="demo.poly"):
    degree: int
    coefficient: Type | None = None


class Tag(Attribute, name="demo.tag"):
    alias = "tag"
    words: Sequence[str]
    weight: float


class Constant(Op, name="demo.constant", traits=traits.PURE | traits.CONSTANT):
    value: Attribute = prop(kinds.TYPED, typed=T)
    out: Value = result(T)
    format = "$value attr-dict"
    result_name = "k"

    def fold(self, constants):
        return self.value


class Add(Op, name="demo.add", traits=traits.PURE | traits.COMMUTATIVE):
    lhs: Value = operand(T)
    rhs: Value = operand(T)
    out: Value = result(T)
    format = "$lhs `,` $rhs attr-dict `:` type($out)"

    def fold(self, constants):
        if None in constants:
            return None
        return IntegerAttr(constants[0].value + constants[1].value, self.out.type)


class Less(Op, name="demo.less", traits=traits.PURE):
    lhs: Value = operand(T)
    rhs: Value = operand(T)
    unsigned: bool = flag(default=False)
    out: Value = result(Derived(T, bool_like))
    format = "(`unsigned` $unsigned^):(`signed`)? $lhs `,` $rhs attr-dict `:` type($lhs)"


class Slice(Op, name="demo.slice"):
    source: Value = operand()
    sizes: Sequence[Value] = operands(index)
    limit: Value | None = optional_operand(index)
    static_sizes: Sequence[int] = prop(kinds.I64_ARRAY)
    type: Type = result_type()
    format = """$source `` custom<DynamicIndexList>($sizes, $static_sizes) (`limit` $limit^)?
        attr-dict `:` functional-type($source, $type)"""


register_directive(
    "Doubled",
    lambda parser, base: parser.integer() - base,
    lambda printer, op, base, extra: printer.write(base + extra),
)


class Options(Op, name="demo.options"):
    base: int = prop(kinds.I32)
    extra: int = prop(kinds.I32)
    mode: str = prop(MODE, default="up")
    hints: frozenset[str] | None = prop(HINTS, default=None)
    order: str = prop(kinds.IntegerEnum("order", "first last"), default="first")
    note: str | None = prop(kinds.STRING, default=None)
    format = """$base `to` custom<Doubled>(ref($base), $extra)
        oilist(`mode` qualified($mode) | `hints` `` $hints | `order` `(` $order `)`)
        prop-dict attr-dict-with-keyword"""


class End(Op, name="demo.end", traits=traits.TERMINATOR | traits.PURE):
    values: Sequence[Value] = operands()
    format = "attr-dict ($values^ `:` type($values))?"


class Scope(Op, name="demo.scope", traits=traits.RECURSIVE_EFFECTS | traits.SINGLE_BLOCK):
    body: Region = region()
    cleanup: Region = region()
    default_dialect = "demo"
    implicit_terminator = "demo.end"
    format = "$body (`finally` $cleanup^)? attr-dict"


class Fork(Op, name="demo.fork", traits=traits.TERMINATOR):
    values: Sequence[Value] = operands()
    targets: Sequence[Block] = successors()
    format = "`(` operands `)` $targets attr-dict `:` type(operands)"


dialect("demo").materialize = lambda attribute, type: Constant(attribute)


@register_pass("demo-mark")
def mark(root: Op, *, times: int = 1, loud: bool = False) -> None:
    root.set_attribute("demo.mark", kinds.I64.wrap(-times if loud else times))
