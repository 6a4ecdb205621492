"""Time pydsl beside NumPy, Numba and JAX, check every result, and print the ratios.

examples:
  python benchmarks/run.py                         everything, on an idle machine
  python benchmarks/run.py --quick softmax stencil two quick looks: a kernel, and a kind
  python benchmarks/run.py --quick --file mine.py  kernels of your own
"""

import argparse
import contextlib
import json
import os
import platform
import tempfile
from importlib import metadata
from pathlib import Path

SECTIONS = ("startup", "kernels", "python", "matmul", "call", "threads")
"""In this order, the first leaves Numba's cache warm, and no idle worker disturbs the others."""
ONE_THREAD = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "JAX_PLATFORMS": "cpu",
}
OPENBLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
"""These can hold OpenBLAS to an older processor's code, which would flatter us."""


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("kernels", nargs="*", help="names, or kinds such as array, routine, loop, nest and python")
    add("--file", type=Path, help="time its KERNELS, a list of (function, maker of arguments)")
    add("--section", action="append", choices=SECTIONS, help="default: all, or just the kernels")
    add("--size", action="append", choices=("small", "large"), help="default: both")
    add("--peer", action="append", choices=("numpy", "numba", "jax"), help="default: all")
    add(
        "--quick", action="store_true", help="fewer rounds, no JAX, and CPU time for a busy machine"
    )
    add("--json", type=Path, metavar="FILE", help="save the results, for report.py")
    add("--docs", action="store_true", help="rewrite the tables and chart of docs/performance.md")
    options = parser.parse_args()
    is_partial = options.kernels or options.file
    if options.docs and (is_partial or options.section or options.size or options.peer):
        parser.error("--docs needs a whole run")

    from kernels import BENCHMARKS, catalog
    from kernels.ordinary import ORDINARY

    benchmarks = catalog.listed_in(options.file) if options.file else BENCHMARKS | ORDINARY
    names = {name: {name, benchmark.kind} for name, benchmark in benchmarks.items()}
    if unknown := set(options.kernels).difference(*names.values()):
        parser.error(f"no kernel {', '.join(sorted(unknown))}; there are {', '.join(names)}")
    chosen = set(options.kernels or names)
    wanted = [benchmarks[name] for name in names if names[name] & chosen]
    options.ordinary = [each for each in wanted if each.kind == "python"]
    options.benchmarks = [each for each in wanted if each.kind != "python"]
    options.section = options.section or (["kernels", "python"] if is_partial else SECTIONS)
    options.size = ["given"] if options.file else options.size or ["small", "large"]
    options.peer = options.peer or (["numba"] if options.quick else ["numba", "jax"])
    return options


def measure(options):
    import contest
    import startup
    import summary
    import throughput

    method = contest.QUICK if options.quick else contest.FULL
    sections = {
        "startup": startup.process_times(options.benchmarks, method),
        "kernels": throughput.kernel_times(options.benchmarks, options.size, options.peer, method),
        "python": throughput.ordinary_times(options.ordinary, options.size, method),
        "matmul": throughput.matmul_times(method),
        "call": startup.call_times(method),
        "threads": throughput.thread_times(method),
    }
    results = {"machine": machine()}
    if options.quick:
        results["machine"]["timed in"] = "CPU time, as on a busy machine"
    print(", ".join(f"{name} {value}" for name, value in results["machine"].items()))
    for section in filter(options.section.__contains__, SECTIONS):
        print(f"\n{section}: pydsl's time, and how many times faster that is than each peer's")
        results[section] = []
        for row in sections[section]:
            print(summary.row_text(row), flush=True)
            results[section].append(row)
    print(f"\n{summary.target_table(results)}")
    return results


def machine():
    import threadpoolctl

    from pydsl.backend.target import host

    found = {"cpu": host().cpu, "vectors": host().isa, "cores": os.cpu_count()}
    found["Python"] = platform.python_version()
    for package in ("NumPy", "Numba", "JAX", "llvmlite"):
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    for library in threadpoolctl.threadpool_info():
        if library["internal_api"] == "openblas":
            found.setdefault("OpenBLAS", f"{library['version']} ({library['architecture']})")
    return found


def main():
    # These must be settled before NumPy is imported, which is why imports are local.
    os.environ.update(ONE_THREAD)
    for name in OPENBLAS_OVERRIDES:
        os.environ.pop(name, None)
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PYDSL_CACHE_DIR"] = folder
        if "startup" in options.section:
            os.environ["NUMBA_CACHE_DIR"] = folder
        results = measure(options)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    if options.docs:
        import report

        report.write(results)


if __name__ == "__main__":
    main()
