"""The public names, their parameters, and the words of each command's `--help`.

interface.py record FOLDER RELEASE    write them down
interface.py check FOLDER             print what is missing now
"""

import inspect
import json
import pkgutil
import re
import sys
from pathlib import Path

from command import pydsl_command

import dialects
import ir
import pydsl

# What the manual names, apart from `__all__` and the op reference.
NAMED = {
    "pydsl:Kernel.": "mlir specialize check",
    "pydsl:Schedule.": "tile interchange fuse unroll vectorize parallelize",
    "kernel:": "py_func",
    "specialization:": "__call__ module stages llvm_ir assembly explain html",
    "compile_error:location.": "file line column",
    "ir_error:": "message notes location.file location.line location.column",
    "vector_type:": "load splat",
    "vector:": """store fma sum min max __getitem__ __add__ __sub__ __mul__ __truediv__ __and__
        __or__ __xor__""",
    "op:": """name operands results result properties attributes regions successors location parent
        parent_op walk find has set_operands set_attribute replace erase move_before move_after
        clone error verify verify_regions infer_types fold populate result_name result_names
        argument_names default_dialect implicit_terminator parents parse print""",
    "value:": "type owner users constant replace_uses name",
    "block:": """arguments terminator __iter__ __enter__ add_argument insert split_before
        inline_before""",
    "region:": "blocks entry __enter__ add_block take",
    "ir.builder:": "before after at_end",
    "ir.fields:": """operand optional_operand operands result results result_type
        optional_result_type result_types prop flag region regions successor successors""",
    "ir.kinds:": "array_of instance_of enum flags",
    "ir.traits:": "new_trait",
    "ir.types:Type.": "parse print check",
    "ir.attributes:Attribute.": "parse print check",
    "ir.interfaces:": """MemoryEffects Speculatable ViewLike LoopLike Branch RegionBranch Call
        CallableOp SymbolUser Inliner Interface.attach Interface.of""",
    "ir.rewrite:": "canonical pattern apply_patterns",
    "ir.conversion:": "Converter Rules Rules.add Target convert",
    "ir.text.custom:": "register_directive",
    "dialects.func:": "define",
    "dialects.arith:": "constant",
    "dialects.scf:": "for_loop while_loop if_else",
    "dialects.affine:": "for_loop load store apply",
    "dialects.linalg:": "generic map_elements reduce fill copy",
    "dialects.memref:": "alloc subview transpose extent extents",
    "dialects.vector:": "extract insert",
}
# The manual names these by example, so all of their classes and constants count.
MODULES = "affine attributes constraints elements kinds traits types"
CLASSES = ["ir.text.parser:Parser", "ir.text.printer:Printer"]
COMMANDS = ["", "emit", "explore", "build", "opt", "run", "cache"]


def raised(function, *arguments):
    try:
        function(*arguments)
    except (pydsl.CompileError, ir.IRError) as error:
        return error
    raise AssertionError("nothing was raised")


def samples():
    """Objects whose attributes are public, though their classes may not be."""
    kernel = pydsl.from_source("def f(x): return x")
    module = ir.parse("%0 = arith.constant 1 : i32")
    (op,) = module.body.entry
    lanes = pydsl.Vector[pydsl.i32, 4]
    return {
        "kernel": kernel,
        "specialization": kernel.specialize(1),
        "compile_error": raised(lambda: pydsl.from_source("def f(): return open('x')")()),
        "ir_error": raised(ir.parse, "?"),
        "vector_type": lanes,
        "vector": lanes.splat(1),
        "op": op,
        "value": op.result,
        "block": module.body.entry,
        "region": module.body,
    }


def resolve(name, objects):
    start, path = name.split(":")
    found = objects[start] if start in objects else pkgutil.resolve_name(start)
    for word in path.split("."):
        found = getattr(found, word)
    return found


def parameters(thing):
    """The parameters as a `def` would list them, with `=` after one that may be left out."""
    if not (inspect.isroutine(thing) or inspect.isclass(thing)):
        return None
    try:
        signature = inspect.signature(thing)
    except ValueError:
        return None
    empty = inspect.Parameter.empty
    plain = [
        p.replace(annotation=empty, default=empty if p.default is empty else 0)
        for p in signature.parameters.values()
    ]
    return str(inspect.Signature(plain))[1:-1].replace("=0", "=")


