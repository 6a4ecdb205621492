"""Makes a failing program smaller, for as long as it fails in the same way."""

import ast
import copy
import time
from dataclasses import replace


def _edits(tree, retypes):
    """For each place, as (number of a node, field, position), what could stand there instead."""
    for number, node in enumerate(ast.walk(tree)):
        for field, value in ast.iter_fields(node):
            for position, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
                if isinstance(child, ast.stmt) and number:
                    options = [[], getattr(child, "body", None), getattr(child, "orelse", None)]
                    options = [each for each in options if each is not None]
                    is_step = isinstance(node, ast.While) and isinstance(child, ast.AugAssign)
                    options = [] if is_step and ast.unparse(child).startswith("i") else options
                elif isinstance(child, ast.expr) and retypes and field not in ("func", "targets"):
                    options = [part if position is None else [part] for part in _parts(child)]
                else:
                    continue
                yield from ((number, field, position, option) for option in options)


def _parts(expression):
    if isinstance(expression, ast.Call):
        return [*expression.args, *_parts(expression.func)]
    return [part for part in ast.iter_child_nodes(expression) if isinstance(part, ast.expr)]


def _smaller_sources(source, retypes):
    tree = ast.parse(source)
    for number, field, position, option in _edits(tree, retypes):
        edited = copy.deepcopy(tree)
        node = list(ast.walk(edited))[number]
        if position is None:
            setattr(node, field, option)
        else:
            getattr(node, field)[position : position + 1] = option
        text = ast.unparse(edited)
        try:
            compile(text, "<shrunk>", "exec")
        except SyntaxError:
            continue
        yield text


def shrink(program, failure, judge, seconds):
    deadline = time.monotonic() + seconds

    def still_fails(candidate):
        found = judge(candidate) if time.monotonic() < deadline else None
        return found is not None and found.kind == failure.kind

    singles = (
        replace(program, calls=(c,)) for c in [failure.call] * bool(failure.call) or program.calls
    )
    program = next(filter(still_fails, singles), program)
    # A changed type may leave the promise. That could pass for this kind of failure, but no other.
    retypes = failure.kind != "wrong without optimisations"
    tried, skip = set(), 0
    while time.monotonic() < deadline:
        sources = list(_smaller_sources(program.source, retypes))
        # Going on from the last success spares trying the same vain edits first every time.
        for place in [*range(skip, len(sources)), *range(min(skip, len(sources)))]:
            if sources[place] not in tried:
                tried.add(sources[place])
                if still_fails(candidate := replace(program, source=sources[place])):
                    program, skip = candidate, place
                    break
        else:
            break
    return program
