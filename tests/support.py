"""What tests share: upstream's tools as oracles, and a runner for `// RUN:` lines."""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

ROOT = Path(__file__).parent.parent

UPSTREAM_LOWERING = (
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-complex-to-standard",
    "--convert-math-to-funcs",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--arith-expand",
    "--convert-vector-to-scf",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
)


def require_tool(name, package):
    """The path of a program. Without it a test skips, except in CI, where it fails."""
    path = shutil.which(name)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs {name}: install Debian's {package}")
    return path


def upstream(tool, text, *flags):
    """What one of MLIR 22's own programs, such as `mlir-opt`, prints for this input."""
    command = [require_tool(f"{tool}-22", "mlir-22-tools"), *flags]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, f"{tool} failed:\n{done.stderr}"
    return done.stdout


def mlir_opt(text, *flags):
    return upstream("mlir-opt", text, *flags)


def accepted_by_upstream(texts):
    """Those of the texts that `mlir-opt` reads and verifies, found in one run."""
    marker = "// -----"
    tool = require_tool("mlir-opt-22", "mlir-22-tools")
    flags = ["--allow-unregistered-dialect", "--split-input-file"]
    flags.append(f"--output-split-marker={marker}")
    source = f"\n{marker}\n".join(texts).encode()
    done = subprocess.run([tool, *flags], input=source, capture_output=True, timeout=120)
    prints = done.stdout.split(marker.encode())
    return [text for text, printed in zip(texts, prints, strict=True) if printed.strip()]


def upstream_llvm_ir(text):
    """LLVM IR for MLIR text, by upstream's passes alone."""
    return upstream("mlir-translate", mlir_opt(text, *UPSTREAM_LOWERING), "--mlir-to-llvmir")


def runner_library():
    runner = Path(require_tool("mlir-runner-22", "mlir-22-tools")).resolve()
    found = sorted(runner.parent.parent.glob("lib/libmlir_c_runner_utils.so*"))
    if not found:
        pytest.skip("needs libmlir_c_runner_utils: install Debian's libmlir-22")
    return str(found[0])


def run_upstream(lowered):
    """What `main` of a module in the llvm dialect prints under `mlir-runner`."""
    flags = "-e", "main", "--entry-point-result=void", f"--shared-libs={runner_library()}"
    return upstream("mlir-runner", lowered, *flags)


def run_in_process(main, arguments, stdin=""):
    """The exit status, output and error output of a command's `main`."""
    out, err = io.StringIO(), io.StringIO()
    source = io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")
    with (
        mock.patch.object(sys, "stdin", source),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            status = main(list(arguments))
        except SystemExit as stop:
            status = stop.code
    return status or 0, out.getvalue(), err.getvalue()


def pydsl_command(*arguments, stdin=""):
    from pydsl.cli import main

    return run_in_process(main, map(str, arguments), stdin)


def filecheck(text, check_file, *flags):
    from filecheck.main import main

    status, out, err = run_in_process(main, ["filecheck", str(check_file), *flags], text)
    assert status == 0, f"{out}{err}\nThe input was:\n{text}"


def run_filecheck_file(path):
    """Run each `// RUN:` line: a pipe of `pydsl`, `mlir-opt` and `filecheck`; `%s` is the file."""
    for line in re.findall(r"// RUN:(.*)", path.read_text(encoding="utf-8")):
        text = ""
        for command in line.split(" | "):
            program, *arguments = [str(path) if w == "%s" else w for w in shlex.split(command)]
            if program == "pydsl":
                status, text, errors = pydsl_command(*arguments, stdin=text)
                assert status == 0, errors
            elif program == "mlir-opt":
                text = mlir_opt(text, *arguments)
            else:
                assert program == "filecheck", f"unknown program {program}"
                filecheck(text, *arguments)
