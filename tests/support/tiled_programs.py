"""Random loops over slices and chains of products, on arrays large enough to be tiled.

They work on integers, so every result is exact, and their updates do not commute.
`tests/fuzz/fuzz_fusion.py` makes a long run.
"""

import random
import textwrap

import numpy as np

import pydsl
from support.numpy_oracle import assert_same_call, function_of

PARAMETERS = ("a", "b", "c", "w", "log", "steps")
SHAPES = {
    1: [(9,), (5,), (3,), (4001,), (70001,)],
    2: [(9, 7), (5, 6), (3, 4), (150, 41), (301, 263), (5, 9000), (4000, 5)],
    3: [(7, 6, 8), (3, 5, 5), (90, 9, 11), (140, 23, 21)],
    4: [(5, 6, 5, 7), (70, 5, 6, 7)],
}
SHIFTED = [
    [":"],
    ["1:", ":-1"],
    ["1:-1", "2:", ":-2"],
    ["1:-1", "2:", ":-2"],
    ["2:-2", "4:", ":-4", "1:-3", "3:-1"],
    ["1:n - 1", "2:n", "0:n - 2"],
    ["1:-1:2", "2::2", ":-2:2"],
]
"""Sets of slices of one length."""


def arguments(seed, shape, steps, layout):
    generator = np.random.default_rng(seed)
    a, b, c = (generator.integers(-9, 9, shape) for _ in range(3))
    w, log = generator.integers(-2, 3, 150), np.zeros(40, np.int64)
    if layout == "shared":
        wide = generator.integers(-9, 9, (shape[0] + 1, *shape[1:]))
        a, b = wide[1:], wide[:-1]
    if layout == "fortran":
        a, b, c = map(np.asfortranarray, (a, b, c))
    if layout == "uneven":
        b = b[1:].copy()
    if layout == "thin":
        b = b[: 2 + seed % 2].copy()
    if layout == "short":
        w = w[:5].copy()
    return dict(zip(PARAMETERS, (a, b, c, w, log, steps), strict=True))


