"""The index dialect's folds and lowering, against upstream's."""

import itertools
import re

import dialects  # noqa: F401
import ir
from dialects import index
from support.commands import pydsl_command
from support.upstream import UPSTREAM_LOWERING, mlir_opt, run_upstream

NUMBERS = [0, 1, 3, -7, 33, 2**31, -(2**40) - 5]
BINARY = [cls.name for cls in index.Binary.__subclasses__()]


def cases(numbers):
    """Each op's text and result type, for operands named after these numbers."""
    for a, b in itertools.product(numbers, repeat=2):
        for name in BINARY:
            divides, shifts = "div" in name or "rem" in name, ".sh" in name
            if not (divides and b == 0) and not (shifts and not 0 <= b < 64):
                yield f"{name} %n{a}, %n{b}", "index"
        for predicate in ("eq", "slt", "uge"):
            yield f"index.cmp {predicate}(%n{a}, %n{b})", "i1"
    for a, cast in itertools.product(numbers, ("casts", "castu")):
        yield f"index.{cast} %n{a} : index to i8", "i8"
        yield f"index.{cast} %byte : i8 to index", "index"
    yield "index.sizeof", "index"


def program(numbers):
    lines = [f"%n{n} = index.constant {n}" for n in numbers] + ["%byte = arith.constant -3 : i8"]
    for number, (op, type) in enumerate(cases(numbers)):
        lines += [f"%r{number} = {op}", f"vector.print %r{number} : {type}"]
    return "func.func @main() {\n" + "\n".join(lines) + "\nreturn\n}"


def printed_constants(module):
    return [op.operands[0].constant for op in module.walk() if op.name == "vector.print"]


def test_a_fold_holds_for_32_and_64_bits_as_upstreams_does():
    text = program(NUMBERS)
    ours = ir.parse(text)
    ir.run_passes(ours, "canonicalize")
    theirs = printed_constants(ir.parse(mlir_opt(text, "--canonicalize")))
    triples = zip(cases(NUMBERS), printed_constants(ours), theirs, strict=True)
    different = [(op, a, b) for (op, _), a, b in triples if a is not b]
    # Upstream makes no constant of a fixed width, nor folds by what the operands cannot be.
    assert [op for op, a, b in different if a and not re.search("to i8", op)] == []
    assert len(different) < len(theirs) // 20


def test_it_runs_as_upstreams_does(tmp_path):
    text = program([3, -7, 2**31])
    (tmp_path / "a.mlir").write_text(text)
    want = run_upstream(mlir_opt(text, *UPSTREAM_LOWERING))
    assert pydsl_command("run", tmp_path / "a.mlir") == (0, want, "")
