"""Writes kernels of whole-array code, full of views, overlap and broadcasting.

It proposes text at random, and keeps what NumPy accepts on one set of arguments.
"""

import numpy as np
from program import Program, arguments, block

PARAMETERS = ("a", "b", "u", "v", "p", "i", "j")
DTYPES = ["int64", "float64", "float32"] * 4 + ["int32", "int16", "int8", "uint8", "uint32"]
DTYPES += ["uint64", "bool", "float16", "complex128"]
SLICES = [":", ":", ":", "1:", ":-1", "1:", ":-1", "1:-1", "2:", ":-2", "::-1", "::-1", "::2"]
SLICES += ["1::2", "i:", ":j", "i:i + 1", "j::-1", ":1", "::j"]
REDUCTIONS = ["sum"] * 5 + ["max", "min", "argmax", "argmin", "prod", "any", "all", "mean"]
EXTENTS = [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 67, 130]
THREADED = [(700, 801), (3, 180_001), (90_001, 6)]
TRIES = 30


class ArrayWriter:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        first = self.pick(DTYPES)
        self.dtypes = [first if self.chance(0.8) else self.pick(DTYPES) for _ in "abuv"]
        self.layouts = [self.pick("CCCCCCFRSB") for _ in "ab"]
        self.layouts += [self.pick("CCCCSB") for _ in "uv"]
        self.is_shared, self.is_square = self.chance(0.15), self.chance(0.4)
        self.unit = self.pick(["rows", "columns"]) if self.chance(0.06) else None
        """The axis of `b` that has extent 1, if any."""
        sample = arguments(self.call(5, 7, 1, 2))
        self.scope = {"np": np, "k": 1, **dict(zip(PARAMETERS, sample, strict=True))}
        self.arrays = ["a", "b", "u", "v"]
        self.indices = ["i", "j", "0", "-1"]
        self.is_cheap = True
        """Whether no value outgrows the arguments, so that these may be large."""

    def chance(self, probability):
        return self.random.random() < probability

    def call(self, n, m, i, j, misfit=0, nan=False):
        m = n if self.is_square else m
        second = (1 if self.unit == "rows" else n, 1 if self.unit == "columns" else m + misfit)
        shapes = [(n, m), second, (n,), (m + misfit,)]
        parts = [(t, o, *s) for t, o, s in zip(self.dtypes, self.layouts, shapes, strict=True)]
        parts.append(("index", "C", n))
        return f"(*arrays(*{parts}, shared={self.is_shared}, nan={nan}), {i}, {j})"

    def value(self, text):
        return eval(text, self.scope)

    def valid(self, make, fits=lambda value: True, otherwise=None):
        for _ in range(TRIES):
            try:
                text = make()
                value = self.value(text)
                if isinstance(value, np.ndarray | np.generic) and value.ndim <= 3 and fits(value):
                    self.is_cheap &= value.size <= self.scope["a"].size and value.ndim < 3
                    return text
            except (ValueError, IndexError, TypeError, OverflowError):
                pass
        return otherwise

    def name(self):
        return self.pick(self.arrays + ["a"] + self.arrays[4:][-2:] * 3)

    def view(self, array):
        rank = self.value(array).ndim
        if not rank or self.chance(0.5):
            return array
        if self.chance(0.2):
            return f"{array}.T"
        parts = [self.pick(self.pick([SLICES, SLICES, SLICES, self.indices])) for _ in range(rank)]
        if self.chance(0.2):
            parts.insert(self.random.randrange(rank + 1), "None")
        return f"{array}[{', '.join(parts)}]"

    def expression(self, depth):
        if depth == 0:
            return self.valid(lambda: self.view(self.name()), otherwise="a")
        x = self.expression(depth - 1)
        if not self.value(x).ndim:
            return self.valid(lambda: f"({x} + {self.expression(0)})", otherwise=x)
        forms = self.pick([self.elementwise] * 5 + [self.reduced] * 3 + [self.rearranged] * 2)(x)
        form = self.pick(forms)
        text = self.valid(lambda: form.format(x=x, y=self.expression(self.pick([0, 0, depth - 1]))))
        if text is None:
            return x
        return self.valid(lambda: self.view(text), otherwise=text) if self.chance(0.2) else text

    def elementwise(self, x):
        forms = [f"({{x}} {operator} {{y}})" for operator in "+++--***^&<"]
        forms += ["({x} * 3)", "({x} - j)", "(-{x})", "({x} // 2)", "({x} % 3)", "({x} * 0.5)"]
        forms += ["np.maximum({x}, {y})", "np.where({x} > 1, {x}, {y})", "np.clip({x}, 1, 3)"]
        forms += ["({x} + np.arange({x}.shape[-1]))", "np.full({x}.shape, j)", "({x} == {y})"]
        if all(dtype != "complex128" for dtype in self.dtypes):
            forms += ["abs({x})", "({x} / 4)", "np.sqrt(abs({x}))", "{x}.astype(np.float32)"]
        if self.value(x).dtype.kind in "biu":
            forms += ["{x}.astype(np.int16)", "({x} // {y})", "({x} >> 1)"]
        return forms

    def reduced(self, x):
        how = self.pick(REDUCTIONS)
        how = "sum" if how == "prod" and self.value(x).dtype.kind in "fc" else how
        axis = self.pick([0, -1, -1, 1] if self.value(x).ndim > 1 else [0])
        forms = [f"{{x}}.{how}(axis={axis}, keepdims={self.chance(0.3)})"] * 4
        forms += [f"({{x}} - {{x}}.{how}(axis={axis}, keepdims=True))"] * 2
        forms += [f"{{x}}.{how}()"] * 2 + ["({x} @ {y})"] * 3
        forms += [f"({{x}} > 2).{how}(axis={axis})"]
        return [*forms, f"{{x}}[{{x}} > {{y}}].{how}()", f"{{x}}.cumsum(axis={axis})"]

    def rearranged(self, x):
        forms = ["{x}[p]", "{x}[..., p]", "{x}[p, p]", "{x}[{x} > 1]", "{x}.copy()", "{x}.copy()"]
        forms += ["{x}.flatten()", "({x}.reshape(-1) * 2)", "np.zeros_like({x})"]
        # Adding 0 leaves zeros of one sign, whose order a sort cannot change.
        forms += ["np.sort({x} + 0)", "np.partition({x} + 0, 1)[..., 1:2]"]
        return [*forms, "np.flatnonzero({x} > 1)", "np.concatenate(({x}, {y}))"]

    def array(self, fits=lambda value: True, depths=(0, 1, 1, 1, 2, 2)):
        def is_good(value):
            return value.ndim and value.size and fits(value)

        return self.valid(lambda: self.expression(self.pick(depths)), is_good)

    def assignment(self):
        target = self.array(depths=[0])
        room = self.value(target)

        def fits(value):
            is_safe = np.can_cast(value.dtype, room.dtype, "same_kind")
            return is_safe and np.broadcast_shapes(value.shape, room.shape) == room.shape

        source = self.array(fits) or target
        forms = ["{t}[...] = {s}", "{t}[...] += {s}", "{t}[...] *= {s}"] * 3
        forms += ["{t}[{t} > {s}] = 2", "np.add({t}, {s}, out={t})", "{t}[...] = 1"]
        if self.value(source).shape == room.shape:
            forms += ["{t}[{t} > 1] = {s}[{t} > 1]", "{t}[{s} > 0] += {s}[{s} > 0]"]
            forms += ["{t}[i] = {s}[j]", "{t}[p] += {s}[p]" if len(room) == 5 else "{t}[0] = 3"]
        if target in self.arrays:
            forms += ["{t} += {s}"] * 4
        return self.pick(forms).format(t=target, s=source)

    def definition(self):
        name, text = f"t{len(self.arrays)}", self.array() or "a"
        self.scope[name] = self.value(text)
        self.arrays.append(name)
        return f"{name} = {text}"

    def comprehension(self):
        """A list whose items are views of an array that each of them changes."""
        name = f"t{len(self.arrays)}"
        target = self.array(lambda value: value.ndim < 3, depths=[0]) or "a"
        item = f"np.add({target}, {target}, out={target})"
        consumer = self.pick(["np.array", "np.stack", "sum"])
        self.scope[name] = self.value(f"{consumer}([{target}] * 3)")
        self.arrays.append(name)
        self.is_cheap = False
        return f"{name} = {consumer}([{item} for _ in range(abs(j) + 1)])"

    def rebinding(self):
        name = self.pick(self.arrays[4:] or self.arrays)
        old = self.scope[name]
        text = self.array(lambda value: (value.shape, value.dtype) == (old.shape, old.dtype))
        if text in self.arrays and text != name:
            return f"{name}, {text} = {text}, {name}"
        return f"{name} = {text or name}"

    def compound(self):
        count = len(self.arrays)
        heads = ["for k in range(1, len(a))", "for k in range(j)", "for k in range(2)"]
        head = self.pick([*heads, "if i < j", "if u[0] != 1"])
        self.is_cheap &= "len" not in head
        self.indices += ["k", "k", "k - 1"] * head.startswith("for")
        kinds = [self.definition, self.assignment, self.assignment, self.rebinding, self.rebinding]
        body = [self.pick(kinds)() for _ in range(self.pick([1, 1, 2, 3]))]
        del self.arrays[count:], self.indices[4:]
        return block(head, body)

    def variant(self):
        """`w` is a number or an array, of a dtype and a rank that depend on the path."""
        start, other = (self.pick(["0", "0.5", self.array() or "a", "a"]) for _ in range(2))
        loop = block("for k in range(j)", [f"w = w + {self.array() or 'a'}"])
        choice = block("if u[0] != 1", [f"w = {other}"])
        self.is_cheap = False
        return "\n".join([f"w = {start}", *self.random.sample([loop, choice], self.pick([1, 2]))])

    def union(self):
        """`s` is a number of one of two classes, and `w` an array whose dtype may depend on it."""
        numbers = ["0", "3", "-1", "300", "0.5", "True", "j", "u[0]", "v[-1]", "a[0, 0]", "u[0]"]
        first, second, third = (self.pick(numbers) for _ in range(3))
        forms = [f"{{x}} {operator} s" for operator in ["+", "*", "-", "<", "=="]]
        forms += ["np.full({x}.shape, s)", "np.full(2, s, u.dtype)", "np.array([s, {n}])"]
        forms += ["np.where({x} > 1, {x}, s)", "np.maximum(s, {x})", "np.clip({x}, s, 4)"]
        forms += ["np.array([q if q > 1 else s for q in u])", "np.zeros(2, type(s))"]
        forms += ["np.array([q if q > 1 else {n} for q in v if q != 2])", "np.append(u, s)"]
        forms += ["np.array([[q if q > r else {n} for q in u] for r in v])", "np.asarray(s.real)"]
        forms += ["u[True if s else 1]", "np.max([s, {n}, s])", "sum(q for q in u * s)"]
        self.is_cheap = False
        use = self.pick(forms).format(x=self.array(depths=[0, 1]) or "a", n=third)
        return f"s = {first} if {self.pick(['i < j', 'u[0] > 1'])} else {second}\nw = {use}"

    def calls(self):
        def extent():
            return self.pick(EXTENTS if self.is_cheap else EXTENTS[:11])

        yield self.call(5, 7, 1, 2)
        yield self.call(2, 3, 1, 1)
        yield self.call(4, 2, self.pick([0, 3, 4]), self.pick([-1, 0, 2]), self.pick([0, 1]))
        for nan in (False, False, True):
            yield self.call(extent(), extent(), self.pick([1, 1, 0, 2]), self.pick([2, 3]), nan=nan)
        if self.is_cheap and self.chance(0.05):
            yield self.call(*THREADED[0] if self.is_square else self.pick(THREADED), 1, 2)

    def program(self):
        kinds = [self.definition] * 3 + [self.assignment] * 3 + [self.compound]
        kinds += [self.comprehension] * self.chance(0.25)
        with np.errstate(all="ignore"):
            lines = [self.pick(kinds)() for _ in range(self.pick([0, 0, 1, 1, 1, 1, 2, 3]))]
            results = [name for name in self.arrays[4:] if self.chance(0.3)]
            results.append(self.expression(self.pick([0, 0, 1, 1, 2] if lines else [1, 2, 2, 3])))
            if has_unions := self.chance(0.2):
                lines.append(self.pick([self.variant, self.union, self.union])())
                results.append(self.pick(["w", "w * 2", "w, w + w"]))
        lines.append(f"return {', '.join(results)}")
        source = block(f"def kernel({', '.join(PARAMETERS)})", lines)
        return Program(source, tuple(self.calls()), has_unions=has_unions)
