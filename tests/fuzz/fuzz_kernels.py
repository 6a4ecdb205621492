"""Generate kernels, and compare each with plain Python, with and without optimisations.

    python tests/fuzz/fuzz_kernels.py --seeds 0:20000 --seconds 600 --jobs 4

Each failure is shown as a shrunk program, and makes the exit status 1.
"""

import argparse
import dataclasses
import random
import re
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# With the checkout there too, `tests/dialects` cannot pass for the package of an editable install.
sys.path.extend(map(str, Path(__file__).resolve().parents[1:3]))

from array_kernels import ArrayWriter
from judge import Judge
from loop_kernels import LoopWriter
from matrix_kernels import MatrixWriter
from nest_kernels import NestWriter
from object_kernels import ObjectWriter
from scalar_kernels import ScalarWriter
from shrink import shrink
from vector_kernels import VectorWriter

from catching import with_try

WRITERS = {
    "vectors": VectorWriter,
    "arrays": ArrayWriter,
    "scalars": ScalarWriter,
    "nests": NestWriter,
    "loops": LoopWriter,
    "matrices": MatrixWriter,
    "objects": ObjectWriter,
}
MIXTURE = ["arrays", "scalars", "scalars"] * 2 + ["arrays", "objects", "loops", "nests"]
"""Taken in turn. Array code and nests cost several times as much to compile."""
NO_TENSOR_FORM = re.compile(r"out=.* for _ in ")
"""A comprehension whose items are an array that it keeps changing."""


def generate(seed, upstream_every=0, kinds=MIXTURE, tensors_every=0, try_every=0):
    program = WRITERS[kinds[seed % len(kinds)]](random.Random(seed)).program()
    if program.has_objects:
        return program
    upstream, tensors = (
        bool(every) and seed % every == 0 and not program.has_unions
        for every in (upstream_every, tensors_every)
    )
    tensors &= not NO_TENSOR_FORM.search(program.source)
    program = dataclasses.replace(program, upstream=upstream, tensors=tensors)
    catches = try_every and seed % try_every == try_every - 1
    return with_try(program, random.Random(-seed)) if catches else program


def parse_options(arguments):
    def seeds(text):
        return range(*map(int, text.split(":")))

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--seeds", type=seeds, default=range(2**62), metavar="FIRST:STOP[:STEP]")
    add("--seconds", type=float, default=60, help="start no program after this long (60)")
    add("--only", action="append", choices=WRITERS, help="the kinds of program (all)")
    add("--jobs", type=int, default=1)
    add("--catching", type=int, default=7, metavar="N", help="put `try` into 1 in N (7)")
    add("--upstream", type=int, default=100, metavar="N", help="also run 1 in N by mlir-opt (100)")
    add("--tensors", type=int, default=23, metavar="N", help="and 1 in N in tensor form (23)")
    add("--shrink", type=float, default=60, metavar="SECONDS", help="for each failure (60)")
    add("--failures", type=int, default=10, metavar="N", help="stop after so many (10)")
    return parser.parse_args(arguments)


def main(arguments=None):
    options = parse_options(arguments)
    deadline = time.monotonic() + options.seconds
    seeds, done, failed = iter(options.seeds), [], []

    def work(job):
        with Judge() as judge:
            while time.monotonic() < deadline and len(failed) < options.failures:
                if (seed := next(seeds, None)) is None:
                    break
                program = generate(
                    seed,
                    options.upstream,
                    options.only or MIXTURE,
                    options.tensors,
                    options.catching,
                )
                if failure := judge(program):
                    failed.append(seed)
                    program = shrink(program, failure, judge, options.shrink)
                    kind, detail, _ = judge(program, blame=options.shrink > 0) or failure
                    print(f"# seed {seed}: {kind}: {detail}\n{program}\n", flush=True)
                done.append(seed)

    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(options.jobs) as pool:
        try:
            list(pool.map(work, range(options.jobs)))
        except KeyboardInterrupt:
            print("Finishing the programs under way.")
        finally:
            deadline = 0
    print(f"{len(done)} programs, up to seed {max(done, default=None)}: {len(failed)} failed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
