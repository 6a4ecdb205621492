"""From the rows of a run to the table of targets."""

import statistics
from dataclasses import dataclass

PEERS = {
    "numpy": "NumPy",
    "numba": "Numba",
    "jax": "JAX",
    "python": "CPython",
    "one thread": "one thread",
}


def speedup(row, *peers):
    """How many times faster pydsl is than the fastest of those peers that ran."""
    times = row["times"]
    found = [times[peer] for peer in peers or ("numpy", "numba") if peer in times]
    return min(found) / times["pydsl"] if found else None


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}".replace("1e+03", "1000")
    return f"{seconds * 1e9:.0f} ns"


def label(row):
    return f"{row['name']}, {row['case']}"


@dataclass(frozen=True)
class Line:
    work: str
    target: str
    figure: str
    met: bool


def typical(work, rows, peers, least):
    ratios = [speedup(row, *peers) for row in rows]
    mean = statistics.geometric_mean(ratios)
    spread = f"{min(ratios):.2f} to {max(ratios):.1f}"
    figure = f"{mean:.2f}× (median {statistics.median(ratios):.2f}; {spread})"
    return Line(work, f"≥ {least}×", figure, mean >= least)


def worst(work, rows, peers, least):
    row = min(rows, key=lambda row: speedup(row, *peers))
    ratio = speedup(row, *peers)
    return Line(work, f"≥ {least}×", f"{ratio:.2f}× ({label(row)})", ratio >= least)


def share(work, rows, peers, denominator):
    ours, theirs = (statistics.median(r["times"][name] for r in rows) for name in ("pydsl", *peers))
    figure = f"{ours / theirs:.2f} ({duration(ours)} to {duration(theirs)})"
    return Line(work, f"≤ 1/{denominator}", figure, ours * denominator <= theirs)


def targets(results):
    """A line for each target that the run has rows for."""

    def rows(section, **wanted):
        found = results.get(section, [])
        return [row for row in found if all(row[key] in wanted[key] for key in wanted)]

    both, numpy, numba = ("numpy", "numba"), ("numpy",), ("numba",)
    arrays, stencils = rows("kernels", kind=["array", "stencil"]), rows("kernels", kind=["stencil"])
    loops, with_jax = rows("kernels", kind=["loop"]), [r for r in arrays if "jax" in r["times"]]
    nest_target = 4 if results["machine"].get("vectors") == "avx512" else 2.5
    nests, untuned = rows("kernels", kind=["nest"]), rows("kernels", kind=["untuned"])
    routines = rows("kernels", kind=["routine"])
    first, warm = rows("startup", case=["first call"]), rows("startup", case=["warm start"])
    shared = [row for row in rows("python") if "numba" in row["times"]]
    ours_alone = [row for row in rows("python") if row not in shared]
    table = [
        (typical, "Array kernels, to the faster of NumPy and Numba", arrays, both, 6),
        (typical, "Slice stencils, to NumPy", stencils, numpy, 5),
        (worst, "Worst array kernel, to JAX", with_jax, ("jax",), 0.8),
        (typical, "Nests with an independent loop, to Numba", nests, numba, nest_target),
        (typical, "Such nests that were not tuned on", untuned, numba, nest_target),
        (typical, "Other loop kernels, to Numba", loops, numba, 1),
        (worst, "Worst loop kernel or nest, to Numba", loops + nests + untuned, numba, 0.9),
        (typical, "Containers, strings and random numbers, to Numba", shared, numba, 1.2),
        (worst, "Worst of those", shared, numba, 0.8),
        (worst, "Worst that Numba refuses, to CPython", ours_alone, ("python",), 3),
        (worst, "Worst routine, to the faster of NumPy and Numba", routines, both, 0.9),
        (worst, "Worst kernel, to the faster of NumPy and Numba", rows("kernels"), both, 0.85),
        (worst, "Worst matmul, n = 64 to 2,048, to OpenBLAS", rows("matmul"), numpy, 0.9),
        (worst, "Worst compute-bound kernel, two threads to one", rows("threads"), PEERS, 1.7),
        (share, "First call with an empty cache, median, to Numba's", first, numba, 5),
        (share, "Process start to result with a warm cache, median", warm, numba, 3),
        (share, "Call with three arrays, to Numba's", rows("call"), numba, 2),
    ]
    return [line(work, found, peers, bound) for line, work, found, peers, bound in table if found]


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def target_table(results):
    rows = [(t.work, t.target, t.figure, "yes" if t.met else "**no**") for t in targets(results)]
    return markdown(("Work", "Target", "Measured", "Met"), rows)


def figure_table(results):
    return markdown(("Work", "Ratio"), [(line.work, line.figure) for line in targets(results)])


def row_text(row):
    ratios = "".join(
        f"{speedup(row, peer):8.2f}× {name:6}" if peer in row["times"] else " " * 16
        for peer, name in PEERS.items()
    )
    return f"{label(row):34}{duration(row['times']['pydsl']):>9}{ratios}".rstrip()
