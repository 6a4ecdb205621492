"""About a minute of generated kernels, and what the fuzzer must do when one fails."""

import subprocess
import sys

import pytest

from support import ROOT, require_tool

FOLDER = ROOT / "tests" / "fuzz"


def run(script, *arguments):
    command = [sys.executable, FOLDER / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=900)


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_kernels_do_what_python_does(first):
    require_tool("mlir-opt-22", "mlir-22-tools")
    done = run(
        "fuzz_kernels.py", f"--seeds={first}:{first + 100}", "--upstream=20", "--seconds=600"
    )
    assert done.stdout.startswith("100 programs") and done.returncode == 0, (
        done.stdout + done.stderr
    )
