"""Writes loop nests whose outer iterations are independent, or very nearly so."""

from matrix_kernels import MatrixWriter
from program import Program, block

FORMS = {
    # Floats. `{k}` is the variable of an inner loop, or a small number if there is none.
    "f": [
        *("{f} + {f}", "{f} - {f}", "{f} * 0.5", "{f} * {e}", "{f} + {e}", "{f} / (abs({f}) + 1)"),
        *("({f} if {test} else {f})", "max({f}, {f})", "min({f}, f)", "math.sqrt(abs({f}))"),
        *("{x} * 0.25", "half({f}, {x})", "float({e})", "float({e})"),
    ],
    "x": [
        *("{x} + {x}", "{x} - {k}", "{x} * 3", "{x} // 2", "{x} % 7", "{x} // (abs({x}) + 1)"),
        *("({x} if {test} else {x})", "min({x}, {x})", "({x} & 15)", "int(p[i])", "{x} * {k}"),
        "int(min(abs({f}), 9.0))",
    ],
    "test": [
        *("{f} > {f}", "{f} < 1.5", "{x} > {x}", "{x} % 3 == 0", "{e} > 0", "i > 2", "i < n - 3"),
        *("i != {k}", "m > 3", "({test} and {test})", "({test} or {test})", "not {test}", "i == 0"),
    ],
    # Elements that are read.
    "e": [
        *("a[i]", "a[i]", "a[{k}]", "a[i + {k}]", "a[i - {k}]", "a[n - 1 - i]", "a[2 * i]"),
        *("a[p[i]]", "a[{x} % len(a)]", "a[(i + {k}) % n]", "a[(i - 1 + n) % n]", "a[i * w + {k}]"),
        *("a[min(max(i + {k} - 2, 0), n - 1)]", "g[i, {k}]", "g[i, {k}]", "g[i][{k}]", "g[i, 0]"),
        *("h[{k}, i]", "h[{k}, i]", "h[{k}, i - 1]", "(a[i - {k}] if i >= {k} else a[0])"),
        "(a[i + {k}] if i + {k} < n else a[1])",
    ],
}
OWN = ["b[i]", "b[i]", "out[i]", "out[i]", "u[i, {k}]", "v[{k}, i]", "u[i, 1]", "flat[i * w + {k}]"]
"""Elements that belong to one iteration."""
SHARED = [
    "b[i + 1]",
    "b[i - 1]",
    "b[0]",
    "b[p[i]]",
    "out[{k}]",
    "out[i + {k}]",
    "flat[i + w * {k}]",
]
FAULTS = [
    "x0 += 5 // (i - m)",
    "f0 += math.sqrt(abs(i - m) - 0.5)",
    "f0 += float(a[i + (i == m) * 1000])",
    "x0 += (x1 | 4) * (2**62 if i == m else 1)",
    "x1 = (x0 | 1) + 0x7FFFFFFFFFFFFFFF * (i == m)",
    "assert i != m + {k}",
    "f1 = 1.0 / (i + {k} - m)",
]
TOTALS = [
    *("count += 1", "count += {x}", "count ^= {x}", "count = max(count, {x})", "total += {f}"),
    *("total = max(total, {f})", "total = {f}", "b[count % n] = {f}\ncount += 1"),
    "if {f} > total:\n    total, count = f0, i",
]
RANGES = ["w", "w", "3", "1, w", "w - 1, -1, -1", "0, w, 2", "i % 4", "i % 3, w", "abs({x}) % w"]
OUTER = ["range(n)"] * 4 + ["range(1, n - 1)", "range(n - 1, -1, -1)", "range(0, n, 2)"]
HEAD = """\
def half(value, times):
    return value / 2 if times > 1 else value
out, flat, flags = np.zeros(n + 9), np.ones(w * (n + w)), np.zeros(n, np.bool_)
count, total = 0, 0.0"""


