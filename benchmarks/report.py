"""Write the tables and the chart of docs/performance.md from a run.

`run.py --docs` does so as it ends, and `report.py FILE.json` does so for a run that was saved.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import chart
from summary import duration, figure_table, markdown, speedup

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"


def by_name(rows):
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["name"]].append(row)
    return grouped


def ratio(row, peer):
    return f"{speedup(row, peer):.2f}" if peer in row["times"] else "-"


def kernel_table(rows):
    lines = []
    in_order = sorted(rows, key=lambda row: list(chart.GROUPS).index(row["kind"]))
    for name, sizes in by_name(in_order).items():
        times = " / ".join(duration(row["times"]["pydsl"]) for row in sizes)
        ratios = [
            " / ".join(ratio(row, peer) for row in sizes) for peer in ("numpy", "numba", "jax")
        ]
        lines.append([name, sizes[0]["kind"], times, *(r.strip("- /") for r in ratios)])
    return markdown(("Kernel", "Kind", "pydsl's time", "To NumPy", "To Numba", "To JAX"), lines)


def python_table(rows):
    lines = []
    for name, sizes in by_name(rows).items():
        times = " / ".join(duration(row["times"]["pydsl"]) for row in sizes)
        ratios = [" / ".join(ratio(row, peer) for row in sizes) for peer in ("python", "numba")]
        lines.append([name, times, *(r.strip("- /") for r in ratios)])
    return markdown(("Kernel", "pydsl's time", "To CPython", "To Numba"), lines)


def matmul_table(rows):
    grouped = by_name(rows)
    extents = [str(row["case"]) for row in next(iter(grouped.values()))]
    lines = [[name, *(ratio(row, "numpy") for row in each)] for name, each in grouped.items()]
    return markdown(("n", *extents), lines)


def thread_table(rows):
    return markdown([row["name"] for row in rows], [[ratio(row, "one thread") for row in rows]])


def parts(results):
    """The text for each marked part of the page that the run has figures for."""
    tables = {"kernels": kernel_table, "matmul": matmul_table, "threads": thread_table}
    tables["python"] = python_table
    return {
        "machine": ", ".join(f"{name} {value}" for name, value in results["machine"].items()) + ".",
        "summary": figure_table(results),
        **{name: table(results[name]) for name, table in tables.items() if name in results},
    }


def write(results, page=PAGE):
    text = page.read_text(encoding="utf-8")
    for name, part in parts(results).items():
        marked = rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
        text = re.sub(marked, f"\n{part}\n\n", text, count=1, flags=re.DOTALL)
    page.write_text(text, encoding="utf-8")
    page.with_suffix(".svg").write_text(chart.svg(results["kernels"]), encoding="utf-8")


if __name__ == "__main__":
    write(json.loads(Path(sys.argv[1]).read_text()))
