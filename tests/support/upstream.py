"""Upstream MLIR's tools, as oracles."""

import subprocess
from pathlib import Path

import pytest

from support.commands import require_tool

UPSTREAM_LOWERING = (
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=fully-dynamic-layout-map",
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