def loop(head, lines):
    return f"{head}\n{textwrap.indent(chr(10).join(lines), '    ')}"


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.kind = [self.filter, self.stencil, self.stencil, self.products][seed % 4]
        self.rank = 2 if self.kind == self.products else self.pick([1, 1, 2, 2, 2, 3, 4])

    def chance(self, probability):
        return self.random.random() < probability

    def filter(self):
        names = "ijk"[: self.random.randint(1, min(self.rank + 1, 3))]
        sizes = [f"a.shape[{axis}] - 2" for axis in range(self.rank)]
        lines = [f"n{axis} = {size}" for axis, size in enumerate(sizes)]
        whole = ", ".join(f":n{axis}" for axis in range(self.rank))
        start = [f"b[{whole}]", f"b[{whole}].copy()", f"np.full(({', '.join(sizes)},), 5)"]
        lines += [f"out = {self.pick(start)}", f"other = {self.pick(start).replace('b[', 'c[')}"]

        def window():
            starts = [self.pick([f"{n} % 3", f"{n} % 3", n, "1"]) for n in self.cycled(names)]
            parts = ", ".join(f"{x}:{x} + n{axis}" for axis, x in enumerate(starts))
            return f"{self.pick('aaaaac')}[{parts}]"

        def update(name):
            weight = self.pick([f"w[{' + '.join(names)}]", names[-1], "2"])
            forms = [
                f"{name} += {weight} * {window()}",
                f"{name}[...] = {name} * 3 - {weight} * {window()}",
                f"{name}[...] = {name} * 3 + {window()} + np.arange(n{self.rank - 1})",
                f"{name} = {name} * 3 + {weight} * {window()}",
                f"{name} = np.maximum({name} - 1, {window()})",
                f"np.maximum({name} ^ {weight}, {window()}, out={name})",
            ]
            return self.pick(forms)

        body = [update("out"), *[update("other")] * self.chance(0.3)]
        if self.chance(0.3):
            body.insert(0, f"if w[{names[-1]}] == 0:\n    {self.pick(['continue', 'break'])}")
        if self.chance(0.25):
            spoilers = ["log[0] += out.sum()", "a[...] += 1", "log[i] = 7 // (w[i] + 2)"]
            body.append(self.pick(spoilers))
        for name in reversed(names):
            bounds = ["3", "3", "min(steps, 3)", "steps" if len(names) < 3 else "2"]
            body = [loop(f"for {name} in range({self.pick(bounds)}):", body)]
        return "\n".join([*lines, *body, "out, other"])

    def cycled(self, names):
        return [names[axis % len(names)] for axis in range(self.rank)]

    def stencil(self):
        grids = self.pick(["a", "ab", "ab", "abc"])
        body = [self.sweep(grids, first) for first in grids[: self.random.randint(1, 3)]]
        for _ in range(self.random.randint(0, 3)):
            body.insert(self.random.randint(0, len(body)), self.edge(grids))
        if self.chance(0.25):
            body.insert(0, f"old = {self.pick(grids)}.copy()")
            body.append(self.sweep(["old"], self.pick(grids)))
        start = ["n = len(a)", "s = 1", *["a = a.copy()"] * self.chance(0.3)]
        if self.chance(0.25):
            fresh = self.pick(["a.copy()", "np.zeros_like(a)"])
            body = body[:1] if self.chance(0.3) else []
            body += [f"new = {fresh}", self.sweep(["a", "a", "c"], "new"), self.edge(["new"])]
            body.append(self.pick(["a = new", "a = new", "c, a = a, new"]))
            start += ["c = a * 2"] * self.chance(0.5)
        elif self.chance(0.35):
            body.append(self.pick(["a, b = b, a", "a, b = b, a", "a, b, c = b, c, a"]))
        if self.chance(0.3):
            body.append("s = s * 2 % 7 + t")
        head = f"for t in range({self.pick(['steps', 'steps', '1, steps', '5'])}):"
        return "\n".join([*start, loop(head, body), self.pick(["a, s", "a, c"])])

    def sweep(self, grids, target):
        sets = [self.pick(SHIFTED) for _ in range(self.rank)]

        def view(name):
            return f"{name}[{', '.join(map(self.pick, sets))}]"

        terms = [view(self.pick(grids)) for _ in range(self.random.randint(1, 3))]
        terms += [self.pick(["s", "t", "w[t]", view("c")])] * self.chance(0.5)
        return f"{view(target)} {self.pick(['=', '=', '+=', '^='])} 3 * {' - '.join(terms)}"

    def edge(self, grids):
        x, y, rest = self.pick(grids), self.pick(grids), ", 1" * (self.rank - 1)
        near = [("0", "1"), ("-1", "-2"), ("n - 1", "n - 2"), ("n // 2", "n // 2"), ("0", "-2")]
        here, there = self.pick(near)
        forms = [
            f"{x}[{here}] = {y}[{there}]",
            f"{x}[{here}] = w[t]",
            f"{x}[{here}{rest}] += {y}[{there}{rest}] * 2",
            f"{x}[t % n{rest}] += s",
            f"{x}[..., {here}] = {y}[..., {there}]" if self.chance(0.7) else f"{x}[:2] = t",
            f"log[t] = {x}[{here}{rest}]",
            f"log[0] = log[0] * 3 + {x}[{here}{rest}]",
        ]
        form = self.pick(forms)
        if self.chance(0.2):
            other = self.pick(["pass", self.sweep(grids, x)])
            return f"if t % 3 == 1:\n    {form}\nelse:\n    {other}"
        return form

    def products(self):
        forms = [
            "p = a @ q",
            "p = a @ (q + 1) * 3 - p",
            "q = p @ a",
            "q = a.T @ (p // 2)",
            "r = (a @ q) @ a",
            "r = p @ a",
            "p = (a + b) @ q",
            "a += np.outer(p, q)",
            "c[:, 0] += a @ q",
            "c[0] += p @ a",
            "a[0] = p @ a",
            "p = b @ q",
            "log[0] = (p * p).sum()",
            "r = a.sum(axis=0) + b[:, 0] @ a",
            "log[1] = p @ p",
            "total = total + p @ p",
            "p += w[7]",
        ]
        body = self.random.choices(forms, k=self.random.randint(2, 5))
        body = [loop("for _ in range(min(steps, 2)):", body)] if self.chance(0.2) else body
        start = "p, q, r, total = c[:, 1].copy(), c[1].copy(), c[2].copy(), c[0, 0]"
        return "\n".join([start, *body, "p, q, r, total"])


def check_tiled_program(seed):
    writer = Writer(seed)
    code, shapes = writer.kind(), SHAPES[writer.rank]
    function = function_of(code, PARAMETERS)
    kernel = pydsl.compile(function, cache=False, threads=writer.pick([1, 2, 3]))
    calls = [(shape, writer.pick([0, 1, 3, 7, 13, 37]), "plain") for shape in shapes]
    layouts = ["uneven", "thin", "short", writer.pick(["plain", "plain", "shared", "fortran"])]
    calls += [(shapes[3 % len(shapes)], 9, layout) for layout in layouts]
    for call in calls:
        try:
            given = arguments(seed, *call), arguments(seed, *call)
            assert_same_call(function, kernel, *given, any_views=True)
        except Exception as error:
            error.add_note(f"seed {seed}, arguments {call}, in:\n{code}")
            raise
