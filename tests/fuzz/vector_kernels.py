"""Writes loops over explicit vectors, with masks, choices, casts and shuffles."""

from program import Program, block

MASKS = ["({v} < {v})", "({v} >= 1)", "({v} == {v})", "(({v} != 0) ^ ~inside)", "inside"]
VECTORS = [
    *("({v} + {v})", "({v} - {v})", "({v} * 2)", "abs({v})", "np.minimum({v}, {v})"),
    *("np.maximum(1, {v})", "np.where({mask}, {v}, {v})", "np.where({mask}, 3, {v})"),
    *(
        "{v}.astype(np.{dtype}).astype(a.dtype)",
        "{mask}.astype(a.dtype)",
        "{v}.shuffle({order}, {v})",
    ),
    "np.sqrt(abs({v}.astype(np.float64))).astype(a.dtype)",
]
LEAVES = [
    *("lanes.load(a, i, mask=inside)", "lanes.load(b, i, mask=inside)", "lanes.arange()"),
    *("lanes.load(a, m, mask=lanes.arange() < 2)", "lanes.load(b, i + 1, mask=next_inside)"),
]
STATEMENTS = [
    *("{v}.store(a, i, mask=inside)", "{v}.store(b, i, mask=inside & {mask})"),
    *("{v}.store(a, i + 1, mask=next_inside)", "count += int({mask}.any()) + int({mask}.all())"),
]
DTYPES = ["float32", "float64", "int8", "uint8", "int32", "int64"]


class VectorWriter:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.width, self.depth = self.pick([3, 4, 8, 16]), 0

    def __getitem__(self, hole):
        if hole == "dtype":
            return self.pick(DTYPES)
        if hole == "order":
            return tuple(self.random.choices(range(2 * self.width), k=self.width))
        self.depth += 1
        is_leaf = self.depth > self.random.randrange(4)
        text = self.pick(MASKS if hole == "mask" else LEAVES if is_leaf else VECTORS).format_map(
            self
        )
        self.depth -= 1
        return text

    def program(self):
        dtype, shared = self.pick(DTYPES), self.random.random() < 0.2
        body = [f"left = min(len(a) - i, {self.width + 1})"]
        body.append("inside, next_inside = lanes.arange() < left, lanes.arange() < left - 1")
        body += [self.pick(STATEMENTS).format_map(self) for _ in range(self.pick([1, 2]))]
        loop = block(f"for i in range(0, len(a), {self.width})", body)
        lines = [f"lanes, count = Vector[np.{dtype}, {self.width}], 0", loop, "return count"]
        layouts = self.pick(["CC", "CC", "CS"])
        calls = [
            f"(*arrays(*{[(dtype, layout, n) for layout in layouts]}, shared={shared}), {m})"
            for n, m in [(5, 1), (37, 30), (64, 63)]
        ]
        source = "from pydsl import Vector\n" + block("def kernel(a, b, m)", lines)
        return Program(source, tuple(calls))
