"""Emitted text under `pydsl.jit`, the passes of `pydsl opt`, and pickled modules.

texts.py record FOLDER [--small]    write them, with what their calls do
texts.py replay FOLDER              print what those calls do now
"""

import json
import pickle
import re
import sys
import traceback
from pathlib import Path

from command import pydsl_command
from outcomes import outcome

import dialects  # noqa: F401
import ir
import pydsl
from kernels import CASES

PASS_OPTIONS = {
    "arith-expand": ["include-bf16"],
    "canonicalize": ["trace"],
    "inline": ["threshold=40"],
    "math-polynomial-approximation": ["scalars"],
    "one-shot-bufferize": [
        "bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map",
        "function-boundary-type-conversion=fully-dynamic-layout-map",
    ],
    "pydsl-call-products": ["isa=host threads=true"],
    "pydsl-schedule": ["steps=tile:loop:4;unroll:loop:2"],
    "pydsl-split-functions": ["size=10"],
    "pydsl-vectorize": ["isa=host threads=true", "isa=sse", "isa=avx2", "isa=avx512", "isa=neon"],
}
PASS_INPUTS = {
    # The text that a pass is given, where it is not `loop.checks`.
    "convert-linalg-to-loops": "broadcasts.frontend",
    "convert-to-llvm": "arithmetic.mlir",
    "linalg-generalize-named-ops": "matmul.frontend",
    "lower-affine": "affine.frontend",
    "one-shot-bufferize": "tensors.checks",
    "pydsl-call-products": "matmul.frontend",
    "pydsl-convert-to-llvm": "arithmetic.checks",
    "pydsl-free-buffers": "row_view.checks",
    "pydsl-fuse": "broadcasts.frontend",
    "pydsl-insert-checks": "loop.frontend",
    "pydsl-outline-parallel": "parallel_sum.checks",
    "pydsl-vectorize": "broadcasts.frontend",
}
SMALL = ("frontend", "loop.checks", *PASS_INPUTS.values())
"""The texts that are kept in `stored/`."""
PICKLED = ("indices", "raises", "broadcasts")


def texts_of(name):
    """Each distinct text of a kernel that has a function for `jit` to call."""
    case = CASES[name]
    kernel = pydsl.compile(case.function)
    version = kernel.specialize(*case.calls[0])
    stages = {stage: text for stage, text in version.stages.items() if stage not in ("ast", "llvm")}
    distinct = {text: stage for stage, text in reversed(stages.items())}
    texts = {stage: text for text, stage in distinct.items()}
    return texts | {"mlir": kernel.mlir(*case.calls[0])}


def calls_on(module, name, is_checked):
    case = CASES[name]
    function = pydsl.jit(module)[name]
    calls = case.calls + (case.unchecked + case.overflows if is_checked else [])
    return [outcome(function, arguments) for arguments in calls]


def record(folder, small=None):
    expected = {}
    for name in CASES:
        texts = texts_of(name)
        for stage, text in texts.items():
            if not small or stage in SMALL or f"{name}.{stage}" in SMALL:
                (folder / f"{name}.{stage}.mlir").write_text(text)
        expected[name] = calls_on(texts["frontend"], name, is_checked=True)
        if name in PICKLED:
            (folder / f"{name}.module.pickle").write_bytes(
                pickle.dumps(ir.parse(texts["frontend"]))
            )
    (folder / "outcomes.json").write_text(json.dumps(expected, indent=1) + "\n")
    listed = re.findall(
        r"^  --([\w-]+)$", pydsl_command("opt", "--help").split("passes, wh")[1], re.M
    )
    (folder / "passes.json").write_text(json.dumps(listed, indent=1) + "\n")


def run_file(path):
    name, stage = path.stem.split(".")
    module = pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else path.read_text()
    return calls_on(module, name, is_checked=stage != "mlir")


def run_pass(path, flag):
    name, stage = path.stem.split(".")
    text = pydsl_command("opt", str(path), flag)
    if flag.endswith("convert-to-llvm"):
        assert re.search(rf"llvm\.func .*{name}", text) and "func.func" not in text
        return None
    return calls_on(text, name, is_checked=stage != "mlir")


def replay(folder):
    """For each file or pass: the kernel, and its outcomes or why there are none."""
    seen = {"mlir": {}, "pickle": {}, "passes": {}}

    def attempt(group, key, run, path, *rest):
        print(key, file=sys.stderr)  # which tells the culprit of a crash
        try:
            found = run(path, *rest)
        except Exception:
            found = traceback.format_exc()
        seen[group][key] = [*path.stem.split("."), found]

    for path in sorted([*folder.glob("*.mlir"), *folder.glob("*.pickle")]):
        attempt(path.suffix[1:], path.name, run_file, path)
    for name in json.loads((folder / "passes.json").read_text()):
        path = folder / f"{PASS_INPUTS.get(name, 'loop.checks')}.mlir"
        for flag in [f"--{name}", *(f"--{name}={text}" for text in PASS_OPTIONS.get(name, ()))]:
            attempt("passes", flag, run_pass, path, flag)
    python = {
        name: [outcome(case.function, arguments) for arguments in case.calls + case.unchecked]
        for name, case in CASES.items()
    }
    print(json.dumps(seen | {"python": python}))


if __name__ == "__main__":
    {"record": record, "replay": replay}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
