"""About a minute of generated kernels, and what the fuzzer must do when one fails."""

import subprocess
import sys

import pytest

from support import ROOT
from support.commands import require_tool

FOLDER = ROOT / "tests" / "fuzz"


def run(script, *arguments):
    command = [sys.executable, FOLDER / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=900)


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_kernels_do_what_python_does(first):
    require_tool("mlir-opt-22", "mlir-22-tools")
    done = run("fuzz_kernels.py", f"--seeds={first}:{first + 50}", "--upstream=20", "--seconds=600")
    assert done.stdout.startswith("50 programs") and done.returncode == 0, done.stdout + done.stderr


def test_explicit_vectors_do_what_python_does():
    done = run("fuzz_kernels.py", "--only=vectors", "--seeds=0:8", "--upstream=0")
    assert done.stdout.startswith("8 programs") and not done.returncode, done.stdout + done.stderr


def test_a_crash_is_survived_and_shrunk(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    from judge import Failure, Judge
    from program import Program
    from shrink import shrink

    sound = Program("def kernel(n):\n    m = n + 1\n    if n:\n        m = -abs(n // 7)", ("(1,)",))
    with Judge() as judge:
        assert judge(Program(f"import os\nos._exit(9)\n{sound.source}", ())).kind == "crash"
        assert judge(sound) is None

    crash = Failure("crash", "")
    shrunk = shrink(sound, crash, lambda each: crash if "n // 7" in each.source else None, 60)
    assert shrunk.source == "def kernel(n):\n    m = n // 7"
