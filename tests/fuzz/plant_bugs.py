"""Show that the fuzzer finds faults: plant one at a time in a copy of the tree, and run it.

python tests/fuzz/plant_bugs.py [NAME...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent.parent


class Bug(NamedTuple):
    file: str
    right: str
    wrong: str
    kind: str
    catching: int = 0


BUGS = {
    "bound-off-by-one": Bug(
        "pydsl/passes/hoist_checks.py",
        "length - prover.form(position) - 1",
        "length - prover.form(position)",
        "scalars",
    ),
    "last-iteration-lost": Bug(
        "dialects/transforms/loops/count_loops.py",
        "Expr(bound) + int(is_inclusive)",
        "Expr(bound)",
        "scalars",
    ),
    "stale-load": Bug("ir/passes/cse.py", "reads.clear()", "pass", "scalars"),
    "overlap-ignored": Bug(
        "dialects/analysis/overlap.py",
        "= self.aliases.may_share(first, second)",
        "= first is second",
        "arrays",
    ),
    "handler-overlooked": Bug(
        "dialects/analysis/aliasing.py",
        "is_own and roots.isdisjoint(self._outliving_try)",
        "is_own",
        "nests",
        catching=1,
    ),
    "tail-read-without-mask": Bug(
        "dialects/transforms/vectorize/access.py",
        "self._read(place, mask)",
        "self._read(place, None)",
        "arrays",
    ),
    "store-not-held-back": Bug(
        "dialects/transforms/spmd/phases.py",
        "max(self.of[statement], Phase.COMMIT)",
        "self.of[statement]",
        "nests",
    ),
    "lane-outlives-its-loop": Bug(
        "dialects/transforms/spmd/emit.py",
        "self._narrowed(mask, self.wide(loop.test.condition))",
        "self.wide(loop.test.condition)",
        "nests",
    ),
    "borrowed-past-a-store": Bug(
        "dialects/transforms/boxes.py", "not writes.may_write(span, place)", "True", "objects"
    ),
    "hoisted-past-a-store": Bug(
        "dialects/transforms/boxes.py",
        "writes = BoxWrites(module)",
        "writes = BoxWrites(module, replacing=True)",
        "objects",
    ),
    "old-item-leaked": Bug(
        "pydsl/backend/boxes.py", "self.release(op.value, old)", "pass", "objects"
    ),
}


def is_caught(bug):
    with tempfile.TemporaryDirectory() as folder:
        for package in ("ir", "dialects", "pydsl", "tests"):
            shutil.copytree(ROOT / package, Path(folder, package))
        path = Path(folder, bug.file)
        text = path.read_text(encoding="utf-8")
        assert bug.right in text, f"{bug.file} has changed: plant this bug elsewhere"
        path.write_text(text.replace(bug.right, bug.wrong), encoding="utf-8")
        command = [sys.executable, "tests/fuzz/fuzz_kernels.py", f"--only={bug.kind}"]
        command += [
            "--seeds=0:2000",
            "--failures=1",
            "--upstream=0",
            f"--catching={bug.catching}",
            "--seconds=600",
            "--shrink=10",
        ]
        environment = os.environ | {"PYTHONPATH": folder, "PYDSL_CACHE": "0"}
        done = subprocess.run(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
        )
    print(done.stdout, flush=True)
    return done.stdout.startswith("# seed")


if __name__ == "__main__":
    missed = []
    for name in sys.argv[1:] or BUGS:
        print(f"## {name}", flush=True)
        missed += [] if is_caught(BUGS[name]) else [name]
    sys.exit(f"not caught: {', '.join(missed)}" if missed else 0)
