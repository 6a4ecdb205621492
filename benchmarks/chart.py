"""The chart of a run, as SVG: each compiler's speed on each kernel, on a logarithmic axis."""

import math
import statistics
from collections import defaultdict

from kernels.catalog import ARRAY, LOOP, NEST, PRODUCT, ROUTINE, STENCIL, UNTUNED

GROUPS = {
    ARRAY: ("Array kernels", "numpy"),
    STENCIL: ("Slice stencils", "numpy"),
    PRODUCT: ("Products", "numpy"),
    ROUTINE: ("Routines", "numpy"),
    LOOP: ("Loops", "numba"),
    NEST: ("Nests", "numba"),
    UNTUNED: ("Nests that were not tuned on", "numba"),
}
"""For each kind of kernel, a heading and the peer whose speed is 1."""
NAMES = {"numpy": "NumPy", "numba": "Numba", "jax": "JAX", "pydsl": "pydsl"}
MARKS = {
    "jax": '<path d="M0 -4.5 4.5 3.5H-4.5Z" fill="#999"/>',
    "numba": '<rect x="-3.5" y="-3.5" width="7" height="7" fill="#e69f00"/>',
    "pydsl": '<circle r="4.5" fill="#0072b2"/>',
}
WIDTH, LEFT, RIGHT, TOP, PITCH = 760, 170, 735, 62, 15


def speeds(rows, base):
    """For each kernel and entrant, the speed beside `base`, as a geometric mean over the sizes."""
    ratios = defaultdict(lambda: defaultdict(list))
    for row in rows:
        for entrant in MARKS.keys() & row["times"].keys() - {base}:
            ratios[row["name"]][entrant].append(row["times"][base] / row["times"][entrant])
    return {
        name: {entrant: statistics.geometric_mean(each) for entrant, each in found.items()}
        for name, found in ratios.items()
    }


def text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{words}</text>'


def line(x1, y1, x2, y2, colour):
    return f'<path d="M{x1:.0f} {y1}L{x2:.0f} {y2}" stroke="{colour}"/>'


def mark(entrant, x, y):
    return f'<use href="#{entrant}" x="{x:.1f}" y="{y}"/>'


def svg(rows):
    groups = {
        f"{heading} ({NAMES[base]} = 1×)": speeds([r for r in rows if r["kind"] == kind], base)
        for kind, (heading, base) in GROUPS.items()
    }
    ratios = [r for group in groups.values() for found in group.values() for r in found.values()]
    low, high = math.floor(math.log2(min(*ratios, 0.5))), math.ceil(math.log2(max(*ratios, 2)))

    def place(ratio):
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    body, y = [], TOP
    for heading, group in filter(lambda item: item[1], groups.items()):
        y += PITCH + 6
        body.append(text(10, y + 4, heading, 'font-weight="bold"'))
        for name, found in sorted(group.items(), key=lambda item: -item[1]["pydsl"]):
            y += PITCH
            body += [text(LEFT - 10, y + 4, name, 'text-anchor="end"')]
            body += [line(place(1), y, place(found["pydsl"]), y, "#9cc9e3")]
            body += [
                mark(entrant, place(found[entrant]), y) for entrant in MARKS if entrant in found
            ]

    head = [text(10, 24, "Speed on one thread; further right is faster", 'font-size="14"')]
    for number, entrant in enumerate(reversed(MARKS)):
        x = RIGHT - 190 + 72 * number
        head += [mark(entrant, x, 20), text(x + 9, 24, NAMES[entrant])]
    for power in range(low, high + 1):
        x, label = place(2.0**power), f"{2**power}×" if power >= 0 else f"1/{2**-power}"
        head.append(line(x, TOP, x, y + 10, "#333" if power == 0 else "#e6e6e6"))
        head += [text(x, at, label, 'text-anchor="middle"') for at in (TOP - 6, y + 25)]

    shapes = "".join(f'<g id="{entrant}">{shape}</g>' for entrant, shape in MARKS.items())
    opening = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 38}" '
        'font-family="sans-serif" font-size="11" fill="#222">',
        f'<defs>{shapes}</defs><rect width="100%" height="100%" fill="white"/>',
    ]
    return "\n".join([*opening, *head, *body, "</svg>\n"])
