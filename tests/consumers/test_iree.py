"""IREE compiles and runs the tensor form. `make consumer-check` installs it."""

import subprocess
import sys

import pytest

from on_iree import verify
from support import ROOT


def example(*flags):
    command = [sys.executable, ROOT / "examples" / "on_iree.py", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_the_example_runs(device):
    assert float(example("--device", device).split()[-1]) < 1e-4


def test_the_example_compiles_for_cuda():
    assert example("--device", "cuda", "--compile-only").startswith("compiled for cuda")


@pytest.mark.parametrize("name", ["attention", "conv_layer", "convolution", "adam"])
def test_a_benchmark_gives_numpys_numbers(name):
    verify(name)
