"""Random array programs, full of views, overlap and broadcasting, compared with NumPy.

They work on integers, so every result is exact. `tests/fuzz/fuzz_fusion.py` makes a long run.
"""

import random
import textwrap

import numpy as np

import pydsl
from support.numpy_oracle import assert_same_call, function_of

PARAMETERS = ("a", "b", "u", "v", "p", "i", "j")
SLICES = [":", ":", "1:", ":-1", "1:", ":-1", "1:-1", "2:", ":-2", "::-1", "::2", "1::2"]
SLICES += ["i:", ":j", "i:i + 1", "i + 1:", ":1"]
REDUCTIONS = ["sum", "sum", "sum", "max", "min", "argmax", "prod"]
TRIES = 60


def arguments(seed, n, layout="plain", i=1, j=2):
    generator = np.random.default_rng(seed)
    a, b = generator.integers(-9, 9, (2, n, n)).copy()
    u, v = generator.integers(-9, 9, (2, n)).copy()
    a, b, u, v = a.copy(), b.copy(), u.copy(), v.copy()
    p = generator.integers(-n, n + (layout == "stray"), n)
    if layout == "shared":
        wide = generator.integers(-9, 9, (n + 1, n + 1))
        a, b, u = wide[1:, 1:], wide[:-1, :-1].T, wide[1, 1:]
    if layout == "uneven":
        b, v = b[:, 1:].copy(), v[2:].copy()
    return dict(zip(PARAMETERS, (a, b, u, v, p, i, j), strict=True))


