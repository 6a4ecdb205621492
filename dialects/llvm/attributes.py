"""The attributes of the llvm dialect, and the kinds of its ops' properties."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ir import kinds
from ir.attributes import ArrayAttr, Attribute, IntegerAttr, OpaqueAttr, StringAttr
from ir.types import i32

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

NO_FLAGS: frozenset[str] = frozenset()


class BitSet(kinds.NumberKind):
    """Some keywords, stored as the bits of an `i32`. A keyword may imply later ones' bits."""

    def __init__(self, description: str, bits: dict[str, int], brackets: str, between: str) -> None:
        super().__init__(description, i32)
        self.bits = bits
        self.brackets = brackets
        self.between = between

    def from_python(self, value: Iterable[str]) -> Attribute:
        mask = 0
        for word in value:
            mask |= self.bits[word]
        return IntegerAttr(mask, i32)

    def words(self, attr: IntegerAttr) -> list[str]:
        found, left = [], attr.value
        for word, mask in self.bits.items():
            if left & mask == mask:
                found.append(word)
                left &= ~mask
        return found

    def unwrap(self, attr: IntegerAttr) -> frozenset[str]:
        return frozenset(self.words(attr))

    def is_next(self, parser: Parser) -> bool:
        return any(map(parser.at, self.brackets[:1] or self.bits))

    def parse(self, parser: Parser) -> Attribute:
        parser.expect(*self.brackets[:1])
        words = [parser.keyword("none", *self.bits)]
        while parser.accept(self.between.strip()):
            words.append(parser.keyword("none", *self.bits))
        parser.expect(*self.brackets[1:])
        return self.from_python(set(words) - {"none"})

    def print(self, printer: Printer, attr: Attribute) -> None:
        words = self.words(attr) if isinstance(attr, IntegerAttr) else []
        printer.write(self.brackets[:1] + self.between.join(words) + self.brackets[1:])


class _Predicate(kinds.IntegerEnum):
    def print(self, printer: Printer, attr: Any) -> None:
        printer.write(f'"{self.unwrap(attr)}"')


class _FunctionAttribute(kinds.Kind):
    """An item of `passthrough`: a word such as `"cold"`, or a pair of a key and its value."""

    def from_python(self, value: str | tuple[str, str]) -> Attribute:
        if isinstance(value, str):
            return StringAttr(value)
        return ArrayAttr([StringAttr(part) for part in value])

    def unwrap(self, attr: Any) -> Any:
        if isinstance(attr, ArrayAttr):
            return tuple(map(self.unwrap, attr.items))
        return attr.value if isinstance(attr, StringAttr) else attr


FASTMATH = kinds.flags("llvm.fastmath", "nnan ninf nsz arcp contract afn reassoc", "fast")
OVERFLOW = BitSet("overflow flags", {"nsw": 1, "nuw": 2}, "<>", ", ")
NO_WRAP = BitSet("no-wrap flags", {"inbounds": 3, "nusw": 2, "nuw": 4}, "", "|")

LINKAGES = (
    "private internal available_externally linkonce weak common appending extern_weak "
    "linkonce_odr weak_odr external"
)
CONVENTIONS = (
    "ccc fastcc coldcc cc_10 cc_11 anyregcc preserve_mostcc preserve_allcc swiftcc cxx_fast_tlscc "
    "tailcc cfguard_checkcc swifttailcc x86_stdcallcc x86_fastcallcc arm_apcscc arm_aapcscc "
    "arm_aapcs_vfpcc msp430_intrcc x86_thiscallcc ptx_kernelcc ptx_devicecc spir_funccc "
    "spir_kernelcc intel_ocl_bicc x86_64_sysvcc win64cc x86_vectorcallcc hhvmcc hhvm_ccc "
    "x86_intrcc avr_intrcc avr_builtincc amdgpu_vscc amdgpu_gscc amdgpu_cscc amdgpu_kernelcc "
    "x86_regcallcc amdgpu_hscc msp430_builtincc amdgpu_lscc amdgpu_escc aarch64_vectorcallcc "
    "aarch64_sve_vectorcallcc wasm_emscripten_invokecc amdgpu_gfxcc m68k_intrcc"
)
TAIL_CALLS = "none notail musttail tail"
LINKAGE = kinds.enum("llvm.linkage", LINKAGES)
CONVENTION = kinds.enum("llvm.cconv", CONVENTIONS)
TAIL_CALL = kinds.enum("llvm.tailcallkind", TAIL_CALLS)
VISIBILITY = kinds.IntegerEnum("visibility", "default hidden protected")
UNNAMED_ADDRESS = kinds.IntegerEnum("unnamed_addr", "none local_unnamed_addr unnamed_addr")

INTEGER_PREDICATE = _Predicate("predicate", "eq ne slt sle sgt sge ult ule ugt uge")
FLOAT_PREDICATE = _Predicate(
    "predicate", "_false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno _true"
)
ORDERING = kinds.IntegerEnum(
    "ordering",
    {
        "not_atomic": 0,
        "unordered": 1,
        "monotonic": 2,
        "acquire": 4,
        "release": 5,
        "acq_rel": 6,
        "seq_cst": 7,
    },
)
ATOMIC_OPERATION = kinds.IntegerEnum(
    "atomic operation",
    "xchg add sub _and nand _or _xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap "
    "usub_cond usub_sat fmaximum fminimum",
)
PASSTHROUGH = kinds.array_of(_FunctionAttribute("function attribute"))

_MEMORIES = ("other", "argMem", "inaccessibleMem", "errnoMem", "targetMem0", "targetMem1")
#: The `memory_effects` of a function that touches no memory.
NO_MEMORY = OpaqueAttr(
    "llvm", f"memory_effects<{', '.join(f'{memory} = none' for memory in _MEMORIES)}>"
)

#: For each hint: the metadata that turns it off, and the name of the number that it can ask for.
_LOOP_HINTS = {
    "vectorize": ('!{!"llvm.loop.vectorize.enable", i1 false}', "width"),
    "unroll": ('!{!"llvm.loop.unroll.disable"}', "count"),
}


def loop_hints(*, vectorize: bool | int = True, unroll: bool | int = True) -> Attribute:
    """A `#llvm.loop_annotation`. False forbids, and a number asks for that factor."""
    hints = [
        f"{hint} = <{f'{_LOOP_HINTS[hint][1]} = {wish} : i32' if wish else 'disable = true'}>"
        for hint, wish in (("vectorize", vectorize), ("unroll", unroll))
        if wish is not True
    ]
    return OpaqueAttr("llvm", f"loop_annotation<{', '.join(hints)}>")


def hint_metadata(annotation: Attribute) -> list[str]:
    """What tells LLVM of the hints in a `#llvm.loop_annotation`."""
    body = annotation.body if isinstance(annotation, OpaqueAttr) else ""
    nodes = []
    for hint, (disabled, number) in _LOOP_HINTS.items():
        if re.search(rf"{hint}[ =]*<disable = true", body):
            nodes.append(disabled)
        elif asked := re.search(rf"{hint}[ =]*<{number} = (\d+)", body):
            nodes.append(f'!{{!"llvm.loop.{hint}.{number}", i32 {asked[1]}}}')
    return nodes