class NestWriter:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.counters, self.budget, self.has_private = [], 8, False
        self.targets = random.sample(OWN, 3)

    def chance(self, probability):
        return self.random.random() < probability

    def fill(self, form, depth=2):
        return form.format_map(_Holes(self, depth))

    def hole(self, name, depth):
        if name == "k":
            return self.pick(self.counters or ["0", "1", "2"])
        if name in ("f", "x") and (depth <= 0 or self.chance(0.4)):
            others = ["f", "1.5"] if name == "f" else ["i", "m", *self.counters]
            return self.pick([f"{name}0", f"{name}1", self.pick(others)])
        if name == "e" and self.chance(0.15):
            return self.fill("t[{k}]" if self.has_private else self.target())
        text = self.fill(self.pick(FORMS[name][: None if depth > 0 else 5]), depth - 1)
        return f"float({text})" if name == "f" else f"({text})"

    def target(self):
        return self.pick(SHARED if self.chance(0.07) else self.targets)

    def store(self):
        if self.has_private and self.chance(0.6):
            return self.fill(self.pick(["t[{k}] = {f}", "t[{k}] += {e}", "t[{x} % w] = {f}"]))
        if self.chance(0.1):
            return self.fill("flags[i] = {test}")
        value = self.pick(["= {x} % 99", "= {e}", "+= {e}", "+= {e}"] + ["= {f}"] * self.has_floats)
        return self.fill(f"{self.target()} {value}")

    def inner_loop(self, depth):
        name = "jkl"[len(self.counters)]
        if self.chance(0.25):
            condition = self.fill(self.pick([" and {test}", " and f0 < 50", " and x0 % 5", ""]))
            self.counters.append(name)
            body = [f"{name} += 1", *self.statements(depth - 1)]
            self.counters.pop()
            return f"{name} = -1\n" + block(f"while {name} < w - 1{condition}", body)
        head = f"for {name} in range({self.fill(self.pick(RANGES), 1)})"
        if self.chance(0.15):
            window = self.pick(["i - 1, i + 2", "max(i - 2, 0), min(i + 3, n)", "i + 1, n", "i"])
            return block(f"for s in range({window})", [self.fill("f1 += float(a[s]) * {f}", 1)])
        self.counters.append(name)
        body = [self.fill(self.pick(["f0 += float({e}) * {f}", "x0 += {x}"]), 1)]
        body += self.statements(depth - 1) if self.chance(0.7) else []
        self.counters.pop()
        return block(head, body)

    def statement(self, depth):
        self.budget -= 1
        kind = self.pick(["assign"] * 4 + ["store"] * 3 + ["if", "if", "loop", "loop", "rare"])
        if kind == "loop" and depth and len(self.counters) < 2:
            return self.inner_loop(depth)
        if kind == "if" and depth:
            branch = block(f"if {self.fill('{test}')}", self.statements(depth - 1))
            return branch + ("\n" + block("else", self.statements(depth - 1))) * self.chance(0.4)
        if kind == "if":
            jump = self.pick(["continue", "break"]) if self.counters else "continue"
            return block(f"if {self.fill('{test}', 1)}", [jump])
        if kind == "rare":
            complexes = "z = z * complex(0.5, {f}) + 1j\nf1 = z.real"
            return self.fill(self.pick([*FAULTS, *FAULTS, *TOTALS, complexes, complexes]), 1)
        if kind == "store":
            return self.store()
        return self.fill(self.pick(["f0 = {f}", "f1 += {f}", "x0 = {x}", "x1 += {x}"]))

    def statements(self, depth, most=2):
        lines = [self.statement(depth)]
        while len(lines) < most and self.budget > 0 and self.chance(0.7):
            lines.append(self.statement(depth))
        return lines

    def calls(self, dtype):
        layouts = [
            self.pick("CCCCCSB"),
            self.pick("CCCCCS"),
            self.pick("CCCFR"),
            self.pick("CCCFR"),
        ]
        shared = self.chance(0.08)
        for n, w in ((5, 3), (37, 4), (70, 3)):
            shapes = [n * w + 9], [n + 2], [n, w], [w, n], [n, w], [w, n]
            pairs = zip([*layouts, *layouts[2:]], shapes, strict=True)
            parts = [(dtype, layout, *shape) for layout, shape in pairs] + [("index", "C", n)]
            for m in (-7, self.random.randrange(n)):
                f = self.pick(["0.5", "-2.25", "3.0", "0.1"])
                yield f"(*arrays(*{parts}, shared={shared}), {n}, {w}, {m}, {f})"

    def program(self):
        if self.chance(0.3):
            return MatrixWriter(self.random).program()
        dtype = self.pick(["float64"] * 3 + ["float32", "float32", "int64", "int32", "uint8"])
        self.has_floats = 3 * dtype.startswith("float")
        body = ["f0, f1, x0, x1, z = f, 0.0, i, 1, 1j"]
        if self.chance(0.15):
            self.has_private = True
            body.append("t = np.zeros(w)")
        body += [self.store()] * self.chance(0.2)
        body += [self.inner_loop(2)] * self.chance(0.7)
        body += self.statements(3, 3)
        body += [self.fill(self.pick(FAULTS), 1)] * self.chance(0.15)
        body += [self.fill(self.pick(TOTALS), 1)] * self.chance(0.2)
        body.append(
            self.pick(["out[i] = f0 + f1 + x0 - x1", "out[i] += f0 - f1 + x0", "flat[i * w] = f0"])
        )
        nest = block(f"for i in {self.pick(OUTER)}", body)
        if self.chance(0.1):
            nest = block("for _ in range(2)", [nest])
        lines = [HEAD, nest, "return out, flat, flags, count, total"]
        source = block("def kernel(a, b, g, h, u, v, p, n, w, m, f)", lines)
        return Program(source, tuple(self.calls(dtype)), unoptimized=False, tuning=self.tuning())

    def tuning(self):
        """Mostly overrule the cost model, so that odd nests go on lanes and threads too."""
        if self.chance(0.2):
            return ()
        return (
            ("dialects.transforms.spmd.choice.MIN_GAIN", self.pick([0, 0, 0, 0.5])),
            ("dialects.transforms.spmd.estimates.MAX_LANES", self.pick([2, 4, 4, 8, 32])),
            ("dialects.transforms.spmd.threads.MIN_TASK", self.pick([0, 2048])),
            ("dialects.transforms.vectorize.chunks.GRAIN", self.pick([64, 2**18])),
        )


class _Holes:
    def __init__(self, writer, depth):
        self.writer, self.depth = writer, depth

    def __getitem__(self, name):
        return self.writer.hole(name, self.depth)
