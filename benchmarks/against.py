"""Time this checkout beside an earlier commit, in one run: `against.py COMMIT [KERNEL or KIND...]`.

The two take turns, each in processes of its own. A ratio above 1 means that this one is faster.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import first_call
from contest import FULL, Entrant
from kernels import BENCHMARKS

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("ir", "dialects", "pydsl")
STARTS = 3


class Tree:
    """One version of the source, with a process that times its kernels."""

    def __init__(self, root, scratch):
        self.root, self.scratch = root, scratch
        for package in PACKAGES:
            compileall.compile_dir(root / package, quiet=2)
        self.timer = subprocess.Popen(
            [sys.executable, "-c", "import against; against.serve()"],
            env=self.environment("kernels"),
            cwd=Path(__file__).parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def environment(self, cache):
        folder = str(self.scratch / cache)
        return {**os.environ, "PYTHONPATH": str(self.root), "PYDSL_CACHE_DIR": folder}

    def turn(self, name, size):
        print(name, size, file=self.timer.stdin, flush=True)
        return float(self.timer.stdout.readline())

    def start(self, name, cache):
        """The time of a new process's first call, and the time from its launch to the result."""
        command = [sys.executable, "-Wignore", first_call.__file__, "pydsl", name, "perf_counter"]
        launch = time.perf_counter()
        call, end = subprocess.check_output(command, env=self.environment(cache)).split()
        return float(call), float(end) - launch


def serve():
    """For each line that names a kernel and a size, print the least time of one turn's calls."""
    import pydsl

    kernels = {name: pydsl.compile(b.function, threads=1) for name, b in BENCHMARKS.items()}
    for line in sys.stdin:
        name, size = line.split()
        # New arrays each turn, so that no version gains by how its own happen to be aligned.
        entrant = Entrant(kernels[name], BENCHMARKS[name].arguments(size))
        deadline, times = FULL.clock() + FULL.turn, [entrant.time(FULL.clock)]
        while FULL.clock() < deadline:
            times.append(entrant.time(FULL.clock))
        print(min(times), flush=True)


def ratios(trees, benchmark):
    """For each measure of a kernel, the first tree's least time over the second's."""
    name, times = benchmark.name, defaultdict(lambda: ([], []))
    for number in range(STARTS):
        for side, tree in enumerate(trees):
            times["first call"][side].append(tree.start(name, f"{name}{number}")[0])
            times["warm start"][side].append(tree.start(name, f"{name}{number}")[1])
    for size in ("small", "large") * FULL.rounds:
        for side, tree in enumerate(trees):
            times[size][side].append(tree.turn(name, size))
    return {measure: min(then) / min(now) for measure, (then, now) in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("kernels", nargs="*")
    options = parser.parse_args()
    groups = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = subprocess.check_output(["git", "archive", options.commit, *PACKAGES], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        trees = Tree(folder, folder / "then"), Tree(ROOT, folder / "now")
        for benchmark in BENCHMARKS.values():
            if not options.kernels or {benchmark.name, benchmark.kind} & set(options.kernels):
                found = ratios(trees, benchmark)
                print(
                    f"{benchmark.name:22}", *(f"{k} {v:.2f} " for k, v in found.items()), flush=True
                )
                for measure, ratio in found.items():
                    groups[benchmark.kind if " " not in measure else measure].append(ratio)
    for group, each in groups.items():
        mean, median = statistics.geometric_mean(each), statistics.median(each)
        print(f"{group:12} mean {mean:.3f}  median {median:.3f}  least {min(each):.2f}")


if __name__ == "__main__":
    main()
