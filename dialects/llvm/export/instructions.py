"""The instruction for each op that is not a terminator."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from dialects.llvm import aggregates, arithmetic, intrinsics, memory, symbols
from dialects.llvm.export.literals import (
    constant_text,
    global_name,
    is_bare_name,
    quoted,
    type_text,
)
from dialects.llvm.types import void
from ir.attributes import Attribute, IntegerAttr, TypeAttr
from ir.core import Block, Op, Value
from ir.kinds import FlagsAttr
from ir.rewrite import annotated_roots

#: The ops that become no instruction, since their value is written wherever it is used.
LITERALS = (arithmetic.Constant, arithmetic.Placeholder, symbols.AddressOf)

_PLACEHOLDERS: dict[type[Op], str] = {
    arithmetic.Undef: "undef",
    arithmetic.Poison: "poison",
    arithmetic.Zero: "zeroinitializer",
}
_UNIT_FLAGS = {"isExact": "exact ", "isDisjoint": "disjoint ", "nonNeg": "nneg "}
_OVERFLOW_FLAGS = ("", "nsw ", "nuw ", "nuw nsw ")
_PARAMETER_ATTRIBUTES = {
    "align",
    "byval",
    "dereferenceable",
    "dereferenceable_or_null",
    "inreg",
    "noalias",
    "nocapture",
    "nofree",
    "nonnull",
    "noundef",
    "readnone",
    "readonly",
    "returned",
    "signext",
    "sret",
    "writeonly",
    "zeroext",
}


def literal_text(op: Op) -> str:
    if isinstance(op, arithmetic.Constant):
        return constant_text(op.value, op.type)
    if isinstance(op, symbols.AddressOf):
        return global_name(op.symbol)
    return _PLACEHOLDERS[type(op)]


class ValueNames(dict[Value | Block, str]):
    """The name of each value and block of a function, assigned at its first mention."""

    def __missing__(self, key: Value | Block) -> str:
        if isinstance(key, Block):
            name = f"%b{len(self)}"
        elif isinstance(key.owner, LITERALS):
            name = literal_text(key.owner)
        elif key.name and is_bare_name(key.name):
            name = f"%{key.name[:40]}.{len(self)}"
        else:
            name = f"%v{len(self)}"
        self[key] = name
        return name

    def typed(self, value: Value) -> str:
        return f"{type_text(value.type)} {self[value]}"

    def listed(self, values: Iterable[Value]) -> str:
        return ", ".join([f"{type_text(value.type)} {self[value]}" for value in values])


def parameter_attributes(lists: Sequence[Mapping[str, Attribute]] | None, position: int) -> str:
    """The attributes of one parameter or result, each followed by a space."""
    text = ""
    for key, value in lists[position].items() if lists and position < len(lists) else ():
        word = key.removeprefix("llvm.")
        if word == key or word not in _PARAMETER_ATTRIBUTES:
            continue
        if isinstance(value, IntegerAttr):
            word += f"({value.value})"
        elif isinstance(value, TypeAttr):
            word += f"({type_text(value.value)})"
        text += word + " "
    return text


def calling_convention(name: str) -> str:
    return "" if name == "ccc" else name.replace("cc_", "cc ") + " "


Translator = Callable[[Any, ValueNames], str]
_translators: dict[type, Translator] = {}


def _translator(function: Translator) -> Translator:
    _translators.update(dict.fromkeys(annotated_roots(function), function))
    return function


@functools.cache
def translator_for(cls: type[Op]) -> Translator:
    return next((_translators[base] for base in cls.__mro__ if base in _translators), _unsupported)


def _unsupported(op: Op, names: ValueNames) -> str:
    raise op.error("cannot be translated to LLVM IR")


def _flags(op: Op) -> str:
    text = ""
    for key, attribute in op.properties.items():
        if key not in op.definition.props:
            continue
        if isinstance(attribute, FlagsAttr):
            text += "".join([f"{word} " for word in sorted(attribute.value)])
        elif key == "overflowFlags" and isinstance(attribute, IntegerAttr):
            text += _OVERFLOW_FLAGS[attribute.value & 3]
        else:
            text += _UNIT_FLAGS.get(key, "")
    return text


def _opcode(op: Op) -> str:
    return f"{op.name.removeprefix('llvm.')} {_flags(op)}"


@_translator
def _binary(op: arithmetic.Binary, names: ValueNames) -> str:
    lhs, rhs = op.operands
    return f"{_opcode(op)}{names.typed(lhs)}, {names[rhs]}"


@_translator
def _all_operands(
    op: arithmetic.Unary | arithmetic.Select | aggregates.ExtractElement | aggregates.InsertElement,
    names: ValueNames,
) -> str:
    return _opcode(op) + names.listed(op.operands)


@_translator
def _comparison(op: arithmetic.Comparison, names: ValueNames) -> str:
    return f"{_opcode(op)}{op.predicate.lstrip('_')} {names.typed(op.lhs)}, {names[op.rhs]}"


@_translator
def _cast(op: arithmetic.Cast, names: ValueNames) -> str:
    return f"{_opcode(op)}{names.typed(op.input)} to {type_text(op.results[0].type)}"


@_translator
def _member(op: aggregates.ExtractValue | aggregates.InsertValue, names: ValueNames) -> str:
    return f"{_opcode(op)}{names.listed(op.operands)}, {', '.join(map(str, op.position))}"


@_translator
def _shuffle(op: aggregates.ShuffleVector, names: ValueNames) -> str:
    lanes = ", ".join([f"i32 {'poison' if lane < 0 else lane}" for lane in op.mask])
    return f"shufflevector {names.listed(op.operands)}, <{len(op.mask)} x i32> <{lanes}>"


def _aligned(alignment: int | None) -> str:
    return f", align {alignment}" if alignment else ""


def _ordered(scope: str | None, *orderings: str) -> str:
    return ("" if scope is None else f" syncscope({quoted(scope)})") + " " + " ".join(orderings)


@_translator
def _alloca(op: memory.Alloca, names: ValueNames) -> str:
    return f"alloca {type_text(op.element)}, {names.typed(op.count)}{_aligned(op.alignment)}"


@_translator
def _transfer(op: memory.LoadOrStore, names: ValueNames) -> str:
    ordering = op.ordering
    atomic = ordering != "not_atomic"
    loaded = f"{type_text(op.results[0].type)}, " if op.results else ""
    return (
        f"{'load' if loaded else 'store'} {'atomic ' * atomic}{'volatile ' * op.volatile}"
        f"{loaded}{names.listed(op.operands)}{_ordered(op.syncscope, ordering) if atomic else ''}"
        f"{_aligned(op.alignment)}{', !nontemporal !{i32 1}' * op.nontemporal}"
        f"{', !invariant.load !{}' * ('invariant' in op.properties)}"
    )


@_translator
def _atomic(op: memory.AtomicRMW, names: ValueNames) -> str:
    return (
        f"atomicrmw {'volatile ' * op.volatile}{op.operation.lstrip('_')} "
        f"{names.listed(op.operands)}{_ordered(op.syncscope, op.ordering)}{_aligned(op.alignment)}"
    )


@_translator
def _exchange(op: memory.CmpXchg, names: ValueNames) -> str:
    return (
        f"cmpxchg {'weak ' * op.weak}{'volatile ' * op.volatile}{names.listed(op.operands)}"
        f"{_ordered(op.syncscope, op.success_ordering, op.failure_ordering)}"
        f"{_aligned(op.alignment)}"
    )


@_translator
def _fence(op: memory.Fence, names: ValueNames) -> str:
    return "fence" + _ordered(op.syncscope, op.ordering)


@_translator
def _address(op: memory.GetElementPtr, names: ValueNames) -> str:
    flags = "".join([f"{word} " for word in sorted(op.no_wrap)])
    indices = [f", i32 {i}" if isinstance(i, int) else f", {names.typed(i)}" for i in op.indices]
    return f"getelementptr {flags}{type_text(op.element)}, {names.typed(op.base)}{''.join(indices)}"


def _result_type(op: Op) -> str:
    return type_text(op.results[0].type if op.results else void)


def _arguments(op: symbols.AnyCall, values: Sequence[Value], names: ValueNames) -> str:
    if op.bundle_operands:
        raise op.error("cannot be translated to LLVM IR with operand bundles")
    lists = op.arg_attrs
    return ", ".join(
        f"{type_text(value.type)} {parameter_attributes(lists, position)}{names[value]}"
        for position, value in enumerate(values)
    )


@_translator
def _call(op: symbols.Call, names: ValueNames) -> str:
    if op.callee is None:
        callee, values = names[op.arguments[0]], op.arguments[1:]
    else:
        callee, values = global_name(op.callee), op.arguments
    type = _result_type(op) if op.variadic_type is None else type_text(op.variadic_type)
    return (
        f"{'' if op.tail == 'none' else op.tail + ' '}call {_flags(op)}"
        f"{calling_convention(op.convention)}{parameter_attributes(op.res_attrs, 0)}"
        f"{type} {callee}({_arguments(op, values, names)})"
    )


# LLVM's parser declares an intrinsic, and adds the types to its name, where it meets a call.


@_translator
def _call_intrinsic(op: symbols.CallIntrinsic, names: ValueNames) -> str:
    arguments = _arguments(op, op.arguments, names)
    return f"call {_flags(op)}{_result_type(op)} {global_name(op.intrinsic)}({arguments})"


def _intrinsic_call(op: Op, arguments: Sequence[str]) -> str:
    name = op.name.removeprefix(intrinsics.PREFIX)
    return f"call {_flags(op)}{_result_type(op)} @llvm.{name}({', '.join(arguments)})"


@_translator
def _intrinsic(op: intrinsics.IntrinsicOp, names: ValueNames) -> str:
    arguments = [names.typed(value) for value in op.operands]
    for key in op.immediates:
        value = op.properties.get(key)
        if not isinstance(value, IntegerAttr):
            raise op.error(f"requires the integer attribute '{key}'")
        arguments.append(f"{type_text(value.type)} {constant_text(value, value.type)}")
    return _intrinsic_call(op, arguments)


@_translator
def _masked(op: intrinsics.Masked, names: ValueNames) -> str:
    arguments = [names.typed(value) for value in op.operands]
    position = 0 if op.results else 1
    address = op.operands[position]
    if op.alignment:
        arguments[position] = f"{type_text(address.type)} align {op.alignment} {names[address]}"
    if len(arguments) < 3:
        arguments.append(f"{_result_type(op)} poison")
    return _intrinsic_call(op, arguments)
