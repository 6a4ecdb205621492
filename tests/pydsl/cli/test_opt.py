"""`pydsl opt`."""

import subprocess
import sys

import pytest

from support.commands import pydsl_command
from support.upstream import mlir_opt

SOURCE = """func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %a = arith.muli %x, %x : i32
  %b = arith.muli %x, %x : i32
  %c = arith.addi %a, %zero : i32
  %d = arith.xori %c, %x : i32
  %e = arith.subi %d, %b : i32
  return %e : i32
}
"""
BAD = "func.func @f() {\n  return %x : i32\n}\n"


def opt(*arguments, stdin=SOURCE):
    return pydsl_command("opt", *arguments, stdin=stdin)


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["-"],
        ["--canonicalize", "-cse"],
        ["--pass-pipeline=builtin.module(func.func(cse, canonicalize))"],
        ["-pass-pipeline", "builtin.module(any(cse))", "--mlir-disable-threading"],
        ["--mlir-print-op-generic"],
        ["--mlir-print-debuginfo", "--mlir-print-local-scope"],
    ],
)
def test_prints_what_upstream_prints(flags):
    status, output, errors = opt(*flags)
    assert (status, output.strip(), errors) == (0, mlir_opt(SOURCE, *flags).strip(), "")


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_other_systems_save_them(tmp_path, encoding, newline):
    (tmp_path / "in.mlir").write_text(f"// é\n{SOURCE}", encoding, newline=newline)
    assert opt("--cse", tmp_path / "in.mlir", "-o", tmp_path / "out.mlir") == (0, "", "")
    assert (tmp_path / "out.mlir").read_text() == opt("--cse")[1]


def test_an_error_has_its_place_and_leaves_the_output_alone(tmp_path):
    (tmp_path / "out.mlir").write_text("old")
    status, _, errors = opt("-o", tmp_path / "out.mlir", stdin=BAD)
    assert (status, (tmp_path / "out.mlir").read_text()) == (1, "old")
    assert errors.splitlines() == [
        "<stdin>:2:10: error: use of undeclared SSA value name '%x'",
        "  return %x : i32",
        "         ^",
    ]


def test_parts_are_independent_and_keep_their_line_numbers():
    status, output, errors = opt(
        "--split-input-file", stdin=f"{SOURCE}// -----\n{BAD}// -----\n{SOURCE}"
    )
    assert (status, output.count("func.func @f"), output.count("// -----")) == (1, 2, 2)
    assert errors.startswith("<stdin>:12:10: error:")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("foo // expected-error {{'foo' is unknown}}", ""),
        ("// expected-error @+1 {{unknown}}\nfoo", ""),
        ("foo\n// expected-error-re@above {{op '{{[a-z]+}}' is}}", ""),
        (
            "module @a {} // expected-note {{see}}\n// expected-error@below {{'a'}}\nmodule @a {}",
            "",
        ),
        ("foo", "unexpected error: custom op 'foo' is unknown"),
        ("foo // expected-error {{other}}", 'expected error "other" was not produced'),
        ("// expected-error {{unknown}}\nfoo", "unexpected error"),
        ("module {} // expected-error {{any}}", "was not produced"),
    ],
)
def test_verify_diagnostics(text, complaint):
    status, _, errors = opt(
        "--split-input-file", "--verify-diagnostics", stdin=f"\n// -----\n{text}"
    )
    assert status == bool(errors) == bool(complaint)
    assert complaint in errors


def test_reports_on_standard_error():
    _, output, errors = opt("--cse", "--canonicalize", "--mlir-print-ir-after-all", "--mlir-timing")
    assert output == opt("--cse", "--canonicalize")[1]
    assert errors.index("IR Dump After cse") < errors.index("IR Dump After canonicalize")
    assert [line.split()[-1] for line in errors.splitlines()[-5:]] == [
        "Parser",
        "cse",
        "canonicalize",
        "Output",
        "Total",
    ]


def test_loaded_passes_take_options():
    _, output, _ = opt("--load", "support.demo_dialect", "--demo-mark=times=2 loud")
    assert "demo.mark = -2" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no/such.mlir"], "cannot open 'no/such.mlir': No such file"),
        (["--canonicalise"], "did you mean 'canonicalize'?"),
        (["--cse", "--pass-pipeline=cse"], "cannot be used with"),
        (["--load", "no_such_module"], "cannot load 'no_such_module'"),
    ],
)
def test_refusals(arguments, message):
    status, output, errors = opt(*arguments)
    assert (status, output) == (1, "")
    assert message in errors


def test_bytecode_is_refused_by_name(tmp_path):
    mlir_opt(SOURCE, "--emit-bytecode", "-o", str(tmp_path / "f.mlirbc"))
    status, _, errors = opt(tmp_path / "f.mlirbc")
    assert status == 1 and "is MLIR bytecode" in errors


def test_as_a_program():
    command = [sys.executable, "-m", "pydsl", "opt"]
    done = subprocess.run(command, input=SOURCE, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, opt()[1])
