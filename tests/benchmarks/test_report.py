"""The summary of a run, and the page that is made from it."""

from xml.etree import ElementTree

import report
import summary


def row(name, case, kind=None, **times):
    return {"name": name, "case": case, "kind": kind, "times": times}


RESULTS = {
    "machine": {"cpu": "generic"},
    "kernels": [
        row("blur", "small", "stencil", pydsl=1, numpy=8, numba=2, jax=3),
        row("blur", "large", "stencil", pydsl=1, numpy=2, numba=4, jax=1),
        row("saxpy", "small", "loop", pydsl=2, numba=1),
    ],
    "matmul": [row("matmul f32", 64, pydsl=1, numpy=1.5)],
    "threads": [row("matmul", "2 threads", **{"pydsl": 1, "one thread": 1.9})],
    "call": [row("three arrays", "call", pydsl=1e-7, numba=4e-7)],
}


def test_targets():
    assert [(line.figure, line.met) for line in summary.targets(RESULTS)] == [
        ("2.00× (median 2.00; 2.00 to 2.0)", False),
        ("4.00× (median 5.00; 2.00 to 8.0)", False),
        ("1.00× (blur, large)", True),
        ("0.50× (median 0.50; 0.50 to 0.5)", False),
        ("0.50× (saxpy, small)", False),
        ("0.50× (saxpy, small)", False),
        ("1.50× (matmul f32, 64)", True),
        ("1.90× (matmul, 2 threads)", True),
        ("0.25 (100 ns to 400 ns)", True),
    ]


def test_the_page_is_rewritten_in_place(tmp_path):
    page = tmp_path / "performance.md"
    page.write_bytes(report.PAGE.read_bytes())
    report.write(RESULTS, page)
    text = page.read_text(encoding="utf-8")
    assert all(part in text for part in report.parts(RESULTS).values())
    assert "| blur | stencil | 1 s / 1 s | 8.00 / 2.00 | 2.00 / 4.00 | 3.00 / 1.00 |" in text
    report.write(RESULTS, page)
    assert page.read_text(encoding="utf-8") == text
    labels = [element.text for element in ElementTree.parse(page.with_suffix(".svg")).iter()]
    assert {"blur", "saxpy"} <= set(labels)
