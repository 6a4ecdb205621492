"""A module's functions and globals."""

from __future__ import annotations

from dialects.llvm.aggregates import InsertValue
from dialects.llvm.arithmetic import Cast, Placeholder
from dialects.llvm.attributes import NO_MEMORY
from dialects.llvm.export.body import FunctionWriter, located
from dialects.llvm.export.instructions import (
    LITERALS,
    ValueNames,
    calling_convention,
    literal_text,
    parameter_attributes,
    translator_for,
)
from dialects.llvm.export.literals import (
    aggregate_text,
    constant_text,
    global_name,
    members_of,
    quoted,
    type_text,
)
from dialects.llvm.export.metadata import MetadataTable
from dialects.llvm.memory import GetElementPtr
from dialects.llvm.symbols import Func, Global, Symbol
from ir.core import Block, Op, Value
from ir.errors import IRError

_FUNCTION_FLAGS = {
    "always_inline": "alwaysinline",
    "no_inline": "noinline",
    "no_unwind": "nounwind",
    "will_return": "willreturn",
}
#: The words of `passthrough` that LLVM knows. It takes any other as a string.
_FUNCTION_WORDS = {
    "alwaysinline",
    "cold",
    "hot",
    "inlinehint",
    "minsize",
    "mustprogress",
    "nobuiltin",
    "nofree",
    "noinline",
    "norecurse",
    "noreturn",
    "nosync",
    "nounwind",
    "optsize",
    "speculatable",
    "uwtable",
    "willreturn",
}


def to_llvm_ir(module: Op, *, debug: bool = False) -> str:
    """LLVM IR for a module of llvm ops, for any 64-bit target. `debug` adds the source lines."""
    metadata = MetadataTable()
    lines = []
    for op in module.children():
        try:
            if isinstance(op, Func):
                lines += _function(op, metadata, debug)
            elif isinstance(op, Global):
                lines.append(_global(op))
            else:
                raise op.error("cannot be translated to LLVM IR")
        except IRError as error:
            raise located(error, op) from None
    return "\n".join([*lines, *metadata.lines(), ""])


def _binding(op: Symbol) -> str:
    linkage = "" if op.linkage == "external" else f"{op.linkage} "
    visibility = "" if op.visibility == "default" else f"{op.visibility} "
    return f"{linkage}{'dso_local ' * op.dso_local}{visibility}"


def _function(op: Func, metadata: MetadataTable, debug: bool) -> list[str]:
    type, names, lists = op.function_type, ValueNames(), op.arg_attrs
    parameters = [
        f"{type_text(t)} {parameter_attributes(lists, i)}" for i, t in enumerate(type.inputs)
    ]
    for argument in op.body.entry.arguments if op.body.blocks else ():
        parameters[argument.index] += names[argument]
    listed = ", ".join([*map(str.rstrip, parameters), *["..."] * type.variadic])
    heading = (
        f"{_binding(op)}{calling_convention(op.convention)}{parameter_attributes(op.res_attrs, 0)}"
        f"{type_text(type.result)} {global_name(op.sym_name)}({listed})"
    )
    heading = " ".join([heading, *_function_attributes(op)])
    if not op.body.blocks:
        return [f"declare {heading}"]
    subprogram = metadata.subprogram(op) if debug else None
    body = FunctionWriter(names, metadata, subprogram).lines(op.body)
    return [f"define {heading}{f' !dbg {subprogram}' if debug else ''} {{", *body, "}"]


def _function_attributes(op: Func) -> list[str]:
    words = [word for key, word in _FUNCTION_FLAGS.items() if key in op.properties]
    if op.memory_effects is NO_MEMORY:
        words.append("memory(none)")
    for item in op.passthrough or ():
        if isinstance(item, tuple):
            words.append("=".join(map(quoted, item)))
        else:
            words.append(item if item in _FUNCTION_WORDS else quoted(item))
    return words


def _global(op: Global) -> str:
    binding = _binding(op)
    address = "" if op.unnamed_addr in (None, "none") else f"{op.unnamed_addr} "
    if op.value is not None:
        value = constant_text(op.value, op.type)
    elif op.initializer.blocks:
        value = _evaluate(op.initializer.entry)
    elif op.linkage in ("external", "extern_weak"):
        value = ""
        binding = "external " * (op.linkage == "external") + binding
    else:
        value = "undef"
    return (
        f"{global_name(op.sym_name)} = {binding}{'thread_local ' * op.thread_local}"
        f"{address}"
        f"{f'addrspace({op.addr_space}) ' if op.addr_space else ''}"
        f"{'constant' if op.constant else 'global'} {type_text(op.type)} {value}".rstrip()
    ) + (f", align {op.alignment}" if op.alignment else "")


def _evaluate(initializer: Block) -> str:
    """The constant expression that a global's initializer returns."""
    names = ValueNames()
    members: dict[Value, list[str]] = {}
    for op in initializer:
        if op is initializer.last and op.operands:
            return names[op.operands[0]]
        if isinstance(op, LITERALS):
            names[op.result] = literal_text(op)
        elif isinstance(op, Cast):
            opcode, _, rest = translator_for(type(op))(op, names).partition(" ")
            names[op.result] = f"{opcode} ({rest})"
        elif isinstance(op, GetElementPtr):
            rest = translator_for(type(op))(op, names).split(" ", 1 + len(op.no_wrap))[-1]
            names[op.result] = f"getelementptr ({rest})"
        elif isinstance(op, InsertValue) and len(op.position) == 1:
            if isinstance(op.container.owner, Placeholder):
                members[op.container] = [names[op.container]] * len(members_of(op.out.type))
            if op.container not in members:
                break
            parts = members[op.out] = list(members[op.container])
            parts[op.position[0]] = names[op.value]
            names[op.out] = aggregate_text(op.out.type, parts)
        else:
            break
    raise IRError("the initializer of this global cannot be written as a constant of LLVM IR")
