"""Puts `try` statements, and faults for them to catch, into a program of any kind."""

import ast
import dataclasses
import textwrap

CLASSES = ["Exception"] * 4 + ["IndexError", "ArithmeticError", "(LookupError, ValueError)"]
CLASSES += ["(AssertionError, ZeroDivisionError)"] * 2
FAULTS = [
    "assert {n} != {k}",
    "assert {n} < {k}",
    "caught += 1 // (({n} + caught) % 3)",
    "if ({n} + caught) % 2:\n    raise KeyError({n})",
]
REACTIONS = [
    *["pass"] * 4,
    "if caught > 5:\n    raise",
    "if {n} > {k}:\n    raise ValueError(caught) from error",
    "caught += isinstance(error, ArithmeticError)",
    *FAULTS[:1],
]


def with_try(program, random):
    """The program with some runs of statements protected. It also returns what it has counted."""
    tree = ast.parse(program.source)
    kernel = tree.body[-1]
    parameters = [parameter.arg for parameter in kernel.args.args]
    writer = _TryWriter(random, next(name for name in ("m", "j", "n") if name in parameters))
    blocks = list(_blocks(kernel, jumps=[]))
    for _, statements, _ in blocks:
        for each in statements:
            if isinstance(each, ast.Return):
                values = each.value.elts if isinstance(each.value, ast.Tuple) else [each.value]
                each.value = ast.Tuple([*values, ast.Name("caught")])
    for _ in range(random.choice([1, 1, 2, 3])):
        writer.protect(*random.choice([blocks[0], random.choice(blocks)]))
    kernel.body[:0] = writer.parse("caught = 0")
    source = ast.unparse(ast.fix_missing_locations(tree))
    return dataclasses.replace(program, source=source, upstream=False, tensors=False)


def _blocks(holder, jumps):
    """Each list of statements, with its owner and the jumps that may stand in it."""
    for field in ("body", "orelse", "cases"):
        statements = getattr(holder, field, None) or []
        is_loop = field == "body" and isinstance(holder, ast.For | ast.While)
        if is_loop and "prange" in ast.unparse(getattr(holder, "iter", holder)).partition("\n")[0]:
            continue
        # A `continue` might skip the step that ends a `while` loop.
        inner = ["break", *["continue"] * isinstance(holder, ast.For)] if is_loop else jumps
        if statements and field != "cases":
            yield holder, statements, inner
        for each in statements:
            if not isinstance(each, ast.FunctionDef):
                yield from _blocks(each, inner)


def _is_counted(statement):
    return isinstance(statement, ast.For) and ast.unparse(statement.iter).startswith("range")


class _TryWriter:
    def __init__(self, random, number):
        self.random, self.pick, self.number = random, random.choice, number

    def parse(self, template):
        return ast.parse(template.format(n=self.number, k=self.random.randrange(4))).body

    def protect(self, holder, statements, jumps):
        def must_stay(each):
            """A function's definition and result, and the step that ends a `while` loop."""
            is_step = isinstance(holder, ast.While) and isinstance(each, ast.AugAssign)
            is_result = isinstance(holder, ast.FunctionDef) and each is statements[-1]
            return is_step or is_result or isinstance(each, ast.FunctionDef)

        loops = [each for each in statements if _is_counted(each)]
        anywhere = self.random.randrange(len(statements))
        stop = start = self.pick([anywhere, *map(statements.index, loops * 2)])
        while stop < len(statements) and not must_stay(statements[stop]):
            stop += 1
            if self.random.random() < 0.25:
                break
        body = statements[start:stop]
        if body and _is_counted(loop := body[0]) and self.random.random() < 0.7:
            # One iteration fails, after it has written and before the next has.
            loop.body += self.parse(f"assert {loop.target.id} != {{n}}")
        elif not body or self.random.random() < 0.7:
            at = self.random.randint(0, len(body))
            body[at:at] = self.parse(self.pick(FAULTS))
        (statement,) = self.parse(self.clauses(jumps))
        statement.body = body
        statements[start:stop] = [statement]

    def clauses(self, jumps):
        if self.random.random() < 0.1:
            return f"with contextlib.suppress({self.pick(CLASSES)}):\n    pass"
        text = "try:\n    pass\n"
        for number in range(count := self.pick([0, 1, 1, 1, 1, 2])):
            reaction = self.pick(REACTIONS + jumps)
            lines = textwrap.indent(f"caught += {number + 1}\n{reaction}", "    ")
            text += f"except {self.pick(CLASSES)} as error:\n{lines}\n"
        if count and self.random.random() < 0.2:
            text += "else:\n    caught ^= 8\n"
        if not count or self.random.random() < 0.2:
            text += "finally:\n    caught ^= 16\n"
        return text
