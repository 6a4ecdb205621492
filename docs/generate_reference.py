"""Write docs/reference.md from the declarations in `ir`: `python docs/generate_reference.py`."""

import ast
import itertools
from collections.abc import Iterator
from pathlib import Path

import ir

PAGE = Path(__file__).with_name("reference.md")

HEADING = """\
# Toolkit reference

Generated from the declarations by `python docs/generate_reference.py`.
[IR](ir.md) says how to use these names, and the [op reference](ops.md) lists the ops.

A type or an attribute takes its fields as parameters, and has them as accessors. A class also has
the members of the bases that follow its colon.
"""

#: Each module, and what is private in it though its name does not say so.
MODULES = {
    "types": "Signedness Shape MAX_INTEGER_WIDTH row_major_strides format round check_rank",
    "attributes": "wrap_integer check_rank",
    "elements": "Number number_type byte_width",
    "affine": "BinaryKind as_expr is_symbolic known_divisor depth",
    "interfaces": "Model",
    "traits": "",
    "constraints": "Bindings Exactly infer as_constraint",
    "fields": """REQUIRED OPERAND_SEGMENTS RESULT_SEGMENTS Arity Field Group Typed Operand Result
        RegionField Successor Prop""",
    "kinds": "Kind DenseArrayKind NumberKind EnumAttr FlagsAttr accepts from_python unwrap is_next",
    "conversion": "Rule Selector for_class drop_unused_casts",
}
HOOKS = {"check", "normalize", "parse", "print"}
"""The methods that a subclass overrides, and nobody calls."""


def summary(text: str | None) -> str:
    return " ".join((text or "").partition("\n\n")[0].split())


def is_constant(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def signature(function: ast.FunctionDef) -> str:
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return ""
    for parameter in ast.walk(function.args):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None
    parameters = ast.unparse(function.args).split(", ")
    return f"({', '.join(each for each in parameters if each not in ('self', 'cls'))})"


def fields(cls: ast.ClassDef, module: object) -> str:
    for member in cls.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return signature(member)
    declared = getattr(module, cls.name)
    defaults = getattr(declared, "_defaults", None) or getattr(declared, "_field_defaults", {})
    names = getattr(declared, "__match_args__", ())
    listed = [f"{name}={defaults[name]!r}" if name in defaults else name for name in names]
    return f"({', '.join(listed)})" if listed else ""


def rows(
    body: list[ast.stmt], module: object, private: set[str], owner: str = ""
) -> Iterator[tuple[str, str]]:
    """Each public name that some statements declare, with what they say of it."""
    for node, following in itertools.pairwise([*body, ast.Pass()]):
        match node:
            case ast.ClassDef(name) | ast.FunctionDef(name) | ast.Assign([ast.Name(name)]):
                if name.startswith("_") or name in private:
                    continue
        match node:
            case ast.ClassDef(name, bases):
                shown = [b.id for b in bases if isinstance(b, ast.Name) and b.id in vars(module)]
                shown = [base for base in shown if base not in private and base[0] != "_"]
                heading = f"`{name}{fields(node, module)}`" + "".join(f": `{b}`" for b in shown[:1])
                yield heading, summary(ast.get_docstring(node))
                yield from rows(node.body, module, private, f"{name}.")
            case ast.FunctionDef(name):
                returns = f" → `{ast.unparse(node.returns)}`" if node.returns else ""
                returns = "" if returns in (" → `Any`", " → `None`") else returns
                yield f"`{owner}{name}{signature(node)}`{returns}", summary(ast.get_docstring(node))
            case ast.Assign([ast.Name(name)]) if not owner or name.isupper():
                text = ast.literal_eval(following.value) if is_constant(following) else None
                described = getattr(getattr(module, name, None), "description", None)
                yield f"`{owner}{name}`", summary(text or described)


def page() -> str:
    sections = [HEADING]
    for name, private in MODULES.items():
        module = getattr(ir, name)
        tree = ast.parse(Path(module.__file__).read_text(encoding="utf-8"))
        hidden = {*private.split(), *HOOKS, "Interned", "NamedTuple"}
        table = ["| Name | Meaning |", "|---|---|"] + [
            "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
            for row in rows(tree.body, module, hidden)
        ]
        introduction = summary(ast.get_docstring(tree))
        sections.append(f"## `ir.{name}`\n\n{introduction}\n\n" + "\n".join(table) + "\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
