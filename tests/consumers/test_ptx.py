"""Upstream's GPU passes take the memref form to PTX that `ptxas` accepts."""

import importlib.metadata
import re
import subprocess

import numpy as np
import pytest

import pydsl
from pydsl import prange
from support.upstream import mlir_opt

TO_PTX = (
    "--convert-linalg-to-parallel-loops",
    "--gpu-map-parallel-loops",
    "--convert-parallel-loops-to-gpu",
    "--gpu-kernel-outlining",
    "--gpu-lower-to-nvvm-pipeline=cubin-chip=sm_80 cubin-features=+ptx80 cubin-format=isa",
)
(PTXAS,) = [
    file.locate()
    for file in importlib.metadata.files("nvidia-cuda-nvcc-cu12")
    if file.stem == "ptxas"
]
X, PLACES = np.ones(4, np.float32), np.arange(3)


def saxpy(a, x, y):
    for i in prange(len(x)):
        y[i] += a * x[i]


def gather(x, places):
    return x[places]


def gather_pairs(x, places, out):
    for i in prange(len(places)):
        out[i] = x[places[i]] + x[2 * i + 1]


@pytest.mark.parametrize("checks", [None, False, True])
@pytest.mark.parametrize(
    ("function", "args"),
    [(saxpy, (X[0], X, X)), (gather, (X, PLACES)), (gather_pairs, (X, PLACES, X))],
)
def test_ptxas_accepts_the_kernel(function, args, checks, tmp_path):
    lowered = mlir_opt(pydsl.emit(function, args, checks=checks), *TO_PTX)
    (escaped,) = re.findall(r'assembly = "([^"]*)"', lowered)
    ptx = re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), escaped)
    assert f".entry {function.__name__}_kernel" in ptx
    assert ("__assertfail" in ptx) == bool(checks)
    (tmp_path / "k.ptx").write_text(ptx, encoding="utf-8")
    command = [PTXAS, "-arch=sm_80", "k.ptx", "-o", "k.cubin"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
