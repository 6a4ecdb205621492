"""Writes the nests of linear algebra, and near misses, for the passes that reorder iterations."""

from program import Program, block

RANGES = {
    "i": ["n"] * 6 + ["1, n", "n - 1, -1, -1"],
    "j": ["m"] * 6 + ["1, m", "i", "i + 1", "i + 1", "i, m", "i + 1, m", "k + 1, m"],
    "k": ["p"] * 6 + ["1, p", "p - 1, -1, -1", "i", "j", "7"],
}
TARGETS = ["c[i, j]"] * 6 + [
    "c[j, i]",
    "c[i][j]",
    "flat[i * w + j]",
    "flat[i * m + j]",
    "own[i, j]",
]
LEFT = ["a[i, k]"] * 4 + ["a[k, i]", "a[i, k] * f", "x[k]", "a[i, k + 1]", "x[i * p + k]"]
RIGHT = ["b[k, j]"] * 4 + ["b[j, k]", "a[j, k]", "a[k, j]", "x[k * m + j]", "b[k][j]", "x[j + k]"]
NEAR = [
    *("c[i, k]", "c[k, j]", "c[j, k]", "c[j, i]", "c[i + 1, j]", "c[i, j + 1]", "c[i - 1, j + 1]"),
    *("c[i, j - 1]", "c[i - 1, j]", "c[k, k]", "c[0, j]", "c[i, 0]", "flat[i * m + k]"),
]
"""Elements of the target that other iterations may write."""
UPDATES = [
    *("{t} += {l} * {r}", "{t} += {l} * {r}", "{t} -= {l} * {r}", "{t} = {t} * f + {l} - {r}"),
    *("{t} = min({t}, {l} + {r})", "{t} += abs({l} - {r})", "{t} = {t} * f + {r}"),
    "if {l} + {r} < {t}:\n    {t} = {l} + {r}",
]
ENDINGS = [
    *("own[i, j] = math.sqrt(abs({s}) - (i * m + j == 150) * 1e30) > 2", "own[j, i] = {s}"),
    *("assert i + j != 25\nown[i, j] = {s}", "assert i + j != 25\nc[i, j] = {s}"),
    "if {s} > 0:\n    c[i, j] = {s}",
]
FAULTS = ["own[0, 0] = 5 // (i - 6)", "assert i != 5", "own[i, 0] = math.sqrt(6 - i)"]
SOLVES = [
    # The loops, what they accumulate into, a term of the sum, and what becomes of the sum.
    (
        "i",
        "y[i]",
        ["a[i, k] * y[k]", "y[k] * f", "y[k + 1]", "y[i - k]", "y[k] * y[k - 1]"],
        "y[i]",
    ),
    (
        "ij",
        "c[i, j]",
        ["c[i, k] * a[j, k]", "c[i, k] * f - c[k, j]", "c[i, k] - c[j, k]"],
        "c[j, j]",
    ),
    ("ij", "flat[i * w + j]", ["flat[i * w + k] * a[k, j]", "flat[k * w + j]"], "flat[j]"),
]
GRIDS = [
    *("c[j, i] = a[i, j]", "c[i, j] = a[j, i] + b[i, j]", "c[i, j], c[j, i] = c[j, i], c[i, j]"),
    *("c[j, i] = c[i, j] * f", "c[j, i] += a[j, i] * f", "y[j] = y[j] * f + a[i, j]"),
    *(
        "y[j] += a[j, i] * x[i]",
        "y[i] += a[j, i]",
        "y[j] = y[j] * f + y[i]",
        "y[j] = y[j + 1] + x[i]",
    ),
    *(
        "c[i, j] = c[i, j - 1] * f + a[i, j]",
        "c[i, j + 1] += c[i, j] * f",
        "c[i, j] -= c[i, 1] * f",
    ),
    *(
        "c[j, i] = c[j - 1, i] * f + 1",
        "c[j, i] = c[j, i - 1] * f - c[j - 1, i]",
        "y[i] += y[j] * f",
    ),
    *(
        "c[j, i] = c[j + 1, i - 1] * f",
        "flat[j * w + i] += x[j]",
        "flat[i * m + j + 1] += flat[i * m + j]",
    ),
    "if a[j, i] > 0:\n    c[j, i] = b[j, i]",
]
TUNING = "dialects.transforms.nests.register_tile."


