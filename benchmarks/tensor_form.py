"""Count the kernels whose tensor form is right, under `pydsl.jit` and under upstream's passes.

    python benchmarks/tensor_form.py [--cases FILE] [--static] [NAME ...]

It runs the benchmark kernels at their tiny size, or else the functions that FILE registers with the
`cases` module beside it. Upstream needs `mlir-opt-22`, and aborts where Python raises, so such
calls run under `jit` alone.
"""

import argparse
import functools
import multiprocessing
import sys
from pathlib import Path

# With the checkout there too, `tests/pydsl` cannot pass for the package of an editable install.
sys.path.extend(str(Path(__file__).resolve().parents[1] / folder) for folder in ("", "tests"))

import pydsl
from kernels import BENCHMARKS
from support.comparison import Call, Comparison, epsilon, largest
from support.tensor_form import run_by_jit, tensor_differences
from support.upstream_runner import call_upstream

RUNNERS = {"jit": run_by_jit, "upstream": call_upstream}
SECONDS = 120
CLOSE = Comparison(
    tolerance=lambda want: 1000 * epsilon(want) * max(largest(want), 1),
    any_zero_sign=True,
    any_error_subclass=True,
)


def programs(cases):
    """Each function, with makers of its arguments."""
    if cases is None:
        return [(b.function, [functools.partial(b.arguments, "tiny")]) for b in BENCHMARKS.values()]
    sys.path.insert(0, str(cases.parent))
    from cases import load_cases

    return [(case.function, case.argument_sets) for case in load_cases(cases)]


def fault(function, makers, run, static):
    """What is wrong, or None."""
    kernel = pydsl.compile(function, cache=False)
    try:
        for make in makers:
            want = Call.of(function, *make())
            if not want.raised or run is run_by_jit:
                options = {"static": static, "checks": want.raised or None}
                for difference in tensor_differences(kernel, make(), want, CLOSE, run, **options):
                    return difference
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def in_child(*arguments):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(fault(*arguments)))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(SECONDS) else "it does not finish"
    except EOFError:
        return "it crashes"
    finally:
        child.kill()
        child.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these kernels")
    parser.add_argument("--cases", type=Path, metavar="FILE")
    parser.add_argument("--static", action="store_true", help="with the examples' extents")
    options = parser.parse_args()
    chosen = [
        p for p in programs(options.cases) if p[0].__name__ in (options.names or [p[0].__name__])
    ]
    # Each child would otherwise import the compiler again.
    warm = BENCHMARKS["lu"]
    fault(warm.function, [functools.partial(warm.arguments, "tiny")], run_by_jit, False)
    right = dict.fromkeys(RUNNERS, 0)
    for function, makers in chosen:
        for name, run in RUNNERS.items():
            found = in_child(function, makers, run, options.static)
            right[name] += found is None
            if found is not None:
                print(f"{function.__name__}, {name}: {' '.join(found.split())[:300]}", flush=True)
    for name, count in right.items():
        print(f"{name}: {count} of {len(chosen)} right")


if __name__ == "__main__":
    main()
