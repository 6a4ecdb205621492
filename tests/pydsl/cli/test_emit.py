"""`pydsl emit`."""

import pytest

from pydsl import pipeline
from support.commands import pydsl_command
from support.upstream import accepted_by_upstream

SOURCE = """
import numpy as np
from pydsl import Array, compile, f32, prange

@compile
def norms(a, scale=1.0):
    out = np.empty(len(a))
    for i in prange(len(a)):
        out[i] = np.sqrt((a[i] * a[i]).sum()) * scale
    return out

def first(a: Array[f32, "N"]):
    return a[0]

def refused(x):
    return id(x)

if __name__ == "__main__":
    raise SystemExit("not to be run")
"""


@pytest.fixture
def emit(tmp_path):
    (tmp_path / "kernels.py").write_text(SOURCE)
    return lambda name, *flags: pydsl_command("emit", f"{tmp_path}/kernels.py:{name}", *flags)


def test_types_come_from_the_flag_or_from_annotations(emit, tmp_path):
    assert "memref<?x3xf32>, %scale: i64" in emit("norms", "--args", "f32[?,3], scale=int")[1]
    assert emit("first", "-o", tmp_path / "out.mlir") == (0, "", "")
    text = (tmp_path / "out.mlir").read_text()
    assert "memref<?xf32>" in text and "pydsl." not in text


def test_upstream_accepts_every_stage(emit):
    names = [pipeline.FRONTEND, "prange", "polls", "ownership", "llvm"]
    texts = [emit("norms", "--args=f64[:, :]", "--stage", name)[1] for name in names]
    assert accepted_by_upstream(texts) == texts and len(set(texts)) == len(names)


@pytest.mark.parametrize(
    ("stage", "mark"),
    [
        ("ast", "FunctionDef"),
        ("decompose", "check_index"),
        ("llvm-ir", "define"),
        ("assembly", "ret"),
    ],
)
def test_other_stages(emit, stage, mark):
    assert mark in emit("first", "--stage", stage)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "no function `absent` (its kernels: norms)"),
        (["norms"], "a type for `a`"),
        (["norms", "--args=f31[?]"], "no type or literal"),
        (["norms", "--args=f32[?"], "cannot read --args"),
        (["norms", "--args=f32[1.5]"], "an extent"),
        (["refused", "--args=int"], "kernels.py:16:12: error"),
    ],
)
def test_mistakes_are_explained(emit, arguments, message):
    status, out, errors = emit(*arguments)
    assert (status, out) == (1, "") and message in errors


def test_a_missing_file_is_named():
    assert "cannot open 'absent.py'" in pydsl_command("emit", "absent.py:f")[2]
