"""Scope and liveness analysis of a function's variables, on its syntax tree."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ir.support.deep import deep

if TYPE_CHECKING:
    from pydsl.frontend.source import Definition

Names = frozenset[str]
NOTHING: Names = frozenset()
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
_NAMING = (ast.FunctionDef, ast.MatchAs, ast.MatchStar, ast.ExceptHandler)
_CLOSING = frozenset({"BaseException", "GeneratorExit"})


class LoopFacts(NamedTuple):
    assigned: Names
    may_break: bool
    may_return: bool


class _Jumps(NamedTuple):
    """What is live where a `break` and a `continue` lead."""

    after: Names = NOTHING
    head: Names = NOTHING


class Scope:
    """A variable is *live* at a point if some path from there reads it before assigning it."""

    def __init__(self, node: Definition) -> None:
        if isinstance(node, ast.Lambda):
            self.body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
        else:
            self.body = node.body
        for inner in [node, *(inner for statement in self.body for inner in _own_nodes(statement))]:
            _move_yield_out(inner)
            _name_delegations(inner)
        own = [inner for statement in self.body for inner in _own_nodes(statement)]
        self.globals = _declared(own, ast.Global)
        assigned = {*(parameter.arg for parameter in parameters(node)), *_assigned(own)}
        self.locals = frozenset(assigned - self.globals - _declared(own, ast.Nonlocal))
        nested = [
            inner for holder in own if isinstance(holder, _FUNCTIONS) for inner in ast.walk(holder)
        ]
        self.has_functions = bool(nested)
        leaked = walrus_targets(*(n for n in own if isinstance(n, _COMPREHENSIONS)))
        self.captured = self.locals & (leaked | {n.id for n in nested if isinstance(n, ast.Name)})
        """The variables shared with nested scopes. They live as long as the call does."""
        self.volatile = self.locals & (leaked | _declared(nested, ast.Nonlocal))
        """Those that nested functions or comprehensions may assign."""
        self.yields = {node for node in own if isinstance(node, ast.Yield | ast.YieldFrom)}
        self.live_after: dict[ast.stmt, Names] = {}
        self.live_at_head: dict[ast.stmt, Names] = {}
        self.live_in_handlers: dict[ast.Try, Names] = {}
        self.live_in_finally: dict[ast.Try, Names] = {}
        """What a `finally` clause may read, or leave to a jump out of it."""
        self._exposed: dict[ast.stmt, Names] = {}
        self._loops: dict[ast.stmt, LoopFacts] = {}
        self._live_before(self.body, NOTHING, _Jumps(), record=True)

    @deep
    def _live_before(
        self, block: Sequence[ast.stmt], live: Names, jumps: _Jumps, record: bool
    ) -> Names:
        for statement in reversed(block):
            if record:
                self.live_after[statement] = live
            live = self._through(statement, live, jumps, record)
        return live

    def _through(self, statement: ast.stmt, live: Names, jumps: _Jumps, record: bool) -> Names:
        def before(block: Sequence[ast.stmt]) -> Names:
            return self._live_before(block, live, jumps, record)

        match statement:
            case ast.If(test=test):
                return reads(test) | before(statement.body) | before(statement.orelse)
            case ast.For() | ast.While():
                head = self._exposed_by(statement) | before(statement.orelse) | live
                if record:
                    self.live_at_head[statement] = head
                    self._live_before(statement.body, head, _Jumps(live, head), record)
                return head | reads(statement.iter) if isinstance(statement, ast.For) else head
            case ast.Match(subject=subject, cases=cases):
                tests = [part for case in cases for part in (case.pattern, case.guard) if part]
                return live.union(reads(subject, *tests), *(before(case.body) for case in cases))
            case ast.With(items=items):
                # A manager that swallows an exception skips the rest of the body.
                may_skip = any("errstate" not in ast.unparse(item) for item in items)
                return reads(*items) | before(statement.body) | (live if may_skip else NOTHING)
            case ast.Try():
                return self._through_try(statement, live, jumps, record)
            case ast.Break():
                return jumps.after
            case ast.Continue():
                return jumps.head
            case ast.Return() | ast.Raise():
                return reads(statement)
            case ast.Assign(targets=targets):
                return live - _overwritten(targets) | reads(statement)
        return live | reads(statement)

    def _through_try(self, node: ast.Try, live: Names, jumps: _Jumps, record: bool) -> Names:
        """In the body, only the normal paths count: what handlers need is saved as it changes."""
        final = self._live_before(node.finalbody, NOTHING, jumps, record=False)
        live = self._live_before(node.finalbody, live, jumps, True) if record else live | final
        caught = NOTHING
        for clause in node.handlers:
            caught |= self._live_before(clause.body, live, jumps, record) - {clause.name}
            caught |= reads(clause.type) if clause.type else NOTHING
        if record:
            self.live_in_handlers[node], self.live_in_finally[node] = caught, final
        after_body = self._live_before(node.orelse, live, jumps, record)
        return self._live_before(node.body, after_body, jumps, record) | caught | final

    def _exposed_by(self, loop: ast.For | ast.While) -> Names:
        """The upward-exposed uses of a loop: what an iteration reads before assigning it."""
        if loop not in self._exposed:
            body = self._live_before(loop.body, NOTHING, _Jumps(), record=False)
            if isinstance(loop, ast.For):
                self._exposed[loop] = body - _overwritten([loop.target]) | reads(loop.target)
            else:
                self._exposed[loop] = body | reads(loop.test)
        return self._exposed[loop]

    @deep
    def loop_facts(self, loop: ast.For | ast.While) -> LoopFacts:
        if loop not in self._loops:
            pending: list[ast.AST] = [loop.target if isinstance(loop, ast.For) else loop.test]
            pending += loop.body
            own, inner = [], []
            while pending:
                own.append(node := pending.pop())
                if isinstance(node, ast.For | ast.While):
                    inner.append(self.loop_facts(node))
                    pending += [*node.orelse, *([node.iter] if isinstance(node, ast.For) else ())]
                else:
                    pending += _own_children(node)
            self._loops[loop] = LoopFacts(
                _assigned(own).union(*(facts.assigned for facts in inner)),
                any(isinstance(node, ast.Break) for node in own),
                any(isinstance(node, ast.Return) for node in own)
                or any(facts.may_return for facts in inner),
            )
        return self._loops[loop]


scope_of = functools.lru_cache(maxsize=1024)(Scope)


def parameters(node: Definition) -> list[ast.arg]:
    """In the order of the signature."""
    given = node.args
    listed = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [parameter for parameter in listed if parameter is not None]


def reads(*nodes: ast.AST) -> Names:
    found = set()
    for node in nodes:
        for inner in ast.walk(node):
            if isinstance(inner, ast.Name) and not isinstance(inner.ctx, ast.Store):
                found.add(inner.id)
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            found.add(node.target.id)
    return frozenset(found)


def stores(*nodes: ast.AST) -> Names:
    return _assigned([inner for node in nodes for inner in ast.walk(node)])


def walrus_targets(*nodes: ast.AST) -> Names:
    own = (inner for node in nodes for inner in _own_nodes(node))
    return frozenset(inner.target.id for inner in own if isinstance(inner, ast.NamedExpr))


def _overwritten(targets: Sequence[ast.expr]) -> Names:
    found, pending = set(), list(targets)
    while pending:
        target = pending.pop()
        if isinstance(target, ast.Name):
            found.add(target.id)
        elif isinstance(target, ast.Tuple | ast.List):
            pending += target.elts
    return frozenset(found)


def _own_children(node: ast.AST) -> list[ast.AST]:
    """The children whose names belong to the same scope as the node's."""
    if isinstance(node, _FUNCTIONS):
        return [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    if isinstance(node, ast.comprehension):
        return [node.iter, *node.ifs]
    return list(ast.iter_child_nodes(node))


def _own_nodes(root: ast.AST) -> Iterator[ast.AST]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += _own_children(node)


def _assigned(nodes: Sequence[ast.AST]) -> Names:
    found = set()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, _NAMING) and node.name:
            found.add(node.name)
        elif isinstance(node, ast.MatchMapping) and node.rest:
            found.add(node.rest)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
    return frozenset(found)


