"""Write docs/ops.md from the ops' declarations: `python docs/generate_ops.py`."""

import inspect
from pathlib import Path

import dialects
from dialects import func
from dialects.lowering.to_llvm.lowering import find_rule
from ir import IRError, Module, Op, registry
from ir.fields import REQUIRED, Arity, Field
from ir.traits import TERMINATOR

PAGE = Path(__file__).with_name("ops.md")

HEADING = """\
# Op reference

Generated from the declarations by `python docs/generate_ops.py`.

Each op can be read, verified and printed. **Runs** says whether `pydsl.jit` can execute it; it
refuses scalable vectors and the floats that LLVM lacks (`tf32`, and those under 16 bits) in any op.
**Constructor** is the op's class with its parameters, which are also its accessors. `...` follows
one that takes a sequence, and `?` one that may be `None` or left out. [The MLIR toolkit](ir.md)
says how to use them.
"""
COLUMNS = "| Op | Runs | Constructor | Meaning |\n|---|---|---|---|\n"

#: These dialects are rewritten to simpler ops before the lowering to LLVM, but for the ops below.
_REWRITTEN = ("affine", "bufferization", "linalg", "scf", "tensor", "vector")
_NOT_REWRITTEN = ("affine.dma_", "linalg.winograd_", "vector.scalable.", "vector.vscale")


def runs(cls: type[Op]) -> bool:
    if cls.name.partition(".")[0] in _REWRITTEN:
        return not cls.name.startswith(_NOT_REWRITTEN)
    if cls.traits & TERMINATOR or issubclass(cls, (Module, func.Func)):
        return True
    try:
        find_rule(cls.create())
    except IRError:
        return False
    return True


def parameter(field: Field) -> str:
    arity = getattr(field, "arity", Arity.ONE)
    if arity is Arity.MANY:
        return f"{field.name}..."
    return field.name + "?" * (arity is Arity.OPTIONAL or field.default is not REQUIRED)


def row(cls: type[Op]) -> str:
    parameters = [parameter(field) for field in cls.definition.fields.values() if field.init]
    summary = " ".join(inspect.cleandoc(cls.__doc__ or "").partition("\n\n")[0].split())
    constructor = f"`{cls.__name__}({', '.join(parameters)})`"
    cells = [f"`{cls.name}`", "yes" if runs(cls) else "no", constructor, summary]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page() -> str:
    sections = [HEADING]
    for dialect in ("builtin", *dialects.DIALECTS):
        registry.load_dialect(dialect)
        names = sorted(name for name in registry.ops if name.startswith(f"{dialect}."))
        rows = "".join(row(registry.ops[name]) + "\n" for name in names)
        sections.append(f"## {dialect}\n\n{COLUMNS}{rows}")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
