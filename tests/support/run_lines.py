"""Runs the `// RUN:` lines of a `.mlir` file, as LLVM's lit does."""

import re
import shlex

from support.commands import pydsl_command, run_in_process
from support.upstream import mlir_opt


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
