"""Writes kernels of scalar control flow and loops over arrays.

A variable's first letter gives its type: `x` is an int, `f` a float, and `e` an element of the
arrays `a`, `b` and `g`. A `u` is any of them, or a constant, according to the path taken.
"""

from program import Program, block

DTYPES = ["int64"] * 3 + ["float64"] * 3 + ["float32", "int32", "int8", "uint8", "uint64", "uint32"]
DEPTH = 3
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
EXTREMES = [2**63 - 1, -(2**63), 2**62, 2**31, -(2**32), 2**63 - 4, 3037000500]
MIXED_CONSTANTS = ["0", "0", "1", "-1", "100", "300", "0.0", "0.1", "math.inf", "True"]


class ScalarWriter:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.dtype = self.pick(DTYPES)
        self.readable = {"x": ["n", "m", "x0"], "f": ["f0"], "e": [], "u": []}
        self.small = ["n", "m"]
        """Ints that are safe as the bounds of a loop."""
        self.counters = []
        self.rows = ["a", "a", "b"]
        self.elements = {}
        self.has_slices = self.chance(0.2)
        self.loops = 0
        self.helpers = []
        self.result = self.pick(["x", "x", "e", "xe", "xf", "ef"])
        self.has_unions = self.chance(0.4)
        self.asks_class = self.has_unions and self.chance(0.4)
        if self.has_unions:
            self.result = self.pick(["u", "u", "ux", "uf", "uu"])
        self.is_in_closure = False
        self.budget = self.pick([2, 2, 3, 3, 3, 4, 5, 9])
        """How many more statements to write. Most programs are small, so that many can be run."""

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, low, high):
        return self.random.randint(low, high)

    def form(self, templates, depth):
        """One of some templates, whose holes such as `{x}` each get a new expression."""
        return self.pick(templates).format_map(_Holes(self, depth))

    def hole(self, name, depth):
        match name:
            case "x" | "f" | "e" | "u":
                return self.expression(name, depth)
            case "any":
                return self.expression(self.pick("xxfe" + "uuu" * self.may_mix()), depth)
            case "test":
                return self.test(depth)
            case "cmp":
                return self.pick(COMPARISONS)
            case "k":
                return self.some(1, 4)
            case "T":
                return f"np.{self.dtype}"
            case "row":
                return self.pick(self.rows)
        return getattr(self, name)()

    def may_mix(self):
        return self.has_unions and not self.is_in_closure

    def bound(self):
        name = self.pick([*self.small, *self.counters, "len(a)", "len(a)", "len(b)"])
        return name + self.pick(["", "", "", " - 1", " + 1", " // 2", " - 2"])

    def index(self):
        if not self.counters or self.chance(0.1):
            return self.form(["0", "-1", "1", "m", "n - 1", "{x} % len(a)", "{x} & 1"], 0)
        i, j = self.counters[-1], self.pick(self.counters + self.small)
        forms = [i] * 7 + [f"{i} - 1", f"{i} + 1", f"{i} - {j}", f"{i} + {j}", f"2 * {i}", j]
        forms += [f"-{i}", f"{i} // 2", f"{i} % 3", f"len(a) - 1 - {i}", f"min({i} + 1, n - 1)"]
        return self.pick([*forms, f"max({i} - 2, 0)", f"{i} * m + {j}", f"~{i}", f"{i} >> 1"])

    def element(self):
        """Often one that was named before, so that loads and stores meet."""
        earlier = self.elements.setdefault(tuple(self.counters), [])
        if not earlier or self.chance(0.6):
            earlier.append(self.form(["{row}[{index}]"] * 5 + ["g[{index}, {index}]"], 0))
            return earlier[-1]
        return self.pick(earlier)

    def expression(self, kind, depth):
        if depth <= 0 or self.chance(0.15):
            return self.leaf(kind)
        if self.chance(0.04) and not self.is_in_closure:
            value = self.expression(kind, depth - 1)
            return f"({self.target(kind)} := {value})"
        if self.chance(0.06) and self.helpers and kind == "x":
            return self.form([self.pick(self.helpers)], depth - 1)
        same = [f"(_ {operator} _)" for operator in "+++--**"]
        same += ["min(_, _)", "max(_, _)", "abs(_)", "(-_)", "(_ if {test} else _)", "(_ or _)"]
        same += ["(_ // _)", "(_ % _)", "(_ // {k})", "(_ % {k})", "(_ * {k})", "(_, _)[{index}]"]
        whole = ["(_ & _)", "(_ | _)", "(_ ^ _)", "(~_)", "(_ >> {k})", "(_ << {k})", "(_ and _)"]
        if kind == "x":
            forms = [*same, *whole, "int({any})", "int({test})", "(_ >> _)", "divmod(_, _)[1]"]
            forms += ["sum(q * {index} for q in range({bound}) if q != m)"]
        elif kind == "u":
            forms = [*same, *same[7:13] * 2, "(_ and _)", "(_ / _)", "(_ ** 2)", "(_ {cmp} _)"]
            forms += ["(_ & _)", "np.abs(_)", "np.maximum(_, _)", "round(_)", "max((_, _, _))"]
            forms += ["(_).real", "(_).conjugate()", "type(_)({k})", "np.array([_, _])[1]"]
            forms += ["np.full(2, _)[0]", "np.clip(_, 0, 9)", "math.prod((_, _))"]
        elif kind == "f":
            forms = [*same, "(_ / _)", "({x} / {x})", "(_ * {x})", "float({any})", "math.sqrt(_)"]
        elif self.dtype.startswith("float"):
            forms = [*same, "(_ / _)", "(_ * {f})", "({x} - _)", "{T}({any})", "np.sqrt(_)"]
        else:
            forms = [*same, *whole, "(_ + {x})", "{T}({x} & 63)", "np.maximum(_, _)", "(_ << _)"]
        return self.form([self.pick(forms).replace("_", f"{{{kind}}}")], depth - 1)

    def leaf(self, kind):
        names = self.readable[kind] + self.counters * 2 * (kind == "x")
        if kind == "u":
            others = [self.leaf(self.pick("xfeee")), self.pick(MIXED_CONSTANTS)]
            return self.pick(names if names and self.chance(0.5) else others)
        if kind == "e":
            return self.pick(names) if names and self.chance(0.4) else self.element()
        if self.chance(0.75):
            return self.pick(names)
        ints = ["0", "1", "2", "3", "-1", "7", "P.zero", "P.two", "P.back", "P.pair[0]"]
        return self.pick(ints if kind == "x" else ["0.5", "-1.5", "0.0", "P.gain", "P.pair[1]"])

    def test(self, depth):
        simple = ["{x} {cmp} {x}"] * 3 + ["{e} {cmp} {e}", "{any} {cmp} {any}", "{e} {cmp} {k}"]
        simple += ["{x} % 2 == 0", "{index} {cmp} {bound}", "0 <= {index} < len({row})"]
        compound = ["({test} and {test})", "({test} or {test})", "(not {test})", "bool({any})"]
        compound += ["{x} in (1, m, 4)", "{x} < {x} <= {x}"]
        return self.form(simple + compound * (depth > 0), depth - 1)

    def target(self, kind):
        name = f"{kind}{self.some(0, 2)}"
        if name not in self.readable[kind]:
            self.readable[kind].append(name)
        return name

    def assignment(self):
        kind = self.pick(self.result * 2 + "xfe")
        value = self.expression(kind, self.some(0, 2))
        updatable = [name for name in self.readable[kind] if name.startswith(kind)]
        if updatable and self.chance(0.5):
            return f"{self.pick(updatable)} {self.pick('+++-*')}= {value}"
        if updatable and self.chance(0.2):
            old = self.pick(updatable)
            return f"{old}, {self.target(kind)} = {value}, {old}"
        return f"{self.target(kind)} = {value}"

    def store(self):
        forms = ["{element} = {e}"] * 3 + ["{element} += {e}", "{element} *= {k}"]
        forms.append("{element} += {k}\n{element} -= {e}")
        forms += ["{element} = min(abs({u}), 100)"] * 2 * self.may_mix()
        return self.form([*forms, "{element}, {element} = {element}, {e}"], self.some(0, 2))

    def span(self):
        forms = ["{row}[:{index}]", "{row}[{index}:]", "g[{index}]", "g[:, {index}]", "{row}"]
        return self.form([*forms, "{row}[{index}::-1]"], 0)

    def sliced(self):
        """Whole-array code amid the scalar code. `v` is a view, or else a new array."""
        if "v" not in self.rows or self.chance(0.3):
            value = self.form(["{span}", "{span} * {e}", "{span}.copy()", "{row}[::-1] + {k}"], 0)
            self.rows += ["v"] * 2 * ("v" not in self.rows)
            return f"v = {value}"
        forms = ["{span}[:] = {e}", "{span}[:] += {e}", "v[1:] -= v[:-1]", "v = v[1:]", "v = v + v"]
        forms += ["{element} = {T}({span}.sum())", "{element} += ({span} * {k}).max()"]
        return self.form([*forms, "g[{index}] += g[{index}]", "{span}[:2] = {span}[-2:]"], 0)

    def parallel_loop(self):
        """Its iterations write only their own `a[i0]`, and reduce small ints."""
        outer = self.rows, self.elements
        self.rows, self.elements, self.counters, self.is_in_closure = ["b"], {}, ["i0"], True
        forms = ["a[i0] = {e}", "a[i0] += {e}", "x3 += {x} % 7", "x3 = max(x3, {x})"]
        forms += ["for i1 in range({bound}):\n    a[i0] += b[i1]", "if {test}:\n    x3 = {x}"]
        forms += ["for i1 in range({bound}):\n    if {test}:\n        break\n    x3 += i1"]
        forms += ["c[{x} % 3] += {k}", "c += i0", "if i0 % 5 > x3:\n    x3, x4 = i0 % 5, i0"]
        body = [self.form([form], 1) for form in self.random.sample(forms, 2)]
        mixed = ["min(u3, b[i0])", "max(b[i0], u3)", "u3 + max(b[i0], 100)", "u3 + b[i0]"]
        body += [f"u3 = {self.pick(mixed)}"] * self.has_unions
        if self.chance(0.4):
            body.insert(self.some(0, 1), block(f"if {self.test(0)}", ["continue"]))
        (self.rows, self.elements), self.counters, self.is_in_closure = outer, [], False
        lines = ["x3, x4, c = 0, 0, np.zeros(3, np.int64)"]
        lines += [block(f"for i0 in prange({self.bound()})", body)]
        lines += ["g[0, 0] = x3 % 9 + (x4 + int(c[0] + 2 * c[1])) % 9"]
        if self.has_unions:
            lines = [f"u3 = {self.pick(['0', '1', '0.0', 'math.inf', 'm'])}", *lines, "u0 = u3"]
        return "\n".join(lines)

    def returning(self):
        return self.return_of([self.expression(kind, 1) for kind in self.result])

    def return_of(self, values):
        """A returned number need not keep its class, so some programs ask for that themselves."""
        classes = ["int", "float", "np.generic"] * self.asks_class
        return "return " + ", ".join([*values, *(f"isinstance(u0, {cls})" for cls in classes)])

    def jump(self):
        jumps = ["break", "continue"] * 3 * bool(self.loops)
        test = self.test(1)
        jump = self.pick([*jumps, "return", "return", "raise KeyError(n)", "assert"])
        if jump == "assert":
            return f"assert {test} or n < 3"
        return block(f"if {test}", [self.returning() if jump == "return" else jump])

    def conditional(self, depth):
        heads = [f"if {self.test(1)}"] + [f"elif {self.test(0)}"] * self.chance(0.2)
        heads += ["else"] * self.chance(0.5)
        return "\n".join(block(head, self.statements(depth, 2)) for head in heads)

    def match(self, depth):
        patterns = self.random.sample(["0", "1 | 2", "-1", f"3 if {self.test(0)}"], 2)
        head = f"match {self.expression('x', 1)}"
        if self.chance(0.5):
            patterns.append(self.pick(["_", "x0"]))
        return block(head, [block(f"case {each}", self.statements(depth, 1)) for each in patterns])

    def loop(self, depth):
        counter = f"i{self.loops}"
        before, first, last = [], [], []
        if self.chance(0.25):
            before = [f"{counter} = {self.pick(['0', '0', '1', 'm'])}"]
            also = f" and {self.test(0)}" * self.chance(0.3)
            head = f"while {counter} {self.pick(['<', '<='])} {self.bound()}{also}"
            self.pick([first, last, last]).append(f"{counter} += {self.pick('1112')}")
        elif self.chance(0.15):
            items = self.form(["{row}", "{row}[1:]", "{row}[::-1]", "reversed({row})"], 0)
            head = f"for {counter}, {self.target('e')} in enumerate({items})"
        else:
            ranges = ["len(a)", "{bound}", "{bound}", "1, {bound}", "{bound}, {bound}"] * 2
            ranges += ["{bound}, -1, -1", "0, {bound}, {k}", "{bound}, {bound}, m", "3"]
            head = f"for {counter} in range({self.form(ranges, 0)})"
        self.loops += 1
        self.counters.append(counter)
        body = self.statements(depth, 3)
        self.counters.pop()
        self.loops -= 1
        if last and "continue" in "".join(body):
            first, last = last, []
        if self.chance(0.1) and not self.loops:
            self.readable["x"].append(counter)
        after = [block("else", self.statements(0, 1))] if self.chance(0.15) else []
        return "\n".join([*before, block(head, first + body + last), *after])

    def statement(self, depth, is_first):
        self.budget -= 1
        if depth and self.budget > 0 and self.chance(0.85 if is_first else 0.3):
            kinds = [self.loop] * 6 + [self.conditional] * 3 + [self.match]
            return self.pick(kinds)(depth - 1)
        return self.pick(
            [self.assignment] * 4
            + [self.store] * 3
            + [self.jump] * 2
            + [self.sliced] * 4 * self.has_slices
        )()

    def statements(self, depth, most):
        lines = [self.statement(depth, is_first=depth == DEPTH)]
        while len(lines) < most and self.budget > 0 and self.chance(0.7):
            lines.append(self.statement(depth, is_first=False))
        return lines

    def helper(self):
        """A function of two ints, which may recurse, or change one of the kernel's variables."""
        self.is_in_closure, self.counters = True, ["p", "r"]
        lines = [block(f"if {self.test(1)}", [f"return {self.expression('x', 1)}"])]
        style = self.pick(["plain", "nonlocal", "stores", "recursive"])
        if style == "nonlocal":
            lines = ["nonlocal x0", f"x0 += {self.expression('x', 1)}", *lines]
        elif style == "stores":
            lines.append(self.store())
        elif style == "recursive":
            lines = [block("if 0 < p < 6", ["return helper(p - 1, r + p) + 1"]), "return r"]
        lines.append(f"return {self.expression('x', 1)}")
        self.is_in_closure, self.counters = False, []
        self.helpers += ["helper({x}, {x})", "helper({index}, r={k})"]
        return block("def helper(p, r)", lines)

    def calls(self):
        layouts = [self.pick("CCCCSB"), self.pick("CCCS"), self.pick("CCFR")]
        shared = self.chance(0.1)
        for length in (2, 5, 8, 19):
            shapes = [[length], [max(2, length + self.pick([0, 0, 0, 1, -1]))], [length, 9]]
            parts = [
                (self.dtype, each, *shape) for each, shape in zip(layouts, shapes, strict=True)
            ]
            for _ in range(2):
                n = self.pick([length, length, length - 1, length + 1, self.some(-1, 3)])
                x = self.pick(EXTREMES) if self.chance(0.2) else self.some(-9, 9)
                f = self.pick(["0.0", "1.5", "-2.25", "0.1", "3.0", "1e300", "nan", "-inf"])
                numbers = f"{n}, {self.some(-2, 3)}, {x}, {f}"
                yield f"(*arrays(*{parts}, shared={shared}), {numbers})"

    def program(self):
        lines = [self.helper()] if self.chance(0.1) else []
        if "e" in self.result:
            lines.append(f"{self.target('e')} = np.{self.dtype}(1)")
        if self.has_unions:
            self.readable["u"].append("u0")
            lines.append(f"u0 = {self.pick([*MIXED_CONSTANTS, 'x0', 'f0'])}")
        if self.chance(0.1 if self.has_unions else 0.05):
            self.budget -= 2
            lines.append(self.parallel_loop())
        if self.has_slices:
            lines.append(self.sliced())
        lines += self.statements(DEPTH, 3)
        if self.helpers:
            lines.append(self.form(["x0 += " + self.pick(self.helpers)], 0))
        kept = [self.pick(self.readable[kind][2 * (kind == "x") :]) for kind in self.result]
        source = block("def kernel(a, b, g, n, m, x0, f0)", [*lines, self.return_of(kept)])
        return Program(source, tuple(self.calls()), has_unions=self.has_unions)


class _Holes:
    def __init__(self, writer, depth):
        self.writer, self.depth = writer, depth

    def __getitem__(self, name):
        return self.writer.hole(name, self.depth)
