"""Writes short innermost loops: with borders, shared elements, and ints that may overflow."""

from program import Program, block

INTS = [
    *("int(a[i])", "int(a[i])", "int(b[i])", "int(a[i]) * int(b[i])", "abs(int(a[i]) - m)"),
    *("3 * int(a[i]) + 1", "i * int(b[i])", "int(b[i]) ** 2", "-int(a[i]) // 4", "int(a[i]) * x"),
]
ELEMENTS = [
    *("a[i]", "a[i - 1]", "a[i + 1]", "a[max(i - 2, 0)]", "a[min(i + 1, n - 1)]", "a[(i + 1) % n]"),
    *("a[i - m]", "a[i - p[1]]", "g[1, i]", "g[m % 2, i]", "g[0, m]", "g[m % 2, p[0]]", "b[m]"),
]
TESTS = [
    *("i > 0", "i < n - 1", "i == 0 or i == n - 1", "i >= m", "i < m", "p[1] <= i", "i != m"),
    *("m > 3", "a[i] > 0", "int(a[i]) % 2 == 0", "total > 0", "i + x > 5", "n - i > m"),
]
STATEMENTS = [
    *("total += {int}", "total += {int}", "total -= {int}", "best = max(best, {int})"),
    *("total = total + {int} if {test} else {int}", "out[i] = {int} if {test} else {int}"),
    *("out[i] = {int}", "a[i] = ({int}) % 100", "b[i] = {element} + {element}", "b[i] = {element}"),
    *("g[0, i] = min(g[0, i], {element} + {element})", "b[n - 1 - i] = {element}"),
    *("g[m % 2, i] -= {element}", "b[i] += {element}"),
]
RANGES = ["n"] * 4 + ["1, n - 1", "m, n", "n - 1, -1, -1", "n + 1"]
SPIKES = [0, 0, 2**24, -(2**24) - 1, 2**31 - 1, 2**50, 2**62, 2**63 - 1, -(2**63)]


class LoopWriter:
    def __init__(self, random):
        self.random, self.pick = random, random.choice

    def __getitem__(self, hole):
        return self.pick({"int": INTS, "element": ELEMENTS, "test": TESTS}[hole])

    def statement(self):
        plain, other = (self.pick(STATEMENTS).format_map(self) for _ in range(2))
        guarded = block(f"if {self['test']}", [plain])
        return self.pick([plain, plain, guarded, guarded + "\n" + block("else", [other])])

    def calls(self, dtype):
        shared = self.random.random() < 0.08
        for n in (5, 37, 70, 70):
            parts = [(dtype, "C", n), (dtype, self.pick("CCCS"), n), (dtype, "C", 2, n)]
            parts.append(("index", "C", n))
            for m in (self.random.randrange(-2, 5), self.random.randrange(n)):
                x, start = (self.pick([self.pick(SPIKES), 0, 3]) for _ in range(2))
                numbers = f"{n}, {m}, {x}, {start}, {self.random.randrange(n)}, {self.pick(SPIKES)}"
                yield f"(*arrays(*{parts}, shared={shared}), {numbers})"

    def program(self):
        dtype = self.pick(["int64"] * 4 + ["int32", "uint32", "float64"])
        body = [self.statement() for _ in range(self.pick([1, 1, 2]))]
        lines = ["out, best = np.zeros(n, np.int64), 0", f"a[at] = np.{dtype}(np.int64(spike))"]
        lines += ["b[at // 2] = a[at]", block(f"for i in range({self.pick(RANGES)})", body)]
        head = "def kernel(a, b, g, p, n, m, x, total, at, spike)"
        tuning = [("dialects.transforms.loops.speculate_checks.STRIP", self.pick([32, 2048]))]
        source = block(head, [*lines, "return out, total, best"])
        return Program(source, tuple(self.calls(dtype)), tuning=tuple(tuning))