def accepts(now, then):
    """Whether every call that suited the parameters `then` suits them `now`."""
    if now is None or then is None:
        return then is None
    (positions, keywords), (old_positions, old_keywords) = split(now), split(then)
    kept = len(positions) >= len(old_positions) and all(
        new in (old, f"{old}=") or (old.startswith("/") and new.endswith("=") >= old.endswith("="))
        for new, old in zip(positions, old_positions, strict=False)
    )
    named = {*positions[len(old_positions) :], *keywords}
    return (
        kept
        and all({old, f"{old}="} & named for old in old_keywords)
        and all(new.endswith("=") or "*" in new for new in named - set(old_keywords))
    )


def split(text):
    """The positional parameters, with `/` for a name that no caller uses, and the others."""
    words = text.split(", ") if text else []
    if "/" in words:
        end = words.index("/")
        words = ["/=" if word.endswith("=") else "/" for word in words[:end]] + words[end + 1 :]
    words = [re.sub(r"^(\*+)\w+", r"\1rest", word) for word in words]
    end = next((i for i, word in enumerate(words) if word.startswith("*")), len(words))
    return words[:end], [word for word in words[end:] if word != "*"]


def public_names(release):
    yield from (f"{package.__name__}:{n}" for package in (pydsl, ir) for n in package.__all__)
    for module in (pkgutil.resolve_name(f"dialects.{name}") for name in dialects.DIALECTS):
        yield from (f"{module.__name__}:{name}" for name in getattr(module, "__all__", ()))
    yield from (owner + name for owner, names in NAMED.items() for name in names.split())
    for module in MODULES.split():
        source = inspect.getsource(getattr(ir, module))
        for name in re.findall(r"^(?:class )?([A-Za-z]\w*)(?=\(|:|,| =)", source, re.M):
            if hasattr(getattr(ir, module), name):
                yield f"ir.{module}:{name}"
        if module == "types":
            yield from (
                f"ir.types:{n}" for n, t in vars(ir.types).items() if isinstance(t, ir.types.Type)
            )
    for name in CLASSES:
        methods = inspect.getmembers(pkgutil.resolve_name(name), inspect.isfunction)
        yield from (f"{name}.{method}" for method, _ in methods if not method.startswith("_"))
    yield from dict(op_classes(release))


def op_classes(release):
    """Each class of the op reference, with its op's name and its fields."""
    reference = (release / "docs/ops.md").read_text(encoding="utf-8")
    for op, name, listed in re.findall(
        r"^\| `([\w.]+)` \| \w+ \| `(\w+)\((.*?)\)`", reference, re.M
    ):
        if op.startswith("llvm.intr."):
            continue  # their classes are generated, and no module has them by name
        dialect = op.partition(".")[0]
        owner = f"{'ir' if dialect == 'builtin' else 'dialects'}.{dialect}:{name}"
        yield owner, " ".join([op, *re.findall(r"\w+", listed)])


def flags(command):
    text = pydsl_command(*command.split(), "--help")
    listing = text[re.search("^(positional arguments|options):", text, re.M).start() :]
    lines = re.findall(r"^  (-.*?)(?:  |$)", listing, re.M)
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(lines))))


def record(folder, release):
    objects = samples()
    interface = {
        "all": {package.__name__: package.__all__ for package in (pydsl, ir)},
        "names": {name: parameters(resolve(name, objects)) for name in public_names(Path(release))},
        "ops": dict(op_classes(Path(release))),
        "flags": {command: flags(command) for command in COMMANDS},
    }
    (folder / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")


def check(folder):
    interface = json.loads((folder / "interface.json").read_text())
    objects, faults = samples(), []
    for package in (pydsl, ir):
        lost = set(interface["all"][package.__name__]) - set(package.__all__)
        faults += [f"{package.__name__}.__all__ lacks {name}" for name in lost]
    for name, then in interface["names"].items():
        try:
            thing = resolve(name, objects)
        except (ImportError, AttributeError) as error:
            faults.append(f"{name} is gone: {error}")
            continue
        if not accepts(now := parameters(thing), then):
            faults.append(f"{name} takes ({now}), but took ({then})")
        if name in interface["ops"]:
            op, *accessors = interface["ops"][name].split()
            if thing.name != op or not all(hasattr(thing, field) for field in accessors):
                faults.append(f"{name} is no longer {op} with the fields {accessors}")
    for command, then in interface["flags"].items():
        faults += [f"`pydsl {command} --help` lacks {x}" for x in set(then) - set(flags(command))]
    print(json.dumps(faults))


if __name__ == "__main__":
    {"record": record, "check": check}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