class Writer:
    """Writes statements at random, and keeps those that NumPy accepts on one set of arguments."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.scope = {"np": np, "k": 1, **arguments(0, 5)}
        self.arrays = ["a", "b", "u", "v"]
        self.indices = ["i", "j", "0", "-1"]

    def value(self, text):
        return eval(text, self.scope)

    def valid(self, make, fits=lambda value: True):
        for _ in range(TRIES):
            try:
                text = make()
                if fits(value := self.value(text)) and np.ndim(value) <= 3:
                    return text
            except (ValueError, IndexError, TypeError, AttributeError):
                pass
        return "1"

    def name(self):
        return self.pick(self.arrays + self.arrays[4:][-2:] * 3)

    def view(self, array, new_axes=True):
        rank = np.ndim(self.value(array))
        if not rank or self.random.random() < 0.45:
            return array
        if self.random.random() < 0.15:
            return f"{array}.T"
        parts = [self.pick(self.pick([SLICES, SLICES, self.indices])) for _ in range(rank)]
        if new_axes and self.random.random() < 0.25:
            parts.insert(self.random.randrange(rank + 1), "None")
        return f"{array}[{', '.join(parts)}]"

    def expression(self, depth):
        if depth == 0:
            return self.view(self.name())
        x = self.expression(depth - 1)
        y = self.valid(lambda: self.expression(self.random.randrange(depth)), self.meets(x))
        if not isinstance(self.value(x), np.ndarray):
            return f"({x} + {y})"
        reduction, keep = self.pick(REDUCTIONS), self.pick([True, True, False])
        forms = [f"({x} {operator} {y})" for operator in "++--**^"]
        forms += [f"({x} * 3)", f"({x} // 2)", f"np.maximum({x}, {y})", f"{x}.copy()"]
        forms += [f"np.where({x} > {y}, {x}, 2)", f"({x} @ {y})", f"{x}[p]", f"{x}.{reduction}()"]
        forms += [f"{x}.{reduction}(axis={self.pick([0, -1, -1])}, keepdims={keep})"] * 3
        forms += [f"({x} - {x}.{reduction}(axis=-1, keepdims=True))"] * 2
        forms += [f"({x} + np.arange({x}.shape[-1]))", f"np.full({x}.shape, j)"]
        forms += [f"{x}[{x} > {y}].{self.pick(['sum', 'max'])}()", f"{x}.ravel()"]
        text = self.valid(
            lambda: self.pick(forms), lambda value: isinstance(value, np.ndarray | np.integer)
        )
        text = x if text == "1" else text
        return self.valid(lambda: self.view(text)) if self.random.random() < 0.3 else text

    def meets(self, other):
        return lambda value: np.broadcast_shapes(np.shape(value), np.shape(self.value(other))) or 1

    def array(self, fits=lambda value: True):
        def is_good(value):
            return isinstance(value, np.ndarray) and value.size and fits(value)

        return self.valid(lambda: self.expression(self.pick([0, 1, 1, 2, 2, 3])), is_good)

    def assignment(self):
        target = self.valid(lambda: self.view(self.name(), new_axes=False), np.ndim)
        shape = np.shape(self.value(target))
        source = self.array(lambda value: np.broadcast_shapes(value.shape, shape) == shape)
        forms = [f"{target}[...] = {source}", f"{target}[...] {self.pick('+-*')}= {source}"] * 4
        other = self.array(lambda value: value.shape == shape)
        mask = f"[{target} > {self.pick([other, 0])}]"
        forms += [
            f"{target}{mask} {each}"
            for each in ("= j", f"= {other}{mask}", f"+= {other}{mask} * 2")
        ] * (other != "1")
        return self.pick(forms)

    def definition(self):
        name, text = f"t{len(self.arrays)}", self.array()
        if text == "1":
            return "pass"
        self.scope[name] = self.value(text)
        self.arrays.append(name)
        return f"{name} = {text}"

    def compound(self):
        count, is_loop = len(self.arrays), self.random.random() < 0.7
        self.indices += ["k", "k", "k - 1"] * is_loop
        body = self.statements(self.random.randint(1, 3), is_nested=True)
        del self.arrays[count:], self.indices[4:]
        if count > 4 and self.random.random() < 0.5:
            name = self.pick(self.arrays[4:])
            shape = self.scope[name].shape
            body += f"\n{name} = {name} + {self.array(lambda value: value.shape == shape)}"
        if self.random.random() < 0.15:
            body += "\nu, v = v, u"
        head = "for k in range(1, len(a)):" if is_loop else "if i < j:"
        return f"{head}\n{textwrap.indent(body, '    ')}"

    def statements(self, count, is_nested=False):
        kinds = [self.definition] * 3 + [self.assignment] * 3 + [self.compound] * (not is_nested)
        return "\n".join(self.pick(kinds)() for _ in range(count))

    def program(self):
        body = self.statements(self.random.randint(2, 6))
        kept = [name for name in self.arrays[4:] if self.random.random() < 0.3]
        return (
            f"{body}\n({', '.join([*kept, self.array(), self.valid(lambda: self.expression(1))])})"
        )


def meets_empty_mask(kernel, given):
    """NumPy lets an empty mask index an axis of any length, and a kernel only a vector."""
    try:
        kernel(**given)
    except Exception as error:
        return isinstance(error, IndexError) and str(error).endswith("boolean axis is 0")
    return False


def check_program(seed):
    with np.errstate(all="ignore"):
        code = Writer(seed).program()
    function = function_of(code, PARAMETERS)
    kernel = pydsl.compile(function, cache=False)
    special = "shared" if seed % 3 == 0 else "plain"
    calls = [(5, "plain", 1, 2), (2, "plain", 1, 1), (3, "plain", 0, -1), (4, "stray", 2, 2)]
    calls += [(4, "uneven", 1, 3), (41, "plain", 3, 1), (5, special, 1, 2), (3, special, 2, 2)]
    for call in calls:
        try:
            assert_same_call(
                function, kernel, arguments(seed, *call), arguments(seed, *call), any_views=True
            )
        except Exception as error:
            if meets_empty_mask(kernel, arguments(seed, *call)):
                continue
            error.add_note(f"seed {seed}, arguments {call}, in:\n{code}")
            raise