class MatrixWriter:
    def __init__(self, random):
        self.random, self.pick = random, random.choice

    def chance(self, probability):
        return self.random.random() < probability

    def loop(self, name, outside, body):
        unknown = set("ijk").difference(outside)
        ranges = [each for each in RANGES[name] if unknown.isdisjoint(each)]
        return block(f"for {name} in range({self.pick(ranges)})", body)

    def product(self):
        order = "".join(self.random.sample("ijk", 3)) if self.chance(0.6) else "ijk"
        target, left, right = map(self.pick, (TARGETS, LEFT, RIGHT))
        if self.chance(0.15):
            left, right = self.pick([(left, self.pick(NEAR)), (self.pick(NEAR), right)])
        before, after, total = {1: [], 2: []}, {1: [], 2: []}, target
        if order[2] == "k" and self.chance(0.6):
            total = self.pick(["s", target])
            before[2].append(f"{total} = {self.pick(['a[0, 0] * 0', target, 'b[i, j]'])}")
            after[2].append(f"{target} = {total} * f")
            if self.chance(0.3):
                after[2] = [self.pick(ENDINGS).format(s=total)]
            after[2] += [f"c[j, i] = {total}"] * self.chance(0.3)
        elif order[2] == "j" and "j" not in left and self.chance(0.4):
            before[2], left = [f"t = {left}"], "t"
        if order[0] == "i":
            row = [
                f"{target} *= f",
                f"{target} = c[i - 1, j]",
                "c[i + 1, j] += 1",
                "y[j] += c[i, j]",
            ]
            for place in (before, after):
                place[1] += [self.loop("j", "i", [self.pick(row)])] * self.chance(0.25)
            after[1] += [self.pick(FAULTS)] * self.chance(0.05)
        nest = self.pick(UPDATES).format(t=total, l=left, r=right)
        for depth in (2, 1, 0):
            body = [*before.get(depth + 1, ()), nest, *after.get(depth + 1, ())]
            nest = self.loop(order[depth], order[:depth], body)
        return nest

    def solve(self):
        names, target, terms, pivot = self.pick(SOLVES)
        total, last = self.pick(["s", target]), names[-1]
        span = self.pick(
            [last] * 4 + [f"{last} - 1", f"{last} + 1", f"2, {last}", f"{last}, m", "i"]
        )
        body = [f"{total} = {self.pick([target, 'b[i, 0]'])}"] * (total == "s" or self.chance(0.5))
        body.append(block(f"for k in range({span})", [f"{total} -= {self.pick(terms)}"]))
        body += [self.pick(FAULTS)] * self.chance(0.3)
        body.append(f"{target} = {total} * f" + f" + {pivot}" * self.chance(0.3))
        return self.loop("i", "", [self.loop("j", "i", body)] if last == "j" else body)

    def grid(self):
        body = [self.loop("j", "i", self.random.sample(GRIDS, self.pick([1, 1, 1, 2])))]
        edges = [
            "c[0, i] = x[i]",
            "y[i] = c[i, 0]",
            "c[1, i + 1] += 1",
            "y[i + 1] *= f",
            *FAULTS[:2],
        ]
        for place in (0, 2):
            body[place:place] = [self.pick(edges)] * self.chance(0.2)
        return self.loop("i", "", body)

    def program(self):
        dtype = self.pick(["float64", "float64", "float32", "int64", "int32"])
        nest = self.pick([self.product, self.product, self.solve, self.grid])()
        lines = ["own = np.ones_like(c)", nest, "return own"]
        source = block("def kernel(a, b, c, flat, x, y, n, m, p, w, f)", lines)
        layouts, shared = [self.pick("CCCCCCFRS") for _ in "abc"], self.chance(0.05)
        f, calls = "0.3" if dtype.startswith("float") else "3", []
        # The last arrays are too small.
        for n, m, p, w in ((3, 2, 0, 9), (9, 19, 5, 21), (17, 16, 13, 19), (10, 9, 9, 9)):
            parts = [(dtype, layout, w, w) for layout in layouts] + [(dtype, "C", w * w)] * 3
            calls.append(f"(*arrays(*{parts}, shared={shared}), {n}, {m}, {p}, {w}, {f})")
        return Program(source, tuple(calls), tuning=self.tuning())

    def tuning(self):
        """Mostly let small nests be tiled too, and cut into several slabs and chunks."""
        if self.chance(0.15):
            return ()
        return (
            (f"{TUNING}MIN_DEPTH", 1),
            (f"{TUNING}SLAB", self.pick([3, 4, 256])),
            (f"{TUNING}MAX_LANES", self.pick([2, 4, 8])),
            ("dialects.transforms.vectorize.chunks.GRAIN", self.pick([64, 2**18])),
        )
