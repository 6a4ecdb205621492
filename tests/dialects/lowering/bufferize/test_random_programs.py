"""Random programs on tensors, bufferized and run, against the same programs in NumPy."""

import itertools
import random

import numpy as np
import pytest

import dialects  # noqa: F401
import ir
import pydsl

LONG, SHORT = 8, 4
MAP = "affine_map<(d0) -> ({})>"


def tensor(size):
    return f"tensor<{size}xi64>"


def types(sizes):
    return ", ".join(map(tensor, sizes))


def listed(names):
    return ", ".join(f"%{name}" for name in names)


def put(dest, where, value):
    changed = dest.copy()
    changed[where] = value
    return changed


class Program:
    """Writes each statement both as MLIR and as Python that never changes an array in place."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"v{n}" for n in itertools.count())
        self.mlir, self.python, self.depth = [], [], 1
        self.tensors = {"a": LONG, "b": SHORT}
        self.offsets = [f"c{n}" for n in range(SHORT + 1)]
        self.statements(self.random.randint(3, 9))
        self.sizes = [self.random.choice([LONG, SHORT]) for _ in range(3)]
        results = [self.pick(size) for size in self.sizes]
        self.emit(f"return {listed(results)} : {types(self.sizes)}", f"return {', '.join(results)}")

    def text(self, name):
        heading = f"@{name}(%a: {tensor(LONG)}, %b: {tensor(SHORT)}) -> ({types(self.sizes)})"
        constants = [f"%c{n} = arith.constant {n} : index" for n in range(SHORT + 1)]
        return "\n".join([f"func.func {heading} {{", *constants, *self.mlir, "}"])

    def expected(self, a, b):
        scope = {"np": np, "put": put} | {f"c{n}": n for n in range(SHORT + 1)}
        exec("\n".join(["def f(a, b):", *self.python]), scope)
        return scope["f"](a, b)

    def emit(self, mlir, python=None):
        self.mlir.append(mlir)
        if python:
            self.python.append("    " * self.depth + python)

    def define(self, size, mlir, python):
        name = next(self.names)
        self.emit(f"%{name} = {mlir}", f"{name} = {python}")
        if size:
            self.tensors[name] = size
        return name

    def pick(self, size):
        """Mostly a recent tensor, and often for the last time, so that it can be overwritten."""
        choices = [name for name, length in self.tensors.items() if length == size]
        if not choices:
            return self.filled(size)
        name = choices[-1] if self.random.random() < 0.5 else self.random.choice(choices)
        if self.random.random() < 0.5:
            del self.tensors[name]
        return name

    def offset(self):
        return self.random.choice(self.offsets[-3:] + self.offsets[:1])

    def scalar(self):
        if self.random.random() < 0.5:
            number = self.random.randrange(100)
            return self.define(0, f"arith.constant {number} : i64", number)
        source, at = self.pick(LONG), self.offset()
        return self.define(
            0, f"tensor.extract %{source}[%{at}] : {tensor(LONG)}", f"{source}[{at}]"
        )

    def condition(self):
        x, y = self.offset(), self.offset()
        return self.define(0, f"arith.cmpi slt, %{x}, %{y} : index", f"{x} < {y}")

    def statements(self, count):
        simple = [self.fill, self.combine, self.combine, self.insert, self.insert, self.extract]
        simple += [self.insert_slice, self.constant, self.disguise, self.select, self.call]
        nested = [self.tile, self.tile, self.for_loop, self.while_loop, self.branch, self.forall]
        nested += [self.jumps]
        for _ in range(count):
            kind = self.random.choice(simple + nested * (self.depth < 3))
            kind(self.random.choice([LONG, SHORT]))

    def body(self, arguments, sizes, counter=None):
        """Some statements in a scope of their own, and tensors of those sizes to pass on."""
        saved = dict(self.tensors), list(self.offsets)
        if self.random.random() < 0.5:
            self.tensors.clear()
        self.tensors |= arguments
        self.offsets += [counter] if counter else []
        self.statements(self.random.randint(0, 3))
        chosen = [self.pick(size) for size in sizes]
        self.tensors, self.offsets = saved
        return chosen

    def fresh(self, sizes):
        return {next(self.names): size for size in sizes}

    def assign(self, names, values):
        self.python.append("    " * self.depth + f"[{', '.join(names)}] = [{', '.join(values)}]")

    def filled(self, size):
        return self.fill(size, self.define(0, f"tensor.empty() : {tensor(size)}", "None"))

    def fill(self, size, dest=None):
        number = self.random.randrange(100)
        value = self.define(0, f"arith.constant {number} : i64", number)
        outs = f"outs(%{dest or self.pick(size)} : {tensor(size)}) -> {tensor(size)}"
        return self.define(
            size, f"linalg.fill ins(%{value} : i64) {outs}", f"np.full({size}, {value})"
        )

    def constant(self, size):
        numbers = [self.random.randrange(100) for _ in range(size)]
        self.define(
            size, f"arith.constant dense<{numbers}> : {tensor(size)}", f"np.array({numbers})"
        )

    def combine(self, size):
        source, dest = self.pick(size), self.pick(size)
        index, step = self.random.choice([("d0", 1), (f"{size - 1} - d0", -1)])
        other, value = self.random.choice([("%old", dest), ("%new", f"{source}[::{step}]")])
        maps = f"[{MAP.format(index)}, {MAP.format('d0')}]"
        mlir = f"""linalg.generic {{indexing_maps = {maps}, iterator_types = ["parallel"]}}
            ins(%{source} : {tensor(size)}) outs(%{dest} : {tensor(size)}) {{
            ^bb0(%new: i64, %old: i64):
              %sum = arith.addi %new, {other} : i64
              linalg.yield %sum : i64
            }} -> {tensor(size)}"""
        self.define(size, mlir, f"{source}[::{step}] + {value}")

    def insert(self, size):
        value, dest, at = self.scalar(), self.pick(size), self.random.randrange(SHORT)
        mlir = f"tensor.insert %{value} into %{dest}[%c{at}] : {tensor(size)}"
        self.define(size, mlir, f"put({dest}, {at}, {value})")

    def window(self):
        at = self.offset()
        if self.random.random() < 0.2:
            return f"[1][{SHORT}][2]", "slice(1, None, 2)"
        return f"[%{at}][{SHORT}][1]", f"slice({at}, {at} + {SHORT})"

    def extract(self, _, source=None, window=None):
        source, (mlir, python) = source or self.pick(LONG), window or self.window()
        mlir = f"tensor.extract_slice %{source}{mlir} : {tensor(LONG)} to {tensor(SHORT)}"
        return self.define(SHORT, mlir, f"{source}[{python}]")

    def insert_slice(self, _, dest=None, window=None):
        part, dest = self.pick(SHORT), dest or self.pick(LONG)
        mlir, python = window or self.window()
        mlir = (
            f"tensor.insert_slice %{part} into %{dest}{mlir} : {tensor(SHORT)} into {tensor(LONG)}"
        )
        self.define(LONG, mlir, f"put({dest}, {python}, {part})")

    def tile(self, _):
        whole, window = self.pick(LONG), self.window()
        self.extract(SHORT, whole, window)
        for _ in range(self.random.randint(1, 2)):
            loops = [self.for_loop, self.while_loop, self.branch, self.jumps]
            self.random.choice([self.combine, self.insert, self.fill, *loops])(SHORT)
        self.insert_slice(LONG, whole, window)

    def disguise(self, size):
        source, own, square = self.pick(size), tensor(size), tensor(f"2x{size // 2}")
        split = f"[[0, 1]] output_shape [2, {size // 2}]"
        there, back = self.random.choice([
            (f"cast %{source} : {own} to {tensor('?')}", f"cast %{{}} : {tensor('?')} to {own}"),
            (
                f"expand_shape %{source} {split} : {own} into {square}",
                f"collapse_shape %{{}} [[0, 1]] : {square} into {own}",
            ),
        ])  # fmt: skip
        middle = self.define(0, f"tensor.{there}", source)
        self.define(size, f"tensor.{back.format(middle)}", middle)

    def select(self, size):
        test, x, y = self.condition(), self.pick(size), self.pick(size)
        mlir = f"arith.select %{test}, %{x}, %{y} : {tensor(size)}"
        self.define(size, mlir, f"{x} if {test} else {y}")

    def call(self, size):
        source, own = self.pick(size), tensor(size)
        self.define(size, f"func.call @same{size}(%{source}) : ({own}) -> {own}", source)

    def carried(self, size):
        sizes = [size, *self.random.choices([LONG, SHORT], k=self.random.randint(0, 2))]
        return sizes, [self.pick(size) for size in sizes], self.fresh(sizes), self.fresh(sizes)

    def loop_body(self, arguments, inits, counter, trips):
        self.assign(arguments, inits)
        self.python.append("    " * self.depth + f"for {counter} in range({trips}):")
        self.depth += 1
        passed = self.body(arguments, arguments.values(), counter)
        self.assign(arguments, passed)
        self.depth -= 1
        return passed

    def finish(self, results, values):
        self.assign(results, values)
        self.tensors |= dict(reversed(results.items()))

    def for_loop(self, size):
        sizes, inits, arguments, results = self.carried(size)
        counter, trips = next(self.names), self.random.choice([0, 2, 3])
        pairs = ", ".join(f"%{a} = %{b}" for a, b in zip(arguments, inits, strict=True))
        self.emit(f"{listed(results)} = scf.for %{counter} = %c0 to %c{trips} step %c1")
        self.emit(f"iter_args({pairs}) -> ({types(sizes)}) {{")
        passed = self.loop_body(arguments, inits, counter, trips)
        self.emit(f"scf.yield {listed(passed)} : {types(sizes)} }}")
        self.finish(results, arguments)

    def while_loop(self, size):
        sizes, inits, arguments, results = self.carried(size)
        n, before, signature = next(self.names), self.fresh(sizes), f"index, {types(sizes)}"
        pairs = ", ".join(f"%{a} = %{b}" for a, b in zip(before, inits, strict=True))
        typed = ", ".join(f"%{name}: {tensor(size)}" for name, size in arguments.items())
        self.emit(f"""%{n}_end, {listed(results)} = scf.while (%{n}_at = %c0, {pairs})
            : ({signature}) -> ({signature}) {{
              %{n}_more = arith.cmpi slt, %{n}_at, %c3 : index
              scf.condition(%{n}_more) %{n}_at, {listed(before)} : {signature}
            }} do {{ ^bb0(%{n}: index, {typed}):""")
        passed = self.loop_body(arguments, inits, n, 3)
        self.emit(f"%{n}_next = arith.addi %{n}, %c1 : index")
        self.emit(f"scf.yield %{n}_next, {listed(passed)} : {signature} }}")
        self.finish(results, arguments)

    def jumps(self, size):
        sizes, inits, arguments, results = self.carried(size)
        n, signature = next(self.names), f"index, {types(sizes)}"
        typed = ", ".join(f"%{name}: {tensor(size)}" for name, size in arguments.items())
        self.emit(f"""{listed(results)} = scf.execute_region -> ({types(sizes)}) {{
              cf.br ^head(%c0, {listed(inits)} : {signature})
            ^head(%{n}: index, {typed}):
              %{n}_more = arith.cmpi slt, %{n}, %c2 : index
              cf.cond_br %{n}_more, ^body, ^end
            ^end:
              scf.yield {listed(arguments)} : {types(sizes)}
            ^body:""")
        passed = self.loop_body(arguments, inits, n, 2)
        self.emit(f"%{n}_next = arith.addi %{n}, %c1 : index")
        self.emit(f"cf.br ^head(%{n}_next, {listed(passed)} : {signature}) }}")
        self.finish(results, arguments)

    def branch(self, size):
        test, sizes = self.condition(), [size, *self.random.choices([LONG, SHORT], k=1)]
        results = self.fresh(sizes)
        heading = f"{listed(results)} = scf.if %{test} -> ({types(sizes)})"
        for mlir, python in ((heading, f"if {test}:"), ("else", "else:")):
            self.emit(f"{mlir} {{", python)
            self.depth += 1
            passed = self.body({}, sizes)
            self.assign(results, passed)
            self.emit(f"scf.yield {listed(passed)} : {types(sizes)} }}")
            self.depth -= 1
        self.finish(results, results)

    def forall(self, _):
        init, (result, shared, at) = self.pick(LONG), itertools.islice(self.names, 3)
        window = f"[%{at}][{SHORT}][1]", f"slice({at}, {at} + {SHORT})"
        self.assign([shared, result], [init, init])
        self.emit(
            f"%{result} = scf.forall (%{at}) = (0) to ({LONG}) step ({SHORT}) "
            f"shared_outs(%{shared} = %{init}) -> {tensor(LONG)} {{",
            f"for {at} in range(0, {LONG}, {SHORT}):",
        )
        self.depth += 1
        visible = {self.extract(SHORT, shared, window): SHORT}
        self.tensors.popitem()
        (part,) = self.body({shared: LONG} | visible, [SHORT], at)
        self.emit(
            f"scf.forall.in_parallel {{ tensor.parallel_insert_slice %{part} into "
            f"%{shared}{window[0]} : {tensor(SHORT)} into {tensor(LONG)} }} }}",
            f"{result} = put({result}, {window[1]}, {part})",
        )
        self.depth -= 1
        self.tensors[result] = LONG


HELPERS = [
    f"func.func private @same{n}(%t: {tensor(n)}) -> {tensor(n)} {{ return %t : {tensor(n)} }}"
    for n in (LONG, SHORT)
]


def check_programs(seeds, passes):
    programs = {f"f{seed}": Program(seed) for seed in seeds}
    module = ir.parse("\n".join(HELPERS + [each.text(name) for name, each in programs.items()]))
    ir.run_passes(module, passes)
    compiled = pydsl.jit(module)
    for name, program in programs.items():
        a, b = np.arange(LONG) * 7 + 1000, np.arange(SHORT) * 3 + 500
        expected = program.expected(a.copy(), b.copy())
        found = getattr(compiled, name)(a, b)
        assert [x.tolist() for x in found] == [x.tolist() for x in expected], program.text(name)
        assert (a.tolist(), b.tolist()) == ([*range(1000, 1056, 7)], [*range(500, 512, 3)])


@pytest.mark.parametrize(
    ("seeds", "passes"),
    [
        (range(10), "one-shot-bufferize"),
        (
            range(10, 20),
            "one-shot-bufferize{function-boundary-type-conversion=identity-layout-map}",
        ),
        (range(20, 30), "canonicalize,cse,one-shot-bufferize,canonicalize,cse"),
    ],
)
def test_programs_keep_their_meaning(seeds, passes):
    check_programs(seeds, passes)