def _declared(nodes: Sequence[ast.AST], kind: type[ast.Global | ast.Nonlocal]) -> Names:
    return frozenset(name for node in nodes if isinstance(node, kind) for name in node.names)


def sees_closing(handlers: Sequence[ast.ExceptHandler]) -> bool:
    """Whether any would catch the `GeneratorExit` that closes a generator."""
    return any(each.type is None or reads(each.type) & _CLOSING for each in handlers)


def _move_yield_out(node: ast.AST) -> None:
    """A `yield` that ends a `try` goes to its `else`, unless a handler could see it closed."""
    match node:
        case ast.Try([*_, ast.Expr(ast.Yield(ast.expr() as item) as step) as last], handlers):
            if not sees_closing(handlers):
                target, step.value = ast.Name("(item)", ast.Store()), ast.Name("(item)", ast.Load())
                node.body[-1], node.orelse = ast.Assign([target], item), [last, *node.orelse]
                for made in (target, step.value, node.body[-1]):
                    ast.copy_location(made, last)


def _name_delegations(node: ast.AST) -> None:
    """`x = yield from g` becomes two statements, since no expression can contain a jump."""
    for field in ("body", "orelse", "finalbody"):
        block: Any = getattr(node, field, None)
        for position, statement in [*enumerate(block)][::-1] if isinstance(block, list) else ():
            is_use = isinstance(statement, ast.Assign | ast.AnnAssign | ast.Return)
            if is_use and isinstance(source := statement.value, ast.YieldFrom):
                first = ast.Expr(ast.NamedExpr(ast.Name("(result)", ast.Store()), source))
                statement.value = ast.copy_location(ast.Name("(result)", ast.Load()), source)
                block.insert(position, ast.fix_missing_locations(ast.copy_location(first, source)))
